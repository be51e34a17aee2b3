//! The orchestrator: the Step Functions API over a durable store.
//!
//! A call passes through four layers. `api` checks its signature and its form. `engine` gathers
//! calls into batches, commits each batch and only then answers. `service` holds what each call
//! means, written once for every database. `store` reads and writes rows.

mod api;
mod arn;
mod engine;
mod folder;
mod pages;
mod retention;
mod schedule;
mod secrets;
mod server;
mod service;
mod store;
mod store_config;
mod tls;
mod token;

pub use folder::{FolderFaults, MachineFolder};
pub use retention::Retention;
pub use server::{Database, Error, Options, Server};
pub use store::{Connect, Connection};
pub use tls::{Tls, TlsError};
