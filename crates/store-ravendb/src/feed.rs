//! The changes of one run: deletes from tombstones, then documents, then the ids that exist.

use std::sync::Arc;
use std::vec;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use stores::documents::{Change, Changes, Existing, Feed, Lookups, Start, checkpoint, folded};
use stores::{ErrorKind, Result};

use crate::api::Api;
use crate::bearings::Bearings;
use crate::elements::Elements;
use crate::lookups::RavenLookups;
use crate::requests::{ALL_DOCUMENTS, Document, Stats, Tombstone};

const KIND: &str = "ravendb";
/// The bookkeeping of generated ids, which RavenDB's own ETL leaves out too.
const HILO: &str = "@hilo";

#[derive(Serialize, Deserialize)]
struct Position {
    database: String,
    /// Every document up to this etag was given.
    documents: u64,
    /// Every delete up to this etag was given, or found by a comparison of ids.
    deletes: Option<u64>,
    #[serde(default)]
    bearings: Bearings,
}

pub(crate) struct RavenFeed {
    api: Arc<Api>,
    start: Start,
    position: Position,
    /// The database's last etag when the run began.
    last_etag: u64,
    tombstones: Option<Elements<Tombstone>>,
    /// Ids of tombstones that are found to be gone.
    deleted: vec::IntoIter<String>,
    /// What is yet to be asked for, the last first: a whole collection, or else all that follows the position.
    parts: Vec<Option<String>>,
    documents: Option<Elements<Document>>,
    /// Those that are read and not yet given.
    group: vec::IntoIter<Document>,
    /// How far a document may move the position. Several parts have no common order, and leave it where it is.
    reach: Option<u64>,
    /// The number of wanted documents, as long as the database has not changed since the run began.
    count: Option<u64>,
    /// The collections whose ids are yet to be listed, unless no delete can be missing.
    unlisted: Option<Vec<String>>,
    ids: Option<Elements<Document>>,
    lookups: Arc<RavenLookups>,
    notes: Vec<String>,
}

impl RavenFeed {
    pub(crate) async fn open(api: Arc<Api>, mut start: Start) -> Result<Self> {
        start.collections.take_if(|names| names.iter().any(|name| folded(name) == ALL_DOCUMENTS));
        let stats = api.stats().await?;
        let mut notes = Vec::new();
        let position = resume(start.position(KIND)?, &api, &stats, &mut notes).await?;
        let mut feed = Self {
            lookups: Arc::new(RavenLookups::new(api.clone())),
            api,
            start,
            position,
            last_etag: stats.etag,
            tombstones: None,
            deleted: Vec::new().into_iter(),
            parts: Vec::new(),
            documents: None,
            group: Vec::new().into_iter(),
            reach: None,
            count: None,
            unlisted: None,
            ids: None,
            notes,
        };
        if feed.position.deletes != Some(stats.etag) {
            feed.plan(&stats).await?;
        }
        Ok(feed)
    }

    async fn plan(&mut self, stats: &Stats) -> Result<()> {
        let counts = self.api.counts().await?;
        let wanted = counts.iter().filter(|(name, _)| self.wants(name));
        self.count = Some(wanted.map(|(_, count)| count).sum());
        let mut names = self.start.collections.clone().unwrap_or_default();
        names.sort_by_key(|name| folded(name).into_owned());
        names.dedup_by_key(|name| folded(name).into_owned());
        for name in &names {
            if !counts.keys().any(|known| folded(known) == folded(name)) {
                self.notes.push(format!("RavenDB has no collection {name}."));
            }
        }
        let is_selective = self.start.collections.is_some();
        self.parts = match is_selective && self.position.documents == 0 {
            true => names.iter().rev().cloned().map(Some).collect(),
            false => vec![None],
        };
        self.reach = (self.parts.len() == 1).then_some(stats.etag);
        self.unlisted = Some(if is_selective { names } else { vec![ALL_DOCUMENTS.to_owned()] });
        if let Some(etag) = self.position.deletes.filter(|_| stats.tombstones > 0) {
            self.tombstones = Some(self.api.tombstones_after(etag).await?);
        }
        Ok(())
    }

    fn wants(&self, collection: &str) -> bool {
        collection != HILO && self.start.wants(Some(collection))
    }

    async fn add_deletes(&mut self, changes: &mut Changes) -> Result<()> {
        while changes.is_empty() || !self.start.is_full(changes) {
            if let Some(id) = self.deleted.next() {
                changes.push(Change::Delete { id: &id });
                continue;
            }
            let Some(tombstones) = &mut self.tombstones else { break };
            match tombstones.next().await? {
                Some(group) => self.deleted = self.gone(group).await?.into_iter(),
                None => self.tombstones = None,
            }
        }
        Ok(())
    }

