//! The traits of stores that hold tables.
//!
//! Dropping a session, a source or a transaction at any point cancels its statement on the server, rolls back
//! and discards the connection. That is how tasks are cancelled.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Answer, Error, ErrorKind, Result, Selection, Snapshot, Source, Transaction};

/// A database, behind a pool of connections.
#[async_trait]
pub trait Database: Send + Sync {
    /// Waits for a connection. Callers that need several databases connect in the order of the stores' names.
    async fn connect(&self) -> Result<Box<dyn Session>>;

    /// Logs in for a `connect` that is to follow, if that needs no wait for the pool. It holds nothing, so it may
    /// run out of order.
    async fn warm_up(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for two connections, in a way that cannot deadlock with other callers however small the pool is.
    async fn connect_twice(&self) -> Result<[Box<dyn Session>; 2]>;

    /// Waits for one snapshot, and gives up to `count` where they see the same moment and the pool has room.
    ///
    /// Their holders go on to wait for other connections. So all snapshots together, with the callers of
    /// `connect_twice` that still wait, must leave one connection of the pool to others.
    async fn snapshots(
        &self,
        _count: usize,
        _lock_timeout: Duration,
    ) -> Result<Vec<Box<dyn Snapshot>>> {
        Err(ErrorKind::InvalidInput.because("this store cannot read many tables at one moment"))
    }

    /// A snapshot for definitions alone, which may be cheaper and need not be of one moment.
    /// A database that comes into being with its first table has none.
    async fn catalog(&self, lock_timeout: Duration) -> Result<Box<dyn Snapshot>> {
        Ok(self.snapshots(1, lock_timeout).await?.remove(0))
    }

    /// Text that two stores share only if they reach one database, where the engine can tell.
    async fn identity(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Succeeds when the server accepts a login now, also while the pool is in full use.
    async fn check(&self) -> Result<()>;

    /// How long the store's settings let a connection take, over all its hosts. A check is given that much more time.
    fn connect_limit(&self) -> Duration {
        Duration::ZERO
    }

    /// Waits, for a bounded time, until the statements of dropped sessions have been cancelled.
    async fn close(&self);
}

/// One connection, not yet put to a use.
///
/// A wait for a lock fails after `lock_timeout`, unless that is zero, with an error that says who held it.
#[async_trait]
pub trait Session: Send {
    /// Learns the columns of a selection. No row is read yet.
    async fn select(
        self: Box<Self>,
        selection: &Selection,
        lock_timeout: Duration,
    ) -> Result<Box<dyn Source>>;

    /// Runs a user's script, all or nothing. One that has transactions of its own, or a statement that cannot run
    /// in a transaction, runs statement by statement up to its first error, and must leave no transaction open.
    /// Errors say their line. Those of statements are `QueryFailed`, even when the connection was lost.
    async fn run(
        self: Box<Self>,
        script: &Query,
        lock_timeout: Duration,
        answer: &mut dyn Answer,
    ) -> Result<()>;

    /// Starts a transaction to write in.
    async fn begin(self: Box<Self>, lock_timeout: Duration) -> Result<Box<dyn Transaction>>;
}

/// A table's name as the user gave it. Drivers always quote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TableName {
    /// The schema, or `None` for the connection's default.
    pub schema: Option<String>,
    /// The table.
    pub table: String,
}

impl TableName {
    /// The error for a table that is not there.
    pub fn missing(&self) -> Error {
        let error = ErrorKind::QueryFailed.because(format!("table {self} does not exist"));
        match self.table.contains('.') {
            true => error.and("A schema goes in SchemaName, not in TableName"),
            false => error,
        }
    }

    /// The error for a name that several tables have, ignoring case.
    pub fn ambiguous<'a>(&self, found: impl IntoIterator<Item = &'a Self>) -> Error {
        let names = found.into_iter().map(Self::to_string).collect::<Vec<_>>().join(" or ");
        ErrorKind::InvalidInput
            .because(format!("table {self} could be {names}: write the name in its exact case"))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.table),
            None => f.write_str(&self.table),
        }
    }
}

/// SQL as the user wrote it.
#[derive(Clone, Debug)]
pub struct Query {
    /// One or more statements.
    pub text: String,
    /// The values of its `@name` parameters.
    pub params: Vec<(String, Param)>,
}

impl Query {
    /// The value of the parameter of this name, else of one that differs only in case.
    pub fn param(&self, name: &str) -> Option<&Param> {
        let exact = self.params.iter().find(|(known, _)| known == name);
        exact
            .or_else(|| self.params.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)))
            .map(|(_, value)| value)
    }
}

/// A parameter's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Param {
    /// SQL NULL.
    Null,
    /// A boolean.
    Bool(bool),
    /// A decimal, in JSON's spelling so that no digit is lost.
    Number(serde_json::Number),
    /// Text, which the server reads as whatever type its place needs.
    Text(String),
}
