//! Many tables, read in one transaction.

use std::sync::Arc;

use async_trait::async_trait;
use stores::walk::{RowId, WalkedTable, Walker};
use stores::{
    Blueprint, DOCUMENTS, Dialect, RECORDS, Result, Selection, Snapshot, Source, Structure,
    TableName,
};

use crate::engine::Purpose;
use crate::link::Lease;
use crate::source::SqlSource;
use crate::walk::{Identity, max_ids};

pub(crate) struct SqlSnapshot(pub(crate) Lease);

#[async_trait]
impl Snapshot for SqlSnapshot {
    fn dialect(&self) -> Arc<dyn Dialect> {
        self.0.syntax.clone()
    }

    async fn tables(&mut self, schema: Option<&str>) -> Result<Vec<TableName>> {
        let mut tables = self.0.connection.tables(schema, None).await?;
        tables.retain(|name| ![RECORDS, DOCUMENTS].contains(&name.table.to_lowercase().as_str()));
        Ok(tables)
    }

    async fn beside_tables(&mut self, schema: Option<&str>) -> Result<Vec<String>> {
        let (schema, mut found) = (self.schema(schema).await?, Vec::new());
        for sql in schema.map(|schema| self.0.syntax.beside_tables(&schema)).unwrap_or_default() {
            found.extend(self.0.column(&sql).await?);
        }
        Ok(found)
    }

    async fn structure(&mut self, name: &TableName) -> Result<Option<Structure>> {
        self.0.structure(name).await
    }

    async fn blueprint(&mut self, name: &TableName, _: &TableName) -> Result<Option<Blueprint>> {
        let Some(table) = self.0.structure(name).await? else { return Ok(None) };
        // A read locks the table against being dropped, should it be its own copy under another store's name.
        if !table.is_view {
            let sql = self.0.syntax.table(&table.name);
            self.0.has_rows(&sql).await?;
        }
        Ok(Some(table.into()))
    }

    async fn select(self: Box<Self>, selection: &Selection) -> Result<Box<dyn Source>> {
        Ok(Box::new(SqlSource::open(self.0, selection, Purpose::Snapshot).await?))
    }

    fn walker(&mut self) -> &mut dyn Walker {
        self
    }

    async fn select_rows(
        self: Box<Self>,
        table: &WalkedTable,
        rows: &[RowId],
    ) -> Result<Box<dyn Source>> {
        let among = &table.layout::<Identity>()?.among;
        let parts = match rows.first() {
            Some(first) => rows.chunks(max_ids(first)).map(among).collect(),
            None => Vec::new(),
        };
        Ok(Box::new(SqlSource::in_parts(self.0, &table.structure, parts)))
    }
}
