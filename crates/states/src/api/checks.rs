//! Checks of a request that need no database, and so run beside the engine rather than in it.

use asl::Failure;
use protocol::{ApiError, code};
use serde_json::Value;

pub(crate) const MAX_DEFINITION_BYTES: usize = 1 << 20;

pub(super) fn length(
    field: &str,
    text: Option<&str>,
    max_characters: usize,
) -> Result<(), ApiError> {
    if text.is_some_and(|text| text.chars().count() > max_characters) {
        return Err(ApiError::new(
            code::VALIDATION,
            format!("'{field}' may have {max_characters} characters at most"),
        ));
    }
    Ok(())
}

pub(super) fn size(field: &str, text: &str, max_bytes: usize) -> Result<(), ApiError> {
    if text.len() > max_bytes {
        let message = format!("'{field}' has {} bytes, and the limit is {max_bytes}", text.len());
        return Err(ApiError::new(code::VALIDATION, message));
    }
    Ok(())
}

/// Refuses text that is too large, and with `malformed` as the code text that is not JSON.
pub(super) fn payload(
    field: &str,
    text: &str,
    max_bytes: usize,
    malformed: &str,
) -> Result<(), ApiError> {
    size(field, text, max_bytes)?;
    serde_json::from_str::<Value>(text)
        .map(drop)
        .map_err(|error| ApiError::new(malformed, format!("'{field}' is not JSON: {error}")))
}

pub(crate) fn definition(text: &str) -> Result<(), ApiError> {
    size("definition", text, MAX_DEFINITION_BYTES)?;
    asl::Machine::parse(text).map(drop).map_err(|faults| {
        ApiError::new(
            code::INVALID_DEFINITION,
            format!("Invalid State Machine Definition: '{faults}'"),
        )
    })
}

pub(super) fn failure(error: Option<String>, cause: Option<String>) -> Result<Failure, ApiError> {
    length("error", error.as_deref(), 256)?;
    length("cause", cause.as_deref(), 32_768)?;
    Ok(Failure::new(error, cause))
}
