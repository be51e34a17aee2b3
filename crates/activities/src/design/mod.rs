//! Making the structure of a table fit the database that is to get a copy.

pub(crate) mod key_types;
mod names;

use std::collections::BTreeSet;

use stores::{Dialect, Index, Structure};

pub(crate) use self::names::Namespace;

/// Some engines give every primary key the same name, or none.
pub(crate) fn named_key(table: &str, key: &Index) -> Index {
    match key.name.as_str() {
        "" | "PRIMARY" => Index { name: format!("{table}_pkey"), ..key.clone() },
        _ => key.clone(),
    }
}

/// Whether a foreign key can rest on these columns.
pub(crate) fn has_unique_key(table: &Structure, columns: &[String]) -> bool {
    let lower = |names: &mut dyn Iterator<Item = &String>| {
        names.map(|name| name.to_lowercase()).collect::<BTreeSet<_>>()
    };
    let is_key = |index: &Index| {
        index.unique
            && index.special.is_none()
            && lower(&mut index.columns.iter().map(|column| &column.name))
                == lower(&mut columns.iter())
    };
    table.indexes.iter().chain(&table.primary_key).any(is_key)
}

/// Changes each mention of one of its own columns, but for those in SQL.
pub(crate) fn rename_columns(table: &mut Structure, rename: impl FnMut(&mut String)) {
    let indexes = table.indexes.iter_mut().chain(&mut table.primary_key);
    (table.columns.iter_mut().map(|column| &mut column.name))
        .chain(indexes.flat_map(|index| &mut index.columns).map(|column| &mut column.name))
        .chain(table.foreign_keys.iter_mut().flat_map(|key| &mut key.columns))
        .for_each(rename);
}

/// Gives a note for each name that had to change. No name is taken in `empty`.
pub(crate) fn rename_keys(
    dialect: &dyn Dialect,
    empty: &Namespace,
    in_schema: &mut Namespace,
    table: &mut Structure,
) -> Vec<String> {
    let owner = &table.name.table;
    table.primary_key = table.primary_key.as_ref().map(|key| named_key(owner, key));
    let (mut indexes, mut constraints) = (empty.clone(), empty.clone());
    // MySQL keeps this name for itself.
    indexes.reserve("primary");
    let constraint_names = (table.foreign_keys.iter_mut().map(|key| &mut key.name))
        .chain(table.checks.iter_mut().map(|check| &mut check.name));
    let mut notes = Vec::new();
    let mut rename = |kind: &str, name: &mut String, names: &mut Namespace| {
        let new = names.take_for(owner, if name.is_empty() { kind } else { name });
        if new != *name && !name.is_empty() {
            notes.push(format!("{}: {kind} {name} is called {new}.", table.name));
        }
        *name = new;
    };
    for Index { name, unique, .. } in table.primary_key.iter_mut().chain(&mut table.indexes) {
        rename(
            "index",
            name,
            if dialect.names_indexes_by_table() { &mut indexes } else { in_schema },
        );
        if *unique {
            constraints.reserve(name);
        }
    }
    for name in constraint_names {
        rename(
            "constraint",
            name,
            if dialect.names_constraints_by_table() { &mut constraints } else { in_schema },
        );
    }
    notes
}
