//! Snowflake. It has no savepoints and no named locks, and every definition commits.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::{LogicalType, Value};
use stores::{
    Access, ColumnStructure, Counter, Dialect, ErrorKind, Index, NewType, Param, Reaction, Result,
    Rival, Structure, TableName,
};

use super::claims::{Claims, Grain};
use super::{Flavour, patience, spelling};
use crate::engine::{Among, Lexicon, Purpose, Savepoint, Split, Stage, Staging, Syntax, Triggers};
use crate::odbc::driver::Rows;
use crate::odbc::insert::{Cell, Encoder};
use crate::odbc::structure::Queries;
use crate::odbc::wire::{Origin, Wire};

pub(super) const STAGE: &str = "_transload_stage_";
/// The custom types tell timestamps with a zone from those without.
pub(super) const SETTINGS: &str = "ALTER SESSION SET TIMEZONE = 'UTC', AUTOCOMMIT = TRUE, QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE, \
    DATE_INPUT_FORMAT = 'AUTO', TIME_INPUT_FORMAT = 'AUTO', TIMESTAMP_INPUT_FORMAT = 'AUTO', ROWS_PER_RESULTSET = 0, \
    ODBC_USE_CUSTOM_SQL_DATA_TYPES = TRUE";
const CONSISTENCY: &str = "SHOW PARAMETERS LIKE 'READ_CONSISTENCY_MODE' IN ACCOUNT";
/// From 65,280 values on, the driver sends arrays through a stage that it creates, and a definition may commit.
pub(super) const MAX_ARRAY_VALUES: usize = 60_000;
const MAX_CHARS: u32 = 16_777_216;

pub(super) struct Snowflake {
    claims: Claims,
    session: String,
    /// The answer to [`CONSISTENCY`], from the first transaction that may write.
    consistency: Option<Result<Rows>>,
}

pub(super) struct SnowflakeSql;

fn string(text: &str) -> String {
    spelling::string(&text.replace('\\', r"\\"))
}

impl Snowflake {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        wire.execute(SETTINGS).await?;
        Ok(Self {
            claims: Claims::new(Grain::Table),
            session: wire.value("SELECT CURRENT_SESSION()").await?,
            consistency: None,
        })
    }
}

/// By default a session may miss what others commit after its login. A load would then wait for its turn, and still
/// not see the rows, load ids and receipts of the one before it.
pub(super) fn check_consistency(answer: Option<&Result<Rows>>) -> Result<()> {
    let mode = match answer {
        Some(Err(error)) => return Err(error.clone().at("asking for READ_CONSISTENCY_MODE")),
        Some(Ok(rows)) => rows.first().and_then(|row| row.get(1)),
        None => None,
    };
    match mode.is_some_and(|mode| mode.eq_ignore_ascii_case("GLOBAL")) {
        true => Ok(()),
        false => Err(ErrorKind::QueryFailed
            .because(
                "in this Snowflake account, a load may not see what another has just committed",
            )
            .and("Have ACCOUNTADMIN run ALTER ACCOUNT SET READ_CONSISTENCY_MODE = 'GLOBAL'")),
    }
}

/// Reads the plan of a query on a table. It shows a policy to any role that can read the table, also one that a tag
/// brings, which the table's definition lacks.
pub(super) fn row_filter(plan: &Rows) -> Option<String> {
    let is_policy = |step: &Vec<String>| {
        step.windows(2)
            .any(|pair| pair[0] == "DynamicSecureView" && pair[1].contains("RowAccessPolicy"))
    };
    plan.iter().any(is_policy).then(|| "a row access policy filters its rows".to_owned())
}

/// Reads the names and rows of `DESCRIBE TABLE`.
pub(super) fn mask((names, columns): &(Vec<String>, Rows)) -> Option<String> {
    let Some(place) = names.iter().position(|name| name.eq_ignore_ascii_case("policy name")) else {
        return Some("the server does not tell whether a policy masks its values".to_owned());
    };
    let policy = columns.iter().filter_map(|row| row.get(place)).find(|name| !name.is_empty());
    policy.map(|policy| format!("policy {policy} masks its values"))
}

/// Takes each column's type from `DESCRIBE TABLE`. The information schema promises neither its collation nor the
/// precision of a time, and a stage needs both.
pub(super) fn declare(table: &mut Structure, (names, rows): &(Vec<String>, Rows)) -> Result<()> {
    let place = |wanted| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    for column in &mut table.columns {
        let declared = place("name").zip(place("type")).and_then(|(name, declared)| {
            rows.iter().find(|row| row[name] == column.name).map(|row| row[declared].clone())
        });
        column.declared = declared.ok_or_else(|| {
            ErrorKind::QueryFailed
                .because(format!("DESCRIBE TABLE gives no type for column {}", column.name))
        })?;
    }
    Ok(())
}

