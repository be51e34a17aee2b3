//! The language, through its public interface.
#![expect(clippy::unwrap_used, reason = "helpers of tests may panic")]

mod children;
mod choices;
mod data;
mod definitions;
mod expressions;
mod jsonata;
mod maps;
mod recorded;
mod redrive;
mod simulation;
mod tasks;
mod variables;
