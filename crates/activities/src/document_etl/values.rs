//! A script's values into a column, by the column's type.

use std::fmt::Write;

use formats::JsonArrays;
use rows::{LogicalType, Native, TextReader, Value};
use scripts::{Cell, Value as Given};

/// From here on a JavaScript number cannot hold every integer.
const INEXACT: f64 = (1u64 << 53) as f64;

/// Buffers that all columns share.
#[derive(Default)]
pub(super) struct Scratch {
    text: String,
    arrays: JsonArrays,
}

pub(super) struct Values {
    to: LogicalType,
    reader: TextReader,
    rows: usize,
}

impl Values {
    pub(super) fn new(to: &LogicalType) -> Self {
        Self { to: to.clone(), reader: TextReader::new(to, 0, 0), rows: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.rows
    }

    /// Adds NULL until it has so many rows.
    pub(super) fn fill(&mut self, rows: usize) {
        while self.rows < rows {
            self.reader.push_null();
            self.rows += 1;
        }
    }

    /// Adds the value that a text spells, or says why not and adds nothing.
    pub(super) fn push_text(&mut self, text: &str) -> Result<(), String> {
        self.reader.push(text).map_err(|unfit| self.reader.explain(unfit))?;
        self.rows += 1;
        Ok(())
    }

    /// Adds a value, or says why not and adds nothing.
    pub(super) fn push(&mut self, cell: &Cell, scratch: &mut Scratch) -> Result<(), String> {
        use LogicalType as T;
        let Scratch { text, arrays } = scratch;
        text.clear();
        let to = &self.to;
        let spelled = match (cell.value, to) {
            (Given::Null, _) => return self.push_value(None),
            (Given::Integer(number), T::Int64) => {
                return self.push_value(Some(Value::Integer(number)));
            }
            (Given::Float(number), T::Float64) => {
                return self.push_value(Some(Value::Float64(number)));
            }
            // What a script computes is seldom a single, and the column asks for the nearest.
            (Given::Float(number), T::Float32) if (number as f32).is_normal() => {
                return self.push_value(Some(Value::Float32(number as f32)));
            }
            (Given::Float(number), _) if number.is_finite() && number.abs() >= INEXACT => {
                return Err(format!(
                    "the number is beyond 2^53 and may have been rounded, so it cannot become {to}. \
                     Compute it as a BigInt"
                ));
            }
            (Given::Bytes(bytes), T::Binary) => return self.push_value(Some(Value::Binary(bytes))),
            (Given::Bytes(bytes), _) => str::from_utf8(bytes)
                .map_err(|_| format!("bytes that are not UTF-8 cannot become {to}"))?,
            (Given::Bool(truth), _) if to.is_number() || is_bits(to) => ["0", "1"][truth as usize],
            (Given::Bool(truth), _) => spell(Value::Boolean(truth), text),
            (Given::Integer(number), _) => spell(Value::Integer(number), text),
            (Given::Float(number), _) => spell(Value::Float64(number), text),
            (Given::Json(json), T::Array(of)) if json.starts_with('[') => {
                arrays.literal(json, of).ok_or("a \\u escape gives half of a character")?
            }
            // The engine would read the brackets and braces of JSON as its own.
            (Given::Json(_), T::Array(_) | T::Range(_) | T::Multirange(_) | T::Composite(_)) => {
                return Err(format!("this kind of JSON value cannot become {to}"));
            }
            (Given::Text(string), T::Json) if !is_meant_as_json(string, cell) => {
                let _ = write!(text, "{}", serde_json::Value::from(string));
                text
            }
            // RavenDB marks a time in UTC, and its tables keep it in a column without a zone.
            (Given::Text(string), T::Timestamp { precision: ..=6 }) => {
                in_microseconds(string.strip_suffix('Z').unwrap_or(string), text)
            }
            (Given::Text(string), T::Date | T::Timestamp { .. }) => {
                string.strip_suffix('Z').unwrap_or(string)
            }
            (Given::Text(string), T::Instant { precision: ..=6 } | T::Time { precision: ..=6 }) => {
                in_microseconds(string, text)
            }
            (Given::Text(string), T::Native(to)) if to.name == Native::INTERVAL => {
                time_span(string, text).unwrap_or(string)
            }
            (Given::Text(text) | Given::Number(text) | Given::Json(text), _) => text,
        };
        self.push_text(spelled)
    }

    fn push_value(&mut self, value: Option<Value>) -> Result<(), String> {
        self.reader.push_value(value);
        self.rows += 1;
        Ok(())
    }

    pub(super) fn finish(self) -> rows::Column {
        self.reader.finish()
    }
}

fn spell<'a>(value: Value, text: &'a mut String) -> &'a str {
    value.spell(text);
    text
}

/// Drops the seventh decimal of .NET's times, as its drivers do. Rounded, the end of a day would be the next day.
fn in_microseconds<'a>(time: &'a str, text: &'a mut String) -> &'a str {
    let Some(dot) = time.rfind('.') else { return time };
    if time[dot + 1..].bytes().take_while(u8::is_ascii_digit).count() != 7 {
        return time;
    }
    text.extend([&time[..dot + 7], &time[dot + 8..]]);
    text
}

/// Spells .NET's `-1.02:03:04` as an interval. PostgreSQL would read 1.02 days in it.
fn time_span<'a>(span: &str, text: &'a mut String) -> Option<&'a str> {
    let (sign, span) = span.strip_prefix('-').map_or(("", span), |rest| ("-", rest));
    let (days, time) = span.split_once('.')?;
    days.parse::<u32>().ok().filter(|_| time.as_bytes().get(2) == Some(&b':'))?;
    text.extend([sign, days, " days ", sign, time]);
    Some(text)
}

fn is_bits(to: &LogicalType) -> bool {
    matches!(to, LogicalType::Native(native) if native.name == Native::BITS)
}

/// Whether a string comes from `JSON.stringify` of an object or an array, or has a JSON type as a parameter.
fn is_meant_as_json(string: &str, cell: &Cell) -> bool {
    let is_typed = |name: &str| name.to_ascii_lowercase().starts_with("json");
    cell.parameter.is_some_and(|parameter| is_typed(parameter.type_name))
        || (string.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(string).is_ok())
}
