//! Applying a path to a document, within a bound on the work.

use std::borrow::Cow;

use serde_json::Value;

use super::{Segment, filter::Operand, position};

/// Values visited. Scans, unions and filters multiply, so a short path can ask for any amount.
const MAX_STEPS: usize = 10_000_000;
pub(in crate::data) const MAX_RESULT_BYTES: usize = 128 << 20;
/// Counted for each value, besides its text.
const VALUE_BYTES: usize = 24;

/// The one value that a definite path names, or else the array of all matches.
pub(in crate::data) fn select(
    segments: &[Segment],
    document: &Value,
) -> Result<Option<Value>, String> {
    Ok(Selection { document, steps: 0 }.read(segments, document)?.map(Cow::into_owned))
}

/// Roughly the memory that `value` takes.
pub(in crate::data) fn weight(value: &Value) -> usize {
    VALUE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::Number(number) => number.as_str().len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(members) => members.iter().map(|(key, at)| key.len() + weight(at)).sum(),
            Value::Null | Value::Bool(_) => 0,
        }
}

/// Splits off a last segment that makes a new value out of each match.
fn split_ending(segments: &[Segment]) -> (&[Segment], Option<&Segment>) {
    match segments {
        [start @ .., last @ (Segment::Fields(_) | Segment::Length)] => (start, Some(last)),
        _ => (segments, None),
    }
}

fn finish<'a>(ending: Option<&Segment>, value: &'a Value) -> Option<Cow<'a, Value>> {
    Some(Cow::Owned(match (ending, value) {
        (None, _) => return Some(Cow::Borrowed(value)),
        (Some(Segment::Length), Value::Array(items)) => items.len().into(),
        (Some(Segment::Length), Value::Object(members)) => members.len().into(),
        (Some(Segment::Fields(names)), Value::Object(members)) => {
            names.iter().filter_map(|name| Some((name, members.get(name)?.clone()))).collect()
        }
        _ => return None,
    }))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    value.as_array().into_iter().flatten().chain(members)
}

pub(super) struct Selection<'a> {
    document: &'a Value,
    steps: usize,
}

impl<'a> Selection<'a> {
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), String> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(format!("visits more than {MAX_STEPS} values"));
        }
        Ok(())
    }

    fn read(
        &mut self,
        segments: &'a [Segment],
        start: &'a Value,
    ) -> Result<Option<Cow<'a, Value>>, String> {
        let (segments, ending) = split_ending(segments);
        let found = self.matches(segments, start)?;
        let mut values = found.into_iter().filter_map(|value| finish(ending, value));
        if segments.iter().all(Segment::is_place) {
            return Ok(values.next());
        }
        let mut bytes = 0;
        let weighed = values.map(|value| {
            bytes += weight(&value);
            if bytes > MAX_RESULT_BYTES {
                return Err(format!("selects more than {} MiB", MAX_RESULT_BYTES >> 20));
            }
            Ok(value.into_owned())
        });
        weighed.collect::<Result<_, _>>().map(|array| Some(Cow::Owned(array)))
    }

    pub(super) fn operand(
        &mut self,
        operand: &'a Operand,
        current: &'a Value,
    ) -> Result<Option<Cow<'a, Value>>, String> {
        let value = match operand {
            Operand::Literal(value) => Some(Cow::Borrowed(value)),
            Operand::Current(segments) => self.read(segments, current)?,
            Operand::Document(segments) => self.read(segments, self.document)?,
        };
        self.spend(value.as_deref().map_or(0, weight) / VALUE_BYTES)?;
        Ok(value)
    }

    pub(super) fn exists(
        &mut self,
        operand: &'a Operand,
        current: &'a Value,
    ) -> Result<bool, String> {
        let (segments, start) = match operand {
            Operand::Literal(_) => return Ok(true),
            Operand::Current(segments) => (segments, current),
            Operand::Document(segments) => (segments, self.document),
        };
        Ok(!self.matches(split_ending(segments).0, start)?.is_empty())
    }

    fn matches(
        &mut self,
        segments: &'a [Segment],
        start: &'a Value,
    ) -> Result<Vec<&'a Value>, String> {
        segments.iter().try_fold(vec![start], |values, segment| {
            let mut found = Vec::new();
            values.into_iter().try_for_each(|value| self.apply(segment, value, &mut found))?;
            Ok(found)
        })
    }

    fn apply(
        &mut self,
        segment: &'a Segment,
        value: &'a Value,
        found: &mut Vec<&'a Value>,
    ) -> Result<(), String> {
        let before = found.len();
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let item = |index: &i64| items.get(position(*index, items.len())?);
        match segment {
            Segment::Field(name) => found.extend(value.get(name)),
            Segment::Index(index) => found.extend(item(index)),
            Segment::Fields(names) => {
                self.spend(names.len())?;
                found.extend(names.iter().filter_map(|name| value.get(name)));
            }
            Segment::Indexes(indexes) => {
                self.spend(indexes.len())?;
                found.extend(indexes.iter().filter_map(item));
            }
            Segment::Slice(from, to) => {
                let bound = |index| position(index, items.len()).unwrap_or(0);
                let head = items.iter().take(to.map_or(items.len(), bound));
                found.extend(head.skip(from.map_or(0, bound)));
            }
            Segment::Wildcard => found.extend(children(value)),
            // A filter tests the items of an array, but an object itself.
            Segment::Filter(filter) => {
                for candidate in items.iter().chain(value.is_object().then_some(value)) {
                    found.extend(filter.holds(self, candidate)?.then_some(candidate));
                }
            }
            Segment::Descend(inner) => {
                // The scan reaches the items of an array anyway, and a filter must see them once.
                if !(value.is_array() && matches!(**inner, Segment::Filter(_))) {
                    self.apply(inner, value, found)?;
                }
                return children(value).try_for_each(|child| self.apply(segment, child, found));
            }
            Segment::Length => {}
        }
        self.spend((found.len() - before).max(1))
    }
}
