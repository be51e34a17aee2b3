//! Types that another engine needs for counters, and for columns that refer to others.

use std::collections::HashMap;

use rows::LogicalType;
use stores::{Dialect, Filling, Structure, TableName};

/// Columns may refer to each other in a circle.
const LONGEST_CHAIN: usize = 32;

/// A table on its way into another engine.
pub(crate) struct NewTable<'a> {
    /// It still has the source's names.
    pub(crate) table: &'a mut Structure,
    /// The name that it gets.
    pub(crate) name: &'a TableName,
    /// Whether it gets its foreign keys.
    pub(crate) has_keys: bool,
    pub(crate) notes: &'a mut Vec<String>,
}

pub(crate) fn adapt(dialect: &dyn Dialect, mut tables: Vec<NewTable>) {
    let_count(&mut tables);
    match_types(dialect, &mut tables);
}

/// Makes a counter of a decimal type a `bigint`, since only integers can count everywhere.
///
/// MySQL's `SERIAL` is such a one. A counter that has left that range has no `next`.
fn let_count(tables: &mut [NewTable]) {
    for new in tables {
        for column in &mut new.table.columns {
            let counts = matches!(column.filling, Some(Filling::Counter { next: Some(_), .. }));
            if counts && matches!(column.logical, LogicalType::Decimal { scale: 0, .. }) {
                column.logical = LogicalType::Int64;
                let (table, name) = (new.name, &column.name);
                new.notes.push(format!(
                    "{table}: column {name} is a 64-bit integer, so that it can count."
                ));
            }
        }
    }
}

/// Gives a new column the type of the key that it refers to, which holds all its values.
///
/// One engine lets an `integer` refer to a `bigint`, or text to a number, and the next does not.
fn match_types(dialect: &dyn Dialect, all: &mut [NewTable]) {
    let tables: HashMap<_, _> =
        all.iter().map(|new| (new.table.name.to_string(), new.table.clone())).collect();
    for new in all.iter_mut().filter(|new| new.has_keys) {
        let table = &mut *new.table;
        for place in 0..table.columns.len() {
            let Some(key) = key_type(&tables, table, &table.columns[place].name).cloned() else {
                continue;
            };
            let column = &mut table.columns[place];
            let [own, sql] =
                [&column.logical, &key].map(|kind| dialect.column_type(kind, true).sql);
            if own != sql && !(column.logical.is_text() && key.is_text()) {
                new.notes.push(format!(
                    "{}: column {} is {sql}, like the key that it refers to.",
                    new.name, column.name
                ));
                column.logical = key;
            }
        }
    }
}

/// The type at the end of the foreign keys that lead on from a column.
fn key_type<'a>(
    tables: &'a HashMap<String, Structure>,
    table: &'a Structure,
    column: &'a str,
) -> Option<&'a LogicalType> {
    let parent = |(table, column): &(&'a Structure, &'a str)| {
        table.foreign_keys.iter().find_map(|key| {
            let place = key.columns.iter().position(|name| name == column)?;
            Some((tables.get(&key.parent.to_string())?, key.parent_columns.get(place)?.as_str()))
        })
    };
    let chain = std::iter::successors(parent(&(table, column)), parent);
    let (table, name) = chain.take(LONGEST_CHAIN).last()?;
    table.columns.iter().find(|column| column.name == name).map(|column| &column.logical)
}
