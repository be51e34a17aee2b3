//! The reading side of a load.

use std::any::Any;

use crate::{Query, TableName};

/// Rows waiting to be read, once, from one snapshot.
pub trait Source: Any + Send {
    /// The columns, in order.
    fn columns(&self) -> &[Column];

    /// The store's own estimate of the row count, where it costs nothing.
    fn expected_rows(&self) -> Option<u64>;
}

/// What to read.
#[derive(Clone, Debug)]
pub enum Selection {
    /// A whole table or view.
    Table(TableName),
    /// The rows of a script's last statement.
    Query(Query),
}

/// A column of a source or a table.
#[derive(Clone, Debug)]
pub struct Column {
    /// The name, in its own case.
    pub name: String,
    /// Whether the table computes it, so that it cannot be written.
    pub generated: bool,
}
