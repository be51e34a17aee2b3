//! Keeping schedules and firing them.
//!
//! A firing moves the schedule on in the transaction that starts its execution. So it happens once,
//! whichever orchestrator gets to it and wherever one is killed.

use asl::Millis;
use protocol::{Empty, Firing, ListSchedulesOutput, MissedRuns, Overlap, Schedule, code};

use super::{CallError, CallResult, Notice, Service, epoch_time, notice::News, refuse};
use crate::{
    arn,
    schedule::Plan,
    store::{Result, StoredSchedule},
};

/// More would delay the calls that share the batch. The rest fire in the next one.
const MAX_FIRINGS_PER_BATCH: usize = 32;
/// A firing that is later than this was missed.
const GRACE: Millis = 60_000;

impl Service<'_> {
    pub(crate) fn put_schedule(&self, plan: &Plan) -> CallResult<Schedule> {
        self.require_active_machine(&plan.machine)?;
        let stored = self.store.schedule(&plan.machine, &plan.name)?;
        let schedule =
            self.revise(stored, plan).map_err(|cause| refuse(code::VALIDATION, cause))?;
        self.store.put_schedule(&schedule)?;
        Ok(describe(schedule))
    }

    /// The schedule under a new plan. Its next firing stands unless its times have changed.
    pub(super) fn revise(
        &self,
        stored: Option<StoredSchedule>,
        plan: &Plan,
    ) -> std::result::Result<StoredSchedule, String> {
        let same_times =
            |old: &Plan| old.enabled && old.cron == plan.cron && old.time_zone == plan.time_zone;
        let next_at = match &stored {
            _ if !plan.enabled => None,
            Some(stored) if same_times(&stored.plan) => {
                stored.next_at.or(plan.timetable()?.next_after(self.now))
            }
            _ => Some(plan.timetable()?.next_after(self.now).ok_or_else(|| {
                format!("'{}' never fires: all of its times have passed", plan.cron)
            })?),
        };
        let plan = plan.clone();
        Ok(match stored {
            Some(stored) => StoredSchedule { plan, next_at, ..stored },
            None => StoredSchedule { plan, next_at, file: None, last_at: None, skip_reason: None },
        })
    }

    pub(crate) fn require_schedule(&self, machine: &str, name: &str) -> CallResult<StoredSchedule> {
        self.store.schedule(machine, name)?.ok_or_else(|| {
            refuse(code::RESOURCE_NOT_FOUND, format!("'{machine}' has no schedule '{name}'"))
        })
    }

    /// In order of name.
    pub(crate) fn schedules_of(
        &self,
        machine: &str,
        after: &str,
        limit: u32,
    ) -> CallResult<Vec<StoredSchedule>> {
        Ok(self.store.schedules(Some(machine), (machine, after), limit)?)
    }

    pub(crate) fn delete_schedule(&self, machine: &str, name: &str) -> CallResult<Empty> {
        self.store.delete_schedule(machine, name)?;
        Ok(Empty {})
    }

    /// A page's token is the machine and name of its last schedule, with a colon between.
    pub(crate) fn list_schedules(
        &self,
        machine: Option<&str>,
        after: (&str, &str),
        page_size: u32,
    ) -> CallResult<ListSchedulesOutput> {
        let mut rows = self.store.schedules(machine, after, page_size + 1)?;
        let has_more = rows.len() > page_size as usize;
        rows.truncate(page_size as usize);
        let last = rows.last().filter(|_| has_more);
        Ok(ListSchedulesOutput {
            next_token: last.map(|last| format!("{}:{}", last.plan.machine, last.plan.name)),
            schedules: rows.into_iter().map(describe).collect(),
        })
    }

    pub(super) fn fire_schedules(&mut self) -> Result<()> {
        for _ in 0..MAX_FIRINGS_PER_BATCH {
            let schedule = self.store.next_schedule()?;
            let due = schedule.as_ref().and_then(|schedule| schedule.next_at);
            self.caches.next_firing.set(due);
            match schedule.zip(due) {
                Some((schedule, due)) if due <= self.now => self.fire(schedule, due)?,
                _ => break,
            }
        }
        Ok(())
    }

    /// Of all the times that have come due, only the latest counts.
    fn fire(&mut self, schedule: StoredSchedule, due: Millis) -> Result<()> {
        let plan = &schedule.plan;
        let (time, next_at, skip_reason) = match plan.timetable() {
            Ok(timetable) => {
                let time = timetable.latest(due, self.now);
                (time, timetable.next_after(self.now), self.start_scheduled(plan, time)?)
            }
            // Its zone is unknown here. It rests until it is put or loaded again.
            Err(cause) => (due, None, Some(cause)),
        };
        if let Some(reason) = skip_reason.clone() {
            self.notices.push(Notice {
                machine: plan.machine.clone(),
                execution: plan.execution_name(time),
                news: News::Skipped { schedule: plan.name.clone(), reason },
            });
        }
        let last_at = Some(time);
        self.store.put_schedule(&StoredSchedule { next_at, last_at, skip_reason, ..schedule })
    }

    /// Starts the execution, or tells why not.
    fn start_scheduled(&mut self, plan: &Plan, time: Millis) -> Result<Option<String>> {
        if plan.missed_runs == MissedRuns::Skip && self.now - time > GRACE {
            return Ok(Some("its time was missed, and MissedRuns is Skip".to_owned()));
        }
        if plan.overlap == Overlap::Skip
            && let Some(running) = self.store.running_execution(&plan.machine)?
        {
            return Ok(Some(format!("the execution {running} is still running")));
        }
        match self.start_execution(&plan.machine, &plan.execution_name(time), &plan.input) {
            Ok(_) => Ok(None),
            Err(CallError::Refused(refusal)) => Ok(Some(refusal.message)),
            Err(CallError::Store(error)) => Err(error),
        }
    }
}

fn describe(schedule: StoredSchedule) -> Schedule {
    let StoredSchedule { plan, file, next_at, last_at, skip_reason } = schedule;
    let last_firing = last_at.map(|time| Firing {
        scheduled_date: epoch_time(time),
        execution_arn: skip_reason
            .is_none()
            .then(|| arn::execution(&plan.machine, &plan.execution_name(time))),
        skip_reason,
    });
    Schedule {
        state_machine_arn: arn::machine(&plan.machine),
        name: plan.name,
        cron: plan.cron,
        time_zone: plan.time_zone,
        input: plan.input,
        enabled: plan.enabled,
        overlap: plan.overlap,
        missed_runs: plan.missed_runs,
        file,
        next_date: next_at.map(epoch_time),
        last_firing,
    }
}
