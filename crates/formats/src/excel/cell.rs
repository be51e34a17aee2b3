//! What a cell holds, and what that means in a column's type.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::iter::repeat_n;

use calamine::DataRef;
use rows::{LogicalType, Value};

use super::SHOWN_DIGITS;
use super::serial::{self, Epoch};
use crate::clock::{MILLI, spell_clock};

/// A double holds every integer below this.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

const ERROR: &str = "the cell holds an error of Excel. Mend its formula, or wrap it in IFERROR";
const UNCOMPUTED: &str =
    "the cell's formula has no saved result. Open the workbook in Excel and save it again";
const NO_DAY: &str = "the number is no date in Excel's calendar";
const DIGITS_LOST: &str = "the number has more than 15 digits, which a number cell does not keep. \
                           Store it as text in the workbook";

/// A cell that is not empty.
pub(super) enum Cell<'a> {
    Text(Cow<'a, str>),
    Boolean(bool),
    Number(f64, Padding),
    /// A number of days that is shown as a date or a time.
    Dated(f64),
    /// A number of days that is shown as hours past 24.
    Duration(f64),
    /// A date or a time that the file spells in ISO 8601.
    Iso(String),
    /// Such as `#N/A`.
    Error(String),
    /// A formula that the program that wrote it did not compute.
    Uncomputed,
}

/// The fewest digits that a number format shows before and after the point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Padding {
    pub(super) whole: u8,
    pub(super) decimals: u8,
}

impl Padding {
    /// From the section of a format that positive numbers take.
    pub(super) fn of_format(code: &str) -> Self {
        let (mut padding, mut is_fraction) = (Self::default(), false);
        let mut rest = code.chars();
        while let Some(character) = rest.next() {
            match character {
                '"' => drop(rest.find(|next| *next == '"')),
                '[' => drop(rest.find(|next| *next == ']')),
                '\\' | '_' | '*' => drop(rest.next()),
                '%' | '/' | 'E' | 'e' => return Self::default(),
                ';' => break,
                '.' => is_fraction = true,
                '0' if is_fraction => padding.decimals = padding.decimals.saturating_add(1),
                '0' | '#' if !is_fraction && (character == '0' || padding.whole > 0) => {
                    padding.whole = padding.whole.saturating_add(1);
                }
                _ => {}
            }
        }
        padding
    }
}

impl<'a> Cell<'a> {
    pub(super) fn of(value: DataRef<'a>, padding: Padding) -> Option<Self> {
        Some(match value {
            DataRef::Empty => return None,
            DataRef::String(text) => Self::Text(text.into()),
            DataRef::SharedString(text) => Self::Text(text.into()),
            DataRef::Bool(value) => Self::Boolean(value),
            DataRef::Int(number) => Self::Number(number as f64, padding),
            DataRef::Float(number) => Self::Number(number, padding),
            DataRef::DateTime(days) if days.is_duration() => Self::Duration(days.as_f64()),
            DataRef::DateTime(days) => Self::Dated(days.as_f64()),
            DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Self::Iso(text),
            DataRef::Error(error) => Self::Error(error.to_string()),
        })
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Its text, or else some text of its kind.
    pub(super) fn outline(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Number(..) | Self::Duration(_) | Self::Uncomputed => "0",
            Self::Boolean(_) | Self::Dated(_) | Self::Iso(_) | Self::Error(_) => "other",
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text().is_some_and(|text| text.trim().is_empty())
    }

    /// What a user would call its content.
    pub(super) fn shown(&self, epoch: Epoch) -> String {
        let mut text = String::new();
        match (self.spell(&LogicalType::TEXT, epoch, &mut text), self) {
            (Ok(()), _) => text,
            (_, Self::Number(number, _) | Self::Dated(number)) => number.to_string(),
            (_, Self::Error(error)) => error.clone(),
            _ => "=".to_owned(),
        }
    }

    /// Appends the ISO spelling of what it means in a type, for the cast from text to keep or refuse.
    pub(super) fn spell(
        &self,
        to: &LogicalType,
        epoch: Epoch,
        text: &mut String,
    ) -> Result<(), &'static str> {
        let is_time = matches!(to, LogicalType::Time { .. });
        let mut clock = |days| spell_clock(i128::from(serial::millis(days)) * MILLI, text);
        match *self {
            Self::Error(_) => return Err(ERROR),
            Self::Uncomputed => return Err(UNCOMPUTED),
            Self::Number(number, _) | Self::Dated(number) | Self::Duration(number)
                if !number.is_finite() =>
            {
                Value::Float64(number).spell(text);
            }
            Self::Duration(days) => clock(days),
            Self::Number(days, _) if is_time => clock(days),
            Self::Dated(days) if (0.0..1.0).contains(&days) && !to.has_date() => clock(days),
            Self::Dated(days) => epoch.timestamp(days).ok_or(NO_DAY)?.spell(text),
            Self::Number(days, _) if to.has_date() => {
                epoch.timestamp(days).ok_or(NO_DAY)?.spell(text);
            }
            Self::Number(number, padding) => spell_number(number, padding, to, text)?,
            Self::Boolean(value) if to.is_number() => Value::Integer(value.into()).spell(text),
            Self::Boolean(value) => Value::Boolean(value).spell(text),
            Self::Text(ref written) => text.push_str(written),
            Self::Iso(ref written) => text.push_str(written),
        }
        Ok(())
    }
}

