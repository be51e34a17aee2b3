//! The tasks of the moment, as people see them.

use asl::{Millis, ThreadId};
use protocol::TaskProgress;

use super::{ExecutionId, Result, Transaction, database::Param};

/// A task that waits for a worker or is held by one.
#[derive(Clone)]
pub(crate) struct OpenTask {
    pub(crate) machine: String,
    pub(crate) execution: String,
    pub(crate) state: String,
    pub(crate) activity: String,
    pub(crate) scheduled_at: Millis,
    /// Whether a worker holds it. The rest is `None` otherwise.
    pub(crate) is_held: bool,
    pub(crate) worker_name: Option<String>,
    /// When its worker took it or last sent a heartbeat.
    pub(crate) heard_at: Option<Millis>,
    pub(crate) progress: Option<TaskProgress>,
}

impl Transaction<'_> {
    /// The task of one of an execution's threads.
    pub(crate) fn task_of_thread(
        &self,
        id: ExecutionId,
        thread: &ThreadId,
    ) -> Result<Option<OpenTask>> {
        Ok(self.open_tasks("execution = ?1 AND thread = ?2", &[&id, &thread.0])?.pop())
    }

    /// How many tasks of an activity wait.
    pub(crate) fn queue_depth(&self, activity: &str) -> Result<u64> {
        self.value(
            "SELECT count(*) FROM tasks WHERE activity = ?1 AND secret IS NULL",
            &[&activity],
        )
    }

    /// An activity's tasks that workers hold, or else those that wait. The oldest come first.
    pub(crate) fn tasks_of_activity(
        &self,
        activity: &str,
        held: bool,
        limit: u32,
    ) -> Result<Vec<OpenTask>> {
        // Ordered by the bare id, the held ones would be sought among all that wait.
        let rest = if held { "IS NOT NULL ORDER BY id + 0" } else { "IS NULL ORDER BY id" };
        let oldest =
            format!("id IN (SELECT id FROM tasks WHERE activity = ?1 AND secret {rest} LIMIT ?2)");
        self.open_tasks(&oldest, &[&activity, &limit])
    }

    fn open_tasks(&self, condition: &str, params: &[&dyn Param]) -> Result<Vec<OpenTask>> {
        let sql = format!(
            "SELECT secret IS NOT NULL, (SELECT machine FROM executions e WHERE e.id = t.execution),
                    (SELECT name FROM executions e WHERE e.id = t.execution),
                    state, activity, scheduled_at, worker_name, heard_at, progress
             FROM tasks t WHERE {condition} ORDER BY id"
        );
        self.all(&sql, params, |row| {
            let held = row.take()?;
            Ok(OpenTask {
                machine: row.take()?,
                execution: row.take()?,
                state: row.take()?,
                activity: row.take()?,
                scheduled_at: row.take()?,
                is_held: held,
                worker_name: row.take::<Option<_>>()?.filter(|_| held),
                heard_at: row.take::<Option<_>>()?.filter(|_| held),
                progress: (row.take::<Option<String>>()?.filter(|_| held))
                    .and_then(|text| serde_json::from_str(&text).ok()),
            })
        })
    }
}
