//! Tables and keys, from ODBC's catalog functions. Their results are read by place, as ODBC lays them out.

use odbc_api::handles::{StatementImpl, StatementRef};
use odbc_api::{CursorImpl, Preallocated};
use stores::{
    ColumnStructure, Deferral, Filling, ForeignKey, Index, IndexColumn, Reaction, Result,
    Structure, TableName,
};

use super::driver::Rows;
use super::fetch;
use super::flavour::{self, Flavour, Kind};
use super::wire::Wire;
use crate::engine::Field;

const UNSEEN: &str = "its indexes and checks, if it has any";
/// Shared code takes what starts so for a trigger, and is then as careful as with one.
const UNSEEN_TRIGGERS: &str = "triggers, if it has any";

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

/// The tables of a schema that match a pattern, each with whether it is a view.
async fn list(wire: &Wire, schema: Option<&str>, name: &str) -> Result<Vec<(TableName, bool)>> {
    let name = name.to_owned();
    let rows = ask(wire, schema, false, move |statement, place| {
        statement.tables_cursor(&place.catalog, &pattern(&place.schema), &name, "")
    });
    let rows = rows
        .await?
        .into_iter()
        .filter(|row| !row[3].starts_with("SYSTEM") && !row[3].contains("TEMP"));
    let tables = rows.map(|row| (table_of(&row, wire.kind), row[3].contains("VIEW")));
    Ok(tables.filter(|(table, _)| schema.is_none() || table.schema.as_deref() == schema).collect())
}

pub(super) async fn tables(
    wire: &Wire,
    schema: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<TableName>> {
    let mut schemas = match (schema, wire.kind.default_schemas()) {
        _ if wire.kind == Kind::Sqlite => {
            crate::sqlite::catalog::check_schema(schema).map(|()| vec![None])?
        }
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
        let mut tables: Vec<_> =
            list(wire, schema.as_deref(), "%").await?.into_iter().map(|(table, _)| table).collect();
        tables.retain(|found| match name {
            Some(name) => found.table.to_lowercase() == name.to_lowercase(),
            None => !found.table.starts_with("sqlite_") && !flavour::is_ours(&found.table),
        });
        if !tables.is_empty() {
            return Ok(tables);
        }
    }
    Ok(Vec::new())
}

/// Describes a table, given the columns that a query on it has.
pub(super) async fn structure(
    wire: &Wire,
    flavour: &dyn Flavour,
    name: &TableName,
    fields: Vec<Field>,
) -> Result<Structure> {
    let (schema, table) = (name.schema.as_deref(), name.table.clone());
    let listed = list(wire, schema, &pattern(&table)).await?;
    let is_view = listed.into_iter().any(|(found, is_view)| is_view && found == *name);
    let details = match flavour.columns(name) {
        Some(sql) => wire.rows(&sql).await?,
        None => columns(wire, name).await?,
    };
    let column = |Field { name, logical, .. }: Field| {
        let found = details.iter().find(|row| row[0] == name).map(Vec::as_slice);
        let (declared, nullable, filling) = match found {
            Some([_, declared, nullable, sql, role]) => (
                declared.clone(),
                nullable != "NO",
                match role.as_str() {
                    "generated" => Some(Filling::Generated(sql.clone())),
                    "counter" | "always" => {
                        Some(Filling::Counter { next: None, always: role == "always" })
                    }
                    _ => flavour.filling(sql, role, &logical),
                },
            ),
            _ => (flavour.syntax().column_type(&logical, false).sql, true, None),
        };
        flavour.refine(ColumnStructure { name, logical, declared, nullable, filling })
    };
    let columns = fields.into_iter().map(column).collect();

    let mut key = ask(wire, schema, true, move |statement, place| {
        let [catalog, schema] = [&place.catalog, &place.schema]
            .map(|part| Some(part.as_str()).filter(|part| !part.is_empty()));
        statement.primary_keys_cursor(catalog, schema, &table)
    })
    .await?;
    key.sort_by_key(|row| row[4].parse::<u16>().ok());
    let primary_key = (!key.is_empty()).then(|| Index {
        name: format!("{}_pkey", name.table),
        unique: true,
        constraint: None,
        columns: key
            .iter()
            .map(|row| IndexColumn { name: row[3].clone(), descending: false })
            .collect(),
        special: None,
    });
    let foreign_keys = foreign_keys(wire, flavour, name, false).await?;
    let mut left_out = match flavour.triggers(name) {
        Some(sql) => {
            wire.rows(&sql).await?.concat().iter().map(|name| format!("trigger {name}")).collect()
        }
        None => vec![UNSEEN_TRIGGERS.to_owned()],
    };
    left_out.push(UNSEEN.to_owned());
    Ok(Structure {
        engine: flavour.syntax().engine().to_owned(),
        name: name.clone(),
        is_view,
        columns,
        primary_key,
        indexes: Vec::new(),
        foreign_keys: foreign_keys.into_iter().map(|(_, key)| key).collect(),
        checks: Vec::new(),
        estimated_rows: None,
        left_out,
    })
}

/// `SQLColumns`, in the shape of [`Flavour::columns`].
async fn columns(wire: &Wire, name: &TableName) -> Result<Rows> {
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

pub(super) async fn referrers(
    wire: &Wire,
    flavour: &dyn Flavour,
    name: &TableName,
) -> Result<Vec<(TableName, ForeignKey)>> {
    foreign_keys(wire, flavour, name, true).await
}

/// The keys that refer `to` a table or else from it, each with the table that has it.
async fn foreign_keys(
    wire: &Wire,
    flavour: &dyn Flavour,
    name: &TableName,
    to: bool,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let table = name.table.clone();
    let mut rows = match flavour.foreign_keys() {
        Some(sql) => wire.rows(sql).await?,
        None => {
            ask(wire, name.schema.as_deref(), !to, move |statement, Place { catalog, schema }| {
                match to {
                    true => statement.foreign_keys_cursor(catalog, schema, &table, "", "", ""),
                    false => statement.foreign_keys_cursor("", "", "", catalog, schema, &table),
                }
            })
            .await?
        }
    };
    rows.retain(|row| table_of(&row[if to { 0 } else { 4 }..], wire.kind) == *name);
    let key = |row: &Vec<String>| [&row[..3], &row[4..7], &row[11..12]].concat();
    rows.sort_by_key(|row| (key(row), row[8].parse::<u16>().ok()));
    let keys = rows.chunk_by(|one, other| key(one) == key(other)).map(|rows| {
        let first = &rows[0];
        let key = ForeignKey {
            name: first[11].clone(),
            columns: rows.iter().map(|row| row[7].clone()).collect(),
            parent: table_of(first, wire.kind),
            parent_columns: rows.iter().map(|row| row[3].clone()).collect(),
            on_update: reaction(&first[9]),
            on_delete: reaction(&first[10]),
            deferral: Deferral::Never,
            is_virtual: false,
        };
        (table_of(&first[4..], wire.kind), key)
    });
    Ok(keys.collect())
}

/// By ODBC's number or SQL's words.
fn reaction(rule: &str) -> Reaction {
    match rule {
        "0" | "CASCADE" => Reaction::Cascade,
        "1" | "RESTRICT" => Reaction::Restrict,
        "2" | "SET NULL" => Reaction::SetNull,
        "4" | "SET DEFAULT" => Reaction::SetDefault,
        _ => Reaction::NoAction,
    }
}
