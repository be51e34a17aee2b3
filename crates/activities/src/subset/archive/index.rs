//! What both kinds of archive store about their tables. Version 1 never changes.

use std::collections::HashSet;

use rows::LogicalType;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stores::{Error, ErrorKind, Result, Structure};

use super::ArchivedTable;

const KIND: &str = "transload-subset";
const VERSION: u32 = 1;
pub(super) const MAX_BYTES: usize = 128 * 1024 * 1024;

/// A table, and where its kind of archive has the rows.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry<S> {
    pub(super) structure: Structure,
    pub(super) rows: u64,
    pub(super) stored: S,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    kind: String,
    version: u32,
    archive: T,
}

pub(super) fn damaged(why: impl std::fmt::Display) -> Error {
    ErrorKind::BadData.because(format!("it is damaged: {why}"))
}

pub(super) fn write(archive: &impl Serialize) -> Result<String> {
    let versioned = Versioned { kind: KIND.to_owned(), version: VERSION, archive };
    let json = serde_json::to_string_pretty(&versioned)
        .map_err(|error| ErrorKind::Unhandled.because(error.to_string()))?;
    // Encryption adds a little.
    match json.len() < MAX_BYTES - MAX_BYTES / 128 {
        true => Ok(json + "\n"),
        false => {
            Err(ErrorKind::InvalidInput
                .because("the structure of its tables takes more than 127 MiB"))
        }
    }
}

/// `name` is what the user finds it under.
pub(super) fn read<T: DeserializeOwned>(json: &[u8], name: &str) -> Result<T> {
    let unreadable = |error| damaged(format_args!("{name} cannot be read ({error})"));
    let head: Versioned<Option<serde::de::IgnoredAny>> =
        serde_json::from_slice(json).map_err(unreadable)?;
    if head.kind != KIND || head.version == 0 {
        return Err(damaged(format_args!("{name} is not the index of a subset")));
    }
    if head.version > VERSION {
        return Err(ErrorKind::InvalidInput.because(format!(
            "it has version {}, so a newer Transload wrote it. This one reads version {VERSION}: upgrade it",
            head.version
        )));
    }
    serde_json::from_slice(json).map(|whole: Versioned<T>| whole.archive).map_err(unreadable)
}

/// Parts the tables from their places, and refuses structures that no catalog gives.
pub(super) fn split<S>(entries: Vec<Entry<S>>) -> Result<(Vec<ArchivedTable>, Vec<S>)> {
    let mut by_name = std::collections::HashMap::new();
    for Entry { structure, .. } in &entries {
        if by_name.insert(&structure.name, structure).is_some() {
            return Err(damaged(format_args!("it has the table {} twice", structure.name)));
        }
    }
    for Entry { structure: table, .. } in &entries {
        let indexed = table.primary_key.iter().chain(&table.indexes).flat_map(|key| &key.columns);
        let keys_fit = table.foreign_keys.iter().all(|key| {
            !key.columns.is_empty()
                && key.columns.len() == key.parent_columns.len()
                && has_all(table, &key.columns)
                && by_name
                    .get(&key.parent)
                    .is_none_or(|parent| has_all(parent, &key.parent_columns))
        });
        let names: HashSet<_> = table.columns.iter().map(|column| &column.name).collect();
        let faults = [
            (names.len() < table.columns.len(), "a column twice"),
            (
                !table.columns.iter().all(|column| is_possible(&column.logical)),
                "an impossible type",
            ),
            (!has_all(table, indexed.map(|column| &column.name)), "an index on a missing column"),
            (!keys_fit, "a foreign key on missing columns"),
        ];
        if let Some((_, fault)) = faults.iter().find(|(found, _)| *found) {
            return Err(damaged(format_args!("the table {} has {fault}", table.name)));
        }
    }
    let part = |Entry { structure, rows, stored }| (ArchivedTable { structure, rows }, stored);
    Ok(entries.into_iter().map(part).unzip())
}

fn has_all<'a>(table: &Structure, names: impl IntoIterator<Item = &'a String>) -> bool {
    names.into_iter().all(|name| table.columns.iter().any(|column| column.name == *name))
}

fn is_possible(logical: &LogicalType) -> bool {
    use LogicalType as T;
    match logical {
        T::Decimal { precision, scale } => {
            T::decimal((*precision).into(), (*scale).into()) == *logical
        }
        T::Time { precision } | T::Timestamp { precision } | T::Instant { precision } => {
            *precision <= 6
        }
        T::Array(inner) | T::Range(inner) | T::Multirange(inner) => is_possible(inner),
        T::Composite(fields) => fields.iter().all(|(_, field)| is_possible(field)),
        _ => true,
    }
}
