//! A database of which only standard SQL is known. What that cannot guarantee is refused.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::LogicalType;
use stores::{
    Access, ColumnStructure, Counter, Dialect, Error, ErrorKind, NewType, Param, Result, Rival,
    Structure,
};

use super::manual::Manual;
use super::{Flavour, spelling};
use crate::engine::{Lexicon, Purpose, Split, Stage, Staging, Syntax};
use crate::odbc::insert::Encoder;
use crate::odbc::wire::Wire;

pub(super) struct Standard {
    syntax: StandardSql,
    transaction: Manual,
    /// Why the driver has no transactions, which only matters to a load.
    lack: Option<Error>,
    lock_timeout: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct StandardSql {
    pub(super) quote: char,
}

fn unknown(what: &str) -> Error {
    ErrorKind::QueryFailed
        .because(format!("this database is known only by standard SQL, which cannot {what}"))
}

impl Standard {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        let quote = wire.call(false, |driver| Ok(driver.odbc().identifier_quote_char()?)).await?;
        let syntax = StandardSql { quote: quote.unwrap_or('"') };
        Ok(Self {
            syntax,
            transaction: Manual::new(false),
            lack: None,
            lock_timeout: Duration::ZERO,
        })
    }
}

#[async_trait]
impl Flavour for Standard {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(self.syntax)
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        self.lock_timeout = lock_timeout;
        self.lack = self.transaction.begin(wire).await.err();
        match (purpose, &self.lack) {
            (_, Some(error)) if error.kind() == ErrorKind::ConnectionFailed => Err(error.clone()),
            (Purpose::Read, _) | (Purpose::Write, None) => Ok(()),
            (_, Some(error)) => {
                Err(error.clone().at("the driver has no transactions, so it can only be a source"))
            }
            (Purpose::Snapshot, None) => {
                let serial = wire.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE").await;
                serial.map_err(|error| error.at("asking for all tables at one moment"))
            }
        }
    }

    async fn in_transaction(&mut self, _wire: &Wire) -> Result<bool> {
        Ok(self.transaction.is_open || self.lack.is_some())
    }

    async fn commit(&mut self, wire: &Wire) -> Result<()> {
        match self.lack.take() {
            Some(_) => Ok(()),
            None => self.transaction.end(wire, true).await,
        }
    }

    /// One that would yield only hastens the end of an earlier attempt, so it is granted and not taken.
    async fn claim(&mut self, _wire: &Wire, _key: &str, rival: Rival) -> Result<bool> {
        match rival {
            Rival::Yield => Ok(true),
            _ => Err(unknown("keep two loads from doing the same")
                .and("Leave out LoadId and Purge, and create the table beforehand")),
        }
    }

    async fn lock(&mut self, wire: &Wire, table: &Structure, access: Access) -> Result<()> {
        match access {
            Access::InTurn => Err(unknown("merge rows or add columns")
                .and("Append to a table of your own, and go on with SQLQuery")),
            _ if !wire.origin.allows_unchecked_loads() => Err(unknown(
                "tell whether it would change a value, or keep the rows of a failed load",
            )
            .and("If you know that it does neither, give the store Unchecked Loads=true")),
            Access::Append => Ok(()),
            // Not standard, but widespread. Without it, two replaces could both leave their rows.
            Access::Replace => {
                let sql =
                    format!("LOCK TABLE {} IN EXCLUSIVE MODE", self.syntax.table(&table.name));
                let locked = wire.rows_within(&sql, self.lock_timeout).await;
                locked.map(drop).map_err(|error| error.at("TruncateFirst needs LOCK TABLE"))
            }
        }
    }

    fn manual(&mut self) -> Option<&mut Manual> {
        Some(&mut self.transaction)
    }

    fn encoder(&self, _column: &ColumnStructure) -> Encoder {
        Box::new(spelling::cell)
    }
}

impl Dialect for StandardSql {
    fn engine(&self) -> &'static str {
        "odbc"
    }

    fn max_name_bytes(&self) -> usize {
        128
    }

    fn identifier(&self, name: &str) -> String {
        let quote = self.quote;
        format!("{quote}{}{quote}", name.replace(quote, &format!("{quote}{quote}")))
    }

    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        spelling::literal(text, logical, spelling::string, "X")
    }

    fn column_type(&self, logical: &LogicalType, keyed: bool) -> NewType {
        use LogicalType as T;
        match logical {
            T::Boolean
            | T::Int16
            | T::Int32
            | T::Int64
            | T::Float32
            | T::Float64
            | T::Decimal { .. }
            | T::Date => logical.to_string().into(),
            T::Text { max_chars: Some(_) } | T::Char { max_chars: Some(_) } => {
                logical.to_string().into()
            }
            T::Time { precision } => format!("time({precision})").into(),
            T::Timestamp { precision } | T::Instant { precision } => {
                format!("timestamp({precision})").into()
            }
            T::Binary => "blob".into(),
            _ if keyed => spelling::lacking("varchar(255)", "text of more than 255 characters"),
            _ => "clob".into(),
        }
    }

    fn has_transactional_ddl(&self) -> bool {
        false
    }

    fn counter(
        &self,
        _table: &Structure,
        _column: &ColumnStructure,
        _next: i64,
    ) -> Option<Counter> {
        None
    }
}

impl Syntax for StandardSql {
    fn lexicon(&self) -> Lexicon {
        Lexicon { backticks: self.quote == '`', ..Lexicon::STANDARD }
    }

    fn split(&self) -> Split {
        Split::Semicolons
    }

    /// Where a backslash escapes, one before a quote would end the string.
    fn parameter(&self, value: &Param) -> Result<String> {
        match value {
            Param::Text(text) if text.contains('\\') => {
                Err(unknown("tell what a backslash in a parameter means"))
            }
            _ => spelling::parameter(value, spelling::string),
        }
    }

    fn staging(&self) -> Staging {
        Staging::Impossible
    }

    fn stage(&self, _table: &Structure, _columns: &[ColumnStructure], _keys: &[String]) -> Stage {
        unreachable!("it has no stages")
    }

    fn first_row(&self, query: &str) -> String {
        format!("{query} FETCH FIRST 1 ROWS ONLY")
    }

    fn same(&self, one: &str, other: &str, _column: &ColumnStructure) -> String {
        spelling::same(one, other, &format!("{one} = {other}"))
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        let set = spelling::assignments(self, columns);
        format!(
            "MERGE INTO {table} t USING {stage} s ON {condition} WHEN MATCHED THEN UPDATE SET {set}"
        )
    }

    fn savepoint(&self) -> Option<crate::engine::Savepoint> {
        None
    }
}
