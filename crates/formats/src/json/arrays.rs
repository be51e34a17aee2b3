//! Between JSON arrays and the text in which array columns travel, such as `{1,NULL}`.

use rows::LogicalType;
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::text::{SPACES, compact, is_json, is_number, quote, unquote};

/// Converts arrays, with buffers that it keeps.
#[derive(Default)]
pub struct Arrays {
    element: String,
    literal: String,
}

impl Arrays {
    /// The literal of a JSON array, unless a string holds half of a character. Inner arrays are further dimensions,
    /// but not where the elements are JSON.
    pub fn literal(&mut self, json: &str, of: &LogicalType) -> Option<&str> {
        let (mut rest, literal) = (json, &mut self.literal);
        literal.clear();
        while let Some(first) = rest.bytes().next() {
            let mut length = 1;
            match first {
                b'[' if literal.is_empty() || *of != LogicalType::Json => literal.push('{'),
                b']' => literal.push('}'),
                b',' => literal.push(','),
                _ => {
                    let mut values = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
                    values.next()?.ok()?;
                    length = values.byte_offset();
                    match (&rest[..length], of) {
                        ("null", _) => literal.push_str("NULL"),
                        ("true" | "false", LogicalType::Boolean) => literal.push(first.into()),
                        (string, _) if first == b'"' && *of != LogicalType::Json => {
                            push_element(unquote(string, &mut self.element)?, literal);
                        }
                        (value, _) => push_element(compact(value, &mut self.element), literal),
                    }
                }
            }
            rest = rest[length..].trim_start_matches(SPACES);
        }
        Some(literal)
    }

    /// Appends a literal as a JSON array if that gives the same literal back, and else as a string.
    pub(super) fn write(&mut self, literal: &str, of: &LogicalType, json: &mut String) {
        let start = json.len();
        // Some readers take a year BC for the same year AD, and the elements keep their spelling.
        let plain = *of != LogicalType::Json && !(of.has_date() && literal.contains(" BC"));
        let exact = plain
            && self.push_json(literal, of, json).is_some()
            && self.literal(&json[start..], of) == Some(literal);
        if !exact {
            json.truncate(start);
            quote(literal, json);
        }
    }

    fn push_json(&mut self, literal: &str, of: &LogicalType, json: &mut String) -> Option<()> {
        let start = json.len();
        let mut rest = Some(literal).filter(|literal| literal.starts_with('{'))?;
        while let Some(first) = rest.bytes().next() {
            let mut length = 1;
            match first {
                b'{' => json.push('['),
                b'}' => json.push(']'),
                b',' => json.push(','),
                b'"' => {
                    let mut letters = rest[1..].chars();
                    self.element.clear();
                    loop {
                        match letters.next()? {
                            '"' => break,
                            '\\' => self.element.push(letters.next()?),
                            letter => self.element.push(letter),
                        }
                    }
                    quote(&self.element, json);
                    length = rest.len() - letters.as_str().len();
                }
                _ => {
                    length = rest.find([',', '}'])?;
                    match (&rest[..length], of) {
                        ("NULL", _) => json.push_str("null"),
                        ("t", LogicalType::Boolean) => json.push_str("true"),
                        ("f", LogicalType::Boolean) => json.push_str("false"),
                        (number, _) if of.is_number() && is_number(number) => json.push_str(number),
                        (text, _) => quote(text, json),
                    }
                }
            }
            rest = &rest[length..];
        }
        is_json(&json[start..]).then_some(())
    }
}

/// Quotes where PostgreSQL does.
fn push_element(text: &str, literal: &mut String) {
    let special = |byte| matches!(byte, b'\t'..=b'\r' | b' ' | b'"' | b'\\' | b'{' | b',' | b'}');
    if !text.is_empty() && !text.eq_ignore_ascii_case("NULL") && !text.bytes().any(special) {
        return literal.push_str(text);
    }
    literal.push('"');
    for letter in text.chars() {
        if matches!(letter, '"' | '\\') {
            literal.push('\\');
        }
        literal.push(letter);
    }
    literal.push('"');
}
