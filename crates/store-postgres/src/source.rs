//! A query or table on its way out of PostgreSQL.

use std::time::Duration;

use stores::{Column, ErrorKind, Result, Selection, Source};

use crate::copy::CopyOut;
use crate::pool::Lease;
use crate::quote::list;
use crate::script::{self, Statement};
use crate::types::{self, DataType};
use crate::{catalog, quote};

/// A selection whose tables are locked against TRUNCATE and DDL, so that the snapshot taken after is a true one.
pub(crate) struct PostgresSource {
    pub(crate) connection: Lease,
    pub(crate) types: Vec<DataType>,
    query: String,
    columns: Vec<Column>,
    expected_rows: Option<u64>,
}

/// What to ask of a source.
pub(crate) struct Projection {
    /// Expressions over the names that `column` gives.
    pub(crate) expressions: Vec<String>,
    pub(crate) binary: bool,
    /// Whether an expression prints instants that only the session's time zone can put in UTC.
    pub(crate) prints_instants: bool,
}

impl Projection {
    pub(crate) fn format(&self) -> &'static str {
        if self.binary { "FORMAT binary" } else { "FORMAT text" }
    }
}

/// The name of a source column in a projection. The source's own names can repeat.
pub(crate) fn column(index: usize) -> String {
    format!("c{index}")
}

impl PostgresSource {
    pub(crate) async fn open(
        mut connection: Lease,
        selection: &Selection,
        lock_timeout: Duration,
    ) -> Result<Self> {
        connection.begin(lock_timeout).await?;
        let (statement, expected_rows) = match selection {
            Selection::Table(name) => {
                let relation = catalog::require(&mut connection, name).await?;
                let sql = format!("SELECT * FROM {}", quote::table(&relation.name));
                (Statement { sql, lines_before: 0 }, relation.estimated_rows)
            }
            Selection::Query(query) => {
                let backslash_escapes =
                    connection.parameter("standard_conforming_strings") == "off";
                let mut statements = script::statements(query, backslash_escapes)?;
                let last = statements
                    .pop()
                    .ok_or_else(|| ErrorKind::InvalidInput.because("the query is empty"))?;
                prepare(&mut connection, &statements).await?;
                (last, None)
            }
        };

        // As a subquery it cannot be a DELETE or UPDATE, whose rows would be gone if the load then failed.
        let sql = format!("SELECT * FROM ({}) source", statement.sql);
        let fields = connection.wire.describe(&sql).await;
        let fields = fields.map_err(|fault| fault.in_statement(&sql, statement.lines_before))?;
        let ids: Vec<_> = fields.iter().map(|field| (field.type_oid, field.modifier)).collect();
        let types = types::resolve(&mut connection, &ids).await?;
        let columns =
            fields.into_iter().map(|field| Column { name: field.name, generated: false }).collect();
        Ok(Self { connection, types, query: statement.sql, columns, expected_rows })
    }

    pub(crate) async fn copy(&mut self, projection: &Projection) -> Result<CopyOut> {
        let (query, expressions) = (&self.query, projection.expressions.join(", "));
        let names = match self.columns.len() {
            0 => String::new(),
            count => format!("({})", list((0..count).map(column))),
        };
        let select = if projection.prints_instants {
            // The user's query runs to its end in its own time zone. Only then does the zone change.
            format!(
                "WITH source{names} AS ({query}) SELECT {expressions} FROM source \
                 WHERE (SELECT set_config('TimeZone', 'UTC', count(*) >= 0) FROM source) IS NOT NULL"
            )
        } else {
            format!("SELECT {expressions} FROM ({query}) source{names}")
        };
        let sql = format!("COPY ({select}) TO STDOUT ({})", projection.format());
        Ok(CopyOut::start(&mut self.connection.wire, &sql).await?)
    }

    /// Ends the reading transaction, after the last row.
    pub(crate) async fn finish(mut self) -> Result<()> {
        self.connection.execute("COMMIT").await?;
        self.connection.release();
        Ok(())
    }
}

/// Runs the statements that come before the query, such as `SET` or `CREATE TEMP TABLE`.
async fn prepare(connection: &mut Lease, statements: &[Statement]) -> Result<()> {
    for Statement { sql, lines_before } in statements {
        connection
            .wire
            .execute(sql)
            .await
            .map_err(|fault| fault.in_statement(sql, *lines_before))?;
    }
    if !statements.is_empty() {
        // They may have committed, or changed how values print.
        connection.settle("BEGIN").await?;
    }
    Ok(())
}

impl Source for PostgresSource {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn expected_rows(&self) -> Option<u64> {
        self.expected_rows
    }
}
