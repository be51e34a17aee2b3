//! JSON numbers by their exact value, however many digits they have.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// The value `sign * 0.digits * 10^exponent`. Equal numbers have equal fields.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    sign: i8,
    exponent: i64,
    digits: String,
}

impl From<&Number> for Decimal {
    fn from(number: &Number) -> Self {
        let text = number.as_str();
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let beyond = if power.starts_with('-') { i64::MIN } else { i64::MAX };
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Self { sign: 0, exponent: 0, digits: String::new() };
        }
        let shift = significant.len() as i64 - fraction.len() as i64;
        Self {
            sign: if text.starts_with('-') { -1 } else { 1 },
            exponent: power.parse().unwrap_or(beyond).saturating_add(shift),
            digits: significant.trim_end_matches('0').to_owned(),
        }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { size.reverse() } else { size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A value for comparing and hashing: the spelling of numbers and the order of keys do not count.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Canonical<'a> {
    Null,
    Bool(bool),
    Number(Decimal),
    String(&'a str),
    Array(Vec<Self>),
    Object(std::collections::BTreeMap<&'a str, Self>),
}

impl<'a> From<&'a Value> for Canonical<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) => Self::Number(number.into()),
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::Array(items.iter().map(Self::from).collect()),
            Value::Object(members) => Self::Object(
                members.iter().map(|(key, member)| (key.as_str(), member.into())).collect(),
            ),
        }
    }
}
