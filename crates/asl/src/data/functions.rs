//! The intrinsic functions. Each is one entry of [`FUNCTIONS`].

use std::{collections::HashSet, ops::RangeInclusive};

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use serde_json::Value;

use super::{Dice, decimal::Canonical, hash::hash};

/// The characters that a backslash may precede in a quoted argument.
pub(super) const ESCAPABLE: [char; 4] = ['\'', '{', '}', '\\'];
pub(super) const FORMAT: &str = "States.Format";
const MAX_RANGE_ITEMS: i128 = 1_000;
const MAX_ENCODED_CHARACTERS: usize = 10_000;

type Outcome = Result<Value, String>;
type Body = fn(&[Value], &Dice) -> Outcome;

#[derive(Debug)]
pub(crate) struct Function {
    pub(super) name: &'static str,
    pub(super) arity: RangeInclusive<usize>,
    /// Called with as many arguments as `arity` allows.
    pub(super) call: Body,
}

const fn function(name: &'static str, arity: RangeInclusive<usize>, call: Body) -> Function {
    Function { name, arity, call }
}

pub(super) static FUNCTIONS: &[Function] = &[
    function(FORMAT, 1..=usize::MAX, format),
    function("States.Array", 0..=usize::MAX, |values, _| Ok(values.into())),
    function("States.ArrayContains", 2..=2, array_contains),
    function("States.ArrayGetItem", 2..=2, array_get_item),
    function("States.ArrayLength", 1..=1, |values, _| Ok(array(values)?.len().into())),
    function("States.ArrayPartition", 2..=2, array_partition),
    function("States.ArrayRange", 3..=3, array_range),
    function("States.ArrayUnique", 1..=1, array_unique),
    function("States.Base64Decode", 1..=1, base64_decode),
    function("States.Base64Encode", 1..=1, base64_encode),
    function("States.Hash", 2..=2, digest),
    function("States.JsonMerge", 3..=3, json_merge),
    function("States.JsonToString", 1..=1, |values, _| Ok(values[0].to_string().into())),
    function("States.MathAdd", 2..=2, math_add),
    function("States.MathRandom", 2..=3, math_random),
    function("States.StringSplit", 2..=2, string_split),
    function("States.StringToJson", 1..=1, string_to_json),
    function("States.UUID", 0..=0, |_, dice| Ok(dice.uuid().into())),
];

fn must_be(index: usize, what: &str) -> String {
    format!("argument {} must be {what}", index + 1)
}

fn array(arguments: &[Value]) -> Result<&Vec<Value>, String> {
    arguments[0].as_array().ok_or_else(|| must_be(0, "an array"))
}

fn string(arguments: &[Value], index: usize) -> Result<&str, String> {
    arguments[index].as_str().ok_or_else(|| must_be(index, "a string"))
}

fn short_string(arguments: &[Value]) -> Result<&str, String> {
    let text = string(arguments, 0)?;
    if text.chars().count() > MAX_ENCODED_CHARACTERS {
        return Err(must_be(0, &format!("{MAX_ENCODED_CHARACTERS} characters long at most")));
    }
    Ok(text)
}

/// Halves round upwards, as in Java: -1.5 gives -1. Wide enough that sums cannot overflow.
fn integer(arguments: &[Value], index: usize) -> Result<i128, String> {
    let value = &arguments[index];
    let rounded = || value.as_f64().filter(|n| n.abs() < 1e15).map(|n| (n + 0.5).floor() as i64);
    let integer = value.as_i64().or_else(rounded);
    integer.map(i128::from).ok_or_else(|| must_be(index, "a number that fits in 64 bits"))
}

fn array_contains(arguments: &[Value], _: &Dice) -> Outcome {
    let wanted = Canonical::from(&arguments[1]);
    Ok(array(arguments)?.iter().any(|item| wanted == item.into()).into())
}

fn array_get_item(arguments: &[Value], _: &Dice) -> Outcome {
    let (items, index) = (array(arguments)?, integer(arguments, 1)?);
    let item = usize::try_from(index).ok().and_then(|index| items.get(index));
    item.cloned().ok_or_else(|| format!("an array of {} items has no index {index}", items.len()))
}

fn array_partition(arguments: &[Value], _: &Dice) -> Outcome {
    match usize::try_from(integer(arguments, 1)?) {
        Ok(size @ 1..) => Ok(array(arguments)?.chunks(size).collect()),
        _ => Err(must_be(1, "1 or more")),
    }
}

