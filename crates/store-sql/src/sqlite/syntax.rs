//! SQLite's SQL.

use rows::{LogicalType, TextReader};
use rusqlite::types::ValueRef;
use stores::{
    ColumnStructure, Counter, Dialect, ErrorKind, Filling, Index, NewType, Param, Result,
    Structure, TableName,
};

use super::types::{self, Affinity};
use super::write;
use crate::engine::{Among, Beneath, Insertion, Lexicon, Split, Stage, Syntax, Triggers};

pub(super) const ENGINE: &str = "sqlite";
pub(super) const LEXICON: Lexicon =
    Lexicon { backticks: true, brackets: true, ..Lexicon::STANDARD };

pub(crate) struct SqliteSyntax;

pub(super) fn string(text: &str) -> String {
    let quoted = format!("'{}'", text.replace('\'', "''"));
    if text.contains('\0') {
        format!("({})", quoted.replace('\0', "' || char(0) || '"))
    } else {
        quoted
    }
}

fn is_time(logical: &LogicalType) -> bool {
    logical.has_date() || matches!(logical, LogicalType::Time { .. })
}

/// The fraction of a time's second, of which SQLite's functions keep only three digits.
fn fraction(time: &str) -> String {
    format!("CAST(substr({time}, instr({time} || '.', '.')) AS REAL)")
}

impl SqliteSyntax {
    fn temporary(
        &self,
        bare: &str,
        columns: &[ColumnStructure],
        keys: &[String],
    ) -> (TableName, Stage) {
        let name = format!("temp.{bare}");
        let columns = columns
            .iter()
            .map(|column| format!("{} {}", self.identifier(&column.name), column.declared));
        let mut create =
            vec![format!("CREATE TABLE {name} ({})", columns.collect::<Vec<_>>().join(", "))];
        if !keys.is_empty() {
            create.push(format!("CREATE INDEX {name}_keys ON {bare} ({})", self.identifiers(keys)));
        }
        let place = TableName { schema: Some("temp".to_owned()), table: bare.to_owned() };
        (place, Stage { drop: vec![format!("DROP TABLE {name}")], name, create })
    }
}

impl Dialect for SqliteSyntax {
    fn engine(&self) -> &'static str {
        ENGINE
    }

    fn max_name_bytes(&self) -> usize {
        1000
    }

    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        let mut reader = TextReader::new(logical, 1, 0);
        reader.push(text).map_err(|unfit| ErrorKind::BadData.because(reader.explain(unfit)))?;
        let (column, mut scratch) = (reader.finish(), String::new());
        let affinity = Affinity::of(&types::declare(logical, false).sql);
        let stored = column
            .get(0)
            .map_or(Ok(ValueRef::Null), |value| write::store(value, affinity, &mut scratch));
        Ok(match stored.map_err(|why| ErrorKind::BadData.because(why))? {
            ValueRef::Null => "NULL".to_owned(),
            ValueRef::Integer(whole) => whole.to_string(),
            ValueRef::Real(real) => format!("{real:?}").replace("inf", "9e999"),
            ValueRef::Text(text) => string(&String::from_utf8_lossy(text)),
            ValueRef::Blob(bytes) => format!("X'{}'", hex::encode(bytes)),
        })
    }

    fn column_type(&self, logical: &LogicalType, keyed: bool) -> NewType {
        types::declare(logical, keyed)
    }

    fn has_transactional_ddl(&self) -> bool {
        true
    }

    fn declares_keys_first(&self) -> bool {
        true
    }

    fn names_constraints_by_table(&self) -> bool {
        true
    }

    fn has_one_writer(&self) -> bool {
        true
    }

    fn has_required_generated_columns(&self) -> bool {
        true
    }

    fn defer_checks(&self) -> Option<&'static str> {
        Some("PRAGMA defer_foreign_keys = ON")
    }

    fn create_schema(&self, _schema: &str) -> Option<String> {
        None
    }

    fn rename_table(&self, table: &TableName, to: &str) -> Option<String> {
        Some(format!("ALTER TABLE {} RENAME TO {}", self.table(table), self.identifier(to)))
    }

    fn now(&self, logical: &LogicalType) -> Option<String> {
        match logical {
            LogicalType::Date => Some("CURRENT_DATE".to_owned()),
            LogicalType::Time { .. } => Some("CURRENT_TIME".to_owned()),
            _ => (logical.has_date() || logical.is_text()).then(|| "CURRENT_TIMESTAMP".to_owned()),
        }
    }

    /// Only a primary key of one `INTEGER` can count.
    fn counter(&self, table: &Structure, column: &ColumnStructure, next: i64) -> Option<Counter> {
        let is_key =
            matches!(&table.primary_key.as_ref()?.columns[..], [only] if only.name == column.name);
        let (name, last) = (string(&table.name.table), next.saturating_sub(1));
        let afterwards = vec![
            format!(
                "INSERT INTO sqlite_sequence SELECT {name}, 0 WHERE {name} NOT IN (SELECT name FROM sqlite_sequence)"
            ),
            format!("UPDATE sqlite_sequence SET seq = max(seq, {last}) WHERE name = {name}"),
        ];
        let counter = Counter { clause: "PRIMARY KEY AUTOINCREMENT".to_owned(), afterwards };
        (is_key && column.logical.is_integer()).then_some(counter)
    }

    fn primary_key(&self, table: &Structure, key: &Index) -> Option<String> {
        let counts = |column: &ColumnStructure| {
            matches!(column.filling, Some(Filling::Counter { .. }))
                && self.counter(table, column, 1).is_some()
        };
        let columns: Vec<_> = key.columns.iter().map(|column| column.name.clone()).collect();
        (!table.columns.iter().any(counts))
            .then(|| format!("PRIMARY KEY ({})", self.identifiers(&columns)))
    }
}

