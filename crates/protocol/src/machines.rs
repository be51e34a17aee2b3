//! Operations on state machines.

use serde::{Deserialize, Serialize};

use crate::{EpochTime, Operation};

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
}
