//! One connection, with settings that make the server exact whatever its defaults.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use rows::Batch;
use stores::{Access, ErrorKind, ForeignKey, Generation, Result, Rival, Structure, TableName};

use super::client::Client;
use super::fault::{self, Fault, Outcome, Worded};
use super::options::Options;
use super::syntax::{Flavour, MySqlSyntax};
use super::{handshake, read, snapshot, types};
use crate::engine::{Connection, Field, Insertion, Purpose, Reply, Syntax, Walking};

/// The longest time-out, in seconds, that every server takes.
pub(crate) const FOREVER: u64 = 2_147_483;
pub(crate) const STRICT_MODES: [&str; 2] = ["STRICT_ALL_TABLES", "NO_ENGINE_SUBSTITUTION"];
/// These change values. The server's other modes stay, since users' SQL is written for them.
pub(crate) const HARMFUL_MODES: [&str; 2] = ["PAD_CHAR_TO_FULL_LENGTH", "EMPTY_STRING_IS_NULL"];

pub(super) struct Session {
    pub(super) client: Client,
    pub(super) syntax: Arc<MySqlSyntax>,
    pub(super) options: Arc<Options>,
    host: String,
    /// A lock that only this session holds. Its number alone could be another's, behind a proxy or after a restart.
    marker: String,
    modes: String,
    pub(super) version: (u16, u16, u16),
    /// The most bytes in a statement.
    pub(super) max_packet: usize,
    pub(super) allows_load_data: bool,
    pub(super) purpose: Purpose,
    pub(super) lock_seconds: u64,
    /// Whether the settings for loads are in force.
    is_loading: bool,
}

impl Session {
    pub(super) async fn start(
        mut client: Client,
        options: &Arc<Options>,
        host: &str,
    ) -> Result<Self> {
        let facts = client.texts("SELECT VERSION(), @@sql_mode, @@max_allowed_packet").await;
        let [version, modes, max_packet] = facts.worded()?.pop().unwrap_or_default();
        let kept =
            modes.split(',').filter(|mode| !mode.is_empty() && !HARMFUL_MODES.contains(mode));
        let syntax = MySqlSyntax {
            flavour: if version.contains("MariaDB") { Flavour::MariaDb } else { Flavour::MySql },
            backslash_escapes: !modes.contains("NO_BACKSLASH_ESCAPES"),
        };
        let mut numbers = version.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
        let mut session = Self {
            version: [(); 3].map(|()| numbers.next().unwrap_or(0)).into(),
            client,
            syntax: syntax.into(),
            options: options.clone(),
            host: host.to_owned(),
            marker: format!("transload {}", uuid::Uuid::new_v4().simple()),
            modes: kept.chain(STRICT_MODES).collect::<Vec<_>>().join(","),
            max_packet: max_packet.parse().unwrap_or(1 << 20),
            allows_load_data: options.allows_load_data,
            purpose: Purpose::Read,
            lock_seconds: FOREVER,
            is_loading: false,
        };
        session.set_up().await?;
        Ok(session)
    }

    /// The server's time-outs would end a session that waits for the other side of a load.
    async fn set_up(&mut self) -> Result<()> {
        let fresh_counters = match self.is_mysql_since((8, 0, 3)) {
            true => ", information_schema_stats_expiry = 0",
            false => "",
        };
        self.execute(&format!(
            "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '{}', autocommit = 1, completion_type = 0, \
             sql_select_limit = {}, sql_auto_is_null = 0, sql_notes = 1, \
             foreign_key_checks = 1, unique_checks = 1, \
             net_write_timeout = {FOREVER}, net_read_timeout = {FOREVER}, wait_timeout = {FOREVER}{fresh_counters}",
            self.modes,
            u64::MAX
        ))
        .await?;
        // A cluster without named locks can still be read.
        match self.client.run(&format!("DO GET_LOCK('{}', 0)", self.marker)).await {
            Err(Fault::Server { .. }) => Ok(()),
            outcome => outcome.worded(),
        }
    }

