//! The Amazon States Language, without I/O.
//!
//! [`Machine::parse`] checks a definition. [`step`] applies one event to an execution and says what
//! to store and what to do; the caller commits that and then acts.

mod data;
mod definition;
mod failure;
mod interpreter;
mod kinds;

pub use definition::{Fault, InvalidDefinition, Machine, activity_name, is_valid_name};
pub use failure::{Failure, ReadError};
pub use interpreter::{
    Child, ChildEvent, Effect, EndedChild, Event, Execution, HistoryEvent, Limits, Outcome, Saved,
    Step, Task, TaskEvent, ThreadId, Visit, VisitKey, VisitNews, VisitStatus, give_up, step,
};

/// An instant, in milliseconds since 1970.
pub type Millis = i64;
