//! What a task has written for each document, in a table beside its rows that commits with them.
//!
//! It tells a changed document from one that is only read again, and holds the spelling of the id in the rows.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use rows::{Batch, ColumnBuilder, LogicalType, Value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stores::documents::folded;
use stores::{
    Access, DOCUMENTS, Database, Dialect, Error, ErrorKind, NewColumn, Progress, Query, Result,
    Rival, Selection, Table, TableName, Transaction, Wanted,
};
use twox_hash::XxHash64;

use super::statements::{self, LIST_ITEMS};
use super::targets::Targets;

const COLUMNS: [(&str, LogicalType); 5] = [
    ("task", LogicalType::Int64),
    ("hash", LogicalType::Int64),
    ("id", LogicalType::TEXT),
    ("entry", LogicalType::TEXT),
    ("is_watched", LogicalType::Int16),
];
/// How many lists of hashes one lookup has.
const LISTS: usize = 9;

/// The version of the task's state covers this form too.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Entry {
    #[serde(skip)]
    pub(super) id: String,
    #[serde(rename = "in", skip_serializing_if = "Option::is_none")]
    pub(super) collection: Option<String>,
    /// The digest of the text that the rows were made of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<u64>,
    /// The task's epoch at that time.
    pub(super) epoch: u32,
    /// The tables that have rows of it, by their slots in the task's state, each with the number of rows.
    pub(super) rows: Vec<(usize, u64)>,
    /// The documents that its scripts read, each with its digest if it existed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) loaded: Vec<(String, Option<u64>)>,
    /// The digest of a text that was rejected since, and is to be tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rejected: Option<u64>,
}

pub(super) fn digest(text: &str) -> u64 {
    XxHash64::oneshot(0, text.as_bytes())
}

/// Hashes the ids of one task.
#[derive(Clone, Copy)]
pub(super) struct Hasher {
    task: i64,
    ignores_case: bool,
}

impl Hasher {
    pub(super) fn new(task: &str, ignores_case: bool) -> Self {
        Self { task: number(Sha256::new_with_prefix(task)), ignores_case }
    }

    pub(super) fn of(self, id: &str) -> i64 {
        let id = if self.ignores_case { folded(id) } else { id.into() };
        number(Sha256::new().chain_update(self.task.to_be_bytes()).chain_update(&*id))
    }

    pub(super) fn is_same(self, one: &str, other: &str) -> bool {
        one == other || (self.ignores_case && folded(one) == folded(other))
    }

    /// For two ids of one hash.
    pub(super) fn require_same(self, one: &str, other: &str) -> Result<()> {
        let cause =
            || format!("the ids {one} and {other} have one hash in this task: rename the task");
        self.is_same(one, other).then_some(()).ok_or_else(|| ErrorKind::Unhandled.because(cause()))
    }
}

/// Never negative, since the lowest integer is no literal in SQL.
fn number(digest: Sha256) -> i64 {
    digest.finalize()[..8].iter().fold(0, |all, byte| all << 8 | i64::from(*byte)) & i64::MAX
}

pub(super) struct Ledger {
    pub(super) table: Table,
    task: i64,
    dialect: Arc<dyn Dialect>,
    database: Arc<dyn Database>,
    lock_timeout: Duration,
}

impl Ledger {
    /// Finds or creates the table, in the first of the tables' schemas. Other tasks wait here until the commit.
    pub(super) async fn provide(
        transaction: &mut dyn Transaction,
        (database, lock_timeout): (Arc<dyn Database>, Duration),
        task: &str,
        targets: &Targets,
    ) -> Result<Self> {
        let schemas = targets.tables.iter().map(|target| target.table.name.schema.clone());
        let name = TableName { schema: schemas.min().flatten(), table: DOCUMENTS.to_owned() };
        transaction.claim(DOCUMENTS, Rival::Await).await?;
        let mut table = transaction.table(&name, Access::Append).await?;
        if table.is_none() {
            let columns = COLUMNS.map(|(name, logical)| NewColumn {
                name: name.to_owned(),
                logical,
                declared: None,
            });
            let keys = ["task", "hash"].map(str::to_owned);
            let created = transaction.create_table(&name, &columns, &keys).await;
            created.map_err(|error| error.at(format!("creating {name}")))?;
            table = transaction.table(&name, Access::Append).await?;
        }
        let table = table.ok_or_else(|| name.missing())?;
        let names = table.columns.iter().map(|column| column.name.to_lowercase());
        if !names.eq(COLUMNS.map(|(name, _)| name)) {
            return Err(damaged());
        }
        let (task, dialect) = (number(Sha256::new_with_prefix(task)), transaction.dialect());
        Ok(Self { table, task, dialect, database, lock_timeout })
    }

    /// The rows of this task that meet a condition, from `FROM` on.
    fn rows(&self, condition: &str) -> String {
        let (table, task) = (self.dialect.table(&self.table.name), self.column(0));
        format!("FROM {table} WHERE {task} = {} AND ({condition})", self.task)
    }

    fn column(&self, index: usize) -> String {
        self.dialect.identifier(&self.table.columns[index].name)
    }

