//! One session: statements, transactions and locks.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use rows::Batch;
use sha2::{Digest, Sha256};
use stores::{
    Access, Dialect, ErrorKind, ForeignKey, Generation, Result, Rival, Structure, TableName,
};
use tiberius::{ColumnData, QueryItem};
use tokio::sync::mpsc;

use super::decode::Decoder;
use super::login::Client;
use super::syntax::{TransactSql, string};
use super::times::Precision;
use super::types::is_western;
use super::{catalog, fault, rights};
use crate::engine::{Connection, Field, Insertion, Purpose, Reply, Syntax};
use crate::texts;

/// A server's own defaults could cut values, hide counts, or let a batch go on after an error.
pub(crate) const SETTINGS: &str = "SET ANSI_NULLS ON; SET ANSI_NULL_DFLT_ON ON; SET ANSI_PADDING ON; \
    SET ANSI_WARNINGS ON; SET ARITHABORT ON; SET CONCAT_NULL_YIELDS_NULL ON; SET QUOTED_IDENTIFIER ON; \
    SET NUMERIC_ROUNDABORT OFF; SET IMPLICIT_TRANSACTIONS OFF; SET NOCOUNT OFF; SET XACT_ABORT ON; \
    SET TEXTSIZE 2147483647";
pub(crate) const DATABASE: &str = "SELECT collation_name, snapshot_isolation_state, \
    is_read_committed_snapshot_on, is_read_only FROM sys.databases WHERE name = DB_NAME()";
pub(crate) const LOCKING: &str = "SERIALIZABLE";
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Session {
    pub(super) client: Client,
    pub(super) syntax: TransactSql,
    pub(super) database: Database,
    /// Whether the transaction begins only with the first statement that may write. Until then each query frees
    /// its locks when it ends, so that a load can go on to change the table that it has read.
    is_put_off: bool,
}

/// What the database was like at the login.
#[derive(Clone, Copy, Default)]
pub(crate) struct Database {
    /// Whether its code page is 1252.
    pub(super) is_western: bool,
    allows_snapshots: bool,
    has_statement_snapshots: bool,
    is_read_only: bool,
}

impl Database {
    /// From the answer to [`DATABASE`]. A bit is a word or a digit, by the driver.
    pub(crate) fn of(row: &[String]) -> Self {
        let is = |place: usize| row.get(place).is_some_and(|flag| flag == "1" || flag == "true");
        Self {
            is_western: row.first().is_some_and(|collation| is_western(collation)),
            allows_snapshots: is(1),
            has_statement_snapshots: is(2),
            is_read_only: is(3),
        }
    }

    pub(crate) fn isolation(self, purpose: Purpose) -> Result<&'static str> {
        match purpose {
            _ if self.is_read_only => Ok("READ COMMITTED"),
            Purpose::Write => Ok("READ COMMITTED"),
            Purpose::Read if self.has_statement_snapshots => Ok("READ COMMITTED"),
            Purpose::Read | Purpose::Snapshot if self.allows_snapshots => Ok("SNAPSHOT"),
            // Under weaker locks, a scan misses or repeats the rows that move meanwhile.
            Purpose::Read => Ok(LOCKING),
            Purpose::Snapshot => Err(ErrorKind::QueryFailed.because(
                "the database cannot show its tables at one moment. \
                 Run ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON in it",
            )),
        }
    }
}

impl Session {
    pub(super) async fn start(client: Client, times: Precision) -> Result<Self> {
        let mut session = Self {
            client,
            syntax: TransactSql { times },
            database: Database::default(),
            is_put_off: false,
        };
        let sql = format!("{SETTINGS}; {DATABASE}");
        if let [row] = &texts(&mut session, &sql).await?[..] {
            let row: Vec<_> = row.iter().map(|value| value.clone().unwrap_or_default()).collect();
            session.database = Database::of(&row);
        }
        Ok(session)
    }

