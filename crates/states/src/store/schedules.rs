//! Schedules, with their next and last firing.

use asl::Millis;
use protocol::{MissedRuns, Overlap};

use super::{Result, Transaction, database::Row};
use crate::schedule::Plan;

const COLUMNS: &str = "machine, name, cron, time_zone, enabled, allows_overlap, catches_up, input,
                       file, next_at, last_at, skip_reason";

#[derive(Clone, PartialEq)]
pub(crate) struct StoredSchedule {
    pub(crate) plan: Plan,
    pub(crate) file: Option<String>,
    pub(crate) next_at: Option<Millis>,
    pub(crate) last_at: Option<Millis>,
    /// Why nothing was started at `last_at`.
    pub(crate) skip_reason: Option<String>,
}

/// A schedule's next firing.
pub(crate) struct Upcoming {
    pub(crate) machine: String,
    pub(crate) name: String,
    pub(crate) time: Millis,
}

fn read(row: &mut Row) -> Result<StoredSchedule> {
    Ok(StoredSchedule {
        plan: Plan {
            machine: row.take()?,
            name: row.take()?,
            cron: row.take()?,
            time_zone: row.take()?,
            enabled: row.take()?,
            overlap: if row.take()? { Overlap::Allow } else { Overlap::Skip },
            missed_runs: if row.take()? { MissedRuns::CatchUp } else { MissedRuns::Skip },
            input: row.take()?,
        },
        file: row.take()?,
        next_at: row.take()?,
        last_at: row.take()?,
        skip_reason: row.take()?,
    })
}

impl Transaction<'_> {
    pub(crate) fn put_schedule(&self, schedule: &StoredSchedule) -> Result<()> {
        let StoredSchedule { plan, file, next_at, last_at, skip_reason } = schedule;
        self.delete_schedule(&plan.machine, &plan.name)?;
        self.execute(
            &format!(
                "INSERT INTO schedules ({COLUMNS})
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)"
            ),
            &[
                &plan.machine,
                &plan.name,
                &plan.cron,
                &plan.time_zone,
                &plan.enabled,
                &(plan.overlap == Overlap::Allow),
                &(plan.missed_runs == MissedRuns::CatchUp),
                &plan.input,
                file,
                next_at,
                last_at,
                skip_reason,
            ],
        )
    }

    pub(crate) fn delete_schedule(&self, machine: &str, name: &str) -> Result<()> {
        self.execute("DELETE FROM schedules WHERE machine = ?1 AND name = ?2", &[&machine, &name])
    }

    pub(crate) fn schedule(&self, machine: &str, name: &str) -> Result<Option<StoredSchedule>> {
        let sql = format!("SELECT {COLUMNS} FROM schedules WHERE machine = ?1 AND name = ?2");
        self.optional(&sql, &[&machine, &name], read)
    }

    /// The schedules that follow a machine and a name, of one machine or of all.
    pub(crate) fn schedules(
        &self,
        machine: Option<&str>,
        after: (&str, &str),
        limit: u32,
    ) -> Result<Vec<StoredSchedule>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM schedules
             WHERE machine = coalesce(?1, machine) AND (machine, name) > (?2, ?3)
             ORDER BY machine, name LIMIT ?4"
        );
        self.all(&sql, &[&machine, &after.0, &after.1, &limit], read)
    }

    /// The machine and name of each schedule that came from a file.
    pub(crate) fn schedules_from_files(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT machine, name FROM schedules WHERE file IS NOT NULL";
        self.all(sql, &[], |row| Ok((row.take()?, row.take()?)))
    }

    /// The schedule that is due first.
    pub(crate) fn next_schedule(&self) -> Result<Option<StoredSchedule>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM schedules WHERE next_at IS NOT NULL
             ORDER BY next_at, name LIMIT 1"
        );
        self.optional(&sql, &[], read)
    }

    /// The first to come.
    pub(crate) fn upcoming(&self, limit: u32) -> Result<Vec<Upcoming>> {
        let sql = "SELECT machine, name, next_at FROM schedules WHERE next_at IS NOT NULL
                   ORDER BY next_at, machine, name LIMIT ?1";
        self.all(sql, &[&limit], |row| {
            Ok(Upcoming { machine: row.take()?, name: row.take()?, time: row.take()? })
        })
    }

    /// When any schedule of a machine fires next.
    pub(crate) fn next_firing_of(&self, machine: &str) -> Result<Option<Millis>> {
        // The sum keeps the planner off the index of all machines' times.
        self.value("SELECT min(next_at + 0) FROM schedules WHERE machine = ?1", &[&machine])
    }

    /// Those that are on and started nothing when they were last due, the latest first.
    pub(crate) fn skipped_schedules(&self, limit: u32) -> Result<Vec<StoredSchedule>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM schedules WHERE skip_reason IS NOT NULL AND enabled = 1
             ORDER BY last_at DESC LIMIT ?1"
        );
        self.all(&sql, &[&limit], read)
    }

    pub(crate) fn delete_schedules(&self, machine: &str) -> Result<()> {
        self.execute("DELETE FROM schedules WHERE machine = ?1", &[&machine])
    }
}
