//! Executions as lists show them. Each query walks one index, and no further than its limit.
//!
//! `+ 0` and `|| ''` spell the expressions of indexes; their migration says why.

use asl::Millis;
use protocol::ExecutionStatus;

use super::{
    ExecutionId, Result, Transaction,
    database::{Param, Row},
    statuses::read_status,
};

/// An execution without its data.
pub(crate) struct Summary {
    pub(crate) id: ExecutionId,
    pub(crate) machine: String,
    pub(crate) status: ExecutionStatus,
    pub(crate) stopped_at: Option<Millis>,
    pub(crate) job_digest: Option<i64>,
    pub(crate) stands: bool,
    pub(crate) name: String,
    pub(crate) started_at: Millis,
    pub(crate) is_redriven: bool,
    pub(crate) error: Option<String>,
    /// Only its start.
    pub(crate) cause: Option<String>,
    /// The name of the later execution that made this failure good.
    pub(crate) made_good_by: Option<String>,
    pub(crate) rows: Option<u64>,
}

/// Which executions a list holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Only {
    All,
    Status(ExecutionStatus),
    StandingFailures,
}

const SELECT: &str = "SELECT execution, machine, status, stopped_at, job_digest, stands,
    (SELECT name FROM executions WHERE id = s.execution),
    (SELECT started_at FROM executions WHERE id = s.execution),
    (SELECT count(*) FROM redrives r WHERE r.execution = s.execution),
    CASE WHEN status <> 'SUCCEEDED' THEN (SELECT substr(error, 1, 300) FROM endings e WHERE e.execution = s.execution) END,
    CASE WHEN status <> 'SUCCEEDED' THEN (SELECT substr(cause, 1, 300) FROM endings e WHERE e.execution = s.execution) END,
    (SELECT name FROM executions WHERE id = s.made_good_by),
    (SELECT total FROM run_rows r WHERE r.execution = s.execution)
    FROM statuses s";

fn read(row: &mut Row) -> Result<Summary> {
    Ok(Summary {
        id: row.take()?,
        machine: row.take()?,
        status: read_status(row)?,
        stopped_at: row.take()?,
        job_digest: row.take()?,
        stands: row.take()?,
        name: row.take()?,
        started_at: row.take()?,
        is_redriven: row.take()?,
        error: row.take()?,
        cause: row.take()?,
        made_good_by: row.take()?,
        rows: row.take()?,
    })
}

impl Transaction<'_> {
    pub(crate) fn summary(&self, id: ExecutionId) -> Result<Summary> {
        self.one(&format!("{SELECT} WHERE execution = ?1"), &[&id], read)
    }

    /// Those that started before the execution `before`, the latest first.
    pub(crate) fn execution_summaries(
        &self,
        machine: Option<&str>,
        only: Only,
        before: ExecutionId,
        limit: u32,
    ) -> Result<Vec<Summary>> {
        let status = match only {
            Only::Status(status) => serde_json::to_value(status)?,
            Only::All | Only::StandingFailures => serde_json::Value::Null,
        };
        // With equalities on bare columns, PostgreSQL may walk the primary key through all executions.
        let range = match (machine, only) {
            (None, Only::All) => "execution < ?1 ORDER BY execution",
            (None, Only::StandingFailures) => {
                "stands = 1 AND execution + 0 < ?1 ORDER BY execution + 0"
            }
            (None, Only::Status(_)) => {
                "status || '' = ?3 AND execution + 0 < ?1 ORDER BY execution + 0"
            }
            (Some(_), Only::All) => {
                "machine >= ?3 AND (machine, execution) < (?3, ?1) ORDER BY machine DESC, execution"
            }
            (Some(_), Only::StandingFailures) => {
                "stands = 1 AND machine || '' = ?3 AND execution + 0 < ?1 ORDER BY execution + 0"
            }
            (Some(_), Only::Status(_)) => {
                "machine = ?3 AND status >= ?4 AND (status, execution) < (?4, ?1) ORDER BY status DESC, execution"
            }
        };
        let texts = Vec::from_iter(machine.into_iter().chain(status.as_str()));
        let mut params: Vec<&dyn Param> = vec![&before, &limit];
        params.extend(texts.iter().map(|text| text as &dyn Param));
        self.all(&format!("{SELECT} WHERE {range} DESC LIMIT ?2"), &params, read)
    }

    /// As [`Self::execution_summaries`], of any machine's executions of one name.
    pub(crate) fn summaries_named(
        &self,
        name: &str,
        before: ExecutionId,
        limit: u32,
    ) -> Result<Vec<Summary>> {
        let sql = "SELECT id FROM executions WHERE name || '' = ?1 AND id + 0 < ?2
                   ORDER BY id + 0 DESC LIMIT ?3";
        let ids = self.all(sql, &[&name, &before, &limit], Row::take)?;
        ids.into_iter().map(|id| self.summary(id)).collect()
    }

    /// Those that ended last.
    pub(crate) fn last_ended(&self, limit: u32) -> Result<Vec<Summary>> {
        let sql = "WHERE stopped_at IS NOT NULL ORDER BY stopped_at DESC LIMIT ?1";
        self.all(&format!("{SELECT} {sql}"), &[&limit], read)
    }

    /// The failures that were made good last.
    pub(crate) fn last_made_good(&self, limit: u32) -> Result<Vec<Summary>> {
        let sql = "WHERE made_good_by IS NOT NULL ORDER BY made_good_by DESC, execution + 0 DESC LIMIT ?1";
        self.all(&format!("{SELECT} {sql}"), &[&limit], read)
    }

    pub(crate) fn count_running(&self) -> Result<u64> {
        self.value("SELECT count(*) FROM statuses WHERE status || '' = 'RUNNING'", &[])
    }

    /// The first execution that started at a time or later.
    pub(crate) fn first_started_from(&self, time: Millis) -> Result<Option<ExecutionId>> {
        let sql =
            "SELECT id FROM executions WHERE started_at >= ?1 ORDER BY started_at, id + 0 LIMIT 1";
        self.optional(sql, &[&time], Row::take)
    }
}
