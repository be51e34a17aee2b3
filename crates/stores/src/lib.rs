//! The store traits, the pipeline between them, and the local folder store.

mod answer;
mod chunk;
mod database;
pub mod ddl;
mod dialect;
pub mod documents;
mod error;
mod file;
mod gathering;
pub mod http;
pub mod json;
pub mod lexicon;
pub mod link_local;
pub mod local;
mod pattern;
mod pipeline;
pub mod pool;
mod progress;
mod registry;
mod rejects;
mod snapshot;
mod source;
mod structure;
mod threads;
pub mod tls;
mod token;
mod transaction;
pub mod walk;
mod workspace;

pub use answer::Answer;
pub use chunk::{Chunk, ChunkStream, Flaw, Origin};
pub use database::{Database, Param, Query, Session, TableName};
pub use dialect::{Counter, Dialect, NewType};
pub use error::{Error, ErrorKind, Result};
pub use file::{
    ByteStream, FileEntry, FileStore, FileWriter, Listing, awaited_name, draft_name, is_draft,
    ready_name, spool_error,
};
pub use gathering::Gathering;
pub use pattern::matching;
pub use pipeline::{Transfer, transfer};
pub use progress::Progress;
pub use registry::{Driver, NamedStore, Store, Stores};
pub use rejects::Rejects;
pub use snapshot::{Blueprint, Need, Snapshot};
pub use source::{Column, DeclaredType, Increment, Selection, Source, Wanted, Watermark};
pub use structure::{
    Check, ColumnStructure, Deferral, Filling, ForeignKey, Index, IndexColumn, Reaction, Structure,
};
pub use threads::{cores, in_order, off_thread};
pub use token::FileToken;
pub use transaction::{
    Access, Census, DOCUMENTS, Generation, Load, Loaded, Mode, NewColumn, Outcome, RECORDS, Rival,
    Table, TableWriter, Transaction,
};
pub use workspace::{Completion, Move, Workspace};
