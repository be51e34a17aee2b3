//! The API's errors and their body on the wire.

use serde::Deserialize;

/// AWS's error codes.
#[expect(missing_docs, reason = "each constant is its own value")]
pub mod code {
    pub const ACTIVITY_ALREADY_EXISTS: &str = "ActivityAlreadyExists";
    pub const ACTIVITY_DOES_NOT_EXIST: &str = "ActivityDoesNotExist";
    pub const ACTIVITY_WORKER_LIMIT_EXCEEDED: &str = "ActivityWorkerLimitExceeded";
    pub const EXECUTION_ALREADY_EXISTS: &str = "ExecutionAlreadyExists";
    pub const EXECUTION_DOES_NOT_EXIST: &str = "ExecutionDoesNotExist";
    pub const EXECUTION_LIMIT_EXCEEDED: &str = "ExecutionLimitExceeded";
    pub const EXECUTION_NOT_REDRIVABLE: &str = "ExecutionNotRedrivable";
    pub const EXPIRED_TOKEN: &str = "ExpiredTokenException";
    pub const INCOMPLETE_SIGNATURE: &str = "IncompleteSignatureException";
    pub const INTERNAL_FAILURE: &str = "InternalFailure";
    pub const INVALID_ARN: &str = "InvalidArn";
    pub const INVALID_DEFINITION: &str = "InvalidDefinition";
    pub const INVALID_ENCRYPTION_CONFIGURATION: &str = "InvalidEncryptionConfiguration";
    pub const INVALID_EXECUTION_INPUT: &str = "InvalidExecutionInput";
    pub const INVALID_LOGGING_CONFIGURATION: &str = "InvalidLoggingConfiguration";
    pub const INVALID_NAME: &str = "InvalidName";
    pub const INVALID_OUTPUT: &str = "InvalidOutput";
    pub const INVALID_SIGNATURE: &str = "InvalidSignatureException";
    pub const INVALID_TOKEN: &str = "InvalidToken";
    pub const INVALID_TRACING_CONFIGURATION: &str = "InvalidTracingConfiguration";
    pub const KMS_THROTTLING: &str = "KmsThrottlingException";
    pub const MISSING_AUTHENTICATION_TOKEN: &str = "MissingAuthenticationTokenException";
    pub const MISSING_REQUIRED_PARAMETER: &str = "MissingRequiredParameter";
    pub const RESOURCE_NOT_FOUND: &str = "ResourceNotFound";
    pub const SERIALIZATION: &str = "SerializationException";
    pub const STATE_MACHINE_ALREADY_EXISTS: &str = "StateMachineAlreadyExists";
    pub const STATE_MACHINE_DELETING: &str = "StateMachineDeleting";
    pub const STATE_MACHINE_DOES_NOT_EXIST: &str = "StateMachineDoesNotExist";
    pub const STATE_MACHINE_TYPE_NOT_SUPPORTED: &str = "StateMachineTypeNotSupported";
    pub const STORE_DOES_NOT_EXIST: &str = "StoreDoesNotExist";
    pub const STORES_KEY: &str = "WrongStoresKey";
    pub const TASK_DOES_NOT_EXIST: &str = "TaskDoesNotExist";
    pub const TASK_TIMED_OUT: &str = "TaskTimedOut";
    pub const THROTTLING: &str = "ThrottlingException";
    pub const TOO_MANY_TAGS: &str = "TooManyTags";
    pub const UNKNOWN_OPERATION: &str = "UnknownOperationException";
    pub const UNRECOGNIZED_CLIENT: &str = "UnrecognizedClientException";
    pub const VALIDATION: &str = "ValidationException";
}

const NAMESPACE: &str = "com.amazonaws.swf.service.v2.model";

/// A refusal by the orchestrator.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct ApiError {
    /// The error's name without its namespace; see [`code`].
    pub code: String,
    /// The explanation.
    pub message: String,
}

#[derive(Deserialize)]
struct Body {
    #[serde(rename = "__type")]
    kind: String,
    #[serde(alias = "Message")]
    message: Option<String>,
}

impl ApiError {
    /// An error with one of the names in [`code`].
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// The HTTP status that goes with the error.
    pub fn status(&self) -> u16 {
        match self.code.as_str() {
            code::INTERNAL_FAILURE => 500,
            code::RESOURCE_NOT_FOUND => 404,
            _ => 400,
        }
    }

    /// The reply's body, as AWS writes it.
    pub fn to_body(&self) -> String {
        serde_json::json!({ "__type": format!("{NAMESPACE}#{}", self.code), "message": self.message })
            .to_string()
    }

    /// Reads a reply's body, if it is an error of this protocol.
    pub(crate) fn from_body(body: &[u8]) -> Option<Self> {
        let body: Body = serde_json::from_slice(body).ok()?;
        let code = body.kind.rsplit('#').next()?;
        Some(Self::new(code, body.message.unwrap_or_default()))
    }
}
