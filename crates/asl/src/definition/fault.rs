//! What can be wrong with a definition.

use std::fmt;

/// One thing that is wrong with a definition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// Its code in `ValidateStateMachineDefinition`, such as `MISSING_TRANSITION_TARGET`.
    pub code: &'static str,
    /// Where it is, such as `/States/Load/Next`.
    pub place: String,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.message)
    }
}

/// Everything that is wrong with a definition.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .faults.iter().map(Fault::to_string).collect::<Vec<_>>().join("; "))]
pub struct InvalidDefinition {
    /// At least one.
    pub faults: Vec<Fault>,
}

/// AWS's kinds of fault.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Code {
    DuplicateLabel,
    DuplicateState,
    DuplicateVariable,
    InvalidJson,
    InvalidJsonata,
    InvalidLabel,
    InvalidResource,
    InvalidStateName,
    InvalidVariable,
    MissingEnd,
    MissingTarget,
    Schema,
    TooDeep,
}

impl Code {
    pub(super) fn at(self, place: impl Into<String>, message: impl Into<String>) -> Fault {
        let code = match self {
            Self::DuplicateLabel => "DUPLICATE_LABEL_NAME",
            Self::DuplicateState => "DUPLICATE_STATE_NAME",
            Self::DuplicateVariable => "DUPLICATE_VARIABLE_NAME",
            Self::InvalidJson => "INVALID_JSON_DESCRIPTION",
            Self::InvalidJsonata => "INVALID_JSONATA_EXPRESSION",
            Self::InvalidLabel => "INVALID_LABEL_NAME",
            Self::InvalidResource => "INVALID_RESOURCE",
            Self::InvalidStateName => "INVALID_STATE_NAME",
            Self::InvalidVariable => "INVALID_VARIABLE_NAME",
            Self::MissingEnd => "MISSING_END_STATE",
            Self::MissingTarget => "MISSING_TRANSITION_TARGET",
            Self::Schema => "SCHEMA_VALIDATION_FAILED",
            Self::TooDeep => "TOO_DEEPLY_NESTED",
        };
        Fault { code, place: place.into(), message: message.into() }
    }
}
