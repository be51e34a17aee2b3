//! The writing side of a load.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use rows::{Batch, LogicalType};
use serde::{Deserialize, Serialize};

use crate::{
    ChunkStream, Column, DeclaredType, Dialect, Error, ErrorKind, Progress, Result, Source,
    TableName, Transfer, Workspace,
};

/// The table, in each schema that loads write, which holds their records.
pub const RECORDS: &str = "_transload_records";
/// The table that holds what `DocumentEtl` has written for each document.
pub const DOCUMENTS: &str = "_transload_documents";

/// Changes that others see all at once, after `commit`, or never.
///
/// After an error it can only be dropped.
#[async_trait]
pub trait Transaction: Send {
    /// The SQL of its database.
    fn dialect(&self) -> Arc<dyn Dialect>;

    /// Runs one statement of our own, and gives the number of rows that it changed or selected.
    /// A definition commits at once unless [`Dialect::has_transactional_ddl`].
    async fn execute(&mut self, sql: &str) -> Result<u64>;

    /// Reads these columns of a table, by index, with what this transaction has written.
    async fn read<'a>(&'a mut self, _table: &Table, _columns: &[usize]) -> Result<ChunkStream<'a>> {
        Err(ErrorKind::InvalidInput.because("this store cannot read back what it was given"))
    }

    /// Holds a key until the transaction ends. Gives false only when it yields to a rival.
    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool>;

    /// Finds a table by its exact name, else by the one name that differs only in case, and locks it.
    async fn table(&mut self, name: &TableName, access: Access) -> Result<Option<Table>>;

    /// The error for a table that `table` has not found.
    fn missing(&self, name: &TableName) -> Error {
        name.missing()
    }

    /// Brings a database into being that is only created with its first table. Claims hold from then on.
    async fn prepare_to_create(&mut self) -> Result<()> {
        Ok(())
    }

    /// Creates a table, and its schema if need be, with `keys` as its primary key. Gives notes for the user.
    async fn create_table(
        &mut self,
        name: &TableName,
        columns: &[NewColumn],
        keys: &[String],
    ) -> Result<Vec<String>>;

    /// Adds columns to a table while the source is open. Gives notes for the user.
    async fn add_columns(
        &mut self,
        table: &Table,
        columns: &[NewColumn],
        source: &mut dyn Source,
    ) -> Result<Vec<String>>;

    /// Prepares a load. The table does not change before the first row is written or the writer finishes.
    async fn writer<'a>(
        &'a mut self,
        load: &'a Load,
        source: &mut dyn Source,
    ) -> Result<Box<dyn TableWriter + 'a>>;

    /// Deletes the rows, called `t`, that meet a condition, and gives their number. Like a load, it fails rather than
    /// change another table. `hint` is empty or the [`Dialect::recompile_hint`].
    async fn delete(&mut self, table: &Table, condition: &str, hint: &str) -> Result<u64>;

    /// Stands in for a `TRUNCATE` that would commit. It fails rather than change another table, or set off a trigger.
    async fn delete_as_truncate(&mut self, _table: &Table) -> Result<()> {
        Err(ErrorKind::InvalidInput.because("this store cannot run a TRUNCATE as a DELETE"))
    }

    /// Whether the table has any row.
    async fn has_rows(&mut self, table: &Table) -> Result<bool> {
        Ok(self.generation(table).await?.is_some())
    }

    /// `None` while the table has no rows.
    async fn generation(&mut self, table: &Table) -> Result<Option<Generation>>;

    /// Counts the rows of a merge's table, unless its generation is sure to change when it is truncated.
    /// `watermark` is one of its columns, by index, and a value in the source's spelling.
    async fn census(
        &mut self,
        _load: &Load,
        _watermark: Option<(usize, &str)>,
    ) -> Result<Option<Census>> {
        Ok(None)
    }

    /// What an earlier load recorded about the table. Fails if records cannot be kept for it.
    async fn record(&mut self, table: &Table, kind: &str, key: &str) -> Result<Option<String>>;

    /// Records JSON about the table, which commits with its rows.
    async fn keep_record(&mut self, table: &Table, kind: &str, key: &str, json: &str)
    -> Result<()>;

    /// Deletes the table's records of one kind, if there are any.
    async fn forget_records(&mut self, table: &Table, kind: &str) -> Result<()>;

    /// Text by which another transaction can learn whether this one committed. It needs no table.
    async fn receipt(&mut self) -> Result<String>;

    /// How the transaction with this receipt ended. If it is still open, it is ended first.
    async fn outcome(&mut self, receipt: &str) -> Result<Outcome>;

    /// The same transaction with more to it, if the engine has that.
    fn into_workspace(self: Box<Self>) -> Option<Box<dyn Workspace>> {
        None
    }

    /// Makes the changes durable. After a `ConnectionFailed` error, only the receipt tells whether it did.
    async fn commit(self: Box<Self>) -> Result<()>;
}

