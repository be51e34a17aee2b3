//! What is asked of RavenDB, and the forms of its answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use stores::Result;

use crate::api::Api;
use crate::elements::Elements;

/// Stands for every collection in a query.
pub(crate) const ALL_DOCUMENTS: &str = "@all_docs";
/// The collection of documents that name none.
const NO_COLLECTION: &str = "@empty";
const MAX_ID_BYTES: usize = 512;

#[derive(Deserialize)]
pub(crate) struct Stats {
    /// That of the database's copy on this node, which alone its etags hold for.
    #[serde(rename = "DatabaseId")]
    pub(crate) database: String,
    /// That of the last write, which may be a delete.
    #[serde(rename = "LastDatabaseEtag")]
    pub(crate) etag: u64,
    #[serde(rename = "CountOfTombstones")]
    pub(crate) tombstones: u64,
}

pub(crate) struct Document {
    pub(crate) metadata: Metadata,
    pub(crate) json: Box<RawValue>,
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    #[serde(rename = "@id")]
    pub(crate) id: String,
    #[serde(rename = "@collection")]
    collection: Option<String>,
    #[serde(rename = "@change-vector")]
    change_vector: Option<String>,
    #[serde(rename = "@last-modified")]
    pub(crate) modified: Option<String>,
}

impl Document {
    fn parse(json: Box<RawValue>) -> Option<Self> {
        #[derive(Deserialize)]
        struct Object {
            #[serde(rename = "@metadata")]
            metadata: Metadata,
        }
        let Object { metadata } = serde_json::from_str(json.get()).ok()?;
        Some(Self { metadata, json })
    }
}

impl Metadata {
    pub(crate) fn collection(&self) -> &str {
        self.collection.as_deref().filter(|name| !name.is_empty()).unwrap_or(NO_COLLECTION)
    }

    /// The etag of the document's last write on this node. No answer has its present etag, which is this one, or a
    /// higher one if another node has written it since.
    pub(crate) fn etag_on(&self, database: &str) -> Option<u64> {
        self.change_vector.as_ref()?.split([',', '|']).find_map(|entry| {
            let (etag, writer) = entry.split_once(':')?.1.split_once('-')?;
            etag.parse().ok().filter(|_| writer.trim() == database)
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Tombstone {
    /// The id in lower case.
    pub(crate) key: String,
    /// Attachments, revisions and counters leave tombstones too.
    pub(crate) r#type: String,
    pub(crate) collection: Option<String>,
}

impl Api {
    pub(crate) async fn stats(&self) -> Result<Stats> {
        self.json(self.get("stats", &[])).await
    }

    /// For how long the database has been loaded, if the server says.
    pub(crate) async fn uptime_seconds(&self) -> Result<Option<u64>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            databases: Vec<About>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct About {
            up_time: Option<String>,
        }
        let Answer { mut databases } = self.json(self.get_about()).await?;
        Ok(databases.pop().and_then(|about| seconds(&about.up_time?)))
    }

    /// The metadata of the document with the highest etag.
    pub(crate) async fn newest(&self) -> Result<Option<Document>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            results: Vec<Box<RawValue>>,
        }
        let request = self.get("docs", &[("pageSize", "1"), ("metadataOnly", "true")]);
        let Answer { mut results } = self.json(request).await?;
        results.pop().map(|json| Document::parse(json).ok_or_else(|| self.strange())).transpose()
    }

    /// The number of documents in each collection.
    pub(crate) async fn counts(&self) -> Result<BTreeMap<String, u64>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Counts {
            collections: BTreeMap<String, u64>,
        }
        Ok(self.json::<Counts>(self.get("collections/stats", &[])).await?.collections)
    }

    /// Of all collections, from one snapshot and in the order of their etags. An export would leave out `@attachments`.
    pub(crate) async fn documents_after(self: &Arc<Self>, etag: u64) -> Result<Elements<Document>> {
        let (first, all) = ((etag + 1).to_string(), i32::MAX.to_string());
        let content =
            self.stream(self.get("docs", &[("etag", &first), ("pageSize", &all)])).await?;
        Elements::of(self, content, "Results", Document::parse)
    }

    /// A whole collection, or only its ids, from one snapshot and in the order of their etags. It needs no index.
    pub(crate) async fn collection(
        self: &Arc<Self>,
        name: &str,
        only_ids: bool,
    ) -> Result<Elements<Document>> {
        let name = name.replace('\\', r"\\").replace('\'', r"\'");
        let query = format!("from '{name}'{}", if only_ids { " select id()" } else { "" });
        let request = self.post("streams/queries", &[], &json!({"Query": query}));
        Elements::of(self, self.stream(request).await?, "Results", Document::parse)
    }

    pub(crate) async fn tombstones_after(
        self: &Arc<Self>,
        etag: u64,
    ) -> Result<Elements<Tombstone>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Operation {
            id: u64,
        }
        let Operation { id } = self.json(self.get("operations/next-operation-id", &[])).await?;
        let (id, first) = (id.to_string(), (etag + 1).to_string());
        let request = self.post(
            "smuggler/export",
            &[("operationId", &id), ("startEtag", &first)],
            &json!({"OperateOnTypes": "Tombstones"}),
        );
        let parse = |json: Box<RawValue>| serde_json::from_str(json.get()).ok();
        Elements::of(self, self.stream(request).await?, "Tombstones", parse)
    }

    /// One answer for each id.
    pub(crate) async fn look_up(
        &self,
        ids: &[&str],
        only_metadata: bool,
    ) -> Result<Vec<Option<Document>>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            results: Vec<Option<Box<RawValue>>>,
        }
        // RavenDB fails on an id that is too long for any document, and finds none for an empty one.
        let mut asked: Vec<_> =
            ids.iter().map(|id| if id.len() > MAX_ID_BYTES { "" } else { id }).collect();
        // For a single id it would answer 404, as a proxy that has lost its way does.
        asked.resize(ids.len().max(2), "");
        let query = [("metadataOnly", if only_metadata { "true" } else { "false" })];
        let Answer { results } =
            self.json(self.post("docs", &query, &json!({"Ids": asked}))).await?;
        if results.len() != asked.len() {
            return Err(self.strange());
        }
        let parse = |json| Document::parse(json).ok_or_else(|| self.strange());
        results.into_iter().take(ids.len()).map(|json| json.map(parse).transpose()).collect()
    }
}

/// The whole seconds of .NET's `[days.]hh:mm:ss[.fraction]`.
fn seconds(span: &str) -> Option<u64> {
    let (start, rest) = span.split_once(':')?;
    let (days, hours) = start.split_once('.').unwrap_or(("0", start));
    let (minutes, seconds) = rest.split('.').next()?.split_once(':')?;
    let parts = [(days, 86_400), (hours, 3600), (minutes, 60), (seconds, 1)];
    parts.into_iter().map(|(count, unit)| Some(u64::from(count.parse::<u32>().ok()?) * unit)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_span_has_days_or_not() {
        assert_eq!(["00:01:02.9", "2.03:00:04", "x"].map(seconds), [Some(62), Some(183_604), None]);
    }

    #[test]
    fn only_this_nodes_entry_of_a_change_vector_is_an_etag() {
        let change_vector = Some("B:90-other, A:12-own+id, RAFT:700-cluster".to_owned());
        let metadata = Metadata { id: "a".into(), collection: None, change_vector, modified: None };
        assert_eq!((metadata.etag_on("own+id"), metadata.etag_on("own")), (Some(12), None));
    }
}
