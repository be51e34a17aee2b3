//! PostgreSQL, over psqlODBC.
//!
//! The driver takes dates apart and loses their era, and calls money a float. So the server spells a query's values.

pub(super) mod catalog;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::{LogicalType, Value};
use store_postgres::reuse::{self, PostgresDialect, literal as string};
use stores::{
    Access, ColumnStructure, Dialect, ErrorKind, Filling, Param, Result, Rival, Structure,
    TableName,
};

use self::catalog::relation;
use super::claims::digest;
use super::{Flavour, Words, counters, patience, seconds, spelling};
use crate::engine::{
    Among, Beneath, Field, Insertion, Lexicon, Purpose, Split, Stage, Syntax, Triggers,
};
use crate::odbc::driver::Plan;
use crate::odbc::fetch::Form;
use crate::odbc::insert::{Cell, Encoder};
use crate::odbc::structure::Queries;
use crate::odbc::types::NUMERIC;
use crate::odbc::wire::{Origin, Wire};

/// A protocol that ends in 0 leaves a failed transaction to us. Sizes that the server does not tell stay unknown.
pub(super) const ATTRIBUTES: &[(&str, &str)] = &[
    ("Protocol", "7.4-0"),
    ("UseDeclareFetch", "1"),
    ("Fetch", "2000"),
    ("UseServerSidePrepare", "1"),
    ("Parse", "0"),
    ("UnknownSizes", "1"),
    ("MaxVarcharSize", "10485760"),
    ("BoolsAsChar", "0"),
    ("BI", "0"),
    ("LFConversion", "0"),
    ("ByteaAsLongVarBinary", "1"),
];
const SQL: PostgresDialect = PostgresDialect { engine: "postgresql over ODBC" };
const OVERRIDING: &str = " OVERRIDING SYSTEM VALUE";
const STAGE: &str = "pg_temp.transload_stage";
const NO_TRANSACTION: &str = "25P01";
const NUL: &str = "PostgreSQL's text cannot hold a NUL character";
/// No row if a writer belongs to a role whose sessions are hidden.
const OLDEST_WRITER: &str = "SELECT coalesce(extract(epoch FROM clock_timestamp() - min(xact_start)), 0) FROM pg_stat_activity \
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_xid IS NOT NULL \
    HAVING count(*) = count(xact_start)";

pub(super) struct PostgreSql {
    /// The session's `application_name`. Behind a pooler, its process number could be another's.
    name: String,
    is_snapshot: bool,
}

/// A query as an item of `FROM`, with columns called by their numbers.
fn numbered(query: &str, width: usize) -> String {
    let names: Vec<_> = (0..width).map(|place| format!("c{place}")).collect();
    format!("({query}\n) q({})", names.join(", "))
}

impl PostgreSql {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        let name = format!("transload {}", uuid::Uuid::new_v4().simple());
        wire.execute(&format!(
            "SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET IntervalStyle = postgres; SET bytea_output = hex; \
             SET standard_conforming_strings = on; SET extra_float_digits = 3; SET cursor_tuple_fraction = 1; \
             SET application_name = '{name}'"
        ))
        .await?;
        Ok(Self { name, is_snapshot: false })
    }
}