/// Writes the rows of one load. It is finished even when there are none.
#[async_trait]
pub trait TableWriter: Send {
    /// Takes all rows in the engine's own format, or gives `None` without having read any.
    async fn take_directly(
        &mut self,
        source: &mut dyn Source,
        progress: &Progress,
    ) -> Result<Option<Transfer>>;

    /// Writes rows that have the types of the load's table columns. A fault may show only later.
    /// If it is of one row, its cause starts with `row` and its number in the load, from 1.
    async fn write(&mut self, batch: Batch) -> Result<()>;

    /// Writes all of these rows, or none and says why. It is not mixed with `write`.
    async fn try_write(&mut self, batch: Batch) -> Result<Option<Error>>;

    /// Completes the load.
    async fn finish(self: Box<Self>) -> Result<Loaded>;
}

/// For a table and each of its partitions, by name, text that changes when it is truncated or created anew.
pub type Generation = BTreeMap<String, String>;

/// What shows that a table has lost rows, or has been given older ones. Records hold it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    /// All its rows.
    pub rows: u64,
    /// Those at or past the watermark.
    pub recent: u64,
    /// A digest of its lowest key.
    pub first: String,
}

impl Census {
    /// Whether the table may still have all that it had then.
    pub fn covers(&self, earlier: &Self) -> bool {
        self.rows >= earlier.rows && self.recent >= earlier.recent && self.first == earlier.first
    }
}

/// What to do when another transaction holds a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rival {
    /// Give up at once.
    Yield,
    /// Wait for its end, as for any lock.
    Await,
    /// End it.
    Evict,
}

/// Whom a table's lock keeps out. Readers are never among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Those who would change its definition, or replace its rows.
    Append,
    /// Also other loads that ask for this.
    InTurn,
    /// Every other writer.
    Replace,
}

/// How a transaction ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its changes are there.
    Committed,
    /// Its changes are not there, and never will be.
    RolledBack,
    /// Nobody can tell, for this reason.
    Unknown(&'static str),
}

/// A table that exists.
#[derive(Clone, Debug)]
pub struct Table {
    /// The name as the database spells it.
    pub name: TableName,
    /// The columns, in order.
    pub columns: Vec<Column>,
}

/// A column to create.
#[derive(Clone, Debug)]
pub struct NewColumn {
    /// Its name.
    pub name: String,
    /// What its values are.
    pub logical: LogicalType,
    /// The type that its source declares, which a table of the same engine takes.
    pub declared: Option<DeclaredType>,
}

impl AsRef<str> for NewColumn {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// How a source's rows go into a table.
#[derive(Clone, Debug)]
pub struct Load {
    /// The destination, from `Transaction::table`.
    pub table: Table,
    /// Pairs of a source column and the table column that it fills, by index.
    pub columns: Vec<(usize, usize)>,
    /// What becomes of the rows that are there.
    pub mode: Mode,
    /// Whether the table may get indexes once it is filled, so that its values must be stored to fit any.
    pub indexes_follow: bool,
}

impl Load {
    /// A load into a table that has its indexes.
    pub fn new(table: Table, columns: Vec<(usize, usize)>, mode: Mode) -> Self {
        Self { table, columns, mode, indexes_follow: false }
    }
}

/// What a load does with the table's rows. No mode deletes or changes a row of another table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Keeps them.
    Append,
    /// Removes them.
    Replace {
        /// Whether readers with an older snapshot must go on seeing them.
        by_delete: bool,
    },
    /// Updates those that differ. Duplicate and NULL keys in the source are an error.
    Merge {
        /// The table columns that identify a row, by index.
        keys: Vec<usize>,
        /// Whether rows that the source lacks are deleted. An empty source is then an error.
        delete_missing: bool,
    },
    /// Deletes, for each row of the source, one row that equals it in every column, if there is one.
    /// The load has all columns, generated ones too, and uses `write`.
    Remove,
    /// As a merge that adds no row.
    Update {
        /// The table columns that identify a row, by index.
        keys: Vec<usize>,
    },
    /// Deletes those that have the key of a source row. NULL keys in the source are an error.
    Delete {
        /// The table columns that identify a row, by index.
        keys: Vec<usize>,
    },
}

/// What a load did to its table.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// The rows added.
    pub inserted: u64,
    /// The rows changed.
    pub updated: u64,
    /// The rows deleted one by one. Truncated rows are not counted.
    pub deleted: u64,
    /// The rows of a merge that were new or changed, and that the table's triggers left out.
    pub skipped: u64,
    /// The source's rows that a removal found no equal for although their key is there, from 0 in rising order.
    pub changed: Vec<u64>,
    /// Given where not every row has a key: those that a removal found no equal for, counted alike, as far as the
    /// engine can name them.
    pub missed: Option<Vec<u64>>,
    /// The indexes that were built after the rows.
    pub rebuilt_indexes: usize,
    /// What a user should know.
    pub notes: Vec<String>,
}
