//! MariaDB and MySQL, with the SQL and the checks of the `mysql` engine.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use odbc_api::DataType;
use rows::{LogicalType, Value};
use stores::{Access, ColumnStructure, ErrorKind, Filling, Result, Rival, Structure, TableName};

use super::claims::digest;
use super::mysql_catalog::{self, TABLE, row_of};
use super::{Flavour, Words, patience, spelling};
use crate::engine::{Insertion, Purpose, Syntax};
use crate::mysql::cell::{self, Rule};
use crate::mysql::default;
use crate::mysql::session::{FOREVER, HARMFUL_MODES, STRICT_MODES};
use crate::mysql::syntax::{self, MySqlSyntax};
use crate::odbc::driver::Plan;
use crate::odbc::insert::{Cell, Encoder};
use crate::odbc::structure::Queries;
use crate::odbc::types::NUMERIC;
use crate::odbc::wire::{Origin, Wire};
use crate::sqlite::read::defiance;

/// A driver that connects anew would go on outside the transaction.
pub(super) const ATTRIBUTES: &[(&str, &str)] =
    &[("CHARSET", "utf8mb4"), ("AUTO_RECONNECT", "0"), ("FORWARDONLY", "1"), ("NO_CACHE", "1")];
/// The type of new columns for numbers without limits, to which nothing may be rounded.
const WIDEST: &str = "decimal(65,30)";

pub(super) struct MySql {
    syntax: Arc<MySqlSyntax>,
    /// A lock that only this session holds. Its number alone could be another's, behind a proxy.
    marker: String,
    lock_seconds: i64,
    has_checks: bool,
}

/// Ends the session that holds a lock. It may have ended by itself.
async fn evict(wire: &Wire, lock: &str) -> Result<()> {
    match wire
        .value(&format!("SELECT NULLIF(IS_USED_LOCK({lock}), CONNECTION_ID())"))
        .await?
        .parse::<u64>()
    {
        Ok(holder) => wire.refusal(&format!("KILL {holder}")).await.map(drop),
        Err(_) => Ok(()),
    }
}

impl MySql {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        let facts = wire.rows("SELECT VERSION(), @@sql_mode").await?.concat();
        let kept =
            facts[1].split(',').filter(|mode| !mode.is_empty() && !HARMFUL_MODES.contains(mode));
        wire.execute(&format!(
            "SET time_zone = '+00:00', sql_mode = '{}', completion_type = 0, sql_select_limit = {}, sql_auto_is_null = 0, \
             foreign_key_checks = 1, unique_checks = 1, net_write_timeout = {FOREVER}, wait_timeout = {FOREVER}",
            kept.chain(STRICT_MODES).collect::<Vec<_>>().join(","),
            u64::MAX
        ))
        .await?;
        let marker = format!("'transload {}'", uuid::Uuid::new_v4().simple());
        wire.refusal(&format!("DO GET_LOCK({marker}, 0)")).await?;
        let syntax = MySqlSyntax {
            flavour: if facts[0].contains("MariaDB") {
                syntax::Flavour::MariaDb
            } else {
                syntax::Flavour::MySql
            },
            backslash_escapes: !facts[1].contains("NO_BACKSLASH_ESCAPES"),
        };
        let version: Vec<_> =
            facts[0].split(['.', '-']).map_while(|number| number.parse::<u16>().ok()).collect();
        let has_checks = version >= vec![8, 0, 16];
        if has_checks && syntax.flavour == syntax::Flavour::MySql {
            // Else the catalog tells where a counter stood a day ago.
            wire.execute("SET information_schema_stats_expiry = 0").await?;
        }
        Ok(Self { syntax: syntax.into(), marker, lock_seconds: 0, has_checks })
    }

    async fn take(&self, wire: &Wire, lock: &str, rival: Rival) -> Result<bool> {
        if rival == Rival::Evict {
            evict(wire, lock).await?;
        }
        let seconds = if rival == Rival::Yield { 0 } else { self.lock_seconds };
        match wire.value(&format!("SELECT GET_LOCK({lock}, {seconds})")).await? == "1" {
            false if rival != Rival::Yield => {
                Err(ErrorKind::QueryFailed.because("lock wait timeout. Blocked by another load"))
            }
            is_taken => Ok(is_taken),
        }
    }
}

#[async_trait]
impl Flavour for MySql {
    fn syntax(&self) -> Arc<dyn Syntax> {
        self.syntax.clone()
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        let forever = FOREVER.cast_signed();
        self.lock_seconds = patience(lock_timeout, 1, forever).min(forever);
        let (isolation, start) = match purpose {
            Purpose::Snapshot => ("REPEATABLE READ", " WITH CONSISTENT SNAPSHOT, READ ONLY"),
            _ => ("READ COMMITTED", ""),
        };
        wire.execute(&format!(
            "SET innodb_lock_wait_timeout = {0}, lock_wait_timeout = {0}",
            self.lock_seconds
        ))
        .await?;
        wire.execute(&format!("SET SESSION TRANSACTION ISOLATION LEVEL {isolation}")).await?;
        wire.execute(&format!("START TRANSACTION{start}")).await
    }

