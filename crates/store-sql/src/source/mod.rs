//! A query or a table on its way out of a database.

mod picker;
mod watermark;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};
use stores::{
    ChunkStream, Column, DeclaredType, ErrorKind, Increment, Progress, Result, Selection, Snapshot,
    Source, Structure, TableName, Wanted, Watermark,
};

pub(crate) use self::picker::Picker;
pub(crate) use self::watermark::reaches;
use crate::engine::{Field, Purpose};
use crate::link::Lease;
use crate::mentions::Mentions;
use crate::script::{self, Piece};
use crate::snapshot::SqlSnapshot;

pub(crate) struct SqlSource {
    link: Lease,
    purpose: Purpose,
    rows: Rows,
    columns: Vec<Column>,
    declared: Vec<Option<String>>,
    /// What the rows must meet, in an incremental run.
    filter: Option<String>,
    /// For some rows of a table: conditions that each give a part of them.
    parts: Option<Vec<String>>,
    /// The statement that is being read.
    running: String,
}

enum Rows {
    Table(Box<Structure>),
    Query { preparation: Vec<Piece>, query: Piece },
}

impl SqlSource {
    /// Opens a source in the connection's transaction.
    pub(crate) async fn open(
        mut link: Lease,
        selection: &Selection,
        purpose: Purpose,
    ) -> Result<Self> {
        let (rows, fields): (_, Vec<_>) = match selection {
            Selection::Table(name) => {
                let table = link.structure(name).await?.ok_or_else(|| name.missing())?;
                link.connection.check_readable(&table).await?;
                let fields = fields_of(&table);
                (Rows::Table(table.into()), fields)
            }
            Selection::Query(script) => {
                let mut preparation = script::pieces(script, &*link.syntax)?;
                let query = preparation
                    .pop()
                    .ok_or_else(|| ErrorKind::InvalidInput.because("the query is empty"))?;
                for piece in &preparation {
                    link.execute(&piece.sql).await.map_err(|error| piece.blame(error))?;
                }
                let fields = link
                    .connection
                    .describe(&query.sql)
                    .await
                    .map_err(|error| query.blame(error))?;
                if fields.is_empty() {
                    return Err(query.blame(
                        ErrorKind::QueryFailed.because("the last statement must give rows"),
                    ));
                }
                link.connection.check_query(&query.sql).await?;
                (Rows::Query { preparation, query }, fields)
            }
        };
        Ok(Self::new(link, purpose, rows, fields))
    }

    /// The rows of a table in a snapshot that meet one of these conditions. No row meets two.
    pub(crate) fn in_parts(link: Lease, table: &Structure, parts: Vec<String>) -> Self {
        let rows = Rows::Table(Box::new(Structure { estimated_rows: None, ..table.clone() }));
        Self { parts: Some(parts), ..Self::new(link, Purpose::Snapshot, rows, fields_of(table)) }
    }

    fn new(link: Lease, purpose: Purpose, rows: Rows, fields: Vec<Field>) -> Self {
        let (columns, declared) = fields
            .into_iter()
            .map(|field| (Column::new(field.name, field.logical), field.declared))
            .unzip();
        let running = String::new();
        Self { link, purpose, rows, columns, declared, filter: None, parts: None, running }
    }

    /// The [`Server::identity`](crate::engine::Server::identity) of its database.
    pub(crate) fn server(&self) -> String {
        self.link.origin.server.identity()
    }

    /// The table, if it reads one by name.
    pub(crate) fn table(&self) -> Option<&TableName> {
        match &self.rows {
            Rows::Table(table) => Some(&table.name),
            Rows::Query { .. } => None,
        }
    }

    /// The rows as an item of `FROM`.
    fn relation(&self) -> String {
        match &self.rows {
            Rows::Table(table) => self.link.syntax.table(&table.name),
            Rows::Query { query, .. } => format!("({}) transload_source", query.sql),
        }
    }

