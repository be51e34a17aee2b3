//! How far an execution has come, in rows.

use super::Service;
use crate::store::{ExecutionId, Result};

impl Service<'_> {
    /// The sum of `rows` in the outputs of its tasks, and of the executions that it has waited for.
    /// `None` until one has counted any.
    pub(crate) fn rows_of_run(&self, execution: ExecutionId) -> Result<Option<u64>> {
        self.store.run_rows(execution)
    }
}
