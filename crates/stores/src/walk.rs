//! Following foreign keys from row to row in a snapshot.
//!
//! Rows are known by ids that the engine chooses. No value of a key leaves the database, so keys of every type and
//! collation compare as they do there.

use std::any::Any;

use async_trait::async_trait;

use crate::{Error, ErrorKind, Index, Query, Result, Structure, TableName};

/// The side of a [`Snapshot`](crate::Snapshot) that finds rows by their relations. It needs no right but to select.
#[async_trait]
pub trait Walker: Send {
    /// A table's name as the catalog spells it, also if the role may not read it. A partition is refused.
    async fn find(&mut self, name: &TableName) -> Result<Option<TableName>>;

    /// All foreign keys in the database. Those of and to partitions are given as their whole table's, after its own.
    async fn references(&mut self) -> Result<Vec<Reference>>;

    /// Each table that inherits, after a table that it inherits from, directly or not.
    async fn heirs(&mut self) -> Result<Vec<(TableName, TableName)>> {
        Ok(Vec::new())
    }

    /// Which tables the catalog shows to this role, seen from this one.
    async fn sight(&mut self, _from: &TableName) -> Result<Sight> {
        Ok(Sight::Everything)
    }

    /// Prepares a table for all snapshots of this moment. Fails unless the role can read all of its rows.
    async fn admit(&mut self, table: Structure) -> Result<WalkedTable>;

    /// The most ids that one [`Tie`] or one call of [`Walker::orphans`] may have.
    fn max_ids(&self, like: &RowId) -> usize;

    /// The id of each row that is found. Only rows that are equal in every column can share an id.
    async fn search(&mut self, search: &Search<'_>) -> Result<Vec<RowId>>;

    /// How many of the tie's rows, which are children, refer to no row of `parent`.
    async fn orphans(&mut self, parent: &WalkedTable, tie: &Tie<'_>) -> Result<u64>;
}

/// What tells a row from the others of its table, for as long as the snapshot lasts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RowId {
    /// A part of the table, and a number in that part.
    Number(u32, i64),
    /// SQL that the database has spelled.
    Text(Box<str>),
}

/// A table that [`Walker::admit`] has prepared.
pub struct WalkedTable {
    /// Its definition.
    pub structure: Structure,
    /// The statement that refreshes its statistics, unless the role is known to lack the right.
    pub analysis: Option<String>,
    /// What its engine needs to know of it.
    pub layout: Box<dyn Any + Send + Sync>,
}

/// A foreign key, with the table that has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// Its name.
    pub name: String,
    /// The table whose rows refer.
    pub child: TableName,
    /// The columns that refer.
    pub columns: Vec<String>,
    /// The table that they refer to.
    pub parent: TableName,
    /// Its columns, in the same order.
    pub parent_columns: Vec<String>,
    /// Whether the last columns are periods, which overlap where the others are equal.
    pub has_period: bool,
    /// Whether the database vouches that every row has its parent.
    pub is_proven: bool,
    /// Whether a partition of the child has it, and not the whole table.
    pub is_partial: bool,
}

/// Which tables a catalog shows. Keys of the others cannot be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// All, whatever the role may read.
    Everything,
    /// All of one schema.
    Schema,
    /// Only those that were granted one by one.
    Granted,
}

/// Which rows of a table to find.
pub struct Search<'a> {
    /// The table. The rows of tables that inherit from it are not its own.
    pub table: &'a WalkedTable,
    /// The rows that they must be related to.
    pub tie: Option<Tie<'a>>,
    /// Users' conditions that they must meet, each in parentheses.
    pub filters: Vec<&'a Query>,
    /// The most to give.
    pub limit: u64,
}

/// Known rows at one end of a key.
#[derive(Clone, Copy)]
pub struct Tie<'a> {
    /// The key.
    pub key: &'a Reference,
    /// Their table.
    pub table: &'a WalkedTable,
    /// Their ids. There is at least one.
    pub rows: &'a [RowId],
    /// Whether they are at the parent's end.
    pub are_parents: bool,
}

impl Tie<'_> {
    /// The key's columns at the known end and at the other.
    pub fn columns(&self) -> (&[String], &[String]) {
        match self.are_parents {
            true => (&self.key.parent_columns, &self.key.columns),
            false => (&self.key.columns, &self.key.parent_columns),
        }
    }
}

impl Search<'_> {
    /// The error for a filter that ends its statement.
    pub fn not_one_condition() -> Error {
        ErrorKind::InvalidInput.because("a Filter must be one condition, without a semicolon")
    }
}

impl WalkedTable {
    /// The layout, as the type that its engine gave it.
    pub fn layout<T: Any>(&self) -> Result<&T> {
        let foreign = || ErrorKind::Unhandled.because("another engine has prepared the table");
        self.layout.downcast_ref().ok_or_else(foreign)
    }

    /// Whether no two rows share their values in these columns.
    pub fn is_unique_by(&self, columns: &[String]) -> bool {
        self.plain_indexes().any(|index| {
            index.unique && index.columns.iter().all(|part| columns.contains(&part.name))
        })
    }

    /// Whether an index leads straight to the rows that have given values in these columns.
    pub fn is_indexed_by(&self, columns: &[String]) -> bool {
        let leads = |index: &Index| {
            let leading = index.columns.iter().take_while(|part| columns.contains(&part.name));
            leading.count() >= columns.len()
        };
        self.is_unique_by(columns) || self.plain_indexes().any(leads)
    }

    fn plain_indexes(&self) -> impl Iterator<Item = &Index> {
        let indexes = self.structure.primary_key.iter().chain(&self.structure.indexes);
        indexes.filter(|index| index.special.is_none() && !index.columns.is_empty())
    }
}
