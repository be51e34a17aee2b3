//! Tables and keys, from ODBC's catalog functions. Their results are read by place, as ODBC lays them out.

use odbc_api::handles::{StatementImpl, StatementRef};
use odbc_api::{CursorImpl, Preallocated};
use stores::{Deferral, ForeignKey, Index, IndexColumn, Reaction, Result, TableName};

use super::driver::Rows;
use super::fetch;
use super::flavour::{self, Kind};
use super::wire::Wire;
use crate::sqlite;

/// A schema as ODBC's functions take it. Empty text stands for any.
#[derive(Clone, Default)]
struct Place {
    catalog: String,
    schema: String,
}

type Statement<'a> = Preallocated<StatementImpl<'a>>;
type Opened<'a> = std::result::Result<CursorImpl<StatementRef<'a>>, odbc_api::Error>;

/// Calls a function. A driver that lacks an `optional` one gives no rows.
async fn ask(
    wire: &Wire,
    schema: Option<&str>,
    optional: bool,
    function: impl for<'a> FnOnce(&'a mut Statement, &Place) -> Opened<'a> + Send + 'static,
) -> Result<Rows> {
    let schema = schema.unwrap_or_default().to_owned();
    wire.call(false, move |driver| {
        let place = match driver.kind {
            Kind::MySql => Place { catalog: schema, schema: String::new() },
            Kind::SqlServer | Kind::Snowflake => {
                Place { catalog: driver.odbc().current_catalog()?, schema }
            }
            _ => Place { catalog: String::new(), schema },
        };
        let mut statement = driver.odbc().preallocate()?;
        match function(&mut statement, &place).map_err(super::fault::Fault::from) {
            Err(fault) if optional && ["IM001", "HYC00"].contains(&fault.state()) => {
                Ok(Rows::new())
            }
            cursor => fetch::texts(&mut cursor?, driver.kind),
        }
    })
    .await
}

/// A search pattern that matches at least this name. Drivers differ in how they escape.
fn pattern(name: &str) -> String {
    name.replace(['\\', '\''], "%")
}

/// The table in the catalog, schema and name that start a row.
fn table_of(row: &[String], kind: Kind) -> TableName {
    let schema = &row[if kind == Kind::MySql { 0 } else { 1 }];
    let schema = Some(schema.clone()).filter(|schema| !schema.is_empty() && kind != Kind::Sqlite);
    TableName { schema, table: row[2].clone() }
}

/// The tables of a schema that match a pattern, or all of them, each with its type.
async fn list(wire: &Wire, schema: Option<&str>, name: &str) -> Result<Vec<(TableName, String)>> {
    let rows = match schema.and_then(|schema| wire.kind.listing(schema)) {
        Some(sql) => wire.rows(&sql).await?,
        None => {
            let name = name.to_owned();
            let rows = ask(wire, schema, false, move |statement, place| {
                statement.tables_cursor(&place.catalog, &pattern(&place.schema), &name, "")
            });
            let is_users = |kind: &str| {
                !matches!(kind, "SYSTEM TABLE" | "SYSTEM VIEW") && !kind.contains("TEMP")
            };
            rows.await?.into_iter().filter(|row| is_users(&row[3])).collect()
        }
    };
    let tables = rows.iter().map(|row| (table_of(row, wire.kind), row[3].clone()));
    Ok(tables.filter(|(table, _)| schema.is_none() || table.schema.as_deref() == schema).collect())
}

pub(super) async fn is_view(wire: &Wire, name: &TableName) -> Result<bool> {
    let listed = list(wire, name.schema.as_deref(), &pattern(&name.table)).await?;
    Ok(listed.iter().any(|(found, kind)| found == name && kind.contains("VIEW")))
}

