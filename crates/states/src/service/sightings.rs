//! Remembering who polls, at the cost of no write for each poll.

use std::{collections::HashMap, mem};

use asl::Millis;

use super::{Claimant, Service};
use crate::store::Result;

/// How long a stored sighting stands for the worker's further polls.
const REWRITE_PAUSE: Millis = 20_000;
/// A worker may take a new name for each poll.
const MAX_PER_TICK: usize = 256;

/// An activity, and a worker's id or else its name.
type Key = (String, String);

#[derive(Default)]
pub(crate) struct Sightings {
    /// With the worker's name.
    unwritten: HashMap<Key, String>,
    written: HashMap<Key, Millis>,
}

impl Sightings {
    pub(crate) fn add(&mut self, activity: &str, claimant: &Claimant) {
        let name = claimant.name.as_deref().unwrap_or_default();
        let key = (activity.to_owned(), claimant.id().unwrap_or(name).to_owned());
        if !self.written.contains_key(&key) && self.unwritten.len() < MAX_PER_TICK {
            self.unwritten.entry(key).or_insert_with(|| name.to_owned());
        }
    }
}

impl Service<'_> {
    /// Stores the sightings since the last tick, in this one's commit.
    pub(super) fn record_sightings(&self) -> Result<()> {
        let Sightings { unwritten, written } = &mut *self.caches.sightings.borrow_mut();
        written.retain(|_, at| (0..REWRITE_PAUSE).contains(&(self.now - *at)));
        if !unwritten.is_empty() {
            self.forget_old_workers()?;
        }
        for (key, name) in mem::take(unwritten) {
            self.store.put_sighting(&key.0, &key.1, &name)?;
            written.insert(key, self.now);
        }
        Ok(())
    }
}
