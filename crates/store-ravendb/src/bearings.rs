//! Telling whether a database still has the history that an earlier run saw.
//!
//! A data folder that is put back keeps its id, and gives the same etags to other writes. That cannot have happened
//! while the database stayed loaded, nor if the last write of that run is still there.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use stores::Result;

use crate::api::Api;
use crate::requests::{Document, Stats};

/// For clocks that drift apart. No database is put back so soon after it was loaded.
const LEEWAY_SECONDS: u64 = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Bearings {
    /// The earliest and the latest that the database can have been loaded, in seconds since 1970 by our clock.
    loaded: Option<[u64; 2]>,
    /// That of the newest document.
    newest: Option<Write>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Write {
    id: String,
    etag: Option<u64>,
    time: Option<String>,
}

impl Write {
    fn of(Document { metadata, .. }: Document, stats: &Stats) -> Self {
        Self { etag: metadata.etag_on(&stats.database), id: metadata.id, time: metadata.modified }
    }
}

impl Bearings {
    pub(crate) async fn take(api: &Api, stats: &Stats) -> Result<Self> {
        let (asked, uptime) = (now(), api.uptime_seconds().await?);
        Ok(Self {
            loaded: uptime.map(|uptime| [asked, now()].map(|time| time.saturating_sub(uptime))),
            newest: api.newest().await?.map(|document| Write::of(document, stats)),
        })
    }

    /// Whether the history up to `etag` is certainly that which the `earlier` run saw.
    pub(crate) async fn continue_from(
        &self,
        earlier: &Self,
        etag: u64,
        api: &Api,
        stats: &Stats,
    ) -> Result<bool> {
        let has_stayed_loaded = (self.loaded.zip(earlier.loaded))
            .is_some_and(|([earliest, _], [_, latest])| earliest <= latest + LEEWAY_SECONDS);
        let is_unwritten = stats.etag == etag && self.newest == earlier.newest;
        if etag == 0 || has_stayed_loaded || is_unwritten {
            return Ok(true);
        }
        let Some(last) = earlier.newest.as_ref().filter(|newest| newest.etag >= Some(etag)) else {
            return Ok(false);
        };
        let found = api.look_up(&[&last.id], true).await?.pop().flatten();
        Ok(found.is_some_and(|document| Write::of(document, stats) == *last))
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
