//! The rows that each execution has moved.

use super::{ExecutionId, Result, Transaction, database::Row};

/// Keeps a sum within a column.
const MAX_TOTAL: u64 = 1 << 61;

impl Transaction<'_> {
    /// A task that runs again, as when the Map around it is retried, replaces its earlier count.
    pub(crate) fn count_rows(
        &self,
        execution: ExecutionId,
        task_key: &str,
        rows: u64,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO run_rows (execution, total)
             VALUES (?1, CAST(?3 AS BIGINT)
                         - coalesce((SELECT total FROM task_rows WHERE execution = ?1 AND task_key = ?2), 0))
             ON CONFLICT (execution) DO UPDATE SET total = run_rows.total + excluded.total
             WHERE run_rows.total < ?4",
            &[&execution, &task_key, &rows.min(MAX_TOTAL), &MAX_TOTAL],
        )?;
        self.execute(
            "INSERT INTO task_rows (execution, task_key, total) VALUES (?1, ?2, ?3)
             ON CONFLICT (execution, task_key) DO UPDATE SET total = excluded.total",
            &[&execution, &task_key, &rows.min(MAX_TOTAL)],
        )
    }

    pub(crate) fn run_rows(&self, execution: ExecutionId) -> Result<Option<u64>> {
        self.optional("SELECT total FROM run_rows WHERE execution = ?1", &[&execution], Row::take)
    }
}
