//! Which changes of a batch need work.

use std::collections::HashMap;

use stores::Result;
use stores::documents::{Change, Changes};

use super::document::{Document, Event, Refusal};
use super::ledger::{Entry, Hasher, digest};
use super::run::Run;

/// One document for each id, with its last change, at the place of that change.
pub(super) fn distinct(changes: &Changes, hasher: Hasher) -> Result<Vec<Document>> {
    let mut documents: Vec<Document> = Vec::with_capacity(changes.len());
    let mut places = HashMap::with_capacity(changes.len());
    for index in (0..changes.len()).rev() {
        let mut document = document(index, changes.get(index));
        document.hash = hasher.of(&document.id);
        if document.event != Event::Broken {
            let place = *places.entry(document.hash).or_insert(documents.len());
            if let Some(later) = documents.get(place) {
                hasher.require_same(&later.id, &document.id)?;
                continue;
            }
        }
        documents.push(document);
    }
    documents.reverse();
    Ok(documents)
}

fn document(change: usize, what: Change) -> Document {
    let broken = |id: &str, reason: &str, text: &str| {
        let (reason, text) = (reason.to_owned(), Some(text.to_owned()));
        let refusal = Some(Refusal { reason, text, ..Refusal::default() });
        Document { id: id.replace('\0', "\\0"), refusal, ..Document::default() }
    };
    match what {
        Change::Put { id, json, .. } if id.contains('\0') => {
            broken(id, "its id holds a NUL character", json)
        }
        Change::Put { id, collection, json } => Document {
            id: id.to_owned(),
            event: Event::Put { change, digest: digest(json) },
            collection: collection.map(str::to_owned),
            ..Document::default()
        },
        Change::Delete { id } => {
            Document { id: id.to_owned(), event: Event::Deleted, ..Document::default() }
        }
        Change::Broken { id, reason, text } => broken(id.unwrap_or_default(), reason, text),
    }
}

impl Run {
    /// Joins a document with its entry, and gives whether there is anything to do.
    pub(super) fn needs_work(
        &self,
        document: &mut Document,
        old: Option<Entry>,
        is_forced: bool,
    ) -> bool {
        let Some(old) = old else { return document.event != Event::Deleted };
        let needed = match &mut document.event {
            Event::Put { digest, .. } => {
                if is_forced {
                    // A lookup may spell the document otherwise than the feed does.
                    *digest = old.rejected.or(old.text).unwrap_or(*digest);
                }
                let is_same = old.text == Some(*digest) && old.id == document.id;
                if is_same {
                    let tables = self.work.targets.tables.iter().enumerate();
                    let kept = tables.filter(|(table, target)| {
                        target.is_insert_only && self.rows_of(&old, *table) > 0
                    });
                    document.kept = kept.map(|(table, _)| table).collect();
                }
                is_forced
                    || !is_same
                    || old.epoch != self.epoch
                    || old.rejected.is_some()
                    || old.collection != document.collection
            }
            Event::Deleted | Event::Broken => true,
        };
        document.old = Some(old);
        needed
    }
}
