//! JSONPath, in the dialect of the Jayway library: reading from a document and writing into one.

mod filter;
mod parser;
mod selection;

use std::fmt;

use serde_json::{Map, Value};

pub(super) use self::selection::{MAX_RESULT_BYTES, select, weight};
use self::{filter::Filter, parser::Parser};

/// What a path starts from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Root {
    /// `$`
    Input,
    /// `$$`
    Context,
    /// `$name`
    Variable(String),
}

#[derive(Debug, Clone)]
pub(super) enum Segment {
    Field(String),
    /// `['a','b']`
    Fields(Vec<String>),
    /// Counts from the end when negative.
    Index(i64),
    /// `[0,2]`
    Indexes(Vec<i64>),
    Slice(Option<i64>, Option<i64>),
    Wildcard,
    Filter(Box<Filter>),
    /// `..`, with the segment that applies at every depth.
    Descend(Box<Segment>),
    /// `.length()`
    Length,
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

    /// Reads a path that names one place at most.
    pub(crate) fn parse_reference(text: &str) -> Result<Self, String> {
        let path = Self::parse(text)?;
        if path.segments.iter().all(Segment::is_place) {
            Ok(path)
        } else {
            Err(format!("the path '{text}' must name a single value"))
        }
    }

    /// Reads the path at the start of `text` and returns what follows it.
    pub(super) fn parse_prefix(text: &str) -> Result<(Self, &str), String> {
        if !text.starts_with('$') {
            return Err(format!("'{text}' is not a path: a path starts with $"));
        }
        let mut parser = Parser::new(text);
        let (root, segments) = parser.path().map_err(|problem| match parser.rest {
            "" => format!("the path '{text}' ends too soon: {problem}"),
            rest => format!("the path '{text}' is wrong at '{rest}': {problem}"),
        })?;
        let text = text[..text.len() - parser.rest.len()].to_owned();
        Ok((Self { text, root, segments }, parser.rest))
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

impl Segment {
    fn is_place(&self) -> bool {
        matches!(self, Self::Field(_) | Self::Index(_))
    }
}

fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}
