//! The changes that a feed cannot name: documents that are gone without a trace, those that were rejected, and those
//! whose scripts have read a document that has changed since.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use stores::documents::{Change, Changes, Existing, Feed, Found, Lookups, Start};
use stores::{ErrorKind, Result};
use tokio::sync::mpsc;

use super::ledger::{Entry, Hasher, digest};
use super::run::Run;

const PAGE_ENTRIES: u64 = 16_384;
/// How many documents are asked for at once.
const LOOKUP_IDS: usize = 64;
/// How many digests of loaded documents are remembered.
const KNOWN_DIGESTS: usize = 100_000;

/// The sorted hashes of the documents that exist, unless none is gone.
pub(super) async fn existing(
    feed: &mut dyn Feed,
    known: Option<u64>,
    hasher: Hasher,
) -> Result<Option<Vec<i64>>> {
    let mut hashes = Vec::new();
    loop {
        match feed.existing(known).await? {
            Existing::Ids(ids) => hashes.extend(ids.iter().map(|id| hasher.of(id))),
            Existing::NothingGone => return Ok(None),
            Existing::Complete => {
                hashes.sort_unstable();
                return Ok(Some(hashes));
            }
        }
    }
}

pub(super) struct Review<'a> {
    run: &'a Run,
    start: Start,
    pages: u64,
    changes: Changes,
    batches: mpsc::Sender<Changes>,
}

impl<'a> Review<'a> {
    pub(super) fn new(run: &'a Run, entries: u64, batches: mpsc::Sender<Changes>) -> Self {
        let (start, pages) = (run.work.plan.start(None), entries.div_ceil(PAGE_ENTRIES).max(1));
        Self { run, start, pages, changes: Changes::default(), batches }
    }

    /// Hashes are spread evenly, so equal ranges hold about as many entries.
    fn range(&self, page: u64) -> RangeInclusive<i64> {
        let bound = |page: u64| (i128::from(page) << 63) / i128::from(self.pages);
        bound(page) as i64..=(bound(page + 1) - 1) as i64
    }

    /// The entries of a page, but for those of collections that only disabled or former scripts have.
    async fn page(&self, page: u64, only_watched: bool) -> Result<Vec<(i64, Entry)>> {
        let mut entries = self.run.page(self.range(page), only_watched).await?;
        entries.retain(|(_, entry)| self.start.wants(entry.collection.as_deref()));
        Ok(entries)
    }

    async fn push(&mut self, change: Change<'_>) {
        self.changes.push(change);
        if self.start.is_full(&self.changes) {
            self.flush().await;
        }
    }

    async fn flush(&mut self) {
        let _ = self.batches.send(std::mem::take(&mut self.changes)).await;
    }

    pub(super) async fn send_gone(mut self, existing: &[i64]) -> Result<()> {
        for page in 0..self.pages {
            for (hash, entry) in self.page(page, false).await? {
                let is_settled = entry.text.is_none()
                    && entry.rejected.is_none()
                    && entry.rows.iter().all(|(slot, _)| !self.run.slots.contains(slot));
                if !is_settled && existing.binary_search(&hash).is_err() {
                    self.push(Change::Delete { id: &entry.id }).await;
                }
            }
        }
        self.flush().await;
        Ok(())
    }

    /// Sends the documents that must run again, but for those that this run has `tried`.
    /// Counts those that the source does not give.
    pub(super) async fn send_stale(
        mut self,
        (lookups, hasher): (&dyn Lookups, Hasher),
        tried: &HashSet<i64>,
        unreachable: &mut u64,
    ) -> Result<()> {
        let mut digests = HashMap::new();
        for page in 0..self.pages {
            let mut entries = self.page(page, true).await?;
            entries.retain(|(hash, _)| !tried.contains(hash));
            if digests.len() > KNOWN_DIGESTS {
                digests.clear();
            }
            let loaded = entries.iter().flat_map(|(_, entry)| &entry.loaded).map(|(id, _)| id);
            let unknown: HashSet<_> =
                loaded.filter(|id| !digests.contains_key(*id)).cloned().collect();
            for ids in Vec::from_iter(unknown).chunks(LOOKUP_IDS) {
                let found = load(lookups, ids).await?.into_iter();
                let found = found.map(|found| found.map(|found| digest(&found.json)));
                digests.extend(ids.iter().cloned().zip(found));
            }
            entries.retain(|(_, entry)| {
                entry.rejected.is_some()
                    || entry.loaded.iter().any(|(id, then)| digests.get(id) != Some(then))
            });
            for some in entries.chunks(LOOKUP_IDS) {
                let ids: Vec<_> = some.iter().map(|(_, entry)| entry.id.clone()).collect();
                for ((_, entry), found) in some.iter().zip(load(lookups, &ids).await?) {
                    let collection = entry.collection.as_deref();
                    match found.filter(|found| hasher.is_same(&found.id, &entry.id)) {
                        Some(Found { id, json }) => {
                            self.push(Change::Put { id: &id, collection, json: &json }).await;
                        }
                        None => *unreachable += 1,
                    }
                }
            }
        }
        self.flush().await;
        Ok(())
    }
}

/// A document that the source holds in a broken form counts as absent. The feed has reported it.
async fn load(lookups: &dyn Lookups, ids: &[String]) -> Result<Vec<Option<Found>>> {
    match lookups.load(ids).await {
        Err(error) if error.kind() == ErrorKind::BadData => {}
        answer => return answer,
    }
    let mut all = Vec::new();
    for id in ids.chunks(1) {
        match lookups.load(id).await {
            Err(error) if error.kind() == ErrorKind::BadData => all.push(None),
            answer => all.extend(answer?),
        }
    }
    Ok(all)
}
