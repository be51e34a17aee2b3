//! Checks around the library's operators and functions: long numbers stay exact, values stay small.
//!
//! The names have a space, so that no expression can spell or rebind them.

use std::{collections::HashSet, rc::Rc, slice};

use jsonata_core::{
    ast::AstNode,
    functions::string::{build_regex, extract_regex},
    value::JValue,
};
use serde_json::Value;

use super::{
    runtime::{Function, MAX_SEQUENCE_LENGTH, Outcome, Runtime},
    syntax::call,
    values::{check_size, is_integer, nearest, weigh},
};
use crate::data::decimal::Canonical;

pub(super) const BOUNDED: &str = "guard bounded";
pub(super) const CONCATENATE: &str = "guard concatenate";
pub(super) const OPERAND: &str = "guard operand";
pub(super) const ROUNDED: &str = "guard rounded";
const BUILTIN: &str = "guard builtin";
pub(super) const NO_EVAL: &str = "$eval is not available: $parse reads JSON";

pub(super) static FUNCTIONS: &[(&str, Function)] = &[
    (BOUNDED, |_, value| weigh(value).map(|()| value[0].clone())),
    (CONCATENATE, concatenate),
    (OPERAND, |runtime, value| operand(runtime, &value[0])),
    (ROUNDED, |runtime, value| Ok(rounded(runtime, &value[0]))),
    (BUILTIN, builtin),
    ("eval", |_, _| Err(NO_EVAL.to_owned())),
];

/// For a function of the library that is guarded: how many arguments it gets as a callback.
pub(super) fn arity(name: &str) -> Option<usize> {
    match name {
        "string" | "number" | "join" | "distinct" | "shuffle" | "sum" | "average" | "abs"
        | "floor" | "ceil" | "round" | "sqrt" | "formatBase" | "fromMillis" => Some(1),
        "append" | "pad" | "power" | "formatNumber" | "formatInteger" => Some(2),
        "replace" => Some(3),
        _ => None,
    }
}

pub(super) fn is_guarded(name: &str) -> bool {
    arity(name).is_some() || matches!(name, "split" | "match")
}

/// The context and the name go last, because `~>` puts its value first.
pub(super) fn guarded_call(name: &str, mut arguments: Vec<AstNode>) -> AstNode {
    arguments.extend([AstNode::Variable(String::new()), AstNode::String(name.to_owned())]);
    call(BUILTIN, arguments)
}

/// A guarded function as a value, for uses like `$map($ids, $string)`.
pub(super) fn as_value(name: &str) -> Option<AstNode> {
    let params: Vec<_> = (0..arity(name)?).map(|index| index.to_string()).collect();
    let body = guarded_call(name, params.iter().cloned().map(AstNode::Variable).collect());
    Some(AstNode::Lambda { params, body: body.into(), signature: None, thunk: false })
}

pub(super) fn builtin(runtime: &Rc<Runtime>, arguments: &[JValue]) -> Outcome {
    let [arguments @ .., focus, JValue::String(name)] = arguments else {
        return Err("a function was called without its name".to_owned());
    };
    let arguments = if arguments.is_empty() { slice::from_ref(focus) } else { arguments };
    weigh(arguments)?;
    let length = |value: &JValue| value.as_str().map_or(0, str::len);
    match (&**name, arguments) {
        ("string", [value, options @ ..]) if runtime.numbers.borrow().any_in(value) => {
            let value = runtime.export(value)?;
            let pretty = options == [JValue::Bool(true)];
            return Ok(if pretty { format!("{value:#}") } else { value.to_string() }.into());
        }
        ("number", [JValue::String(text)]) => {
            if let Ok(number) = text.parse() {
                return runtime.import(&Value::Number(number));
            }
        }
        ("distinct", [JValue::Array(items)]) if items.len() > 1 => {
            // The library compares every pair, and the time limit cannot interrupt it.
            let values: Vec<_> =
                items.iter().map(|item| runtime.export(item)).collect::<Result<_, _>>()?;
            let mut seen = HashSet::new();
            let firsts =
                items.iter().zip(&values).filter(|pair| seen.insert(Canonical::from(pair.1)));
            let distinct = items.with_items(firsts.map(|(item, _)| item.clone()).collect());
            return Ok(JValue::Array(distinct).unwrap_sequence());
        }
        ("shuffle", [JValue::Array(items)]) => {
            let mut items = items.to_vec();
            items.sort_by_cached_key(|_| runtime.dice.below(u128::MAX));
            return Ok(items.into());
        }
        ("join", [JValue::Array(items), separator]) => check_size(items.len() * length(separator))?,
        ("pad", _) => {
            let width = arguments.iter().find_map(JValue::as_f64).unwrap_or(0.0);
            let filler = arguments.iter().skip_while(|value| !value.is_number()).nth(1);
            check_size((width.abs() as usize).saturating_mul(filler.map_or(1, length).max(1)))?;
        }
        ("replace", [text, pattern, replacement @ JValue::String(_), ..]) => {
            check_size(most_matches(text, pattern) * length(replacement))?;
        }
        ("replace", [pattern, replacement]) => {
            check_size(most_matches(focus, pattern) * length(replacement))?;
        }
        ("split" | "match", _) => check_pieces(name, arguments, focus)?,
        ("string" | "number" | "join" | "distinct" | "shuffle" | "append" | "replace", _) => {}
        _ => {
            check_size(formatted_size(name, arguments, focus))?;
            let operands: Vec<_> =
                arguments.iter().map(|value| operand(runtime, value)).collect::<Result<_, _>>()?;
            let focus = if focus.is_number() { &operand(runtime, focus)? } else { focus };
            return runtime.builtin(name, &operands, focus);
        }
    }
    runtime.builtin(name, arguments, focus)
}