#[async_trait]
impl Flavour for PostgreSql {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(SQL)
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        wire.execute(&format!("SET lock_timeout = {}", patience(lock_timeout, 1000, 0))).await?;
        self.is_snapshot = purpose == Purpose::Snapshot;
        if !self.is_snapshot {
            return wire.execute("BEGIN ISOLATION LEVEL READ COMMITTED").await;
        }
        wire.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        wire.execute("SET LOCAL row_security = off").await
    }

    async fn in_transaction(&mut self, wire: &Wire) -> Result<bool> {
        let refusal = wire.refusal("SAVEPOINT probe").await?;
        if refusal.is_none() {
            wire.execute("RELEASE SAVEPOINT probe").await?;
        }
        Ok(refusal.is_none_or(|state| state != NO_TRANSACTION))
    }

    /// In a failed transaction, `COMMIT` alone would roll back and succeed.
    async fn commit(&mut self, wire: &Wire) -> Result<()> {
        wire.call(true, |driver| {
            driver.rows("SET CONSTRAINTS ALL IMMEDIATE", Duration::ZERO)?;
            driver.rows("COMMIT", Duration::ZERO).map(drop)
        })
        .await
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool> {
        let (high, low) = (&digest(key)[..7], &digest(key)[7..14]);
        let (high, low) = (format!("x'{high}'::int"), format!("x'{low}'::int"));
        if rival == Rival::Yield {
            return Ok(wire
                .value(&format!("SELECT pg_try_advisory_xact_lock({high}, {low})::text"))
                .await?
                == "true");
        } else if rival == Rival::Evict {
            wire.execute(&format!(
                "SELECT count(pg_terminate_backend(pid)) FROM pg_locks JOIN pg_stat_activity a USING (pid) \
                 WHERE locktype = 'advisory' AND classid = {high} AND objid = {low} AND objsubid = 2 AND granted \
                 AND database = a.datid AND a.datname = current_database() AND a.usename = session_user AND pid <> pg_backend_pid()"
            ))
            .await?;
        }
        wire.execute(&format!("SELECT pg_advisory_xact_lock({high}, {low})::text"))
            .await
            .map(|()| true)
    }

    async fn lock(&mut self, wire: &Wire, table: &Structure, access: Access) -> Result<()> {
        let name = SQL.table(&table.name);
        if access == Access::InTurn {
            self.claim(wire, &format!("table {name}"), Rival::Await).await?;
        }
        let mode = if access == Access::Replace { "SHARE ROW EXCLUSIVE" } else { "ROW EXCLUSIVE" };
        wire.execute(&format!("LOCK TABLE {name} IN {mode} MODE")).await
    }

    async fn cancel(&self, origin: &Origin) -> Result<()> {
        let sql = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{}'",
            self.name
        );
        origin.open().await?.execute(&sql).await
    }

    /// A `CASE` gives the type under a domain, and a limit of 0 runs nothing.
    async fn describe(&mut self, wire: &Wire, query: &str, words: &Words) -> Result<Vec<Field>> {
        use LogicalType as T;
        let mut fields = wire.describe(query).await?;
        if fields.is_empty() || !words.is_query() {
            return Ok(fields);
        }
        let types = (0..fields.len())
            .map(|place| format!("pg_typeof(CASE WHEN false THEN c{place} END)::text"));
        let (types, rows) = (types.collect::<Vec<_>>().join(", "), numbered(query, fields.len()));
        let sql = format!(
            "SELECT {types} FROM (SELECT) one LEFT JOIN (SELECT * FROM {rows} LIMIT 0) nothing ON true"
        );
        for (field, name) in fields.iter_mut().zip(wire.rows(&sql).await?.concat()) {
            field.logical = match (name.as_str(), &field.logical) {
                ("timestamp with time zone", &T::Timestamp { precision }) => {
                    T::Instant { precision }
                }
                ("json" | "jsonb", _) => T::Json,
                // The driver makes these limits up for a column that has none.
                ("money", _) | ("numeric", T::Decimal { precision: 28, scale: 6 }) => NUMERIC,
                ("oid" | "xid", _) => T::Int64,
                ("smallint", _) => T::Int16,
                ("integer", _) => T::Int32,
                ("bigint", _) => T::Int64,
                (
                    "boolean" | "real" | "double precision" | "numeric" | "character"
                    | "character varying" | "bytea" | "uuid",
                    own,
                )
                | ("date" | "time without time zone" | "timestamp without time zone", own) => {
                    own.clone()
                }
                _ => T::TEXT,
            };
        }
        Ok(fields)
    }

    async fn plan(&mut self, wire: &Wire, sql: &str, words: &Words) -> Result<Option<Plan>> {
        let fields =
            if words.is_query() { self.describe(wire, sql, words).await? } else { Vec::new() };
        if fields.is_empty() {
            return Ok(Some(Plan::as_written(sql)));
        }
        let values = fields.iter().enumerate().map(|(place, field)| match field.logical {
            LogicalType::Binary => format!("c{place}"),
            LogicalType::Numeric { .. } => format!("c{place}::numeric::text"),
            _ => format!("c{place}::text"),
        });
        let sql = format!(
            "SELECT {} FROM {}",
            values.collect::<Vec<_>>().join(", "),
            numbered(sql, fields.len())
        );
        Ok(Some(Plan { sql, fields: Some(fields), form: Form::Spelled }))
    }

    fn encoder(&self, _column: &ColumnStructure) -> Encoder {
        Box::new(|value, scratch| match value {
            None => Ok(Cell::Null),
            Some(Value::Binary(bytes)) => Ok(Cell::Bytes(bytes)),
            Some(Value::Text(text) | Value::Char(text)) if text.contains('\0') => Err(NUL),
            Some(Value::Text(text)) => Ok(Cell::Text(text)),
            Some(value) => {
                value.spell(scratch);
                Ok(Cell::Text(scratch))
            }
        })
    }

    /// Money would read its text by the server's locale.
    fn insertion(&self, into: &Insertion) -> String {
        spelling::insertion_with(&SQL, into, OVERRIDING, |column| match column.logical {
            LogicalType::Decimal { .. } => "?::numeric",
            _ => "?",
        })
    }

    fn queries(&self, table: &TableName) -> Queries {
        catalog::queries(table)
    }

    fn filling(&self, sql: &str, _role: &str, logical: &LogicalType) -> Option<Filling> {
        (!sql.is_empty()).then(|| reuse::default(sql.to_owned(), logical))
    }

    async fn refine(&self, wire: &Wire, table: &mut Structure) -> Result<()> {
        catalog::refine(wire, table).await
    }

    /// A query on a table also gives the rows of its heirs, which a migration copies by themselves.
    fn check_readable(&self, table: &Structure) -> Result<()> {
        match self.is_snapshot && table.left_out.iter().any(|what| what.starts_with("the rows of "))
        {
            true => Err(ErrorKind::QueryFailed
                .because(format!(
                    "other tables inherit from {}, and their rows would arrive twice",
                    table.name
                ))
                .and("Migrate it from a postgresql store")),
            false => Ok(()),
        }
    }

    async fn row_filter(&self, wire: &Wire, table: &TableName) -> Result<Option<String>> {
        let sql = format!(
            "SELECT 'row-level security filters its rows' WHERE row_security_active({})",
            relation(table)
        );
        Ok(wire.rows(&sql).await?.concat().pop())
    }

    async fn referred_parts(&self, wire: &Wire, table: &TableName) -> Result<Vec<TableName>> {
        catalog::referred_parts(wire, table).await
    }

    fn generation(&self, table: &TableName) -> Option<String> {
        Some(format!("SELECT concat({0}::oid, ' ', pg_relation_filenode({0}))", relation(table)))
    }

    async fn oldest_transaction(&mut self, wire: &Wire) -> Result<Option<Duration>> {
        wire.execute("SELECT pg_stat_clear_snapshot()::text").await?;
        Ok(seconds(&wire.value(OLDEST_WRITER).await?))
    }

    async fn advance_counter(&mut self, wire: &Wire, table: &Structure) -> Result<Vec<String>> {
        let (name, mut notes) = (SQL.table(&table.name), Vec::new());
        for column in counters(&table.columns) {
            let sequence =
                format!("pg_get_serial_sequence({}, {})", string(&name), string(&column.name));
            let may = format!(
                "SELECT (has_sequence_privilege({sequence}, 'UPDATE') AND has_sequence_privilege({sequence}, 'USAGE'))::text"
            );
            // A sequence that is not the column's own gives no answer, and stays where it is.
            if wire.value(&may).await? == "false" {
                notes.push(format!(
                    "The role may not move the counter of column {} past the loaded numbers.",
                    column.name
                ));
                continue;
            }
            let highest = format!("max({})", SQL.identifier(&column.name));
            wire.execute(&format!(
                "SELECT setval({sequence}, {highest}) FROM {name} HAVING {highest} > coalesce(pg_sequence_last_value({sequence}), 0)"
            ))
            .await?;
        }
        Ok(notes)
    }
}

