//! Operations on state machines.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Empty, EpochTime, IncludedData, Operation, Tag};

/// Creates a state machine. Repeating it with the same definition is safe.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateStateMachine {
    /// The state machine's name.
    pub name: String,
    /// The States Language document, as JSON text.
    pub definition: String,
    /// Required by AWS; means nothing to Transload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<String>,
    /// `STANDARD`, the default, or `EXPRESS`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Given to it only when it is first created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<Tag>>,
}

impl Operation for CreateStateMachine {
    const NAME: &'static str = "CreateStateMachine";
    type Output = CreateStateMachineOutput;
}

/// The reply to [`CreateStateMachine`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateStateMachineOutput {
    /// The state machine.
    pub state_machine_arn: String,
    /// When it was first created.
    pub creation_date: EpochTime,
}

/// Changes a state machine. Running executions keep the definition that they started with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateStateMachine {
    /// The state machine.
    pub state_machine_arn: String,
    /// The new States Language document, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// The new role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_arn: Option<String>,
}

impl Operation for UpdateStateMachine {
    const NAME: &'static str = "UpdateStateMachine";
    type Output = UpdateStateMachineOutput;
}

/// The reply to [`UpdateStateMachine`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateStateMachineOutput {
    /// When it was changed.
    pub update_date: EpochTime,
    /// Changes with the definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision_id: Option<String>,
}

/// Reads a state machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeStateMachine {
    /// The state machine.
    pub state_machine_arn: String,
    /// Everything by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub included_data: Option<IncludedData>,
}

impl Operation for DescribeStateMachine {
    const NAME: &'static str = "DescribeStateMachine";
    type Output = DescribeStateMachineOutput;
}

/// The reply to [`DescribeStateMachine`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeStateMachineOutput {
    /// What it is now.
    #[serde(flatten)]
    pub revision: MachineRevision,
    /// `ACTIVE` or `DELETING`.
    pub status: String,
    /// `STANDARD` or `EXPRESS`.
    #[serde(rename = "type")]
    pub kind: String,
    /// When it was created.
    pub creation_date: EpochTime,
}

/// Reads a state machine as it was when an execution started.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeStateMachineForExecution {
    /// The execution.
    pub execution_arn: String,
    /// Everything by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub included_data: Option<IncludedData>,
}

impl Operation for DescribeStateMachineForExecution {
    const NAME: &'static str = "DescribeStateMachineForExecution";
    type Output = DescribeStateMachineForExecutionOutput;
}

/// The reply to [`DescribeStateMachineForExecution`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeStateMachineForExecutionOutput {
    /// What it was then.
    #[serde(flatten)]
    pub revision: MachineRevision,
    /// When that definition was given.
    pub update_date: EpochTime,
}

/// A state machine at one time.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineRevision {
    /// The state machine.
    pub state_machine_arn: String,
    /// The state machine's name.
    pub name: String,
    /// The States Language document, as JSON text.
    pub definition: String,
    /// As it was given.
    pub role_arn: String,
    /// Changes with the definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision_id: Option<String>,
    /// What goes to CloudWatch.
    #[serde(default)]
    pub logging_configuration: Value,
    /// What goes to X-Ray.
    #[serde(default)]
    pub tracing_configuration: Value,
}

/// Deletes a state machine with its executions. Repeating it is safe.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeleteStateMachine {
    /// The state machine.
    pub state_machine_arn: String,
}

impl Operation for DeleteStateMachine {
    const NAME: &'static str = "DeleteStateMachine";
    type Output = Empty;
}

/// Lists the state machines.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListStateMachines {
    /// The size of a page: 100 by default, 1,000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_results: Option<u32>,
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

impl Operation for ListStateMachines {
    const NAME: &'static str = "ListStateMachines";
    type Output = ListStateMachinesOutput;
}

/// The reply to [`ListStateMachines`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListStateMachinesOutput {
    /// One page of them.
    pub state_machines: Vec<StateMachineListItem>,
    /// Present when there is another page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

/// A state machine in a list.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StateMachineListItem {
    /// The state machine.
    pub state_machine_arn: String,
    /// The state machine's name.
    pub name: String,
    /// `STANDARD` or `EXPRESS`.
    #[serde(rename = "type")]
    pub kind: String,
    /// When it was created.
    pub creation_date: EpochTime,
}

/// Checks a definition without storing it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ValidateStateMachineDefinition {
    /// The States Language document, as JSON text.
    pub definition: String,
    /// `STANDARD`, the default, or `EXPRESS`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// The most diagnostics to give: 100 by default and at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_results: Option<u32>,
}

impl Operation for ValidateStateMachineDefinition {
    const NAME: &'static str = "ValidateStateMachineDefinition";
    type Output = ValidateStateMachineDefinitionOutput;
}

/// The reply to [`ValidateStateMachineDefinition`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ValidateStateMachineDefinitionOutput {
    /// `OK` or `FAIL`.
    pub result: String,
    /// What is wrong.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether more is wrong than that.
    #[serde(default)]
    pub truncated: bool,
}

/// One thing that is wrong with a definition.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    /// `ERROR` or `WARNING`.
    pub severity: String,
    /// The kind of fault.
    pub code: String,
    /// What is wrong.
    pub message: String,
    /// Where, such as `/States/Load/Next`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
}
