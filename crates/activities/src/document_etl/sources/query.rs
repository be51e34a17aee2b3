//! A query that returns an id and a JSON column, as documents.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, future};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stores::documents::{Change, Changes, Existing, Feed, Lookups, Start, checkpoint};
use stores::{Database, ErrorKind, Increment, Param, Result, Selection, Source, Watermark};

use super::census::Census;
use super::index::LazyIndex;
use super::rows::Layout;
use super::spool::Spool;
use super::{Batches, Deletes, everything, versions};
use crate::bulk_insert::columns::require;
use crate::source::{DatabaseSupply, Incremental};

const KIND: &str = "query";

pub(crate) struct DocumentQuery {
    pub(super) database: Arc<dyn Database>,
    pub(super) supply: DatabaseSupply,
    pub(super) id_column: Option<String>,
    pub(super) json_column: Option<String>,
    pub(super) incremental: Option<Incremental>,
    pub(super) collection: Option<String>,
    pub(super) deletes: Deletes,
    pub(super) lock_timeout: Duration,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Position {
    /// A hash of the query's parameters.
    params: String,
    /// A hash of all that the watermark holds for.
    reading: String,
    watermark: Option<String>,
}

impl DocumentQuery {
    pub(super) async fn feed(
        self: Arc<Self>,
        start: Start,
        last_only: bool,
    ) -> Result<Box<dyn Feed>> {
        let earlier = start.position::<Position>(KIND)?;
        let mut position = Position { params: self.params(), ..Position::default() };
        let earlier_params = earlier.as_ref().map(|earlier| earlier.params.as_str());
        self.deletes.check_same("Params", earlier_params, &position.params)?;
        let (mut source, layout) = self.open().await?;
        let mut next = Watermark::default();
        if let Some(Incremental { column, overlap, reset }) = &self.incremental {
            let column = require(source.columns(), column, "Incremental.Column", "source")?;
            position.reading = self.reading(&mut *source, layout, column).await?;
            position.watermark = earlier
                .filter(|earlier| !reset && earlier.reading == position.reading)
                .and_then(|earlier| earlier.watermark);
            let after = position.watermark.clone();
            next = source.narrow(&Increment { column, after, overlap: *overlap }).await?;
        }
        let mut spool = layout.spool(self.clone(), source).await?;
        if last_only {
            spool = versions::last_only(spool).await?;
        }
        let ids = Start { collections: start.collections.clone(), ..everything() };
        let (lookups, existing) = if position.watermark.is_none() {
            (LazyIndex::of(future::ok(spool.clone())), spool.replay(ids))
        } else {
            let existing =
                self.clone().read_whole(false).map_ok(|spool| spool.replay(everything()));
            (LazyIndex::of(self.clone().read_whole(true)), existing.try_flatten_stream().boxed())
        };
        Ok(Box::new(QueryFeed {
            batches: spool.replay(start),
            census: if self.deletes.are_on() { Census::Due(existing) } else { Census::Unneeded },
            lookups,
            position,
            next,
        }))
    }

    async fn open(&self) -> Result<(Box<dyn Source>, Layout)> {
        let limit = Some(self.lock_timeout).filter(|limit| !limit.is_zero());
        // The task's own batch may hold the pool's last connection.
        let session = tokio::time::timeout(limit.unwrap_or(Duration::MAX), self.database.connect());
        let session = session.await.map_err(|_| {
            let store = &self.supply.store;
            ErrorKind::ConnectionFailed
                .because(format!("store '{store}' had no free connection for the source"))
                .and("Raise the size of its pool")
        })??;
        let source = self.supply.open(session, self.lock_timeout).await?;
        let layout = Layout::of(self, source.columns())?;
        Ok((source, layout))
    }

    async fn read_whole(self: Arc<Self>, with_json: bool) -> Result<Spool> {
        let (source, layout) = self.open().await?;
        Layout { json: layout.json.filter(|_| with_json), ..layout }.spool(self, source).await
    }

    fn params(&self) -> String {
        let params = match &self.supply.selection {
            Selection::Query(query) => &query.params[..],
            Selection::Table(_) => &[],
        };
        let values = params.iter().map(|(name, value)| match value {
            Param::Null => serde_json::json!([name, null]),
            Param::Bool(value) => serde_json::json!([name, value]),
            Param::Number(value) => serde_json::json!([name, value]),
            Param::Text(value) => serde_json::json!([name, value]),
        });
        hash(&values.collect())
    }

    async fn reading(&self, source: &mut dyn Source, at: Layout, rising: usize) -> Result<String> {
        let origin = source.identity().await?;
        let rising = &source.columns()[rising];
        let (name, logical) = (&rising.name, rising.logical.to_string());
        Ok(hash(&serde_json::json!([origin, name, logical, at.id, at.json, self.collection])))
    }
}

fn hash(value: &serde_json::Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}

struct QueryFeed {
    batches: Batches,
    census: Census,
    lookups: Arc<LazyIndex>,
    /// Rows come in no order, so the watermark moves only after the last.
    position: Position,
    next: Watermark,
}

#[async_trait]
impl Feed for QueryFeed {
    async fn next(&mut self) -> Result<Option<Changes>> {
        let Some(mut changes) = self.batches.try_next().await? else { return Ok(None) };
        changes.checkpoint = checkpoint(KIND, &self.position);
        if self.next.value != self.position.watermark
            && changes.iter().any(|change| matches!(change, Change::Broken { .. }))
        {
            let note = "The watermark did not advance, so that the rejected rows are read again.";
            let value = self.position.watermark.clone();
            self.next = Watermark { value, note: Some(note.to_owned()) };
        }
        Ok(Some(changes))
    }

    async fn existing(&mut self, _known: Option<u64>) -> Result<Existing> {
        self.census.step().await
    }

    fn checkpoint(&self) -> String {
        checkpoint(KIND, &Position { watermark: self.next.value.clone(), ..self.position.clone() })
    }

    fn lookups(&self) -> Arc<dyn Lookups> {
        self.lookups.clone()
    }

    fn notes(&self) -> Vec<String> {
        self.next.note.clone().into_iter().chain(self.census.note()).collect()
    }
}
