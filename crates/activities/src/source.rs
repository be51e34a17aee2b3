//! The keys that say where rows come from: a query, a table or files.

use std::num::NonZeroUsize;
use std::time::Duration;

use formats::export::{Restore, published};
use formats::{FileSource, Format, JsonOptions, ReadOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use stores::{ErrorKind, FileToken, Result, Selection, Session, Source, Stores, TableName};

use crate::export::require_committed;
use crate::query::{QueryInput, given};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct SourceInput {
    /// The database store to read. It wins over `FileToken`.
    connection_name: Option<String>,
    /// The query to read. Give this or `TableName`.
    query: Option<QueryInput>,
    /// The schema of `TableName`.
    schema_name: Option<String>,
    /// A table or view to read whole.
    table_name: Option<String>,
    /// Read only the rows that changed since the last run. It needs `MergeKeys`.
    pub(crate) incremental: Option<Incremental>,
    /// A file, a pattern such as `sftp://inbox/orders-*.csv`, or an export's folder.
    file_token: Option<String>,
    /// The path of a file that lies in a `file` store. `FileToken` wins over it.
    file_name: Option<String>,
    /// The files' format. Without it, their content and extension tell, and else it is `Csv`.
    format: Option<Format>,
    /// The character between the fields of CSV. Without it, the file shows it.
    separator: Option<String>,
    /// Whether CSV or a sheet starts with the columns' names. Without it, the file shows it.
    headers: Option<bool>,
    /// The number of the header's row, from 1, where that cannot be seen.
    header_row: Option<NonZeroUsize>,
    /// The keys that lead to the rows in JSON, such as `data` or `$.result.items`.
    json_path: Option<String>,
    /// Whether a file with nothing in it is skipped. Without it, only where the load removes no rows.
    skip_empty_files: Option<bool>,
    /// Whether rows such as `Total,,1234` are skipped or loaded. Without it, a file that ends in one, or has subtotals, is refused.
    skip_totals: Option<bool>,
    /// The culture in which numbers and dates are written, such as `fr-BE`.
    culture_name: Option<String>,
    /// The encoding of text, such as `windows-1252`. Without it, UTF-8 or what a byte-order mark says.
    encoding: Option<String>,
    /// The sheet of a workbook.
    sheet: Option<String>,
    /// How many times its size a compressed file may grow (500).
    max_compression_ratio: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Incremental {
    /// A timestamp, date or number that rises whenever a row changes.
    pub(crate) column: String,
    /// How far before the watermark to start: seconds for times (3600), else units (1000). Required where open transactions cannot be seen.
    pub(crate) overlap: Option<u32>,
    /// Read everything this time, and set a new watermark.
    #[serde(default)]
    pub(crate) reset: bool,
}

/// Where rows come from.
pub(crate) enum Supply {
    Database(DatabaseSupply),
    Files(FileSupply),
}

pub(crate) struct DatabaseSupply {
    pub(crate) store: String,
    pub(crate) selection: Selection,
    /// Words that place an error in the source.
    place: String,
}

pub(crate) struct FileSupply {
    pub(crate) token: FileToken,
    pub(crate) options: Box<ReadOptions>,
}

impl SourceInput {
    /// Checks the keys, and reads the query's file if there is one.
    pub(crate) async fn resolve(self, stores: &Stores) -> Result<Supply> {
        let invalid = |cause| Err(ErrorKind::InvalidInput.because(cause));
        let token =
            match (given(self.connection_name), given(self.file_token), given(self.file_name)) {
                (Some(store), ..) => {
                    let table = (self.schema_name, self.table_name);
                    let supply = DatabaseSupply::new(stores, store, self.query, table).await?;
                    return Ok(Supply::Database(supply));
                }
                (None, Some(token), _) => token.parse()?,
                (None, None, Some(path)) => stores.token_of(&path)?,
                (None, None, None) => return invalid("Source needs ConnectionName or FileToken"),
            };
        if self.header_row.is_some() && self.headers == Some(false) {
            return invalid("HeaderRow names a header, and Headers says that there is none");
        }
        let options = ReadOptions {
            format: self.format,
            // beVault writes NUL for a separator that was left out.
            separator: self.separator.filter(|separator| !matches!(separator.as_str(), "" | "\0")),
            headers: self.headers,
            header_row: self.header_row.map(NonZeroUsize::get),
            json: JsonOptions { path: given(self.json_path), ..JsonOptions::default() },
            skips_empty: self.skip_empty_files,
            skips_totals: self.skip_totals,
            culture: given(self.culture_name),
            encoding: given(self.encoding),
            sheet: given(self.sheet),
            max_ratio: self.max_compression_ratio,
            ..ReadOptions::default()
        };
        Ok(Supply::Files(FileSupply { token, options: options.into() }))
    }
}

impl DatabaseSupply {
    /// Reads the query's file if there is one.
    pub(crate) async fn new(
        stores: &Stores,
        store: String,
        query: Option<QueryInput>,
        (schema, table): (Option<String>, Option<String>),
    ) -> Result<Self> {
        let (selection, what) = match (query, given(table)) {
            (Some(query), None) => {
                let (query, what) = query.read(stores).await?;
                (Selection::Query(query), what)
            }
            (None, Some(table)) => {
                (Selection::Table(TableName { schema: given(schema), table }), "table".to_owned())
            }
            _ => {
                let cause = "Source needs either Query or TableName";
                return Err(ErrorKind::InvalidInput.because(cause));
            }
        };
        let place = format!("source {what} on store '{store}'");
        Ok(Self { store, selection, place })
    }

    pub(crate) async fn open(
        &self,
        session: Box<dyn Session>,
        lock_timeout: Duration,
    ) -> Result<Box<dyn Source>> {
        session.select(&self.selection, lock_timeout).await.map_err(|error| error.at(&self.place))
    }
}

impl FileSupply {
    pub(crate) async fn open(self, stores: &Stores) -> Result<Box<dyn Source>> {
        let store = stores.files(&self.token)?;
        if let Some(export) = Restore::find(&store, &self.token).await? {
            require_committed(stores, export.unended()).await?;
            return Ok(Box::new(export));
        }
        let (files, unended) = published(store, &self.token).await?;
        require_committed(stores, &unended).await?;
        Ok(Box::new(FileSource::open(files, *self.options).await?))
    }
}
