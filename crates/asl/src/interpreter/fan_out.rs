//! What Map and Parallel share: a thread for each item or branch, and the array of their results.
//!
//! Every thread's input is stored when the state starts, and replaced by its result. In between, a
//! thread that ends changes only counters of its parent, so the cost is linear in the items.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Phase, Progress, Run, Thread, ThreadId, VisitStatus, failure_details, parse_payload};
use crate::{
    Failure,
    failure::{self, Halt},
    kinds::Kind,
};

/// The most that the inputs of all threads may weigh together, and likewise their results.
const MAX_TOTAL_BYTES: usize = 256 << 20;

/// As for AWS's distributed Map. It bounds the threads that one step starts.
const MAX_CONCURRENCY: u32 = 10_000;

/// How far a Map or a Parallel has come. Its threads start in order.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct FanOut {
    total: usize,
    concurrency: usize,
    /// How many items may fail. Without it, the first failure becomes the state's own.
    tolerated: Option<usize>,
    /// The index to start next. A redrive takes it back to 0.
    next: usize,
    /// The highest that `next` has been.
    reached: usize,
    running: usize,
    failed_items: usize,
}

impl FanOut {
    /// A `concurrency` of 0 asks for the most.
    pub(crate) fn new(concurrency: u32, tolerated: Option<usize>) -> Self {
        let concurrency =
            if concurrency == 0 { u32::MAX } else { concurrency }.min(MAX_CONCURRENCY) as usize;
        Self { concurrency, tolerated, ..Self::default() }
    }

    /// Stores the inputs, and starts as many threads as may run at once.
    pub(crate) fn start(
        mut self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        inputs: Vec<String>,
    ) -> Result<Progress, Halt> {
        let state = run.state(thread)?;
        self.total = inputs.len();
        for (index, input) in inputs.into_iter().enumerate() {
            run.frames.set_text(&thread.child(state, index), input);
        }
        if let Some(arn) = map_run_arn(run, thread)? {
            run.record(thread, "MapRunStarted", json!({ "mapRunArn": arn }));
        }
        self.go_on(run, thread)
    }

    /// Takes up, after a redrive, every thread that has not succeeded.
    pub(super) fn resume(self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        if let Some(arn) = map_run_arn(run, thread)? {
            let details = json!({ "mapRunArn": arn, "redriveCount": thread.redrive_count() });
            run.record(thread, "MapRunRedriven", details);
        }
        Self { next: 0, running: 0, failed_items: 0, ..self }.go_on(run, thread)
    }

    /// Takes note of a thread's end. A failure that is not tolerated stops the other threads.
    pub(super) fn thread_ended(
        mut self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        (index, ended): (usize, &Thread),
        failure: Option<Failure>,
    ) -> Result<Progress, Halt> {
        self.running = self.running.saturating_sub(1);
        let Some(failure) = failure else {
            record_iteration(run, thread, "MapIterationSucceeded", index)?;
            return self.go_on(run, thread);
        };
        record_iteration(run, thread, "MapIterationFailed", index)?;
        self.failed_items += ended.batch_size.unwrap_or(1);
        let failure = match self.tolerated {
            Some(tolerated) if self.failed_items <= tolerated => return self.go_on(run, thread),
            Some(tolerated) => too_many_failures(tolerated, index, &failure),
            None => failure,
        };
        self.note_counts(run, thread);
        self.abort_threads(run, thread)?;
        if map_run_arn(run, thread)?.is_some() {
            run.record(thread, "MapRunFailed", failure_details(&failure));
        }
        Err(Halt::Failed(failure))
    }

    /// Stops the threads that are still running, because the state itself is being stopped.
    pub(super) fn abort(self, run: &mut Run<'_>, thread: &mut Thread) -> Result<(), Halt> {
        self.abort_threads(run, thread)?;
        if map_run_arn(run, thread)?.is_some() {
            run.record(thread, "MapRunAborted", Value::Null);
        }
        Ok(())
    }

    fn abort_threads(self, run: &mut Run<'_>, thread: &mut Thread) -> Result<(), Halt> {
        for (index, id) in self.started(run, thread)?.iter().enumerate() {
            if run.abort(id)? {
                record_iteration(run, thread, "MapIterationAborted", index)?;
            }
        }
        Ok(())
    }

    /// The threads that may be running.
    pub(super) fn started(self, run: &Run<'_>, thread: &Thread) -> Result<Vec<ThreadId>, Halt> {
        let state = run.state(thread)?;
        Ok((0..self.next).map(|index| thread.child(state, index)).collect())
    }

    /// Removes all that is stored for the threads of a state, none of which may be running.
    pub(super) fn discard(run: &mut Run<'_>, thread: &mut Thread) -> Result<(), Halt> {
        let Some(fan_out) = thread.fan_out.take() else { return Ok(()) };
        let state = run.state(thread)?;
        for index in 0..fan_out.total {
            let id = thread.child(state, index);
            if index < fan_out.reached
                && let Some(mut child) = run.frames.thread(&id)?
            {
                Self::discard(run, &mut child)?;
                run.frames.remove_thread(&child);
            }
            run.frames.remove_text(&id);
        }
        Ok(())
    }

