//! Tables as SQLite's pragmas describe them.

use rows::{LogicalType, TextReader};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use stores::walk::Reference;
use stores::{
    ColumnStructure, Deferral, Dialect, ErrorKind, Filling, ForeignKey, Index, IndexColumn,
    Reaction, Result, Structure, TableName,
};

use super::definition::{self, Definition};
use super::fault::Worded;
use super::read;
use super::syntax::{ENGINE, SqliteSyntax, string};
use crate::engine::{Beneath, Field, Triggers};

/// What a table's structure says of `ON CONFLICT IGNORE` and `REPLACE`.
pub(super) const HIDES_CONFLICTS: &str = "its ON CONFLICT clauses";

/// A database file, by whichever driver it is open.
pub(crate) trait Pragmas {
    /// The rows of a query, with NULL as empty text.
    fn texts(&self, sql: &str) -> Result<Vec<Vec<String>>>;
}

impl Pragmas for Connection {
    fn texts(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        let text = |value: ValueRef| match value {
            ValueRef::Integer(whole) => whole.to_string(),
            ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned(),
            _ => String::new(),
        };
        let mut statement = self.prepare(sql).worded()?;
        let (width, mut texts) = (statement.column_count(), Vec::new());
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().worded()? {
            texts.push(
                (0..width)
                    .map(|at| row.get_ref(at).map(text))
                    .collect::<Result<_, _>>()
                    .worded()?,
            );
        }
        Ok(texts)
    }
}

/// The rows of a query that has a name for `?1`.
fn list<const N: usize>(db: &impl Pragmas, sql: &str, name: &str) -> Result<Vec<[String; N]>> {
    let rows = db.texts(&sql.replace("?1", &string(name)))?;
    Ok(rows.into_iter().map(|row| row.try_into().expect("the query has so many columns")).collect())
}

fn names(db: &impl Pragmas, sql: &str, name: &str) -> Result<Vec<String>> {
    Ok(list::<1>(db, sql, name)?.concat())
}

fn named(table: String) -> TableName {
    TableName { schema: None, table }
}

pub(crate) fn check_schema(schema: Option<&str>) -> Result<()> {
    match schema.filter(|schema| !schema.eq_ignore_ascii_case("main")) {
        Some(schema) => Err(ErrorKind::InvalidInput
            .because(format!("SQLite has no schema {schema}: leave out SchemaName"))),
        None => Ok(()),
    }
}

/// Without SQLite's own tables, and those in which a virtual table keeps its data.
pub(crate) fn tables(db: &impl Pragmas) -> Result<Vec<TableName>> {
    let sql = "SELECT name FROM pragma_table_list WHERE schema = ?1 AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY 1";
    Ok(names(db, sql, "main")?.into_iter().map(named).collect())
}

/// The statement that created a table, a view or an index. SQLite's own indexes have none.
fn creation(db: &impl Pragmas, name: &str) -> Result<String> {
    Ok(names(
        db,
        "SELECT ifnull(sql, '') FROM sqlite_schema WHERE name = ?1 AND type <> 'trigger'",
        name,
    )?
    .concat())
}

pub(super) fn structure(db: &Connection, name: &TableName) -> Result<Structure> {
    let all = format!("SELECT * FROM main.{}", SqliteSyntax.identifier(&name.table));
    describe(db, name, || read::describe(db, &all))
}

/// Describes a table, given the columns that a query on it has.
pub(crate) fn describe(
    db: &impl Pragmas,
    name: &TableName,
    fields: impl FnOnce() -> Result<Vec<Field>>,
) -> Result<Structure> {
    let table = name.table.as_str();
    let kind =
        names(db, "SELECT type FROM pragma_table_list(?1) WHERE schema = 'main'", table)?.pop();
    let kind = kind.ok_or_else(|| name.missing())?;
    let sql = if kind == "table" { creation(db, table)? } else { String::new() };
    let definition = Definition::parse(&sql);
    let mut columns = columns(db, table, &definition, fields()?)?;

    let (mut primary_key, indexes) = indexes(db, table, &columns)?;
    if let (None, [key]) = (&primary_key, &key_columns(db, table)?[..]) {
        // A key without an index is the row's own number.
        let next = Some(next_number(db, table, key)?);
        for column in columns.iter_mut().filter(|column| column.name == *key) {
            (column.nullable, column.filling) =
                (false, Some(Filling::Counter { next, always: false }));
        }
        let columns = vec![IndexColumn { name: key.clone(), descending: false }];
        primary_key = Some(Index {
            name: format!("{table}_pkey"),
            unique: true,
            columns,
            constraint: None,
            special: None,
        });
    }
    let triggers = "SELECT 'trigger ' || name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE";
    let mut left_out = names(db, triggers, table)?;
    left_out.extend(definition.hides_conflicts().then(|| HIDES_CONFLICTS.to_owned()));
    left_out.extend((kind == "virtual").then(|| "the module of a virtual table".to_owned()));
    Ok(Structure {
        engine: ENGINE.to_owned(),
        name: name.clone(),
        is_view: kind == "view",
        columns,
        primary_key,
        indexes,
        foreign_keys: foreign_keys(db, table, &definition.deferrals())?,
        checks: definition.checks(table),
        estimated_rows: None,
        left_out,
    })
}

