//! One logged-in connection.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use secrecy::ExposeSecret;
use stores::{Error, ErrorKind, Result};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;
use tokio_postgres::config::{self, SslNegotiation};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};

use crate::blockers::LockWatch;
use crate::fault::Fault;
use crate::options::SslMode;
use crate::quote::literal;
use crate::socket::{Endpoint, Negotiated, Server, Socket};
use crate::text_row::TextRow;
use crate::wire::{Awaited, Reply, Wire};

/// Makes values print and parse the same on every server. The time zone and the order of day and month stay as they
/// are, because they decide what users' queries, defaults and triggers mean.
pub(crate) const SPELLING: &str = "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; \
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL xmloption = content; \
    SET LOCAL array_nulls = on; SET LOCAL client_encoding = UTF8";

/// One side of a load idles while the other works, so that must not end it. A worker that has vanished must.
const LIVENESS: &str = "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL tcp_keepalives_idle = 60; \
    SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 6; \
    SELECT set_config('client_connection_check_interval', '1s', true) \
    WHERE current_setting('server_version_num')::int >= 140000 AND version() LIKE '%linux%'";

const FACTS: &str = "SELECT pg_backend_pid(), current_setting('TimeZone') IN ('UTC', 'Etc/UTC', 'GMT'), \
    date_part('epoch', pg_postmaster_start_time())::text || current_database()::text";

/// Each statement must see what was committed while the one before it waited for a lock.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

type Params<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// What holds in the current transaction.
#[derive(Clone, Default)]
pub(crate) struct Facts {
    /// The server process, which a pooler may change between transactions.
    pub(crate) pid: i32,
    pub(crate) in_utc: bool,
    /// The name by which others can share the one snapshot of a transaction that has it.
    pub(crate) snapshot: Option<String>,
    /// Connections that differ in this are in different databases.
    pub(crate) database: String,
}

pub(crate) struct Connection {
    pub(crate) wire: Wire,
    pub(crate) facts: Facts,
    /// A statement that removes what its rollback would not, for another connection to run if this one is dropped.
    pub(crate) undo: Option<String>,
    /// The facts of a transaction whose start is deferred.
    awaited_facts: Option<Awaited>,
    client: Client,
    /// Polled only inside `query`, which leaves the socket to `wire` at all other times.
    driver: tokio_postgres::Connection<Socket, Socket>,
    server: Arc<Server>,
    endpoint: Endpoint,
    pub(crate) lock_timeout: Duration,
}

impl Connection {
    /// Logs in at the first host that lets us.
    pub(crate) async fn open(server: &Arc<Server>) -> Result<Self> {
        let options = &server.options;
        let mut failures = Vec::new();
        for (host, port) in &options.hosts {
            let failure = match timeout(
                options.connect_timeout,
                Self::open_host(server, host, *port),
            )
            .await
            {
                Ok(Ok(connection)) => return Ok(connection),
                Ok(Err(fault)) => Error::from(fault).to_string(),
                Err(_) => format!("no answer within {} s", options.connect_timeout.as_secs()),
            };
            failures.push(format!("{host}:{port}: {failure}"));
        }
        let cause =
            format!("cannot connect to store '{}' at {}", server.store, failures.join("; "));
        Err(ErrorKind::ConnectionFailed.because(cause))
    }

    async fn open_host(server: &Arc<Server>, host: &str, port: u16) -> Result<Self, Fault> {
        let mode = &server.options.ssl_mode;
        let asks_for_tls = !matches!(mode, SslMode::Disable | SslMode::Allow);
        let endpoint = Endpoint { host: host.to_owned(), port, asks_for_tls };
        match Self::log_in(server, endpoint.clone()).await {
            // The server's rules may admit us only with TLS, or only without.
            Err(first)
                if first.code() == "28000" && matches!(mode, SslMode::Allow | SslMode::Prefer) =>
            {
                let other = Endpoint { asks_for_tls: !asks_for_tls, ..endpoint };
                Self::log_in(server, other).await.map_err(|second| {
                    let [first, second] = [first, second].map(Error::from);
                    let way = if asks_for_tls { "Without" } else { "With" };
                    let both = match first == second {
                        true => first,
                        false => first.and(format_args!("{way} TLS: {second}")),
                    };
                    Fault::Connection(both.to_string())
                })
            }
            first => first,
        }
    }