    /// Keeps a loaded 0 from becoming a counter's next number. Users' scripts go without, as they may rely on that.
    pub(super) async fn prepare_to_load(&mut self) -> Result<()> {
        if !self.is_loading {
            let modes = &self.modes;
            let sql =
                format!("SET sql_mode = '{modes},NO_AUTO_VALUE_ON_ZERO', sql_safe_updates = 0");
            self.execute(&sql).await?;
            self.is_loading = true;
        }
        Ok(())
    }

    fn needs_old_rows(&self) -> bool {
        self.purpose == Purpose::Snapshot && !self.options.are_writers_stopped
    }

    pub(super) fn is_mariadb(&self) -> bool {
        self.syntax.flavour == Flavour::MariaDb
    }

    pub(super) fn is_mysql_since(&self, version: (u16, u16, u16)) -> bool {
        !self.is_mariadb() && self.version >= version
    }

    pub(super) async fn execute(&mut self, sql: &str) -> Result<()> {
        self.client.run(sql).await.worded()
    }

    /// The rows of a query of our own, with NULL as empty text.
    pub(super) async fn rows<const N: usize>(&mut self, sql: &str) -> Result<Vec<[String; N]>> {
        self.client.texts(sql).await.worded()
    }

    /// Like `rows`, or `None` if the user lacks a right that the query needs.
    pub(super) async fn rows_if_allowed<const N: usize>(
        &mut self,
        sql: &str,
    ) -> Result<Option<Vec<[String; N]>>> {
        match self.client.texts(sql).await {
            Err(error) if matches!(fault::code(&error), 1142 | 1143 | 1227) => Ok(None),
            rows => rows.map(Some).worded(),
        }
    }

    /// The first value of such a query.
    pub(super) async fn value(&mut self, sql: &str) -> Result<String> {
        Ok(self.rows(sql).await?.pop().map(|[value]| value).unwrap_or_default())
    }

    /// The number and message of each warning of the last statement.
    pub(super) async fn warnings(&mut self) -> Result<Vec<(u16, String)>> {
        if self.client.status.is_none_or(|status| status.warnings == 0) {
            return Ok(Vec::new());
        }
        let warnings = self.rows("SHOW WARNINGS").await?.into_iter();
        Ok(warnings.map(|[_, code, message]| (code.parse().unwrap_or(0), message)).collect())
    }

    /// Ends the session that holds a lock, if any does.
    pub(super) async fn kill_holder(client: &mut Client, lock: &str) -> Outcome<()> {
        const GONE: u16 = 1094;
        let sql = format!("SELECT NULLIF(IS_USED_LOCK('{lock}'), CONNECTION_ID())");
        let holder = client.texts(&sql).await?.pop().and_then(|[id]| id.parse::<u64>().ok());
        let Some(holder) = holder else { return Ok(()) };
        match client.run(&format!("KILL {holder}")).await {
            Err(error) if fault::code(&error) == GONE => Ok(()),
            killed => killed,
        }
    }
}

#[async_trait]
impl Connection for Session {
    fn syntax(&self) -> Arc<dyn Syntax> {
        self.syntax.clone()
    }

