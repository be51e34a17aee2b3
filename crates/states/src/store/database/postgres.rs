//! The shared database: any number of orchestrators on one PostgreSQL.
//!
//! Each transaction holds one advisory lock. So the orchestrators take turns, batch by batch, and
//! the logic is the same as on SQLite.

use std::{
    error::Error,
    mem,
    sync::{Arc, Weak},
    thread,
    time::Duration,
};

use asl::Millis;
use bytes::BytesMut;
use deadpool_postgres::ClientWrapper;
use futures_util::{
    FutureExt, StreamExt, TryFutureExt,
    future::{BoxFuture, ready, try_join_all},
    stream::BoxStream,
};
use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{
    AsyncMessage, Client,
    types::{FromSql, IsNull, ToSql, Type, to_sql_checked},
};

use super::{Database, Param, Row, Turn, Value, arrays::for_arrays};
use crate::store::{Result, StoreError, migrate::VERSION};

/// A client, and the stream of the server's messages that must be polled for it to work.
pub type Connection =
    (Client, BoxStream<'static, std::result::Result<AsyncMessage, tokio_postgres::Error>>);
/// Logs in to the database. The error holds no secret.
pub type Connect =
    Arc<dyn Fn() -> BoxFuture<'static, std::result::Result<Connection, String>> + Send + Sync>;

const CHANNEL: &str = "transload_states";
/// An update looks for each of its rows among all that it was given.
const MAX_ROWS_PER_STATEMENT: usize = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const SIGN_OF_LIFE: Duration = Duration::from_secs(1);
const LISTENER_CHECK: Duration = Duration::from_secs(10);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

/// An orchestrator that freezes or is cut off loses its turn after a few seconds. Plans are cached
/// while tables are still empty, so they must not rest on the tables' sizes.
const SESSION: &str = "
    SET search_path = transload_states; SET idle_in_transaction_session_timeout = '5s';
    SET default_transaction_isolation = 'read committed'; SET lock_timeout = 0; SET statement_timeout = 0;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan; SET jit = off;
    SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'";
const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtextextended('transload states', 0))";
const TIME: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/// A transaction has an id once it has written. One that only reads must not wait for the disk.
const SIGN: &str =
    "UPDATE last_writer SET drawn = ?1 WHERE id = 1 AND txid_current_if_assigned() IS NOT NULL";
/// `CREATE SCHEMA IF NOT EXISTS` needs a right on the database even when there is nothing to do.
const SCHEMA: &str = "DO $$ BEGIN
    IF current_setting('server_encoding') <> 'UTF8' THEN RAISE 'its encoding must be UTF8'; END IF;
    IF to_regnamespace('transload_states') IS NULL THEN CREATE SCHEMA transload_states; END IF; END $$";
