//! A connection as flavours use it, and where it comes from.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use stores::{ErrorKind, Result};
use tokio::time::timeout;

use super::driver::{Driver, Plan, Rows};
use super::fault::Called;
use super::fetch;
use super::flavour::Kind;
use super::options::Options;
use super::session::Session;
use crate::blocking::Thread;
use crate::engine::{Connection, Field, Reply, Server};

#[derive(Clone)]
pub(super) struct Origin {
    options: Arc<Options>,
    /// Known from the first login on.
    kind: Arc<OnceLock<Kind>>,
}

impl Origin {
    pub(super) fn new(options: Options) -> Self {
        let kind = options.kind.map(OnceLock::from).unwrap_or_default();
        Self { options: options.into(), kind: kind.into() }
    }

    pub(super) fn allows_unchecked_loads(&self) -> bool {
        self.options.allows_unchecked_loads
    }

    pub(super) async fn open(&self) -> Result<Wire> {
        let (options, known) = (self.options.clone(), self.kind.get().copied());
        let opening = Thread::start(move || Driver::connect(&options, known));
        let thread = timeout(self.options.connect_limit, opening).await.map_err(|_| {
            let store = &self.options.store;
            ErrorKind::ConnectionFailed.because(format!(
                "cannot connect to store '{store}': no answer within Connection Timeout"
            ))
        })??;
        let kind = thread.call(|driver| Ok(driver.kind)).await?;
        let kind = *self.kind.get_or_init(|| kind);
        Ok(Wire { thread, kind, origin: self.clone(), is_busy: Arc::default() })
    }
}

#[async_trait]
impl Server for Origin {
    async fn connect(&self) -> Result<Box<dyn Connection>> {
        let session = Session::start(self.open().await?).await;
        let store = &self.options.store;
        Ok(Box::new(session.map_err(|error| {
            ErrorKind::ConnectionFailed
                .because(format!("cannot set up a session of store '{store}': {error}"))
        })?))
    }

    fn connect_limit(&self) -> Duration {
        self.options.connect_limit
    }

    fn max_pool_size(&self) -> usize {
        self.options.max_pool_size
    }

    fn identity(&self) -> String {
        self.options.identity()
    }
}

pub(super) struct Wire {
    thread: Thread<Driver>,
    pub(super) kind: Kind,
    pub(super) origin: Origin,
    /// Whether work has been given to the thread and has not ended.
    is_busy: Arc<AtomicBool>,
}

impl Wire {
    pub(super) fn is_busy(&self) -> bool {
        self.is_busy.load(Relaxed)
    }

    /// `writes` says whether a table may refuse a row.
    pub(super) async fn call<T: Send + 'static>(
        &self,
        writes: bool,
        work: impl FnOnce(&Driver) -> Called<T> + Send + 'static,
    ) -> Result<T> {
        let watch = self.watch(writes);
        self.thread.call(move |driver| watch(work(driver))).await
    }

    pub(super) fn run(&self, plan: Plan, writes: bool) -> BoxStream<'static, Result<Reply>> {
        let watch = self.watch(writes);
        self.thread.stream(move |driver, outlet| watch(driver.run(plan, outlet)))
    }

    /// Marks the start of work, and gives what marks its end.
    fn watch<T>(&self, writes: bool) -> impl FnOnce(Called<T>) -> Result<T> + use<T> {
        let (is_busy, kind) = (self.is_busy.clone(), self.kind);
        is_busy.store(true, Relaxed);
        move |outcome| {
            is_busy.store(false, Relaxed);
            outcome.map_err(|fault| fault.word(kind, writes))
        }
    }

    pub(super) async fn rows(&self, sql: &str) -> Result<Rows> {
        self.rows_within(sql, Duration::ZERO).await
    }

    pub(super) async fn rows_within(&self, sql: &str, limit: Duration) -> Result<Rows> {
        let sql = sql.to_owned();
        self.call(false, move |driver| driver.rows(&sql, limit)).await
    }

    pub(super) async fn execute(&self, sql: &str) -> Result<()> {
        self.rows(sql).await.map(drop)
    }

    /// The first value of a query, or nothing.
    pub(super) async fn value(&self, sql: &str) -> Result<String> {
        Ok(self.rows(sql).await?.into_iter().flatten().next().unwrap_or_default())
    }

    /// The SQLSTATE with which the server refuses a statement, if it does.
    pub(super) async fn refusal(&self, sql: &str) -> Result<Option<String>> {
        let sql = sql.to_owned();
        self.call(false, move |driver| match driver.rows(&sql, Duration::ZERO) {
            Err(fault) if fault.state().is_empty() || fault.state().starts_with("08") => Err(fault),
            outcome => Ok(outcome.err().map(|fault| fault.state().to_owned())),
        })
        .await
    }

    /// The columns of a query, as the driver describes them.
    pub(super) async fn describe(&self, sql: &str) -> Result<Vec<Field>> {
        let sql = sql.to_owned();
        self.call(false, move |driver| Ok(fetch::fields(&driver.describe(&sql)?, driver.kind)))
            .await
    }

    /// Waits until the driver has rolled back and disconnected.
    pub(super) async fn close(self) {
        self.thread.close().await;
    }
}