    pub(crate) async fn log_in(server: &Arc<Server>, endpoint: Endpoint) -> Result<Self, Fault> {
        let options = &server.options;
        let socket = server.open(&endpoint).await?;
        let mut config = Config::new();
        config
            .user(&options.user)
            .dbname(&options.database)
            .application_name(&options.application_name);
        if let Some(password) = &options.password {
            config.password(password.expose_secret());
        }
        if let Some(server_options) = &options.server_options {
            config.options(server_options);
        }
        if options.requires_channel_binding {
            config.channel_binding(config::ChannelBinding::Require);
        }
        // Direct negotiation makes the library send no TLS request of its own.
        match socket.is_encrypted() {
            true => {
                config.ssl_mode(config::SslMode::Require).ssl_negotiation(SslNegotiation::Direct)
            }
            false => config.ssl_mode(config::SslMode::Disable),
        };
        let (client, driver) = config.connect_raw(socket.clone(), Negotiated).await?;
        Ok(Self {
            wire: Wire::new(socket),
            facts: Facts::default(),
            undo: None,
            awaited_facts: None,
            client,
            driver,
            server: server.clone(),
            endpoint,
            lock_timeout: Duration::ZERO,
        })
    }

    /// Starts a transaction. Every setting is local to it, which is what transaction pooling needs.
    pub(crate) async fn begin(&mut self, lock_timeout: Duration) -> Result<()> {
        self.begin_with(BEGIN, lock_timeout).await
    }

    /// As `begin`, by these statements.
    pub(crate) async fn begin_with(&mut self, begin: &str, lock_timeout: Duration) -> Result<()> {
        self.defer_begin_with(begin, lock_timeout);
        self.catch_up().await
    }

    /// As `begin`, along with the next request. The facts are known only after that.
    pub(crate) fn defer_begin(&mut self, lock_timeout: Duration) {
        self.defer_begin_with(BEGIN, lock_timeout);
    }

    fn defer_begin_with(&mut self, begin: &str, lock_timeout: Duration) {
        (self.lock_timeout, self.facts.snapshot) = (lock_timeout, None);
        let mut sql = begin.to_owned();
        for (name, value) in self.store_settings() {
            sql += &format!("; SELECT set_config('{name}', {value}, true)");
        }
        self.ask_for_facts(&format!("{sql}; {SPELLING}; {LIVENESS}"));
    }

    /// Runs statements that leave a transaction open, then applies the settings that loads rely on. The store's own
    /// settings come back if a user's COMMIT has ended them, unless the user has set them too.
    pub(crate) async fn settle(&mut self, sql: &str) -> Result<()> {
        let mut sql = sql.to_owned();
        for (name, value) in self.store_settings() {
            sql += &format!(
                "; SELECT set_config(name, {value}, true) FROM pg_settings \
                 WHERE name = '{name}' AND source <> 'session'"
            );
        }
        self.learn_facts(&format!("{sql}; {SPELLING}; {LIVENESS}")).await
    }

    /// Applies all settings to a transaction that is open already.
    pub(crate) async fn configure(&mut self, lock_timeout: Duration) -> Result<()> {
        self.begin_with("", lock_timeout).await
    }

    /// Undoes, for the open transaction, what a user's `SET` may have done to how values print.
    pub(crate) async fn respell(&mut self) -> Result<(), Fault> {
        self.wire.execute(SPELLING).await.map(drop)
    }

