//! `transload validate`.

use std::path::Path;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use workers::Queue;

use super::activities::suggestion;
use super::{place, read_text};
use crate::exit::Failed;
use crate::terminal;

pub(super) fn validate(path: &Path) -> Result<(), Failed> {
    let (file, text) = (place(path), read_text(path)?);
    let parsed = asl::Machine::parse(&text);
    let findings: Vec<_> = match &parsed {
        Ok(machine) => machine
            .activity_places()
            .into_iter()
            .filter(|(_, name)| Queue::named(name).is_none())
            .map(|(place, name)| {
                (place, format!("no activity of Transload serves '{name}'; {}", suggestion(name)))
            })
            .collect(),
        Err(invalid) => {
            invalid.faults.iter().map(|fault| (&*fault.place, fault.message.clone())).collect()
        }
    };
    let severity = if parsed.is_ok() { "warning" } else { "error" };
    let lines = Lines::of(&text);
    let mut findings: Vec<_> =
        findings.iter().map(|(place, message)| (lines.find(place), place, message)).collect();
    findings.sort_by_key(|(line, ..)| *line);
    for (line, place, message) in &findings {
        terminal::print(format_args!("{file}:{line}: {severity}: {place}: {message}"))?;
    }
    if parsed.is_ok() {
        return terminal::print(format_args!("{file} is valid"));
    }
    let count = findings.len();
    Err(Failed::Work {
        error: "Transload.InvalidDefinition".to_owned(),
        cause: format!("{file} has {count} {}", if count == 1 { "fault" } else { "faults" }),
    })
}

/// Finds the line of a place in a document.
struct Lines<'a> {
    /// The document, or the line where it stops being JSON.
    root: Result<Node<'a>, usize>,
    breaks: Vec<usize>,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let strict = serde_json::from_str::<serde_json::Value>(text).map_err(|error| error.line());
        let root = strict.and_then(|_| {
            let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
            parsed.ok().and_then(|parsed| parsed.value).ok_or(1)
        });
        Self { root, breaks: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    fn find(&self, place: &str) -> usize {
        match &self.root {
            Ok(root) => {
                let offset = offset_of(root, root.start(), place).unwrap_or(root.start());
                self.breaks.partition_point(|at| *at < offset) + 1
            }
            Err(line) => *line,
        }
    }
}

/// Where the key or item at `place` starts, below a node that starts at `start`.
fn offset_of(node: &Node<'_>, start: usize, place: &str) -> Option<usize> {
    let Some(place) = place.strip_prefix('/') else { return place.is_empty().then_some(start) };
    match node {
        // A key may hold a slash, so each is tried. Of a key given twice, the last counts.
        Node::Object(object) => object.properties.iter().rev().find_map(|property| {
            offset_of(
                &property.value,
                property.start(),
                place.strip_prefix(property.name.as_str())?,
            )
        }),
        Node::Array(array) => {
            let (index, rest) = place.split_at(place.find('/').unwrap_or(place.len()));
            let item = array.elements.get(index.parse::<usize>().ok()?)?;
            offset_of(item, item.start(), rest)
        }
        _ => None,
    }
}
