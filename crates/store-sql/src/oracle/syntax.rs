//! Oracle's SQL.

use std::sync::atomic::{AtomicU64, Ordering};

use rows::{LogicalType, TextReader, Value};
use stores::{
    ColumnStructure, Counter, Deferral, Dialect, ErrorKind, Filling, Index, NewType, Param,
    Reaction, Result, Structure, TableName,
};

use super::insert::{Bind, EMPTY};
use super::types::{self, FIRST_WITH_BOOLEAN, Type, Zone};
use super::values::{self, Checked};
use crate::counters::sole_identity;
use crate::engine::{Among, Beneath, Lexicon, Savepoint, Split, Stage, Syntax, Triggers};

pub(super) const ENGINE: &str = "oracle";
pub(super) const STAGE_PREFIX: &str = "ORA$PTT_TRANSLOAD_";
const MAX_LITERAL_BYTES: usize = 4000;

pub(crate) struct OracleSyntax {
    /// The server's major version.
    pub(crate) version: usize,
    pub(crate) max_name_bytes: usize,
    pub(crate) empty_as_null: bool,
    /// The rare schemas whose names are not in upper case.
    pub(crate) quoted_schemas: Vec<String>,
}

impl OracleSyntax {
    /// The schema that a name means, ignoring case.
    pub(super) fn schema(&self, name: &str) -> String {
        match self.quoted_schemas.iter().any(|schema| schema == name) {
            true => name.to_owned(),
            false => name.to_uppercase(),
        }
    }

    fn text(&self, text: &str) -> Checked<String> {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
        if text.is_empty() && !self.empty_as_null {
            return Err(EMPTY);
        }
        if text.len() <= MAX_LITERAL_BYTES {
            return Ok(quoted(text));
        }
        let characters: Vec<_> = text.chars().collect();
        let pieces = characters.chunks(MAX_LITERAL_BYTES / 4).map(String::from_iter);
        let pieces: Vec<_> = pieces.map(|piece| format!("TO_CLOB({})", quoted(&piece))).collect();
        Ok(format!("({})", pieces.join(" || ")))
    }

    /// A value as the type that a new column for it would have.
    fn value(&self, value: Value, logical: &LogicalType) -> Checked<String> {
        let kind = match Type::parse(&self.column_type(logical, false).sql) {
            Type::Json => Type::Clob,
            kind => kind,
        };
        Ok(match Bind::new(Some(value), kind, self.empty_as_null, &mut String::new())? {
            Bind::Null(_) | Bind::Json(_) | Bind::Days(_) => return Err("it has no literal"),
            Bind::Text(text) => self.text(text)?,
            Bind::Spelled(text) => self.text(&text)?,
            Bind::Bytes(bytes) if bytes.len() * 2 > MAX_LITERAL_BYTES => {
                return Err("a literal has at most 2000 bytes");
            }
            Bind::Bytes(bytes) => format!("HEXTORAW('{}')", hex::encode(bytes)),
            Bind::Number(number) => number.to_string(),
            Bind::Float(number) => float(&value, number.into(), "BINARY_FLOAT", 'f'),
            Bind::Double(number) => float(&value, number, "BINARY_DOUBLE", 'd'),
            Bind::Boolean(value) => value.to_string().to_uppercase(),
            Bind::Timestamp(time) if time.year() < 0 => return Err("a literal cannot be BC"),
            Bind::Timestamp(_) => match value {
                Value::Date(_) => format!("DATE '{value}'"),
                Value::Instant(micros) => {
                    format!("TIMESTAMP '{} +00:00'", Value::Timestamp(micros))
                }
                _ => format!("TIMESTAMP '{value}'"),
            },
            Bind::Months(span) => {
                let sign = if span.years() < 0 || span.months() < 0 { "-" } else { "" };
                let (years, months) = (span.years().abs(), span.months().abs());
                format!("INTERVAL '{sign}{years}-{months}' YEAR(9) TO MONTH")
            }
        })
    }

