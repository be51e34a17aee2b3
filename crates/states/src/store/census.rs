//! Counting executions and waiting tasks.

use asl::Millis;

use super::{Result, Transaction};

/// A machine's stored executions of one status.
pub(crate) struct ExecutionCount {
    pub(crate) machine: String,
    /// `None` for a machine that has no execution.
    pub(crate) status: Option<String>,
    pub(crate) count: i64,
}

/// An activity's tasks that no worker holds.
pub(crate) struct Backlog {
    pub(crate) activity: String,
    pub(crate) depth: i64,
    pub(crate) oldest_age: Millis,
}

impl Transaction<'_> {
    /// Of the first machines by name.
    pub(crate) fn execution_counts(&self, machines: u32) -> Result<Vec<ExecutionCount>> {
        let sql = "SELECT m.name, s.status, count(s.execution)
                   FROM (SELECT name FROM machines ORDER BY name LIMIT ?1) m
                   LEFT JOIN statuses s ON s.machine = m.name GROUP BY m.name, s.status";
        self.all(sql, &[&machines], |row| {
            Ok(ExecutionCount { machine: row.take()?, status: row.take()?, count: row.take()? })
        })
    }

    /// Of the first activities by name. Tasks may wait for one that no worker has registered.
    pub(crate) fn backlogs(&self, activities: u32) -> Result<Vec<Backlog>> {
        let sql = "SELECT name, (SELECT count(*) FROM tasks WHERE activity = a.name AND secret IS NULL),
                          (SELECT scheduled_at FROM tasks WHERE activity = a.name AND secret IS NULL ORDER BY id LIMIT 1)
                   FROM (SELECT name FROM activities UNION SELECT activity FROM tasks WHERE secret IS NULL
                         ORDER BY 1 LIMIT ?1) a";
        self.all(sql, &[&activities], |row| {
            Ok(Backlog {
                activity: row.take()?,
                depth: row.take()?,
                oldest_age: row.take::<Option<Millis>>()?.map_or(0, |at| (self.now - at).max(0)),
            })
        })
    }

    /// The number of machines or of activities that have a backlog entry, whichever is greater.
    pub(crate) fn most_names(&self) -> Result<i64> {
        let machines: i64 = self.value("SELECT count(*) FROM machines", &[])?;
        let sql = "SELECT count(*)
                   FROM (SELECT name FROM activities UNION SELECT activity FROM tasks WHERE secret IS NULL) a";
        Ok(machines.max(self.value(sql, &[])?))
    }
}