    /// The statement that gives these columns, and their places in its result.
    fn statement(&self, wanted: &[Wanted]) -> (String, Vec<usize>) {
        let rows = match &self.filter {
            Some(filter) => format!("{} WHERE {filter}", self.relation()),
            None => self.relation(),
        };
        let picks = wanted.iter().map(|wanted| wanted.column);
        match &self.rows {
            Rows::Query { query, .. } if self.filter.is_none() => {
                (query.sql.clone(), picks.collect())
            }
            Rows::Query { .. } => (format!("SELECT * FROM {rows}"), picks.collect()),
            Rows::Table(_) if wanted.is_empty() => (format!("SELECT 1 FROM {rows}"), Vec::new()),
            Rows::Table(table) => {
                let list: Vec<_> =
                    picks.map(|pick| self.link.syntax.reading(&table.columns[pick])).collect();
                (format!("SELECT {} FROM {rows}", list.join(", ")), (0..list.len()).collect())
            }
        }
    }
}

fn fields_of(table: &Structure) -> Vec<Field> {
    let fields = table.columns.iter().map(|column| Field {
        name: column.name.clone(),
        logical: column.logical.clone(),
        declared: Some(column.declared.clone()),
    });
    fields.collect()
}

#[async_trait]
impl Source for SqlSource {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn expected_rows(&self) -> Option<u64> {
        match &self.rows {
            Rows::Table(table) if self.filter.is_none() => table.estimated_rows,
            _ => None,
        }
    }

    async fn identity(&mut self) -> Result<String> {
        let mut parts = vec![self.link.syntax.engine().to_owned(), self.server(), self.relation()];
        if let Rows::Query { preparation, .. } = &self.rows {
            parts.extend(preparation.iter().map(|piece| piece.sql.clone()));
        }
        if !matches!(&self.rows, Rows::Table(table) if !table.is_view) {
            let relation = self.relation();
            parts.extend(Mentions::of(&mut *self.link.connection, &relation).await?.views);
        }
        Ok(parts.join("\0"))
    }

    async fn declared_types(&mut self) -> Result<Vec<Option<DeclaredType>>> {
        let declared = |name| DeclaredType { engine: self.link.syntax.engine().to_owned(), name };
        Ok(self.declared.iter().map(|name| name.clone().map(declared)).collect())
    }

    async fn narrow(&mut self, increment: &Increment) -> Result<Watermark> {
        self.narrow_to(increment).await
    }

    async fn read<'a>(
        &'a mut self,
        wanted: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let picks;
        (self.running, picks) = self.statement(wanted);
        let own = wanted.iter().map(|wanted| self.columns[wanted.column].logical.clone()).collect();
        let becomes = wanted.iter().map(|wanted| wanted.becomes.clone()).collect();
        let width = matches!(self.rows, Rows::Query { .. }).then_some(self.columns.len());
        let picker = Picker { picks, own, becomes, width, started: false };
        let place = format!("reading store '{}'", self.link.origin.store);

        let (connection, sql) = (&mut *self.link.connection, &self.running);
        let chunks = match &self.parts {
            Some(parts) => picker
                .read_each(connection, parts.iter().map(move |part| format!("{sql} WHERE {part}"))),
            None => picker.read(connection, sql),
        };
        let chunks = chunks.inspect_ok(|chunk| {
            progress.advance(chunk.batch.len() as u64, chunk.batch.memory_bytes() as u64)
        });
        Ok(chunks.map_err(move |error| error.at(&place)).boxed())
    }

    fn into_snapshot(self: Box<Self>) -> Option<Box<dyn Snapshot>> {
        (self.purpose == Purpose::Snapshot)
            .then(|| Box::new(SqlSnapshot(self.link)) as Box<dyn Snapshot>)
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        if self.link.connection.in_transaction().await? {
            self.link.connection.commit().await?;
        }
        self.link.release();
        Ok(())
    }
}
