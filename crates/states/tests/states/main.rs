//! The orchestrator, through its HTTP API.
#![expect(clippy::unwrap_used, reason = "helpers of tests may panic")]
#![expect(clippy::duplicate_mod, reason = "one suite runs on each store")]

mod postgres;
mod sqlite;