    /// Names with their values as literals.
    fn store_settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let options = &self.server.options;
        let milliseconds = self.lock_timeout.as_millis().min(i32::MAX as u128);
        [
            ("lock_timeout", Some(milliseconds.to_string())),
            ("search_path", options.search_path.clone()),
            ("TimeZone", options.timezone.clone()),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, literal(&value?))))
    }

    /// Runs statements, then reads the facts.
    async fn learn_facts(&mut self, sql: &str) -> Result<()> {
        self.ask_for_facts(sql);
        self.catch_up().await
    }

    fn ask_for_facts(&mut self, after: &str) {
        self.awaited_facts = Some(self.wire.defer(format!("{after}; {FACTS}")));
    }

    /// Takes the facts that have come, and starts to watch for blockers.
    fn note_facts(&mut self) -> Result<(), Fault> {
        let Some(mut awaited) = self.awaited_facts.take() else { return Ok(()) };
        let row = TextRow(awaited.try_recv().unwrap_or_default().row);
        let snapshot = self.facts.snapshot.take();
        self.facts = Facts { pid: row.get(0)?, in_utc: row.is(1), database: row.get(2)?, snapshot };
        let (server, endpoint) = (self.server.clone(), self.endpoint.clone());
        self.wire.lock_watch =
            Some(LockWatch::start(server, endpoint, self.facts.pid, self.lock_timeout));
        Ok(())
    }

    /// Runs what was deferred.
    pub(crate) async fn catch_up(&mut self) -> Result<()> {
        self.wire.catch_up().await?;
        Ok(self.note_facts()?)
    }

    /// Runs statements of our own.
    pub(crate) async fn execute(&mut self, sql: &str) -> Result<Reply> {
        if self.awaited_facts.is_some() {
            self.catch_up().await?;
        }
        Ok(self.wire.execute(sql).await?)
    }

    /// Runs statements of our own that only read or lock, in one round trip with whatever was deferred.
    /// Gives the results of the last `N` that select.
    pub(crate) async fn select<const N: usize>(&mut self, sql: &str) -> Result<[Vec<TextRow>; N]> {
        self.wire.send_harmless(sql).await?;
        self.note_facts()?;
        Ok(self.wire.results().await?)
    }

    /// Whether `FROM …` has a row.
    pub(crate) async fn has_rows(&mut self, from: &str) -> Result<bool> {
        Ok(self.execute(&format!("SELECT {from} LIMIT 1")).await?.count > 0)
    }

    /// The number of rows in `FROM …`.
    pub(crate) async fn count(&mut self, from: &str) -> Result<u64> {
        let [count] = self.execute(&format!("SELECT count(*) {from}")).await?.numbers()?;
        Ok(count)
    }

    /// Runs one query as an unnamed statement. Its columns must have built-in types, or the library would prepare
    /// named statements to look them up.
    pub(crate) async fn query(&mut self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        self.query_each([sql], params).await.map(|[rows]| rows)
    }

    /// As `query`, for several that take the same parameters, in one round trip.
    pub(crate) async fn query_each<const N: usize>(
        &mut self,
        queries: [&str; N],
        params: Params<'_>,
    ) -> Result<[Vec<Row>; N]> {
        self.catch_up().await?;
        self.wire.busy = true;
        let all = try_join_all(queries.map(|sql| self.client.query_typed(sql, params)));
        let mut results = tokio::select! {
            biased;
            results = all => results.map_err(|error| self.wire.explain(error.into()))?.into_iter(),
            ended = &mut self.driver => {
                return Err(ended.map_or_else(Fault::from, |()| Fault::unexpected("no answer")).into());
            }
        };
        self.wire.busy = false;
        Ok(queries.map(|_| results.next().unwrap_or_default()))
    }

    pub(crate) fn server(&self) -> &Arc<Server> {
        &self.server
    }

    /// A setting that the server reported at login.
    pub(crate) fn parameter(&self, name: &str) -> &str {
        self.driver.parameter(name).unwrap_or_default()
    }

    /// The server's major version.
    pub(crate) fn version(&self) -> u32 {
        let digits = self.parameter("server_version").split(|c: char| !c.is_ascii_digit()).next();
        digits.and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    pub(crate) fn into_login(self) -> crate::Login {
        let mut driver = self.driver;
        (self.client, Box::pin(futures_util::stream::poll_fn(move |cx| driver.poll_message(cx))))
    }

    /// Says goodbye, which keeps the server's log free of lost connections.
    pub(crate) async fn close(self) {
        drop(self.client);
        let _ = self.driver.await;
    }

    /// Asks the server to stop the running statement, then hangs up, which rolls back.
    pub(crate) async fn cancel(self) -> Result<(), Fault> {
        let mut socket = self.server.open(&self.endpoint).await?;
        self.client.cancel_token().cancel_query_raw(socket.clone(), Negotiated).await?;
        // The server hangs up once it has passed the request on.
        let _ = socket.read_u8().await;
        Ok(())
    }
}