    /// A tombstone outlasts a new document of its id in another collection, which an earlier run may have given.
    async fn gone(&self, mut tombstones: Vec<Tombstone>) -> Result<Vec<String>> {
        tombstones.retain(|tombstone| {
            tombstone.r#type == "Document"
                && tombstone.collection.as_deref().is_none_or(|name| self.wants(name))
        });
        if tombstones.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = tombstones.iter().map(|tombstone| tombstone.key.as_str()).collect();
        let now = self.api.look_up(&ids, true).await?;
        let gone = tombstones.into_iter().zip(now).filter(|(_, now)| {
            now.as_ref().is_none_or(|document| !self.wants(document.metadata.collection()))
        });
        Ok(gone.map(|(tombstone, _)| tombstone.key).collect())
    }

    async fn add_documents(&mut self, changes: &mut Changes) -> Result<()> {
        while changes.is_empty() || !self.start.is_full(changes) {
            if let Some(document) = self.group.next() {
                self.put(&document, changes);
            } else if let Some(documents) = &mut self.documents {
                match documents.next().await? {
                    Some(group) => self.group = group.into_iter(),
                    None => self.documents = None,
                }
            } else {
                let Some(part) = self.parts.pop() else { break };
                self.begin(part).await?;
            }
        }
        Ok(())
    }

    async fn begin(&mut self, part: Option<String>) -> Result<()> {
        self.documents = Some(match part {
            Some(name) => self.api.collection(&name, false).await?,
            None => self.api.documents_after(self.position.documents).await?,
        });
        // The snapshot is taken by now.
        let etag = self.check_node().await?;
        self.count.take_if(|_| etag != self.last_etag);
        self.reach = self.reach.map(|_| etag);
        Ok(())
    }

    /// Gives the database's last etag.
    async fn check_node(&self) -> Result<u64> {
        let stats = self.api.stats().await?;
        if stats.database == self.position.database {
            return Ok(stats.etag);
        }
        let cause = "another node or another database answers than at the start of the run";
        Err(self.api.error(ErrorKind::ConnectionFailed, cause).and("Url must lead to one node"))
    }

    fn put(&mut self, Document { metadata, json }: &Document, changes: &mut Changes) {
        let etag = metadata.etag_on(&self.position.database);
        if let Some(etag) = etag.filter(|etag| self.reach.is_some_and(|reach| *etag <= reach)) {
            self.position.documents = self.position.documents.max(etag);
        }
        let collection = metadata.collection();
        if self.wants(collection) {
            let (id, json) = (&metadata.id, json.get());
            changes.push(Change::Put { id, collection: Some(collection), json });
        }
    }
}

async fn resume(
    earlier: Option<Position>,
    api: &Api,
    stats: &Stats,
    notes: &mut Vec<String>,
) -> Result<Position> {
    let bearings = Bearings::take(api, stats).await?;
    let why = match earlier {
        Some(earlier) if earlier.database != stats.database => {
            Some("The last run read another RavenDB node or database")
        }
        Some(earlier) if earlier.documents > stats.etag => {
            Some("The RavenDB database has gone back in time")
        }
        Some(earlier) => {
            let etag = earlier.documents.max(earlier.deletes.unwrap_or(0));
            if bearings.continue_from(&earlier.bearings, etag, api, stats).await? {
                return Ok(Position { bearings, ..earlier });
            }
            Some("RavenDB has loaded the database anew, and it may be an older copy")
        }
        None => None,
    };
    notes.extend(why.map(|why| format!("{why}, so all documents were read.")));
    Ok(Position { database: stats.database.clone(), documents: 0, deletes: None, bearings })
}

#[async_trait]
impl Feed for RavenFeed {
    async fn next(&mut self) -> Result<Option<Changes>> {
        let mut changes = Changes::default();
        self.add_deletes(&mut changes).await?;
        self.add_documents(&mut changes).await?;
        changes.checkpoint = checkpoint(KIND, &self.position);
        Ok((!changes.is_empty()).then_some(changes))
    }

    async fn existing(&mut self, known: Option<u64>) -> Result<Existing> {
        // Each document of the snapshot is known, so with equal numbers no other is.
        if self.count.take().is_some_and(|count| Some(count) == known) {
            self.unlisted = None;
        }
        let Some(unlisted) = &mut self.unlisted else { return Ok(Existing::NothingGone) };
        loop {
            if let Some(ids) = &mut self.ids
                && let Some(group) = ids.next().await?
            {
                return Ok(Existing::Ids(group.into_iter().map(|it| it.metadata.id).collect()));
            }
            let Some(name) = unlisted.pop() else { break };
            self.ids = Some(self.api.collection(&name, true).await?);
        }
        (self.unlisted, self.ids) = (None, None);
        self.check_node().await.map(|_| Existing::Complete)
    }

    fn checkpoint(&self) -> String {
        let position = Position {
            database: self.position.database.clone(),
            documents: self.position.documents.max(self.last_etag),
            deletes: Some(self.last_etag),
            bearings: self.position.bearings.clone(),
        };
        checkpoint(KIND, &position)
    }

    fn ignores_case(&self) -> bool {
        true
    }

    fn lookups(&self) -> Arc<dyn Lookups> {
        self.lookups.clone()
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}