const SPELLINGS: &[(&str, &str)] = &[
    ("INTEGER PRIMARY KEY AUTOINCREMENT", "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
    ("INTEGER", "bigint"),
    ("TEXT", "text COLLATE \"C\""),
    ("BLOB", "bytea"),
    (", WITHOUT ROWID", ""),
    (" STRICT", ""),
];

type Values = Vec<Value<'static>>;

enum Params {
    Row(Values),
    /// Those of many rows.
    Columns(Vec<Values>),
}

impl Params {
    fn list(&self) -> Vec<&(dyn ToSql + Sync)> {
        match self {
            Self::Row(values) => values.iter().map(|value| value as _).collect(),
            Self::Columns(columns) => columns.iter().map(|column| column as _).collect(),
        }
    }
}

pub(crate) struct Postgres {
    connect: Connect,
    client: Option<Arc<ClientWrapper>>,
    /// Writes that travel with the next read or the commit.
    held: Vec<(String, Params)>,
    /// Names the connection in `last_writer`.
    drawn: i64,
    /// Whether the transaction found another name there.
    must_sign: bool,
    /// The connection runs on the calling thread, which spares each request two wake-ups.
    runtime: Arc<OwnRuntime>,
}

/// A runtime that may be dropped within another.
struct OwnRuntime(Option<Runtime>);

impl OwnRuntime {
    fn wait<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let runtime = self.0.as_ref().ok_or("the runtime has stopped")?;
        runtime.block_on(async {
            timeout(REQUEST_TIMEOUT, request).await.map_err(|_| "no answer within 60 s")?
        })
    }
}

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Postgres {
    pub(crate) fn open(connect: Connect) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut database = Self {
            connect,
            client: None,
            held: Vec::new(),
            drawn: 0,
            must_sign: false,
            runtime: Arc::new(OwnRuntime(Some(runtime))),
        };
        database.begin_migration()?;
        database.script(SCHEMA)?;
        database.commit()?;
        Ok(database)
    }

    fn reconnect(&mut self) -> Result<()> {
        let client = Arc::new(self.runtime.wait(async {
            let (client, messages) = (self.connect)().await?;
            // An error is the connection's last word: it must not be polled again.
            let driving = messages.take_while(|message| ready(message.is_ok())).count();
            Ok(ClientWrapper::new(client, tokio::spawn(driving.map(drop))))
        })?);
        let (alive, runtime) = (Arc::downgrade(&client), self.runtime.clone());
        thread::spawn(move || show_life(&alive, &runtime));
        (self.client, self.drawn) = (Some(client), rand::random());
        let session = format!("{SESSION}; SET transload.schema = {VERSION}");
        self.script(&session).inspect_err(|_| self.client = None)
    }

    fn client(&self) -> Result<&ClientWrapper> {
        Ok(self.client.as_deref().ok_or("not connected")?)
    }

    fn script(&self, sql: &str) -> Result<()> {
        self.runtime.wait(self.client()?.batch_execute(sql).map_err(explain))
    }

    /// Waits for the lock, and then runs a query of one row. A connection that has broken is replaced.
    fn take_turn(&mut self, query: &str) -> Result<Row> {
        let attempt = |database: &mut Self| -> Result<Row> {
            database.execute("BEGIN", &[])?;
            database.execute(LOCK, &[])?;
            Ok(database.query(query, &[])?.pop().ok_or("the table last_writer is empty")?)
        };
        attempt(self).or_else(|error| {
            if self.client.is_some() {
                tracing::warn!(%error, "connecting to the database again");
            }
            self.reconnect()?;
            attempt(self)
        })
    }

    /// Sends the held statements without waiting between them, and gives the last one's rows.
    fn send(&mut self) -> Result<Vec<Row>> {
        let (held, client) = (mem::take(&mut self.held), self.client()?);
        let rows = self.runtime.wait(
            async {
                let mut prepared = Vec::new();
                for (sql, params) in &held {
                    let mut statement = client.prepare_cached(sql).await?;
                    if let Params::Columns(_) = params {
                        let sql = for_arrays(sql, statement.params());
                        statement = client.prepare_cached(&sql).await?;
                    }
                    prepared.push(statement);
                }
                let requests =
                    prepared.iter().zip(&held).map(|(statement, (_, params))| async move {
                        client.query(statement, &params.list()).await
                    });
                let rows = try_join_all(requests).await?.pop().unwrap_or_default();
                let read = |row: tokio_postgres::Row| {
                    (0..row.len()).map(|index| row.try_get(index)).collect()
                };
                rows.into_iter().map(read).collect::<std::result::Result<Vec<Vec<_>>, _>>()
            }
            .map_err(explain),
        )?;
        Ok(rows.into_iter().map(|values| Row(values.into_iter())).collect())
    }
}

impl Database for Postgres {
    fn begin(&mut self) -> Result<Turn> {
        let mut row = self.take_turn(&format!("{TIME}, drawn FROM last_writer WHERE id = 1"))?;
        let now = row.take()?;
        self.must_sign = row.take::<i64>()? != self.drawn;
        Ok(Turn { now, is_undisturbed: !self.must_sign })
    }

    fn begin_migration(&mut self) -> Result<Millis> {
        self.must_sign = false;
        self.take_turn(TIME)?.take()
    }

    fn execute(&mut self, sql: &str, params: &[&dyn Param]) -> Result<()> {
        let values = params.iter().copied().map(own).collect();
        self.held.push((sql.replace('?', "$"), Params::Row(values)));
        Ok(())
    }

