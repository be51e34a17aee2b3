//! What each call means, in terms of a store's transaction.
//!
//! A call shares its transaction with others, so it decides on any refusal before its first write.
//! It may run again after a rollback, so it changes nothing outside the transaction.

mod activities;
mod cache;
mod central_stores;
mod children;
mod clock;
mod executions;
mod folder;
pub(crate) mod inspection;
mod leases;
mod machines;
mod notice;
mod overviews;
mod progress;
mod redrive;
mod removal;
mod schedules;
mod sightings;
mod steps;
mod store_statuses;
mod tags;
mod tasks;
mod trace;
mod workers;

use std::collections::HashSet;

use asl::Millis;
pub(crate) use cache::Caches;
pub(crate) use central_stores::MAX_STORES;
use jiff::Timestamp;
pub(crate) use notice::Notice;
pub(crate) use overviews::{MachineHead, Selection, Situation};
use protocol::{ApiError, EpochTime};
pub(crate) use tasks::{Claim, Claimant};
pub(crate) use workers::{Condition, Waiting, Worker, Workforce};

use crate::store::{StoreError, Transaction};

/// The calls of one transaction, which all happen at the same time.
pub(crate) struct Service<'a> {
    pub(crate) store: &'a Transaction<'a>,
    pub(crate) caches: &'a Caches,
    pub(crate) limits: asl::Limits,
    /// The least time for which a worker may be silent.
    pub(crate) shortest_lease: Millis,
    pub(crate) now: Millis,
    /// The activities that have got a task to offer.
    pub(crate) offered: HashSet<String>,
    /// Whether to wake the long polls that wait on [`crate::engine::Engine::changes`], on every orchestrator.
    pub(crate) announces_change: bool,
    /// What to log after the commit.
    pub(crate) notices: Vec<Notice>,
}

#[derive(Debug)]
pub(crate) enum CallError {
    /// The caller is wrong, and nothing was written.
    Refused(ApiError),
    /// The transaction is void.
    Store(StoreError),
}

impl From<StoreError> for CallError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

pub(crate) type CallResult<T> = Result<T, CallError>;

fn refuse(code: &str, message: impl Into<String>) -> CallError {
    CallError::Refused(ApiError::new(code, message))
}

fn epoch_time(time: Millis) -> EpochTime {
    EpochTime(Timestamp::from_millisecond(time).unwrap_or(Timestamp::UNIX_EPOCH))
}

/// Takes rows that were read with a limit of `size + 1`. Gives a page, and its last row's position
/// if more follow.
fn page<T>(
    mut rows: Vec<T>,
    size: u32,
    position: impl Fn(&T) -> String,
) -> (Vec<T>, Option<String>) {
    let has_more = rows.len() > size as usize;
    rows.truncate(size as usize);
    let next = rows.last().filter(|_| has_more).map(position);
    (rows, next)
}
