//! What a batch changes in the ledger, and which old rows it deletes.

use super::document::{Document, Event};
use super::ledger::Entry;
use super::run::Run;
use super::state::Slot;

impl Run {
    /// The entry that a document has after its batch, if any.
    pub(super) fn entry(&self, document: &Document) -> Option<Entry> {
        let (tables, old) = (&self.work.targets.tables, document.old.as_ref());
        let (id, collection) = (document.id.clone(), document.collection.clone());
        let table_in = |slot: &usize| self.slots.iter().position(|own| own == slot);
        let mut rows = old.map(|old| self.live_rows(old)).unwrap_or_default();
        let digest = match document.event {
            Event::Put { digest, .. } => digest,
            Event::Broken => return None,
            Event::Deleted => {
                // Rows in a table that no script has now must still go when one has it again.
                rows.retain(|(slot, _)| table_in(slot).is_none());
                let Entry { id, collection, epoch, .. } = old.filter(|_| !rows.is_empty())?.clone();
                return Some(Entry { id, collection, epoch, rows, ..Entry::default() });
            }
        };
        if document.refusal.is_some() {
            let old = old.cloned().unwrap_or(Entry { id, ..Entry::default() });
            return Some(Entry { collection, rejected: Some(digest), ..old });
        }
        rows.retain(|(slot, _)| table_in(slot).is_none_or(|table| tables[table].is_insert_only));
        for (slot, added) in self.slots.iter().zip(&document.rows).filter(|(_, rows)| **rows > 0) {
            match rows.iter_mut().find(|(own, _)| own == slot) {
                Some((_, kept)) => *kept += added,
                None => rows.push((*slot, *added)),
            }
        }
        Some(Entry {
            id,
            collection,
            text: Some(digest),
            epoch: self.epoch,
            rows,
            loaded: document.loaded.clone(),
            rejected: None,
        })
    }

    /// The ids whose rows a table loses, each with the number of rows that the task has written under it.
    /// For an insert-only table, those that it must not have yet.
    pub(super) fn claimed<'a>(
        &self,
        (table, slot): (usize, &Slot),
        documents: impl Iterator<Item = &'a Document>,
    ) -> Vec<(&'a str, u64)> {
        let (target, mut claimed) = (&self.work.targets.tables[table], Vec::new());
        for document in documents.filter(|document| document.refusal.is_none()) {
            let own = document.old.as_ref().map(|old| (old.id.as_str(), self.rows_of(old, table)));
            let own = own.filter(|(_, rows)| *rows > 0);
            claimed.extend(own.filter(|_| !target.is_insert_only));
            // Rows of others under this id are either replaced or found out.
            let gives_rows = match slot.adopts {
                true => document.rows.iter().any(|rows| *rows > 0) && self.reaches(document, table),
                false => document.rows.get(table).is_some_and(|rows| *rows > 0),
            };
            if gives_rows
                && slot.is_guarded(target)
                && own.is_none_or(|(id, _)| id != document.id && !target.is_insert_only)
                && self.may_meet(table, &document.id)
            {
                claimed.push((&document.id, 0));
            }
        }
        claimed
    }

    fn reaches(&self, document: &Document, table: usize) -> bool {
        self.work.plan.transforms.iter().any(|transform| {
            transform.tables.contains(&table)
                && transform.applies_to(document.collection.as_deref())
        })
    }
}
