//! The stored frames of an execution, seen through the changes of the current step.

use std::{cell::RefCell, collections::BTreeMap};

use serde_json::Value;

use super::{Saved, Thread, ThreadId};
use crate::{
    ReadError,
    failure::{self, Halt},
};

/// Each thread has two frames: where it stands, and the document that it holds. The document is the
/// input of its current state, or its result once it has succeeded.
pub(crate) struct Frames<'a> {
    pub(crate) saved: &'a dyn Saved,
    pub(super) changes: RefCell<BTreeMap<String, Option<String>>>,
}

impl Frames<'_> {
    pub(super) fn fetch(&self, key: &str) -> Result<Option<String>, ReadError> {
        match self.changes.borrow().get(key) {
            Some(changed) => Ok(changed.clone()),
            None => self.saved.frame(key),
        }
    }

    pub(super) fn read(&self, key: &str) -> Result<Option<String>, Halt> {
        self.fetch(key).map_err(Halt::Unreadable)
    }

    pub(super) fn write(&self, key: String, value: Option<String>) {
        self.changes.borrow_mut().insert(key, value);
    }

    /// `None` for a thread that has succeeded.
    pub(super) fn thread(&self, id: &ThreadId) -> Result<Option<Thread>, Halt> {
        let Some(text) = self.read(&thread_key(id))? else { return Ok(None) };
        let thread = serde_json::from_str(&text).map_err(|_| damaged(id))?;
        Ok(Some(Thread { id: id.clone(), ..thread }))
    }

    pub(super) fn live_thread(&self, id: &ThreadId) -> Result<Thread, Halt> {
        self.thread(id)?.ok_or_else(|| damaged(id))
    }

    pub(super) fn set_thread(&self, thread: &Thread) -> Result<(), Halt> {
        let text = serde_json::to_string(thread).map_err(|_| damaged(&thread.id))?;
        self.write(thread_key(&thread.id), Some(text));
        Ok(())
    }

    pub(super) fn remove_thread(&self, thread: &Thread) {
        self.remove_variables(thread);
        self.write(thread_key(&thread.id), None);
    }

    pub(crate) fn document(&self, id: &ThreadId) -> Result<Value, Halt> {
        parse_payload(&self.text(id)?)
    }

    pub(crate) fn text(&self, id: &ThreadId) -> Result<String, Halt> {
        self.read(&document_key(id))?.ok_or_else(|| damaged(id))
    }

    pub(crate) fn set_text(&self, id: &ThreadId, text: String) {
        self.write(document_key(id), Some(text));
    }

    pub(crate) fn remove_text(&self, id: &ThreadId) {
        self.write(document_key(id), None);
    }
}

fn thread_key(id: &ThreadId) -> String {
    format!("{}t", id.0)
}

fn document_key(id: &ThreadId) -> String {
    format!("{}d", id.0)
}

fn damaged(id: &ThreadId) -> Halt {
    Halt::named(failure::RUNTIME, format!("What is stored for the thread {} is damaged", id.0))
}

/// Payloads are checked on their way in, but states can nest them deeper than the parser allows.
pub(crate) fn parse_payload(text: &str) -> Result<Value, Halt> {
    serde_json::from_str(text).map_err(|error| {
        Halt::named(failure::DATA_LIMIT_EXCEEDED, format!("A payload cannot be read: {error}"))
    })
}
