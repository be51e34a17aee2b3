//! A connection with its flavour, as shared code sees it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use rows::Batch;
use stores::{Access, ErrorKind, ForeignKey, Generation, Result, Rival, Structure, TableName};

use super::flavour::{self, Flavour, Kind, Words};
use super::wire::Wire;
use super::{catalog, insert};
use crate::engine::{Connection, Field, Insertion, Purpose, Reply, Syntax};
use crate::mysql::snapshot;
use crate::policies::partly_hidden;

/// Work between two calls to the driver ends by itself within this time.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Session {
    pub(super) wire: Wire,
    pub(super) flavour: Box<dyn Flavour>,
    syntax: Arc<dyn Syntax>,
    is_snapshot: bool,
}

impl Session {
    pub(super) async fn start(wire: Wire) -> Result<Self> {
        let flavour = flavour::start(&wire).await?;
        // A driver may take our UTF-8 for the locale's text. Where the query is not valid, nothing can be learned.
        let echo = wire.value(&format!("SELECT 'é'{}", wire.kind.no_table())).await;
        if echo.is_ok_and(|echo| echo != "é") {
            return Err(ErrorKind::ConnectionFailed.because(
                "the driver changes text outside ASCII. Use its Unicode version, and set its character set to UTF-8",
            ));
        }
        Ok(Self { syntax: flavour.syntax(), wire, flavour, is_snapshot: false })
    }

    fn words(&self, sql: &str) -> Result<Words> {
        let words = Words::of(self.syntax.lexicon(), sql);
        match self.wire.kind.reaches_files(&words) {
            true => Err(ErrorKind::QueryFailed
                .because("SQL cannot reach the files of the worker's machine")),
            false => Ok(words),
        }
    }

    async fn replies(&mut self, sql: &str) -> Result<BoxStream<'static, Result<Reply>>> {
        let words = self.words(sql)?;
        let Some(plan) = self.flavour.plan(&self.wire, sql, &words).await? else {
            return Ok(stream::empty().boxed());
        };
        // SQLite's driver repeats the count of the statement before a definition.
        let defines = words.defines();
        let replies = self.wire.run(plan, !words.is_query());
        Ok(replies
            .try_filter(move |reply| {
                std::future::ready(!defines || !matches!(reply, Reply::Count(_)))
            })
            .boxed())
    }
}

#[async_trait]
impl Connection for Session {
    fn syntax(&self) -> Arc<dyn Syntax> {
        self.syntax.clone()
    }