/// A float column gets the very number. Any other gets the digits that Excel shows, without the noise behind them.
fn spell_number(
    number: f64,
    padding: Padding,
    to: &LogicalType,
    text: &mut String,
) -> Result<(), &'static str> {
    let start = text.len();
    match to {
        LogicalType::Float64 => Value::Float64(number).spell(text),
        LogicalType::Float32 if f64::from(number as f32) == number => {
            Value::Float32(number as f32).spell(text);
        }
        _ if number.fract() == 0.0 && number.abs() < EXACT_INTEGERS => {
            Value::Integer(number as i64).spell(text);
        }
        _ => {
            let _ = write!(text, "{number}");
            if text[start..].bytes().filter(u8::is_ascii_digit).count() > SHOWN_DIGITS as usize {
                text.truncate(start);
                let _ = write!(text, "{number:.*e}", SHOWN_DIGITS as usize - 1);
                let shown = text[start..].parse().unwrap_or(number);
                text.truncate(start);
                if shown != number && number.abs() >= 10f64.powi(SHOWN_DIGITS as i32) {
                    return Err(DIGITS_LOST);
                }
                let _ = write!(text, "{shown}");
            }
        }
    }
    if to.is_text() || matches!(to, LogicalType::Numeric { .. }) {
        pad(start + usize::from(number < 0.0), padding, text);
    }
    Ok(())
}

/// Adds zeros around the digits that end the text.
fn pad(start: usize, padding: Padding, text: &mut String) {
    let (whole, fraction) = text[start..].split_once('.').unwrap_or((&text[start..], ""));
    let (whole, decimals) = (whole.len(), fraction.len());
    for _ in whole..padding.whole.into() {
        text.insert(start, '0');
    }
    if decimals == 0 && padding.decimals > 0 {
        text.push('.');
    }
    text.extend(repeat_n('0', usize::from(padding.decimals).saturating_sub(decimals)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_placeholders_of_the_first_section_pad_a_number() {
        for (code, whole, decimals) in [
            ("General", 0, 0),
            ("000", 3, 0),
            ("#,##0.00;(0000)", 1, 2),
            (r"00000\-0000", 9, 0),
            ("0# ## ##", 6, 0),
            (r#"[$€-407]"00"\0_0 00"#, 2, 0),
            ("00%", 0, 0),
            ("00.0E+00", 0, 0),
        ] {
            assert_eq!(Padding::of_format(code), Padding { whole, decimals }, "{code}");
        }
    }
}
