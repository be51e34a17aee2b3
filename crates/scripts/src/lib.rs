//! Runs RavenDB's SQL ETL scripts on an embedded JavaScript engine.
//!
//! A [`Script`] is checked and rewritten once. An [`Engine`] runs scripts on the thread that made it, and turns one document
//! at a time into [`Rows`] or a [`Fault`]. What a script can reach besides its document comes from a [`Host`].

mod bindings;
mod cells;
mod engine;
mod fault;
mod host;
mod json;
mod limits;
mod realm;
mod rewrite;
mod rows;
mod script;
mod thrown;
mod watch;

pub use engine::Engine;
pub use fault::{Fault, FaultKind};
pub use host::{Host, HostFailed, Loaded, NoHost};
pub use limits::Limits;
pub use rows::{Cell, Parameter, Row, Rows, Value};
pub use script::Script;
