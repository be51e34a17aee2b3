//! Starting, reading and stopping executions.

use asl::{Event, Failure, Millis};
use protocol::{
    DataDetails, DescribeExecutionOutput, ExecutionListItem, ExecutionStatus,
    GetExecutionHistoryOutput, HistoryEvent, ListExecutionsOutput, StartExecutionOutput,
    StopExecutionOutput, code,
};

use super::{CallError, CallResult, Service, epoch_time, page, refuse};
use crate::{
    arn,
    store::{ExecutionId, HistoryPage, NewExecution},
};

/// An accepted request for an execution.
pub(super) struct Start {
    pub(super) arn: String,
    pub(super) started_at: Millis,
    /// The new execution, which awaits its first event. `None` if the request was a repetition.
    pub(super) created: Option<ExecutionId>,
}

impl Service<'_> {
    pub(crate) fn start_execution(
        &mut self,
        machine: &str,
        name: &str,
        input: &str,
    ) -> CallResult<StartExecutionOutput> {
        let start = self.create_execution(machine, name, input)?;
        if let Some(id) = start.created {
            self.advance(id, Event::Start(input.to_owned()))?;
        }
        Ok(StartExecutionOutput {
            execution_arn: start.arn,
            start_date: epoch_time(start.started_at),
        })
    }

    pub(super) fn create_execution(
        &self,
        machine: &str,
        name: &str,
        input: &str,
    ) -> CallResult<Start> {
        let machine = self.require_active_machine(machine)?;
        let arn = arn::execution(&machine.name, name);
        match self.store.find_execution(&machine.name, name)? {
            Some(id) if self.store.is_running(id)? && self.store.execution_input(id)? == input => {
                Ok(Start { arn, started_at: self.store.execution(id)?.started_at, created: None })
            }
            Some(_) => Err(Self::already_exists(&arn)),
            None => {
                let (unique_id, started_at) = (&uuid::Uuid::new_v4().to_string(), self.now);
                let new = NewExecution { machine: &machine, name, unique_id, started_at, input };
                Ok(Start { arn, started_at, created: Some(self.store.add_execution(&new)?) })
            }
        }
    }

    pub(super) fn already_exists(arn: &str) -> CallError {
        refuse(code::EXECUTION_ALREADY_EXISTS, format!("Execution Already Exists: '{arn}'"))
    }

    pub(crate) fn describe_execution(
        &self,
        machine: &str,
        name: &str,
    ) -> CallResult<DescribeExecutionOutput> {
        let id = self.require_execution(machine, name)?;
        let (redrive_count, redriven_at) = self.store.redrives(id)?;
        let obstacle = self.redrive_obstacle(id)?;
        let redrive_status = if obstacle.is_some() { "NOT_REDRIVABLE" } else { "REDRIVABLE" };
        let running = DescribeExecutionOutput {
            execution_arn: arn::execution(machine, name),
            state_machine_arn: arn::machine(machine),
            name: name.to_owned(),
            status: ExecutionStatus::Running,
            start_date: epoch_time(self.store.execution(id)?.started_at),
            stop_date: None,
            input: Some(self.store.execution_input(id)?),
            output: None,
            error: None,
            cause: None,
            input_details: Some(DataDetails { included: true }),
            output_details: None,
            redrive_count,
            redrive_date: redriven_at.map(epoch_time),
            redrive_status: Some(redrive_status.to_owned()),
            redrive_status_reason: obstacle.map(str::to_owned),
        };
        let Some(ending) = self.store.ending(id)? else { return Ok(running) };
        Ok(DescribeExecutionOutput {
            status: ending.status,
            stop_date: Some(epoch_time(ending.stopped_at)),
            output_details: ending.output.is_some().then_some(DataDetails { included: true }),
            output: ending.output,
            error: ending.error,
            cause: ending.cause,
            ..running
        })
    }

    pub(crate) fn stop_execution(
        &mut self,
        machine: &str,
        name: &str,
        reason: &Failure,
    ) -> CallResult<StopExecutionOutput> {
        let id = self.require_execution(machine, name)?;
        if let Some(ending) = self.store.ending(id)? {
            return Ok(StopExecutionOutput { stop_date: epoch_time(ending.stopped_at) });
        }
        self.advance(id, Event::Stop(reason.clone()))?;
        Ok(StopExecutionOutput { stop_date: epoch_time(self.now) })
    }

    pub(crate) fn list_executions(
        &self,
        machine: &str,
        status: Option<ExecutionStatus>,
        before: ExecutionId,
        page_size: u32,
    ) -> CallResult<ListExecutionsOutput> {
        self.require_machine(machine)?;
        let rows = self.store.executions(machine, status, before, page_size + 1)?;
        let (rows, next_token) = page(rows, page_size, |last| last.id.to_string());
        let executions = rows.into_iter().map(|row| ExecutionListItem {
            execution_arn: arn::execution(machine, &row.name),
            state_machine_arn: arn::machine(machine),
            name: row.name,
            status: row.status,
            start_date: epoch_time(row.started_at),
            stop_date: row.stopped_at.map(epoch_time),
            redrive_count: row.redrive_count,
            redrive_date: row.redriven_at.map(epoch_time),
        });
        Ok(ListExecutionsOutput { executions: executions.collect(), next_token })
    }

    /// The page's token is the id of the event that follows it.
    pub(crate) fn history(
        &self,
        machine: &str,
        name: &str,
        page: HistoryPage,
    ) -> CallResult<GetExecutionHistoryOutput> {
        let id = self.require_execution(machine, name)?;
        let ids = 1..=self.store.execution(id)?.history_length;
        let rows = self.store.history(id, page)?;
        let next = rows.last().map(|last| if page.backwards { last.id - 1 } else { last.id + 1 });
        let events = rows.into_iter().map(|row| HistoryEvent {
            id: row.id,
            previous_event_id: row.previous_id,
            timestamp: epoch_time(row.time),
            kind: row.kind,
            details: row.details,
        });
        let next_token = next.filter(|next| ids.contains(next)).map(|next| next.to_string());
        Ok(GetExecutionHistoryOutput { events: events.collect(), next_token })
    }

    pub(super) fn require_execution(&self, machine: &str, name: &str) -> CallResult<ExecutionId> {
        self.store.find_execution(machine, name)?.ok_or_else(|| {
            refuse(
                code::EXECUTION_DOES_NOT_EXIST,
                format!("Execution Does Not Exist: '{}'", arn::execution(machine, name)),
            )
        })
    }
}