    fn execute_each(&mut self, sql: &str, rows: &[&[&dyn Param]]) -> Result<()> {
        for rows in rows.chunks(MAX_ROWS_PER_STATEMENT) {
            if let [row] = rows {
                return self.execute(sql, row);
            }
            let column = |index| rows.iter().map(|row| own(row[index])).collect();
            let columns = (0..rows[0].len()).map(column).collect();
            self.held.push((sql.replace('?', "$"), Params::Columns(columns)));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.send().map(drop)
    }

    fn query(&mut self, sql: &str, params: &[&dyn Param]) -> Result<Vec<Row>> {
        self.execute(sql, params)?;
        self.send()
    }

    fn define(&mut self, script: &str) -> Result<()> {
        self.flush()?;
        let respelled = SPELLINGS
            .iter()
            .fold(script.to_owned(), |sql, (theirs, ours)| sql.replace(theirs, ours));
        self.script(&respelled)
    }

    fn fence(&mut self) -> Result<()> {
        self.flush()?;
        self.script(&include_str!("fence.sql").replace("{version}", &VERSION.to_string()))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn notify(&mut self, topic: &str) -> Result<()> {
        self.execute("SELECT pg_notify(?1, ?2)::text", &[&CHANNEL, &topic])
    }

    fn commit(&mut self) -> Result<()> {
        if self.must_sign {
            let drawn = self.drawn;
            self.execute(SIGN, &[&drawn])?;
        }
        self.query("COMMIT", &[]).map(drop)
    }

    /// Hanging up rolls back, whatever state the connection is in.
    fn rollback(&mut self) {
        self.held.clear();
        self.client = None;
        drop(self.runtime.wait(tokio::task::yield_now().map(Ok)));
    }
}

fn own(param: &dyn Param) -> Value<'static> {
    match param.value() {
        Value::Null => Value::Null,
        Value::Integer(number) => Value::Integer(number),
        // PostgreSQL's text cannot hold NUL. JSON has it escaped, so only names and causes can differ.
        Value::Text(text) => Value::Text(text.replace('\0', "\u{fffd}").into()),
        Value::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
    }
}

/// Lets the server tell a long step, which keeps its turn, from a frozen process, which loses it.
fn show_life(client: &Weak<ClientWrapper>, runtime: &OwnRuntime) {
    loop {
        thread::sleep(SIGN_OF_LIFE);
        let Some(client) = client.upgrade() else { return };
        drop(runtime.wait(client.batch_execute("").map_err(explain)));
    }
}

/// Passes on the topics that orchestrators notify, and `None` whenever some may have been missed.
pub(crate) async fn listen(connect: Connect, hear: impl Fn(Option<&str>)) {
    loop {
        if let Ok((client, mut messages)) = connect().await {
            let receiving = async {
                while let Some(Ok(message)) = messages.next().await {
                    if let AsyncMessage::Notification(notification) = message {
                        hear(Some(notification.payload()));
                    }
                }
            };
            // Repeating the request shows that the connection is still alive.
            let subscribing = async {
                let (request, mut first) = (format!("LISTEN {CHANNEL}"), true);
                while let Ok(Ok(())) = timeout(LISTENER_CHECK, client.batch_execute(&request)).await
                {
                    if mem::take(&mut first) {
                        hear(None);
                    }
                    tokio::time::sleep(LISTENER_CHECK).await;
                }
            };
            tokio::select! {
                () = receiving => {}
                () = subscribing => {}
            }
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

/// Leaves out the server's detail, which can quote a payload.
fn explain(error: tokio_postgres::Error) -> StoreError {
    match (error.as_db_error(), error.source()) {
        (Some(server), _) => server.message().into(),
        (None, Some(source)) => format!("{error}: {source}").into(),
        (None, None) => error.into(),
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull> {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::Integer(number) if *kind == Type::INT4 => {
                i32::try_from(*number)?.to_sql(kind, out)
            }
            Value::Integer(number) => number.to_sql_checked(kind, out),
            Value::Text(text) => text.to_sql_checked(kind, out),
            Value::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value<'static> {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self> {
        Ok(match *kind {
            Type::INT8 => Value::Integer(i64::from_sql(kind, raw)?),
            Type::INT4 => Value::Integer(i32::from_sql(kind, raw)?.into()),
            Type::BOOL => Value::Integer(bool::from_sql(kind, raw)?.into()),
            Type::BYTEA => Value::Bytes(raw.to_vec().into()),
            _ => Value::Text(String::from_sql(kind, raw)?.into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self> {
        Ok(Value::Null)
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::INT4 | Type::BOOL | Type::BYTEA | Type::TEXT)
    }
}
