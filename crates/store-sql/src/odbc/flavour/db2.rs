//! Db2 for Linux, UNIX and Windows, from version 11.1, with a Unicode database.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::LogicalType;
use stores::{
    Access, ColumnStructure, Counter, Dialect, ErrorKind, Filling, Index, IndexColumn, NewType,
    Param, Reaction, Result, Rival, Structure, TableName,
};

use super::claims::{Claims, Grain};
use super::manual::Manual;
use super::spelling::{self, lacking, string};
use super::standard::StandardSql;
use super::{Flavour, patience};
use crate::counters::{counters, sole_identity};
use crate::engine::{Among, Beneath, Lexicon, Purpose, Savepoint, Split, Stage, Syntax, Triggers};
use crate::odbc::insert::Encoder;
use crate::odbc::structure::Queries;
use crate::odbc::wire::{Origin, Wire};

/// 15 is a point for decimals in every locale.
pub(super) const ATTRIBUTES: &[(&str, &str)] = &[("PATCH2", "15")];
const STANDARD: StandardSql = StandardSql { quote: '"' };
const STAGE: &str = "SESSION.transload_stage";
/// In characters of four bytes: the longest `VARCHAR`, and the longest in an index on pages of 4 KB.
const MAX_CHARS: u32 = 8168;
const MAX_KEY_CHARS: u32 = 250;
const MAX_DIGITS: u8 = 31;
const NO_RIGHT: &str = "42501";
/// `SYSCAT.COLUMNS` gives a length in bytes, and another in the column's own units if it has any.
const DECLARED: &str = "CASE \
    WHEN typename = 'DECIMAL' THEN 'DECIMAL(' || length || ',' || scale || ')' \
    WHEN typename = 'DECFLOAT' THEN 'DECFLOAT(' || CASE length WHEN 8 THEN 16 ELSE 34 END || ')' \
    WHEN typename = 'TIMESTAMP' THEN 'TIMESTAMP(' || scale || ')' \
    WHEN typename IN ('CHARACTER', 'VARCHAR') AND codepage = 0 THEN typename || '(' || length || ') FOR BIT DATA' \
    WHEN typename IN ('CHARACTER', 'VARCHAR', 'CLOB', 'GRAPHIC', 'VARGRAPHIC', 'DBCLOB', 'BINARY', 'VARBINARY', 'BLOB') \
    THEN typename || '(' || COALESCE(stringunitslength || ' ' || typestringunits, VARCHAR(length)) || ')' \
    ELSE typename END";

pub(super) struct Db2 {
    transaction: Manual,
    claims: Claims,
    handle: String,
}

pub(super) struct Db2Sql;

impl Db2 {
    pub(super) async fn start(wire: &Wire) -> Result<Self> {
        let handle =
            wire.value("VALUES SYSPROC.MON_GET_APPLICATION_HANDLE()").await.unwrap_or_default();
        Ok(Self { transaction: Manual::new(true), claims: Claims::new(Grain::Row), handle })
    }
}

pub(super) fn opening(purpose: Purpose, lock_timeout: Duration) -> [String; 2] {
    let isolation = if purpose == Purpose::Snapshot { "RR" } else { "CS" };
    [
        format!("SET CURRENT LOCK TIMEOUT {}", patience(lock_timeout, 1, -1).min(32767)),
        format!("SET CURRENT ISOLATION {isolation}"),
    ]
}

pub(super) fn force(handle: &str) -> String {
    format!("CALL SYSPROC.ADMIN_CMD({})", string(&format!("FORCE APPLICATION ({handle})")))
}

fn row_of(table: &TableName) -> String {
    let schema = table.schema.as_deref().map_or_else(|| "CURRENT SCHEMA".to_owned(), string);
    format!("tabschema = {schema} AND tabname = {}", string(&table.table))
}

