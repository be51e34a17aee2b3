//! The functions that AWS adds to JSONata, and those that read the clock or draw at random.

use std::rc::Rc;

use jsonata_core::value::JValue;

use super::{
    guards,
    runtime::{Function, MAX_SEQUENCE_LENGTH, Outcome, Runtime},
    values::MAX_EXACT_INTEGER,
};
use crate::data::{dice::Dice, hash::hash};

pub(super) static FUNCTIONS: &[(&str, Function)] = &[
    ("partition", partition),
    ("range", range),
    ("hash", digest),
    ("random", random),
    ("uuid", |runtime, _| Ok(runtime.dice.uuid().into())),
    ("parse", parse),
    ("millis", |runtime, _| Ok(runtime.now.into())),
    ("now", now),
];

/// AWS rounds down where it needs a whole number.
fn whole(value: &JValue) -> Option<i64> {
    value.as_f64().filter(|number| number.abs() <= MAX_EXACT_INTEGER).map(|n| n.floor() as i64)
}

fn now(runtime: &Rc<Runtime>, format: &[JValue]) -> Outcome {
    let call = [&[runtime.now.into()], format, &[JValue::Undefined, "fromMillis".into()]];
    guards::builtin(runtime, &call.concat())
}

fn partition(_: &Rc<Runtime>, arguments: &[JValue]) -> Outcome {
    let usage = "$partition takes an array and a size of 1 or more";
    let (items, size) = match arguments {
        [JValue::Undefined, _] => return Ok(JValue::Undefined),
        [JValue::Array(items), size] => (items.as_slice(), size),
        [item, size] => (std::slice::from_ref(item), size),
        _ => return Err(usage.to_owned()),
    };
    let size = whole(size).filter(|size| *size > 0).ok_or(usage)?;
    Ok(JValue::array(items.chunks(size as usize).map(|part| part.to_vec().into()).collect()))
}

fn range(_: &Rc<Runtime>, arguments: &[JValue]) -> Outcome {
    let (first, last, step) = match arguments.iter().map(whole).collect::<Vec<_>>()[..] {
        [Some(first), Some(last), Some(step)] if step != 0 => (first, last, step),
        _ => return Err("$range takes a first number, a last one and a step other than 0".into()),
    };
    let count =
        if (last - first).signum() == -step.signum() { 0 } else { (last - first) / step + 1 };
    match count {
        0 => Ok(JValue::Undefined),
        1 => Ok(first.into()),
        _ if count > MAX_SEQUENCE_LENGTH as i64 => {
            Err(format!("$range may give {MAX_SEQUENCE_LENGTH} numbers at most"))
        }
        _ => Ok(JValue::sequence((0..count).map(|index| (first + index * step).into()).collect())),
    }
}

fn digest(_: &Rc<Runtime>, arguments: &[JValue]) -> Outcome {
    match arguments {
        [JValue::Undefined, _] => Ok(JValue::Undefined),
        [JValue::String(text), JValue::String(algorithm)] => hash(text, algorithm).map(Into::into),
        _ => Err("$hash takes a string and the name of an algorithm".to_owned()),
    }
}

fn random(runtime: &Rc<Runtime>, arguments: &[JValue]) -> Outcome {
    match arguments {
        [] | [JValue::Undefined] => Ok(runtime.dice.fraction().into()),
        [seed @ JValue::Number(_)] => {
            Ok(Dice::new(runtime.export(seed)?.to_string()).fraction().into())
        }
        _ => Err("$random takes nothing, or a number as its seed".to_owned()),
    }
}

fn parse(runtime: &Rc<Runtime>, arguments: &[JValue]) -> Outcome {
    match arguments {
        [JValue::Undefined] => Ok(JValue::Undefined),
        [JValue::String(text)] => runtime.import(
            &serde_json::from_str(text).map_err(|error| format!("$parse got no JSON: {error}"))?,
        ),
        _ => Err("$parse takes one string".to_owned()),
    }
}
