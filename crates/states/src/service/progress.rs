//! How far an execution has come, in tasks and in rows.

use super::Service;
use crate::store::{ExecutionId, OpenTask, Result};

impl Service<'_> {
    /// Up to `limit` tasks that workers hold, with their progress, and then as many that wait.
    #[allow(dead_code)]
    pub(crate) fn open_tasks(&self, execution: ExecutionId, limit: u32) -> Result<Vec<OpenTask>> {
        let mut tasks = self.store.tasks_of_execution(execution, true, limit)?;
        tasks.extend(self.store.tasks_of_execution(execution, false, limit)?);
        Ok(tasks)
    }

    /// The sum of `rows` in the outputs of its tasks, and of the executions that it has waited for.
    /// `None` until one has counted any.
    pub(crate) fn rows_of_run(&self, execution: ExecutionId) -> Result<Option<u64>> {
        self.store.run_rows(execution)
    }
}
