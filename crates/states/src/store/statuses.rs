//! Finding executions by machine, status and age.

use asl::Millis;
use protocol::ExecutionStatus;

use super::{ExecutionId, Result, Transaction, database::Row};

pub(crate) struct ListedExecution {
    pub(crate) id: ExecutionId,
    pub(crate) name: String,
    pub(crate) status: ExecutionStatus,
    pub(crate) started_at: Millis,
    pub(crate) stopped_at: Option<Millis>,
    pub(crate) redrive_count: u32,
    pub(crate) redriven_at: Option<Millis>,
}

pub(super) fn read_status(row: &mut Row) -> Result<ExecutionStatus> {
    Ok(serde_json::from_value(row.take::<String>()?.into())?)
}

impl Transaction<'_> {
    pub(crate) fn status(&self, id: ExecutionId) -> Result<ExecutionStatus> {
        self.one("SELECT status FROM statuses WHERE execution = ?1", &[&id], read_status)
    }

    pub(crate) fn stopped_at(&self, id: ExecutionId) -> Result<Option<Millis>> {
        self.value("SELECT stopped_at FROM statuses WHERE execution = ?1", &[&id])
    }

    pub(crate) fn is_running(&self, id: ExecutionId) -> Result<bool> {
        Ok(self.status(id)? == ExecutionStatus::Running)
    }

    pub(super) fn set_status(
        &self,
        id: ExecutionId,
        status: ExecutionStatus,
        stopped_at: Option<Millis>,
    ) -> Result<()> {
        self.count_ended(id, -1)?;
        let stands = matches!(status, ExecutionStatus::Failed | ExecutionStatus::TimedOut);
        self.execute(
            "UPDATE statuses SET status = ?2, stopped_at = ?3, stands = ?4, made_good_by = NULL
             WHERE execution = ?1",
            &[&id, &serde_json::to_value(status)?.as_str(), &stopped_at, &stands],
        )?;
        self.count_ended(id, 1)
    }

    /// Those that started before the execution `before`, the latest first.
    pub(crate) fn executions(
        &self,
        machine: &str,
        status: Option<ExecutionStatus>,
        before: ExecutionId,
        limit: u32,
    ) -> Result<Vec<ListedExecution>> {
        // With equalities, PostgreSQL may walk the primary key through other machines' executions.
        let range = match status {
            Some(_) => {
                "machine = ?1 AND status >= ?4 AND (status, execution) < (?4, ?2) ORDER BY status"
            }
            None => "machine >= ?1 AND (machine, execution) < (?1, ?2) ORDER BY machine",
        };
        let sql = format!(
            "SELECT execution, (SELECT name FROM executions WHERE id = s.execution), status,
                    (SELECT started_at FROM executions WHERE id = s.execution), stopped_at,
                    (SELECT count(*) FROM redrives r WHERE r.execution = s.execution),
                    (SELECT max(time) FROM redrives r WHERE r.execution = s.execution)
             FROM statuses s WHERE {range} DESC, execution DESC LIMIT ?3"
        );
        let status = serde_json::to_value(status)?;
        let status = status.as_str();
        let params = [&machine as _, &before as _, &limit as _, &status as _];
        self.all(&sql, &params[..3 + usize::from(status.is_some())], |row| {
            Ok(ListedExecution {
                id: row.take()?,
                name: row.take()?,
                status: read_status(row)?,
                started_at: row.take()?,
                stopped_at: row.take()?,
                redrive_count: row.take()?,
                redriven_at: row.take()?,
            })
        })
    }

    pub(crate) fn ended_before(&self, time: Millis, limit: u32) -> Result<Vec<ExecutionId>> {
        let sql =
            "SELECT execution FROM statuses WHERE stopped_at < ?1 ORDER BY stopped_at LIMIT ?2";
        self.all(sql, &[&time, &limit], Row::take)
    }

    /// A machine's ended executions, but for the `kept` that ended last.
    pub(crate) fn ended_beyond(
        &self,
        machine: &str,
        kept: u32,
        limit: u32,
    ) -> Result<Vec<ExecutionId>> {
        let sql = "SELECT execution FROM statuses WHERE machine = ?1 AND stopped_at IS NOT NULL
                   ORDER BY stopped_at DESC, execution DESC LIMIT ?2 OFFSET ?3";
        self.all(sql, &[&machine, &limit, &kept], Row::take)
    }

    /// The name of one running execution of a machine.
    pub(crate) fn running_execution(&self, machine: &str) -> Result<Option<String>> {
        let mut running =
            self.executions(machine, Some(ExecutionStatus::Running), ExecutionId::MAX, 1)?;
        Ok(running.pop().map(|execution| execution.name))
    }
}
