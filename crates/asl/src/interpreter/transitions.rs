//! What all types of state share: entering, leaving, retrying, catching and ending a thread.

use serde_json::{Map, Value, json};

use super::{
    FanOut, Outcome, Phase, Run, Thread, ThreadId, VisitStatus, failure_details, parse_payload,
    visits::start_of,
};
use crate::{
    Failure,
    data::Exit,
    failure::{self, Halt},
    kinds::Kind,
};

/// Where a state stands after it has acted without failing.
pub(crate) enum Progress {
    /// The thread is as it was stored.
    Unchanged,
    Waiting(Phase),
    Done(Exit),
}

/// A failure that one of these methods returns is beyond `Retry` and `Catch`: it ends the execution.
impl Run<'_> {
    /// Gives a thread its turn: it enters its state, or after a redrive takes it up again.
    pub(super) fn take_turn(&mut self, mut thread: Thread) -> Result<(), Halt> {
        let state = self.state(&thread)?;
        if thread.entered_at.is_none() {
            thread.entered_at = Some(self.now);
            thread.retries.clear();
            *thread.visits.entry(state.number).or_default() += 1;
            let input = self.frames.text(&thread.id)?;
            let start =
                (!thread.key_prefix.is_empty()).then(|| start_of(&input, state.has_history));
            let details = json!({ "name": state.name, "input": input });
            self.record(&mut thread, &format!("{}StateEntered", state.kind.name()), details);
            let event = self.recorded(&thread);
            self.note(&thread, VisitStatus::Running, |visit| {
                (visit.input_event, visit.input_start) = (event, start);
            });
        } else {
            self.note(&thread, VisitStatus::Running, |_| {});
        }
        let progress = match thread.fan_out {
            Some(fan_out) => fan_out.resume(self, &mut thread),
            None => state.kind.attempt(self, &mut thread),
        };
        self.settle(thread, progress)
    }

    /// Ends a state that has its result. A failure here is the state's own.
    pub(crate) fn conclude(&self, thread: &Thread, result: Value) -> Result<Progress, Halt> {
        let input = self.frames.document(&thread.id)?;
        self.state(thread)?.flow.exit(&self.scope(thread)?, input, result).map(Progress::Done)
    }

    /// Moves a thread on according to what its state just did.
    pub(super) fn settle(
        &mut self,
        mut thread: Thread,
        progress: Result<Progress, Halt>,
    ) -> Result<(), Halt> {
        let left = match progress {
            Ok(Progress::Unchanged) => return Ok(()),
            Ok(Progress::Waiting(phase)) => {
                thread.phase = phase;
                return self.frames.set_thread(&thread);
            }
            Ok(Progress::Done(exit)) => self.exit(&mut thread, exit, VisitStatus::Succeeded),
            Err(halt) => Err(halt),
        };
        match left {
            Ok(next) => self.move_on(thread, next),
            Err(Halt::Failed(failure)) => self.recover(thread, failure),
            Err(unreadable) => Err(unreadable),
        }
    }

    /// Stores what a state gives, and names the state that follows. If it fails, nothing has changed.
    fn exit(
        &mut self,
        thread: &mut Thread,
        exit: Exit,
        status: VisitStatus,
    ) -> Result<Option<String>, Halt> {
        let state = self.state(thread)?;
        let output = self.payload(state, &exit.output)?;
        let mut assigned = Vec::new();
        for (name, value) in exit.assigned {
            let text = self.payload(state, &value)?;
            // A value that is nested too deeply to be read again must fail here.
            parse_payload(&text)?;
            assigned.push((name, text));
        }
        let mut details = json!({ "name": state.name, "output": output });
        if !assigned.is_empty() {
            let texts = assigned.iter().map(|(name, text)| (name.clone(), text.as_str().into()));
            details["assignedVariables"] = Map::from_iter(texts).into();
        }
        for (name, text) in assigned {
            self.frames.assign(&self.execution.unique_id, thread, name, text);
        }
        self.record(thread, &format!("{}StateExited", state.kind.name()), details);
        let event = self.recorded(thread);
        self.note(thread, status, |visit| {
            visit.output_event = event;
            visit.output_start = event.is_none().then(|| start_of(&output, false));
        });
        self.frames.set_text(&thread.id, output);
        Ok(exit.next.or_else(|| state.next.clone()))
    }

    fn move_on(&mut self, mut thread: Thread, next: Option<String>) -> Result<(), Halt> {
        FanOut::discard(self, &mut thread)?;
        if let Some(next) = next {
            thread.state = next;
            thread.entered_at = None;
            return self.make_ready(thread);
        }
        self.frames.remove_thread(&thread);
        if let Some(parent) = thread.id.parent() {
            return self.tell_parent(parent, &thread, None);
        }
        let output = self.frames.text(&thread.id)?;
        self.frames.remove_text(&thread.id);
        self.finish(thread.last_event, Outcome::Succeeded(output));
        Ok(())
    }

    fn recover(&mut self, mut thread: Thread, mut failure: Failure) -> Result<(), Halt> {
        self.record_evaluation(&mut thread, &mut failure);
        self.note_setback(&thread, &failure);
        let state = self.state(&thread)?;
        let chance = self.scope(&thread)?.dice.fraction();
        if let Some(delay) = state.recovery.retry(&failure, &mut thread.retries, chance) {
            let due = self.now + delay;
            self.note_emptied(&thread);
            self.note(&thread, VisitStatus::Retrying, |visit| visit.due_at = Some(due));
            FanOut::discard(self, &mut thread)?;
            self.set_timer(&thread.id, due);
            return self.settle(thread, Ok(Progress::Waiting(Phase::Backoff)));
        }
        if matches!(state.kind, Kind::Map(_) | Kind::Parallel(_))
            && failure.error.as_deref() != Some(failure::RUNTIME)
        {
            self.record(&mut thread, &format!("{}StateFailed", state.kind.name()), Value::Null);
        }
        let Some(catcher) = state.recovery.catcher(&failure) else {
            return self.fail(thread, failure);
        };
        let input = self.frames.document(&thread.id)?;
        let exit = catcher.exit(&self.scope(&thread)?, input, failure.report());
        match exit.and_then(|exit| self.exit(&mut thread, exit, VisitStatus::Caught)) {
            Ok(next) => self.move_on(thread, next),
            Err(Halt::Failed(failure)) => {
                self.note_setback(&thread, &failure);
                self.fail(thread, failure)
            }
            Err(unreadable) => Err(unreadable),
        }
    }

    /// Gives the failure of a JSONata expression its event, once, in the state where it happened.
    fn record_evaluation(&mut self, thread: &mut Thread, failure: &mut Failure) {
        if let Some(location) = failure.location.take() {
            let mut details = failure_details(failure);
            details["location"] = location.into();
            details["state"] = thread.state.as_str().into();
            self.record(thread, "EvaluationFailed", details);
        }
    }

    fn fail(&mut self, mut thread: Thread, mut failure: Failure) -> Result<(), Halt> {
        self.record_evaluation(&mut thread, &mut failure);
        self.note(&thread, VisitStatus::Failed, |_| {});
        thread.phase = Phase::Failed(failure.report());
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
        let fan_out = parent.fan_out.ok_or_else(|| parent.inconsistent())?;
        parent.last_event = child.last_event;
        let progress = fan_out.thread_ended(self, &mut parent, (index, child), failure);
        self.settle(parent, progress)
    }

    /// Stops a thread and all that it started, and says whether it was still running.
    pub(super) fn abort(&mut self, id: &ThreadId) -> Result<bool, Halt> {
        let Some(mut thread) = self.frames.thread(id)? else { return Ok(false) };
        match (std::mem::replace(&mut thread.phase, Phase::Aborted), thread.fan_out) {
            (Phase::Failed(_) | Phase::Aborted, _) => return Ok(false),
            (Phase::Ready | Phase::Backoff | Phase::Sleep, _) => self.clear_timer(id),
            (Phase::Task(task), _) => task.close(self, &thread),
            (Phase::Child(child), _) => child.stop(self, &thread),
            (Phase::FanOut, Some(fan_out)) => fan_out.abort(self, &mut thread)?,
            (Phase::FanOut, None) => return Err(thread.inconsistent()),
        }
        self.note(&thread, VisitStatus::Aborted, |_| {});
        let kind = &self.state(&thread)?.kind;
        if thread.entered_at.is_some() && kind.can_wait() {
            self.record(&mut thread, &format!("{}StateAborted", kind.name()), Value::Null);
        }
        self.frames.set_thread(&thread)?;
        Ok(true)
    }
}
