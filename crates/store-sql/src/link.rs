//! A pooled connection, with the questions that shared code asks of every engine.

use std::sync::Arc;
use std::time::Duration;

use stores::pool::{self, Connector};
use stores::{Access, ErrorKind, Result, Structure, TableName};
use tokio::time::timeout;

use crate::engine::{Connection, Purpose, Server, Syntax};

const CLEANUP_TIMEOUT: Duration = Duration::from_secs(20);
/// What each table that is to go adds to that.
const DROP_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) type Pool = pool::Pool<Origin>;
pub(crate) type Lease = pool::Lease<Origin>;

/// Where connections come from.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) store: Arc<str>,
    pub(crate) server: Arc<dyn Server>,
}

pub(crate) struct Link {
    pub(crate) connection: Box<dyn Connection>,
    pub(crate) syntax: Arc<dyn Syntax>,
    pub(crate) origin: Origin,
    /// Tables that were created for an unfinished load, and that no rollback removes.
    pub(crate) created: Vec<TableName>,
    /// The same of schemas.
    pub(crate) created_schemas: Vec<String>,
    /// Statements that drop stages once this session has ended.
    pub(crate) leftovers: Vec<String>,
}

impl Connector for Origin {
    type Connection = Link;

    async fn open(&self) -> Result<Link> {
        let connection = self.server.connect().await?;
        Ok(Link {
            syntax: connection.syntax(),
            connection,
            origin: self.clone(),
            created: Vec::new(),
            created_schemas: Vec::new(),
            leftovers: Vec::new(),
        })
    }

    async fn answers(&self, link: &mut Link) -> bool {
        timeout(self.server.connect_limit(), link.connection.ping()).await == Ok(Ok(()))
    }

    async fn reset(link: &mut Link) -> bool {
        link.leftovers.is_empty() && link.connection.reset().await
    }

    fn abandon(link: Link) -> Option<impl Future<Output = ()> + Send + 'static> {
        let Link { connection, origin, created, created_schemas, leftovers, .. } = link;
        Some(async move {
            if timeout(CLEANUP_TIMEOUT, connection.abandon()).await.is_err() {
                tracing::warn!(
                    "could not cancel a statement; it ends when the server sees the connection closed"
                );
            }
            for sql in leftovers {
                if timeout(CLEANUP_TIMEOUT, origin.define(&sql)).await != Ok(Ok(())) {
                    tracing::warn!("a load has left a table behind: run {sql}");
                }
            }
            if !created.is_empty() || !created_schemas.is_empty() {
                let limit = CLEANUP_TIMEOUT + DROP_TIMEOUT * created.len() as u32;
                if timeout(limit, origin.drop_if_empty(&created, &created_schemas)).await
                    != Ok(Ok(()))
                {
                    let names = created.iter().map(TableName::to_string).chain(created_schemas);
                    let names = names.collect::<Vec<_>>().join(", ");
                    tracing::warn!(
                        "could not drop {names}, which a failed load had created and left empty"
                    );
                }
            }
        })
    }
}

impl Origin {
    /// Runs a definition in a session of its own.
    async fn define(&self, sql: &str) -> Result<()> {
        let mut aside = self.server.connect().await?;
        let defined = crate::execute(&mut *aside, sql).await;
        aside.abandon().await;
        defined.map(drop)
    }

    /// Another load may have found the tables and filled some meanwhile. Then they all stay.
    async fn drop_if_empty(&self, tables: &[TableName], schemas: &[String]) -> Result<()> {
        let mut link = self.open().await?;
        link.connection.begin(Purpose::Write, CLEANUP_TIMEOUT).await?;
        let mut doomed = Vec::new();
        for name in tables {
            let Some(table) = link.structure(name).await? else { continue };
            link.connection.lock(&table, Access::Replace).await?;
            let table = link.syntax.table(&table.name);
            if link.has_rows(&table).await? {
                doomed.clear();
                break;
            }
            doomed.push(table);
        }
        // They may refer to each other in a circle.
        link.connection.suspend_keys(true).await?;
        for table in doomed.iter().rev() {
            link.execute(&format!("DROP TABLE {table}")).await?;
        }
        for schema in schemas {
            if link.connection.schema(Some(schema)).await?.is_some()
                && link.connection.tables(Some(schema), None).await?.is_empty()
            {
                link.execute(&format!("DROP SCHEMA {}", link.syntax.identifier(schema))).await?;
            }
        }
        link.connection.abandon().await;
        Ok(())
    }
}

