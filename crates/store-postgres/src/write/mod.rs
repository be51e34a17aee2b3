//! Writing into PostgreSQL, all or nothing.

mod clearing;
mod compression;
mod merge;
mod once;
mod records;
mod removal;
mod schema;
mod sequences;
mod spread;
mod stage;
mod target;
mod workspace;
mod writer;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use stores::{
    Access, ChunkStream, Dialect, ErrorKind, Generation, Load, NewColumn, Outcome, Progress,
    Result, Rival, Source, Table, TableName, TableWriter, Transaction, Workspace,
};

pub(crate) use self::spread::TWIN;
use self::target::Target;
use self::writer::Writer;
use crate::batches::Decoder;
use crate::connection::Connection;
use crate::dialect::PostgresDialect;
use crate::pool::Lease;
use crate::quote::{identifier, list, literal};
use crate::source::{self, PostgresSource, Reading};
use crate::wire::Awaited;

/// Where commits do not wait for the disk, a crash would lose rows that were reported as loaded.
const DURABLE: &str = "SELECT set_config('synchronous_commit', 'local', true) \
    WHERE current_setting('synchronous_commit') = 'off'";

pub(crate) struct PostgresTransaction {
    connection: Lease,
    /// The tables that were looked up, the latest last.
    targets: Vec<Target>,
    /// The table that was created last, until it is looked up.
    created: Option<TableName>,
    /// The tables whose heirs' rows are neither read nor updated.
    without_heirs: Vec<TableName>,
    /// The time zone to go back to before the next load, since `read` may have changed it.
    zone: Option<String>,
    read_back: Progress,
    records: records::Known,
    receipt: Option<Awaited>,
}

impl PostgresTransaction {
    pub(crate) fn begin(mut connection: Lease, lock_timeout: Duration) -> Self {
        connection.defer_begin(lock_timeout);
        Self {
            connection,
            targets: Vec::new(),
            created: None,
            without_heirs: Vec::new(),
            zone: None,
            read_back: Progress::default(),
            records: records::Known::default(),
            receipt: None,
        }
    }

    /// A table's rows, as an item of `FROM`.
    fn rows_of(&self, table: &Table) -> Result<String> {
        let only = if self.without_heirs.contains(&table.name) { "ONLY " } else { "" };
        Ok(format!("{only}{}", Target::among(&self.targets, table)?.sql))
    }

    fn at(&mut self, table: &Table) -> Result<(&mut Lease, &Target)> {
        for target in &mut self.targets {
            target.relation.oid = target.twin.take().unwrap_or(target.relation.oid);
        }
        Ok((&mut self.connection, Target::among(&self.targets, table)?))
    }
}

/// The server process that reads the source, if it may hold locks that the writer needs.
fn reader(source: &dyn Source, writer: &Connection) -> Option<i32> {
    let facts = &(source as &dyn Any).downcast_ref::<PostgresSource>()?.connection.facts;
    (facts.database == writer.facts.database).then_some(facts.pid)
}

#[async_trait]
impl Transaction for PostgresTransaction {
    fn dialect(&self) -> Arc<dyn Dialect> {
        Arc::new(PostgresDialect::OWN)
    }

    async fn execute(&mut self, sql: &str) -> Result<u64> {
        // A twin would lack what this does to the table, and it may tie the table to others.
        self.created = None;
        for target in &mut self.targets {
            (target.is_new, target.stands_alone) = (false, false);
        }
        Ok(self.connection.execute(sql).await?.count)
    }

