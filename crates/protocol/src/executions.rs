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
    /// Everything by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub included_data: Option<IncludedData>,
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
    /// Whether the input is in the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_details: Option<DataDetails>,
    /// Whether the output is in the reply, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_details: Option<DataDetails>,
    /// How often it has been redriven.
    #[serde(default)]
    pub redrive_count: u32,
    /// When it was last redriven.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redrive_date: Option<EpochTime>,
    /// `REDRIVABLE` or `NOT_REDRIVABLE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redrive_status: Option<String>,
    /// Why it cannot be redriven.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redrive_status_reason: Option<String>,
}

/// Describes an input or an output.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataDetails {
    /// Whether it is in the reply.
    #[serde(default)]
    pub included: bool,
}

/// How much a description holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum IncludedData {
    /// Everything.
    AllData,
    /// No definition, input, output, error or cause.
    MetadataOnly,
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

/// Resumes an execution that did not succeed, at the states that did not.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RedriveExecution {
    /// The execution.
    pub execution_arn: String,
    /// Makes it safe to repeat the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_token: Option<String>,
}

impl Operation for RedriveExecution {
    const NAME: &'static str = "RedriveExecution";
    type Output = RedriveExecutionOutput;
}

/// The reply to [`RedriveExecution`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RedriveExecutionOutput {
    /// When it was resumed.
    pub redrive_date: EpochTime,
}

/// Lists a state machine's executions, the newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListExecutions {
    /// The state machine.
    pub state_machine_arn: String,
    /// Only those with this status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_filter: Option<ExecutionStatus>,
    /// The size of a page: 100 by default, 1,000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_results: Option<u32>,
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

impl Operation for ListExecutions {
    const NAME: &'static str = "ListExecutions";
    type Output = ListExecutionsOutput;
}

/// The reply to [`ListExecutions`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListExecutionsOutput {
    /// One page of them.
    pub executions: Vec<ExecutionListItem>,
    /// Present when there is another page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

/// An execution in a list.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionListItem {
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
    /// How often it has been redriven.
    #[serde(default)]
    pub redrive_count: u32,
    /// When it was last redriven.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redrive_date: Option<EpochTime>,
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