/// Indexes on expressions, and those that only serve Db2's storage, are not among the plain ones.
pub(super) fn queries(table: &TableName) -> Queries {
    let own = row_of(table);
    let is_plain = "indextype IN ('REG', 'CLUS') AND NOT EXISTS (SELECT 1 FROM syscat.indexcoluse e \
        WHERE e.indschema = i.indschema AND e.indname = i.indname AND e.virtual <> 'N')";
    Queries {
        around: None,
        columns: Some(format!(
            "SELECT colname, {DECLARED}, CASE nulls WHEN 'N' THEN 'NO' ELSE 'YES' END, \
             CASE WHEN identity = 'Y' THEN (SELECT VARCHAR(nextcachefirstvalue) FROM syscat.colidentattributes WHERE {own}) \
             WHEN generated <> ' ' THEN SUBSTR(text, 4) ELSE \"DEFAULT\" END, \
             CASE WHEN identity = 'Y' AND generated = 'A' THEN 'always' WHEN identity = 'Y' THEN 'counter' \
             WHEN generated = 'A' THEN 'generated' END FROM syscat.columns WHERE {own} AND hidden IN (' ', 'I') ORDER BY colno"
        )),
        indexes: Some(format!(
            "SELECT i.indname, CASE uniquerule WHEN 'P' THEN 'primary' WHEN 'U' THEN 'unique' END, colname, colorder, '', '' \
             FROM syscat.indexes i JOIN syscat.indexcoluse c ON c.indschema = i.indschema AND c.indname = i.indname \
             WHERE {own} AND colorder <> 'I' AND {is_plain} ORDER BY i.indschema, i.indname, colseq"
        )),
        checks: Some(format!(
            "SELECT constname, text FROM syscat.checks WHERE {own} AND type = 'C'"
        )),
        foreign_keys: None,
        left_out: Some(vec![
            format!("SELECT 'trigger ' || trigname FROM syscat.triggers WHERE {own}"),
            format!(
                "SELECT 'index ' || indname FROM syscat.indexes i WHERE {own} AND user_defined = 1 AND NOT ({is_plain})"
            ),
        ]),
    }
}

pub(super) fn masks(table: &TableName) -> String {
    format!(
        "SELECT 'column access control masks its values' FROM syscat.tables WHERE {} AND control NOT IN (' ', 'R')",
        row_of(table)
    )
}

/// Gives the number that a counter must restart with, unless it is past the column's highest.
/// The catalog knows only where its next cache starts, so it may stand anywhere in the one before.
pub(super) fn restart_point(table: &TableName, column: &str) -> String {
    let next = "COALESCE(i.nextcachefirstvalue, i.start)";
    format!(
        "SELECT CASE WHEN highest < {next} THEN {next} ELSE highest + i.increment END \
         FROM (SELECT MAX({}) AS highest FROM {}) AS loaded CROSS JOIN syscat.colidentattributes i \
         WHERE {} AND i.increment > 0 AND highest >= {next} - (i.cache + 1) * i.increment",
        Db2Sql.identifier(column),
        Db2Sql.table(table),
        row_of(table)
    )
}

/// Db2 names the current time in two words.
pub(super) fn filling(sql: &str, logical: &LogicalType) -> Option<Filling> {
    match sql {
        "" => None,
        "CURRENT TIMESTAMP" | "CURRENT DATE" if logical.has_date() => Some(Filling::Now),
        _ => crate::sqlite::catalog::default(sql.to_owned(), logical),
    }
}

pub(super) fn encoder(column: &ColumnStructure) -> Encoder {
    let digits = if column.declared == "DECFLOAT(16)" { 16 } else { 34 };
    Box::new(move |value, scratch| {
        spelling::check_digits(value, digits).and(spelling::cell(value, scratch))
    })
}