impl Syntax for SqliteSyntax {
    fn lexicon(&self) -> Lexicon {
        LEXICON
    }

    fn beneath(&self, view: &TableName) -> Option<Beneath> {
        Some(super::catalog::beneath(view))
    }

    fn views(&self, among: Among) -> Option<String> {
        let named = among("name COLLATE NOCASE");
        Some(format!("SELECT sql FROM sqlite_schema WHERE type = 'view' AND {named}"))
    }

    fn delete_triggers(&self, table: &TableName) -> Option<Triggers> {
        Some(super::catalog::delete_triggers(table))
    }

    /// A file has one writer at a time.
    fn bar_referrers(&self, _child: &TableName, _doomed: &str) -> Option<String> {
        None
    }

    /// `OR ABORT` would overrule the statements of its triggers too.
    fn check_writable(&self, table: &Structure) -> Result<()> {
        match table.left_out.iter().any(|part| part == super::catalog::HIDES_CONFLICTS) {
            true => Err(ErrorKind::InvalidInput
                .because(format!(
                    "ON CONFLICT IGNORE or REPLACE would have {} drop or change rows without an error",
                    table.name
                ))
                .and("Load a table without that clause, and go on with SQLQuery")),
            false => Ok(()),
        }
    }

    fn split(&self) -> Split {
        Split::Semicolons
    }

    fn parameter(&self, value: &Param) -> Result<String> {
        Ok(match value {
            Param::Null => "(NULL)".to_owned(),
            Param::Bool(value) => format!("({})", u8::from(*value)),
            Param::Number(number) => format!("({number})"),
            Param::Text(text) => format!("({})", string(text)),
        })
    }

    fn stage(&self, _table: &Structure, columns: &[ColumnStructure], keys: &[String]) -> Stage {
        self.temporary("transload_stage", columns, keys).1
    }

    fn has_named_stages(&self) -> bool {
        true
    }

    fn named_stage(
        &self,
        name: &str,
        _table: &Structure,
        columns: &[ColumnStructure],
        keys: &[String],
    ) -> Option<(TableName, Stage)> {
        Some(self.temporary(name, columns, keys))
    }

    fn first_row(&self, query: &str) -> String {
        format!("{query} LIMIT 1")
    }

