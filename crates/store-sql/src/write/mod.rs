//! Writing into a database, all or nothing.

mod census;
mod clearing;
mod hidden;
mod merge;
mod receipt;
mod records;
mod removal;
mod schema;
mod staged;
mod triggers;
mod truncation;
mod views;
mod workspace;
mod writer;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use stores::{
    Access, Census, ChunkStream, Dialect, Error, ErrorKind, Generation, Load, Mode, NewColumn,
    Outcome, Result, Rival, Source, Structure, Table, TableName, TableWriter, Transaction,
    Workspace,
};

use self::clearing::{ADVICE, Deletion};
use self::records::Records;
use self::writer::Writer;
use crate::engine::Purpose;
use crate::link::Lease;
use crate::source::{Picker, SqlSource};

pub(crate) struct SqlTransaction {
    link: Lease,
    lock_timeout: Duration,
    /// The tables that were locked, the latest last.
    targets: Vec<(Structure, Access)>,
    /// The temporary tables of a workspace.
    stages: Vec<Structure>,
    /// Whether it has changed rows, which a definition must not commit.
    has_written: bool,
    /// The last record that it has looked for and not found: the table that it would be of, and its id.
    awaited: Option<(TableName, String)>,
    /// The statement that is being read.
    reading: String,
}

impl SqlTransaction {
    pub(crate) async fn begin(mut link: Lease, lock_timeout: Duration) -> Result<Self> {
        link.connection.begin(Purpose::Write, lock_timeout).await?;
        Ok(Self {
            link,
            lock_timeout,
            targets: Vec::new(),
            stages: Vec::new(),
            has_written: false,
            awaited: None,
            reading: String::new(),
        })
    }

    fn target(&self, table: &Table) -> Result<Structure> {
        let mut all = self.targets.iter().map(|(target, _)| target).chain(&self.stages);
        let found = all.rfind(|target| target.name == table.name);
        let foreign = || ErrorKind::Unhandled.because("the table belongs to another transaction");
        found.cloned().ok_or_else(foreign)
    }

    /// The source, if it reads this same database.
    fn neighbour<'a>(&self, source: &'a dyn Source) -> Option<&'a SqlSource> {
        let source = (source as &dyn Any).downcast_ref::<SqlSource>()?;
        (source.server() == self.link.origin.server.identity()).then_some(source)
    }

    /// Runs a statement. If that has ended the transaction, another takes its place and its locks.
    async fn run_definition(&mut self, sql: &str) -> Result<u64> {
        let changed = self.link.execute(sql).await?;
        if !self.link.syntax.has_transactional_ddl()
            && !self.link.connection.in_transaction().await?
        {
            self.link.connection.begin(Purpose::Write, self.lock_timeout).await?;
            self.has_written = false;
            for (target, access) in &self.targets {
                if self.link.find(&target.name).await?.is_some() {
                    self.link.connection.lock(target, *access).await?;
                }
            }
        }
        Ok(changed)
    }
}

#[async_trait]
impl Transaction for SqlTransaction {
    fn dialect(&self) -> Arc<dyn Dialect> {
        self.link.syntax.clone()
    }

    async fn execute(&mut self, sql: &str) -> Result<u64> {
        self.link.connection.create_database().await?;
        self.has_written = true;
        self.run_definition(sql).await
    }