#[async_trait]
impl Flavour for Db2 {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(Db2Sql)
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        for sql in opening(purpose, lock_timeout) {
            wire.execute(&sql).await?;
        }
        self.transaction.begin(wire).await
    }

    fn manual(&mut self) -> Option<&mut Manual> {
        Some(&mut self.transaction)
    }

    async fn claim(&mut self, wire: &Wire, key: &str, rival: Rival) -> Result<bool> {
        self.claims.claim(wire, key, rival).await
    }

    /// A shared lock keeps out writers and lets readers in. Loads take turns for it, or two would deadlock.
    async fn lock(&mut self, wire: &Wire, table: &Structure, access: Access) -> Result<()> {
        let name = Db2Sql.table(&table.name);
        if access != Access::Append {
            self.claim(wire, &format!("table {name}"), Rival::Await).await?;
        }
        match access {
            Access::Replace => wire.execute(&format!("LOCK TABLE {name} IN SHARE MODE")).await,
            _ => Ok(()),
        }
    }

    async fn cancel(&self, origin: &Origin) -> Result<()> {
        origin.open().await?.execute(&force(&self.handle)).await
    }

    fn encoder(&self, column: &ColumnStructure) -> Encoder {
        encoder(column)
    }

    fn queries(&self, table: &TableName) -> Queries {
        queries(table)
    }

    fn filling(&self, sql: &str, _role: &str, logical: &LogicalType) -> Option<Filling> {
        filling(sql, logical)
    }

    async fn row_filter(&self, wire: &Wire, table: &TableName) -> Result<Option<String>> {
        let sql = format!(
            "SELECT 'row access control or a security label filters its rows' FROM syscat.tables \
             WHERE {} AND (control NOT IN (' ', 'C') OR protectiongranularity NOT IN (' ', 'C'))",
            row_of(table)
        );
        Ok(wire.rows(&sql).await?.concat().pop())
    }

    async fn mask(&self, wire: &Wire, table: &TableName) -> Result<Option<String>> {
        Ok(wire.rows(&masks(table)).await?.concat().pop())
    }

    async fn advance_counter(&mut self, wire: &Wire, table: &Structure) -> Result<Vec<String>> {
        let Some(column) = counters(&table.columns).next() else { return Ok(Vec::new()) };
        let next = wire.value(&restart_point(&table.name, &column.name)).await?;
        if next.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "ALTER TABLE {} ALTER COLUMN {} RESTART WITH {}",
            Db2Sql.table(&table.name),
            Db2Sql.identifier(&column.name),
            next.trim_end_matches('.')
        );
        // Other errors may have rolled the transaction back.
        match wire.refusal(&sql).await?.as_deref() {
            None => Ok(Vec::new()),
            Some(NO_RIGHT) => Ok(vec![format!(
                "The user may not move the counter of column {} past the loaded numbers. The table's owner must run: {sql}",
                column.name
            )]),
            Some(state) => {
                Err(ErrorKind::QueryFailed.because(format!("{sql} failed with SQLSTATE {state}")))
            }
        }
    }

    fn generation(&self, table: &TableName) -> Option<String> {
        Some(format!("SELECT create_time FROM syscat.tables WHERE {}", row_of(table)))
    }
}

impl Dialect for Db2Sql {
    fn engine(&self) -> &'static str {
        "ibmdb2"
    }

    fn max_name_bytes(&self) -> usize {
        128
    }

    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        spelling::literal(text, logical, string, "BX")
    }

    /// A default is a bare constant.
    fn constant(&self, text: &str, logical: &LogicalType) -> Option<String> {
        let literal = self.literal(text, logical).ok()?;
        Some(literal.trim_start_matches("DATE ").trim_start_matches("TIMESTAMP ").to_owned())
    }

    /// It is a special register or a cast, and takes no parentheses.
    fn own_default(&self, expression: &str) -> String {
        expression.to_owned()
    }

    /// What Db2 has no type for is kept as text.
    fn column_type(&self, logical: &LogicalType, keyed: bool) -> NewType {
        use LogicalType as T;
        let most = if keyed { MAX_KEY_CHARS } else { MAX_CHARS };
        match *logical {
            T::Boolean => "BOOLEAN".into(),
            T::Int16 => "SMALLINT".into(),
            T::Int32 => "INTEGER".into(),
            T::Int64 => "BIGINT".into(),
            T::Float32 => lacking("REAL", "NaN and infinities"),
            T::Float64 => lacking("DOUBLE", "NaN and infinities"),
            T::Decimal { precision: precision @ ..=MAX_DIGITS, scale } => {
                format!("DECIMAL({precision},{scale})").into()
            }
            T::Decimal { .. } | T::Numeric { .. } => {
                lacking("DECFLOAT(34)", "numbers of more than 34 digits")
            }
            T::Char { max_chars: Some(chars @ 1..=63) } => {
                format!("CHAR({chars} CODEUNITS32)").into()
            }
            T::Text { max_chars: Some(chars @ 1..) } | T::Char { max_chars: Some(chars @ 1..) }
                if chars <= most =>
            {
                format!("VARCHAR({chars} CODEUNITS32)").into()
            }
            T::Binary if keyed => lacking("VARBINARY(1000)", "more than 1000 bytes"),
            T::Binary => "BLOB(1G)".into(),
            T::Date => "DATE".into(),
            T::Time { precision: 0 } => "TIME".into(),
            T::Time { .. } => "VARCHAR(15)".into(),
            T::Timestamp { precision } | T::Instant { precision } => {
                format!("TIMESTAMP({precision})").into()
            }
            T::Uuid => "VARCHAR(36)".into(),
            _ if keyed => lacking(
                format!("VARCHAR({most} CODEUNITS32)"),
                &format!("text of more than {most} characters"),
            ),
            _ => "CLOB(1G OCTETS)".into(),
        }
    }

    fn has_transactional_ddl(&self) -> bool {
        true
    }

    fn names_constraints_by_table(&self) -> bool {
        true
    }

    fn ignores_case(&self) -> bool {
        false
    }

    fn keeps_rows_by_key(&self) -> bool {
        false
    }

    fn counter(&self, table: &Structure, column: &ColumnStructure, next: i64) -> Option<Counter> {
        let clause = sole_identity(table, column, next).filter(|_| column.logical.is_integer())?;
        Some(Counter { clause, afterwards: Vec::new() })
    }

    /// A foreign key needs a unique constraint, which takes no column that can be NULL. A unique index takes
    /// NULL for a value unless it is told otherwise. An index does not go into its table's schema by itself.
    fn create_index(&self, table: &Structure, index: &Index) -> Option<String> {
        let is_required = |part: &IndexColumn| {
            table.columns.iter().any(|column| column.name == part.name && !column.nullable)
        };
        if index.unique && index.columns.iter().all(is_required) {
            return Some(spelling::unique_key(self, table, index));
        }
        let (unique, nulls) =
            if index.unique { ("UNIQUE ", " EXCLUDE NULL KEYS") } else { ("", "") };
        let name = self.table(&TableName { table: index.name.clone(), ..table.name.clone() });
        let part = |part: &IndexColumn| {
            self.identifier(&part.name) + if part.descending { " DESC" } else { "" }
        };
        let parts = index.columns.iter().map(part).collect::<Vec<_>>().join(", ");
        Some(format!("CREATE {unique}INDEX {name} ON {} ({parts}){nulls}", self.table(&table.name)))
    }

    fn generated(&self, expression: &str) -> String {
        format!("GENERATED ALWAYS AS ({expression})")
    }

    fn has_reaction(&self, reaction: Reaction, to_delete: bool) -> bool {
        reaction == Reaction::Restrict || (to_delete && reaction != Reaction::SetDefault)
    }

    fn has_deferral(&self) -> bool {
        false
    }
}

