//! What the pages read of many machines or executions at once.

use std::collections::HashMap;

use asl::Millis;
use protocol::Tag;

use super::{CallResult, Service};
use crate::{
    arn,
    store::{ExecutionId, Machine, Only, StoredSchedule, Summary, Upcoming},
};

const FAILING_MACHINES: usize = 50;
const RUNNING: u32 = 20;
const OF_EACH_OTHER_LIST: u32 = 8;
const DAY: Millis = 86_400_000;

/// How things stand across all machines.
pub(crate) struct Situation {
    pub(crate) now: Millis,
    pub(crate) has_machines: bool,
    /// A machine's latest standing failure, and how many it has.
    pub(crate) failing: Vec<(Summary, u64)>,
    pub(crate) failure_count: u64,
    pub(crate) made_good: Vec<Summary>,
    pub(crate) running: Vec<Summary>,
    pub(crate) running_count: u64,
    pub(crate) ended: Vec<Summary>,
    pub(crate) upcoming: Vec<Upcoming>,
    /// Schedules that started nothing when they were last due.
    pub(crate) skipped: Vec<StoredSchedule>,
}

/// What every page of one machine shows of it.
pub(crate) struct MachineHead {
    pub(crate) now: Millis,
    pub(crate) machine: Machine,
    pub(crate) tags: Vec<Tag>,
    /// Its file in the folder of machines.
    pub(crate) file: Option<String>,
}

/// Which executions to list.
#[derive(Clone)]
pub(crate) struct Selection {
    pub(crate) machine: Option<String>,
    pub(crate) only: Only,
    /// If it is given, `only` and `started_before` do not count.
    pub(crate) name: Option<String>,
    pub(crate) started_before: Option<Millis>,
    pub(crate) before: ExecutionId,
}

impl Service<'_> {
    pub(crate) fn situation(&self) -> CallResult<Situation> {
        let (store, standing) = (self.store, self.store.standing_failures()?);
        let mut failing = Vec::new();
        for failures in standing.iter().take(FAILING_MACHINES) {
            failing.push((store.summary(failures.latest)?, failures.count));
        }
        let mut made_good = store.last_made_good(OF_EACH_OTHER_LIST)?;
        // Three days reach over a weekend.
        made_good.retain(|failure| failure.stopped_at > Some(self.now - 3 * DAY));
        let running = Only::Status(protocol::ExecutionStatus::Running);
        Ok(Situation {
            now: self.now,
            has_machines: !store.machines("", 1)?.is_empty(),
            failing,
            failure_count: standing.iter().map(|failures| failures.count).sum(),
            made_good,
            running: store.execution_summaries(None, running, ExecutionId::MAX, RUNNING)?,
            running_count: store.count_running()?,
            ended: store.last_ended(OF_EACH_OTHER_LIST)?,
            upcoming: store.upcoming(OF_EACH_OTHER_LIST)?,
            skipped: store.skipped_schedules(OF_EACH_OTHER_LIST)?,
        })
    }

    pub(crate) fn dismiss_failures(&self, machine: &str, until: Millis) -> CallResult<()> {
        self.require_machine(machine)?;
        Ok(self.store.dismiss_failures(machine, until)?)
    }

    pub(crate) fn machine_head(&self, name: &str) -> CallResult<MachineHead> {
        Ok(MachineHead {
            now: self.now,
            machine: self.require_machine(name)?,
            tags: self.store.tags(&arn::machine(name))?,
            file: self.store.machine_file(name)?,
        })
    }

    /// In order of name.
    pub(crate) fn tagged_machines(
        &self,
        after: &str,
        limit: u32,
    ) -> CallResult<Vec<(Machine, Vec<Tag>)>> {
        let machines = self.store.machines(after, limit)?;
        let Some(last) = machines.last() else { return Ok(Vec::new()) };
        let mut tags = HashMap::<_, Vec<_>>::new();
        for (resource, tag) in
            self.store.tags_between(&arn::machine(after), &arn::machine(&last.name))?
        {
            tags.entry(resource).or_default().push(tag);
        }
        let tagged = machines.into_iter().map(|machine| {
            let tags = tags.remove(&arn::machine(&machine.name));
            (machine, tags.unwrap_or_default())
        });
        Ok(tagged.collect())
    }

    /// The latest first.
    pub(crate) fn latest_executions(&self, machine: &str, limit: u32) -> CallResult<Vec<Summary>> {
        Ok(self.store.execution_summaries(Some(machine), Only::All, ExecutionId::MAX, limit)?)
    }

    /// The latest first.
    pub(crate) fn select_executions(
        &self,
        selection: &Selection,
        limit: u32,
    ) -> CallResult<Vec<Summary>> {
        let (store, machine) = (self.store, selection.machine.as_deref());
        Ok(match (machine, &selection.name) {
            (Some(machine), Some(name)) => {
                let found = store.find_execution(machine, name)?;
                Vec::from_iter(found.map(|id| store.summary(id)).transpose()?)
            }
            (None, Some(name)) => store.summaries_named(name, selection.before, limit)?,
            (_, None) => {
                let too_late = selection.started_before.map(|time| store.first_started_from(time));
                let too_late = too_late.transpose()?.flatten().unwrap_or(ExecutionId::MAX);
                store.execution_summaries(
                    machine,
                    selection.only,
                    selection.before.min(too_late),
                    limit,
                )?
            }
        })
    }
}
