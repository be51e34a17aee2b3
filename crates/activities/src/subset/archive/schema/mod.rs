//! An archive as tables of a database schema, without keys, beside the table that holds its index.
//!
//! Each table has an empty column named after the run that wrote it. Only a table that the index names and that has
//! this mark is ever read or dropped.

mod reading;
mod writing;

use std::time::Duration;

use futures_util::TryStreamExt;
use rows::{Batch, LogicalType, Value};
use serde::{Deserialize, Serialize};
use stores::{Chunk, ChunkStream, Column, ErrorKind, Result, Structure, TableName};

pub(super) use self::reading::open;
pub(super) use self::writing::create;
use super::index::{self, Entry, damaged};
use crate::checksum::{Measure, Sum};

const INDEX: &str = "_transload_subset";
const MARK_PREFIX: &str = "_subset_";
const LOCK_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
struct Contents {
    /// The name of the column that marks its tables.
    mark: String,
    tables: Vec<Entry<Stored>>,
    /// The archive before it, whose tables may not all be dropped yet.
    replaced: Option<Replaced>,
}

#[derive(Serialize, Deserialize)]
struct Replaced {
    mark: String,
    tables: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    /// Its name while it is written, and until it is renamed.
    draft: String,
    table: String,
    /// The sum of its rows' hashes.
    checksum: u64,
}

fn beside(index: &TableName, table: &str) -> TableName {
    TableName { schema: index.schema.clone(), table: table.to_owned() }
}

/// The index is cut into pieces, since servers limit the size of a value.
fn index_columns() -> [Column; 2] {
    [Column::new("piece", LogicalType::Int64), Column::new("json", LogicalType::TEXT)]
}

fn check_index(columns: &[Column]) -> Result<()> {
    let own = index_columns();
    match columns.iter().map(|column| &column.name).eq(own.iter().map(|column| &column.name)) {
        true => Ok(()),
        false => Err(ErrorKind::InvalidInput
            .because(format!("its table {INDEX} is not the index of a subset"))),
    }
}

/// `None` if the index has no rows.
async fn read_index(mut chunks: ChunkStream<'_>) -> Result<Option<Contents>> {
    let (mut pieces, mut bytes) = (Vec::new(), 0);
    while let Some(Chunk { batch, .. }) = chunks.try_next().await? {
        for row in 0..batch.len() {
            let [piece, json] = [0, 1].map(|column| batch.columns()[column].get(row));
            let (Some(Value::Integer(piece)), Some(Value::Text(json))) = (piece, json) else {
                return Err(damaged(format_args!("{INDEX} has a row that no extract writes")));
            };
            bytes += json.len();
            if bytes > index::MAX_BYTES {
                return Err(damaged(format_args!("{INDEX} is larger than 128 MiB")));
            }
            pieces.push((piece, json.to_owned()));
        }
    }
    pieces.sort();
    if !pieces.iter().map(|(piece, _)| *piece).eq(0..pieces.len() as i64) {
        return Err(damaged(format_args!("{INDEX} lacks a row, or has one twice")));
    }
    let json: String = pieces.into_iter().map(|(_, json)| json).collect();
    (!json.is_empty()).then(|| index::read(json.as_bytes(), INDEX)).transpose()
}

/// Compares values in the types that they have in their source.
fn measure(table: &Structure) -> Measure {
    let types = table.columns.iter().map(|column| column.logical.clone()).collect();
    Measure { types, reads_json: false }
}

/// A chunk in other types, and its sum.
fn convert(chunk: &Chunk, measure: &Measure, to: &[Column], before: Sum) -> Result<(Batch, Sum)> {
    let types: Vec<_> = to.iter().map(|column| column.logical.clone()).collect();
    let (batch, flaws) = chunk.cast(&types)?;
    match flaws.first() {
        None => Ok((batch, before.plus(measure.chunk(chunk)?.sum))),
        Some(flaw) => Err(ErrorKind::BadData.because(format!(
            "{}, {}",
            chunk.place(flaw.row, before.rows),
            flaw.explain(to)
        ))),
    }
}
