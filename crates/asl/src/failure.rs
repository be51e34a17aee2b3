//! The ways in which a state does not complete.

use serde_json::{Value, json};

pub(crate) const ALL: &str = "States.ALL";
pub(crate) const DATA_LIMIT_EXCEEDED: &str = "States.DataLimitExceeded";
pub(crate) const EXCEED_TOLERATED_FAILURE_THRESHOLD: &str =
    "States.ExceedToleratedFailureThreshold";
pub(crate) const HEARTBEAT_TIMEOUT: &str = "States.HeartbeatTimeout";
pub(crate) const NO_CHOICE_MATCHED: &str = "States.NoChoiceMatched";
pub(crate) const QUERY_EVALUATION_ERROR: &str = "States.QueryEvaluationError";
pub(crate) const RESULT_PATH_MATCH_FAILURE: &str = "States.ResultPathMatchFailure";
pub(crate) const RUNTIME: &str = "States.Runtime";
pub(crate) const TASK_FAILED: &str = "States.TaskFailed";
pub(crate) const TIMEOUT: &str = "States.Timeout";

/// An error of the language: what `Retry` and `Catch` match.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Failure {
    /// The error's name.
    pub error: Option<String>,
    /// The explanation.
    pub cause: Option<String>,
    /// A missed heartbeat is named `States.Timeout`, yet also matches `States.HeartbeatTimeout`.
    pub(crate) missed_heartbeat: bool,
    /// The field whose JSONata expression failed, until the history has told of it.
    pub(crate) location: Option<String>,
}

impl Failure {
    /// A failure as a worker or a user reports it.
    pub fn new(error: Option<String>, cause: Option<String>) -> Self {
        Self { error, cause, ..Self::default() }
    }

    pub(crate) fn named(error: &str, cause: impl Into<String>) -> Self {
        Self::new(Some(error.to_owned()), Some(cause.into()))
    }

    /// The error output, which a catcher passes on.
    pub(crate) fn report(&self) -> Value {
        json!({ "Error": self.error, "Cause": self.cause })
    }

    /// Whether an entry of `ErrorEquals` applies.
    pub(crate) fn matches(&self, pattern: &str) -> bool {
        match (pattern, self.error.as_deref()) {
            (_, Some(RUNTIME)) => false,
            (ALL, _) => true,
            (TASK_FAILED, error) => error != Some(TIMEOUT),
            (HEARTBEAT_TIMEOUT, _) if self.missed_heartbeat => true,
            (_, error) => error == Some(pattern),
        }
    }
}

/// Saved data could not be read. The step is void and may be tried again.
pub type ReadError = Box<dyn std::error::Error + Send + Sync>;

/// Why evaluation stopped short.
#[derive(Debug)]
pub(crate) enum Halt {
    Failed(Failure),
    Unreadable(ReadError),
}

impl Halt {
    pub(crate) fn named(error: &str, cause: impl Into<String>) -> Self {
        Self::Failed(Failure::named(error, cause))
    }
}
