//! The ids that exist, from a second reading of files or rows.

use futures_util::TryStreamExt;
use stores::Result;
use stores::documents::{Change, Existing};

use super::Batches;

pub(super) enum Census {
    Unneeded,
    /// Nothing is read before the first step.
    Due(Batches),
    /// Something has no id, and may be what is left of a document that must keep its rows.
    Spoiled,
}

impl Census {
    pub(super) async fn step(&mut self) -> Result<Existing> {
        let Self::Due(batches) = self else { return Ok(Existing::NothingGone) };
        let Some(changes) = batches.try_next().await? else {
            *self = Self::Unneeded;
            return Ok(Existing::Complete);
        };
        let ids = changes.iter().filter_map(|change| match change {
            Change::Put { id, .. } => Some(Some(id.to_owned())),
            Change::Broken { id, .. } => Some(id.map(str::to_owned)),
            Change::Delete { .. } => None,
        });
        Ok(ids.collect::<Option<_>>().map(Existing::Ids).unwrap_or_else(|| {
            *self = Self::Spoiled;
            Existing::NothingGone
        }))
    }

    pub(super) fn note(&self) -> Option<String> {
        let note = "Documents that are gone keep their rows while the source holds a record \
                    without a readable id.";
        matches!(self, Self::Spoiled).then(|| note.to_owned())
    }
}
