//! Converts into numbers and booleans.

use super::{INVALID, OUT_OF_RANGE, Refusal};
use crate::digits::Digits;
use crate::float::{self, Float};
use crate::{LogicalType, Value};

const FRACTION_LOST: Refusal = "the fraction would be lost in";
const DIGITS_LOST: Refusal = "the value cannot be kept exactly in";

/// PostgreSQL's limits, which are the widest of any engine. They keep `1e999999999` from filling the memory.
const MAX_WHOLE_DIGITS: i64 = 131_072;
const MAX_SCALE: i64 = 16_383;

pub(super) fn convert<'a>(
    value: Value<'a>,
    to: &LogicalType,
    scratch: &'a mut String,
) -> Result<Value<'a>, Refusal> {
    use LogicalType as T;
    let mut buffer = ryu::Buffer::new();
    match (value, to) {
        (Value::Text(text) | Value::Char(text), T::Boolean) => boolean(text.trim_ascii()),
        (Value::Text(text) | Value::Char(text) | Value::Numeric(text), _) => {
            from_text(text.trim_ascii(), to, scratch)
        }
        (Value::Boolean(value), _) => from_integer(value.into(), to, scratch),
        (Value::Integer(value), _) => from_integer(value, to, scratch),
        (Value::Decimal(units, scale), T::Float32 | T::Float64) => {
            scratch.clear();
            Value::Decimal(units, scale).spell(scratch);
            to_float(scratch, to)
        }
        (Value::Decimal(units, scale), _) => {
            from_digits(&Digits::of_units(units, scale, &mut itoa::Buffer::new()), to, scratch)
        }
        (Value::Float32(value), T::Float64) => Ok(Value::Float64(value.into())),
        (Value::Float64(value), T::Float32) if f64::from(value as f32) == value => {
            Ok(Value::Float32(value as f32))
        }
        (Value::Float32(value), _) if to.is_integer() => whole_float(value.into(), to),
        (Value::Float64(value), _) if to.is_integer() => whole_float(value, to),
        (Value::Float32(value), _) => from_text(float::shortest(value, &mut buffer), to, scratch),
        (Value::Float64(value), _) => from_text(float::shortest(value, &mut buffer), to, scratch),
        _ => Err(INVALID),
    }
}

/// The spelling of NaN or an infinity.
pub(super) fn not_finite(text: &str) -> Option<&'static str> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match () {
        () if is(&["nan"]) => Some("NaN"),
        () if is(&["infinity", "+infinity", "inf", "+inf"]) => Some("Infinity"),
        () if is(&["-infinity", "-inf"]) => Some("-Infinity"),
        () => None,
    }
}

fn boolean(text: &str) -> Result<Value<'static>, Refusal> {
    let is = |words: [&str; 6]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let value = is(["true", "t", "1", "yes", "y", "on"]);
    (value || is(["false", "f", "0", "no", "n", "off"]))
        .then_some(Value::Boolean(value))
        .ok_or(INVALID)
}

fn integer(value: i128, to: &LogicalType) -> Result<Value<'static>, Refusal> {
    let kept = match to {
        LogicalType::Boolean => matches!(value, 0 | 1).then_some(Value::Boolean(value == 1)),
        LogicalType::Int16 => i16::try_from(value).ok().map(|value| Value::Integer(value.into())),
        LogicalType::Int32 => i32::try_from(value).ok().map(|value| Value::Integer(value.into())),
        _ => i64::try_from(value).ok().map(Value::Integer),
    };
    kept.ok_or(OUT_OF_RANGE)
}

fn whole_float(value: f64, to: &LogicalType) -> Result<Value<'static>, Refusal> {
    match value {
        _ if !value.is_finite() => Err(OUT_OF_RANGE),
        _ if value.fract() != 0.0 => Err(FRACTION_LOST),
        _ => integer(value as i128, to),
    }
}

fn from_integer<'a>(
    value: i64,
    to: &LogicalType,
    scratch: &'a mut String,
) -> Result<Value<'a>, Refusal> {
    let wide = i128::from(value);
    match to {
        LogicalType::Float32 if value as f32 as i128 == wide => Ok(Value::Float32(value as f32)),
        LogicalType::Float64 if value as f64 as i128 == wide => Ok(Value::Float64(value as f64)),
        LogicalType::Float32 | LogicalType::Float64 => Err(DIGITS_LOST),
        LogicalType::Decimal { .. } | LogicalType::Numeric { .. } => {
            from_digits(&Digits::of_units(wide, 0, &mut itoa::Buffer::new()), to, scratch)
        }
        _ => integer(wide, to),
    }
}

fn from_text<'a>(
    text: &str,
    to: &LogicalType,
    scratch: &'a mut String,
) -> Result<Value<'a>, Refusal> {
    use LogicalType as T;
    if matches!(to, T::Float32 | T::Float64) {
        return to_float(text, to);
    }
    if to.is_integer()
        && let Ok(value) = text.parse::<i64>()
    {
        return integer(value.into(), to);
    }
    match Digits::parse(text) {
        Some(digits) => from_digits(&digits, to, scratch),
        None => match (not_finite(text).ok_or(INVALID)?, to) {
            (word @ "NaN", T::Decimal { .. } | T::Numeric { .. })
            | (word, T::Numeric { limits: None }) => Ok(Value::Numeric(word)),
            _ => Err(OUT_OF_RANGE),
        },
    }
}

fn to_float(text: &str, to: &LogicalType) -> Result<Value<'static>, Refusal> {
    fn parse<F: Float>(text: &str) -> Result<F, Refusal> {
        match Digits::parse(text) {
            Some(digits) => float::exactly(text, &digits).ok_or(DIGITS_LOST),
            None => not_finite(text).and_then(|word| word.parse().ok()).ok_or(INVALID),
        }
    }
    match to {
        LogicalType::Float32 => parse(text).map(Value::Float32),
        _ => parse(text).map(Value::Float64),
    }
}

fn from_digits<'a>(
    digits: &Digits,
    to: &LogicalType,
    scratch: &'a mut String,
) -> Result<Value<'a>, Refusal> {
    match *to {
        LogicalType::Decimal { precision, scale } => digits
            .units(scale.into())
            .filter(|units| units.abs() < 10i128.pow(precision.into()))
            .map(|units| Value::Decimal(units, scale))
            .ok_or(OUT_OF_RANGE),
        LogicalType::Numeric { limits } => {
            let (whole_digits, scale) = match limits {
                Some((precision, scale)) => (i64::from(precision) - i64::from(scale), scale.into()),
                None => (MAX_WHOLE_DIGITS, digits.scale()),
            };
            let fits = |digits: &Digits| digits.span().is_none_or(|(_, high)| high < whole_digits);
            if !fits(digits) || scale > MAX_SCALE {
                return Err(OUT_OF_RANGE);
            }
            scratch.clear();
            digits.spell(scale, scratch);
            // Rounding can add a digit.
            match limits.is_none() || Digits::parse(scratch).is_some_and(|rounded| fits(&rounded)) {
                true => Ok(Value::Numeric(scratch)),
                false => Err(OUT_OF_RANGE),
            }
        }
        _ if digits.span().is_some_and(|(low, _)| low < 0) => Err(FRACTION_LOST),
        _ => integer(digits.units(0).ok_or(OUT_OF_RANGE)?, to),
    }
}