impl Syntax for PostgresDialect {
    fn lexicon(&self) -> Lexicon {
        Lexicon {
            nested_comments: true,
            dollar_strings: true,
            e_strings: true,
            ..Lexicon::STANDARD
        }
    }

    fn beneath(&self, view: &TableName) -> Option<Beneath> {
        Some(Beneath::listed(format!(
            "SELECT DISTINCT nspname, relname FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid \
             JOIN pg_class c ON c.oid = d.refobjid JOIN pg_namespace n ON n.oid = relnamespace \
             WHERE ev_class = {} AND c.oid <> ev_class AND relkind IN ('r', 'p', 'f', 'v') \
             AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass",
            relation(view)
        )))
    }

    fn views(&self, among: Among) -> Option<String> {
        Some(format!("SELECT definition FROM pg_views WHERE {}", among("viewname")))
    }

    fn delete_triggers(&self, table: &TableName) -> Option<Triggers> {
        Some(Triggers::listed(catalog::delete_triggers(table)))
    }

    fn split(&self) -> Split {
        Split::Semicolons
    }

    fn parameter(&self, value: &Param) -> Result<String> {
        spelling::parameter(value, string).map(|literal| format!("({})", literal.trim()))
    }

    fn stage(&self, _table: &Structure, columns: &[ColumnStructure], keys: &[String]) -> Stage {
        let mut create =
            vec![format!("CREATE TABLE {STAGE} ({})", spelling::definitions(self, columns))];
        create.extend(
            (!keys.is_empty())
                .then(|| format!("CREATE INDEX ON {STAGE} ({})", self.identifiers(keys))),
        );
        Stage { name: STAGE.to_owned(), create, drop: vec![format!("DROP TABLE {STAGE}")] }
    }

    fn first_row(&self, query: &str) -> String {
        format!("{query} LIMIT 1")
    }

    fn runs_alone(&self, words: &[&str]) -> bool {
        words.contains(&"concurrently")
            || matches!(words, ["vacuum", ..] | ["create" | "drop", "database", ..])
    }

    /// Not every type has `=`.
    fn same(&self, one: &str, other: &str, _column: &ColumnStructure) -> String {
        format!("{one}::text COLLATE \"C\" IS NOT DISTINCT FROM {other}::text COLLATE \"C\"")
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        format!(
            "UPDATE {table} t SET {} FROM {stage} s WHERE {condition}",
            spelling::assignments(self, columns)
        )
    }

    fn insert_from(&self, into: &Insertion, query: &str) -> String {
        format!(
            "INSERT INTO {} ({}){OVERRIDING} {query}",
            into.table,
            spelling::names(self, &into.columns)
        )
    }
}
