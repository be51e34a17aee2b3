//! The interpreter: `(execution, event with its time) -> (changes, history, effects)`.
//!
//! An execution is a tree of threads, each at one state. Threads and their documents are separate
//! frames, so a step reads and writes only the few that the event touches.

mod children;
mod fan_out;
mod frames;
mod history;
mod run;
mod thread;
mod transitions;
mod variables;
mod visits;

use std::{collections::BTreeMap, sync::Arc};

pub use children::{Child, ChildEvent, EndedChild};
pub(crate) use fan_out::{FanOut, Weight};
pub(crate) use frames::{Frames, parse_payload};
pub use history::HistoryEvent;
pub(crate) use history::failure_details;
pub(crate) use run::Run;
use serde_json::Value;
pub use thread::ThreadId;
pub(crate) use thread::{Phase, Redrive, Thread};
pub(crate) use transitions::Progress;
pub use visits::{Visit, VisitKey, VisitNews, VisitStatus};

use crate::{Failure, Machine, Millis, ReadError};

/// The facts of a running execution.
#[derive(Debug, Clone)]
pub struct Execution {
    /// Unique among all executions anywhere; task keys start with it.
    pub unique_id: String,
    /// `$$.Execution.Id`.
    pub arn: String,
    /// `$$.Execution.Name`.
    pub name: String,
    /// `$$.Execution.RoleArn`.
    pub role_arn: String,
    /// `$$.StateMachine.Id`.
    pub machine_arn: String,
    /// `$$.StateMachine.Name`.
    pub machine_name: String,
    /// When it started.
    pub started_at: Millis,
    /// How many history events earlier steps gave.
    pub history_length: u64,
    /// Whether it has had its share of time. Its threads then enter their next states by timers.
    pub must_yield: bool,
}

/// What an execution may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The largest input or output of a state or a task.
    pub max_payload_bytes: usize,
    /// An execution whose history has reached this length enters no further state.
    pub max_history_events: u64,
}

/// Read access to what earlier steps of the execution stored.
pub trait Saved {
    /// The last value that [`Step::changes`] gave for `key`.
    fn frame(&self, key: &str) -> Result<Option<String>, ReadError>;
    /// The execution's input. It never changes, so it may be cached.
    fn input(&self) -> Result<Arc<Value>, ReadError>;
    /// What `parse` gives: a large variable. It is always the same for one fingerprint, so it may be
    /// cached.
    fn variable(
        &self,
        fingerprint: i64,
        parse: &dyn Fn() -> Result<Value, ReadError>,
    ) -> Result<Arc<Value>, ReadError>;
}

/// Something that happens to an execution.
#[derive(Debug, Clone)]
pub enum Event {
    /// The first event, with the input as JSON text.
    Start(String),
    /// News of the thread's open task.
    Task(ThreadId, TaskEvent),
    /// News of the execution that the thread asked for.
    Child(ThreadId, ChildEvent),
    /// The timer of this name is due, and the caller has removed it.
    Timer(String),
    /// A user stops the execution.
    Stop(Failure),
    /// A user takes up an execution that failed, timed out or was stopped, and whose frames were kept.
    /// What had not succeeded runs again under its old task keys, with new retries and time-outs.
    Redrive,
}

/// News of an open task.
#[derive(Debug, Clone)]
pub enum TaskEvent {
    /// It is being handed to a worker.
    Started {
        /// The name that the worker gave.
        worker: Option<String>,
    },
    /// It never reached that worker, or the worker is gone, and it waits for another.
    Undelivered,
    /// That worker has gone, and it waits for another while its `TimeoutSeconds` run on.
    Abandoned(Failure),
    /// The worker is alive.
    Heartbeat,
    /// The worker has a result.
    Succeeded {
        /// JSON text.
        output: String,
    },
    /// The worker has an error.
    Failed(Failure),
}

/// Everything that follows from one event. It must be stored whole or not at all.
#[derive(Debug, Default)]
pub struct Step {
    /// Frames to store, or with `None` to delete. Keys and values are opaque.
    pub changes: BTreeMap<String, Option<String>>,
    /// Events to append.
    pub history: Vec<HistoryEvent>,
    /// How the visits to states have changed.
    pub visits: VisitNews,
    /// What to do, in order.
    pub effects: Vec<Effect>,
    /// Set when the execution has ended. All its tasks and timers then end with it, and the only
    /// effects are [`Effect::StopChild`].
    pub outcome: Option<Outcome>,
}

/// A request to the orchestrator.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Offer a task to workers. A thread has one at most.
    OpenTask(Task),
    /// Withdraw the thread's task and void its token.
    CloseTask(ThreadId),
    /// Start an execution, and answer with [`ChildEvent::Started`] or [`ChildEvent::Refused`] in the
    /// same transaction. If the answer for one child ends the execution, the others are not started.
    StartChild(Child),
    /// Stop the execution that the thread waits for, if it has started and still runs.
    StopChild(ThreadId),
    /// Deliver [`Event::Timer`] at a time, in place of any timer of the same name.
    SetTimer {
        /// Unique within the execution.
        name: String,
        /// When it fires.
        due: Millis,
    },
    /// Remove the timer of this name, if there is one.
    ClearTimer(String),
}

/// Work for an activity.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    /// The thread that waits for it.
    pub thread: ThreadId,
    /// Unique per state entry and Map item, and the same when the state or a Map around it retries.
    pub key: String,
    /// The activity's bare name.
    pub activity: String,
    /// The name of the Task state.
    pub state: String,
    /// JSON text.
    pub input: String,
}

/// How an execution ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// With this output, as JSON text.
    Succeeded(String),
    /// With an error that nothing caught.
    Failed(Failure),
    /// By the machine's `TimeoutSeconds`.
    TimedOut(Failure),
    /// By [`Event::Stop`].
    Aborted(Failure),
}

/// Applies an event to an execution that has not ended, or [`Event::Redrive`] to one that has.
pub fn step(
    machine: &Machine,
    execution: &Execution,
    saved: &dyn Saved,
    limits: Limits,
    event: Event,
    now: Millis,
) -> Result<Step, ReadError> {
    let frames = Frames { saved, changes: Default::default() };
    let step = Run::new(machine, execution, &frames, limits, now).apply(event)?;
    Ok(Step { changes: frames.changes.into_inner(), ..step })
}

/// Fails an execution on which [`step`] cannot be run, so that it holds up no other.
pub fn give_up(execution: &Execution, cause: &str, now: Millis) -> Step {
    let failure = Failure::named(crate::failure::RUNTIME, cause);
    let kind = "ExecutionFailed";
    let event = HistoryEvent {
        id: execution.history_length + 1,
        previous_id: execution.history_length,
        time: now,
        kind: kind.to_owned(),
        details: history::wrap_details(kind, failure_details(&failure)),
    };
    Step { history: vec![event], outcome: Some(Outcome::Failed(failure)), ..Step::default() }
}