pub(super) async fn tables(
    wire: &Wire,
    schema: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<TableName>> {
    let is_wanted = |found: &TableName| match name {
        Some(name) => found.table.to_lowercase() == name.to_lowercase(),
        None => !flavour::is_ours(&found.table),
    };
    if wire.kind == Kind::Sqlite {
        sqlite::catalog::check_schema(schema)?;
        let tables = wire.call(false, |driver| Ok(sqlite::catalog::tables(driver)?)).await?;
        return Ok(tables.into_iter().filter(is_wanted).collect());
    }
    let mut schemas = match (schema, wire.kind.default_schemas()) {
        (Some(schema), _) => {
            [schema.to_owned(), schema.to_uppercase(), schema.to_lowercase()].map(Some).into()
        }
        (None, Some(sql)) => wire
            .rows(sql)
            .await?
            .into_iter()
            .flatten()
            .filter(|schema| !schema.is_empty())
            .map(Some)
            .collect(),
        (None, None) => vec![None],
    };
    schemas.dedup();
    for schema in schemas {
        let mut tables = list(wire, schema.as_deref(), "%").await?;
        // A partition's rows come with those of its table.
        tables.retain(|(found, kind)| is_wanted(found) && (name.is_some() || kind != "PARTITION"));
        if !tables.is_empty() {
            return Ok(tables.into_iter().map(|(table, _)| table).collect());
        }
    }
    Ok(Vec::new())
}

pub(super) async fn primary_key(wire: &Wire, name: &TableName) -> Result<Option<Index>> {
    let (schema, table) = (name.schema.as_deref(), name.table.clone());
    let mut key = ask(wire, schema, true, move |statement, place| {
        let [catalog, schema] = [&place.catalog, &place.schema]
            .map(|part| Some(part.as_str()).filter(|part| !part.is_empty()));
        statement.primary_keys_cursor(catalog, schema, &table)
    })
    .await?;
    key.sort_by_key(|row| row[4].parse::<u16>().ok());
    Ok((!key.is_empty()).then(|| Index {
        name: format!("{}_pkey", name.table),
        unique: true,
        constraint: None,
        columns: key
            .iter()
            .map(|row| IndexColumn { name: row[3].clone(), descending: false })
            .collect(),
        special: None,
    }))
}

/// `SQLColumns`, in the shape of [`Queries::columns`](super::structure::Queries::columns).
pub(super) async fn columns(wire: &Wire, name: &TableName) -> Result<Rows> {
    let table = pattern(&name.table);
    let rows = ask(wire, name.schema.as_deref(), false, move |statement, place| {
        statement.columns_cursor(&place.catalog, &pattern(&place.schema), &table, "%")
    });
    let rows = rows.await?.into_iter().filter(|row| table_of(row, wire.kind) == *name);
    let column = |row: Vec<String>| {
        let nullable = if row[10] == "0" { "NO" } else { "YES" };
        let default = row.get(12).cloned().unwrap_or_default();
        vec![row[3].clone(), row[5].clone(), nullable.to_owned(), default, String::new()]
    };
    Ok(rows.map(column).collect())
}

/// The keys that refer `to` a table or else from it, each with the table that has it.
pub(super) async fn foreign_keys(
    wire: &Wire,
    name: &TableName,
    to: bool,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let table = name.table.clone();
    let mut rows = ask(
        wire,
        name.schema.as_deref(),
        !to,
        move |statement, Place { catalog, schema }| match to {
            true => statement.foreign_keys_cursor(catalog, schema, &table, "", "", ""),
            false => statement.foreign_keys_cursor("", "", "", catalog, schema, &table),
        },
    )
    .await?;
    rows.retain(|row| table_of(&row[if to { 0 } else { 4 }..], wire.kind) == *name);
    Ok(keys_in(rows, wire.kind))
}

/// The keys in rows that have the shape of `SQLForeignKeys`.
pub(super) fn keys_in(mut rows: Rows, kind: Kind) -> Vec<(TableName, ForeignKey)> {
    let key = |row: &Vec<String>| [&row[..3], &row[4..7], &row[11..12]].concat();
    rows.sort_by_key(|row| (key(row), row[8].parse::<u16>().ok()));
    let keys = rows.chunk_by(|one, other| key(one) == key(other)).map(|rows| {
        let first = &rows[0];
        let key = ForeignKey {
            name: first[11].clone(),
            columns: rows.iter().map(|row| row[7].clone()).collect(),
            parent: table_of(first, kind),
            parent_columns: rows.iter().map(|row| row[3].clone()).collect(),
            on_update: reaction(&first[9]),
            on_delete: reaction(&first[10]),
            deferral: first.get(13).and_then(|code| deferral(code)).unwrap_or(Deferral::Never),
            is_virtual: false,
        };
        (table_of(&first[4..], kind), key)
    });
    keys.collect()
}

/// By ODBC's number.
fn reaction(code: &str) -> Reaction {
    match code {
        "0" => Reaction::Cascade,
        "1" => Reaction::Restrict,
        "2" => Reaction::SetNull,
        "4" => Reaction::SetDefault,
        _ => Reaction::NoAction,
    }
}

/// By ODBC's number.
pub(super) fn deferral(code: &str) -> Option<Deferral> {
    match code {
        "5" => Some(Deferral::ByDefault),
        "6" => Some(Deferral::OnRequest),
        "7" => Some(Deferral::Never),
        _ => None,
    }
}
