//! What must hold on every store. It is compiled once for each.

mod calls;
mod durability;
pub(crate) mod orchestrator;
pub(crate) mod schedules;
mod tasks;