    /// Runs a batch, and gives the integer that starts its last row.
    pub(super) async fn number(&mut self, sql: &str) -> tiberius::Result<Option<i64>> {
        let (mut rows, mut last) = (self.client.simple_query(sql).await?.into_row_stream(), None);
        while let Some(row) = rows.try_next().await? {
            last = match row.into_iter().next() {
                Some(ColumnData::I32(number)) => number.map(i64::from),
                Some(ColumnData::I64(number)) => number,
                _ => None,
            };
        }
        Ok(last)
    }

    async fn ask(&mut self, sql: &str) -> Result<Option<i64>> {
        self.number(sql).await.map_err(fault::of_statement)
    }

    pub(super) async fn command(&mut self, sql: &str) -> Result<()> {
        self.ask(sql).await.map(drop)
    }

    async fn answer(&mut self, sql: &str, replies: &mpsc::Sender<Result<Reply>>) -> Result<()> {
        if self.is_put_off && !self.syntax.only_reads(sql) {
            self.is_put_off = false;
            self.command("BEGIN TRANSACTION").await?;
        }
        // The receiver goes only together with this future.
        let send = |reply| replies.send(Ok(reply)).map(drop);
        let mut items = self.client.simple_query(sql).await.map_err(fault::of_statement)?;
        let mut decoder: Option<Decoder> = None;
        while let Some(item) = items.try_next().await.map_err(fault::of_statement)? {
            let (chunk, fields) = match (item, &mut decoder) {
                (QueryItem::Row(row), Some(decoder)) => {
                    (decoder.row(row.cells().map(|(_, cell)| cell)), None)
                }
                (QueryItem::Row(_), None) => unreachable!("the library gives columns before rows"),
                (QueryItem::Metadata(result), _) => {
                    let (next, fields) = Decoder::new(result.columns(), self.syntax.times);
                    (decoder.replace(next).and_then(Decoder::finish), Some(fields))
                }
            };
            for reply in chunk.map(Reply::Rows).into_iter().chain(fields.map(Reply::Columns)) {
                send(reply).await;
            }
        }
        drop(items);
        let last = match decoder {
            Some(decoder) => decoder.finish().map(Reply::Rows),
            // The library keeps a batch's counts to itself.
            None => {
                self.ask("SELECT ROWCOUNT_BIG()").await?.map(i64::cast_unsigned).map(Reply::Count)
            }
        };
        if let Some(reply) = last {
            send(reply).await;
        }
        Ok(())
    }

    /// Takes an application lock until the transaction ends, and says whether it got it in time.
    async fn hold(&mut self, key: &str, mode: &str, waits: bool) -> Result<bool> {
        let resource = format!("transload {}", hex::encode(Sha256::digest(key)));
        let patience = if waits { "" } else { ", @LockTimeout = 0" };
        let sql = format!(
            "DECLARE @result int; EXEC @result = sys.sp_getapplock @Resource = {}, @LockMode = '{mode}', \
             @LockOwner = 'Transaction'{patience}; SELECT @result",
            string(&resource)
        );
        let cause = match self.ask(&sql).await? {
            Some(0..) => return Ok(true),
            Some(-1) if !waits => return Ok(false),
            Some(-1) => "another load held the table for longer than the lock time-out",
            Some(-3) => "this load and another waited for each other. Run it again",
            _ => "sp_getapplock refused a lock",
        };
        Err(ErrorKind::QueryFailed.because(cause))
    }
}