impl Link {
    pub(crate) async fn execute(&mut self, sql: &str) -> Result<u64> {
        crate::execute(&mut *self.connection, sql).await
    }

    /// Runs a definition. Where that would commit the transaction, another session runs it.
    pub(crate) async fn define(&mut self, sql: &str) -> Result<()> {
        if self.syntax.has_transactional_ddl() {
            return self.execute(sql).await.map(drop);
        }
        self.origin.define(sql).await
    }

    pub(crate) async fn texts(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        crate::texts(&mut *self.connection, sql).await
    }

    /// The first column of a query.
    pub(crate) async fn column(&mut self, sql: &str) -> Result<Vec<String>> {
        Ok(self.texts(sql).await?.into_iter().filter_map(|row| row.into_iter().next()?).collect())
    }

    /// The rows of a query that gives whole numbers.
    pub(crate) async fn numbers(&mut self, sql: &str) -> Result<Vec<Vec<u64>>> {
        let number = |text: Option<String>| text?.parse().ok();
        let rows =
            self.texts(sql).await?.into_iter().map(|row| row.into_iter().map(number).collect());
        rows.collect::<Option<_>>().ok_or_else(|| {
            ErrorKind::QueryFailed.because("the server gave a count that is no number")
        })
    }

    /// The sum of the counters in a query's last column.
    pub(crate) async fn total(&mut self, sql: &str) -> Result<u64> {
        let rows = self.texts(sql).await?;
        let counters = rows.iter().map(|row| row.last()?.as_ref()?.parse::<u64>().ok());
        let total = counters.sum::<Option<u64>>().filter(|_| !rows.is_empty());
        total.ok_or_else(|| ErrorKind::QueryFailed.because(format!("{sql} gave no numbers")))
    }

    pub(crate) async fn first_row(&mut self, query: &str) -> Result<Option<Vec<Option<String>>>> {
        let sql = self.syntax.first_row(query);
        Ok(self.texts(&sql).await?.pop())
    }

    /// Whether what follows `FROM` has a row.
    pub(crate) async fn has_rows(&mut self, from: &str) -> Result<bool> {
        Ok(self.first_row(&format!("SELECT 1 FROM {from}")).await?.is_some())
    }

    /// The number of rows in what follows `FROM`.
    pub(crate) async fn count(&mut self, from: &str) -> Result<u64> {
        Ok(self.numbers(&format!("SELECT COUNT(*) FROM {from}")).await?.into_iter().flatten().sum())
    }

    /// Finds a table by its exact name, else by the one name that differs only in case.
    pub(crate) async fn find(&mut self, name: &TableName) -> Result<Option<TableName>> {
        let mut found = self.connection.tables(name.schema.as_deref(), Some(&name.table)).await?;
        let tests: [&dyn Fn(&TableName) -> bool; 2] =
            [&|table| table.schema == name.schema, &|table| table.table == name.table];
        for exact in tests {
            if found.iter().any(exact) {
                found.retain(exact);
            }
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            _ => Err(name.ambiguous(&found)),
        }
    }

    pub(crate) async fn structure(&mut self, name: &TableName) -> Result<Option<Structure>> {
        match self.find(name).await? {
            Some(name) => self.connection.structure(&name).await.map(Some),
            None => Ok(None),
        }
    }

    /// Keeps the work since `mark`, or undoes it if it has failed in a `bearable` way. That error is the inner one.
    pub(crate) async fn settle<T>(
        &mut self,
        outcome: Result<T>,
        bearable: bool,
    ) -> Result<Result<T>> {
        let savepoint = self.syntax.savepoint();
        if let Err(error) = &outcome {
            if !bearable || !self.connection.in_transaction().await.unwrap_or(false) {
                return Err(error.clone());
            }
            if let Some(savepoint) = savepoint {
                self.execute(savepoint.undo).await.map_err(|_| error.clone())?;
            }
        }
        if let Some(release) = savepoint.and_then(|savepoint| savepoint.release) {
            self.execute(release).await?;
        }
        Ok(outcome)
    }

    /// Sets the savepoint that `settle` ends, if the engine has them.
    pub(crate) async fn mark(&mut self) -> Result<()> {
        match self.syntax.savepoint() {
            Some(savepoint) => self.execute(savepoint.set).await.map(drop),
            None => Ok(()),
        }
    }
}
