//! Layered configuration, connection strings and secrets.
//!
//! Every value stays the text that the user wrote and remembers where it was written, so a
//! password such as `007` is never read as a number and a fault can name its place.

mod central;
mod connection_string;
mod endpoint;
mod error;
mod json;
mod key_pair;
mod keys;
pub mod keywords;
mod known_host;
mod layer;
mod login;
mod named_file;
mod oidc;
mod private_file;
mod sources;
mod states;
mod store;
mod store_list;
mod stores_key;
mod value;
mod workers;

pub use central::WrittenStore;
pub use connection_string::ConnectionString;
pub use endpoint::{SigningKeys, aws_url};
pub use error::Error;
pub use key_pair::KeyPair;
pub use keys::{Fallback, Key};
pub use known_host::KnownHost;
pub use login::{LoginSettings, MetricsAccess};
pub use named_file::Pem;
pub use oidc::OidcSettings;
pub use sources::Sources;
pub use states::{StatesDatabase, StatesSettings};
pub use store::{StoreConfig, StoreSettings};
pub use stores_key::StoresKey;
pub use value::Value;
pub use workers::{StepFunctionsSettings, WorkersSettings};
