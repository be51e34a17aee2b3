//! One step in progress: takes the event, then runs threads until all of them wait.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    Child, Effect, Event, Execution, HistoryEvent, Limits, Outcome, Phase, Redrive, Step, Thread,
    ThreadId, VisitNews, VisitStatus, failure_details, frames::Frames, history::wrap_details,
};
use crate::{
    Failure, Machine, Millis, ReadError,
    data::{Dice, Scope},
    definition::State,
    failure::{self, Halt},
    kinds,
};

/// Threads' timers bear their thread's id, which starts with a slash.
const DEADLINE_TIMER: &str = "deadline";
/// Past any of these, threads go on in later steps, so that one execution cannot hold up others.
const MAX_ENTRIES_PER_STEP: usize = 1_000;
const MAX_BYTES_PER_STEP: usize = 16 << 20;
/// Only slow expressions get this far. The clock decides when a thread runs, never what it gives.
const MAX_TIME_PER_STEP: Duration = Duration::from_secs(1);

pub(crate) struct Run<'a> {
    machine: &'a Machine,
    pub(crate) execution: &'a Execution,
    dice: Dice,
    pub(crate) limits: Limits,
    pub(crate) now: Millis,
    pub(crate) frames: &'a Frames<'a>,
    ready: VecDeque<ThreadId>,
    /// Those asked for in this step.
    pub(crate) children: Vec<Child>,
    pub(super) visits: VisitNews,
    bytes_produced: usize,
    step: Step,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        execution: &'a Execution,
        frames: &'a Frames<'a>,
        limits: Limits,
        now: Millis,
    ) -> Self {
        Self {
            machine,
            execution,
            dice: Dice::new(format!("{}/{}/{now}", execution.unique_id, execution.history_length)),
            limits,
            now,
            frames,
            ready: VecDeque::new(),
            children: Vec::new(),
            visits: VisitNews::default(),
            bytes_produced: 0,
            step: Step::default(),
        }
    }

    pub(super) fn apply(mut self, event: Event) -> Result<Step, ReadError> {
        match self.take(event).and_then(|()| self.run_ready_threads()) {
            Ok(()) => {}
            Err(Halt::Failed(failure)) => {
                self.finish(self.history_length(), Outcome::Failed(failure))
            }
            Err(Halt::Unreadable(error)) => return Err(error),
        }
        if self.step.outcome.is_some() {
            // Threads stay as they are stored, which is where a redrive finds them.
            if self.machine.starts_children
                && let Err(Halt::Unreadable(error)) = self.stop_children(&ThreadId::root())
            {
                return Err(error);
            }
            self.step.effects.retain(|effect| matches!(effect, Effect::StopChild(_)));
        } else {
            self.step.effects.extend(self.children.into_iter().map(Effect::StartChild));
        }
        Ok(Step { visits: self.visits, ..self.step })
    }

    fn take(&mut self, event: Event) -> Result<(), Halt> {
        match event {
            Event::Start(input) => self.start(input),
            Event::Task(id, event) => {
                let mut thread = self.frames.live_thread(&id)?;
                let Phase::Task(task) = thread.phase else { return Err(thread.inconsistent()) };
                let progress = task.handle(self, &mut thread, event);
                self.settle(thread, progress)
            }
            Event::Child(id, event) => {
                let Some(mut thread) = self.frames.thread(&id)? else { return Ok(()) };
                let Phase::Child(child) = thread.phase.clone() else { return Ok(()) };
                let progress = child.handle(self, &mut thread, event);
                self.settle(thread, progress)
            }
            Event::Redrive => self.redrive(),
            Event::Timer(name) if name == DEADLINE_TIMER => {
                let seconds = self.machine.timeout_seconds.unwrap_or_default();
                let cause = format!("The execution did not end within {seconds} s");
                self.finish(
                    self.history_length(),
                    Outcome::TimedOut(Failure::named(failure::TIMEOUT, cause)),
                );
                Ok(())
            }
            Event::Timer(name) => self.wake(ThreadId(name)),
            Event::Stop(failure) => {
                self.finish(self.history_length(), Outcome::Aborted(failure));
                Ok(())
            }
        }
    }

    fn start(&mut self, input: String) -> Result<(), Halt> {
        self.append(
            0,
            "ExecutionStarted",
            json!({ "input": input, "roleArn": self.execution.role_arn }),
        );
        self.set_deadline();
        let (id, state) = (ThreadId::root(), self.machine.start_at.clone());
        self.frames.set_text(&id, input);
        self.make_ready(Thread { id, state, ..Thread::default() })
    }

    fn redrive(&mut self) -> Result<(), Halt> {
        let mut root = self.frames.live_thread(&ThreadId::root())?;
        let count = root.redrive_count() + 1;
        root.redrive = Some(Redrive { count, time: self.now });
        root.retries.clear();
        root.last_event = self.append(
            self.history_length(),
            "ExecutionRedriven",
            json!({ "redriveCount": count }),
        );
        self.set_deadline();
        self.make_ready(root)
    }

    fn set_deadline(&mut self) {
        if let Some(seconds) = self.machine.timeout_seconds {
            let due = self.now + Millis::from(seconds) * 1000;
            self.effect(Effect::SetTimer { name: DEADLINE_TIMER.to_owned(), due });
        }
    }

    fn wake(&mut self, id: ThreadId) -> Result<(), Halt> {
        let mut thread = self.frames.live_thread(&id)?;
        let progress = match thread.phase.clone() {
            Phase::Ready => return self.make_ready(thread),
            Phase::Backoff => {
                self.note(&thread, VisitStatus::Running, |_| {});
                self.state(&thread)?.kind.attempt(self, &mut thread)
            }
            Phase::Sleep => kinds::pass_through(self, &thread),
            Phase::Task(task) => Err(task.time_out(self, &mut thread)),
            Phase::Child(child) => Err(child.time_out(self, &mut thread)),
            Phase::FanOut | Phase::Failed(_) | Phase::Aborted => return Err(thread.inconsistent()),
        };
        self.settle(thread, progress)
    }

    fn run_ready_threads(&mut self) -> Result<(), Halt> {
        let (mut entries, started) = (0, Instant::now());
        while self.step.outcome.is_none()
            && let Some(id) = self.ready.pop_front()
        {
            // A sibling may have failed while this thread waited for its turn.
            let Some(thread) = self.frames.thread(&id)? else { continue };
            if !matches!(thread.phase, Phase::Ready) {
                continue;
            }
            // Visits count too, as a loop within a distributed Map leaves no history.
            let visits = thread.visits.values().copied().map(u64::from).sum();
            if self.history_length().max(visits) >= self.limits.max_history_events {
                let cause = format!(
                    "The execution reached the limit of {} history events",
                    self.limits.max_history_events
                );
                return Err(Halt::named(failure::RUNTIME, cause));
            }
            if !self.execution.must_yield
                && entries < MAX_ENTRIES_PER_STEP
                && self.bytes_produced < MAX_BYTES_PER_STEP
                && started.elapsed() < MAX_TIME_PER_STEP
            {
                entries += 1;
                self.take_turn(thread)?;
            } else {
                self.set_timer(&id, self.now);
            }
        }
        Ok(())
    }

    /// Stops the executions that a thread, or any that it started, waits for.
    fn stop_children(&mut self, id: &ThreadId) -> Result<(), Halt> {
        let Some(thread) = self.frames.thread(id)? else { return Ok(()) };
        match (&thread.phase, thread.fan_out) {
            (Phase::Child(child), _) => child.stop(self, &thread),
            (Phase::FanOut, Some(fan_out)) => {
                for id in fan_out.started(self, &thread)? {
                    self.stop_children(&id)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Queues a thread to enter the state that it names.
    pub(crate) fn make_ready(&mut self, mut thread: Thread) -> Result<(), Halt> {
        thread.phase = Phase::Ready;
        self.frames.set_thread(&thread)?;
        self.ready.push_back(thread.id);
        Ok(())
    }

    pub(super) fn finish(&mut self, previous_event: u64, outcome: Outcome) {
        let (kind, details) = match &outcome {
            Outcome::Succeeded(output) => ("ExecutionSucceeded", json!({ "output": output })),
            Outcome::Failed(failure) => ("ExecutionFailed", failure_details(failure)),
            Outcome::TimedOut(failure) => ("ExecutionTimedOut", failure_details(failure)),
            Outcome::Aborted(failure) => ("ExecutionAborted", failure_details(failure)),
        };
        self.append(previous_event, kind, details);
        self.step.outcome = Some(outcome);
    }

    pub(crate) fn state(&self, thread: &Thread) -> Result<&'a State, Halt> {
        self.machine.states.get(&thread.state).ok_or_else(|| thread.inconsistent())
    }

    pub(crate) fn scope(&self, thread: &Thread) -> Result<Scope<'a>, Halt> {
        let state = self.state(thread)?;
        // The history's length does not tell steps apart within a distributed Map.
        let phase = std::mem::discriminant(&thread.phase);
        Ok(Scope {
            dice: self.dice.within(format_args!("{} {phase:?}", thread.entry(state))),
            now: self.now,
            execution: self.execution,
            frames: self.frames,
            thread: thread.id.clone(),
            state: &state.name,
            entered_at: thread.entered_at.unwrap_or(self.now),
            redrive: thread.redrive,
            retry_count: thread.retries.iter().sum(),
            item: None,
            offered: None,
        })
    }

    /// Writes out a value that a state produced, within the payload limit.
    pub(crate) fn payload(&mut self, state: &State, value: &Value) -> Result<String, Halt> {
        let text = value.to_string();
        let (size, limit) = (text.len(), self.limits.max_payload_bytes);
        self.bytes_produced += size;
        if size > limit {
            let cause = format!(
                "The state '{}' produced {size} bytes, and the limit is {limit}",
                state.name
            );
            return Err(Halt::named(failure::DATA_LIMIT_EXCEEDED, cause));
        }
        Ok(text)
    }

    /// Adds an event to the history, as the successor of the thread's last. As on AWS, the
    /// states within a distributed Map leave none.
    pub(crate) fn record(&mut self, thread: &mut Thread, kind: &str, details: Value) {
        if self.state(thread).is_ok_and(|state| state.has_history) {
            thread.last_event = self.append(thread.last_event, kind, details);
        }
    }

    fn append(&mut self, previous_id: u64, kind: &str, details: Value) -> u64 {
        let id = self.history_length() + 1;
        let details = wrap_details(kind, details);
        self.step.history.push(HistoryEvent {
            id,
            previous_id,
            time: self.now,
            kind: kind.to_owned(),
            details,
        });
        id
    }

    fn history_length(&self) -> u64 {
        self.execution.history_length + self.step.history.len() as u64
    }

    pub(crate) fn effect(&mut self, effect: Effect) {
        self.step.effects.push(effect);
    }

    /// Takes back this step's request for a child, and says whether there was one.
    pub(crate) fn withdraw_child(&mut self, thread: &ThreadId) -> bool {
        let asked = self.children.iter().position(|child| child.thread == *thread);
        asked.map(|index| self.children.remove(index)).is_some()
    }

    pub(crate) fn set_timer(&mut self, thread: &ThreadId, due: Millis) {
        self.effect(Effect::SetTimer { name: thread.0.clone(), due });
    }

    pub(crate) fn clear_timer(&mut self, thread: &ThreadId) {
        self.effect(Effect::ClearTimer(thread.0.clone()));
    }
}
