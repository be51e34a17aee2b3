//! The times that executions were resumed.

use asl::Millis;
use protocol::ExecutionStatus;

use super::{ExecutionId, Result, Transaction};

impl Transaction<'_> {
    /// How often an execution was redriven, and when last.
    pub(crate) fn redrives(&self, id: ExecutionId) -> Result<(u32, Option<Millis>)> {
        let sql = "SELECT count(*), max(time) FROM redrives WHERE execution = ?1";
        self.one(sql, &[&id], |row| Ok((row.take()?, row.take()?)))
    }

    /// When the execution was last redriven by a call with this token.
    pub(crate) fn redrive_with_token(
        &self,
        id: ExecutionId,
        client_token: Option<&str>,
    ) -> Result<Option<Millis>> {
        let sql = "SELECT max(time) FROM redrives WHERE execution = ?1 AND client_token = ?2";
        self.value(sql, &[&id, &client_token])
    }

    /// Makes an ended execution a running one.
    pub(crate) fn reopen_execution(
        &self,
        id: ExecutionId,
        client_token: Option<&str>,
    ) -> Result<()> {
        let number = self.redrives(id)?.0 + 1;
        self.execute(
            "INSERT INTO redrives (execution, number, time, client_token) VALUES (?1, ?2, ?3, ?4)",
            &[&id, &number, &self.now, &client_token],
        )?;
        self.execute("DELETE FROM endings WHERE execution = ?1", &[&id])?;
        self.set_status(id, ExecutionStatus::Running, None)
    }
}
