//! Inserts and deletes of rows that are already in memory.

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use rows::{Batch, TextReader};
use stores::{
    ChunkStream, Column, Dialect, Error, ErrorKind, Load, Mode, Progress, Result, Source, Table,
    TableWriter, Transaction, Wanted,
};

use super::targets::Target;

/// The most values in one `IN`, which is Oracle's limit.
pub(super) const LIST_ITEMS: usize = 1000;

/// Stands for the source of a load whose rows are handed to its writer.
struct Handed;

#[async_trait]
impl Source for Handed {
    fn columns(&self) -> &[Column] {
        &[]
    }

    async fn read<'a>(&'a mut self, _: &[Wanted], _: &'a Progress) -> Result<ChunkStream<'a>> {
        Ok(stream::empty().boxed())
    }
}

pub(super) fn load(table: &Table, columns: &[usize], mode: Mode) -> Load {
    Load::new(table.clone(), columns.iter().copied().enumerate().collect(), mode)
}

pub(super) async fn writer<'a>(
    transaction: &'a mut dyn Transaction,
    load: &'a Load,
) -> Result<Box<dyn TableWriter + 'a>> {
    transaction.writer(load, &mut Handed).await
}

pub(super) async fn append(
    transaction: &mut dyn Transaction,
    table: &Table,
    columns: &[usize],
    batches: Vec<Batch>,
) -> Result<()> {
    let load = load(table, columns, Mode::Append);
    let mut writer = writer(transaction, &load).await?;
    for batch in batches {
        writer.write(batch).await?;
    }
    writer.finish().await.map(drop)
}

/// The ids in the type of their column. One that does not fit it has no rows.
fn typed(target: &Target, ids: &[&str]) -> Batch {
    let mut column = TextReader::new(&target.id_column().logical, ids.len(), 0);
    let rows = ids.iter().filter(|id| column.push(id).is_ok()).count();
    Batch::new(rows, [column.finish()])
}

/// Deletes the rows of these documents through the engine's bulk path, and gives their number.
pub(super) async fn delete_staged(
    transaction: &mut dyn Transaction,
    target: &Target,
    ids: &[&str],
) -> Result<u64> {
    let load = load(&target.table, &[target.id], Mode::Delete { keys: vec![target.id] });
    let deleted = async {
        let mut writer = writer(transaction, &load).await?;
        writer.write(typed(target, ids)).await?;
        writer.finish().await
    };
    deleted.await.map(|loaded| loaded.deleted).map_err(without_advice)
}

/// The same with the ids as literals.
pub(super) async fn delete_listed(
    transaction: &mut dyn Transaction,
    target: &Target,
    ids: &[&str],
    hint: &str,
) -> Result<u64> {
    let mut rows = 0;
    for condition in conditions(&*transaction.dialect(), target, ids)? {
        let deleted = transaction.delete(&target.table, &condition, hint).await;
        rows += deleted.map_err(without_advice)?;
    }
    Ok(rows)
}

/// The number of rows that have these ids.
pub(super) async fn count(
    transaction: &mut dyn Transaction,
    target: &Target,
    ids: &[&str],
) -> Result<u64> {
    let (dialect, mut rows) = (transaction.dialect(), 0);
    let table = dialect.table(&target.table.name);
    for condition in conditions(&*dialect, target, ids)? {
        rows += transaction.execute(&format!("SELECT 1 FROM {table} t WHERE {condition}")).await?;
    }
    Ok(rows)
}

/// The stores advise on the keys of a load, which a task does not have.
fn without_advice(error: Error) -> Error {
    match error.to_string().split_once(". Use MergeKeys") {
        Some((cause, _)) => ErrorKind::QueryFailed.because(cause),
        None => error,
    }
}

/// A condition on the rows `t` for each list of ids. None is ever NULL, so each can be negated.
fn conditions(dialect: &dyn Dialect, target: &Target, ids: &[&str]) -> Result<Vec<String>> {
    let (ids, column) = (typed(target, ids), target.id_column());
    let spelled = (0..ids.len()).filter_map(|row| ids.text(row, 0));
    let literals = spelled.map(|id| dialect.literal(&id, &column.logical));
    let (literals, name) =
        (literals.collect::<Result<Vec<_>>>()?, dialect.identifier(&column.name));
    let among =
        |list: &[String]| format!("t.{name} IS NOT NULL AND t.{name} IN ({})", list.join(", "));
    Ok(literals.chunks(LIST_ITEMS).map(among).collect())
}
