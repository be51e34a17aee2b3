//! What passes between an execution and the executions that it starts.

use super::{Outcome, ThreadId};
use crate::Millis;

/// An execution that a Task state asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Child {
    /// The thread that asks. It has one child at a time.
    pub thread: ThreadId,
    /// As the state gave it, unchecked.
    pub machine_arn: String,
    /// As the state gave it, unchecked. Without one, the orchestrator chooses.
    pub name: Option<String>,
    /// JSON text.
    pub input: String,
    /// Whether the thread waits for [`ChildEvent::Ended`].
    pub waits: bool,
}

/// News of a child. News that its thread no longer waits for changes nothing.
#[derive(Debug, Clone)]
pub enum ChildEvent {
    /// It exists.
    Started {
        /// The child's ARN.
        arn: String,
        /// When it started.
        started_at: Millis,
    },
    /// It could not be started.
    Refused {
        /// The error of `StartExecution`, such as `StateMachineDoesNotExist`.
        code: String,
        /// The explanation.
        message: String,
    },
    /// It has ended. This comes after [`ChildEvent::Started`].
    Ended(Box<EndedChild>),
}

/// A child that has ended.
#[derive(Debug, Clone)]
pub struct EndedChild {
    /// The same as in [`ChildEvent::Started`].
    pub arn: String,
    /// The ARN of its machine.
    pub machine_arn: String,
    /// Its name.
    pub name: String,
    /// JSON text.
    pub input: String,
    /// When it started.
    pub started_at: Millis,
    /// When it ended.
    pub stopped_at: Millis,
    /// How it ended.
    pub outcome: Outcome,
}
