//! The traits of stores that hold tables.
//!
//! Dropping a session, a source or a transaction at any point cancels its statement on the server, rolls back
//! and discards the connection. That is how tasks are cancelled.

use std::any::Any;
use std::fmt;

use async_trait::async_trait;

use crate::{Progress, Result};

/// A database, behind a pool of connections.
#[async_trait]
pub trait Database: Send + Sync {
    /// Waits for a connection. Callers that need several databases connect in the order of the stores' names.
    async fn connect(&self) -> Result<Box<dyn Session>>;

    /// Waits for two connections, in a way that cannot deadlock with other callers however small the pool is.
    async fn connect_twice(&self) -> Result<[Box<dyn Session>; 2]>;

    /// Succeeds when the server accepts a login now, also while the pool is in full use.
    async fn check(&self) -> Result<()>;

    /// Waits, for a bounded time, until the statements of dropped sessions have been cancelled.
    async fn close(&self);
}

/// One connection, not yet put to a use.
#[async_trait]
pub trait Session: Send {
    /// Learns the columns of a selection. No row is read yet.
    async fn select(self: Box<Self>, selection: &Selection) -> Result<Box<dyn Source>>;

    /// Starts a transaction to write in.
    async fn begin(self: Box<Self>) -> Result<Box<dyn Transaction>>;
}

/// Rows waiting to be read, once, from one snapshot.
pub trait Source: Any + Send {
    /// The columns, in order.
    fn columns(&self) -> &[Column];

    /// The store's own estimate of the row count, where it costs nothing.
    fn expected_rows(&self) -> Option<u64>;
}

/// Changes that others see all at once, after `commit`, or never.
#[async_trait]
pub trait Transaction: Send {
    /// Finds a table by its exact name, else by the one name that differs only in case.
    async fn table(&mut self, name: &TableName) -> Result<Table>;

    /// Writes every row of the source. After an error the transaction can only be dropped.
    async fn load(
        &mut self,
        load: &Load,
        source: Box<dyn Source>,
        progress: &Progress,
    ) -> Result<Loaded>;

    /// Makes the changes durable.
    async fn commit(self: Box<Self>) -> Result<()>;
}

/// A table's name as the user gave it. Drivers always quote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    /// The schema, or `None` for the connection's default.
    pub schema: Option<String>,
    /// The table.
    pub table: String,
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.table),
            None => f.write_str(&self.table),
        }
    }
}

/// What to read.
#[derive(Clone, Debug)]
pub enum Selection {
    /// A whole table or view.
    Table(TableName),
    /// The rows of a script's last statement.
    Query(Query),
}

/// SQL as the user wrote it.
#[derive(Clone, Debug)]
pub struct Query {
    /// One or more statements.
    pub text: String,
    /// The values of its `@name` parameters.
    pub params: Vec<(String, Param)>,
}

/// A parameter's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Param {
    /// SQL NULL.
    Null,
    /// A boolean.
    Bool(bool),
    /// A decimal, in JSON's spelling so that no digit is lost.
    Number(serde_json::Number),
    /// Text, which the server reads as whatever type its place needs.
    Text(String),
}

/// A column of a source or a table.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name, in its own case.
    pub name: String,
    /// Whether the table computes it, so that it cannot be written.
    pub generated: bool,
}

/// A table that exists.
#[derive(Clone, Debug)]
pub struct Table {
    /// The name as the database spells it.
    pub name: TableName,
    /// The columns, in order.
    pub columns: Vec<Column>,
}

/// How a source's rows go into a table.
#[derive(Clone, Debug)]
pub struct Load {
    /// The destination, from `Transaction::table`.
    pub table: Table,
    /// Pairs of a source column and the table column that it fills, by index.
    pub columns: Vec<(usize, usize)>,
    /// Whether the table's present rows go.
    pub replace: bool,
}

/// What a load did.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The rows written.
    pub rows: u64,
    /// The way that they took.
    pub route: &'static str,
}
