//! Operations on executions.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{EpochTime, Operation};

/// Starts an execution. Repeating it with the same name and input is safe while it runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartExecution {
    /// The state machine.
    pub state_machine_arn: String,
    /// Unique within the state machine; a UUID by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// JSON text; `{}` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
}

impl Operation for StartExecution {
    const NAME: &'static str = "StartExecution";
    type Output = StartExecutionOutput;
}

/// The reply to [`StartExecution`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartExecutionOutput {
    /// The execution.
    pub execution_arn: String,
    /// When it started.
    pub start_date: EpochTime,
}

/// Reads an execution's status and result.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeExecution {
    /// The execution.
    pub execution_arn: String,
}

impl Operation for DescribeExecution {
    const NAME: &'static str = "DescribeExecution";
    type Output = DescribeExecutionOutput;
}

/// The reply to [`DescribeExecution`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeExecutionOutput {
    /// The execution.
    pub execution_arn: String,
    /// The state machine.
    pub state_machine_arn: String,
    /// The execution's name.
    pub name: String,
    /// Where it stands.
    pub status: ExecutionStatus,
    /// When it started.
    pub start_date: EpochTime,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_date: Option<EpochTime>,
    /// The input, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// The output of a success, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The error's name, at most 256 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The explanation, at most 32,768 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

/// Where an execution stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExecutionStatus {
    /// It has not ended.
    Running,
    /// It ended with an output.
    Succeeded,
    /// It ended with an error that nothing caught.
    Failed,
    /// It outlasted the state machine's `TimeoutSeconds`.
    TimedOut,
    /// It was stopped.
    Aborted,
}

/// Aborts an execution. One that has ended stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StopExecution {
    /// The execution.
    pub execution_arn: String,
    /// The error's name, at most 256 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The explanation, at most 32,768 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Operation for StopExecution {
    const NAME: &'static str = "StopExecution";
    type Output = StopExecutionOutput;
}

/// The reply to [`StopExecution`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StopExecutionOutput {
    /// When it ended.
    pub stop_date: EpochTime,
}

/// Reads the events of an execution.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GetExecutionHistory {
    /// The execution.
    pub execution_arn: String,
    /// The size of a page: 100 by default, 1,000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_results: Option<u32>,
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
    /// Newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverse_order: Option<bool>,
    /// `false` leaves inputs and outputs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub include_execution_data: Option<bool>,
}

impl Operation for GetExecutionHistory {
    const NAME: &'static str = "GetExecutionHistory";
    type Output = GetExecutionHistoryOutput;
}

/// The reply to [`GetExecutionHistory`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GetExecutionHistoryOutput {
    /// One page of events.
    pub events: Vec<HistoryEvent>,
    /// Present when there is another page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

/// Something that happened in an execution.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEvent {
    /// Counts from 1.
    pub id: u64,
    /// The event that led to this one, or 0.
    #[serde(default)]
    pub previous_event_id: u64,
    /// When it happened.
    pub timestamp: EpochTime,
    /// Such as `TaskStateEntered`.
    #[serde(rename = "type")]
    pub kind: String,
    /// At most one member, named after the kind, such as `stateEnteredEventDetails`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl HistoryEvent {
    /// A text member of the event's details, such as `name`, `output` or `cause`.
    pub fn detail(&self, member: &str) -> Option<&str> {
        self.details.values().find_map(|details| details.get(member)?.as_str())
    }
}
