//! What AWS has and Transload does not. A request for it is refused, never ignored.

use protocol::{ApiError, code};
use serde::Deserialize;
use serde_json::Value;

/// The operations whose requests can have one of [`Members`].
const WITH_MEMBERS: [&str; 5] = [
    "CreateActivity",
    "CreateStateMachine",
    "ListExecutions",
    "StartExecution",
    "UpdateStateMachine",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Members {
    encryption_configuration: Value,
    logging_configuration: Value,
    map_run_arn: Value,
    publish: Value,
    redrive_filter: Value,
    trace_header: Value,
    tracing_configuration: Value,
    version_description: Value,
}

/// Refuses a request that asks for something that is not offered. Turning it off is fine.
pub(super) fn check_members(operation: &str, body: &[u8]) -> Result<(), ApiError> {
    if !WITH_MEMBERS.contains(&operation) {
        return Ok(());
    }
    let members: Members = super::parse(body)?;
    let other_than = |value: &Value, off: &str| !value.is_null() && value != off;
    let (code, what) = if other_than(&members.encryption_configuration["type"], "AWS_OWNED_KEY") {
        (code::INVALID_ENCRYPTION_CONFIGURATION, "KMS keys ('encryptionConfiguration')")
    } else if other_than(&members.logging_configuration["level"], "OFF") {
        (code::INVALID_LOGGING_CONFIGURATION, "CloudWatch logs ('loggingConfiguration')")
    } else if members.tracing_configuration["enabled"] == true {
        (code::INVALID_TRACING_CONFIGURATION, "X-Ray ('tracingConfiguration')")
    } else if other_than(&members.trace_header, "") {
        (code::VALIDATION, "X-Ray ('traceHeader')")
    } else if members.publish == true || other_than(&members.version_description, "") {
        (code::VALIDATION, "versions ('publish', 'versionDescription')")
    } else if !members.map_run_arn.is_null() || !members.redrive_filter.is_null() {
        (code::VALIDATION, "map runs ('mapRunArn', 'redriveFilter')")
    } else {
        return Ok(());
    };
    Err(ApiError::new(code, format!("Transload does not offer {what}")))
}

/// `code` is the error that the operation has for another type than `STANDARD`.
pub(super) fn check_type(kind: Option<&str>, code: &str) -> Result<(), ApiError> {
    match kind {
        None | Some("STANDARD") => Ok(()),
        Some(_) => Err(ApiError::new(code, "Transload offers the type STANDARD only")),
    }
}

/// The refusal of an operation that is not served.
pub(super) fn operation(target: &str) -> ApiError {
    let reason = match target {
        _ if target.contains("StateMachineAlias") => "Transload does not offer aliases",
        _ if target.contains("StateMachineVersion") => "Transload does not offer versions",
        _ if target.contains("MapRun") => "a Map's items run within their execution",
        _ if target.ends_with("StartSyncExecution") => "Transload offers the type STANDARD only",
        _ if target.ends_with("TestState") => "try the machine with `transload run`",
        _ => "there is no such operation",
    };
    ApiError::new(code::UNKNOWN_OPERATION, format!("'{target:.100}' is not supported: {reason}"))
}
