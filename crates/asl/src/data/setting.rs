//! Fields whose value is given in the definition or worked out when the state runs.

use jiff::Timestamp;
use serde_json::Value;

use super::{Expression, Path, Query, Scope};
use crate::{
    definition::{Fields, MAX_SECONDS, whole_number},
    failure::Halt,
};

/// Checks a value and gives it its type, or says what it must be.
type Convert<T> = fn(&Value) -> Result<T, String>;

#[derive(Debug)]
pub(crate) enum Setting<T> {
    Fixed(T),
    /// From the field of this name, which ends in `Path`.
    Path(&'static str, Expression, Convert<T>),
    Query(Box<Query>, Convert<T>),
}

impl<T: Clone> Setting<T> {
    /// Reads a field and its `…Path` form, of which one at most may be given.
    pub(crate) fn parse(
        fields: &mut Fields<'_>,
        names: [&'static str; 2],
        convert: Convert<T>,
    ) -> Option<Self> {
        let reference = |text: &str| Path::parse_reference(text).map(Expression::Path);
        Self::parse_with(fields, names, convert, reference)
    }

    /// The same, with its own rule for what the `…Path` form may hold.
    pub(crate) fn parse_with(
        fields: &mut Fields<'_>,
        [name, path_name]: [&'static str; 2],
        convert: Convert<T>,
        parse_path: fn(&str) -> Result<Expression, String>,
    ) -> Option<Self> {
        fields.exclusive(name, path_name);
        let plain = Self::parse_plain(fields, name, convert);
        let path = fields.parsed(path_name, parse_path);
        path.map(|path| Self::Path(path_name, path, convert)).or(plain)
    }

    /// Reads a field that holds a value or, in a JSONata state, an expression.
    pub(crate) fn parse_plain(
        fields: &mut Fields<'_>,
        name: &'static str,
        convert: Convert<T>,
    ) -> Option<Self> {
        let value = fields.value(name)?;
        if Query::is_meant(fields, value) {
            return Some(Self::Query(Box::new(Query::parse(fields, name, value, None)?), convert));
        }
        fields.accept(name, convert(value)).map(Self::Fixed)
    }

    pub(crate) fn fixed(&self) -> Option<T> {
        if let Self::Fixed(value) = self { Some(value.clone()) } else { None }
    }

    pub(crate) fn evaluate(&self, scope: &Scope<'_>, input: &Value) -> Result<T, Halt> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Query(query, convert) => convert(&query.evaluate(scope, input)?)
                .map_err(|problem| query.error(scope, &problem)),
            Self::Path(name, path, convert) => {
                let value = path.evaluate(scope, input)?;
                // AWS also takes a number that is written as a string.
                let as_number = || convert(&Value::Number(value.as_str()?.parse().ok()?)).ok();
                convert(&value).or_else(|problem| {
                    as_number().ok_or_else(|| scope.error(format!("the value of {name} {problem}")))
                })
            }
        }
    }

    pub(crate) fn optional(
        setting: &Option<Self>,
        scope: &Scope<'_>,
        input: &Value,
    ) -> Result<Option<T>, Halt> {
        setting.as_ref().map(|setting| setting.evaluate(scope, input)).transpose()
    }
}

pub(crate) fn seconds(value: &Value) -> Result<u32, String> {
    whole_number(value, &(1..=MAX_SECONDS))
}

pub(crate) fn count(value: &Value) -> Result<u32, String> {
    whole_number(value, &(0..=u32::MAX))
}

/// RFC 3339, with a capital T, and a capital Z or an offset.
pub(crate) fn timestamp(value: &Value) -> Result<Timestamp, String> {
    // The parser takes more spellings than the language does.
    let is_strict = |text: &&str| {
        let shape = text.replace(|c: char| c.is_ascii_digit(), "0");
        shape.strip_prefix("0000-00-00T00:00:00").is_some_and(|rest| {
            let zone = rest.strip_prefix(".0").map_or(rest, |rest| rest.trim_start_matches('0'));
            matches!(zone, "Z" | "+00:00" | "-00:00")
        })
    };
    let parsed = value.as_str().filter(is_strict).and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| "must be a timestamp such as 2024-03-14T01:59:00Z".to_owned())
}
