//! The store traits and the local folder store.

mod database;
mod error;
mod file;
pub mod local;
mod progress;
mod registry;
mod source;
mod token;
mod transaction;

pub use database::{Database, Param, Query, Session, TableName};
pub use error::{Error, ErrorKind, Result};
pub use file::{ByteStream, FileStore};
pub use progress::Progress;
pub use registry::{Driver, NamedStore, Store, Stores};
pub use source::{Column, Selection, Source};
pub use token::FileToken;
pub use transaction::{Load, Loaded, Table, Transaction};
