//! Tables are read from one snapshot, which each source borrows, so that no inject waits for a connection while it
//! holds its target's.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use rows::Batch;
use stores::{
    ChunkStream, Column, Database, Error, ErrorKind, Progress, Result, Selection, Snapshot, Source,
    TableName, Wanted, off_thread,
};

use super::{INDEX, LOCK_TIMEOUT, Stored, beside, check_index, convert, measure, read_index};
use crate::Task;
use crate::checksum::{Measure, Sum};
use crate::subset::archive::index::{self, damaged};
use crate::subset::archive::{ArchivedTable, Reading};

/// Where the snapshot waits between sources.
#[derive(Clone)]
struct Shelf(Arc<Mutex<Option<Box<dyn Snapshot>>>>);

impl Shelf {
    fn lock(&self) -> MutexGuard<'_, Option<Box<dyn Snapshot>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Reader {
    database: Arc<dyn Database>,
    shelf: Shelf,
    /// Each table's name now, and its checksum.
    tables: Vec<(TableName, u64)>,
}

pub(in crate::subset::archive) async fn open(
    task: &Task,
    store: &str,
    schema: Option<&str>,
) -> Result<(Vec<ArchivedTable>, Box<dyn Reading>)> {
    let database = task.stores.database(store)?;
    let mut snapshot = database.snapshots(1, LOCK_TIMEOUT).await?.remove(0);
    let none = || {
        ErrorKind::InvalidInput
            .because(format!("{INDEX} is missing or empty, so no extract has finished there"))
    };
    let name = TableName { schema: schema.map(str::to_owned), table: INDEX.to_owned() };
    let index = snapshot.structure(&name).await?.ok_or_else(none)?.table();
    check_index(&index.columns)?;
    let mut rows = snapshot.select(&Selection::Table(index.name.clone())).await?;
    let unseen = Progress::default();
    let chunks = rows.read(&Wanted::all(&index.columns), &unseen).await?;
    let contents = read_index(chunks).await?.ok_or_else(none)?;
    let lost = || ErrorKind::Unhandled.because("its snapshot has ended");
    let mut snapshot = rows.into_snapshot().ok_or_else(lost)?;

    let (tables, stored) = index::split(contents.tables)?;
    let mut places = Vec::new();
    for stored in stored {
        let name = locate(&mut *snapshot, &index.name, &stored, &contents.mark).await?;
        places.push((name, stored.checksum));
    }
    let shelf = Shelf(Arc::new(Mutex::new(Some(snapshot))));
    let reader = Reader { database, shelf, tables: places };
    for (index, table) in tables.iter().enumerate() {
        let mut source = reader.source(index, table).await?;
        let mut chunks = source.read(&[], &unseen).await?;
        while chunks.try_next().await?.is_some() {}
    }
    Ok((tables, Box::new(reader)))
}

async fn locate(
    snapshot: &mut dyn Snapshot,
    index: &TableName,
    stored: &Stored,
    mark: &str,
) -> Result<TableName> {
    for name in [&stored.table, &stored.draft] {
        if let Some(found) = snapshot.structure(&beside(index, name)).await?
            && found.columns.iter().any(|column| column.name == mark)
        {
            return Ok(found.name);
        }
    }
    Err(damaged(format_args!("its table {} is missing, or was replaced", stored.table)))
}

#[async_trait]
impl Reading for Reader {
    async fn source(&self, index: usize, table: &ArchivedTable) -> Result<Box<dyn Source>> {
        let shelved = self.shelf.lock().take();
        let snapshot = match shelved {
            Some(snapshot) => snapshot,
            None => self.database.snapshots(1, LOCK_TIMEOUT).await?.remove(0),
        };
        let (name, hash) = self.tables[index].clone();
        let rows = snapshot.select(&Selection::Table(name.clone())).await?;
        let (columns, measure) = (table.columns(), measure(&table.structure));
        let expected =
            Arc::new(Expected { name, columns, measure, sum: Sum { rows: table.rows, hash } });
        if rows.columns().len() <= expected.columns.len() {
            return Err(expected.changed());
        }
        Ok(Box::new(Checked {
            rows: Some(rows),
            expected,
            is_reading: false,
            shelf: self.shelf.clone(),
        }))
    }
}

struct Expected {
    name: TableName,
    columns: Vec<Column>,
    measure: Measure,
    sum: Sum,
}

impl Expected {
    fn changed(&self) -> Error {
        damaged(format_args!("the table {} was changed: it does not match its checksum", self.name))
    }
}

/// A table in its source's types. It fails at its end if it is not as it was written.
struct Checked {
    /// There until it is dropped.
    rows: Option<Box<dyn Source>>,
    expected: Arc<Expected>,
    is_reading: bool,
    shelf: Shelf,
}

#[async_trait]
impl Source for Checked {
    fn columns(&self) -> &[Column] {
        &self.expected.columns
    }

    fn expected_rows(&self) -> Option<u64> {
        Some(self.expected.sum.rows)
    }

    async fn read<'a>(
        &'a mut self,
        wanted: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let Self { rows: Some(rows), expected, is_reading, .. } = self else {
            return Err(ErrorKind::Unhandled.because("the source was dropped"));
        };
        *is_reading = true;
        let all = Wanted::all(&rows.columns()[..expected.columns.len()]);
        let state = (rows.read(&all, progress).await?, Sum::default(), is_reading);
        let wanted: Arc<[Wanted]> = wanted.into();
        let chunks = stream::try_unfold(state, move |(mut chunks, sum, is_reading)| {
            let (expected, wanted) = (expected.clone(), wanted.clone());
            async move {
                let Some(chunk) = chunks.try_next().await? else {
                    *is_reading = false;
                    return if sum == expected.sum { Ok(None) } else { Err(expected.changed()) };
                };
                let (batch, sum) = off_thread(move || {
                    convert(&chunk, &expected.measure, &expected.columns, sum)
                        .map_err(|_| expected.changed())
                })
                .await?;
                let picked = wanted.iter().map(|wanted| batch.columns()[wanted.column].clone());
                Ok(Some((Batch::new(batch.len(), picked).into(), (chunks, sum, is_reading))))
            }
        });
        Ok(chunks.boxed())
    }
}

impl Drop for Checked {
    fn drop(&mut self) {
        if let Some(rows) = self.rows.take().filter(|_| !self.is_reading) {
            *self.shelf.lock() = rows.into_snapshot();
        }
    }
}
