//! Tasks that wait for a worker, and the notes that workers leave.

use asl::{Millis, ThreadId};

use super::{ExecutionId, Result, Transaction};

pub(crate) type TaskId = i64;
pub(crate) type Secret = [u8; 32];

pub(crate) struct OfferedTask {
    pub(crate) id: TaskId,
    pub(crate) execution: ExecutionId,
    pub(crate) execution_name: String,
    pub(crate) execution_unique_id: String,
    pub(crate) thread: ThreadId,
    pub(crate) key: String,
    pub(crate) state: String,
    pub(crate) input: String,
    pub(crate) note: Option<String>,
    /// The id of the worker from which it was last taken back, and when.
    pub(crate) returned: Option<(String, Millis)>,
}

impl Transaction<'_> {
    pub(crate) fn add_task(&self, execution: ExecutionId, task: &asl::Task) -> Result<()> {
        self.execute(
            "INSERT INTO tasks (execution, thread, activity, key, state, input, scheduled_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            &[
                &execution,
                &task.thread.0,
                &task.activity,
                &task.key,
                &task.state,
                &task.input,
                &self.now,
            ],
        )
    }

    pub(crate) fn delete_task(&self, execution: ExecutionId, thread: &ThreadId) -> Result<()> {
        self.execute(
            "DELETE FROM tasks WHERE execution = ?1 AND thread = ?2",
            &[&execution, &thread.0],
        )
    }

    pub(crate) fn put_note(
        &self,
        execution: ExecutionId,
        task_key: &str,
        note: &str,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO notes (execution, task_key, note) VALUES (?1, ?2, ?3)
             ON CONFLICT (execution, task_key) DO UPDATE SET note = excluded.note",
            &[&execution, &task_key, &note],
        )
    }

    pub(crate) fn has_offer(&self, activity: &str) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM tasks WHERE activity = ?1 AND secret IS NULL)",
            &[&activity],
        )
    }

    /// The oldest task of the activity that no worker holds.
    pub(crate) fn next_task(&self, activity: &str) -> Result<Option<OfferedTask>> {
        let sql = "SELECT id, execution, (SELECT name FROM executions e WHERE e.id = t.execution), thread, key, state, input,
                          (SELECT note FROM notes n WHERE n.execution = t.execution AND n.task_key = t.key),
                          worker_id, returned_at, (SELECT unique_id FROM executions e WHERE e.id = t.execution)
                   FROM tasks t WHERE activity = ?1 AND secret IS NULL ORDER BY id LIMIT 1";
        self.optional(sql, &[&activity], |row| {
            Ok(OfferedTask {
                id: row.take()?,
                execution: row.take()?,
                execution_name: row.take()?,
                thread: ThreadId(row.take()?),
                key: row.take()?,
                state: row.take()?,
                input: row.take()?,
                note: row.take()?,
                returned: Option::zip(row.take()?, row.take()?),
                execution_unique_id: row.take()?,
            })
        })
    }
}
