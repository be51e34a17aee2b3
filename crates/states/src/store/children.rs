//! Which execution started which, and who waits.

use asl::ThreadId;

use super::{ExecutionId, Result, Transaction, database::Row};

impl Transaction<'_> {
    /// `waiting` is the parent's thread, if it waits for the end.
    pub(crate) fn add_child(
        &self,
        child: ExecutionId,
        parent: ExecutionId,
        depth: u32,
        waiting: Option<&ThreadId>,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO children (execution, parent, depth, thread) VALUES (?1, ?2, ?3, ?4)",
            &[&child, &parent, &depth, &waiting.map(|thread| &thread.0)],
        )
    }

    /// How many ancestors an execution has.
    pub(crate) fn depth(&self, id: ExecutionId) -> Result<u32> {
        let sql = "SELECT depth FROM children WHERE execution = ?1";
        Ok(self.optional(sql, &[&id], Row::take)?.unwrap_or(0))
    }

    /// The machine and the name of the execution that started this one, if it is still stored.
    pub(crate) fn parent(&self, id: ExecutionId) -> Result<Option<(String, String)>> {
        let sql = "SELECT machine, name FROM executions
                   WHERE id = (SELECT parent FROM children WHERE execution = ?1)";
        self.optional(sql, &[&id], |row| Ok((row.take()?, row.take()?)))
    }

    /// The execution and the thread that wait for a child.
    pub(crate) fn waiting_parent(
        &self,
        id: ExecutionId,
    ) -> Result<Option<(ExecutionId, ThreadId)>> {
        let sql = "SELECT parent, thread FROM children WHERE execution = ?1";
        let found =
            self.optional(sql, &[&id], |row| Ok((row.take()?, row.take::<Option<_>>()?)))?;
        Ok(found.and_then(|(parent, thread)| Some((parent, ThreadId(thread?)))))
    }

    /// Ends a thread's wait, and gives the child that it waited for.
    pub(crate) fn release_child(
        &self,
        parent: ExecutionId,
        thread: &ThreadId,
    ) -> Result<Option<ExecutionId>> {
        let sql = "UPDATE children SET thread = NULL WHERE parent = ?1 AND thread = ?2 RETURNING execution";
        self.optional(sql, &[&parent, &thread.0], Row::take)
    }
}