impl Syntax for Db2Sql {
    fn lexicon(&self) -> Lexicon {
        Lexicon { nested_comments: true, ..Lexicon::STANDARD }
    }

    /// Routines and global variables hold no rows.
    fn beneath(&self, view: &TableName) -> Option<Beneath> {
        Some(Beneath::listed(format!(
            "SELECT RTRIM(bschema), bname FROM syscat.tabdep WHERE {} AND btype IN ('A', 'N', 'S', 'T', 'U', 'V', 'W')",
            row_of(view)
        )))
    }

    fn views(&self, among: Among) -> Option<String> {
        Some(format!("SELECT text FROM syscat.views WHERE {}", among("viewname")))
    }

    /// A trigger on several events has the code `M`.
    fn delete_triggers(&self, table: &TableName) -> Option<Triggers> {
        Some(Triggers::listed(format!(
            "SELECT 'trigger ' || trigname FROM syscat.triggers WHERE {} AND trigevent NOT IN ('I', 'U')",
            row_of(table)
        )))
    }

    fn split(&self) -> Split {
        Split::Semicolons
    }

    fn parameter(&self, value: &Param) -> Result<String> {
        spelling::parameter(value, string)
    }

    /// Logged, so that a savepoint undoes only its own rows.
    fn stage(&self, _table: &Structure, columns: &[ColumnStructure], _keys: &[String]) -> Stage {
        let columns = spelling::definitions(self, columns);
        let create = format!(
            "DECLARE GLOBAL TEMPORARY TABLE {STAGE} ({columns}) ON COMMIT PRESERVE ROWS LOGGED WITH REPLACE"
        );
        Stage {
            name: STAGE.to_owned(),
            create: vec![create],
            drop: vec![format!("DROP TABLE {STAGE}")],
        }
    }

    fn first_row(&self, query: &str) -> String {
        STANDARD.first_row(query)
    }

    /// `=` pads with blanks, follows the collation, and takes no large objects. `DBMS_LOB.COMPARE` takes them only up to 10 MB.
    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String {
        let equal = match &column.logical {
            _ if column.declared == "XML" => "1 = 0".to_owned(),
            LogicalType::Text { .. } | LogicalType::Char { .. } | LogicalType::Binary => {
                format!("HASH({one}, 2) = HASH({other}, 2)")
            }
            _ => format!("{one} = {other}"),
        };
        spelling::same(one, other, &equal)
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        STANDARD.update_from(table, stage, columns, condition)
    }

    fn savepoint(&self) -> Option<Savepoint> {
        Some(Savepoint {
            set: "SAVEPOINT part ON ROLLBACK RETAIN CURSORS",
            undo: "ROLLBACK TO SAVEPOINT part",
            release: Some("RELEASE SAVEPOINT part"),
        })
    }
}
