//! The activities, with their queues and the workers that serve them.

mod tasks;

pub(super) use tasks::{bytes, progress, why_waiting};
