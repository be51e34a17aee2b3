//! The store's entry points.

use std::time::Duration;

use async_trait::async_trait;
use stores::{Answer, Database, Query, Result, Selection, Session, Snapshot, Source, Transaction};

use crate::connection::Connection;
use crate::pool::{Lease, Pool};
use crate::snapshot::PostgresSnapshot;
use crate::source::PostgresSource;
use crate::write::PostgresTransaction;

pub(crate) struct Postgres(pub(crate) Pool);

struct PostgresSession(Lease);

#[async_trait]
impl Database for Postgres {
    async fn connect(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(PostgresSession(self.0.take().await?)))
    }

    async fn warm_up(&self) -> Result<()> {
        self.0.warm_up(1).await
    }

    async fn connect_twice(&self) -> Result<[Box<dyn Session>; 2]> {
        self.0.warm_up(2).await?;
        Ok(self
            .0
            .take_two()
            .await?
            .map(|lease| Box::new(PostgresSession(lease)) as Box<dyn Session>))
    }

    async fn snapshots(
        &self,
        count: usize,
        lock_timeout: Duration,
    ) -> Result<Vec<Box<dyn Snapshot>>> {
        PostgresSnapshot::take(&self.0, count, lock_timeout).await
    }

    async fn identity(&self) -> Result<Option<String>> {
        let mut connection = self.0.take().await?;
        connection.begin(Duration::ZERO).await?;
        let identity = connection.facts.database.clone();
        connection.execute("ROLLBACK").await?;
        connection.release();
        Ok(Some(identity))
    }

    async fn check(&self) -> Result<()> {
        // A pooler admits clients while the server behind it is down, so the login alone shows too little.
        let mut connection = Connection::open(&self.0.connector().0).await?;
        connection.execute("SELECT 1").await?;
        connection.close().await;
        Ok(())
    }

    fn connect_limit(&self) -> Duration {
        let options = &self.0.connector().0.options;
        options.hosts.iter().map(|_| options.connect_timeout).sum()
    }

    async fn close(&self) {
        self.0.close().await;
    }
}

#[async_trait]
impl Session for PostgresSession {
    async fn select(
        self: Box<Self>,
        selection: &Selection,
        lock_timeout: Duration,
    ) -> Result<Box<dyn Source>> {
        Ok(Box::new(PostgresSource::open(self.0, selection, lock_timeout).await?))
    }

    async fn run(
        self: Box<Self>,
        script: &Query,
        lock_timeout: Duration,
        answer: &mut dyn Answer,
    ) -> Result<()> {
        crate::run::run(self.0, script, lock_timeout, answer).await
    }

    async fn begin(self: Box<Self>, lock_timeout: Duration) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(PostgresTransaction::begin(self.0, lock_timeout)))
    }
}
