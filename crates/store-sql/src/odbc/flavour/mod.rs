//! What ODBC leaves to each database: transactions, locks, exact values and the SQL of loads.

mod claims;
mod db2;
#[cfg(test)]
mod documented;
mod manual;
mod mysql;
mod mysql_catalog;
pub(super) mod oracle;
mod postgresql;
mod snowflake;
mod spelling;
mod sqlite;
pub(super) mod sqlserver;
mod standard;
mod words;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::LogicalType;
use stores::{Access, ColumnStructure, ErrorKind, Filling, Result, Rival, Structure, TableName};

use self::manual::Manual;
pub(super) use self::words::Words;
use super::driver::Plan;
use super::insert::Encoder;
use super::structure::Queries;
use super::wire::{Origin, Wire};
use crate::counters::counters;
use crate::engine::{Field, Insertion, Purpose, Syntax};

/// A database, by the name that its driver reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    PostgreSql,
    MySql,
    Sqlite,
    SqlServer,
    Oracle,
    Db2,
    Snowflake,
    Standard,
}

/// Each with its name in settings, and the starts of those that drivers report. Db2 for z/OS and for i differ.
const KINDS: [(Kind, &str, &[&str]); 8] = [
    (Kind::PostgreSql, "postgresql", &["PostgreSQL"]),
    (Kind::MySql, "mysql", &["MySQL", "MariaDB"]),
    (Kind::Sqlite, "sqlite", &["SQLite"]),
    (Kind::SqlServer, "sqlserver", &["Microsoft SQL Server"]),
    (Kind::Oracle, "oracle", &["Oracle"]),
    (Kind::Db2, "ibmdb2", &["DB2/LINUX", "DB2/NT", "DB2/AIX", "DB2/SUN", "DB2/DARWIN"]),
    (Kind::Snowflake, "snowflake", &["Snowflake"]),
    (Kind::Standard, "standard", &[]),
];

impl Kind {
    pub(super) fn of(dbms: &str) -> Self {
        let found =
            KINDS.iter().find(|(.., starts)| starts.iter().any(|start| dbms.starts_with(start)));
        found.map_or(Self::Standard, |(kind, ..)| *kind)
    }

