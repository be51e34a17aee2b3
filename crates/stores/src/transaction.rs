//! The writing side of a load.

use async_trait::async_trait;

use crate::{Column, Progress, Result, Source, TableName};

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
