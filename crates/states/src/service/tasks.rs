//! Handing tasks to workers and taking their reports.

use asl::{Event, TaskEvent};
use protocol::{Empty, GetActivityTaskOutput, TaskExtension, code};

use super::{CallResult, Service, refuse};
use crate::{
    store::{HeldTask, Result},
    token::Token,
};

impl Service<'_> {
    /// Starts the oldest task on offer for an activity, if there is one.
    pub(crate) fn hand_out(
        &mut self,
        activity: &str,
        worker: Option<String>,
    ) -> Result<Option<(Token, GetActivityTaskOutput)>> {
        let Some(task) = self.store.next_task(activity)? else { return Ok(None) };
        let token = Token::draw(task.id);
        self.advance(task.execution, Event::Task(task.thread, TaskEvent::Started { worker }))?;
        self.store.set_task_secret(task.id, Some(&token.secret))?;
        let extension = TaskExtension {
            task_key: task.key,
            note: task.note,
            execution: task.execution_name,
            state: task.state,
            max_payload_bytes: self.limits.max_payload_bytes,
        };
        let reply = GetActivityTaskOutput {
            task_token: Some(token.text()),
            input: Some(task.input),
            transload: Some(extension),
        };
        Ok(Some((token, reply)))
    }

    /// Offers a task again, in its old place in the queue, because its poller had gone.
    pub(crate) fn take_back(&mut self, token: &Token) -> CallResult<()> {
        let task = self.require_task(token)?;
        self.advance(task.execution, Event::Task(task.thread, TaskEvent::Undelivered))?;
        self.store.set_task_secret(token.task, None)?;
        self.offered.insert(task.activity);
        Ok(())
    }

    pub(crate) fn heartbeat(&mut self, token: &Token, note: Option<&str>) -> CallResult<Empty> {
        let task = self.require_task(token)?;
        self.advance(task.execution, Event::Task(task.thread, TaskEvent::Heartbeat))?;
        if let Some(note) = note {
            self.store.put_note(task.execution, &task.key, note)?;
        }
        Ok(Empty {})
    }

    /// Takes a worker's success or failure.
    pub(crate) fn report(&mut self, token: &Token, event: TaskEvent) -> CallResult<Empty> {
        let task = self.require_task(token)?;
        self.advance(task.execution, Event::Task(task.thread, event))?;
        Ok(Empty {})
    }

    fn require_task(&self, token: &Token) -> CallResult<HeldTask> {
        // Public clients match this text.
        let gone = || {
            refuse(code::TASK_TIMED_OUT, "Task Timed Out: 'Provided task does not exist anymore'")
        };
        self.store
            .held_task(token.task)?
            .filter(|task| token.matches(&task.secret))
            .ok_or_else(gone)
    }
}
