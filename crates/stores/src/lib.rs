//! The store traits, the pipeline between them, and the local folder store.

mod answer;
mod database;
mod error;
mod file;
pub mod local;
mod pipeline;
mod progress;
mod registry;
mod rejects;
mod source;
mod threads;
mod token;
mod transaction;

pub use answer::Answer;
pub use database::{Database, Param, Query, Session, TableName};
pub use error::{Error, ErrorKind, Result};
pub use file::{ByteStream, FileStore, FileWriter};
pub use pipeline::{Transfer, transfer};
pub use progress::Progress;
pub use registry::{Driver, NamedStore, Store, Stores};
pub use rejects::Rejects;
pub use source::{BatchStream, Column, Increment, Selection, Source, Watermark};
pub use threads::off_thread;
pub use token::FileToken;
pub use transaction::{
    Access, Generation, Load, Loaded, Mode, NewColumn, Outcome, Rival, Table, TableWriter,
    Transaction,
};