fn columns(
    db: &impl Pragmas,
    table: &str,
    definition: &Definition,
    fields: Vec<Field>,
) -> Result<Vec<ColumnStructure>> {
    let sql = "SELECT name, type, \"notnull\", dflt_value, hidden FROM pragma_table_xinfo(?1, 'main') WHERE hidden <> 1 ORDER BY cid";
    let (rows, mut columns) = (list(db, sql, table)?, Vec::new());
    if rows.len() != fields.len() {
        return Err(
            ErrorKind::QueryFailed.because(format!("{table} was altered while it was described"))
        );
    }
    for (place, ([name, mut declared, required, sql, hidden], Field { logical, .. })) in
        rows.into_iter().zip(fields).enumerate()
    {
        declared.extend(definition.collation(place).map(|name| format!(" COLLATE {name}")));
        let filling = match hidden.as_str() {
            "0" if sql.is_empty() => None,
            "0" => default(sql, &logical),
            _ => Some(Filling::Generated(definition.generated(place).unwrap_or("NULL").to_owned())),
        };
        columns.push(ColumnStructure {
            name,
            logical,
            declared,
            nullable: required == "0",
            filling,
        });
    }
    Ok(columns)
}

pub(crate) fn default(sql: String, logical: &LogicalType) -> Option<Filling> {
    let quoted = sql.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let text = match (sql.to_lowercase().as_str(), quoted) {
        ("null", _) => return None,
        ("current_timestamp" | "current_date" | "datetime('now')" | "date('now')", _)
            if logical.has_date() =>
        {
            return Some(Filling::Now);
        }
        (_, Some(text)) if !text.replace("''", "").contains('\'') => text.replace("''", "'"),
        ("true" | "false", _) if *logical == LogicalType::Boolean => sql.clone(),
        _ if rows::Digits::parse(&sql).is_some() => sql.clone(),
        _ => return Some(Filling::Expression(sql)),
    };
    let mut reader = TextReader::new(logical, 1, 0);
    match reader.push(&text) {
        Ok(()) => reader.finish().get(0).map(|value| Filling::Constant(value.to_string())),
        Err(_) => Some(Filling::Expression(sql)),
    }
}

fn key_columns(db: &impl Pragmas, table: &str) -> Result<Vec<String>> {
    names(db, "SELECT name FROM pragma_table_info(?1, 'main') WHERE pk > 0 ORDER BY pk", table)
}

fn next_number(db: &impl Pragmas, table: &str, key: &str) -> Result<i64> {
    let sql = format!(
        "SELECT ifnull(max({}), 0) FROM main.{}",
        SqliteSyntax.identifier(key),
        SqliteSyntax.identifier(table)
    );
    let mut given = db.texts(&sql)?.concat();
    if !creation(db, "sqlite_sequence")?.is_empty() {
        given.extend(names(db, "SELECT seq FROM sqlite_sequence WHERE name = ?1", table)?);
    }
    let given = given.iter().filter_map(|number| number.parse::<i64>().ok());
    Ok(given.max().unwrap_or(0).saturating_add(1))
}

/// The primary key if it has an index, and the others.
fn indexes(
    db: &impl Pragmas,
    table: &str,
    all: &[ColumnStructure],
) -> Result<(Option<Index>, Vec<Index>)> {
    let (mut primary_key, mut indexes) = (None, Vec::new());
    let sql = "SELECT name, \"unique\", origin, partial FROM pragma_index_list(?1, 'main') ORDER BY seq DESC";
    for [name, unique, origin, partial] in list(db, sql, table)? {
        let (unique, partial) = (unique == "1", partial == "1");
        let sql =
            "SELECT name, desc, coll FROM pragma_index_xinfo(?1, 'main') WHERE key ORDER BY seqno";
        let parts = list::<3>(db, sql, &name)?;
        let has_own_collation = parts.iter().any(|[name, _, collation]| {
            let column = all.iter().find(|column| column.name == *name);
            let usual = column
                .and_then(|column| column.declared.rsplit_once(" COLLATE "))
                .map_or("BINARY", |(_, usual)| usual);
            !collation.eq_ignore_ascii_case(usual)
        });
        let columns = parts.into_iter().map(|[name, descending, _]| {
            (!name.is_empty()).then(|| IndexColumn { name, descending: descending == "1" })
        });
        let columns = columns.collect::<Option<Vec<_>>>().unwrap_or_default();
        let mut index = Index { name, unique, columns, constraint: None, special: None };
        match origin.as_str() {
            "pk" => primary_key = Some(Index { name: format!("{table}_pkey"), ..index }),
            "u" => {
                let columns: Vec<_> =
                    index.columns.iter().map(|column| column.name.as_str()).collect();
                indexes.push(Index { name: format!("{table}_{}_key", columns.join("_")), ..index });
            }
            _ => {
                if partial || has_own_collation || index.columns.is_empty() {
                    index.special = Some(definition::index_columns(&creation(db, &index.name)?));
                }
                indexes.push(index);
            }
        }
    }
    Ok((primary_key, indexes))
}