#[async_trait]
impl Connection for Session {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(self.syntax)
    }

    async fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        catalog::describe(self, query).await
    }

    fn run<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Reply>> {
        let (sender, mut receiver) = mpsc::channel(1);
        let work = async move {
            if let Err(error) = self.answer(sql, &sender).await {
                let _ = sender.send(Err(error)).await;
            }
        };
        let work = work.into_stream().filter_map(|()| ready(None));
        stream::select(work, stream::poll_fn(move |context| receiver.poll_recv(context))).boxed()
    }

    async fn insert(&mut self, into: &Insertion, batch: Batch) -> Result<u64> {
        self.insert_batch(into, &batch).await
    }

    async fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        let isolation = self.database.isolation(purpose)?;
        let milliseconds = match lock_timeout.is_zero() {
            true => -1,
            false => i32::try_from(lock_timeout.as_millis()).unwrap_or(i32::MAX).max(1),
        };
        self.is_put_off = isolation == LOCKING;
        let begin = if self.is_put_off { "" } else { "; BEGIN TRANSACTION" };
        self.command(&format!(
            "SET LOCK_TIMEOUT {milliseconds}; SET TRANSACTION ISOLATION LEVEL {isolation}{begin}"
        ))
        .await
    }

    async fn commit(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_put_off) {
            return Ok(());
        }
        // Inside a nested transaction, COMMIT succeeds and commits nothing.
        self.command(
            "IF @@TRANCOUNT > 1 THROW 50000, 'A procedure or trigger left a transaction open', 1; \
             COMMIT TRANSACTION",
        )
        .await
    }

    async fn ping(&mut self) -> Result<()> {
        self.command("SELECT 1").await
    }

    async fn in_transaction(&mut self) -> Result<bool> {
        Ok(self.ask("SELECT @@TRANCOUNT").await?.is_some_and(|depth| depth > 0))
    }

    /// Only a flag in a packet's header resets a session, and the library cannot set it.
    async fn reset(&mut self) -> bool {
        false
    }

    async fn abandon(mut self: Box<Self>) {
        // Closing the socket rolls back, whether or not the server answers this.
        let _ = tokio::time::timeout(CANCEL_PATIENCE, self.client.cancel_query()).await;
    }

    async fn tables(&mut self, schema: Option<&str>, name: Option<&str>) -> Result<Vec<TableName>> {
        catalog::tables(self, schema, name).await
    }

    async fn structure(&mut self, name: &TableName) -> Result<Structure> {
        let syntax = self.syntax;
        catalog::structure(self, syntax, name).await
    }

    async fn check_readable(&mut self, table: &Structure) -> Result<()> {
        rights::check_readable(self, &table.name).await
    }

    async fn row_filter(&mut self, name: &TableName) -> Result<Option<String>> {
        rights::row_filter(self, name).await
    }

    async fn referrers(&mut self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        rights::referrers(self, name).await
    }

    /// `KILL` cannot run in a transaction, so a rival is awaited and never evicted.
    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        self.hold(key, "Exclusive", rival != Rival::Yield).await
    }

    async fn lock(&mut self, table: &Structure, access: Access) -> Result<()> {
        rights::check_writable(self, &table.name).await?;
        let name = self.syntax.table(&table.name);
        let mode = match access {
            Access::Append => "Shared",
            Access::InTurn => "Update",
            Access::Replace => "Exclusive",
        };
        self.hold(&format!("table {name}"), mode, true).await?;
        if access == Access::Replace {
            self.command(&self.syntax.bar_writers(&table.name)).await?;
        }
        Ok(())
    }

    async fn generation(&mut self, table: &Structure) -> Result<Generation> {
        catalog::generation(self, &table.name).await
    }

    async fn oldest_transaction(&mut self) -> Result<Option<Duration>> {
        let age = self.ask(catalog::OLDEST_TRANSACTION).await?;
        Ok(age.map(|age| Duration::from_millis(age.max(0).cast_unsigned())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_take_row_versions_where_there_are_any_and_else_locks() {
        let levels = |database: Database| {
            [Purpose::Read, Purpose::Snapshot].map(|purpose| database.isolation(purpose).ok())
        };
        let plain = Database::default();
        assert_eq!(levels(plain), [Some("SERIALIZABLE"), None]);
        assert_eq!(levels(Database { allows_snapshots: true, ..plain }), [Some("SNAPSHOT"); 2]);
        assert_eq!(levels(Database { is_read_only: true, ..plain }), [Some("READ COMMITTED"); 2]);
        let by_statement = Database { has_statement_snapshots: true, ..plain };
        assert_eq!(levels(by_statement), [Some("READ COMMITTED"), None]);
    }
}