/// An estimate from above, for the pictures that can ask for far more text than they hold.
fn formatted_size(name: &str, arguments: &[JValue], focus: &JValue) -> usize {
    let picture = arguments.iter().find_map(JValue::as_str).unwrap_or_default();
    match name {
        // A Roman numeral has an M for each thousand.
        "formatInteger" if picture.starts_with(['I', 'i']) => {
            let number = arguments.iter().chain([focus]).find_map(JValue::as_f64);
            number.unwrap_or(0.0).abs() as usize / 1000
        }
        // A width follows a comma, as in `[Y,4]`, and may have spaces in it.
        "fromMillis" => {
            (picture.split('[').filter_map(|marker| marker.split(']').next()?.rsplit_once(',')))
                .flat_map(|(_, widths)| widths.split('-'))
                .filter_map(|width| width.replace(char::is_whitespace, "").parse().ok())
                .fold(0, usize::saturating_add)
        }
        _ => 0,
    }
}

/// The library builds every piece of a text before anything counts them.
fn check_pieces(name: &str, arguments: &[JValue], focus: &JValue) -> Result<(), String> {
    let (text, pattern, rest) = match arguments {
        [text, pattern, rest @ ..] if !pattern.is_number() => (text, pattern, rest),
        [pattern, rest @ ..] => (focus, pattern, rest),
        [] => return Ok(()),
    };
    let text = text.as_str().unwrap_or_default();
    let stops_early = name == "match"
        && rest
            .first()
            .and_then(JValue::as_f64)
            .is_some_and(|most| most <= MAX_SEQUENCE_LENGTH as f64);
    if text.len() < MAX_SEQUENCE_LENGTH || stops_early {
        return Ok(());
    }
    let too_many = match (pattern.as_str(), extract_regex(pattern)) {
        (Some(separator), _) => text.matches(separator).nth(MAX_SEQUENCE_LENGTH).is_some(),
        (_, Some((pattern, flags))) => build_regex(&pattern, &flags)
            .is_ok_and(|regex| regex.find_iter(text).nth(MAX_SEQUENCE_LENGTH).is_some()),
        _ => false,
    };
    match too_many {
        true => Err(format!("${name} may find {MAX_SEQUENCE_LENGTH} pieces at most")),
        false => Ok(()),
    }
}

fn most_matches(text: &JValue, pattern: &JValue) -> usize {
    let text = text.as_str().unwrap_or_default();
    pattern.as_str().map_or(text.len(), |pattern| text.matches(pattern).count())
}

fn concatenate(runtime: &Rc<Runtime>, parts: &[JValue]) -> Outcome {
    weigh(parts)?;
    let mut text = String::new();
    for part in parts {
        let spelled = match part {
            JValue::String(_) | JValue::Undefined => part,
            _ => &builtin(runtime, &[part.clone(), "string".into()])?,
        };
        text.push_str(spelled.as_str().unwrap_or_default());
    }
    Ok(text.into())
}

/// What arithmetic gets. A long integer is likely an id, which must not come out nearly right.
fn operand(runtime: &Runtime, value: &JValue) -> Outcome {
    let scalar = |value: &JValue| {
        let numbers = runtime.numbers.borrow();
        match value.as_f64().and_then(|double| numbers.original(double)) {
            Some(number) if is_integer(number) => {
                Err(format!("{number} has too many digits to compute with exactly"))
            }
            // `$formatNumber` would never finish with it.
            _ if value.as_f64().is_some_and(f64::is_infinite) => {
                Err("a number is out of range".into())
            }
            _ => Ok(rounded(runtime, value)),
        }
    };
    match value {
        JValue::Array(items) => Ok(items.iter().map(scalar).collect::<Result<Vec<_>, _>>()?.into()),
        _ => scalar(value),
    }
}

fn rounded(runtime: &Runtime, value: &JValue) -> JValue {
    let numbers = runtime.numbers.borrow();
    let original = value.as_f64().and_then(|double| numbers.original(double));
    original.map_or_else(|| value.clone(), |number| nearest(number).into())
}