fn foreign_keys(db: &impl Pragmas, table: &str, deferrals: &[Deferral]) -> Result<Vec<ForeignKey>> {
    // A key names its parent and the columns in any case, or leaves the columns out. The last one written has id 0.
    let sql = "
        SELECT k.id, ifnull(p.name, k.\"table\"), k.\"from\",
               coalesce((SELECT name FROM pragma_table_xinfo(k.\"table\", 'main')
                         WHERE iif(k.\"to\" IS NULL, pk = k.seq + 1, name = k.\"to\" COLLATE NOCASE)), k.\"to\", 'rowid'),
               k.on_delete, k.on_update
        FROM pragma_foreign_key_list(?1, 'main') k
        LEFT JOIN sqlite_schema p ON p.type = 'table' AND p.name = k.\"table\" COLLATE NOCASE
        ORDER BY k.id DESC, k.seq";
    let parts = list::<6>(db, sql, table)?;
    let keys = parts.chunk_by(|one, other| one[0] == other[0]).enumerate().map(|(place, parts)| {
        let [_, parent, _, _, on_delete, on_update] = &parts[0];
        let (columns, parent_columns): (Vec<_>, _) =
            parts.iter().map(|part| (part[2].clone(), part[3].clone())).unzip();
        ForeignKey {
            name: format!("{table}_{}_fkey", columns.join("_")),
            columns,
            parent: named(parent.clone()),
            parent_columns,
            on_delete: reaction(on_delete),
            on_update: reaction(on_update),
            deferral: deferrals.get(place).copied().unwrap_or(Deferral::Never),
            is_virtual: false,
        }
    });
    Ok(keys.collect())
}

fn reaction(words: &str) -> Reaction {
    match words {
        "CASCADE" => Reaction::Cascade,
        "SET NULL" => Reaction::SetNull,
        "SET DEFAULT" => Reaction::SetDefault,
        "RESTRICT" => Reaction::Restrict,
        _ => Reaction::NoAction,
    }
}

/// None has a say while the store's `Foreign Keys` is off.
pub(crate) fn referrers(
    db: &impl Pragmas,
    name: &TableName,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let sql = "SELECT DISTINCT t.name FROM sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k, pragma_foreign_keys
               WHERE t.type = 'table' AND k.\"table\" = ?1 COLLATE NOCASE AND foreign_keys";
    let mut referrers = Vec::new();
    for child in names(db, sql, &name.table)? {
        let keys = foreign_keys(db, &child, &[])?.into_iter().filter(|key| key.parent == *name);
        referrers.extend(keys.map(|key| (named(child.clone()), key)));
    }
    Ok(referrers)
}

/// A view changes rows only through its triggers.
pub(super) fn beneath(view: &TableName) -> Beneath {
    Beneath {
        query: format!(
            "SELECT sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE",
            string(&view.table)
        ),
        tables: |rows| {
            let triggers = rows.into_iter().flatten().flatten();
            Some(triggers.flat_map(|sql| definition::deletes_from(&sql)).map(named).collect())
        },
    }
}

/// All foreign keys in the file. SQLite checks them only for a connection that asks it to.
pub(super) fn references(db: &Connection) -> Result<Vec<Reference>> {
    let mut references = Vec::new();
    for child in tables(db)? {
        references.extend(foreign_keys(db, &child.table, &[])?.into_iter().map(|key| Reference {
            name: key.name,
            child: child.clone(),
            columns: key.columns,
            parent: key.parent,
            parent_columns: key.parent_columns,
            has_period: false,
            is_proven: false,
            is_partial: false,
        }));
    }
    Ok(references)
}

pub(super) fn has_rowid(db: &Connection, table: &str) -> Result<bool> {
    let sql = "SELECT name FROM pragma_table_list(?1) WHERE schema = 'main' AND wr";
    Ok(names(db, sql, table)?.is_empty())
}

pub(super) fn delete_triggers(table: &TableName) -> Triggers {
    let listed = Triggers::listed(format!(
        "SELECT 'trigger ' || name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = {} COLLATE NOCASE",
        string(&table.table)
    ));
    Triggers { is_on_delete: Some(definition::is_on_delete), ..listed }
}
