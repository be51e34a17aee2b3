//! The tables that `Mask` must know: those of the subset, and those through which a rule can reach them.

use std::collections::HashSet;
use std::sync::Arc;

use stores::{ErrorKind, Result, Snapshot, Structure, TableName};

use super::graph::{Graph, virtual_key};
use super::rules::{Rules, at, describe};
use crate::subset::mask::{self, Cipher, Masks};

/// The tables of the subset keep their places.
pub(super) async fn plan(
    snapshot: &mut dyn Snapshot,
    graph: &Graph,
    mask: Option<&mask::Rules>,
    cipher: Option<Cipher>,
) -> Result<Arc<Masks>> {
    let mut tables: Vec<_> = graph.tables.iter().map(|table| table.structure.clone()).collect();
    let Some(mask) = mask else { return Ok(Masks::none(tables)) };
    let (mut named, mut open) = (Vec::new(), Vec::new());
    for (index, (name, column)) in mask.named().enumerate() {
        let table = describe(snapshot, &name).await.map_err(at("Mask.Columns", index))?;
        if table.is_view {
            let cause =
                format!("{} holds no rows of its own: name the table behind it", table.name);
            return Err(at("Mask.Columns", index)(ErrorKind::InvalidInput.because(cause)));
        }
        open.push((table.name.clone(), column.to_lowercase()));
        named.push(place_of(&tables, &table.name).unwrap_or_else(|| {
            tables.push(table);
            tables.len() - 1
        }));
    }
    let mut seen: HashSet<_> = open.iter().cloned().collect();
    while let Some((name, column)) = open.pop() {
        if place_of(&tables, &name).is_none() {
            tables.extend(snapshot.structure(&name).await?);
        }
        open.extend(tied(&graph.rules, &name, &column).filter(|next| seen.insert(next.clone())));
    }
    for table in &mut tables[graph.tables.len()..] {
        let keys = graph.rules.keys.iter().filter(|key| key.child == table.name);
        table.foreign_keys = keys.map(virtual_key).collect();
    }
    Masks::plan(mask, cipher, tables, &graph.rules.heirs, &named)
}

fn place_of(tables: &[Structure], name: &TableName) -> Option<usize> {
    tables.iter().position(|table| table.name == *name)
}

/// The columns that one key or inheritance ties to a column, all in lower case.
fn tied<'a>(
    rules: &'a Rules,
    table: &'a TableName,
    column: &'a str,
) -> impl Iterator<Item = (TableName, String)> + 'a {
    let keys = rules.keys.iter().filter(move |key| key.child == *table || key.parent == *table);
    let by_keys = keys.flat_map(|key| {
        let pairs = key.columns.iter().zip(&key.parent_columns);
        pairs.map(|(own, theirs)| [(&key.child, own.as_str()), (&key.parent, theirs.as_str())])
    });
    let by_heirs =
        rules.heirs.iter().map(move |(ancestor, heir)| [(ancestor, column), (heir, column)]);
    by_keys
        .chain(by_heirs)
        .map(|ends| ends.map(|(table, column)| (table.clone(), column.to_lowercase())))
        .filter(move |ends| ends.iter().any(|end| end.0 == *table && end.1 == column))
        .flatten()
}
