//! The conditions of Choice rules.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::{
    data::{Path, Scope, Setting, timestamp},
    definition::Fields,
    failure::Halt,
};

#[derive(Debug)]
pub(super) enum Condition {
    And(Vec<Condition>),
    Or(Vec<Condition>),
    Not(Box<Condition>),
    /// A test of the value at `Variable`.
    Test(Path, Test),
    /// The `Condition` of a JSONata state.
    Jsonata(Setting<bool>),
}

#[derive(Debug)]
pub(super) enum Test {
    IsPresent(bool),
    Is(Type, bool),
    /// The literal pieces of a pattern, with a wildcard between each two.
    Matches(Vec<String>),
    Compare(Type, Relation, Operand),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Type {
    Null,
    Boolean,
    Numeric,
    String,
    Timestamp,
}

type Relation = fn(Ordering) -> bool;

#[derive(Debug)]
pub(super) enum Operand {
    Fixed(Value),
    At(Path),
}

const TYPES: [(&str, Type); 5] = [
    ("Null", Type::Null),
    ("Boolean", Type::Boolean),
    ("Numeric", Type::Numeric),
    ("String", Type::String),
    ("Timestamp", Type::Timestamp),
];

const RELATIONS: [(&str, Relation); 5] = [
    ("Equals", Ordering::is_eq),
    ("LessThan", Ordering::is_lt),
    ("LessThanEquals", Ordering::is_le),
    ("GreaterThan", Ordering::is_gt),
    ("GreaterThanEquals", Ordering::is_ge),
];

impl Condition {
    pub(super) fn parse(fields: &mut Fields<'_>) -> Option<Self> {
        if fields.is_jsonata() {
            let truth = |value: &Value| value.as_bool().ok_or("must be true or false".into());
            return Setting::parse_plain(fields.require("Condition"), "Condition", truth)
                .map(Self::Jsonata);
        }
        let mut found = Vec::new();
        for (name, combine) in [("And", Self::And as fn(_) -> _), ("Or", Self::Or)] {
            if fields.has(name) {
                let parts = fields.require_some(name).list(name, |fields, _| Self::parse(fields));
                found.push(Some(combine(parts)));
            }
        }
        if fields.has("Not") {
            found.push(fields.object("Not", Self::parse).map(|inner| Self::Not(Box::new(inner))));
        }
        for name in fields.names() {
            if let Some(test) = Test::parse(fields, name) {
                let variable = fields.require("Variable").parsed("Variable", Path::parse);
                found.push(variable.zip(test).map(|(path, test)| Self::Test(path, test)));
            }
        }
        if found.len() != 1 {
            fields.value("Variable");
            fields.fault("", "a rule needs exactly one of And, Or, Not or a comparison");
        }
        found.pop().flatten()
    }

    pub(super) fn holds(&self, scope: &Scope<'_>, input: &Value) -> Result<bool, Halt> {
        let any_is = |wanted, parts: &[Self]| {
            let mut verdicts = parts.iter().map(|part| part.holds(scope, input));
            let decisive = verdicts.find(|verdict| !matches!(verdict, Ok(it) if *it != wanted));
            decisive.transpose().map(|found| found.is_some())
        };
        Ok(match self {
            Self::And(parts) => !any_is(false, parts)?,
            Self::Or(parts) => any_is(true, parts)?,
            Self::Jsonata(condition) => condition.evaluate(scope, input)?,
            Self::Not(inner) => !inner.holds(scope, input)?,
            Self::Test(path, Test::IsPresent(wanted)) => {
                scope.find(path, input)?.is_some() == *wanted
            }
            Self::Test(path, Test::Is(kind, wanted)) => {
                kind.includes(&scope.read(path, input)?) == *wanted
            }
            Self::Test(path, Test::Matches(pieces)) => {
                scope.read(path, input)?.as_str().is_some_and(|text| matches(pieces, text))
            }
            Self::Test(path, Test::Compare(kind, relation, operand)) => {
                let value = scope.read(path, input)?;
                match operand {
                    Operand::Fixed(other) => kind.compare(&value, other),
                    Operand::At(other) => kind.compare(&value, &scope.read(other, input)?),
                }
                .is_some_and(relation)
            }
        })
    }
}

impl Test {
    /// `None` if the field is no operator, and `Some(None)` if its value is wrong.
    fn parse<'a>(fields: &mut Fields<'a>, name: &'a str) -> Option<Option<Self>> {
        let mut flag = || fields.typed(name, "true or false", Value::as_bool);
        if name == "IsPresent" {
            return Some(flag().map(Self::IsPresent));
        }
        if let Some((_, kind)) = TYPES.iter().find(|(it, _)| name.strip_prefix("Is") == Some(it)) {
            return Some(flag().map(|wanted| Self::Is(*kind, wanted)));
        }
        if name == "StringMatches" {
            return Some(fields.parsed(name, parse_pattern).map(Self::Matches));
        }
        let (kind, rest) =
            TYPES.iter().find_map(|(prefix, kind)| Some((*kind, name.strip_prefix(prefix)?)))?;
        let path_of = rest.strip_suffix("Path");
        let (word, relation) = RELATIONS.iter().find(|(it, _)| *it == path_of.unwrap_or(rest))?;
        let expected = match kind {
            Type::Boolean if *word == "Equals" => "true or false",
            Type::Null | Type::Boolean => return None,
            Type::Numeric => "a number",
            Type::String => "a string",
            Type::Timestamp => "a timestamp such as 2024-03-14T01:59:00Z",
        };
        let operand = match path_of {
            Some(_) => fields.parsed(name, Path::parse).map(Operand::At),
            None => fields
                .typed(name, expected, |value| kind.includes(value).then(|| value.clone()))
                .map(Operand::Fixed),
        };
        Some(operand.map(|operand| Self::Compare(kind, *relation, operand)))
    }
}

impl Type {
    fn includes(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::Boolean => value.is_boolean(),
            Self::Numeric => value.is_number(),
            Self::String => value.is_string(),
            Self::Timestamp => timestamp(value).is_ok(),
        }
    }

    /// `None` unless both values are of this type.
    fn compare(self, one: &Value, other: &Value) -> Option<Ordering> {
        match self {
            Self::Null => None,
            Self::Boolean => Some(one.as_bool()?.cmp(&other.as_bool()?)),
            Self::Numeric => compare_numbers(one.as_number()?, other.as_number()?),
            Self::String => Some(one.as_str()?.cmp(other.as_str()?)),
            Self::Timestamp => Some(timestamp(one).ok()?.cmp(&timestamp(other).ok()?)),
        }
    }
}

/// Whole numbers compare exactly, as long ids would be equal once rounded to floats.
fn compare_numbers(one: &Number, other: &Number) -> Option<Ordering> {
    match (one.as_i128(), other.as_i128()) {
        (Some(one), Some(other)) => Some(one.cmp(&other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

fn parse_pattern(pattern: &str) -> Result<Vec<String>, String> {
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '*' => pieces.push(std::mem::take(&mut piece)),
            '\\' => piece.push(
                characters
                    .next()
                    .filter(|next| matches!(next, '*' | '\\'))
                    .ok_or("a backslash may only precede * or another backslash")?,
            ),
            _ => piece.push(character),
        }
    }
    pieces.push(piece);
    Ok(pieces)
}

fn matches(pieces: &[String], text: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return pieces == [text] };
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let after = |rest: &'_ str, piece: &String| rest.find(piece).map(|at| at + piece.len());
    inner.is_some_and(|inner| {
        middle.iter().try_fold(inner, |rest, piece| Some(&rest[after(rest, piece)?..])).is_some()
    })
}
