//! Parsed forms of rows that never change, and so stay true whoever else uses the database.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::sightings::Sightings;
use crate::store::Result;

/// Ids are given out again after a rollback, so the engine then starts with new caches.
#[derive(Default)]
pub(crate) struct Caches {
    pub(super) definitions: Cache<std::result::Result<asl::Machine, asl::InvalidDefinition>, 1024>,
    pub(super) inputs: Cache<Value, 16>,
    /// By fingerprint.
    pub(super) variables: Cache<Value, 16>,
    /// When the last tick saw a schedule due next. Only a hint at when to tick again.
    pub(super) next_firing: Cell<Option<asl::Millis>>,
    /// When this orchestrator last wrote the pulse.
    pub(super) pulse: Cell<asl::Millis>,
    pub(crate) sightings: RefCell<Sightings>,
    /// A minute, and the activities that were checked for a worker in it.
    checked: RefCell<(asl::Millis, HashSet<String>)>,
}

impl Caches {
    /// True once a minute for each activity.
    pub(super) fn is_due_for_check(&self, activity: &str, now: asl::Millis) -> bool {
        let (minute, activities) = &mut *self.checked.borrow_mut();
        if std::mem::replace(minute, now / 60_000) != *minute {
            activities.clear();
        }
        activities.insert(activity.to_owned())
    }
}

/// Values by row id. A full cache is emptied.
pub(super) struct Cache<T, const CAPACITY: usize>(RefCell<HashMap<i64, Arc<T>>>);

impl<T, const CAPACITY: usize> Default for Cache<T, CAPACITY> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T, const CAPACITY: usize> Cache<T, CAPACITY> {
    pub(super) fn get(&self, id: i64, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut entries = self.0.borrow_mut();
        if let Some(value) = entries.get(&id) {
            return Ok(Arc::clone(value));
        }
        if entries.len() >= CAPACITY {
            entries.clear();
        }
        let value = Arc::new(load()?);
        entries.insert(id, Arc::clone(&value));
        Ok(value)
    }
}
