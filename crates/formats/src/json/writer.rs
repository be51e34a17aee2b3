//! Writes one object a line.

use std::collections::HashSet;
use std::io::{self, Write};

use rows::{Batch, LogicalType, SHORT_BYTES, TextSink, Value};
use stores::{Column, ErrorKind, Result};

use super::BOXED_JSON;
use super::arrays::Arrays;
use super::text::{SPACES, is_json, is_number, needs_escape, quote};
use crate::plain_texts::{PlainTexts, push_start};
use crate::{PartWriter, WriteFault};

const BLOCK_BYTES: usize = 64 * 1024;
const DAY_MICROS: i64 = 86_400_000_000;
/// 0001-01-01
const FIRST_DAY_AD: i32 = -719_162;

/// Writes JSON Lines, in which every row has every key.
pub struct JsonLinesWriter {
    file: Box<dyn Write + Send>,
    keys: Vec<Key>,
    lines: Vec<u8>,
    values: Values,
}

struct Key {
    /// What stands before the column's value, then `null`, and then room for a copy of fixed length.
    text: Vec<u8>,
    /// The bytes before the value.
    length: usize,
    logical: LogicalType,
}

impl JsonLinesWriter {
    /// Refuses two columns of one name.
    pub fn new(columns: &[Column], file: Box<dyn Write + Send>) -> Result<Self> {
        let (mut names, mut keys) = (HashSet::new(), Vec::new());
        for Column { name, logical, .. } in columns {
            if !names.insert(name) {
                return Err(ErrorKind::InvalidInput
                    .because(format!("two columns are named {name}, and JSON has each key once"))
                    .and("Rename one in the query"));
            }
            let mut key = String::from(if keys.is_empty() { "" } else { "," });
            quote(name, &mut key);
            let length = key.len() + 1;
            let text = [key.as_bytes(), b":null", &[0; SHORT_BYTES]].concat();
            keys.push(Key { text, length, logical: logical.clone() });
        }
        Ok(Self { file, keys, lines: Vec::new(), values: Values::default() })
    }

    fn hand_on(&mut self) -> io::Result<()> {
        self.file.write_all(&self.lines)?;
        self.lines.clear();
        Ok(())
    }
}

impl PartWriter for JsonLinesWriter {
    fn write(&mut self, batch: &Batch) -> Result<(), WriteFault> {
        let plain = |(column, key): (_, &Key)| match key.logical {
            LogicalType::Json | LogicalType::Array(_) => None,
            _ => PlainTexts::of(column, needs_escape),
        };
        let plains: Vec<_> = batch.columns().iter().zip(&self.keys).map(plain).collect();
        for row in 0..batch.len() {
            let lines = &mut self.lines;
            lines.push(b'{');
            for ((column, key), plain) in batch.columns().iter().zip(&self.keys).zip(&plains) {
                push_start(&key.text, key.length + "null".len(), lines);
                let Some(value) = column.get(row) else { continue };
                lines.truncate(lines.len() - "null".len());
                match (value, plain) {
                    (Value::Text(text) | Value::Char(text), Some(plain)) => {
                        lines.push(b'"');
                        plain.push(row, text.len(), lines);
                        lines.push(b'"');
                    }
                    _ => self.values.write(value, &key.logical, lines),
                }
            }
            lines.push_str("}\n");
            if self.lines.len() >= BLOCK_BYTES {
                self.hand_on()?;
            }
        }
        Ok(())
    }

    fn pending_bytes(&self) -> u64 {
        self.lines.len() as u64
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.hand_on()?;
        self.file.flush()
    }
}

/// Spells values as JSON.
#[derive(Default)]
pub(crate) struct Values {
    spelled: String,
    arrays: Arrays,
}

impl Values {
    #[inline(always)]
    pub(crate) fn write(&mut self, value: Value, logical: &LogicalType, json: &mut impl TextSink) {
        match value {
            Value::Boolean(_) | Value::Integer(_) | Value::Decimal(..) => value.spell_into(json),
            Value::Float32(number) if number.is_finite() => value.spell_into(json),
            Value::Float64(number) if number.is_finite() => value.spell_into(json),
            Value::Numeric(number) if is_number(number) => json.push_str(number),
            Value::Text(text) => self.text(text, logical, json),
            Value::Char(text) | Value::Numeric(text) => quote(text, json),
            Value::Date(days @ ..FIRST_DAY_AD) => far_date(Value::Date(days), json),
            Value::Timestamp(micros) => timestamp(micros, "\"", Value::Timestamp, json),
            Value::Instant(micros) => timestamp(micros, "Z\"", Value::Instant, json),
            _ => {
                json.push_str("\"");
                // Only the spelling of bytes has something to escape: the backslash that starts it.
                if let Value::Binary(_) = value {
                    json.push_str("\\");
                }
                value.spell_into(json);
                json.push_str("\"");
            }
        }
    }

    fn text(&mut self, text: &str, logical: &LogicalType, json: &mut impl TextSink) {
        match logical {
            LogicalType::Json => embed(text, json),
            LogicalType::Array(of) => {
                self.spelled.clear();
                self.arrays.write(text, of, &mut self.spelled);
                json.push_str(&self.spelled);
            }
            _ => quote(text, json),
        }
    }
}

fn embed(text: &str, json: &mut impl TextSink) {
    let stands_alone = text != "null"
        && text.trim_matches(SPACES).len() == text.len()
        && memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_none()
        && !text.starts_with(BOXED_JSON)
        && is_json(text);
    if stands_alone {
        return json.push_str(text);
    }
    json.push_str(BOXED_JSON);
    quote(text, json);
    json.push_str("}");
}

fn timestamp(micros: i128, end: &str, whole: fn(i128) -> Value<'static>, json: &mut impl TextSink) {
    let near =
        i64::try_from(micros).ok().filter(|micros| *micros >= i64::from(FIRST_DAY_AD) * DAY_MICROS);
    let Some(micros) = near else { return far_date(whole(micros), json) };
    json.push_str("\"");
    Value::Date(micros.div_euclid(DAY_MICROS) as i32).spell_into(json);
    json.push_str("T");
    Value::Time(micros.rem_euclid(DAY_MICROS)).spell_into(json);
    json.push_str(end);
}

/// Respells `2024-05-06[ 07:08:09[+00]][ BC]`. DuckDB would overlook the `BC`, and reads a year with a sign.
#[cold]
fn far_date(value: Value, json: &mut impl TextSink) {
    let mut text = value.to_string();
    if let Some((year, after)) = text.strip_suffix(" BC").and_then(|date| date.split_once('-'))
        && let Ok(year) = year.parse::<i64>()
    {
        text = format!("-{:04}-{after}", year - 1);
    }
    quote(&text.replace(' ', "T").replace("+00", "Z"), json);
}
