//! One document on its way from the source to the tables.

use serde_json::{Value, json};
use stores::{Error, ErrorKind};

use super::gather::Group;
use super::ledger::Entry;

#[derive(Default)]
pub(super) struct Document {
    /// Empty if the source holds something that has none.
    pub(super) id: String,
    pub(super) hash: i64,
    pub(super) event: Event,
    pub(super) collection: Option<String>,
    pub(super) old: Option<Entry>,
    /// The insert-only tables that have the rows of this text already.
    pub(super) kept: Vec<usize>,
    /// Whether the source may have given another text under its id in this run.
    pub(super) is_repeated: bool,
    /// What its scripts gave: the number of rows for each table, the documents that they read, and their `output()`.
    pub(super) rows: Vec<u64>,
    pub(super) loaded: Vec<(String, Option<u64>)>,
    pub(super) output: Vec<String>,
    pub(super) refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Event {
    Put {
        /// Its place in its batch of changes.
        change: usize,
        digest: u64,
    },
    Deleted,
    /// It is no document, and has a refusal.
    #[default]
    Broken,
}

/// Why a document keeps its old rows.
#[derive(Clone, Default)]
pub(super) struct Refusal {
    pub(super) script: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) reason: String,
    /// What the source holds, if that is no document.
    pub(super) text: Option<String>,
}

/// Documents whose scripts have run, and their rows.
pub(super) struct Made {
    pub(super) documents: Vec<Document>,
    pub(super) groups: Vec<Group>,
    pub(super) bytes: usize,
}

impl Refusal {
    pub(super) fn error(&self, id: &str) -> Error {
        let places = [
            (!id.is_empty()).then(|| format!("document {id}")),
            self.script.as_ref().map(|name| format!("script '{name}'")),
            self.line.map(|line| format!("line {line}")),
        ];
        let place = places.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let error = ErrorKind::BadData.because(&self.reason);
        if place.is_empty() { error } else { error.at(place) }
    }

    /// Its line in the file of rejects.
    pub(super) fn json(&self, id: &str) -> Value {
        let Self { script, line, reason, text } = self;
        let id = (!id.is_empty()).then_some(id);
        let mut all =
            json!({"id": id, "script": script, "line": line, "reason": reason, "text": text});
        if let Value::Object(members) = &mut all {
            members.retain(|_, value| !value.is_null());
        }
        all
    }
}
