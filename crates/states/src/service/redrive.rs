//! Resuming an execution that did not succeed.

use asl::{Event, Millis};
use protocol::{ExecutionStatus, RedriveExecutionOutput, code};

use super::{CallResult, Service, epoch_time, refuse};
use crate::store::ExecutionId;

const CLIENT_TOKEN_LIFE: Millis = 15 * 60_000;

impl Service<'_> {
    /// The execution's frames and its tasks' notes have been kept for this.
    pub(crate) fn redrive_execution(
        &mut self,
        machine: &str,
        name: &str,
        client_token: Option<&str>,
    ) -> CallResult<RedriveExecutionOutput> {
        let id = self.require_execution(machine, name)?;
        if let Some(time) = self.store.redrive_with_token(id, client_token)?
            && self.now - time <= CLIENT_TOKEN_LIFE
        {
            return Ok(RedriveExecutionOutput { redrive_date: epoch_time(time) });
        }
        if let Some(reason) = self.redrive_obstacle(id)? {
            return Err(refuse(code::EXECUTION_NOT_REDRIVABLE, reason));
        }
        self.store.reopen_execution(id, client_token)?;
        self.advance(id, Event::Redrive)?;
        Ok(RedriveExecutionOutput { redrive_date: epoch_time(self.now) })
    }

    /// Why an execution cannot be redriven, in AWS's words.
    pub(super) fn redrive_obstacle(&self, id: ExecutionId) -> CallResult<Option<&'static str>> {
        match self.store.status(id)? {
            ExecutionStatus::Running => {
                return Ok(Some("Execution is RUNNING and cannot be redriven"));
            }
            ExecutionStatus::Succeeded => {
                return Ok(Some("Execution is SUCCEEDED and cannot be redriven"));
            }
            ExecutionStatus::Failed | ExecutionStatus::TimedOut | ExecutionStatus::Aborted => {}
        }
        let execution = self.store.execution(id)?;
        if self.require_machine(&execution.machine)?.deleting {
            return Ok(Some("State machine is in DELETING status"));
        }
        let is_full = execution.history_length + 1 >= self.limits.max_history_events;
        Ok(is_full.then_some("Execution history event limit exceeded"))
    }
}
