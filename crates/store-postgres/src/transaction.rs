//! Writing into PostgreSQL, all or nothing.

use std::any::Any;
use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use stores::{
    Column, Error, ErrorKind, Load, Loaded, Progress, Result, Source, Table, TableName, Transaction,
};

use crate::catalog::{self, Attribute};
use crate::copy::CopyIn;
use crate::pool::Lease;
use crate::quote::{self, identifier, list};
use crate::shortcut;
use crate::source::PostgresSource;

pub(crate) struct PostgresTransaction {
    connection: Lease,
    tables: HashMap<String, (bool, Vec<Attribute>)>,
}

impl PostgresTransaction {
    pub(crate) async fn begin(mut connection: Lease, lock_timeout: Duration) -> Result<Self> {
        connection.begin(lock_timeout).await?;
        Ok(Self { connection, tables: HashMap::new() })
    }
}

#[async_trait]
impl Transaction for PostgresTransaction {
    async fn table(&mut self, name: &TableName) -> Result<Table> {
        let relation = catalog::require(&mut self.connection, name).await?;
        let attributes = catalog::attributes(&mut self.connection, &relation).await?;
        let columns = attributes
            .iter()
            .map(|column| Column { name: column.name.clone(), generated: column.generated });
        let table = Table { columns: columns.collect(), name: relation.name };
        self.tables.insert(quote::table(&table.name), (relation.kind == 'r', attributes));
        Ok(table)
    }

    async fn load(
        &mut self,
        load: &Load,
        source: Box<dyn Source>,
        progress: &Progress,
    ) -> Result<Loaded> {
        let table = quote::table(&load.table.name);
        let (Ok(mut source), Some((plain, attributes))) =
            ((source as Box<dyn Any>).downcast::<PostgresSource>(), self.tables.get(&table))
        else {
            return Err(ErrorKind::Unhandled
                .because("a load needs a PostgreSQL source and a table of this transaction"));
        };
        let columns: Vec<_> =
            load.columns.iter().map(|(from, to)| (*from, &attributes[*to].data_type)).collect();
        let projection = shortcut::plan(&source, &self.connection, &columns)?.ok_or_else(|| {
            ErrorKind::InvalidInput.because("a column needs a checked conversion")
        })?;
        if load.replace {
            self.connection.execute(&format!("TRUNCATE {table}")).await?;
        }
        let rows = source.copy(&projection).await.map_err(|error: Error| error.at("source"))?;
        let names = list(load.columns.iter().map(|(_, to)| identifier(&attributes[*to].name)));
        let sql = format!(
            "COPY {table} ({names}) FROM STDIN ({}, FREEZE {})",
            projection.format(),
            load.replace && *plain
        );
        let sink = CopyIn::start(&mut self.connection.wire, &sql).await?;
        let rows = shortcut::relay(*source, rows, sink, progress).await?;
        Ok(Loaded { rows, route: if projection.binary { "binary" } else { "text" } })
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.connection.execute("COMMIT").await?;
        self.connection.release();
        Ok(())
    }
}
