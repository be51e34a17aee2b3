//! What the project's tasks and its end-to-end tests have in common.

pub mod loopback;
pub mod process;
pub mod psql;