    fn go_on(mut self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        while self.running < self.concurrency && self.next < self.total {
            if let Some(mut child) = self.next_thread(run, thread)? {
                child.redrive = thread.redrive;
                child.retries.clear();
                // Each iteration's first event follows the parent's last, not that of its sibling.
                let last_event = thread.last_event;
                record_iteration(run, thread, "MapIterationStarted", self.next)?;
                child.last_event = std::mem::replace(&mut thread.last_event, last_event);
                run.make_ready(child)?;
                self.running += 1;
            }
            self.next += 1;
            self.reached = self.reached.max(self.next);
        }
        thread.fan_out = Some(self);
        self.note_counts(run, thread);
        if self.running > 0 {
            return Ok(Progress::Waiting(Phase::FanOut));
        }
        let results = self.gather(run, thread)?;
        if map_run_arn(run, thread)?.is_some() {
            run.record(thread, "MapRunSucceeded", Value::Null);
        }
        let state = run.state(thread)?;
        run.record(thread, &format!("{}StateSucceeded", state.kind.name()), Value::Null);
        run.conclude(thread, results)
    }

    fn note_counts(self, run: &mut Run<'_>, thread: &Thread) {
        run.note(thread, VisitStatus::Running, |visit| {
            visit.threads = Some(self.total as u64);
            visit.ended_threads = Some(self.next.saturating_sub(self.running) as u64);
        });
    }

    /// `None` if it succeeded before a redrive.
    fn next_thread(self, run: &Run<'_>, thread: &Thread) -> Result<Option<Thread>, Halt> {
        let state = run.state(thread)?;
        let id = thread.child(state, self.next);
        if self.next < self.reached {
            return run.frames.thread(&id);
        }
        let (start_at, batch_size) = match &state.kind {
            Kind::Map(map) => (Some(&map.start_at), map.batch_size(run, &id)?),
            Kind::Parallel(parallel) => (parallel.branches.get(self.next), None),
            _ => (None, None),
        };
        let state = start_at.ok_or_else(|| thread.inconsistent())?.clone();
        let key_prefix =
            thread.visit_key().map(|key| key.item(self.next as u64)).unwrap_or_default();
        Ok(Some(Thread { id, state, batch_size, key_prefix, ..Thread::default() }))
    }

    /// The results in order, with its error output in the place of each tolerated failure.
    fn gather(self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Value, Halt> {
        let state = run.state(thread)?;
        let mut weight = Weight::default();
        let result = |index| {
            let id = thread.child(state, index);
            let failed = if self.failed_items > 0 { run.frames.thread(&id)? } else { None };
            let text = match failed.map(|failed| failed.phase) {
                Some(Phase::Failed(report)) => report.to_string(),
                _ => run.frames.text(&id)?,
            };
            weight.add(&text, thread)?;
            parse_payload(&text)
        };
        let results = (0..self.total).map(result).collect();
        if self.failed_items == 0 {
            // No thread is left to look for.
            thread.fan_out = Some(Self { reached: 0, ..self });
        }
        Self::discard(run, thread)?;
        results
    }
}

/// The bytes that the threads of one state hold together.
#[derive(Default)]
pub(crate) struct Weight(usize);

impl Weight {
    pub(crate) fn add(&mut self, text: &str, thread: &Thread) -> Result<(), Halt> {
        self.0 += text.len();
        if self.0 > MAX_TOTAL_BYTES {
            let cause = format!(
                "The state '{}' has more than {MAX_TOTAL_BYTES} bytes over all its items or branches",
                thread.state
            );
            return Err(Halt::named(failure::DATA_LIMIT_EXCEEDED, cause));
        }
        Ok(())
    }
}

fn record_iteration(
    run: &mut Run<'_>,
    thread: &mut Thread,
    kind: &str,
    index: usize,
) -> Result<(), Halt> {
    let state = run.state(thread)?;
    if matches!(&state.kind, Kind::Map(map) if !map.is_distributed) {
        run.record(thread, kind, json!({ "name": state.name, "index": index }));
    }
    Ok(())
}

/// `None` unless the state is a distributed Map.
fn map_run_arn(run: &Run<'_>, thread: &Thread) -> Result<Option<String>, Halt> {
    let state = run.state(thread)?;
    Ok(match &state.kind {
        Kind::Map(map) if map.is_distributed => {
            let machine = run.execution.machine_arn.replace(":stateMachine:", ":mapRun:");
            let label = map.label.as_ref().map(|label| format!("/{label}")).unwrap_or_default();
            let entry = thread.entry(state).replace('/', "-");
            Some(format!("{machine}{label}:{}{entry}", run.execution.unique_id))
        }
        _ => None,
    })
}

fn too_many_failures(tolerated: usize, index: usize, last: &Failure) -> Failure {
    let cause = format!(
        "More items failed than the {tolerated} tolerated. The last, at index {index}, failed with {}: {}",
        last.error.as_deref().unwrap_or("no error name"),
        last.cause.as_deref().unwrap_or("no cause"),
    );
    Failure::named(failure::EXCEED_TOLERATED_FAILURE_THRESHOLD, cause)
}
