//! The little that differs between databases.

mod arrays;
pub(crate) mod postgres;
pub(crate) mod sqlite;
mod value;

use asl::Millis;
pub(crate) use value::{Column, Param, Row, Value};

use super::Result;

/// The start of a transaction.
pub(crate) struct Turn {
    /// By a clock that all orchestrators share.
    pub(crate) now: Millis,
    /// Whether it is certain that nobody else has written since this connection's last transaction.
    pub(crate) is_undisturbed: bool,
}

/// A connection, used by one thread that may block. Parameters are written `?1`, `?2` and so on.
///
/// Transactions run in turn, also those of different orchestrators.
pub(crate) trait Database: Send {
    fn begin(&mut self) -> Result<Turn>;
    /// Starts a transaction that needs no table, and gives its time.
    fn begin_migration(&mut self) -> Result<Millis>;
    /// A write may be held back, so that its error shows at a later call.
    fn execute(&mut self, sql: &str, params: &[&dyn Param]) -> Result<()>;
    /// As `execute` for each row of parameters. Inserts keep their order.
    ///
    /// The statement is an `INSERT` with `VALUES (?1, …)` in order, or it has `WHERE id = ?1`.
    /// No two rows may concern the same key.
    fn execute_each(&mut self, sql: &str, rows: &[&[&dyn Param]]) -> Result<()>;
    /// Sends the writes that were held back.
    fn flush(&mut self) -> Result<()>;
    fn query(&mut self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>>;
    /// Runs statements that define tables, given in SQLite's spelling.
    fn define(&mut self, script: &str) -> Result<()>;
    /// After a migration, keeps orchestrators of an older schema that still run from writing.
    fn fence(&mut self) -> Result<()> {
        Ok(())
    }
    /// Whether other orchestrators may be using the database.
    fn is_shared(&self) -> bool;
    /// Tells the other orchestrators, if the transaction commits.
    fn notify(&mut self, topic: &str) -> Result<()>;
    /// Returns once every write would survive a loss of power. After an error they may or may not have.
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self);
}