    fn key(&self, kind: &str, key: &Index) -> String {
        let columns: Vec<_> = key.columns.iter().map(|column| column.name.clone()).collect();
        let deferral = match key.constraint {
            Some(Deferral::OnRequest) => " DEFERRABLE",
            Some(Deferral::ByDefault) => " DEFERRABLE INITIALLY DEFERRED",
            _ => "",
        };
        let (name, columns) = (self.identifier(&key.name), self.identifiers(&columns));
        format!("CONSTRAINT {name} {kind} ({columns}){deferral}")
    }
}

fn float(value: &Value, number: f64, name: &str, suffix: char) -> String {
    match number {
        f64::INFINITY => format!("{name}_INFINITY"),
        f64::NEG_INFINITY => format!("-{name}_INFINITY"),
        _ if number.is_nan() => format!("{name}_NAN"),
        _ => format!("{value}{suffix}"),
    }
}

/// Oracle refuses a second index on the same columns. The primary key wins, then a unique index, then the first.
fn is_redundant(table: &Structure, index: &Index) -> bool {
    let alike = |other: &&Index| other.special == index.special && other.columns == index.columns;
    let mut rivals = table.primary_key.iter().chain(&table.indexes).filter(alike);
    let best = rivals.clone().find(|other| other.unique).or_else(|| rivals.next());
    best.is_some_and(|best| best.name != index.name)
}

impl Dialect for OracleSyntax {
    fn engine(&self) -> &'static str {
        ENGINE
    }

    fn max_name_bytes(&self) -> usize {
        self.max_name_bytes
    }

    fn table(&self, name: &TableName) -> String {
        let table = self.identifier(&name.table);
        match &name.schema {
            Some(schema) => format!("{}.{table}", self.identifier(&self.schema(schema))),
            None => table,
        }
    }

    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        let mut reader = TextReader::new(logical, 1, 0);
        reader.push(text).map_err(|unfit| ErrorKind::BadData.because(reader.explain(unfit)))?;
        let column = reader.finish();
        let literal = column.get(0).map_or(Ok("NULL".into()), |value| self.value(value, logical));
        literal.map_err(|why| ErrorKind::BadData.because(why))
    }

    fn constant(&self, text: &str, logical: &LogicalType) -> Option<String> {
        self.literal(text, logical).ok()
    }

    fn column_type(&self, logical: &LogicalType, keyed: bool) -> NewType {
        types::for_logical(logical, keyed, self.version)
    }

    fn has_transactional_ddl(&self) -> bool {
        false
    }

    fn ignores_case(&self) -> bool {
        false
    }

    fn keeps_rows_by_key(&self) -> bool {
        false
    }

    fn has_required_generated_columns(&self) -> bool {
        true
    }

    fn defer_checks(&self) -> Option<&'static str> {
        Some("SET CONSTRAINTS ALL DEFERRED")
    }

    fn create_schema(&self, _schema: &str) -> Option<String> {
        None
    }

    fn now(&self, logical: &LogicalType) -> Option<String> {
        match logical {
            LogicalType::Date => Some("TRUNC(SYSDATE)".to_owned()),
            _ => logical.has_date().then(|| "SYSTIMESTAMP".to_owned()),
        }
    }

    /// A table has one identity at most.
    fn counter(&self, table: &Structure, column: &ColumnStructure, next: i64) -> Option<Counter> {
        let clause = sole_identity(table, column, next).filter(|_| column.logical.is_number())?;
        let is_known = matches!(column.filling, Some(Filling::Counter { next: Some(_), .. }));
        let restart = restart(&self.table(&table.name), &self.identifier(&column.name), false);
        Some(Counter { clause, afterwards: (!is_known).then_some(restart).into_iter().collect() })
    }

    fn generated(&self, expression: &str) -> String {
        format!("GENERATED ALWAYS AS ({expression}) VIRTUAL")
    }

    fn primary_key(&self, _table: &Structure, key: &Index) -> Option<String> {
        Some(self.key("PRIMARY KEY", key))
    }

    /// A foreign key can refer to a unique constraint, and not to a unique index.
    fn create_index(&self, table: &Structure, index: &Index) -> Option<String> {
        if is_redundant(table, index) {
            return None;
        }
        let on = self.table(&table.name);
        if index.unique && index.special.is_none() && index.columns.iter().all(|c| !c.descending) {
            return Some(format!("ALTER TABLE {on} ADD {}", self.key("UNIQUE", index)));
        }
        let columns = index.columns.iter().map(|column| {
            self.identifier(&column.name) + if column.descending { " DESC" } else { "" }
        });
        let columns = format!("({})", columns.collect::<Vec<_>>().join(", "));
        // Without a schema, the index would go to the user's own.
        let name = self.table(&TableName { table: index.name.clone(), ..table.name.clone() });
        let unique = if index.unique { "UNIQUE " } else { "" };
        let columns = index.special.as_ref().unwrap_or(&columns);
        Some(format!("CREATE {unique}INDEX {name} ON {on} {columns}"))
    }

    fn has_reaction(&self, reaction: Reaction, to_delete: bool) -> bool {
        to_delete && matches!(reaction, Reaction::Cascade | Reaction::SetNull)
    }
}