    async fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        let words = self.words(query)?;
        self.flavour.describe(&self.wire, query, &words).await
    }

    fn run<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Reply>> {
        stream::once(self.replies(sql)).try_flatten().boxed()
    }

    async fn insert(&mut self, into: &Insertion, batch: Batch) -> Result<u64> {
        let sql = self.flavour.insertion(into);
        let columns: Vec<_> = into
            .columns
            .iter()
            .map(|column| (column.clone(), self.flavour.encoder(column)))
            .collect();
        let around = self.flavour.around_insertion(into);
        if let Some([before, _]) = &around {
            self.wire.execute(before).await?;
        }
        let inserted = self
            .wire
            .call(true, move |driver| insert::insert(driver, &sql, &columns, &batch))
            .await;
        match around {
            Some([_, after]) => self.wire.execute(&after).await.and(inserted),
            None => inserted,
        }
    }

    async fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        self.is_snapshot = purpose == Purpose::Snapshot;
        self.flavour.begin(&self.wire, purpose, lock_timeout).await
    }

    async fn commit(&mut self) -> Result<()> {
        if !self.in_transaction().await? {
            return Err(ErrorKind::QueryFailed.because("the server has ended the transaction"));
        }
        self.flavour.commit(&self.wire).await
    }

    async fn in_transaction(&mut self) -> Result<bool> {
        self.flavour.in_transaction(&self.wire).await
    }

    async fn spare_reader(&mut self) -> Result<()> {
        self.flavour.spare_reader(&self.wire).await
    }

    /// ODBC resets a session only inside its own pool.
    async fn reset(&mut self) -> bool {
        false
    }

    /// The library has no safe way to `SQLCancel`, so another session ends the statement.
    async fn abandon(self: Box<Self>) {
        let Self { wire, flavour, .. } = *self;
        if wire.is_busy() {
            let cancelled = flavour.cancel(&wire.origin).await;
            if let Err(error) = cancelled {
                let _ = tokio::time::timeout(GRACE, wire.close()).await.inspect_err(|_| {
                    tracing::warn!(
                        "a statement goes on until it ends, and is then rolled back: {error}"
                    );
                });
                return;
            }
        }
        wire.close().await;
    }

    async fn tables(&mut self, schema: Option<&str>, name: Option<&str>) -> Result<Vec<TableName>> {
        catalog::tables(&self.wire, schema, name).await
    }

    async fn structure(&mut self, name: &TableName) -> Result<Structure> {
        self.describe_table(name).await
    }

    /// PostgreSQL's catalog is open to a role that may use only the view above a table.
    async fn is_view(&mut self, name: &TableName) -> Result<bool> {
        match self.wire.kind {
            Kind::PostgreSql => catalog::is_view(&self.wire, name).await,
            _ => Ok(self.structure(name).await?.is_view),
        }
    }

    async fn check_readable(&mut self, table: &Structure) -> Result<()> {
        match self.wire.kind {
            Kind::SqlServer => crate::sqlserver::rights::check_readable(self, &table.name).await,
            Kind::Oracle => crate::oracle::rights::check_readable(self, &table.name).await,
            Kind::MySql if self.is_snapshot => snapshot::check_table(self, table).await,
            _ if table.is_view => self.flavour.check_readable(table),
            _ => {
                let disguise = match self.row_filter(&table.name).await? {
                    None => self.flavour.mask(&self.wire, &table.name).await?,
                    filter => filter,
                };
                match disguise {
                    Some(disguise) => Err(partly_hidden(&table.name, &disguise)),
                    None => self.flavour.check_readable(table),
                }
            }
        }
    }

    async fn check_query(&mut self, query: &str) -> Result<()> {
        match self.wire.kind {
            Kind::MySql if self.is_snapshot => snapshot::check_query(self, query).await,
            _ => Ok(()),
        }
    }

    async fn update_filter(&mut self, name: &TableName) -> Result<Option<String>> {
        match self.wire.kind {
            Kind::Oracle => crate::oracle::rights::update_filter(self, name).await,
            _ => self.row_filter(name).await,
        }
    }

    async fn row_filter(&mut self, name: &TableName) -> Result<Option<String>> {
        match self.wire.kind {
            Kind::SqlServer => crate::sqlserver::rights::row_filter(self, name).await,
            Kind::Oracle => crate::oracle::rights::row_filter(self, name).await,
            _ => self.flavour.row_filter(&self.wire, name).await,
        }
    }

    async fn referrers(&mut self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        self.find_referrers(name).await
    }

    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        self.flavour.claim(&self.wire, key, rival).await
    }

    async fn lock(&mut self, table: &Structure, access: Access) -> Result<()> {
        if self.wire.kind == Kind::SqlServer {
            crate::sqlserver::rights::check_writable(self, &table.name).await?;
        }
        self.flavour.lock(&self.wire, table, access).await
    }

    async fn generation(&mut self, table: &Structure) -> Result<Generation> {
        let Some(sql) = self.flavour.generation(&table.name) else { return Ok(Generation::new()) };
        Ok(Generation::from([(table.name.table.clone(), self.wire.value(&sql).await?)]))
    }

    async fn oldest_transaction(&mut self) -> Result<Option<Duration>> {
        self.flavour.oldest_transaction(&self.wire).await
    }

    async fn advance_counter(&mut self, table: &Structure) -> Result<Vec<String>> {
        self.flavour.advance_counter(&self.wire, table).await
    }
}
