//! Quoting, so that users' names and values stay names and values.

use stores::TableName;

pub(crate) use postgres_protocol::escape::escape_identifier as identifier;

/// A string literal on one line, whatever the server's `standard_conforming_strings`.
pub fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''").replace('\n', r"\n"))
}

pub(crate) fn table(name: &TableName) -> String {
    match &name.schema {
        Some(schema) => format!("{}.{}", identifier(schema), identifier(&name.table)),
        None => identifier(&name.table),
    }
}

/// Joins with commas.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}
