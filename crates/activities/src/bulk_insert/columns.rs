//! Which source column fills which column of the table.

use schemars::JsonSchema;
use serde::Serialize;
use stores::{Column, Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(super) enum MatchedBy {
    Name,
    Position,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Matching {
    pub(super) by: MatchedBy,
    /// Pairs of a source column and a table column, by index. Generated columns are not in it.
    pub(super) pairs: Vec<(usize, usize)>,
}

impl Matching {
    /// The table's columns that nothing fills.
    pub(super) fn defaulted(&self, table: &[Column]) -> Vec<String> {
        let unfilled = |index: &usize| {
            !table[*index].generated && self.pairs.iter().all(|(_, to)| to != index)
        };
        (0..table.len()).filter(unfilled).map(|index| table[index].name.clone()).collect()
    }
}

/// Matches by name when every source column has a match. Otherwise by position, if no name speaks against that.
pub(super) fn match_columns(source: &[Column], table: &[Column]) -> Result<Matching> {
    let (by, mut pairs) = match by_name(source, table) {
        Some(pairs) => (MatchedBy::Name, pairs),
        None => (
            MatchedBy::Position,
            by_position(source, table).map_err(|why| refusal(&why, source, table))?,
        ),
    };
    pairs.retain(|(_, to)| !table[*to].generated);
    Ok(Matching { by, pairs })
}

/// The column of this name, else the one that differs only in case.
pub(super) fn find(columns: &[Column], name: &str) -> Option<usize> {
    let only = |same: &dyn Fn(&str) -> bool| {
        let mut found = (0..columns.len()).filter(|index| same(&columns[*index].name));
        found.next().filter(|_| found.next().is_none())
    };
    only(&|other| other == name).or_else(|| only(&|other| same_name(other, name)))
}

fn same_name(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

fn by_name(source: &[Column], table: &[Column]) -> Option<Vec<(usize, usize)>> {
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (from, column) in source.iter().enumerate() {
        let to =
            find(table, &column.name).filter(|to| pairs.iter().all(|(_, taken)| taken != to))?;
        pairs.push((from, to));
    }
    Some(pairs)
}

fn by_position(source: &[Column], table: &[Column]) -> Result<Vec<(usize, usize)>, String> {
    // The source may have a column for each generated one, or for none of them.
    let places: Vec<_> = (0..table.len())
        .filter(|to| source.len() == table.len() || !table[*to].generated)
        .collect();
    if places.len() != source.len() {
        return Err(format!(
            "the source has {} columns and the table {}",
            source.len(),
            places.len()
        ));
    }
    let fills_its_namesake = |name: &str| {
        source
            .iter()
            .zip(&places)
            .any(|(from, to)| same_name(&from.name, name) && same_name(&table[*to].name, name))
    };
    let shared =
        source.iter().filter(|from| table.iter().any(|to| same_name(&from.name, &to.name)));
    match shared.into_iter().find(|column| !fills_its_namesake(&column.name)) {
        Some(column) => Err(format!("{} is in another place in the table", column.name)),
        None => Ok(places.into_iter().enumerate().collect()),
    }
}

fn refusal(why: &str, source: &[Column], table: &[Column]) -> Error {
    let names = |columns: &[Column]| {
        columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ")
    };
    ErrorKind::InvalidInput.because(format!(
        "the columns match neither by name nor by position: {why}. The source has ({}); the table has ({})",
        names(source),
        names(table)
    ))
}
