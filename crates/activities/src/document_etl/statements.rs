//! Inserts and deletes of rows that are already in memory.

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use rows::{Batch, TextReader};
use stores::{
    ChunkStream, Column, Dialect, ErrorKind, Load, Mode, Progress, Result, Source, Table,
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
    Load { table: table.clone(), columns: columns.iter().copied().enumerate().collect(), mode }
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
    // The sinks advise on the keys of a load, which a task does not have.
    deleted.await.map(|loaded| loaded.deleted).map_err(|error| {
        match error.to_string().split_once(". Use MergeKeys") {
            Some((cause, _)) => ErrorKind::QueryFailed.because(cause),
            None => error,
        }
    })
}

/// Runs `DELETE` or `SELECT 1` on the rows of these documents, with the ids as literals, and gives their number.
pub(super) async fn on_listed(
    transaction: &mut dyn Transaction,
    (verb, ending): (&str, &str),
    target: &Target,
    ids: &[&str],
) -> Result<u64> {
    let dialect = transaction.dialect();
    let mut rows = 0;
    for some in ids.chunks(LIST_ITEMS) {
        if let Some(listed) = listed(&*dialect, target, some)? {
            rows += transaction.execute(&format!("{verb} {listed}{ending}")).await?;
        }
    }
    Ok(rows)
}

fn listed(dialect: &dyn Dialect, target: &Target, ids: &[&str]) -> Result<Option<String>> {
    let (ids, column) = (typed(target, ids), target.id_column());
    let spelled = (0..ids.len()).filter_map(|row| ids.text(row, 0));
    let literals = spelled.map(|id| dialect.literal(&id, &column.logical));
    let literals = literals.collect::<Result<Vec<_>>>()?.join(", ");
    let (table, column) = (dialect.table(&target.table.name), dialect.identifier(&column.name));
    Ok((!ids.is_empty()).then(|| format!("FROM {table} WHERE {column} IN ({literals})")))
}
