//! Executions that start others.
//!
//! What one execution asks of another goes on an [`Agenda`], which is worked off in the same
//! transaction. So a child starts exactly once, and no end or stop is lost between the two.

use std::collections::VecDeque;

use asl::{Child, ChildEvent, EndedChild, Event, Failure, Outcome, ThreadId};
use protocol::code;
use serde_json::Value;

use super::{CallError, CallResult, Service, executions::Start, refuse};
use crate::{
    arn,
    store::{ExecutionId, Result},
};

/// Ends a machine that starts itself without end.
const MAX_DEPTH: u32 = 100;
const MAX_CAUSE_BYTES: usize = 32_768;
/// Later steps of an agenda enter no state, so it runs out and holds up no other call.
const MAX_FULL_STEPS: usize = 16;

/// What follows from a step for other executions.
#[derive(Default)]
pub(super) struct Agenda {
    /// These come first, so that a child is started only if its parent still wants it.
    events: VecDeque<(ExecutionId, Event)>,
    starts: VecDeque<(ExecutionId, Child)>,
    steps: usize,
}

impl Agenda {
    pub(super) fn is_long(&self) -> bool {
        self.steps > MAX_FULL_STEPS
    }

    pub(super) fn ask_for(&mut self, parent: ExecutionId, child: Child) {
        self.withdraw(parent, &child.thread);
        self.starts.push_back((parent, child));
    }

    fn withdraw(&mut self, parent: ExecutionId, thread: &ThreadId) {
        self.starts.retain(|(asking, child)| (*asking, &child.thread) != (parent, thread));
    }
}

impl Service<'_> {
    pub(super) fn work_off(&mut self, mut agenda: Agenda) -> Result<()> {
        loop {
            if let Some((id, event)) = agenda.events.pop_front() {
                if self.store.is_running(id)? {
                    agenda.steps += 1;
                    self.step(id, event, &mut agenda)?;
                }
            } else if let Some((parent, child)) = agenda.starts.pop_front() {
                self.start_child(parent, child, &mut agenda)?;
            } else {
                return Ok(());
            }
        }
    }

    fn start_child(&self, parent: ExecutionId, child: Child, agenda: &mut Agenda) -> Result<()> {
        let (answer, created) = match self.create_child(parent, &child) {
            Ok(Start { arn, started_at, created }) => {
                (ChildEvent::Started { arn, started_at }, created)
            }
            Err(CallError::Refused(refusal)) => {
                (ChildEvent::Refused { code: refusal.code, message: refusal.message }, None)
            }
            Err(CallError::Store(error)) => return Err(error),
        };
        agenda.events.push_back((parent, Event::Child(child.thread, answer)));
        agenda.events.extend(created.map(|id| (id, Event::Start(child.input))));
        Ok(())
    }

    fn create_child(&self, parent: ExecutionId, child: &Child) -> CallResult<Start> {
        let [machine] = if asl::is_valid_name(&child.machine_arn) {
            [child.machine_arn.clone()]
        } else {
            arn::names(&child.machine_arn, "stateMachine").map_err(CallError::Refused)?
        };
        let name = child.name.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        arn::check_name(&name).map_err(CallError::Refused)?;
        serde_json::from_str::<Value>(&child.input).map_err(|error| {
            refuse(code::INVALID_EXECUTION_INPUT, format!("'Input' is not JSON: {error}"))
        })?;
        let depth = self.store.depth(parent)? + 1;
        if depth > MAX_DEPTH {
            let message = format!("Executions may start one another {MAX_DEPTH} deep at most");
            return Err(refuse(code::EXECUTION_LIMIT_EXCEEDED, message));
        }
        let start = self.create_execution(&machine, &name, &child.input)?;
        match start.created {
            Some(id) => {
                self.store.add_child(id, parent, depth, child.waits.then_some(&child.thread))?
            }
            // It might be the very execution that would wait.
            None if child.waits => return Err(Self::already_exists(&start.arn)),
            None => {}
        }
        Ok(start)
    }

    pub(super) fn stop_child(
        &self,
        parent: ExecutionId,
        thread: &ThreadId,
        agenda: &mut Agenda,
    ) -> Result<()> {
        agenda.withdraw(parent, thread);
        if let Some(child) = self.store.release_child(parent, thread)? {
            let cause = "The execution that started it no longer waits for it".to_owned();
            agenda.events.push_back((child, Event::Stop(Failure::new(None, Some(cause)))));
        }
        Ok(())
    }

    /// Drops the children that an ended execution has only asked for, and tells a waiting parent.
    pub(super) fn announce_end(
        &self,
        id: ExecutionId,
        execution: &asl::Execution,
        outcome: &Outcome,
        agenda: &mut Agenda,
    ) -> Result<()> {
        agenda.starts.retain(|(parent, _)| *parent != id);
        let Some((parent, thread)) = self.store.waiting_parent(id)? else { return Ok(()) };
        self.store.release_child(parent, &thread)?;
        if let (Outcome::Succeeded(_), Some(rows)) = (outcome, self.rows_of_run(id)?) {
            self.store.count_rows(parent, &execution.unique_id, rows)?;
        }
        let ended = EndedChild {
            arn: execution.arn.clone(),
            machine_arn: execution.machine_arn.clone(),
            name: execution.name.clone(),
            input: self.store.execution_input(id)?,
            started_at: execution.started_at,
            stopped_at: self.now,
            outcome: with_short_cause(outcome.clone()),
        };
        agenda.events.push_back((parent, Event::Child(thread, ChildEvent::Ended(Box::new(ended)))));
        Ok(())
    }
}

/// A parent's cause quotes its child's, and quoting doubles the backslashes in each generation.
fn with_short_cause(mut outcome: Outcome) -> Outcome {
    if let Outcome::Failed(failure) | Outcome::TimedOut(failure) | Outcome::Aborted(failure) =
        &mut outcome
        && let Some(cause) = &mut failure.cause
    {
        cause.truncate(cause.floor_char_boundary(MAX_CAUSE_BYTES));
    }
    outcome
}
