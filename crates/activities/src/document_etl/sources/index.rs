//! `load()` for sources that cannot look up a document: the first call copies them all to a temporary file.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use stores::documents::{Change, Found, Lookups, folded};
use stores::{ErrorKind, Result, off_thread};
use twox_hash::XxHash64;

use super::spool::{Records, Spool};

const SCAN_BYTES: usize = 256 * 1024;
pub(super) const RECORD_BYTES: usize = 2048;
/// The records that are indexed between two chances to be cancelled.
pub(super) const STEP: usize = 65_536;

pub(super) struct LazyIndex(Shared<BoxFuture<'static, Result<Arc<Index>>>>);

pub(super) struct Index {
    pub(super) spool: Spool,
    /// The hash of each folded id with its record's offset, in order.
    pub(super) places: Vec<(u64, u64)>,
}

impl LazyIndex {
    pub(super) fn of(all: impl Future<Output = Result<Spool>> + Send + 'static) -> Arc<Self> {
        Arc::new(Self(async { Index::build(all.await?).await.map(Arc::new) }.boxed().shared()))
    }
}

#[async_trait]
impl Lookups for LazyIndex {
    async fn load(&self, ids: &[String]) -> Result<Vec<Option<Found>>> {
        let index = self.0.clone().await?;
        // The file was just written, so this reads memory, and it is a script's own thread that waits.
        ids.iter().map(|id| index.find(id)).collect()
    }

    async fn attachment(&self, _id: &str, _name: &str) -> Result<Option<Bytes>> {
        Err(ErrorKind::InvalidInput.because("only a ravendb store has the content of attachments"))
    }
}

impl Index {
    pub(super) async fn build(spool: Spool) -> Result<Self> {
        let mut scan = (spool.records(0, SCAN_BYTES), Vec::new(), false);
        while !scan.2 {
            scan = off_thread(move || {
                let (mut records, mut places, _) = scan;
                let has_ended = add_places(&mut records, &mut places)?;
                if has_ended {
                    places.sort_unstable();
                }
                Ok((records, places, has_ended))
            })
            .await?;
        }
        Ok(Self { spool, places: scan.1 })
    }

    /// The last document with this very id, or else the last whose id differs only in case.
    fn find(&self, wanted: &str) -> Result<Option<Found>> {
        let key = hash(wanted);
        let end = self.places.partition_point(|(hash, _)| *hash <= key);
        let mut loose = None;
        for (_, offset) in self.places[..end].iter().rev().take_while(|(hash, _)| *hash == key) {
            match self.spool.records(*offset, RECORD_BYTES).read()? {
                Some(Change::Put { id, json, .. }) if folded(id) == folded(wanted) => {
                    let found = Found { id: id.to_owned(), json: json.to_owned() };
                    if id == wanted {
                        return Ok(Some(found));
                    }
                    loose.get_or_insert(found);
                }
                Some(Change::Broken { id, reason, .. }) if id == Some(wanted) => {
                    return Err(ErrorKind::BadData.because(reason).at(format!("load('{wanted}')")));
                }
                _ => {}
            }
        }
        Ok(loose)
    }
}

/// Gives true at the end of the records.
fn add_places(records: &mut Records, places: &mut Vec<(u64, u64)>) -> Result<bool> {
    for _ in 0..STEP {
        let offset = records.offset;
        match records.read()? {
            Some(Change::Put { id, .. } | Change::Broken { id: Some(id), .. }) => {
                places.push((hash(id), offset));
            }
            Some(_) => {}
            None => return Ok(true),
        }
    }
    Ok(false)
}

fn hash(id: &str) -> u64 {
    XxHash64::oneshot(0, folded(id).as_bytes())
}