    fn sortable(&self, value: &str, logical: &LogicalType) -> String {
        match logical {
            LogicalType::Date => format!("date({value})"),
            _ if logical.has_date() => format!("strftime('%Y-%m-%d %H:%M:%f', {value})"),
            _ if logical.is_integer() => value.to_owned(),
            _ => format!("CAST({value} AS NUMERIC)"),
        }
    }

    fn misspelled(&self, value: &str, column: &ColumnStructure) -> Option<String> {
        // The whole seconds, then any fraction without zeros at its end, then the offset.
        let timed = |seconds: &str, offset: &str| {
            let fraction =
                format!("rtrim(rtrim(substr(printf('%.6f', {}), 2), '0'), '.')", fraction(value));
            format!("{seconds} || {fraction} || '{offset}'")
        };
        let ours = match column.logical {
            LogicalType::Date => format!("date({value})"),
            LogicalType::Time { .. } => timed(&format!("time(substr({value}, 1, 8))"), ""),
            LogicalType::Timestamp { .. } => {
                timed(&format!("datetime(substr({value}, 1, 19))"), "")
            }
            LogicalType::Instant { .. } => {
                timed(&format!("datetime(substr({value}, 1, 19))"), "+00:00")
            }
            LogicalType::Uuid => {
                return Some(format!("({value} <> lower({value}) OR length({value}) <> 36)"));
            }
            _ => return None,
        };
        Some(format!("{value} <> {ours}"))
    }

    fn scans_for_each_row(&self) -> bool {
        true
    }

    fn runs_alone(&self, words: &[&str]) -> bool {
        const OUTSIDE: [&str; 4] =
            ["foreign_keys", "journal_mode", "synchronous", "wal_checkpoint"];
        match words {
            ["pragma", rest @ ..] => rest.iter().any(|word| OUTSIDE.contains(word)),
            _ => matches!(words, ["vacuum" | "attach" | "detach", ..]),
        }
    }

    /// Other programs spell the same time or UUID in other ways.
    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String {
        let same = format!("{one} IS {other} COLLATE BINARY");
        match &column.logical {
            LogicalType::Uuid => format!("lower({one}) IS lower({other})"),
            time if is_time(time) => {
                format!(
                    "{same} OR (unixepoch({one}) = unixepoch({other}) AND {} = {})",
                    fraction(one),
                    fraction(other)
                )
            }
            _ => same,
        }
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        let set: Vec<_> =
            columns.iter().map(|name| format!("{0} = s.{0}", self.identifier(name))).collect();
        format!("UPDATE {table} AS t SET {} FROM {stage} s WHERE {condition}", set.join(", "))
    }

    /// A view loses its alias in a `DELETE`, so a subquery gives each of its rows that name.
    fn delete(&self, table: &Structure, condition: &str) -> String {
        let name = self.table(&table.name);
        if !table.is_view {
            return format!("DELETE FROM {name} AS t WHERE {condition}");
        }
        let view = self.identifier(&table.name.table);
        let column =
            |column: &ColumnStructure| format!("{view}.{0} AS {0}", self.identifier(&column.name));
        let row = table.columns.iter().map(column).collect::<Vec<_>>().join(", ");
        format!(
            "DELETE FROM {name} WHERE EXISTS (SELECT 1 FROM (SELECT {row}) t WHERE {condition})"
        )
    }

    /// NULL would become the next row number, so it is given as text, which such a column refuses.
    fn insert_from(&self, into: &Insertion, query: &str) -> String {
        let names: Vec<_> = into.columns.iter().map(|column| column.name.clone()).collect();
        let values = into.columns.iter().map(|column| match column.filling {
            Some(Filling::Counter { .. }) => {
                format!("ifnull({}, '')", self.identifier(&column.name))
            }
            _ => self.identifier(&column.name),
        });
        let values = values.collect::<Vec<_>>().join(", ");
        format!(
            "INSERT INTO {} ({}) SELECT {values} FROM ({query})",
            into.table,
            self.identifiers(&names)
        )
    }
}