impl Syntax for OracleSyntax {
    fn lexicon(&self) -> Lexicon {
        Lexicon { q_strings: true, ..Lexicon::default() }
    }

    fn beneath(&self, view: &TableName) -> Option<Beneath> {
        Some(super::catalog::beneath(view))
    }

    /// `TEXT_VC` is only the start of a long view, so the time of its last definition comes too.
    fn views(&self, among: Among) -> Option<String> {
        Some(format!(
            "SELECT o.last_ddl_time, v.text_vc FROM all_views v JOIN all_objects o \
             ON o.owner = v.owner AND o.object_name = v.view_name AND o.object_type = 'VIEW' WHERE {}",
            among("v.view_name")
        ))
    }

    fn delete_triggers(&self, table: &TableName) -> Option<Triggers> {
        Some(Triggers::listed(super::catalog::with_names(super::rights::DELETE_TRIGGERS, table)))
    }

    /// Without a limit it would wait for ever.
    fn bar_referrers(&self, child: &TableName, _doomed: &str) -> Option<String> {
        Some(format!("LOCK TABLE {} IN SHARE MODE WAIT 60", self.table(child)))
    }

    fn split(&self) -> Split {
        Split::SlashLines
    }

    fn parameter(&self, value: &Param) -> Result<String> {
        let literal = match value {
            Param::Null => Ok("NULL".to_owned()),
            Param::Bool(value) if self.version >= FIRST_WITH_BOOLEAN => {
                Ok(value.to_string().to_uppercase())
            }
            Param::Bool(value) => Ok(u8::from(*value).to_string()),
            Param::Number(number) => {
                values::number(number.as_str(), u8::MAX).map(|number| number.to_string())
            }
            Param::Text(text) => self.text(text),
        };
        // The spaces keep it from a minus sign, a quote or a `q` beside it.
        let literal = literal.map_err(|why| ErrorKind::InvalidInput.because(why))?;
        Ok(format!(" {literal} "))
    }

    fn reading(&self, column: &ColumnStructure) -> String {
        let name = self.identifier(&column.name);
        match Type::parse(&column.declared) {
            Type::Timestamp(_, Zone::Local) => format!("{name} AT TIME ZONE '+00:00' AS {name}"),
            Type::Xml => format!("XMLSERIALIZE(CONTENT {name} AS CLOB) AS {name}"),
            Type::Vector => format!("FROM_VECTOR({name} RETURNING CLOB) AS {name}"),
            _ => name,
        }
    }

    /// The one kind of table whose creation does not commit. It can have no index, and goes with its transaction.
    fn stage(&self, _table: &Structure, columns: &[ColumnStructure], _keys: &[String]) -> Stage {
        static STAGES: AtomicU64 = AtomicU64::new(1);
        let name = format!("{STAGE_PREFIX}{}", STAGES.fetch_add(1, Ordering::Relaxed));
        let column = |c: &ColumnStructure| format!("{} {}", self.identifier(&c.name), c.declared);
        let columns = columns.iter().map(column).collect::<Vec<_>>().join(", ");
        let create =
            format!("CREATE PRIVATE TEMPORARY TABLE {name} ({columns}) ON COMMIT DROP DEFINITION");
        Stage { name, create: vec![create], drop: Vec::new() }
    }

    fn first_row(&self, query: &str) -> String {
        format!("{query} FETCH FIRST 1 ROWS ONLY")
    }

