//! The Step Functions protocol: typed operations, request signing and a client.
//!
//! Workers and orchestrators meet only here. Transload's extensions travel in optional `transload`
//! fields, which other implementations ignore, and in operations such as [`EndPolls`], which they refuse.

mod activities;
mod client;
mod error;
mod executions;
mod machines;
mod schedules;
mod schema_keys;
mod signature;
mod stores;
mod tags;
mod time;
mod workers;

pub use activities::*;
pub use aws_keys::KeySource;
pub use client::{Authorities, Client, ClientError, ClientOptions, with_causes};
pub use error::{ApiError, code};
pub use executions::*;
pub use machines::*;
pub use schedules::*;
pub use schema_keys::SchemaKey;
pub use signature::{KeyPair, ReceivedRequest};
pub use stores::*;
pub use tags::*;
pub use time::EpochTime;
pub use workers::*;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The media type of every request and reply.
pub const CONTENT_TYPE: &str = "application/x-amz-json-1.0";
/// The header that names the operation.
pub const TARGET_HEADER: &str = "x-amz-target";
/// What precedes the operation's name in [`TARGET_HEADER`].
pub const TARGET_PREFIX: &str = "AWSStepFunctions.";

/// A request of the API, tied to its reply.
pub trait Operation: Serialize + DeserializeOwned {
    /// The operation's name on the wire.
    const NAME: &'static str;
    /// Whether the server may hold the request for a minute before it answers.
    const LONG_POLL: bool = false;
    /// The reply.
    type Output: Serialize + DeserializeOwned;
}

/// The reply of an operation that returns nothing.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Empty {}