    pub(super) fn called(name: &str) -> Result<Self, String> {
        let found = KINDS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(kind, ..)| *kind).ok_or_else(|| {
            format!("Flavour must be one of {}", KINDS.map(|(_, name, _)| name).join(", "))
        })
    }

    /// What its driver must be told, so that it streams rows and changes nothing on the way.
    pub(super) fn attributes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::PostgreSql => postgresql::ATTRIBUTES,
            Self::MySql => mysql::ATTRIBUTES,
            Self::Sqlite => sqlite::ATTRIBUTES,
            Self::Db2 => db2::ATTRIBUTES,
            _ => &[],
        }
    }

    /// Whether its driver's narrow text is UTF-8 in any locale. Else text travels as UTF-16.
    pub(super) fn speaks_utf8(self) -> bool {
        matches!(self, Self::PostgreSql | Self::MySql | Self::Sqlite)
    }

    /// The most values in the arrays of one statement. SQLite's driver takes the first row's length for all bytes,
    /// and an unknown one may not tell of a row that it leaves out.
    pub(super) fn max_array_values(self, with_bytes: bool) -> usize {
        match self {
            Self::Standard => 1,
            Self::Sqlite if with_bytes => 1,
            Self::Snowflake => snowflake::MAX_ARRAY_VALUES,
            _ => usize::MAX,
        }
    }

    /// Whether one refused row is known to fail a whole array.
    pub(super) fn fails_whole_arrays(self) -> bool {
        matches!(self, Self::PostgreSql | Self::Sqlite)
    }

    /// Whether a code of its own means that a table refuses a row, for those that have no SQLSTATE for that.
    pub(super) fn refuses_row(self, code: i32) -> bool {
        match self {
            Self::Sqlite => matches!(code, 18..=20),
            Self::MySql => matches!(code, 1264 | 1265 | 1364 | 1366 | 3819),
            Self::Oracle => matches!(code, 1400 | 1407 | 1438 | 2290 | 12899),
            _ => false,
        }
    }

    /// What a `SELECT` needs when it reads no table.
    pub(super) fn no_table(self) -> &'static str {
        match self {
            Self::Oracle => " FROM dual",
            Self::Db2 => " FROM sysibm.sysdummy1",
            _ => "",
        }
    }

    /// The query for the schemas in which a bare name is looked for, in order.
    pub(super) fn default_schemas(self) -> Option<&'static str> {
        Some(match self {
            Self::PostgreSql => "SELECT unnest(current_schemas(false))",
            Self::MySql => "SELECT DATABASE()",
            Self::SqlServer => "SELECT SCHEMA_NAME(), 'dbo'",
            Self::Oracle => "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual",
            Self::Db2 => "SELECT RTRIM(CURRENT SCHEMA) FROM sysibm.sysdummy1",
            Self::Snowflake => "SELECT CURRENT_SCHEMA()",
            Self::Sqlite | Self::Standard => return None,
        })
    }

    /// A query in the shape of `SQLTables` for a schema, where drivers list what is no table of its own.
    pub(super) fn listing(self, schema: &str) -> Option<String> {
        match self {
            Self::PostgreSql => Some(postgresql::catalog::listing(schema)),
            Self::MySql => Some(mysql_catalog::listing(schema)),
            _ => None,
        }
    }

    /// Whether a statement would have the driver open a file.
    pub(super) fn reaches_files(self, words: &Words) -> bool {
        let first = words.first();
        match self {
            Self::Sqlite => {
                first == "attach"
                    || (first == "vacuum" && words.has("into"))
                    || ["load_extension", "blob_import", "blob_export", "temp_store_directory"]
                        .iter()
                        .any(|name| words.mentions(name))
            }
            Self::MySql => words.mentions("infile") && words.mentions("local"),
            Self::Snowflake => matches!(first, "put" | "get"),
            _ => false,
        }
    }

    /// Refuses a column that the driver would change, in a statement that no plan could rewrite.
    pub(super) fn check_readable(self, field: &Field) -> Result<()> {
        match (self, &field.logical) {
            (Self::PostgreSql, LogicalType::Date) => Err(ErrorKind::QueryFailed
                .because(format!("column {}: the driver would drop the BC of a date", field.name))
                .and("Cast it to text")),
            _ => Ok(()),
        }
    }
}

/// Sets a new session up.
pub(super) async fn start(wire: &Wire) -> Result<Box<dyn Flavour>> {
    Ok(match wire.kind {
        Kind::PostgreSql => Box::new(postgresql::PostgreSql::start(wire).await?),
        Kind::MySql => Box::new(mysql::MySql::start(wire).await?),
        Kind::Sqlite => Box::new(sqlite::Sqlite::default()),
        Kind::SqlServer => Box::new(sqlserver::SqlServer::start(wire).await?),
        Kind::Oracle => Box::new(oracle::Oracle::start(wire).await?),
        Kind::Db2 => Box::new(db2::Db2::start(wire).await?),
        Kind::Snowflake => Box::new(snowflake::Snowflake::start(wire).await?),
        Kind::Standard => Box::new(standard::Standard::start(wire).await?),
    })
}

/// Whether a table only serves loads.
pub(super) fn is_ours(table: &str) -> bool {
    table == claims::TABLE || table.starts_with(snowflake::STAGE)
}

/// The state and the SQL of one session. Methods that [`Connection`](crate::engine::Connection) has too keep its contract.
#[async_trait]
pub(super) trait Flavour: Send + Sync {
    fn syntax(&self) -> Arc<dyn Syntax>;

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()>;

    /// Its transaction, if no statement begins one. Any other flavour has its own `in_transaction`.
    fn manual(&mut self) -> Option<&mut Manual> {
        None
    }