    /// Whatever cannot be part of a transaction commits it.
    fn runs_alone(&self, _words: &[&str]) -> bool {
        false
    }

    /// `DECODE` takes two NULLs for equal. A hash goes by bytes, whatever a column's collation.
    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String {
        let both_null = format!("{one} IS NULL AND {other} IS NULL");
        match Type::parse(&column.declared) {
            Type::Varchar(Some(_)) | Type::Char(_) => format!(
                "DECODE(STANDARD_HASH({one}, 'SHA256'), STANDARD_HASH({other}, 'SHA256'), 1, 0) = 1"
            ),
            Type::Clob | Type::Blob => {
                format!("({both_null}) OR DBMS_LOB.COMPARE({one}, {other}) = 0")
            }
            Type::Json => format!("({both_null}) OR JSON_EQUAL({one}, {other})"),
            Type::Boolean => format!("({both_null}) OR {one} = {other}"),
            // These cannot be compared, so they count as changed.
            Type::Long | Type::LongRaw | Type::Xml | Type::Vector | Type::Other => both_null,
            _ => format!("DECODE({one}, {other}, 1, 0) = 1"),
        }
    }

    /// The condition cannot stand in `ON`, since it names the columns that change (ORA-38104).
    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        let names = || columns.iter().map(|name| self.identifier(name));
        let staged: Vec<_> = names().map(|name| format!("s.{name}")).collect();
        let changes: Vec<_> = names().map(|name| format!("u.{name} = n.{name}")).collect();
        format!(
            "MERGE INTO {table} u USING (SELECT t.ROWID AS transload_rowid, {} FROM {table} t, {stage} s \
             WHERE {condition}) n ON (u.ROWID = n.transload_rowid) WHEN MATCHED THEN UPDATE SET {}",
            staged.join(", "),
            changes.join(", ")
        )
    }

    fn savepoint(&self) -> Option<Savepoint> {
        Some(Savepoint { set: "SAVEPOINT part", undo: "ROLLBACK TO SAVEPOINT part", release: None })
    }
}

/// What a statement does to the open transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Effect {
    Joins,
    /// It creates a private temporary table.
    Stages,
    /// It is a definition.
    Commits,
}

impl Effect {
    pub(super) fn of(lexicon: Lexicon, sql: &str) -> Self {
        let words: Vec<_> = lexicon.outer_words(sql).take(2).collect();
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["create", "private"] => Self::Stages,
            ["alter", "session" | "system"] => Self::Joins,
            ["create" | "alter" | "drop" | "truncate" | "rename" | "comment", ..]
            | ["grant" | "revoke" | "analyze" | "purge" | "flashback", ..] => Self::Commits,
            _ => Self::Joins,
        }
    }
}

/// A query with these quoted columns, as the driver reads it exactly.
///
/// The lengths of its LOBs come after its own columns, since the driver gives an empty one as NULL. JSON comes as
/// text, since the driver misplaces the values of a binary document that has relative offsets.
pub(super) fn readable(query: &str, columns: &[(String, Type)]) -> String {
    let has_json = columns.iter().any(|(_, kind)| *kind == Type::Json);
    if !has_json && !columns.iter().any(|(_, kind)| kind.is_lob()) {
        return query.to_owned();
    }
    let values = columns.iter().map(|(name, kind)| match kind {
        Type::Json => format!("JSON_SERIALIZE(q.{name} RETURNING CLOB) AS {name}"),
        _ => format!("q.{name}"),
    });
    // The name of an unnamed expression may be no identifier.
    let mut values = if has_json { values.collect() } else { vec!["q.*".to_owned()] };
    let lobs = columns.iter().filter(|(_, kind)| kind.is_lob()).zip(1..);
    values.extend(lobs.map(|((name, _), at)| format!("LENGTH(q.{name}) AS length_{at}")));
    format!("SELECT {} FROM ({query}\n) q", values.join(", "))
}

/// Moves an identity past the numbers in its column.
pub(super) fn restart(table: &str, column: &str, on_null: bool) -> String {
    let on_null = if on_null { " ON NULL" } else { "" };
    format!(
        "ALTER TABLE {table} MODIFY ({column} GENERATED BY DEFAULT{on_null} AS IDENTITY (START WITH LIMIT VALUE))"
    )
}
