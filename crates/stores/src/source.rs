//! The reading side of a load.

use std::any::Any;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use rows::{Batch, LogicalType};

use crate::{Progress, Query, Result, TableName};

/// Batches of about a megabyte each, or of one row that is larger.
///
/// The stream ends without an error only if every row was delivered.
pub type BatchStream<'a> = BoxStream<'a, Result<Batch>>;

/// Rows waiting to be read, once, from one snapshot that is taken when the reading starts.
#[async_trait]
pub trait Source: Any + Send {
    /// The columns, in order.
    fn columns(&self) -> &[Column];

    /// The store's own estimate of the row count, where it costs nothing.
    fn expected_rows(&self) -> Option<u64>;

    /// Text that differs whenever the rows may come from elsewhere: another server, role, query or view.
    async fn identity(&mut self) -> Result<String>;

    /// Each column's type as the engine declares it.
    async fn declared_types(&mut self) -> Result<Vec<String>>;

    /// Leaves out rows that an earlier run has read, and gives the watermark for the next run.
    ///
    /// Rows that tie with the watermark or have none are kept. The new watermark stays behind every
    /// open transaction that the store can see.
    async fn narrow(&mut self, increment: &Increment) -> Result<Watermark>;

    /// Reads the columns with these indexes.
    async fn read<'a>(
        &'a mut self,
        columns: &[usize],
        progress: &'a Progress,
    ) -> Result<BatchStream<'a>>;

    /// Keeps whatever the user's SQL changed in the source. Called once the rows are safe elsewhere.
    async fn finish(self: Box<Self>) -> Result<()>;
}

/// What to read.
#[derive(Clone, Debug)]
pub enum Selection {
    /// A whole table or view. It is an error if the role may see only some of its rows.
    Table(TableName),
    /// The rows of a script's last statement.
    Query(Query),
}

/// A column of a source or a table.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name, in its own case.
    pub name: String,
    /// What its values are.
    pub logical: LogicalType,
    /// Whether the table computes it, so that it cannot be written.
    pub generated: bool,
}

impl AsRef<str> for Column {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// Which rows are new.
#[derive(Clone, Debug)]
pub struct Increment {
    /// The index of the column that rises when a row changes.
    pub column: usize,
    /// The earlier run's watermark, or `None` to read everything.
    pub after: Option<String>,
    /// How far before it to start: seconds for times, else units. `None` takes the default.
    pub overlap: Option<u32>,
}

/// Where the next incremental run starts.
#[derive(Clone, Debug, Default)]
pub struct Watermark {
    /// A value of the column, or `None` if the next run must read everything.
    pub value: Option<String>,
    /// What a user should know about it.
    pub note: Option<String>,
}
