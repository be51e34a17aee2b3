//! Threads: the places where an execution stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FanOut, variables::Variable};
use crate::{
    Millis,
    definition::State,
    failure::{self, Halt},
    kinds::{activity::OpenTask, child::OpenChild},
};

/// Names a thread within its execution.
///
/// The root is `/`, and each Map or Parallel around a thread adds `<state number>.<visit>.<index>/`.
/// So an item or a branch has the same id each time that its state is attempted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ThreadId(pub String);

impl ThreadId {
    pub(super) fn root() -> Self {
        Self("/".to_owned())
    }

    /// The thread that started this one, and this one's index there.
    pub(super) fn parent(&self) -> Option<(Self, usize)> {
        let (entry, index) = self.0.strip_suffix('/')?.rsplit_once('.')?;
        Some((Self(entry[..=entry.rfind('/')?].to_owned()), index.parse().ok()?))
    }
}

/// A stored format: a change that old frames do not fit needs a migration in the orchestrator.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Thread {
    #[serde(skip)]
    pub(crate) id: ThreadId,
    pub(crate) state: String,
    pub(super) phase: Phase,
    /// `None` until the thread has entered its state.
    pub(super) entered_at: Option<Millis>,
    /// How often each retrier of the state has been used.
    pub(super) retries: Vec<u32>,
    /// How often this thread has entered each state, by the state's number.
    pub(super) visits: BTreeMap<usize, u32>,
    pub(crate) last_event: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) variables: BTreeMap<String, Variable>,
    /// The threads that its state has started. They outlast a failure, for a redrive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fan_out: Option<FanOut>,
    /// How many items of a Map it stands for, if it has a batch of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) batch_size: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) redrive: Option<Redrive>,
    /// What the keys of its visits start with.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) key_prefix: String,
}

/// The latest redrive of the execution.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Redrive {
    pub(crate) count: u32,
    pub(crate) time: Millis,
}

/// What a thread waits for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// Its turn to enter the state, or to take it up again after a redrive.
    #[default]
    Ready,
    /// The time of its next attempt.
    Backoff,
    /// The end of a Wait state.
    Sleep,
    Task(OpenTask),
    Child(OpenChild),
    /// The threads that it has started.
    FanOut,
    /// Nothing: it failed at this state, with this error output.
    Failed(Value),
    /// Nothing: another thread failed.
    Aborted,
}

impl Thread {
    /// Names this visit to the current state within the execution.
    pub(crate) fn entry(&self, state: &State) -> String {
        let visit = self.visits.get(&state.number).copied().unwrap_or_default();
        format!("{}{}.{visit}", self.id.0, state.number)
    }

    pub(crate) fn child(&self, state: &State, index: usize) -> ThreadId {
        ThreadId(format!("{}.{index}/", self.entry(state)))
    }

    pub(super) fn redrive_count(&self) -> u32 {
        self.redrive.map_or(0, |redrive| redrive.count)
    }

    pub(crate) fn inconsistent(&self) -> Halt {
        Halt::named(
            failure::RUNTIME,
            format!("What is stored for the state '{}' does not fit it", self.state),
        )
    }
}
