//! What all types of state share: entering, leaving, retrying, catching and ending a thread.

use serde_json::{Value, json};

use super::{Outcome, Phase, Run, Thread, ThreadId};
use crate::{Failure, failure::Halt, kinds::Kind};

/// Where a state stands after it has acted without failing.
pub(crate) enum Progress {
    /// The thread is as it was stored.
    Unchanged,
    Waiting(Phase),
    /// The state has its output.
    Done(Value),
}

/// A failure that one of these methods returns is beyond `Retry` and `Catch`: it ends the execution.
impl Run<'_> {
    pub(super) fn enter(&mut self, mut thread: Thread) -> Result<(), Halt> {
        let state = self.state(&thread)?;
        thread.entered_at = self.now;
        thread.retries.clear();
        *thread.visits.entry(state.number).or_default() += 1;
        let details = json!({ "name": state.name, "input": self.frames.text(&thread.id)? });
        self.record(&mut thread, &format!("{}StateEntered", state.kind.name()), details);
        let progress = state.kind.attempt(self, &mut thread);
        self.settle(thread, progress)
    }

    /// Moves a thread on according to what its state just did.
    pub(super) fn settle(
        &mut self,
        mut thread: Thread,
        progress: Result<Progress, Halt>,
    ) -> Result<(), Halt> {
        let state = self.state(&thread)?;
        let output = match progress {
            Ok(Progress::Unchanged) => return Ok(()),
            Ok(Progress::Waiting(phase)) => {
                thread.phase = phase;
                return self.frames.set_thread(&thread);
            }
            Ok(Progress::Done(output)) => self.payload(state, &output),
            Err(halt) => Err(halt),
        };
        match output {
            Ok(output) => self.leave(thread, output, state.next.as_deref()),
            Err(Halt::Failed(failure)) => self.recover(thread, failure),
            Err(unreadable) => Err(unreadable),
        }
    }

    fn leave(
        &mut self,
        mut thread: Thread,
        output: String,
        next: Option<&str>,
    ) -> Result<(), Halt> {
        let state = self.state(&thread)?;
        let details = json!({ "name": state.name, "output": output });
        self.record(&mut thread, &format!("{}StateExited", state.kind.name()), details);
        if let Some(next) = next {
            self.frames.set_text(&thread.id, output);
            next.clone_into(&mut thread.state);
            return self.make_ready(thread);
        }
        self.frames.remove_thread(&thread.id);
        let Some(parent) = thread.id.parent() else {
            self.finish(thread.last_event, Outcome::Succeeded(output));
            return Ok(());
        };
        self.frames.set_text(&thread.id, output);
        self.tell_parent(parent, &thread, None)
    }

    fn recover(&mut self, mut thread: Thread, failure: Failure) -> Result<(), Halt> {
        let state = self.state(&thread)?;
        if let Some(delay) = state.recovery.retry(&failure, &mut thread.retries) {
            self.set_timer(&thread.id, self.now + delay);
            return self.settle(thread, Ok(Progress::Waiting(Phase::Backoff)));
        }
        if matches!(state.kind, Kind::Map(_)) {
            self.record(&mut thread, "MapStateFailed", Value::Null);
        }
        let Some(catcher) = state.recovery.catcher(&failure) else {
            return self.fail(thread, failure);
        };
        let scope = self.scope(&thread)?;
        let report = json!({ "Error": failure.error, "Cause": failure.cause });
        let input = self.frames.document(&thread.id)?;
        match catcher
            .result_path
            .apply(&scope, input, report)
            .and_then(|output| self.payload(state, &output))
        {
            Ok(output) => self.leave(thread, output, Some(&catcher.next)),
            Err(Halt::Failed(failure)) => self.fail(thread, failure),
            Err(unreadable) => Err(unreadable),
        }
    }

    fn fail(&mut self, mut thread: Thread, failure: Failure) -> Result<(), Halt> {
        thread.phase = Phase::Stopped;
        self.frames.set_thread(&thread)?;
        let Some(parent) = thread.id.parent() else {
            self.finish(thread.last_event, Outcome::Failed(failure));
            return Ok(());
        };
        self.tell_parent(parent, &thread, Some(failure))
    }

    fn tell_parent(
        &mut self,
        (id, index): (ThreadId, usize),
        child: &Thread,
        failure: Option<Failure>,
    ) -> Result<(), Halt> {
        let mut parent = self.frames.live_thread(&id)?;
        let Phase::Map(map) = parent.phase else { return Err(parent.inconsistent()) };
        parent.last_event = child.last_event;
        let progress = map.item_ended(self, &mut parent, index, failure);
        self.settle(parent, progress)
    }

    /// Stops a thread and all that it started, and says whether it was still running.
    pub(crate) fn abort(&mut self, id: &ThreadId) -> Result<bool, Halt> {
        let Some(mut thread) = self.frames.thread(id)? else { return Ok(false) };
        match thread.phase {
            Phase::Stopped => return Ok(false),
            Phase::Ready | Phase::Backoff => self.clear_timer(id),
            Phase::Task(task) => task.close(self, &thread),
            Phase::Map(map) => map.abort(self, &mut thread)?,
        }
        if !matches!(thread.phase, Phase::Ready) {
            let kind = format!("{}StateAborted", self.state(&thread)?.kind.name());
            self.record(&mut thread, &kind, Value::Null);
        }
        thread.phase = Phase::Stopped;
        self.frames.set_thread(&thread)?;
        Ok(true)
    }
}
