//! What must hold on every store. It is compiled once for each.

mod calls;
mod catalog;
mod children;
mod durability;
mod leases;
pub(crate) mod orchestrator;
mod redrive;
mod removal;
pub(crate) mod schedules;
mod tasks;
