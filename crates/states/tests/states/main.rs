//! The orchestrator, through its HTTP API.
#![expect(clippy::unwrap_used, reason = "helpers of tests may panic")]

mod calls;
mod durability;
mod orchestrator;
mod tasks;
