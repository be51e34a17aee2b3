//! Oracle, with the SQL of the `oracle` engine.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use stores::{Access, ColumnStructure, Dialect, Result, Rival, Structure, TableName};

use super::claims::{Claims, Grain};
use super::manual::Manual;
use super::spelling;
use super::{Flavour, patience};
use crate::engine::{Purpose, Syntax};
use crate::odbc::driver::Driver;
use crate::odbc::insert::{Cell, Encoder};
use crate::odbc::wire::Wire;
use crate::oracle::catalog::{self, Restart};
use crate::oracle::structure::Record;
use crate::oracle::syntax::OracleSyntax;

/// The formats in which numbers and times travel as text.
const SETTINGS: &str = "ALTER SESSION SET TIME_ZONE = '+00:00' NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = GREGORIAN \
    NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' \
    NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM'";
/// Drivers do not all know the JSON and BOOLEAN types of later versions.
const VERSION: usize = 19;

pub(super) struct Oracle {
    syntax: Arc<OracleSyntax>,
    transaction: Manual,
    claims: Claims,
    /// Definitions that wait for the commit, which they would otherwise bring about.
    after_commit: Vec<String>,
}

impl Oracle {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        wire.execute(SETTINGS).await?;
        let quoted_schemas = wire
            .rows("SELECT username FROM all_users WHERE username <> UPPER(username)")
            .await?
            .concat();
        let syntax = OracleSyntax {
            version: VERSION,
            max_name_bytes: 128,
            empty_as_null: false,
            quoted_schemas,
        };
        Ok(Self {
            syntax: syntax.into(),
            transaction: Manual::new(false),
            claims: Claims::new(Grain::Row),
            after_commit: Vec::new(),
        })
    }
}

fn records(driver: &Driver, sql: &str) -> Result<Vec<Record>> {
    let (names, rows) = driver.named_rows(sql).map_err(|fault| fault.word(driver.kind, false))?;
    let names = names.iter().map(|name| name.to_lowercase());
    Ok(rows.into_iter().map(|row| Record(names.clone().zip(row).collect())).collect())
}

pub(in crate::odbc) async fn structure(wire: &Wire, name: &TableName) -> Result<Structure> {
    let name = name.clone();
    wire.call(false, move |driver| {
        let about = |sql: &str| records(driver, &catalog::with_names(sql, &name));
        Ok(catalog::describe(name.clone(), about)?)
    })
    .await
}

pub(super) fn encoder() -> Encoder {
    Box::new(|value, scratch| {
        match spelling::check_digits(value, 38).and(spelling::cell(value, scratch))? {
            Cell::Text("") | Cell::Bytes([]) => Err("Oracle would store an empty value as NULL"),
            cell => Ok(cell),
        }
    })
}

#[async_trait]
impl Flavour for Oracle {
    fn syntax(&self) -> Arc<dyn Syntax> {
        self.syntax.clone()
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        self.claims.limit = lock_timeout;
        self.transaction.begin(wire).await?;
        match purpose {
            Purpose::Snapshot => wire.execute("SET TRANSACTION READ ONLY").await,
            _ => self.claims.renew(wire).await,
        }
    }

    fn manual(&mut self) -> Option<&mut Manual> {
        Some(&mut self.transaction)
    }

    async fn commit(&mut self, wire: &Wire) -> Result<()> {
        self.transaction.end(wire, true).await?;
        for sql in std::mem::take(&mut self.after_commit) {
            let limited = wire.execute("ALTER SESSION SET DDL_LOCK_TIMEOUT = 3").await;
            if let Err(error) = limited.and(wire.execute(&sql).await) {
                tracing::warn!("the load has committed, but {sql} remains to be run: {error}");
            }
        }
        Ok(())
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool> {
        self.claims.claim(wire, key, rival).await
    }

    async fn lock(&mut self, wire: &Wire, table: &Structure, access: Access) -> Result<()> {
        let name = self.syntax.table(&table.name);
        if access == Access::InTurn {
            self.claim(wire, &format!("table {name}"), Rival::Await).await?;
        }
        let mode = if access == Access::Replace { "SHARE ROW EXCLUSIVE" } else { "ROW EXCLUSIVE" };
        let seconds = patience(self.claims.limit, 1, 1_000_000).min(1_000_000);
        wire.execute(&format!("LOCK TABLE {name} IN {mode} MODE WAIT {seconds}")).await
    }

    fn encoder(&self, _column: &ColumnStructure) -> Encoder {
        encoder()
    }

    async fn advance_counter(&mut self, wire: &Wire, table: &Structure) -> Result<Vec<String>> {
        let user = wire.value("SELECT USER FROM dual").await?;
        let (syntax, name) = (self.syntax.clone(), table.name.clone());
        let restart = wire.call(false, move |driver| {
            Ok(Restart::find(&syntax, &user, &name, |sql| records(driver, sql))?)
        });
        let Some(Restart { sql, note }) = restart.await? else { return Ok(Vec::new()) };
        self.after_commit.push(sql);
        Ok(note.into_iter().collect())
    }
}
