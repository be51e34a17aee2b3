//! Work that deletions and retention leave to be done, in portions that hold up no call.

use asl::{Event, Failure, Millis, TaskEvent};
use protocol::ExecutionStatus;

use super::Service;
use crate::{
    Retention, arn,
    store::{ExecutionId, Machine, Result},
};

const PORTION: u32 = 32;
const MACHINES_PER_SWEEP: u32 = 8;
const DAY: Millis = 86_400_000;

/// Where a sweep has got to.
pub(crate) struct Swept {
    /// Whether it left work undone.
    pub(crate) unfinished: bool,
    /// The machine after which the next sweep counts executions.
    pub(crate) counted: String,
}

impl Service<'_> {
    /// Does one portion of each kind of work.
    pub(crate) fn sweep(&mut self, retention: Retention, counted: &str) -> Result<Swept> {
        let mut swept = match retention.executions_per_machine {
            Some(kept) => self.discard_surplus(kept, counted)?,
            None => Swept { unfinished: false, counted: String::new() },
        };
        if let Some(days) = retention.days {
            let expired = self.store.ended_before(self.now - Millis::from(days) * DAY, PORTION)?;
            swept.unfinished |= self.discard(&expired)?;
        }
        if let Some(machine) = self.store.machine_being_deleted()? {
            self.dismantle(&machine)?;
            swept.unfinished = true;
        }
        swept.unfinished |= self.fail_stranded_tasks()?;
        swept.unfinished |= self.store.purge(2 * PORTION)?;
        Ok(swept)
    }

    /// Machines take turns, and one keeps its turn while it has a full portion too many.
    fn discard_surplus(&self, kept: u32, after: &str) -> Result<Swept> {
        let machines = self.store.machines(after, MACHINES_PER_SWEEP)?;
        let ends_round = machines.len() < MACHINES_PER_SWEEP as usize;
        let mut counted = after.to_owned();
        for machine in machines {
            if self.discard(&self.store.ended_beyond(&machine.name, kept, PORTION)?)? {
                return Ok(Swept { unfinished: true, counted });
            }
            counted = machine.name;
        }
        Ok(Swept { unfinished: false, counted: if ends_round { String::new() } else { counted } })
    }

    /// Says whether the portion was full.
    fn discard(&self, executions: &[ExecutionId]) -> Result<bool> {
        executions.iter().try_for_each(|id| self.store.discard_execution(*id))?;
        Ok(executions.len() == PORTION as usize)
    }

    /// Stops a machine's executions, then discards them, then removes the machine.
    pub(super) fn dismantle(&mut self, machine: &Machine) -> Result<()> {
        let status = Some(ExecutionStatus::Running);
        let running = self.store.executions(&machine.name, status, ExecutionId::MAX, PORTION)?;
        for execution in &running {
            let cause = format!("The state machine '{}' was deleted", machine.name);
            // It may have ended with its parent or its child.
            if self.store.is_running(execution.id)? {
                self.advance(execution.id, Event::Stop(runtime_failure(cause)))?;
            }
        }
        if self.store.running_execution(&machine.name)?.is_none()
            && !self.discard(&self.store.ended_beyond(&machine.name, 0, PORTION)?)?
        {
            self.store.delete_tags(&arn::machine(&machine.name))?;
            self.store.delete_machine(machine)?;
        }
        Ok(())
    }

    /// Fails tasks that wait for a deleted activity, and says whether there may be more.
    pub(super) fn fail_stranded_tasks(&mut self) -> Result<bool> {
        // One at a time, because a failure withdraws the execution's other tasks.
        for _ in 0..PORTION {
            let Some((execution, thread, activity)) = self.store.stranded_task()? else {
                return Ok(false);
            };
            let failure = runtime_failure(format!("The activity '{activity}' was deleted"));
            self.advance(execution, Event::Task(thread, TaskEvent::Failed(failure)))?;
        }
        Ok(true)
    }
}

fn runtime_failure(cause: String) -> Failure {
    Failure::new(Some("States.Runtime".to_owned()), Some(cause))
}