    async fn read<'a>(&'a mut self, table: &Table, columns: &[usize]) -> Result<ChunkStream<'a>> {
        let from = self.rows_of(table)?;
        let (connection, target) = self.at(table)?;
        let attributes: Vec<_> = columns.iter().map(|index| &target.attributes[*index]).collect();
        let named = (attributes.iter().enumerate()).map(|(index, column)| {
            format!("{} {}", identifier(&column.name), source::column(index))
        });
        let rows = format!("FROM (SELECT {} FROM {from}) source", list(named));
        let types: Vec<_> = attributes.iter().map(|column| &column.data_type).enumerate().collect();
        let (decoder, projection) = Decoder::new(&types, &connection.facts);
        if projection.prints_instants && self.zone.is_none() {
            self.zone = self.connection.execute("SHOW TimeZone").await?.row.pop().flatten();
        }
        let reading = Reading::start(&mut self.connection, &rows, &projection, &self.read_back);
        Ok(reading.await?.into_chunks(decoder))
    }

    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        once::claim(&mut self.connection, key, rival).await
    }

    async fn table(&mut self, name: &TableName, access: Access) -> Result<Option<Table>> {
        let target = Target::lock(&mut self.connection, name, access).await?;
        let table = target.as_ref().map(Target::table);
        let is_new = self.created.take().as_ref() == Some(name);
        self.targets.extend(target.map(|target| Target { is_new, ..target }));
        Ok(table)
    }

    async fn create_table(
        &mut self,
        name: &TableName,
        columns: &[NewColumn],
        keys: &[String],
    ) -> Result<Vec<String>> {
        self.created = Some(name.clone());
        schema::create_table(&mut self.connection, name, columns, keys).await
    }

    async fn add_columns(
        &mut self,
        table: &Table,
        columns: &[NewColumn],
        source: &mut dyn Source,
    ) -> Result<Vec<String>> {
        let reader = reader(source, &self.connection);
        let (connection, target) = self.at(table)?;
        if clearing::surroundings(connection, target, reader).await?.read_by_source {
            let cause = "columns cannot be added to a table that the source reads";
            return Err(ErrorKind::InvalidInput.because(cause));
        }
        schema::add_columns(connection, target, columns).await
    }

    async fn writer<'a>(
        &'a mut self,
        load: &'a Load,
        source: &mut dyn Source,
    ) -> Result<Box<dyn TableWriter + 'a>> {
        if let Some(zone) = self.zone.take() {
            self.connection.execute(&format!("SET LOCAL TimeZone = {}", literal(&zone))).await?;
        }
        if self.receipt.is_none() {
            self.receipt = once::order_receipt(&mut self.connection);
        }
        let reader = reader(source, &self.connection);
        let (connection, target) = self.at(&load.table)?;
        Ok(Box::new(Writer::new(connection, target, load, reader)))
    }

    async fn delete(&mut self, table: &Table, condition: &str, _hint: &str) -> Result<u64> {
        let (connection, target) = self.at(table)?;
        let intercepted = clearing::surroundings(connection, target, None).await?.intercepted;
        clearing::delete_some(connection, target, condition, intercepted).await
    }

    async fn generation(&mut self, table: &Table) -> Result<Option<Generation>> {
        let (connection, target) = self.at(table)?;
        records::generation(connection, target).await
    }

    async fn record(&mut self, table: &Table, kind: &str, key: &str) -> Result<Option<String>> {
        self.records.read(&mut self.connection, &table.name, kind, key).await
    }

    async fn keep_record(
        &mut self,
        table: &Table,
        kind: &str,
        key: &str,
        json: &str,
    ) -> Result<()> {
        self.records.write(&mut self.connection, &table.name, kind, key, json).await
    }

    async fn forget_records(&mut self, table: &Table, kind: &str) -> Result<()> {
        self.records.forget(&mut self.connection, &table.name, kind).await
    }

    async fn receipt(&mut self) -> Result<String> {
        once::receipt(&mut self.connection, self.receipt.take()).await
    }

    async fn outcome(&mut self, receipt: &str) -> Result<Outcome> {
        once::outcome(&mut self.connection, receipt).await
    }

    fn into_workspace(self: Box<Self>) -> Option<Box<dyn Workspace>> {
        Some(self)
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        // In a failed transaction the first statement fails, where COMMIT alone would roll back in silence.
        self.connection.execute(&format!("{DURABLE}; COMMIT")).await?;
        self.connection.release();
        Ok(())
    }
}
