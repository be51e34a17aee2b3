//! All that there is to know about one index, as the statements that make it.

use stores::{Error, ErrorKind, Result};
use tokio_postgres::types::Type;

use crate::connection::Connection;
use crate::fault::Fault;
use crate::quote::{identifier, literal};

const COLUMNS: &str =
    "SELECT attname::text FROM pg_attribute WHERE attrelid = $1::regclass ORDER BY attnum";

/// An index, followed by those of its partitions. It holds no object id, so it equals that of an exact rebuild.
#[derive(PartialEq)]
pub(super) struct Definition(Vec<Part>);

/// One row of `definition.sql`, which explains the fields.
#[derive(PartialEq)]
struct Part {
    name: String,
    tablespace: String,
    creation: String,
    removal: String,
    columns: Vec<String>,
    annotations: Vec<String>,
    attachment: Option<String>,
    roles: Vec<String>,
    has_expressions: bool,
    catalog: String,
}

impl Definition {
    /// Reads the index of a quoted, qualified name.
    pub(super) async fn read(connection: &mut Connection, name: &str) -> Result<Self> {
        let rows = connection.query(include_str!("definition.sql"), &[(&name, Type::TEXT)]).await?;
        let parts = rows.iter().map(|row| Part {
            name: row.get("name"),
            tablespace: row.get("tablespace"),
            creation: row.get("creation"),
            removal: row.get("removal"),
            columns: row.get("columns"),
            annotations: row.get("annotations"),
            attachment: row.get("attachment"),
            roles: row.get("roles"),
            has_expressions: row.get("has_expressions"),
            catalog: row.get("catalog"),
        });
        Ok(Self(parts.collect()))
    }

    /// The statement that drops the index, with those of its partitions.
    pub(super) fn removal(&self) -> &str {
        self.0.first().map_or("", |top| &top.removal)
    }

    pub(super) fn has_expressions(&self) -> bool {
        self.0.iter().any(|part| part.has_expressions)
    }

    /// Builds the parts one by one and then joins them, so that each keeps its own name and properties.
    pub(super) async fn build(&self, connection: &mut Connection) -> Result<()> {
        for part in &self.0 {
            part.build(connection).await?;
        }
        let attachments = self.0.iter().flat_map(|part| &part.attachment);
        let roles = self.0.iter().flat_map(|part| &part.roles);
        run(connection, attachments.chain(roles)).await
    }
}

impl Part {
    async fn build(&self, connection: &mut Connection) -> Result<()> {
        let sql = format!(
            "SELECT set_config('default_tablespace', {}, true); {}",
            literal(&self.tablespace),
            self.creation
        );
        connection.wire.execute(&sql).await.map_err(|fault| self.failure(fault))?;
        let renames = self.renames(connection).await?;
        run(connection, renames.iter().chain(&self.annotations)).await
    }

    /// An index's columns keep the names that the table's had when it was first built.
    async fn renames(&self, connection: &mut Connection) -> Result<Vec<String>> {
        let built = connection.query(COLUMNS, &[(&self.name, Type::TEXT)]).await?;
        let rename = |from: &str, to: &str| {
            format!("ALTER TABLE {} RENAME {} TO {}", self.name, identifier(from), identifier(to))
        };
        // Two columns may have swapped names, so each goes by way of a spare one.
        let (mut away, mut back) = (Vec::new(), Vec::new());
        for (place, (row, wanted)) in built.iter().zip(&self.columns).enumerate() {
            let given: &str = row.get(0);
            if given != wanted {
                let spare = format!("transload renames {place}");
                away.push(rename(given, &spare));
                back.push(rename(&spare, wanted));
            }
        }
        Ok([away, back].concat())
    }

    fn failure(&self, fault: Fault) -> Error {
        // A value that an expression refuses, a duplicate key, or a key too large for the index.
        let is_data = matches!(fault.code().get(..2), Some("22" | "23" | "54"));
        let error = Error::from(fault).at(format_args!("index {}", self.name));
        if is_data { ErrorKind::BadData.because(error.to_string()) } else { error }
    }
}

async fn run(connection: &mut Connection, statements: impl Iterator<Item = &String>) -> Result<()> {
    let script: String = statements.map(|statement| format!("{statement};")).collect();
    if !script.is_empty() {
        connection.execute(&script).await?;
    }
    Ok(())
}
