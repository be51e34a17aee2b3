//! The SQL engines beside PostgreSQL.
//!
//! Loads, merges, scripts and pooling are written once, over the traits of `engine`. An engine is a folder that
//! implements those.

pub mod blocking;
pub mod chunks;
mod counters;
mod database;
#[cfg(test)]
mod documented;
pub mod engine;
mod link;
mod mentions;
pub mod mysql;
#[cfg_attr(not(feature = "odbc"), path = "without_odbc.rs")]
pub mod odbc;
pub mod oracle;
mod policies;
mod run;
mod script;
mod snapshot;
mod source;
pub mod sqlite;
pub mod sqlserver;
mod statements;
mod walk;
mod write;

pub use database::store;
pub use statements::{execute, texts};
