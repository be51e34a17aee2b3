//! History events, in the shape that AWS gives them.

use serde_json::{Map, Value, json};

use crate::{Failure, Millis};

/// Something that happened in an execution.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryEvent {
    /// Counts from 1.
    pub id: u64,
    /// The event that led to this one, or 0.
    pub previous_id: u64,
    /// When it happened.
    pub time: Millis,
    /// Such as `TaskStateEntered`.
    pub kind: String,
    /// At most one member, named after the kind, such as `stateEnteredEventDetails`.
    pub details: Map<String, Value>,
}

/// Puts details under their member's name, without those that are null.
pub(super) fn wrap_details(kind: &str, details: Value) -> Map<String, Value> {
    let Value::Object(mut details) = details else { return Map::new() };
    details.retain(|_, value| !value.is_null());
    let shared = ["StateEntered", "StateExited"].into_iter().find(|suffix| kind.ends_with(suffix));
    let (initial, rest) = shared.unwrap_or(kind).split_at(1);
    Map::from_iter([(format!("{}{rest}EventDetails", initial.to_lowercase()), details.into())])
}

pub(crate) fn failure_details(failure: &Failure) -> Value {
    json!({ "error": failure.error, "cause": failure.cause })
}
