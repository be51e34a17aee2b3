//! Getting the destination ready: locked, created or extended, and matched with the source.

use stores::{
    Access, ErrorKind, Load, Mode, NewColumn, Result, Rival, Source, Table, TableName, Transaction,
};

use super::columns::{self, Matching};
use super::input::{Columns, Destination, ReplaceBy};
use super::output::Output;

fn access(to: &Destination) -> Access {
    if to.truncate_first {
        Access::Replace
    } else if to.merge_keys.is_some() || to.add_columns {
        Access::InTurn
    } else {
        Access::Append
    }
}

/// Locks the table. `None` means that it is ours to create.
pub(super) async fn lock(
    transaction: &mut dyn Transaction,
    name: &TableName,
    to: &Destination,
) -> Result<Option<Table>> {
    match transaction.table(name, access(to)).await? {
        Some(table) => Ok(Some(table)),
        None if to.create_table => {
            transaction.prepare_to_create().await?;
            // Another load may be creating it at this moment.
            transaction.claim(&format!("create {name}").to_lowercase(), Rival::Await).await?;
            transaction.table(name, access(to)).await
        }
        None => Err(transaction.missing(name)),
    }
}

/// Creates what is missing and may be created, and plans the load. Says in the output what it chose.
pub(super) async fn plan(
    transaction: &mut dyn Transaction,
    source: &mut dyn Source,
    (name, found): (&TableName, Option<Table>),
    to: &Destination,
    output: &mut Output,
) -> Result<Load> {
    let keys = to.merge_keys.as_deref().unwrap_or_default();
    if let (Some(table), None) = (&found, &to.columns) {
        source.take_names(&table.columns);
    }
    let new = match &found {
        Some(table) if to.add_columns => new_columns(source, &table.columns, to).await?,
        Some(_) => Vec::new(),
        None => new_columns(source, &[], to).await?,
    };
    let table = match found {
        Some(table) if new.is_empty() => table,
        Some(table) => {
            let names: Vec<_> = new.iter().map(|column| column.name.as_str()).collect();
            output.notes.push(format!("Added the columns {}.", names.join(", ")));
            output.notes.extend(transaction.add_columns(&table, &new, source).await?);
            transaction.table(name, access(to)).await?.ok_or_else(|| name.missing())?
        }
        None => {
            let key = |key: &String| {
                Ok(new[columns::require(&new, key, "MergeKeys", "source")?].name.clone())
            };
            let keys = keys.iter().map(key).collect::<Result<Vec<_>>>()?;
            output.notes.push(format!("Created the table {name}."));
            output.notes.extend(transaction.create_table(name, &new, &keys).await?);
            transaction.table(name, access(to)).await?.ok_or_else(|| name.missing())?
        }
    };

    let matching = matching(source, &table, to, output)?;
    output.matched_by = matching.by.to_owned();
    output.defaulted_columns = matching.defaulted(&table.columns);
    let mode = if to.truncate_first {
        Mode::Replace { by_delete: to.replace_by == Some(ReplaceBy::Delete) }
    } else if keys.is_empty() {
        Mode::Append
    } else {
        Mode::Merge {
            keys: merge_keys(keys, &table, &matching)?,
            delete_missing: to.delete_missing,
        }
    };
    Ok(Load::new(table, matching.pairs, mode))
}

fn matching(
    source: &dyn Source,
    table: &Table,
    to: &Destination,
    output: &mut Output,
) -> Result<Matching> {
    if to.ignore_extra_columns {
        let (matching, extra) = Matching::of_shared(source.columns(), &table.columns)?;
        if !extra.is_empty() {
            output.notes.push(format!("Left out the columns {}.", extra.join(", ")));
        }
        return Ok(matching);
    }
    let names_only = to.add_columns || to.merge_keys.is_some() || !source.allows_position();
    let found = Matching::find(source.columns(), &table.columns, to.columns.as_ref(), names_only);
    found.map_err(|error| match to.columns {
        Some(_) => error,
        None => error.and(
            "Make the names agree or give Columns. \
             For columns that the table lacks, set AddColumns or IgnoreExtraColumns",
        ),
    })
}

/// The columns that the load wants to fill and the table lacks.
async fn new_columns(
    source: &mut dyn Source,
    present: &[stores::Column],
    to: &Destination,
) -> Result<Vec<NewColumn>> {
    let mut wanted = match &to.columns {
        Some(Columns::Map(map)) => columns::mapped(source.columns(), map)?,
        _ => source.columns().iter().map(|column| column.name.clone()).enumerate().collect(),
    };
    wanted.retain(|(_, name)| !present.iter().any(|column| columns::same_name(&column.name, name)));
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let types = source.declared_types().await?;
    Ok(wanted
        .into_iter()
        .map(|(from, name)| NewColumn {
            name,
            logical: source.columns()[from].logical.clone(),
            declared: types[from].clone(),
        })
        .collect())
}

fn merge_keys(names: &[String], table: &Table, matching: &Matching) -> Result<Vec<usize>> {
    let mut keys = Vec::new();
    for name in names {
        let key = columns::require(&table.columns, name, "MergeKeys", "table")?;
        if !matching.fills(key) {
            return Err(ErrorKind::InvalidInput
                .because(format!("MergeKeys: the source does not fill {name}")));
        }
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Ok(keys)
}
