//! The store's entry points.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use stores::{
    Answer, Database, Query, Result, Selection, Session, Snapshot, Source, Store, Transaction,
};

use crate::engine::{Purpose, Server};
use crate::link::{Lease, Origin, Pool};
use crate::snapshot::SqlSnapshot;
use crate::source::SqlSource;
use crate::write::SqlTransaction;

/// Makes a store of an engine's server. It connects when it is first used.
pub fn store(name: &str, server: impl Server) -> Store {
    let size = server.max_pool_size();
    let origin = Origin { store: name.into(), server: Arc::new(server) };
    Store::Database(Arc::new(SqlDatabase(Pool::new(origin, size))))
}

struct SqlDatabase(Pool);

struct SqlSession(Lease);

#[async_trait]
impl Database for SqlDatabase {
    async fn connect(&self) -> Result<Box<dyn Session>> {
        Ok(Box::new(SqlSession(self.0.take().await?)))
    }

    async fn connect_twice(&self) -> Result<[Box<dyn Session>; 2]> {
        Ok(self.0.take_two().await?.map(|link| Box::new(SqlSession(link)) as Box<dyn Session>))
    }

    async fn identity(&self) -> Result<Option<String>> {
        Ok(Some(self.0.connector().server.identity()).filter(|identity| !identity.is_empty()))
    }

    /// Two sessions of these engines cannot share a moment.
    async fn snapshots(
        &self,
        _count: usize,
        lock_timeout: Duration,
    ) -> Result<Vec<Box<dyn Snapshot>>> {
        let mut link = self.0.take_to_hold().await?;
        link.connection.begin(Purpose::Snapshot, lock_timeout).await?;
        Ok(vec![Box::new(SqlSnapshot(link))])
    }

    async fn catalog(&self, lock_timeout: Duration) -> Result<Box<dyn Snapshot>> {
        let mut link = self.0.take().await?;
        // Only a writer takes a missing database for an empty one.
        let purpose = link.connection.absence().map_or(Purpose::Read, |_| Purpose::Write);
        link.connection.begin(purpose, lock_timeout).await?;
        Ok(Box::new(SqlSnapshot(link)))
    }

    async fn check(&self) -> Result<()> {
        let mut connection = self.0.connector().server.connect().await?;
        let answer = connection.ping().await;
        connection.abandon().await;
        answer
    }

    fn connect_limit(&self) -> Duration {
        self.0.connector().server.connect_limit()
    }

    async fn close(&self) {
        self.0.close().await;
    }
}

#[async_trait]
impl Session for SqlSession {
    async fn select(
        mut self: Box<Self>,
        selection: &Selection,
        lock_timeout: Duration,
    ) -> Result<Box<dyn Source>> {
        self.0.connection.begin(Purpose::Read, lock_timeout).await?;
        Ok(Box::new(SqlSource::open(self.0, selection, Purpose::Read).await?))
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
        Ok(Box::new(SqlTransaction::begin(self.0, lock_timeout).await?))
    }
}
