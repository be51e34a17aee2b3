//! JSONPath: reading from a document and writing into one.

use std::fmt;

use serde_json::{Map, Value};

const MAX_SEGMENTS: usize = 100;

/// What a path starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    /// `$`
    Input,
    /// `$$`
    Context,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Segment {
    Field(String),
    /// Counts from the end when negative.
    Index(i64),
    Slice(Option<i64>, Option<i64>),
    Wildcard,
}

#[derive(Debug, Clone)]
pub(crate) struct Path {
    text: String,
    pub(super) root: Root,
    pub(super) segments: Vec<Segment>,
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Path {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        match Self::parse_prefix(text)? {
            (path, "") => Ok(path),
            (_, rest) => Err(format!("the path '{text}' is not understood from '{rest}'")),
        }
    }

    /// Reads a path that names one value at most.
    pub(crate) fn parse_reference(text: &str) -> Result<Self, String> {
        let path = Self::parse(text)?;
        if path.segments.iter().all(Segment::is_definite) {
            Ok(path)
        } else {
            Err(format!("the path '{text}' must name a single value"))
        }
    }

    /// Reads the path at the start of `text` and returns what follows it.
    pub(super) fn parse_prefix(text: &str) -> Result<(Self, &str), String> {
        let (root, mut rest) = match (text.strip_prefix("$$"), text.strip_prefix('$')) {
            (Some(rest), _) => (Root::Context, rest),
            (None, Some(rest)) => (Root::Input, rest),
            (None, None) => return Err(format!("'{text}' is not a path: a path starts with $")),
        };
        if rest.starts_with(char::is_alphabetic) {
            return Err(format!("variables are not supported: '{text}'"));
        }
        let mut segments = Vec::new();
        while rest.starts_with(['.', '[']) {
            let (segment, after) = Segment::parse(rest).ok_or_else(|| {
                format!("the path '{text}' is wrong or not supported from '{rest}'")
            })?;
            segments.push(segment);
            rest = after;
        }
        if segments.len() > MAX_SEGMENTS {
            return Err(format!("a path may have {MAX_SEGMENTS} parts at most"));
        }
        Ok((Self { text: text[..text.len() - rest.len()].to_owned(), root, segments }, rest))
    }

    /// Puts `value` at this path, creating missing objects. `None` if something else is in the way.
    pub(super) fn write(&self, mut document: Value, value: Value) -> Option<Value> {
        let mut place = &mut document;
        for segment in &self.segments {
            place = match (segment, place) {
                (Segment::Field(name), Value::Object(object)) => {
                    object.entry(name).or_insert_with(|| Value::Object(Map::new()))
                }
                (Segment::Index(index), Value::Array(array)) => {
                    let index = position(*index, array.len())?;
                    array.get_mut(index)?
                }
                _ => return None,
            };
        }
        *place = value;
        Some(document)
    }
}

/// The one value that definite segments name, or else the array of all matches.
pub(super) fn select(segments: &[Segment], document: &Value) -> Option<Value> {
    let mut matches = segments.iter().fold(vec![document], |values, segment| {
        values.into_iter().flat_map(|value| segment.children(value)).collect()
    });
    if segments.iter().all(Segment::is_definite) {
        matches.pop().cloned()
    } else {
        Some(matches.into_iter().cloned().collect())
    }
}

fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

impl Segment {
    fn is_definite(&self) -> bool {
        matches!(self, Self::Field(_) | Self::Index(_))
    }

    fn parse(text: &str) -> Option<(Self, &str)> {
        if let Some(inside) = text.strip_prefix(".[").or_else(|| text.strip_prefix('[')) {
            return Self::parse_bracketed(inside.trim_start());
        }
        let text = text.strip_prefix('.')?;
        let end = text.find(|c: char| c.is_whitespace() || ".[](),".contains(c));
        match text.split_at(end.unwrap_or(text.len())) {
            ("", _) => None,
            ("*", rest) => Some((Self::Wildcard, rest)),
            (name, rest) => Some((Self::Field(name.to_owned()), rest)),
        }
    }

    fn parse_bracketed(text: &str) -> Option<(Self, &str)> {
        let mut characters = text.chars();
        if let Some(quote @ ('\'' | '"')) = characters.next() {
            let mut name = String::new();
            loop {
                match characters.next()? {
                    '\\' if characters.as_str().starts_with([quote, '\\']) => {
                        name.extend(characters.next())
                    }
                    character if character == quote => break,
                    character => name.push(character),
                }
            }
            return Some((Self::Field(name), characters.as_str().trim_start().strip_prefix(']')?));
        }
        let (inside, rest) = text.split_once(']')?;
        let bound = |text: &str| match text.trim() {
            "" => Some(None),
            number => number.parse().ok().map(Some),
        };
        let segment = match inside.split_once(':') {
            Some((from, to)) => Self::Slice(bound(from)?, bound(to)?),
            None if inside.trim() == "*" => Self::Wildcard,
            None => Self::Index(bound(inside)??),
        };
        Some((segment, rest))
    }

    fn children<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        match (self, value) {
            (Self::Field(name), Value::Object(object)) => object.get(name).into_iter().collect(),
            (Self::Index(index), Value::Array(array)) => position(*index, array.len())
                .and_then(|index| array.get(index))
                .into_iter()
                .collect(),
            (Self::Slice(from, to), Value::Array(array)) => {
                let bound = |index| position(index, array.len()).unwrap_or(0);
                array
                    .iter()
                    .take(to.map_or(array.len(), bound))
                    .skip(from.map_or(0, bound))
                    .collect()
            }
            (Self::Wildcard, Value::Array(array)) => array.iter().collect(),
            (Self::Wildcard, Value::Object(object)) => object.values().collect(),
            _ => Vec::new(),
        }
    }
}
