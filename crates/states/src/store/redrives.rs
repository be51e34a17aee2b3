//! The times that executions were resumed.

use asl::Millis;

use super::{ExecutionId, Result, Transaction};

impl Transaction<'_> {
    /// How often an execution was redriven, and when last.
    pub(crate) fn redrives(&self, id: ExecutionId) -> Result<(u32, Option<Millis>)> {
        let sql = "SELECT count(*), max(time) FROM redrives WHERE execution = ?1";
        self.one(sql, &[&id], |row| Ok((row.take()?, row.take()?)))
    }
}
