//! The traits of sources that hold JSON documents.
//!
//! A run reads a [`Feed`] to its end, then compares ids with [`Feed::existing`], and last commits [`Feed::checkpoint`].

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ErrorKind, Result};

const CHECKPOINT_VERSION: u32 = 1;

/// A store of documents.
#[async_trait]
pub trait DocumentStore: Send + Sync {
    /// The changes since a checkpoint.
    async fn feed(&self, start: Start) -> Result<Box<dyn Feed>>;

    /// Succeeds when the store can be used now.
    async fn check(&self) -> Result<()>;
}

/// Where a feed starts, and what it is to give.
#[derive(Clone, Debug)]
pub struct Start {
    /// The last one that was committed. Without it, or with one of another source, every document is given.
    pub checkpoint: Option<String>,
    /// The wanted collections, or `None` for all. A checkpoint holds only for the same ones.
    pub collections: Option<Vec<String>>,
    /// The changes at which a batch is full.
    pub max_changes: usize,
    /// The bytes at which a batch is full.
    pub max_bytes: usize,
}

impl Start {
    /// Whether this collection is wanted, ignoring case. A document that names none always is.
    pub fn wants(&self, collection: Option<&str>) -> bool {
        let (Some(wanted), Some(own)) = (&self.collections, collection) else { return true };
        wanted.iter().any(|name| name == own || folded(name) == folded(own))
    }

    /// Whether a batch must end here.
    pub fn is_full(&self, changes: &Changes) -> bool {
        changes.len() >= self.max_changes || changes.bytes() >= self.max_bytes
    }

    /// What [`checkpoint`] was given, if it was by this kind of source.
    pub fn position<T: DeserializeOwned>(&self, kind: &str) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Stored {
            version: u32,
            source: String,
            position: Value,
        }
        let Some(text) = &self.checkpoint else { return Ok(None) };
        let unreadable = |why: String| {
            ErrorKind::InvalidInput.because(format!("the task's checkpoint cannot be read: {why}"))
        };
        let Stored { version, source, position } =
            serde_json::from_str(text).map_err(|error| unreadable(error.to_string()))?;
        if version != CHECKPOINT_VERSION {
            return Err(unreadable(format!("a newer Transload wrote its version {version}")));
        }
        let position = (source == kind).then(|| serde_json::from_value(position)).transpose();
        position.map_err(|error| unreadable(error.to_string()))
    }
}

/// A position in a kind of source, as JSON text with a version.
pub fn checkpoint(kind: &str, position: &impl Serialize) -> String {
    json!({"version": CHECKPOINT_VERSION, "source": kind, "position": position}).to_string()
}

/// The changes of one run. Dropping it stops all its work, and after an error it can only be dropped.
///
/// No change is left out, but a document that has not changed may be given again, with the same text: a file is read
/// again from its start, and a query overlaps the last one. The caller knows it by that text and skips it.
/// An id can come more than once, also in one batch, and then the last change holds.
#[async_trait]
pub trait Feed: Send {
    /// The next changes, of which there is at least one. `None` only after all of them.
    async fn next(&mut self) -> Result<Option<Changes>>;

    /// After the last change, and until it gives no more ids: the documents that exist in the wanted collections.
    ///
    /// `known` is the number of documents that this run and earlier ones have put and not deleted, with those that gave
    /// no rows, if the caller knows it. It can spare the list. A caller that knew no document before this run need not ask.
    async fn existing(&mut self, known: Option<u64>) -> Result<Existing>;

    /// The checkpoint to commit when the run has done all of that, even if nothing changed.
    fn checkpoint(&self) -> String;

    /// Whether ids that are the same once [`folded`] name one document. A delete then need not have the put's spelling.
    fn ignores_case(&self) -> bool {
        false
    }

    /// What scripts look up. It works while the feed is being read.
    fn lookups(&self) -> Arc<dyn Lookups>;

    /// What a user should know about the reading so far.
    fn notes(&self) -> Vec<String>;
}

/// A step through the ids that exist.
#[derive(Debug, PartialEq, Eq)]
pub enum Existing {
    /// Some of them, in any order.
    Ids(Vec<String>),
    /// Those were all: a known document that was not among them is gone.
    Complete,
    /// Nothing may be deleted, whichever ids were given before.
    NothingGone,
}

