//! A scenario's bytes as elements that know their line.

use std::fmt::Display;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use roxmltree::{Document, Node, ParsingOptions};
use stores::{Error, ErrorKind, Result};

const MAX_NODES: u32 = 500_000;
const MAX_LEVELS: usize = 32;
/// The parser copies all that are in force for each element that declares another.
const MAX_NAMESPACES: usize = 2000;

pub(super) fn refusal(line: usize, cause: impl Display) -> Error {
    ErrorKind::InvalidInput.because(format!("line {line}: {cause}"))
}

/// Follows XML's rules for the encoding and for the ends of lines.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    let named = match (bytes, declared_encoding(bytes)) {
        ([b'<', 0, ..], _) => UTF_16LE,
        ([0, b'<', ..], _) => UTF_16BE,
        (_, None) => UTF_8,
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        (_, Some(label)) => Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| refusal(1, format!("the encoding {label} is unknown. Use UTF-8")))?
            .output_encoding(),
    };
    let (text, encoding, is_malformed) = named.decode(bytes);
    let (text, name) = (text.replace("\r\n", "\n").replace('\r', "\n"), encoding.name());
    if is_malformed {
        let line = text.split('\n').take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        let cause = format!("this is not {name}. Save the file as UTF-8, or declare its encoding");
        return Err(refusal(line, cause));
    }
    if encoding.is_single_byte() && !bytes.is_ascii() && str::from_utf8(bytes).is_ok() {
        return Err(refusal(1, "the file is in UTF-8, and declares another encoding")
            .and(r#"Write encoding="UTF-8""#));
    }
    Ok(text)
}

/// The parser takes only text, and does not tell what the declaration says.
fn declared_encoding(bytes: &[u8]) -> Option<&str> {
    let declaration = bytes.strip_prefix(b"<?xml")?.split(|byte| *byte == b'>').next()?;
    str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}

pub(super) struct File<'a> {
    document: Document<'a>,
    /// The parser would count them anew for each position.
    line_ends: Vec<usize>,
}

impl<'a> File<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        if let Some((at, _)) = text.match_indices("xmlns:").nth(MAX_NAMESPACES) {
            let cause = format!("a scenario may declare {MAX_NAMESPACES} namespaces");
            return Err(refusal(line_of(&line_ends, at), cause));
        }
        let options =
            ParsingOptions { allow_dtd: false, nodes_limit: MAX_NODES, entity_resolver: None };
        let document =
            Document::parse_with_options(text, options).map_err(|error| match error {
                roxmltree::Error::DtdDetected => refusal(
                    line_of(&line_ends, text.find("<!DOCTYPE").unwrap_or(0)),
                    "a DTD and its entities are not read. Remove the <!DOCTYPE>",
                ),
                roxmltree::Error::NodesLimitReached => ErrorKind::InvalidInput.because(format!(
                    "a scenario may have {MAX_NODES} elements, texts and comments"
                )),
                roxmltree::Error::NoRootNode => refusal(1, "the file is empty, or has no element"),
                roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                    refusal(line_of(&line_ends, text.trim_end().len()), "the file ends too early")
                }
                _ => refusal(
                    error.pos().row as usize,
                    format!("this is not well-formed XML: {error}"),
                )
                .and("SQL with < or & goes in <![CDATA[ ]]>"),
            })?;
        let is_deep =
            |node: &Node| node.is_element() && node.ancestors().nth(MAX_LEVELS + 1).is_some();
        if let Some(node) = document.descendants().find(is_deep) {
            let line = line_of(&line_ends, node.range().start);
            return Err(refusal(line, format!("elements may nest {MAX_LEVELS} levels deep")));
        }
        Ok(Self { document, line_ends })
    }

    pub(super) fn root(&self) -> Element<'_> {
        Element { node: self.document.root_element(), line_ends: &self.line_ends }
    }
}

fn line_of(line_ends: &[usize], position: usize) -> usize {
    line_ends.partition_point(|end| *end < position) + 1
}

/// In a scenario, an attribute or a value that is blank counts as left out.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    line_ends: &'a [usize],
}

impl<'a> Element<'a> {
    pub(super) fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub(super) fn line(self) -> usize {
        line_of(self.line_ends, self.node.range().start)
    }

    pub(super) fn refuse(self, cause: impl Display) -> Error {
        refusal(self.line(), cause)
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub(super) fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    /// What the child of this name holds.
    pub(super) fn list(self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.child(name).into_iter().flat_map(Self::children)
    }

    /// Its text and CDATA, without the comments between them.
    pub(super) fn text(self) -> String {
        self.node.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
    }

    /// The text of the child of this name.
    pub(super) fn value(self, name: &str) -> Option<String> {
        Some(self.child(name)?.text().trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(super) fn require(self, name: &str) -> Result<String> {
        self.value(name).ok_or_else(|| self.refuse(format!("<{}> needs a <{name}>", self.name())))
    }

    /// Names and values, each with its line.
    pub(super) fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str, usize)> {
        let given = self.node.attributes().filter(|one| !one.value().trim().is_empty());
        given.map(move |one| (one.name(), one.value(), line_of(self.line_ends, one.range().start)))
    }

    pub(super) fn attribute(self, name: &str) -> Option<&'a str> {
        self.exact_attribute(name).map(str::trim).filter(|value| !value.is_empty())
    }

    /// With its spaces.
    pub(super) fn exact_attribute(self, name: &str) -> Option<&'a str> {
        self.node.attributes().find(|one| one.name() == name).map(|one| one.value())
    }

    /// Whether an attribute has this value, in any case.
    pub(super) fn has(self, name: &str, value: &str) -> bool {
        self.attribute(name).is_some_and(|given| given.eq_ignore_ascii_case(value))
    }

    pub(super) fn is_disabled(self) -> bool {
        matches!(self.name(), "source" | "destination" | "task") && self.has("enabled", "false")
    }
}