    /// Outside a transaction, a savepoint is gone at once.
    async fn in_transaction(&mut self, wire: &Wire) -> Result<bool> {
        wire.execute("SAVEPOINT probe").await?;
        Ok(wire.refusal("RELEASE SAVEPOINT probe").await?.is_none())
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool> {
        let database = wire.value("SELECT DATABASE()").await?;
        self.take(
            wire,
            &format!("'transload {}'", digest(&format!("key\0{database}\0{key}"))),
            rival,
        )
        .await
    }

    /// Named locks cannot be shared, so all loads into a table take turns.
    async fn lock(&mut self, wire: &Wire, table: &Structure, _access: Access) -> Result<()> {
        let name = &table.name;
        let sql = format!(
            "SELECT transactions FROM information_schema.tables JOIN information_schema.engines USING (engine) WHERE {}",
            row_of(name, TABLE)
        );
        if wire.value(&sql).await? != "YES" {
            return Err(ErrorKind::InvalidInput
                .because(format!(
                    "{name} is a view, or has a storage engine that cannot undo a failed load"
                ))
                .and("Load an InnoDB table"));
        }
        let key = format!("table\0{}\0{}", name.schema.as_deref().unwrap_or_default(), name.table);
        self.take(wire, &format!("'transload {}'", digest(&key)), Rival::Await).await?;
        wire.execute(
            "SET sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO'), sql_safe_updates = 0",
        )
        .await
    }

    async fn cancel(&self, origin: &Origin) -> Result<()> {
        evict(&origin.open().await?, &self.marker).await
    }

    /// MariaDB can type a `DIV` by a fraction as an `INT` although it is larger, and then sends only its low 32 bits.
    async fn plan(&mut self, wire: &Wire, sql: &str, words: &Words) -> Result<Option<Plan>> {
        if words.opening().starts_with(&["set", "statement"]) {
            return Err(ErrorKind::QueryFailed
                .because("MariaDB's driver crashes or hangs on the rows of SET STATEMENT")
                .and("Use SET, and then the statement"));
        }
        if self.syntax.flavour == syntax::Flavour::MariaDb
            && words.is_query()
            && words.may_divide_by_fraction()
        {
            let query = sql.to_owned();
            let columns = wire.call(false, move |driver| driver.describe(&query)).await?;
            if columns.iter().any(|column| column.data_type == DataType::Integer) {
                return Err(ErrorKind::QueryFailed
                    .because("over ODBC, the result of this DIV could arrive cut")
                    .and("Write TRUNCATE(a / b, 0) instead"));
            }
        }
        Ok(Some(Plan::as_written(sql)))
    }

    fn encoder(&self, column: &ColumnStructure) -> Encoder {
        let rule = Rule::of(column, self.syntax.flavour);
        let widest = LogicalType::decimal(65, 30);
        let max_bytes = match column.declared.split(' ').next() {
            Some("tinytext") => 0xff,
            Some("text") => 0xffff,
            Some("mediumtext") => 0xff_ffff,
            _ => usize::MAX,
        };
        Box::new(move |value, scratch| match (rule.cell(value, scratch)?, value) {
            // The server would drop the blanks that do not fit, with only a note.
            (cell::Cell::Text(text), _)
                if text.len() > max_bytes && text.ends_with(char::is_whitespace) =>
            {
                Err("the text is longer than the column")
            }
            (_, Some(Value::Numeric(text))) if defiance(text, true, &widest).is_some() => {
                Err("the number has more than 30 decimals")
            }
            (_, Some(Value::Float32(float))) => Ok(Cell::Real(float.into())),
            (_, Some(Value::Float64(float))) => Ok(Cell::Real(float)),
            (cell::Cell::Null, _) => Ok(Cell::Null),
            (cell::Cell::Number(text) | cell::Cell::Text(text), _) => Ok(Cell::Text(text)),
            (cell::Cell::Bytes(bytes), _) => Ok(Cell::Bytes(bytes)),
        })
    }

    fn insertion(&self, into: &Insertion) -> String {
        spelling::insertion(&*self.syntax, into).replace(" DEFAULT VALUES", " VALUES ()")
    }

    fn queries(&self, table: &TableName) -> Queries {
        mysql_catalog::queries(table, self.syntax.flavour, self.has_checks)
    }

    /// The catalog lists these as it does a default that is an expression.
    fn expression(&self, listed: &str) -> String {
        match self.filling(listed, "default DEFAULT_GENERATED", &LogicalType::TEXT) {
            Some(Filling::Expression(sql)) => sql,
            _ => listed.to_owned(),
        }
    }

    fn filling(&self, sql: &str, role: &str, logical: &LogicalType) -> Option<Filling> {
        let filling =
            default::filling(sql, role.strip_prefix("default ")?, logical, self.syntax.flavour);
        filling.unwrap_or_else(|()| Some(Filling::Expression(sql.to_owned())))
    }

    /// The driver calls an `ENUM` or a `SET` a `CHAR`, whose copy would be padded.
    async fn refine(&self, _wire: &Wire, table: &mut Structure) -> Result<()> {
        for column in &mut table.columns {
            match (column.declared.split('(').next(), &column.logical) {
                _ if column.declared == WIDEST => column.logical = NUMERIC,
                (Some("enum" | "set"), &LogicalType::Char { max_chars }) => {
                    column.logical = LogicalType::Text { max_chars };
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn advance_counter(&mut self, _wire: &Wire, _table: &Structure) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
