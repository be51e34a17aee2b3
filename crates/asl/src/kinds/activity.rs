//! A Task state that hands work to an activity and waits for the result.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Effect, Failure, Millis, Task, TaskEvent, VisitStatus,
    failure::{self, Halt},
    interpreter::{Phase, Progress, Run, Thread, failure_details, parse_payload},
};

#[derive(Debug)]
pub(crate) struct Activity {
    pub(super) resource: String,
    pub(crate) name: String,
    /// Where the definition names it.
    pub(crate) place: String,
}

/// A task that is waiting for a worker or being worked on.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct OpenTask {
    timeout_seconds: Option<u32>,
    heartbeat_seconds: Option<u32>,
    /// Both clocks run from the moment that a worker takes the task.
    started_at: Option<Millis>,
    /// Whether a worker has left it, after which `started_at` stands.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    abandoned: bool,
}

impl Activity {
    pub(super) fn schedule(
        &self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        arguments: &Value,
        timeout_seconds: Option<u32>,
        heartbeat_seconds: Option<u32>,
    ) -> Result<Progress, Halt> {
        let state = run.state(thread)?;
        let open =
            OpenTask { timeout_seconds, heartbeat_seconds, started_at: None, abandoned: false };
        let input = run.payload(state, arguments)?;
        let details = json!({
            "resource": self.resource,
            "input": input,
            "timeoutInSeconds": open.timeout_seconds,
            "heartbeatInSeconds": open.heartbeat_seconds,
        });
        run.record(thread, "ActivityScheduled", details);
        let event = run.recorded(thread);
        run.note(thread, VisitStatus::Queued, |visit| visit.task_event = event);
        run.effect(Effect::OpenTask(Task {
            thread: thread.id.clone(),
            key: format!("{}{}", run.execution.unique_id, thread.entry(state)),
            activity: self.name.clone(),
            state: state.name.clone(),
            input,
        }));
        Ok(Progress::Waiting(Phase::Task(open)))
    }
}

impl OpenTask {
    pub(crate) fn handle(
        mut self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        event: TaskEvent,
    ) -> Result<Progress, Halt> {
        match event {
            TaskEvent::Started { worker } => {
                run.record(thread, "ActivityStarted", json!({ "workerName": worker }));
                let now = run.now;
                run.note(thread, VisitStatus::Running, |visit| visit.started_at = Some(now));
                self.started_at.get_or_insert(now);
                self.set_timer(run, thread);
            }
            TaskEvent::Undelivered => self.await_worker(run, thread),
            TaskEvent::Abandoned(failure) => {
                run.record(thread, "ActivityFailed", failure_details(&failure));
                run.note_setback(thread, &failure);
                self.abandoned = true;
                self.await_worker(run, thread);
            }
            TaskEvent::Heartbeat => {
                if self.heartbeat_seconds.is_some() {
                    self.set_timer(run, thread);
                }
                return Ok(Progress::Unchanged);
            }
            TaskEvent::Succeeded { output } => {
                self.close(run, thread);
                run.record(thread, "ActivitySucceeded", json!({ "output": output }));
                let event = run.recorded(thread);
                run.note(thread, VisitStatus::Running, |visit| visit.result_event = event);
                return run.conclude(thread, parse_payload(&output)?);
            }
            TaskEvent::Failed(failure) => {
                self.close(run, thread);
                run.record(thread, "ActivityFailed", failure_details(&failure));
                return Err(Halt::Failed(failure));
            }
        }
        Ok(Progress::Waiting(Phase::Task(self)))
    }

    /// Gives the task up because its timer fired.
    pub(crate) fn time_out(self, run: &mut Run<'_>, thread: &mut Thread) -> Halt {
        let missed_heartbeat = self.deadline().is_none_or(|deadline| run.now < deadline);
        let (seconds, what) = if missed_heartbeat {
            (self.heartbeat_seconds, "sent no heartbeat")
        } else {
            (self.timeout_seconds, "did not end")
        };
        let cause = format!(
            "The task of the state '{}' {what} within {} s",
            thread.state,
            seconds.unwrap_or_default()
        );
        let failure = Failure { missed_heartbeat, ..Failure::named(failure::TIMEOUT, cause) };
        self.close(run, thread);
        run.record(thread, "ActivityTimedOut", failure_details(&failure));
        Halt::Failed(failure)
    }

    pub(crate) fn close(self, run: &mut Run<'_>, thread: &Thread) {
        run.effect(Effect::CloseTask(thread.id.clone()));
        self.clear_timer(run, thread);
    }

    fn await_worker(&mut self, run: &mut Run<'_>, thread: &Thread) {
        run.note(thread, VisitStatus::Queued, |_| {});
        self.started_at = self.started_at.filter(|_| self.abandoned);
        match self.deadline() {
            Some(deadline) => run.set_timer(&thread.id, deadline),
            None => self.clear_timer(run, thread),
        }
    }

    fn deadline(self) -> Option<Millis> {
        Some(self.started_at? + Millis::from(self.timeout_seconds?) * 1000)
    }

    fn set_timer(self, run: &mut Run<'_>, thread: &Thread) {
        let next_heartbeat =
            self.heartbeat_seconds.map(|seconds| run.now + Millis::from(seconds) * 1000);
        if let Some(due) = self.deadline().into_iter().chain(next_heartbeat).min() {
            run.set_timer(&thread.id, due);
        }
    }

    fn clear_timer(self, run: &mut Run<'_>, thread: &Thread) {
        if self.timeout_seconds.or(self.heartbeat_seconds).is_some() {
            run.clear_timer(&thread.id);
        }
    }
}