/// Single documents and attachments, of any collection.
#[async_trait]
pub trait Lookups: Send + Sync {
    /// One answer for each id: `None` for a document that does not exist.
    async fn load(&self, ids: &[String]) -> Result<Vec<Option<Found>>>;

    /// The content of a document's attachment, or `None` if it has none of this name.
    async fn attachment(&self, id: &str, name: &str) -> Result<Option<Bytes>>;
}

/// A document that was looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// Its id as the source spells it.
    pub id: String,
    /// A JSON object.
    pub json: String,
}

/// What happened to one document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'a> {
    /// It was created or changed, and may have been in another collection before.
    Put {
        /// Its id, which is not empty.
        id: &'a str,
        /// Its collection. Without one, it is meant for every script.
        collection: Option<&'a str>,
        /// A JSON object. It need not have `@metadata`.
        json: &'a str,
    },
    /// It is gone. It may never have been put.
    Delete {
        /// Its id.
        id: &'a str,
    },
    /// The source holds something that is no document. The caller must fail or set it aside.
    Broken {
        /// Its id, if it has one.
        id: Option<&'a str>,
        /// Its place and its fault, without any of its text.
        reason: &'a str,
        /// As it is written, for the file of rejects.
        text: &'a str,
    },
}

/// A batch of changes, in their order.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// The checkpoint to commit with them.
    pub checkpoint: String,
    text: String,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    kind: Kind,
    /// Where its three texts start and end.
    bounds: [usize; 4],
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Put,
    Delete,
    Broken,
}

impl Changes {
    /// Appends a copy.
    pub fn push(&mut self, change: Change<'_>) {
        let (kind, texts) = match change {
            Change::Put { id, collection, json } => {
                (Kind::Put, [id, collection.unwrap_or_default(), json])
            }
            Change::Delete { id } => (Kind::Delete, [id, "", ""]),
            Change::Broken { id, reason, text } => {
                (Kind::Broken, [id.unwrap_or_default(), reason, text])
            }
        };
        let mut bounds = [self.text.len(); 4];
        for (text, end) in texts.into_iter().zip(&mut bounds[1..]) {
            self.text.push_str(text);
            *end = self.text.len();
        }
        self.entries.push(Entry { kind, bounds });
    }

    /// The change at an index below [`Changes::len`].
    pub fn get(&self, index: usize) -> Change<'_> {
        let Entry { kind, bounds } = self.entries[index];
        let [id, second, third] = [0, 1, 2].map(|part| &self.text[bounds[part]..bounds[part + 1]]);
        let given = |text| Some(text).filter(|text: &&str| !text.is_empty());
        match kind {
            Kind::Put => Change::Put { id, collection: given(second), json: third },
            Kind::Delete => Change::Delete { id },
            Kind::Broken => Change::Broken { id: given(id), reason: second, text: third },
        }
    }

    /// All of them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Change<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The size of their texts.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }
}

/// An id or a collection in lower case as RavenDB makes it: one UTF-16 unit at a time, each to one other.
pub fn folded(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return text.into();
    }
    let lower = |letter: char| {
        let mut lower = letter.to_lowercase();
        let is_simple = lower.len() == 1 && letter.len_utf16() == 1;
        lower.next().filter(|_| is_simple).unwrap_or(letter)
    };
    text.chars().map(lower).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_fold_as_in_tombstones() {
        assert_eq!(folded("People/ÉİΣ"), "people/éİσ");
    }

    #[test]
    fn a_checkpoint_holds_for_its_own_kind_and_version() {
        let start = |text: String| Start {
            checkpoint: Some(text),
            collections: None,
            max_changes: 1,
            max_bytes: 1,
        };
        assert_eq!(start(checkpoint("a", &7)).position("a"), Ok(Some(7)));
        assert_eq!(start(checkpoint("a", &7)).position::<u8>("b"), Ok(None));
        let newer = checkpoint("a", &7).replace(":1,", ":2,");
        assert!(start(newer).position::<u8>("a").unwrap_err().to_string().contains("newer"));
    }
}
