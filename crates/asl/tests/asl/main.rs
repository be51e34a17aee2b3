//! The language, through its public interface.
#![expect(clippy::unwrap_used, reason = "helpers of tests may panic")]

mod children;
mod data;
mod definitions;
mod expressions;
mod recorded;
mod redrive;
mod simulation;
mod tasks_and_maps;
