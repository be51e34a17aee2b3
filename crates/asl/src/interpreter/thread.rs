//! Threads: the places where an execution stands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    definition::State,
    failure::{self, Halt},
    kinds::{map::OpenMap, task::OpenTask},
};

/// Names a thread within its execution.
///
/// The root is `/`, and each Map around a thread adds `<state number>.<visit>.<item>/`. So an item
/// has the same id each time that its Map is attempted.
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
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Thread {
    #[serde(skip)]
    pub(crate) id: ThreadId,
    pub(crate) state: String,
    pub(super) phase: Phase,
    pub(super) entered_at: Millis,
    /// How often each retrier of the state has been used.
    pub(super) retries: Vec<u32>,
    /// How often this thread has entered each state, by the state's number.
    pub(super) visits: BTreeMap<usize, u32>,
    pub(crate) last_event: u64,
}

/// What a thread waits for.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// Its turn to enter the state.
    Ready,
    /// The time of its next attempt.
    Backoff,
    Task(OpenTask),
    Map(OpenMap),
    /// Nothing: it failed or was aborted at this state.
    Stopped,
}

impl Thread {
    pub(crate) fn new(id: ThreadId, state: &str, last_event: u64) -> Self {
        Self {
            id,
            state: state.to_owned(),
            phase: Phase::Ready,
            entered_at: 0,
            retries: Vec::new(),
            visits: BTreeMap::new(),
            last_event,
        }
    }

    /// Names this visit to the current state within the execution.
    pub(crate) fn entry(&self, state: &State) -> String {
        let visit = self.visits.get(&state.number).copied().unwrap_or_default();
        format!("{}{}.{visit}", self.id.0, state.number)
    }

    pub(crate) fn child(&self, state: &State, index: usize) -> ThreadId {
        ThreadId(format!("{}.{index}/", self.entry(state)))
    }

    pub(crate) fn inconsistent(&self) -> Halt {
        Halt::named(
            failure::RUNTIME,
            format!("What is stored for the state '{}' does not fit it", self.state),
        )
    }
}
