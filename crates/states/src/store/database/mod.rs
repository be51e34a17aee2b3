//! The little that differs between databases.

pub(crate) mod postgres;
pub(crate) mod sqlite;
mod value;

use asl::Millis;
pub(crate) use value::{Column, Param, Row, Value};

use super::Result;

/// A connection, used by one thread that may block. Parameters are written `?1`, `?2` and so on.
///
/// Transactions run in turn, also those of different orchestrators.
pub(crate) trait Database: Send {
    /// Starts a transaction, and gives the time by a clock that all orchestrators share.
    fn begin(&mut self) -> Result<Millis>;
    /// A write may be held back, so that its error shows at a later call.
    fn execute(&mut self, sql: &str, params: &[&dyn Param]) -> Result<()>;
    fn query(&mut self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>>;
    /// Runs statements that define tables, given in SQLite's spelling.
    fn define(&mut self, script: &str) -> Result<()>;
    /// Whether other orchestrators may be using the database.
    fn is_shared(&self) -> bool;
    /// Tells the other orchestrators, if the transaction commits.
    fn notify(&mut self, topic: &str) -> Result<()>;
    /// Returns once every write would survive a loss of power. After an error they may or may not have.
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);
}
