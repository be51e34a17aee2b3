//! The store traits and the local folder store.

mod database;
mod error;
mod file;
pub mod local;
mod progress;
mod registry;
mod token;

pub use database::{
    Column, Database, Load, Loaded, Param, Query, Selection, Session, Source, Table, TableName,
    Transaction,
};
pub use error::{Error, ErrorKind, Result};
pub use file::{ByteStream, FileStore};
pub use progress::Progress;
pub use registry::{Driver, NamedStore, Store, Stores};
pub use token::FileToken;
