//! How each visit to a state stands, for people to read.
//!
//! The history could not tell: its events name no thread, most name no state, and a distributed Map
//! leaves none. Nothing in an execution depends on what is noted here.

use super::{Run, Thread, ThreadId};
use crate::{Failure, Millis};

/// How much of a payload is kept: enough to tell items apart, and more where no history has all of it.
const START_BYTES: usize = 120;
const START_BYTES_WITHOUT_HISTORY: usize = 1_000;

/// Names a visit within its execution, and sorts as an outline does.
///
/// It is the visit's number in its thread, after the key of the Map or Parallel around it and the
/// index there. A letter tells each number's length, as in `a2.b17.a1`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct VisitKey(pub String);

impl VisitKey {
    /// That of every execution's first visit.
    pub fn first() -> Self {
        Self(sortable(1))
    }

    /// The visits around this one, the outermost first, each with the index of the item or branch.
    pub fn surroundings(&self) -> Vec<(Self, u64)> {
        let parts = Vec::from_iter(self.0.split('.'));
        let around = |place: usize| {
            Some((Self(parts[..place].join(".")), parts[place].get(1..)?.parse().ok()?))
        };
        (1..parts.len()).step_by(2).filter_map(around).collect()
    }

    /// What the keys within one of its items or branches start with.
    pub fn item(&self, index: u64) -> String {
        format!("{}.{}.", self.0, sortable(index))
    }
}

fn sortable(number: u64) -> String {
    format!("{}{number}", char::from(b'a' + number.checked_ilog10().unwrap_or(0) as u8))
}

/// The most urgent comes first. The numbers are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum VisitStatus {
    /// With an error that the state did not catch.
    Failed = 0,
    /// It is at work.
    #[default]
    Running = 1,
    /// It waits for its next attempt.
    Retrying = 2,
    /// Its task waits for a worker.
    Queued = 3,
    /// It failed, and a `Catch` led on.
    Caught = 4,
    /// Something else failed or was stopped.
    Aborted = 5,
    /// It gave its output.
    Succeeded = 6,
}

impl VisitStatus {
    /// Each at the place of its number.
    pub const ALL: [Self; 7] = [
        Self::Failed,
        Self::Running,
        Self::Retrying,
        Self::Queued,
        Self::Caught,
        Self::Aborted,
        Self::Succeeded,
    ];

    /// Whether the visit has yet to end.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Running | Self::Retrying | Self::Queued)
    }
}

/// A visit, or news of one, in which `None` leaves a field as it was.
#[derive(Debug, Clone, Default)]
pub struct Visit {
    /// Who visits.
    pub thread: ThreadId,
    /// The state's name.
    pub state: String,
    /// How it stands.
    pub status: VisitStatus,
    /// When it began.
    pub entered_at: Millis,
    /// When it last changed, which is its end once it has one.
    pub changed_at: Millis,
    /// When a worker last took its task.
    pub started_at: Option<Millis>,
    /// When its latest wait for a retry or in a Wait state ends.
    pub due_at: Option<Millis>,
    /// The history event with the state's input.
    pub input_event: Option<u64>,
    /// The one with its task's input.
    pub task_event: Option<u64>,
    /// The one with its task's result.
    pub result_event: Option<u64>,
    /// The one with the state's output.
    pub output_event: Option<u64>,
    /// How many items or branches it has.
    pub threads: Option<u64>,
    /// How many of those have ended.
    pub ended_threads: Option<u64>,
    /// The ARN of the last execution that it started.
    pub child: Option<String>,
    /// The start of its input, within a Map or a Parallel.
    pub input_start: Option<String>,
    /// The start of its output, within a distributed Map.
    pub output_start: Option<String>,
}

impl Visit {
    /// Takes in later news.
    pub fn update(&mut self, news: Self) {
        *self = Self {
            started_at: news.started_at.or(self.started_at),
            due_at: news.due_at.or(self.due_at),
            input_event: news.input_event.or(self.input_event),
            task_event: news.task_event.or(self.task_event),
            result_event: news.result_event.or(self.result_event),
            output_event: news.output_event.or(self.output_event),
            threads: news.threads.or(self.threads),
            ended_threads: news.ended_threads.or(self.ended_threads),
            child: news.child.or(self.child.take()),
            input_start: news.input_start.or(self.input_start.take()),
            output_start: news.output_start.or(self.output_start.take()),
            ..news
        };
    }
}

/// What a step has to tell of visits.
#[derive(Debug, Default)]
pub struct VisitNews {
    /// The visits whose items or branches start anew. What was within them is to be forgotten.
    pub emptied: Vec<VisitKey>,
    /// The visits that began or changed.
    pub changed: std::collections::BTreeMap<VisitKey, Visit>,
    /// Every failed attempt, in order.
    pub setbacks: Vec<(VisitKey, Failure)>,
}

impl Thread {
    /// `None` before its first state, and in an item or branch from before visits were noted.
    pub(super) fn visit_key(&self) -> Option<VisitKey> {
        let number: u64 = self.visits.values().copied().map(u64::from).sum();
        let has_place = self.id == ThreadId::root() || !self.key_prefix.is_empty();
        (has_place && number > 0).then(|| VisitKey(self.key_prefix.clone() + &sortable(number)))
    }
}

impl Run<'_> {
    /// Notes how a thread's visit stands, with whatever else `tell` knows.
    pub(crate) fn note(
        &mut self,
        thread: &Thread,
        status: VisitStatus,
        tell: impl FnOnce(&mut Visit),
    ) {
        let Some((key, entered_at)) = thread.visit_key().zip(thread.entered_at) else { return };
        let visit = self.visits.changed.entry(key).or_insert_with(|| Visit {
            thread: thread.id.clone(),
            state: thread.state.clone(),
            entered_at,
            changed_at: self.now,
            ..Visit::default()
        });
        visit.status = status;
        tell(visit);
    }

    pub(crate) fn note_setback(&mut self, thread: &Thread, failure: &Failure) {
        self.visits.setbacks.extend(thread.visit_key().map(|key| (key, failure.clone())));
    }

    pub(super) fn note_emptied(&mut self, thread: &Thread) {
        let Some(key) = thread.fan_out.and(thread.visit_key()) else { return };
        let within = VisitKey(format!("{}.", key.0))..VisitKey(format!("{}/", key.0));
        self.visits.changed.extract_if(within, |_, _| true).for_each(drop);
        self.visits.emptied.push(key);
    }

    /// The event that the thread has just recorded, unless its state leaves no history.
    pub(crate) fn recorded(&self, thread: &Thread) -> Option<u64> {
        self.state(thread).is_ok_and(|state| state.has_history).then_some(thread.last_event)
    }
}

/// What a visit keeps of a payload.
pub(super) fn start_of(text: &str, has_history: bool) -> String {
    let limit = if has_history { START_BYTES } else { START_BYTES_WITHOUT_HISTORY };
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit)])
}
