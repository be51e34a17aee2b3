//! Values into and out of the library, whose numbers are doubles.
//!
//! A *long* number is one that a double would alter. Each travels as a stand-in: a double of its own
//! near its value, in the same order as the other long numbers. So it is compared, sorted and moved
//! correctly, and gets its digits back on the way out.

use std::collections::{BTreeMap, HashMap};

use jsonata_core::value::JValue;
use serde_json::{Number, Value};

use crate::data::decimal::Decimal;

pub(super) const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;
const MAX_BYTES: usize = 128 << 20;
/// What `serde_json` can read back, less some room for the documents that hold a result.
const MAX_DEPTH: usize = 120;
/// Counted for each value, besides its text.
const VALUE_BYTES: usize = 24;
/// Doubles left free around a stand-in: for numbers that `$parse` brings, and to stay clear of what
/// rounding errors make of short numbers.
const GAP: i64 = 1021;

#[derive(Default)]
pub(super) struct Numbers {
    ranks: BTreeMap<Decimal, i64>,
    originals: HashMap<i64, Number>,
}

/// The place of a double among all doubles.
fn rank(double: f64) -> i64 {
    let size = double.abs().to_bits() as i64;
    if double < 0.0 { -size } else { size }
}

fn double_at(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}

pub(super) fn nearest(number: &Number) -> f64 {
    number.as_str().parse().unwrap_or(f64::NAN)
}

pub(super) fn is_integer(number: &Number) -> bool {
    !number.as_str().contains(['.', 'e', 'E'])
}

fn is_long(number: &Number) -> bool {
    if number.as_str().len() <= 15 && !number.as_str().contains(['e', 'E']) {
        return false;
    }
    let double = nearest(number);
    (is_integer(number) && double.abs() > MAX_EXACT_INTEGER)
        || Number::from_f64(double).is_none_or(|short| Decimal::from(&short) != number.into())
}

fn find_long<'v>(value: &'v Value, found: &mut BTreeMap<Decimal, &'v Number>) {
    match value {
        Value::Number(number) if is_long(number) => {
            found.entry(number.into()).or_insert(number);
        }
        Value::Array(items) => items.iter().for_each(|item| find_long(item, found)),
        Value::Object(members) => members.values().for_each(|member| find_long(member, found)),
        _ => {}
    }
}

impl Numbers {
    /// Gives stand-ins to the long numbers in `values`. Must come before [`Self::import`].
    pub(super) fn admit<'v>(
        &mut self,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> Result<(), String> {
        let mut found = BTreeMap::new();
        values.into_iter().for_each(|value| find_long(value, &mut found));
        for (decimal, number) in found {
            if !self.ranks.contains_key(&decimal) {
                let rank = self.free_rank(&decimal, number)?;
                self.ranks.insert(decimal, rank);
                self.originals.insert(rank, number.clone());
            }
        }
        Ok(())
    }

    fn free_rank(&self, decimal: &Decimal, number: &Number) -> Result<i64, String> {
        let double = nearest(number).clamp(-1e308, 1e308);
        let is_below = Number::from_f64(double).is_some_and(|near| *decimal < (&near).into());
        let wanted = rank(double) + if is_below { -GAP } else { GAP };
        let low = self.ranks.range(..decimal).next_back().map_or(rank(f64::MIN), |(_, at)| *at);
        let high = self.ranks.range(decimal..).next().map_or(rank(f64::MAX), |(_, at)| *at);
        match GAP.min(high.saturating_sub(low) / 2) {
            0 => Err("too many long numbers lie close together: parse them in one call".to_owned()),
            gap => Ok(wanted.clamp(low + gap, high - gap)),
        }
    }

    /// The long number that `double` stands for.
    pub(super) fn original(&self, double: f64) -> Option<&Number> {
        self.originals.get(&rank(double))
    }

    pub(super) fn import(&self, value: &Value) -> Result<JValue, String> {
        Ok(match value {
            Value::Null => JValue::Null,
            Value::Bool(truth) => JValue::Bool(*truth),
            Value::Number(number) if is_long(number) => {
                JValue::Number(double_at(self.ranks[&number.into()]))
            }
            Value::Number(number) => match nearest(number) {
                double if self.original(double).is_none() => JValue::Number(double),
                _ => return Err(format!("{number} cannot be kept apart from a longer number")),
            },
            Value::String(text) => JValue::string(text.as_str()),
            Value::Array(items) => {
                JValue::array(items.iter().map(|item| self.import(item)).collect::<Result<_, _>>()?)
            }
            Value::Object(members) => JValue::object(
                (members.iter().map(|(key, member)| Ok((key.clone(), self.import(member)?))))
                    .collect::<Result<_, String>>()?,
            ),
        })
    }

    /// Whether `value`, which has passed [`weigh`], holds a stand-in.
    pub(super) fn any_in(&self, value: &JValue) -> bool {
        match value {
            _ if self.originals.is_empty() => false,
            JValue::Number(double) => self.original(*double).is_some(),
            JValue::Array(items) => items.iter().any(|item| self.any_in(item)),
            JValue::Object(members) => members.values().any(|member| self.any_in(member)),
            _ => false,
        }
    }

    /// `value` must have passed [`weigh`].
    pub(super) fn export(&self, value: &JValue) -> Result<Value, String> {
        Ok(match value {
            JValue::Null | JValue::Undefined => Value::Null,
            JValue::Bool(truth) => Value::Bool(*truth),
            JValue::Number(double) => match self.original(*double) {
                Some(number) => number.clone().into(),
                None if double.fract() == 0.0 && double.abs() <= MAX_EXACT_INTEGER => {
                    (*double as i64).into()
                }
                None => Number::from_f64(*double).ok_or("a number is out of range")?.into(),
            },
            JValue::String(text) => (**text).into(),
            JValue::Array(items) => {
                items.iter().map(|item| self.export(item)).collect::<Result<_, _>>()?
            }
            JValue::Object(members) => (members.iter())
                .filter(|(_, member)| !member.is_undefined())
                .map(|(key, member)| Ok((key.clone(), self.export(member)?)))
                .collect::<Result<_, String>>()?,
            _ => return Err("a function is not a JSON value".to_owned()),
        })
    }
}

pub(super) fn check_size(bytes: usize) -> Result<(), String> {
    if bytes > MAX_BYTES {
        return Err(format!("a value would take more than {} MiB", MAX_BYTES >> 20));
    }
    Ok(())
}

/// Refuses values that are too large or deep. Shared parts count each time that they appear.
pub(super) fn weigh(values: &[JValue]) -> Result<(), String> {
    values.iter().try_fold(0, |bytes, value| add_weight(bytes, value, 0)).map(drop)
}

fn add_weight(bytes: usize, value: &JValue, depth: usize) -> Result<usize, String> {
    if depth > MAX_DEPTH {
        return Err(format!("a value may nest {MAX_DEPTH} deep at most"));
    }
    let bytes = bytes + VALUE_BYTES + value.as_str().map_or(0, str::len);
    check_size(bytes)?;
    match value {
        JValue::Array(items) => {
            items.iter().try_fold(bytes, |bytes, item| add_weight(bytes, item, depth + 1))
        }
        JValue::Object(members) => (members.iter()).try_fold(bytes, |bytes, (key, member)| {
            add_weight(bytes + key.len(), member, depth + 1)
        }),
        _ => Ok(bytes),
    }
}
