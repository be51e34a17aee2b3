//! Creating tables and columns with the types that the source declares.

use stores::{ErrorKind, NewColumn, Result, Rival, TableName};
use tokio_postgres::types::Type;

use super::once;
use super::target::Target;
use crate::connection::Connection;
use crate::dialect::MAX_NAME_BYTES;
use crate::quote::{self, identifier, list};
use crate::{ENGINE, batches, catalog};

pub(super) async fn create_table(
    connection: &mut Connection,
    name: &TableName,
    columns: &[NewColumn],
    keys: &[String],
) -> Result<Vec<String>> {
    let mut name = name.clone();
    check_length(&name.table)?;
    if let Some(schema) = &mut name.schema {
        *schema = ensure_schema(connection, schema).await?;
    }
    let (mut parts, notes) = definitions(connection, columns).await?;
    if !keys.is_empty() {
        parts.push(format!("PRIMARY KEY ({})", list(keys.iter().map(|key| identifier(key)))));
    }
    connection.execute(&format!("CREATE TABLE {} ({})", quote::table(&name), list(parts))).await?;
    Ok(notes)
}

pub(super) async fn add_columns(
    connection: &mut Connection,
    target: &Target,
    columns: &[NewColumn],
) -> Result<Vec<String>> {
    let (parts, notes) = definitions(connection, columns).await?;
    let additions = list(parts.iter().map(|part| format!("ADD COLUMN {part}")));
    connection.execute(&format!("ALTER TABLE {} {additions}", target.sql)).await?;
    Ok(notes)
}

/// Gives the schema's name as the catalog spells it.
pub(super) async fn ensure_schema(connection: &mut Connection, schema: &str) -> Result<String> {
    check_length(schema)?;
    for claimed in [false, true] {
        if let Some(found) = catalog::schema(connection, Some(schema)).await? {
            return Ok(found);
        }
        if !claimed {
            once::claim(connection, &format!("schema {}", schema.to_lowercase()), Rival::Await)
                .await?;
        }
    }
    connection.execute(&format!("CREATE SCHEMA {}", identifier(schema))).await?;
    Ok(schema.to_owned())
}

/// Each column's definition, and a note for each whose type this database lacks.
async fn definitions(
    connection: &mut Connection,
    columns: &[NewColumn],
) -> Result<(Vec<String>, Vec<String>)> {
    // to_regtype also refuses text that is more than a type's name.
    let sql =
        "SELECT EXISTS (SELECT FROM pg_type WHERE oid = to_regtype(declared) AND typtype <> 'p')
               FROM unnest($1) WITH ORDINALITY types(declared, place) ORDER BY place";
    let declared: Vec<_> = columns.iter().map(own_type).collect();
    let known = connection.query(sql, &[(&declared, Type::TEXT_ARRAY)]).await?;
    let (mut definitions, mut notes) = (Vec::new(), Vec::new());
    for ((NewColumn { name, logical, .. }, declared), known) in
        columns.iter().zip(declared).zip(known)
    {
        check_length(name)?;
        let data_type = match declared {
            None => batches::type_for(logical),
            Some(declared) if known.get(0) => declared.to_owned(),
            Some(declared) => {
                notes.push(format!(
                    "Column {name} was created as text: the database has no type {declared}."
                ));
                "text".to_owned()
            }
        };
        definitions.push(format!("{} {data_type}", identifier(name)));
    }
    Ok((definitions, notes))
}

/// The declared type, if it is PostgreSQL's. A comment in it would pass `to_regtype` and hide the rest of a statement.
fn own_type(column: &NewColumn) -> Option<&str> {
    let declared = column.declared.as_ref().filter(|declared| declared.engine == ENGINE)?;
    Some(declared.name.as_str()).filter(|name| !name.contains("--") && !name.contains("/*"))
}

fn check_length(name: &str) -> Result<()> {
    match name.len() {
        ..=MAX_NAME_BYTES => Ok(()),
        bytes => Err(ErrorKind::InvalidInput.because(format!(
            "the name {name} has {bytes} bytes, and PostgreSQL allows {MAX_NAME_BYTES}"
        ))),
    }
}