async fn described(wire: &Wire, table: &TableName) -> Result<(Vec<String>, Rows)> {
    let sql = format!("DESCRIBE TABLE {}", SnowflakeSql.table(table));
    wire.call(false, move |driver| driver.named_rows(&sql)).await
}

pub(super) fn columns(table: &TableName) -> String {
    format!(
        "SELECT column_name, data_type, is_nullable, column_default, IFF(is_identity = 'YES', 'counter', '') \
         FROM information_schema.columns WHERE table_schema = {} AND table_name = {} ORDER BY ordinal_position",
        table.schema.as_deref().map_or_else(|| "CURRENT_SCHEMA()".to_owned(), string),
        string(&table.table)
    )
}

/// Its floats have NaN and infinities, as text.
pub(super) fn encoder() -> Encoder {
    Box::new(|value, scratch| match value {
        Some(Value::Float64(float)) if float.is_nan() => Ok(Cell::Text("NaN")),
        Some(Value::Float64(f64::INFINITY)) => Ok(Cell::Text("inf")),
        Some(Value::Float64(f64::NEG_INFINITY)) => Ok(Cell::Text("-inf")),
        _ => spelling::cell(value, scratch),
    })
}

#[async_trait]
impl Flavour for Snowflake {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(SnowflakeSql)
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        if purpose == Purpose::Snapshot {
            return Err(ErrorKind::QueryFailed
                .because("a Snowflake transaction cannot show many tables at one moment")
                .and("Load each with SQLBulkInsert, from a clone or a query with AT"));
        }
        wire.execute(&format!(
            "ALTER SESSION SET LOCK_TIMEOUT = {}",
            patience(lock_timeout, 1, 43_200)
        ))
        .await?;
        if purpose == Purpose::Write && self.consistency.is_none() {
            self.consistency = Some(wire.rows(CONSISTENCY).await);
        }
        wire.execute("BEGIN TRANSACTION").await?;
        self.claims.renew(wire).await
    }

    async fn in_transaction(&mut self, wire: &Wire) -> Result<bool> {
        Ok(!wire.value("SELECT CURRENT_TRANSACTION()").await?.is_empty())
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool> {
        if rival != Rival::Yield {
            check_consistency(self.consistency.as_ref())?;
        }
        self.claims.claim(wire, key, rival).await
    }

    /// An append commits at one moment, before or after the delete of a replace.
    async fn lock(&mut self, wire: &Wire, _table: &Structure, access: Access) -> Result<()> {
        match access {
            Access::Append => Ok(()),
            _ => self.claim(wire, "table", Rival::Await).await.map(drop),
        }
    }

    async fn cancel(&self, origin: &Origin) -> Result<()> {
        let sql = format!("SELECT SYSTEM$CANCEL_ALL_QUERIES({}::NUMBER)", string(&self.session));
        origin.open().await?.execute(&sql).await
    }

    fn encoder(&self, _column: &ColumnStructure) -> Encoder {
        encoder()
    }

    fn queries(&self, table: &TableName) -> Queries {
        Queries { columns: Some(columns(table)), left_out: Some(Vec::new()), ..Queries::default() }
    }

    async fn row_filter(&self, wire: &Wire, table: &TableName) -> Result<Option<String>> {
        let sql = format!("EXPLAIN USING TABULAR SELECT * FROM {}", SnowflakeSql.table(table));
        Ok(row_filter(&wire.rows(&sql).await?))
    }

    async fn mask(&self, wire: &Wire, table: &TableName) -> Result<Option<String>> {
        Ok(mask(&described(wire, table).await?))
    }

    async fn refine(&self, wire: &Wire, table: &mut Structure) -> Result<()> {
        let description = described(wire, &table.name).await?;
        declare(table, &description)
    }
}

impl SnowflakeSql {
    fn cast(&self, value: &str, logical: &LogicalType) -> String {
        format!("CAST({value} AS {})", self.column_type(logical, false).sql)
    }
}

