//! Where documents come from: files, a query, or a store of documents.

mod census;
mod files;
mod heading;
mod index;
mod query;
mod rows;
mod spool;
mod trail;
mod versions;

use std::sync::Arc;
use std::time::Duration;

use formats::{JsonOptions, ReadOptions};
use futures_util::stream::BoxStream;
use schemars::JsonSchema;
use serde::Deserialize;
use stores::documents::{Changes, DocumentStore, Feed, Start};
use stores::{Error, ErrorKind, FileToken, Result, Stores};

use self::files::DocumentFiles;
use self::query::DocumentQuery;
use crate::query::{QueryInput, given};
use crate::source::{DatabaseSupply, Incremental};

/// It ends without an error only after the last document.
type Batches = BoxStream<'static, Result<Changes>>;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct DocumentSourceInput {
    /// A `ravendb` store, or an SQL database with `Query` or `TableName`. Give this or `FileToken`.
    connection_name: Option<String>,
    /// A query that returns an id and a JSON column.
    query: Option<QueryInput>,
    /// The schema of `TableName`.
    schema_name: Option<String>,
    /// A table or view with an id and a JSON column.
    table_name: Option<String>,
    /// The column of the ids. Without it, the one named `id`, or else the first.
    id_column: Option<String>,
    /// The column of the documents, where several could be.
    json_column: Option<String>,
    /// Read only the rows that changed since the last run.
    incremental: Option<Incremental>,
    /// A JSON or JSON Lines file, or a pattern such as `sftp://inbox/orders-*.jsonl.gz`.
    file_token: Option<String>,
    /// The key of a document's id in files. Without it, `@id` in `@metadata`, or else `id` or `_id`.
    id_key: Option<String>,
    /// The keys that lead to the documents in a file, such as `data` or `$.result.items`.
    json_path: Option<String>,
    /// Whether a file with nothing in it is skipped. Without it, only if `DeleteMissing` is false.
    skip_empty_files: Option<bool>,
    /// The encoding of files. Without it, UTF-8 or what a byte-order mark says.
    encoding: Option<String>,
    /// How many times its size a compressed file may grow (500).
    max_compression_ratio: Option<u32>,
    /// The collection of documents in files or rows that name none. Without it, every script gets them.
    collection: Option<String>,
    /// Whether a document that is gone from the files or the query loses its rows (true).
    delete_missing: Option<bool>,
}

/// A source whose keys are checked.
pub(crate) enum DocumentSource {
    Files(Arc<DocumentFiles>),
    Query(Arc<DocumentQuery>),
    Store(Arc<dyn DocumentStore>),
}

impl DocumentSourceInput {
    /// Checks the keys, and reads the query's file if there is one. The source's waits end after `lock_timeout`.
    pub(crate) async fn resolve(
        self,
        stores: &Stores,
        lock_timeout: Duration,
    ) -> Result<DocumentSource> {
        let of_queries = [
            ("Query", self.query.is_some()),
            ("TableName", self.table_name.is_some()),
            ("IdColumn", self.id_column.is_some()),
            ("JsonColumn", self.json_column.is_some()),
            ("Incremental", self.incremental.is_some()),
        ];
        let of_files = [
            ("IdKey", self.id_key.is_some()),
            ("JsonPath", self.json_path.is_some()),
            ("Encoding", self.encoding.is_some()),
        ];
        let of_both = [
            ("Collection", self.collection.is_some()),
            ("DeleteMissing", self.delete_missing == Some(false)),
        ];
        let (collection, deletes) = (given(self.collection), Deletes(self.delete_missing));
        match (given(self.connection_name), given(self.file_token)) {
            (Some(name), None) if let Some(store) = stores.documents(&name)? => {
                refuse(&[&of_queries[..], &of_files, &of_both].concat(), "a store of documents")?;
                Ok(DocumentSource::Store(store))
            }
            (Some(name), None) => {
                refuse(&of_files, "a query")?;
                let database = stores.database(&name)?;
                let table = (self.schema_name, self.table_name);
                Ok(DocumentSource::Query(Arc::new(DocumentQuery {
                    database,
                    supply: DatabaseSupply::new(stores, name, self.query, table).await?,
                    id_column: given(self.id_column),
                    json_column: given(self.json_column),
                    incremental: self.incremental,
                    collection,
                    deletes,
                    lock_timeout,
                })))
            }
            (None, Some(token)) => {
                refuse(&of_queries, "files")?;
                let token: FileToken = token.parse()?;
                let options = ReadOptions {
                    json: JsonOptions { path: given(self.json_path), ..JsonOptions::default() },
                    skips_empty: self.skip_empty_files,
                    encoding: given(self.encoding),
                    max_ratio: self.max_compression_ratio,
                    ..ReadOptions::default()
                };
                Ok(DocumentSource::Files(Arc::new(DocumentFiles {
                    store: stores.files(&token)?,
                    token,
                    options,
                    id_key: given(self.id_key),
                    collection,
                    deletes,
                })))
            }
            _ => Err(invalid("Source needs either ConnectionName or FileToken")),
        }
    }
}

impl DocumentSource {
    /// A query takes a connection here, and again for a list of ids and for the first `load()`, and holds none in between.
    ///
    /// With `last_only`, files and queries give no document that a later one of its id replaces, as a store never does.
    pub(crate) async fn feed(&self, start: Start, last_only: bool) -> Result<Box<dyn Feed>> {
        match self {
            Self::Files(files) => files.clone().feed(start, last_only).await,
            Self::Query(query) => query.clone().feed(start, last_only).await,
            Self::Store(store) => store.feed(start).await,
        }
    }
}

/// `DeleteMissing`, as it was given.
#[derive(Clone, Copy)]
struct Deletes(Option<bool>);

impl Deletes {
    fn are_on(self) -> bool {
        self.0 != Some(false)
    }

    /// A task that is handed one day's documents after the other must not delete those of the day before unasked.
    fn check_same(self, what: &str, earlier: Option<&str>, now: &str) -> Result<()> {
        if self.0.is_some() || earlier.is_none_or(|earlier| earlier == now) {
            return Ok(());
        }
        Err(invalid(format!("the last run of this task had other {what}")).and(
            "Set Source.DeleteMissing to false to keep the rows of the documents that it read, \
             or to true to delete the rows of those that this source lacks",
        ))
    }
}

fn refuse(keys: &[(&str, bool)], source: &str) -> Result<()> {
    match keys.iter().find(|(_, is_given)| *is_given) {
        Some((key, _)) => Err(invalid(format!("Source.{key} does not go with {source}"))),
        None => Ok(()),
    }
}

fn invalid(cause: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(cause)
}

/// For a reading of every document, whatever the task wants.
fn everything() -> Start {
    Start { checkpoint: None, collections: None, max_changes: 8192, max_bytes: 1 << 20 }
}
