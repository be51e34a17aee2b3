//! SQL Server, with the SQL of the `sqlserver` engine.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::Value;
use sha2::{Digest, Sha256};
use stores::{Access, ColumnStructure, Dialect, ErrorKind, Result, Rival, Structure};

use super::{Flavour, Words, counters, patience, spelling};
use crate::engine::{Insertion, Purpose, Syntax};
use crate::odbc::driver::Plan;
use crate::odbc::fetch::Form;
use crate::odbc::insert::Encoder;
use crate::odbc::wire::{Origin, Wire};
use crate::sqlserver::catalog::OLDEST_TRANSACTION;
use crate::sqlserver::connection::{DATABASE, Database, LOCKING, SETTINGS};
use crate::sqlserver::syntax::TransactSql;
use crate::sqlserver::times::Precision;
use crate::sqlserver::types::{TRIMS, Type};

pub(in crate::odbc) const SQL: TransactSql = TransactSql { times: Precision::Exact };
const TRIMMED: &str = "the column has ANSI_PADDING OFF, and would cut the end of the value";

pub(super) struct SqlServer {
    session: String,
    database: Database,
    /// Whether the transaction begins only with the first statement that may write, as in the `sqlserver` engine.
    is_put_off: bool,
}

impl SqlServer {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        for setting in SETTINGS.split(';').chain(["SET DATEFORMAT ymd"]) {
            wire.execute(setting).await?;
        }
        let database = Database::of(&wire.rows(DATABASE).await?.concat());
        Ok(Self { session: wire.value("SELECT @@SPID").await?, database, is_put_off: false })
    }

    /// Takes an application lock until the transaction ends.
    async fn hold(wire: &Wire, key: &str, mode: &str, waits: bool) -> Result<bool> {
        let resource = format!("transload {}", hex::encode(Sha256::digest(key)));
        let patience = if waits { "" } else { ", @LockTimeout = 0" };
        let sql = format!(
            "SET NOCOUNT ON; DECLARE @result int; EXEC @result = sys.sp_getapplock @Resource = '{resource}', \
             @LockMode = '{mode}', @LockOwner = 'Transaction'{patience}; SET NOCOUNT OFF; SELECT @result"
        );
        match wire.value(&sql).await?.as_str() {
            "0" | "1" => Ok(true),
            "-1" if !waits => Ok(false),
            _ => Err(ErrorKind::QueryFailed
                .because("another load held the table for longer than the lock time-out")),
        }
    }
}

/// The library reaches a batch's later results, and so its later errors, only from a first one with rows.
pub(super) fn plan(sql: &str, words: &Words) -> Plan {
    const ALONE: [&str; 6] = ["view", "proc", "procedure", "function", "trigger", "schema"];
    const LEADING: [&str; 9] =
        ["select", "with", "insert", "update", "delete", "merge", "exec", "execute", "declare"];
    let opening = words.opening();
    let is_alone = matches!(words.first(), "create" | "alter")
        && opening.iter().any(|word| ALONE.contains(word));
    // A procedure can be called without EXEC only at the start of a batch.
    let is_statement = LEADING.contains(&words.first())
        || words.defines()
        || matches!(words.first(), "set" | "if" | "while" | "begin" | "print" | "use" | ";");
    match is_statement && !is_alone {
        true => Plan { sql: format!("SELECT 1; {sql}"), fields: None, form: Form::AfterOpening },
        false => Plan::as_written(sql),
    }
}

/// The server would round a `datetime`, and put `?` for what a code page lacks.
pub(super) fn encoder(column: &ColumnStructure) -> Encoder {
    let (is_narrow, is_datetime, is_small) = match Type::parse(&column.declared) {
        Type::Text(text) => (
            !text.unicode && !text.collation.is_some_and(|name| name.ends_with("_UTF8")),
            false,
            false,
        ),
        other => (false, other == Type::DateTime, other == Type::SmallDateTime),
    };
    let trims = column.declared.ends_with(TRIMS);
    Box::new(move |value, scratch| match value {
        Some(Value::Text(text)) if trims && text.ends_with(' ') => Err(TRIMMED),
        Some(Value::Binary([.., 0])) if trims => Err(TRIMMED),
        Some(Value::Text(text) | Value::Char(text)) if is_narrow && !text.is_ascii() => {
            Err("over ODBC, text outside ASCII needs nvarchar or a UTF-8 collation")
        }
        Some(Value::Timestamp(micros))
            if (is_datetime && ![0, 3000, 7000].contains(&micros.rem_euclid(10_000)))
                || (is_small && micros % 60_000_000 != 0) =>
        {
            Err("the column would round the time")
        }
        _ => spelling::cell(value, scratch),
    })
}

#[async_trait]
impl Flavour for SqlServer {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(SQL)
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        let isolation = self.database.isolation(purpose)?;
        wire.execute(&format!("SET LOCK_TIMEOUT {}", patience(lock_timeout, 1000, -1))).await?;
        wire.execute(&format!("SET TRANSACTION ISOLATION LEVEL {isolation}")).await?;
        self.is_put_off = isolation == LOCKING;
        if self.is_put_off { Ok(()) } else { wire.execute("BEGIN TRANSACTION").await }
    }

    async fn in_transaction(&mut self, wire: &Wire) -> Result<bool> {
        Ok(self.is_put_off || wire.value("SELECT @@TRANCOUNT").await? != "0")
    }

    /// Inside a nested transaction, `COMMIT` succeeds and commits nothing.
    async fn commit(&mut self, wire: &Wire) -> Result<()> {
        if std::mem::take(&mut self.is_put_off) {
            return Ok(());
        }
        match wire.value("SELECT @@TRANCOUNT").await?.as_str() {
            "1" => wire.execute("COMMIT").await,
            _ => {
                Err(ErrorKind::QueryFailed
                    .because("a procedure or trigger left a transaction open"))
            }
        }
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool> {
        Self::hold(wire, key, "Exclusive", rival != Rival::Yield).await
    }

    async fn lock(&mut self, wire: &Wire, table: &Structure, access: Access) -> Result<()> {
        let mode = match access {
            Access::Append => "Shared",
            Access::InTurn => "Update",
            Access::Replace => "Exclusive",
        };
        Self::hold(wire, &format!("table {}", SQL.table(&table.name)), mode, true).await?;
        match access {
            Access::Replace => wire.execute(&SQL.bar_writers(&table.name)).await,
            _ => Ok(()),
        }
    }

    async fn cancel(&self, origin: &Origin) -> Result<()> {
        origin
            .open()
            .await?
            .execute(&format!("KILL {}", self.session.parse::<u32>().unwrap_or(0)))
            .await
    }

    async fn plan(&mut self, wire: &Wire, sql: &str, words: &Words) -> Result<Option<Plan>> {
        if self.is_put_off && !SQL.only_reads(sql) {
            self.is_put_off = false;
            wire.execute("BEGIN TRANSACTION").await?;
        }
        Ok(Some(plan(sql, words)))
    }

    fn encoder(&self, column: &ColumnStructure) -> Encoder {
        encoder(column)
    }

    fn around_insertion(&self, into: &Insertion) -> Option<[String; 2]> {
        counters(&into.columns).next()?;
        Some(["ON", "OFF"].map(|state| format!("SET IDENTITY_INSERT {} {state}", into.table)))
    }

    async fn oldest_transaction(&mut self, wire: &Wire) -> Result<Option<Duration>> {
        Ok(wire.value(OLDEST_TRANSACTION).await?.parse().ok().map(Duration::from_millis))
    }

    async fn advance_counter(&mut self, _wire: &Wire, _table: &Structure) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