    async fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        self.check_size(query)?;
        let statement = self.client.prepare(query).await.worded()?;
        let fields = statement.columns.iter().map(types::field).collect();
        self.client.close(statement).await.worded()?;
        Ok(fields)
    }

    fn run<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Reply>> {
        read::replies(self, sql)
    }

    async fn insert(&mut self, into: &Insertion, batch: Batch) -> Result<u64> {
        self.prepare_to_load().await?;
        self.write(into, batch).await
    }

    async fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        let seconds = match lock_timeout.as_secs_f64().ceil() as u64 {
            0 => FOREVER,
            seconds => seconds.min(FOREVER),
        };
        let (isolation, start) = match purpose {
            // This lists it among InnoDB's transactions at once.
            Purpose::Read => ("READ COMMITTED", "WITH CONSISTENT SNAPSHOT"),
            Purpose::Snapshot => ("REPEATABLE READ", "WITH CONSISTENT SNAPSHOT, READ ONLY"),
            Purpose::Write => ("READ COMMITTED", ""),
        };
        // MariaDB turns a long list of ids into a subquery, and may then scan the table that an index would serve.
        let lists = match purpose {
            Purpose::Snapshot => " /*M!100318 , in_predicate_conversion_threshold = 0 */",
            _ => "",
        };
        (self.purpose, self.lock_seconds) = (purpose, seconds);
        self.execute(&format!(
            "SET innodb_lock_wait_timeout = {seconds}, lock_wait_timeout = {seconds}{lists}; \
             SET SESSION TRANSACTION ISOLATION LEVEL {isolation}; START TRANSACTION {start}"
        ))
        .await
    }

    async fn commit(&mut self) -> Result<()> {
        if !self.in_transaction().await? {
            return Err(ErrorKind::QueryFailed.because("the server has ended the transaction"));
        }
        self.execute("COMMIT").await
    }

    async fn ping(&mut self) -> Result<()> {
        self.client.ping().await.worded()
    }

    async fn in_transaction(&mut self) -> Result<bool> {
        // An error carries no status.
        if self.client.status.is_none() {
            self.execute("DO 0").await?;
        }
        Ok(self.client.status.is_some_and(|status| status.in_transaction))
    }

    async fn reset(&mut self) -> bool {
        self.is_loading = false;
        // A reset does not undo `USE`.
        let database = self.options.database.clone().unwrap_or_default();
        self.client.reset().await.is_ok()
            && self.set_up().await.is_ok()
            && self.value("SELECT DATABASE()").await == Ok(database)
    }

    async fn abandon(mut self: Box<Self>) {
        if self.client.is_idle() {
            // Rolls back and frees the locks before it answers, which closing does not.
            let _ = self.client.reset().await;
            let _ = self.client.quit().await;
            return;
        }
        drop(self.client);
        let killed = async {
            let mut killer = handshake::log_in(&self.options, &self.host).await.worded()?;
            Self::kill_holder(&mut killer, &self.marker).await.worded()?;
            killer.quit().await.worded()
        };
        if let Err(error) = killed.await {
            tracing::warn!("could not cancel a statement: {error}");
        }
    }

    async fn tables(&mut self, schema: Option<&str>, name: Option<&str>) -> Result<Vec<TableName>> {
        self.list_tables(schema, name).await
    }

    async fn schema(&mut self, name: Option<&str>) -> Result<Option<String>> {
        Ok(self.find_schemas(name).await?.pop())
    }

    async fn suspend_keys(&mut self, suspended: bool) -> Result<bool> {
        let sql = format!("SET foreign_key_checks = {}", u8::from(!suspended));
        self.execute(&sql).await.map(|()| true)
    }

    async fn structure(&mut self, name: &TableName) -> Result<Structure> {
        self.describe_table(name).await
    }

    async fn check_readable(&mut self, table: &Structure) -> Result<()> {
        if self.needs_old_rows() { snapshot::check_table(self, table).await } else { Ok(()) }
    }

    async fn check_query(&mut self, query: &str) -> Result<()> {
        if self.needs_old_rows() { snapshot::check_query(self, query).await } else { Ok(()) }
    }

    async fn referrers(&mut self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        self.find_referrers(name).await
    }

    fn walking(&mut self) -> Option<&mut dyn Walking> {
        Some(self)
    }

    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        self.claim_key(key, rival).await
    }

    async fn lock(&mut self, table: &Structure, access: Access) -> Result<()> {
        self.prepare_to_load().await?;
        self.lock_table(table, access).await
    }

    async fn generation(&mut self, table: &Structure) -> Result<Generation> {
        self.storage_ids(&table.name).await
    }

    async fn oldest_transaction(&mut self) -> Result<Option<Duration>> {
        self.oldest_writer().await
    }
}
