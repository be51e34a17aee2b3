//! Checks the text of a native value for what its engine would cut or guess at.

use super::{Refusal, TOO_LONG, number};
use crate::{Form, IntervalField, calendar};

pub(super) fn check(text: &str, form: Form) -> Result<(), Refusal> {
    let (kept, refusal) = match form {
        Form::Any => return Ok(()),
        Form::Bytes(max) => (text.len() <= max as usize, TOO_LONG),
        Form::Byte => (
            matches!(text.as_bytes(), [] | [_] | [b'\\', b'0'..=b'3', b'0'..=b'7', b'0'..=b'7']),
            TOO_LONG,
        ),
        Form::TimeWithOffset => (
            calendar::parse_time(text.trim_ascii()).is_some_and(|time| time.offset.is_some()),
            "only an ISO 8601 time with its offset can become",
        ),
        Form::Interval(finest) => (
            number::not_finite(text).is_some() || ends_at(text, finest) == Some(true),
            "a part of the value could be lost in",
        ),
    };
    kept.then_some(()).ok_or(refusal)
}

/// Whether an interval spelled like `1 year 2 mons 3 days 04:05:06` has nothing finer than the field.
/// Gives none for another spelling.
fn ends_at(text: &str, finest: IntervalField) -> Option<bool> {
    let mut words = text.split_ascii_whitespace();
    let mut kept = true;
    while let Some(word) = words.next() {
        let mut holds = |count: &str, field| {
            kept &= count.parse::<i64>().ok()? == 0 || field <= finest;
            Some(())
        };
        if let Some((hours, rest)) = word.split_once(':') {
            holds(hours, IntervalField::Hour)?;
            holds(rest.strip_suffix(":00")?, IntervalField::Minute)?;
        } else {
            let field = match words.next()?.trim_end_matches('s') {
                "year" => IntervalField::Year,
                "mon" | "month" => IntervalField::Month,
                "day" => IntervalField::Day,
                "hour" => IntervalField::Hour,
                "minute" => IntervalField::Minute,
                _ => return None,
            };
            holds(word, field)?;
        }
    }
    Some(kept)
}