    async fn in_transaction(&mut self, _wire: &Wire) -> Result<bool> {
        Ok(self.manual().is_some_and(|transaction| transaction.is_open))
    }

    async fn commit(&mut self, wire: &Wire) -> Result<()> {
        match self.manual() {
            Some(transaction) => transaction.end(wire, true).await,
            None => wire.execute("COMMIT").await,
        }
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool>;

    async fn lock(&mut self, wire: &Wire, table: &Structure, access: Access) -> Result<()>;

    /// Ends this session's statement from another one.
    async fn cancel(&self, _origin: &Origin) -> Result<()> {
        Err(ErrorKind::QueryFailed.because("this database has no SQL that ends it"))
    }

    async fn describe(&mut self, wire: &Wire, query: &str, _words: &Words) -> Result<Vec<Field>> {
        wire.describe(query).await
    }

    /// Comes before each statement. `None` if that has done what the statement asks.
    async fn plan(&mut self, wire: &Wire, sql: &str, words: &Words) -> Result<Option<Plan>> {
        match self.manual() {
            Some(transaction) => transaction.plan(wire, sql, words).await,
            None => Ok(Some(Plan::as_written(sql))),
        }
    }

    fn encoder(&self, column: &ColumnStructure) -> Encoder;

    /// The statement that takes a row as parameters.
    fn insertion(&self, into: &Insertion) -> String {
        spelling::insertion(&*self.syntax(), into)
    }

    /// Statements that must run before and after it.
    fn around_insertion(&self, _into: &Insertion) -> Option<[String; 2]> {
        None
    }

    fn queries(&self, _table: &TableName) -> Queries {
        Queries::default()
    }

    /// The SQL of a check or a generated column, from what the catalog lists.
    fn expression(&self, listed: &str) -> String {
        listed.to_owned()
    }

    /// A default, from the last two values of a row of [`Queries::columns`].
    fn filling(&self, sql: &str, _role: &str, logical: &LogicalType) -> Option<Filling> {
        (!sql.is_empty()).then(|| crate::sqlite::catalog::default(sql.to_owned(), logical))?
    }

    /// Mends a table that the queries have described, where the driver misnames its types.
    async fn refine(&self, _wire: &Wire, _table: &mut Structure) -> Result<()> {
        Ok(())
    }

    fn check_readable(&self, _table: &Structure) -> Result<()> {
        Ok(())
    }

    async fn row_filter(&self, _wire: &Wire, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// Why a query may give other values than the table has, as a clause that calls the table "it".
    async fn mask(&self, _wire: &Wire, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// Other tables that hold some of a table's rows, and to which foreign keys refer.
    async fn referred_parts(&self, _wire: &Wire, _table: &TableName) -> Result<Vec<TableName>> {
        Ok(Vec::new())
    }

    /// A query for a value that changes when the table is truncated or created anew.
    fn generation(&self, _table: &TableName) -> Option<String> {
        None
    }

    async fn spare_reader(&mut self, _wire: &Wire) -> Result<()> {
        Ok(())
    }

    async fn oldest_transaction(&mut self, _wire: &Wire) -> Result<Option<Duration>> {
        Ok(None)
    }

    async fn advance_counter(&mut self, _wire: &Wire, table: &Structure) -> Result<Vec<String>> {
        let note = |column: &ColumnStructure| {
            format!("The counter of column {} was not moved past the loaded numbers.", column.name)
        };
        Ok(counters(&table.columns).map(note).collect())
    }
}

/// A lock time-out in whole seconds or milliseconds, rounded up, or else what stands for none.
fn patience(limit: Duration, per_second: u32, forever: i64) -> i64 {
    match limit.is_zero() {
        true => forever,
        false => ((limit * per_second).as_secs_f64().ceil() as i64).min(i32::MAX.into()),
    }
}

/// A number of seconds that a server has given.
fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse::<f64>().ok()?.max(0.0)).ok()
}

#[cfg(test)]
mod tests;
