//! A session on its thread, as the shared code sees it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use rows::Batch;
use stores::{Access, ForeignKey, Generation, Result, Rival, Structure, TableName};
use tokio::time::timeout;

use super::fault::fault;
use super::options::Options;
use super::rights;
use super::session::{Session, unreachable};
use super::syntax::OracleSyntax;
use crate::blocking::Thread;
use crate::engine::{Connection, Field, Insertion, Purpose, Reply, Syntax};

/// Work stops by itself between two calls to the server. A call that takes longer than this is ended from outside.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct OracleConnection {
    interest: Interest,
    thread: Thread<Session>,
    options: Arc<Options>,
    syntax: Arc<OracleSyntax>,
    id: String,
}

/// Dropping it tells the session to stop, and to commit nothing more.
#[derive(Default)]
struct Interest(Arc<AtomicBool>);

impl Drop for Interest {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl OracleConnection {
    pub(super) async fn open(options: Arc<Options>) -> Result<Self> {
        let interest = Interest::default();
        let (settings, abandoned) = (options.clone(), interest.0.clone());
        let start = Thread::start(move || Session::open(settings, abandoned));
        // The driver waits a second before it tells of a failure.
        let thread = timeout(options.connect_limit + 2 * GRACE, start).await;
        let thread =
            thread.map_err(|_| unreachable(&options, "no answer within Connection Timeout"))??;
        let (syntax, id) =
            thread.call(|session| Ok((session.syntax.clone(), session.id.clone()))).await?;
        Ok(Self { interest, thread, options, syntax, id })
    }
}

#[async_trait]
impl Connection for OracleConnection {
    fn syntax(&self) -> Arc<dyn Syntax> {
        self.syntax.clone()
    }

    async fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        let query = query.to_owned();
        let describe = move |session: &mut Session| {
            let statement = session.prepare(&query)?;
            Ok(session.describe(statement)?.into_iter().map(|column| column.field).collect())
        };
        self.thread.call(describe).await
    }

    fn run<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Reply>> {
        let sql = sql.to_owned();
        self.thread.stream(move |session, outlet| session.run(&sql, outlet))
    }

    async fn insert(&mut self, into: &Insertion, batch: Batch) -> Result<u64> {
        let into = into.clone();
        self.thread.call(move |session| session.insert(&into, &batch)).await
    }

    async fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        self.thread.call(move |session| session.begin(purpose, lock_timeout)).await
    }

    async fn commit(&mut self) -> Result<()> {
        self.thread.call(Session::commit).await
    }

    async fn ping(&mut self) -> Result<()> {
        self.thread.call(|session| session.db.ping().map_err(fault)).await
    }

    async fn in_transaction(&mut self) -> Result<bool> {
        self.thread.call(|session| Ok(session.in_transaction())).await
    }

    async fn reset(&mut self) -> bool {
        self.thread.call(|session| Ok(session.reset())).await.unwrap_or(false)
    }

    /// The driver cannot interrupt a call.
    async fn abandon(self: Box<Self>) {
        let Self { interest, thread, options, id, .. } = *self;
        drop(interest);
        let mut closed = pin!(thread.close());
        if timeout(GRACE, &mut closed).await.is_ok() {
            return;
        }
        let kill = async {
            let sql = format!("ALTER SYSTEM KILL SESSION '{id}' IMMEDIATE");
            Self::open(options).await?.thread.call(move |other| other.execute(&sql)).await
        };
        if let Err(error) = kill.await {
            tracing::warn!(
                "Oracle session {id} goes on until its statement ends, and then rolls back. \
                 Ending it at once takes the right ALTER SYSTEM: {error}"
            );
        }
        closed.await;
    }

    async fn tables(&mut self, schema: Option<&str>, name: Option<&str>) -> Result<Vec<TableName>> {
        let (schema, name) = (schema.map(str::to_owned), name.map(str::to_owned));
        self.thread.call(move |session| session.tables(schema.as_deref(), name.as_deref())).await
    }

    async fn structure(&mut self, name: &TableName) -> Result<Structure> {
        let name = name.clone();
        self.thread.call(move |session| session.structure(&name)).await
    }

    async fn check_readable(&mut self, table: &Structure) -> Result<()> {
        rights::check_readable(self, &table.name).await
    }

    async fn row_filter(&mut self, name: &TableName) -> Result<Option<String>> {
        rights::row_filter(self, name).await
    }

    async fn update_filter(&mut self, name: &TableName) -> Result<Option<String>> {
        rights::update_filter(self, name).await
    }

    async fn referrers(&mut self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        let parent = name.clone();
        let seen = self.thread.call(move |session| session.referrers(&parent)).await?;
        rights::check_cascades(self, name, &seen).await.map(|()| seen)
    }

    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        let key = key.to_owned();
        self.thread.call(move |session| session.claim(&key, rival)).await
    }

    async fn lock(&mut self, table: &Structure, access: Access) -> Result<()> {
        let table = table.clone();
        self.thread.call(move |session| session.lock(&table, access)).await
    }

    async fn generation(&mut self, table: &Structure) -> Result<Generation> {
        let name = table.name.clone();
        self.thread.call(move |session| session.generation(&name)).await
    }

    async fn oldest_transaction(&mut self) -> Result<Option<Duration>> {
        self.thread.call(|session| session.oldest_transaction()).await
    }

    async fn advance_counter(&mut self, table: &Structure) -> Result<Vec<String>> {
        let name = table.name.clone();
        self.thread.call(move |session| session.advance_counter(&name)).await
    }
}
