//! Leaves out the documents that a later one of the same id replaces.
//!
//! Read again, such a one would count as a change: rows would go back to it for a while, or be added a second time.

use std::collections::HashSet;

use stores::documents::Change;
use stores::{Result, off_thread};

use super::index::{Index, RECORD_BYTES, STEP};
use super::spool::Spool;

/// The same spool, of which a replay gives only the last document of each id.
pub(super) async fn last_only(spool: Spool) -> Result<Spool> {
    let mut sweep = Sweep {
        index: Index::build(spool).await?,
        hash: 0,
        later_ids: HashSet::new(),
        replaced: Vec::new(),
    };
    while !sweep.index.places.is_empty() {
        sweep = off_thread(move || sweep.step().map(|()| sweep)).await?;
    }
    Ok(sweep.index.spool.without(sweep.replaced))
}

/// Goes through an index from its end, so that it meets the last document of an id first.
struct Sweep {
    index: Index,
    /// That of the place before, and the ids that were met with it.
    hash: u64,
    later_ids: HashSet<String>,
    replaced: Vec<u64>,
}

impl Sweep {
    fn step(&mut self) -> Result<()> {
        let Index { spool, places } = &mut self.index;
        for _ in 0..STEP {
            let Some((hash, offset)) = places.pop() else { break };
            if std::mem::replace(&mut self.hash, hash) != hash {
                self.later_ids.clear();
                if places.last().is_none_or(|(next, _)| *next != hash) {
                    continue;
                }
            }
            if let Some(Change::Put { id, .. }) = spool.records(offset, RECORD_BYTES).read()?
                && !self.later_ids.insert(id.to_owned())
            {
                self.replaced.push(offset);
            }
        }
        if places.is_empty() {
            self.replaced.sort_unstable();
        }
        Ok(())
    }
}