impl Dialect for SnowflakeSql {
    fn engine(&self) -> &'static str {
        "snowflake"
    }

    fn max_name_bytes(&self) -> usize {
        255
    }

    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        spelling::literal(text, logical, string, "X")
    }

    /// A default must have its column's very type.
    fn constant(&self, text: &str, logical: &LogicalType) -> Option<String> {
        let is_text = self.column_type(logical, false).sql.starts_with("VARCHAR");
        Some(if is_text {
            string(text)
        } else {
            self.cast(&self.literal(text, logical).ok()?, logical)
        })
    }

    fn now(&self, logical: &LogicalType) -> Option<String> {
        logical.has_date().then(|| self.cast("CURRENT_TIMESTAMP()", logical))
    }

    /// A `VARIANT` cannot take a parameter, and a `NUMBER` would round a number of unknown scale. So those are text.
    fn column_type(&self, logical: &LogicalType, _keyed: bool) -> NewType {
        use LogicalType as T;
        match *logical {
            T::Boolean => "BOOLEAN".into(),
            T::Int16 => "NUMBER(5,0)".into(),
            T::Int32 => "NUMBER(10,0)".into(),
            T::Int64 => "NUMBER(19,0)".into(),
            T::Float32 | T::Float64 => "FLOAT".into(),
            T::Decimal { precision, scale: scale @ ..=37 } => {
                format!("NUMBER({precision},{scale})").into()
            }
            T::Text { max_chars: Some(chars @ 1..=MAX_CHARS) }
            | T::Char { max_chars: Some(chars @ 1..=MAX_CHARS) } => {
                format!("VARCHAR({chars})").into()
            }
            T::Binary => "BINARY".into(),
            T::Date => "DATE".into(),
            T::Time { precision } => format!("TIME({precision})").into(),
            T::Timestamp { precision } => format!("TIMESTAMP_NTZ({precision})").into(),
            T::Instant { precision } => format!("TIMESTAMP_LTZ({precision})").into(),
            T::Uuid => "VARCHAR(36)".into(),
            _ => "VARCHAR".into(),
        }
    }

    fn has_transactional_ddl(&self) -> bool {
        false
    }

    fn ignores_case(&self) -> bool {
        false
    }

    fn has_one_writer(&self) -> bool {
        true
    }

    fn create_schema(&self, schema: &str) -> Option<String> {
        Some(format!("CREATE SCHEMA IF NOT EXISTS {}", self.identifier(schema)))
    }

    fn counter(&self, _table: &Structure, column: &ColumnStructure, next: i64) -> Option<Counter> {
        let clause = format!("AUTOINCREMENT START {next} INCREMENT 1");
        column.logical.is_integer().then(|| Counter { clause, afterwards: Vec::new() })
    }

    /// It has no indexes. A unique key is not enforced, but a foreign key needs one.
    fn create_index(&self, table: &Structure, index: &Index) -> Option<String> {
        (index.unique && index.special.is_none()).then(|| spelling::unique_key(self, table, index))
    }

    fn has_reaction(&self, _reaction: Reaction, _to_delete: bool) -> bool {
        false
    }

    fn has_deferral(&self) -> bool {
        false
    }
}

impl Syntax for SnowflakeSql {
    fn lexicon(&self) -> Lexicon {
        Lexicon {
            backslash_escapes: true,
            dollar_strings: true,
            own_variables: true,
            ..Lexicon::STANDARD
        }
    }

    /// The time shows a change also to a role that may not see the definition.
    fn views(&self, among: Among) -> Option<String> {
        Some(format!(
            "SELECT TO_VARCHAR(last_altered), view_definition FROM information_schema.views WHERE {}",
            among("table_name")
        ))
    }

    fn delete_triggers(&self, _table: &TableName) -> Option<Triggers> {
        Some(Triggers::default())
    }

    /// It has no `LOCK TABLE`.
    fn bar_referrers(&self, _child: &TableName, _doomed: &str) -> Option<String> {
        None
    }

    fn split(&self) -> Split {
        Split::Semicolons
    }

    fn parameter(&self, value: &Param) -> Result<String> {
        spelling::parameter(value, string)
    }

    /// Even a temporary table's creation commits.
    fn staging(&self) -> Staging {
        Staging::Aside
    }

    /// A schema's default collation would come to the stage's columns, and from them to the comparison of keys.
    fn stage(&self, table: &Structure, columns: &[ColumnStructure], _keys: &[String]) -> Stage {
        let name = format!("{STAGE}{}", uuid::Uuid::new_v4().simple());
        let name = self.table(&TableName { table: name, ..table.name.clone() });
        let columns = spelling::definitions(self, columns);
        Stage {
            create: vec![format!(
                "CREATE TRANSIENT TABLE {name} ({columns}) DATA_RETENTION_TIME_IN_DAYS = 0 DEFAULT_DDL_COLLATION = ''"
            )],
            drop: vec![format!("DROP TABLE IF EXISTS {name}")],
            name,
        }
    }

    fn first_row(&self, query: &str) -> String {
        format!("{query} LIMIT 1")
    }

    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String {
        match column.declared.starts_with("VARCHAR") {
            true => format!("EQUAL_NULL(COLLATE({one}, 'utf8'), COLLATE({other}, 'utf8'))"),
            false => format!("EQUAL_NULL({one}, {other})"),
        }
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        format!(
            "UPDATE {table} t SET {} FROM {stage} s WHERE {condition}",
            spelling::assignments(self, columns)
        )
    }

    fn savepoint(&self) -> Option<Savepoint> {
        None
    }
}
