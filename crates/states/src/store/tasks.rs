//! Tasks that wait for a worker or that one holds, and the notes that workers leave.

use asl::ThreadId;

use super::{ExecutionId, Result, Transaction};

pub(crate) type TaskId = i64;
pub(crate) type Secret = [u8; 32];

pub(crate) struct OfferedTask {
    pub(crate) id: TaskId,
    pub(crate) execution: ExecutionId,
    pub(crate) execution_name: String,
    pub(crate) thread: ThreadId,
    pub(crate) key: String,
    pub(crate) state: String,
    pub(crate) input: String,
    pub(crate) note: Option<String>,
}

pub(crate) struct HeldTask {
    pub(crate) execution: ExecutionId,
    pub(crate) thread: ThreadId,
    pub(crate) key: String,
    pub(crate) activity: String,
    pub(crate) secret: Secret,
}

impl Transaction<'_> {
    pub(crate) fn add_task(&self, execution: ExecutionId, task: &asl::Task) -> Result<()> {
        self.execute(
            "INSERT INTO tasks (execution, thread, activity, key, state, input) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            &[&execution, &task.thread.0, &task.activity, &task.key, &task.state, &task.input],
        )
    }

    /// With a secret the task is held by a worker; without one it is on offer.
    pub(crate) fn set_task_secret(&self, id: TaskId, secret: Option<&Secret>) -> Result<()> {
        self.execute(
            "UPDATE tasks SET secret = ?2 WHERE id = ?1",
            &[&id, &secret.map(Secret::as_slice)],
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
                          (SELECT note FROM notes n WHERE n.execution = t.execution AND n.task_key = t.key)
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
            })
        })
    }

    /// `None` unless a worker holds the task.
    pub(crate) fn held_task(&self, id: TaskId) -> Result<Option<HeldTask>> {
        let sql = "SELECT execution, thread, key, activity, secret FROM tasks WHERE id = ?1 AND secret IS NOT NULL";
        self.optional(sql, &[&id], |row| {
            Ok(HeldTask {
                execution: row.take()?,
                thread: ThreadId(row.take()?),
                key: row.take()?,
                activity: row.take()?,
                secret: row.take::<Vec<u8>>()?.as_slice().try_into()?,
            })
        })
    }
}
