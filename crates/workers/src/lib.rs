//! The daemon: register, poll, heartbeat, report and serve health.

mod announce;
mod backoff;
mod daemon;
mod direct;
mod gate;
mod health;
mod http;
mod lease;
mod meter;
mod metrics;
mod queue;
mod report;
mod roster;
mod shutdown;
mod sync;
mod task;
mod worker;

pub use daemon::{StartError, client, serve};
pub use direct::call;
pub use health::check_store;
pub use http::describe;
pub use queue::Queue;
pub use roster::Roster;
pub use shutdown::Shutdown;
pub use worker::{Observer, Worker};
