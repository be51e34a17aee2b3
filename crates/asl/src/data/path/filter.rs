//! The conditions in `[?(...)]`.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::{Segment, selection::Selection};
use crate::data::decimal::{Canonical, Decimal};

#[derive(Debug, Clone)]
pub(in crate::data) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Operand),
    Compare(Operand, Operator, Operand),
    Matches(Operand, regex::Regex),
}

#[derive(Debug, Clone)]
pub(in crate::data) enum Operand {
    Literal(Value),
    /// `@`
    Current(Vec<Segment>),
    /// `$`
    Document(Vec<Segment>),
}

/// A side is `None` when its path matches nothing.
type Operator = fn(Option<&Value>, Option<&Value>) -> bool;

/// A name comes before those that it starts with.
pub(super) static OPERATORS: &[(&str, Operator)] = &[
    ("==", equal),
    ("!=", |left, right| !equal(left, right)),
    ("<=", |left, right| order(left, right).is_some_and(Ordering::is_le)),
    (">=", |left, right| order(left, right).is_some_and(Ordering::is_ge)),
    ("<", |left, right| order(left, right).is_some_and(Ordering::is_lt)),
    (">", |left, right| order(left, right).is_some_and(Ordering::is_gt)),
    ("in", is_in),
    ("nin", |left, right| !is_in(left, right)),
    ("subsetof", |left, right| shared(left, right).is_some_and(|(shared, all)| shared == all)),
    ("anyof", |left, right| shared(left, right).is_some_and(|(shared, _)| shared > 0)),
    ("noneof", |left, right| shared(left, right).is_some_and(|(shared, _)| shared == 0)),
    ("contains", |left, right| match (left, right) {
        (Some(Value::String(text)), Some(Value::String(part))) => text.contains(part),
        _ => is_in(right, left),
    }),
    ("size", |left, right| equal(size(left).map(Value::from).as_ref(), right)),
    ("empty", |left, right| equal(size(left).map(|size| Value::from(size == 0)).as_ref(), right)),
];

fn equal(left: Option<&Value>, right: Option<&Value>) -> bool {
    match (left, right) {
        (Some(Value::Number(number)), Some(Value::String(text)))
        | (Some(Value::String(text)), Some(Value::Number(number))) => {
            text.parse::<Number>().is_ok_and(|other| Decimal::from(&other) == number.into())
        }
        (Some(left), Some(right)) => Canonical::from(left) == right.into(),
        _ => false,
    }
}

fn order(left: Option<&Value>, right: Option<&Value>) -> Option<Ordering> {
    match (left?, right?) {
        (Value::Number(left), Value::Number(right)) => Some(Decimal::from(left).cmp(&right.into())),
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

fn is_in(item: Option<&Value>, list: Option<&Value>) -> bool {
    let item = item.map(Canonical::from);
    let mut items = list.and_then(Value::as_array).into_iter().flatten();
    items.any(|other| item == Some(other.into()))
}

/// How many items of the left array are in the right one, and how many it has.
fn shared(left: Option<&Value>, right: Option<&Value>) -> Option<(usize, usize)> {
    let left = left?.as_array()?;
    let right: std::collections::HashSet<_> =
        right?.as_array()?.iter().map(Canonical::from).collect();
    Some((left.iter().filter(|item| right.contains(&(*item).into())).count(), left.len()))
}

fn size(value: Option<&Value>) -> Option<usize> {
    match value? {
        Value::Array(items) => Some(items.len()),
        Value::String(text) => Some(text.chars().count()),
        _ => None,
    }
}

impl Filter {
    pub(super) fn holds<'a>(
        &'a self,
        selection: &mut Selection<'a>,
        current: &'a Value,
    ) -> Result<bool, String> {
        selection.spend(1)?;
        let mut read = |operand: &'a Operand| selection.operand(operand, current);
        Ok(match self {
            Self::Any(filters) | Self::All(filters) => {
                let decisive = matches!(self, Self::Any(_));
                for filter in filters {
                    if filter.holds(selection, current)? == decisive {
                        return Ok(decisive);
                    }
                }
                !decisive
            }
            Self::Not(filter) => !filter.holds(selection, current)?,
            Self::Exists(operand) => selection.exists(operand, current)?,
            Self::Compare(left, holds, right) => {
                holds(read(left)?.as_deref(), read(right)?.as_deref())
            }
            Self::Matches(operand, regex) => match read(operand)?.as_deref() {
                Some(Value::String(text)) => regex.is_match(text),
                Some(value @ (Value::Number(_) | Value::Bool(_))) => {
                    regex.is_match(&value.to_string())
                }
                _ => false,
            },
        })
    }
}