fn array_range(arguments: &[Value], _: &Dice) -> Outcome {
    let (first, last) = (integer(arguments, 0)?, integer(arguments, 1)?);
    let step = integer(arguments, 2)?;
    if step == 0 {
        return Err(must_be(2, "other than 0"));
    }
    let count =
        if (last - first).signum() == -step.signum() { 0 } else { (last - first) / step + 1 };
    if count > MAX_RANGE_ITEMS {
        return Err(format!("the range has {count} items, and may have {MAX_RANGE_ITEMS} at most"));
    }
    Ok((0..count).map(|index| (first + index * step) as i64).collect())
}

fn array_unique(arguments: &[Value], _: &Dice) -> Outcome {
    let mut seen = HashSet::new();
    Ok(array(arguments)?
        .iter()
        .filter(|item| seen.insert(Canonical::from(*item)))
        .cloned()
        .collect())
}

fn base64_encode(arguments: &[Value], _: &Dice) -> Outcome {
    Ok(BASE64_STANDARD.encode(short_string(arguments)?).into())
}

fn base64_decode(arguments: &[Value], _: &Dice) -> Outcome {
    // MIME breaks its lines.
    let encoded = short_string(arguments)?.replace(['\r', '\n'], "");
    let bytes = BASE64_STANDARD_NO_PAD.decode(encoded.trim_end_matches('='));
    let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(Value::from).ok_or_else(|| must_be(0, "UTF-8 text in Base64"))
}

fn digest(arguments: &[Value], _: &Dice) -> Outcome {
    hash(short_string(arguments)?, string(arguments, 1)?).map(Value::from)
}

fn json_merge(arguments: &[Value], _: &Dice) -> Outcome {
    match arguments {
        [Value::Object(first), Value::Object(second), Value::Bool(false)] => {
            Ok(first.iter().chain(second).map(|(key, value)| (key, value.clone())).collect())
        }
        [Value::Object(_), Value::Object(_), _] => Err(must_be(2, "false: there is no deep merge")),
        _ => Err("arguments 1 and 2 must be objects".to_owned()),
    }
}

fn math_add(arguments: &[Value], _: &Dice) -> Outcome {
    let term = |index| {
        let term = i32::try_from(integer(arguments, index)?);
        term.map(i64::from).map_err(|_| must_be(index, "from -2147483648 to 2147483647"))
    };
    Ok((term(0)? + term(1)?).into())
}

fn math_random(arguments: &[Value], dice: &Dice) -> Outcome {
    let (start, end) = (integer(arguments, 0)?, integer(arguments, 1)?);
    if start >= end {
        return Err(must_be(1, "greater than argument 1"));
    }
    let dice =
        if arguments.len() == 3 { &Dice::new(integer(arguments, 2)?.to_string()) } else { dice };
    Ok(((start + dice.below(end.abs_diff(start)) as i128) as i64).into())
}

fn string_split(arguments: &[Value], _: &Dice) -> Outcome {
    let separators: HashSet<_> = string(arguments, 1)?.chars().collect();
    let parts = string(arguments, 0)?.split(|character| separators.contains(&character));
    Ok(parts.filter(|part| !part.is_empty()).collect())
}

fn string_to_json(arguments: &[Value], _: &Dice) -> Outcome {
    match string(arguments, 0)?.trim() {
        "" => Ok(Value::Null),
        "-0" => Ok(0.into()),
        text => serde_json::from_str(text).map_err(|error| must_be(0, &format!("JSON: {error}"))),
    }
}

fn format(arguments: &[Value], _: &Dice) -> Outcome {
    let Some((Value::String(template), values)) = arguments.split_first() else {
        return Err("the first argument must be a string".to_owned());
    };
    let mismatch = || format!("the number of {{}} differs from the {} values given", values.len());
    let mut unused = values.iter();
    let mut text = String::new();
    let mut characters = template.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.push(characters.next_if(|next| ESCAPABLE.contains(next)).unwrap_or('\\')),
            '{' if characters.next_if_eq(&'}').is_some() => {
                text.push_str(&spell(unused.next().ok_or_else(mismatch)?));
            }
            _ => text.push(character),
        }
    }
    if unused.next().is_some() { Err(mismatch()) } else { Ok(text.into()) }
}

/// AWS prints arrays and objects as Java does, not as JSON.
fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spell).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let members: Vec<_> =
                members.iter().map(|(key, value)| format!("{key}={}", spell(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
        scalar => scalar.to_string(),
    }
}