    async fn read<'a>(&'a mut self, table: &Table, columns: &[usize]) -> Result<ChunkStream<'a>> {
        let (target, syntax) = (self.target(table)?, &self.link.syntax);
        let columns = columns.iter().map(|column| &target.columns[*column]);
        let (list, types): (Vec<_>, _) =
            columns.map(|column| (syntax.reading(column), column.logical.clone())).unzip();
        self.reading = format!("SELECT {} FROM {}", list.join(", "), syntax.table(&target.name));
        Ok(Picker::whole(types).read(&mut *self.link.connection, &self.reading))
    }

    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        self.link.connection.claim(key, rival).await
    }

    async fn prepare_to_create(&mut self) -> Result<()> {
        self.link.connection.create_database().await
    }

    fn missing(&self, name: &TableName) -> Error {
        self.link.connection.absence().unwrap_or_else(|| name.missing())
    }

    async fn table(&mut self, name: &TableName, access: Access) -> Result<Option<Table>> {
        let Some(found) = self.link.structure(name).await? else { return Ok(None) };
        self.link.connection.lock(&found, access).await?;
        // The one that held the lock may have changed the table, or dropped it.
        let Some(target) = self.link.structure(&found.name).await? else { return Ok(None) };
        let table = target.table();
        self.targets.push((target, access));
        Ok(Some(table))
    }

    async fn create_table(
        &mut self,
        name: &TableName,
        columns: &[NewColumn],
        keys: &[String],
    ) -> Result<Vec<String>> {
        self.create(name, columns, keys).await
    }

    async fn add_columns(
        &mut self,
        table: &Table,
        columns: &[NewColumn],
        source: &mut dyn Source,
    ) -> Result<Vec<String>> {
        if self.neighbour(source).and_then(SqlSource::table) == Some(&table.name) {
            return Err(ErrorKind::InvalidInput
                .because("columns cannot be added to a table that the source reads"));
        }
        self.extend(&table.name, columns).await
    }

    async fn writer<'a>(
        &'a mut self,
        load: &'a Load,
        source: &mut dyn Source,
    ) -> Result<Box<dyn TableWriter + 'a>> {
        let (target, beside_source) = (self.target(&load.table)?, self.neighbour(source).is_some());
        self.has_written = true;
        Ok(Box::new(Writer::new(&mut self.link, target, load, beside_source)))
    }

    async fn has_rows(&mut self, table: &Table) -> Result<bool> {
        let sql = self.link.syntax.table(&table.name);
        self.link.has_rows(&sql).await
    }

    async fn delete(&mut self, table: &Table, condition: &str, hint: &str) -> Result<u64> {
        let (table, condition) = (&self.target(table)?, Some(condition));
        self.has_written = true;
        let deletion =
            Deletion { table, condition, sweeps: false, checks_wait: true, advice: ADVICE };
        deletion.run_with_hint(&mut self.link, hint).await
    }

    async fn delete_as_truncate(&mut self, table: &Table) -> Result<()> {
        let table = self.target(table)?;
        self.has_written = true;
        truncation::run(&mut self.link, &table).await
    }

    async fn generation(&mut self, table: &Table) -> Result<Option<Generation>> {
        let target = self.target(table)?;
        match self.has_rows(table).await? {
            true => self.link.connection.generation(&target).await.map(Some),
            false => Ok(None),
        }
    }

    async fn census(
        &mut self,
        load: &Load,
        watermark: Option<(usize, &str)>,
    ) -> Result<Option<Census>> {
        let Mode::Merge { keys, .. } = &load.mode else { return Ok(None) };
        let target = self.target(&load.table)?;
        census::take(&mut self.link, &target, keys, watermark).await.map(Some)
    }

    async fn record(&mut self, table: &Table, kind: &str, key: &str) -> Result<Option<String>> {
        let records = Records::provide(&mut self.link, &table.name).await?;
        let id = records::id(&table.name, kind, key);
        let record = records.read(&mut self.link, &id).await?;
        self.awaited = record.is_none().then(|| (table.name.clone(), id));
        Ok(record)
    }

    async fn keep_record(
        &mut self,
        table: &Table,
        kind: &str,
        key: &str,
        json: &str,
    ) -> Result<()> {
        let records = Records::provide(&mut self.link, &table.name).await?;
        let id = records::id(&table.name, kind, key);
        self.has_written = true;
        self.awaited = None;
        records.delete(&mut self.link, &format!("= '{id}'")).await?;
        records.add(&mut self.link, [&id, &table.name.table, kind, key, json]).await
    }

    async fn forget_records(&mut self, table: &Table, kind: &str) -> Result<()> {
        let Some(records) = Records::find(&mut self.link, &table.name).await? else {
            return Ok(());
        };
        self.has_written = true;
        records
            .delete(&mut self.link, &format!("LIKE '{}%'", records::family(&table.name, kind)))
            .await
    }

    async fn receipt(&mut self) -> Result<String> {
        receipt::issue(&mut self.link, self.targets.last().map(|(target, _)| &target.name)).await
    }

    async fn outcome(&mut self, receipt: &str) -> Result<Outcome> {
        receipt::outcome(&mut self.link, receipt).await
    }

    fn into_workspace(self: Box<Self>) -> Option<Box<dyn Workspace>> {
        self.link.syntax.has_named_stages().then_some(self)
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        // A commit whose answer is lost or not waited for may have happened.
        let created = std::mem::take(&mut self.link.created);
        let schemas = std::mem::take(&mut self.link.created_schemas);
        match self.link.connection.commit().await {
            Ok(()) => {
                self.link.release();
                Ok(())
            }
            Err(error) => {
                if error.kind() != ErrorKind::ConnectionFailed {
                    (self.link.created, self.link.created_schemas) = (created, schemas);
                }
                Err(error)
            }
        }
    }
}