    fn among(&self, hashes: &[i64]) -> String {
        let hashes: Vec<_> = hashes.iter().map(i64::to_string).collect();
        format!("{} IN ({})", self.column(1), hashes.join(", "))
    }

    pub(super) async fn has_entries(&self, transaction: &mut dyn Transaction) -> Result<bool> {
        let (hash, all) = (self.column(1), self.rows("1 = 1"));
        let first = self.rows(&format!("{hash} = (SELECT MIN({hash}) {all})"));
        Ok(transaction.execute(&format!("SELECT 1 {first}")).await? > 0)
    }

    pub(super) async fn clear(&self, transaction: &mut dyn Transaction) -> Result<()> {
        transaction.execute(&format!("DELETE {}", self.rows("1 = 1"))).await.map(drop)
    }

    /// The committed entries with these hashes.
    pub(super) async fn look_up(&self, hashes: &[i64]) -> Result<HashMap<i64, Entry>> {
        let mut entries = HashMap::new();
        for some in hashes.chunks(LISTS * LIST_ITEMS) {
            // Not every planner takes an index for lists that are joined by OR.
            let lists = some.chunks(LIST_ITEMS).map(|list| self.selection(&self.among(list)));
            entries.extend(self.select(lists.collect::<Vec<_>>().join(" UNION ALL ")).await?);
        }
        Ok(entries)
    }

    /// The committed entries in a range of hashes: all, or those that were rejected or have read other documents.
    pub(super) async fn page(
        &self,
        hashes: RangeInclusive<i64>,
        only_watched: bool,
    ) -> Result<Vec<(i64, Entry)>> {
        let mut condition =
            format!("{} BETWEEN {} AND {}", self.column(1), hashes.start(), hashes.end());
        if only_watched {
            condition += &format!(" AND {} = 1", self.column(4));
        }
        self.select(self.selection(&condition)).await
    }

    fn selection(&self, condition: &str) -> String {
        let columns = [1, 2, 3].map(|index| self.column(index)).join(", ");
        format!("SELECT {columns} {}", self.rows(condition))
    }

    async fn select(&self, text: String) -> Result<Vec<(i64, Entry)>> {
        let query = Selection::Query(Query { text, params: Vec::new() });
        let mut source = self.database.connect().await?.select(&query, self.lock_timeout).await?;
        let (wanted, progress) = (Wanted::all(source.columns()), Progress::default());
        let mut entries = Vec::new();
        let mut chunks = source.read(&wanted, &progress).await?;
        while let Some(chunk) = chunks.try_next().await? {
            for row in 0..chunk.batch.len() {
                entries.push(read(&chunk.batch, row).ok_or_else(damaged)?);
            }
        }
        drop(chunks);
        source.finish().await.map(|()| entries)
    }

    /// Removes the entries with the `old` hashes, and adds the `new` ones.
    pub(super) async fn replace(
        &self,
        transaction: &mut dyn Transaction,
        old: &[i64],
        new: Batch,
    ) -> Result<()> {
        for some in old.chunks(LIST_ITEMS) {
            transaction.execute(&format!("DELETE {}", self.rows(&self.among(some)))).await?;
        }
        if new.is_empty() {
            return Ok(());
        }
        let columns: Vec<_> = (0..COLUMNS.len()).collect();
        statements::append(transaction, &self.table, &columns, vec![new]).await
    }

    /// The rows for entries.
    pub(super) fn batch(&self, mut entries: Vec<(i64, Entry)>) -> Result<Batch> {
        // An index takes them faster in its own order.
        entries.sort_unstable_by_key(|(hash, _)| *hash);
        let mut columns =
            COLUMNS.map(|(_, logical)| ColumnBuilder::new(&logical, entries.len(), 0));
        for (hash, entry) in &entries {
            let json = serde_json::to_string(entry).map_err(|_| damaged())?;
            let is_watched = entry.rejected.is_some() || !entry.loaded.is_empty();
            let values = [
                Value::Integer(self.task),
                Value::Integer(*hash),
                Value::Text(&entry.id),
                Value::Text(&json),
                Value::Integer(is_watched.into()),
            ];
            columns.iter_mut().zip(values).for_each(|(column, value)| column.push(Some(value)));
        }
        let batch = Batch::new(entries.len(), columns.map(ColumnBuilder::finish));
        let types: Vec<_> =
            self.table.columns.iter().map(|column| column.logical.clone()).collect();
        let (batch, flaws) = stores::Chunk::from(batch).cast(&types)?;
        match flaws.first() {
            None => Ok(batch),
            Some(flaw) => Err(ErrorKind::QueryFailed
                .because(flaw.explain(&self.table.columns))
                .at(format!("keeping document {} in {DOCUMENTS}", entries[flaw.row].1.id))),
        }
    }
}

fn read(batch: &Batch, row: usize) -> Option<(i64, Entry)> {
    let entry = serde_json::from_str(&batch.text(row, 2)?).ok()?;
    Some((batch.text(row, 0)?.parse().ok()?, Entry { id: batch.text(row, 1)?, ..entry }))
}

fn damaged() -> Error {
    ErrorKind::QueryFailed.because(format!("{DOCUMENTS} is not as Transload left it"))
}
