//! Rows that are known by their values alone, each as often as it occurs.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use rows::{Batch, ColumnBuilder};
use stores::{Chunk, ChunkStream, Column, ErrorKind, Progress, Result, Source, Wanted, off_thread};

use super::target::Target;
use crate::checksum::{Measure, common_type};

/// It takes chunks with the columns of a target's pairs, in the archive's types or in the table's.
pub(super) struct Bag {
    measure: Arc<Measure>,
    counts: HashMap<(u64, u64), u64>,
}

impl Bag {
    pub(super) async fn of(target: &Target<'_>, chunks: ChunkStream<'_>) -> Result<Self> {
        Self::of_some(target, &target.pairs(), chunks).await
    }

    /// For chunks with only some of the pairs.
    pub(super) async fn of_some(
        target: &Target<'_>,
        pairs: &[(usize, usize)],
        mut chunks: ChunkStream<'_>,
    ) -> Result<Self> {
        let types = pairs.iter().map(|&(from, to)| {
            common_type(
                &target.archived.structure.columns[from].logical,
                &target.table.columns[to].logical,
            )
        });
        let measure = Arc::new(Measure { types: types.collect(), reads_json: true });
        let mut bag = Self { measure, counts: HashMap::new() };
        while let Some(chunk) = chunks.try_next().await? {
            for hash in bag.hashes(chunk).await? {
                *bag.counts.entry(hash).or_default() += 1;
            }
        }
        Ok(bag)
    }

    /// Takes out one row for each of these that it has, and gives their number.
    pub(super) async fn remove(&mut self, mut chunks: ChunkStream<'_>) -> Result<u64> {
        let mut removed = 0;
        while let Some(chunk) = chunks.try_next().await? {
            removed += self.take(chunk).await?.len() as u64;
        }
        Ok(removed)
    }

    /// Whether these rows have each of its own, and no more often than it has.
    pub(super) async fn occurs_exactly_in(mut self, mut chunks: ChunkStream<'_>) -> Result<bool> {
        let mut has_more = false;
        while let Some(chunk) = chunks.try_next().await? {
            for hash in self.hashes(chunk).await? {
                match self.counts.get_mut(&hash) {
                    Some(0) => has_more = true,
                    Some(count) => *count -= 1,
                    None => {}
                }
            }
        }
        Ok(!has_more && self.counts.values().all(|count| *count == 0))
    }

    /// Takes out those of a chunk's rows that it has. Gives their places.
    async fn take(&mut self, chunk: Chunk) -> Result<Vec<usize>> {
        let mut taken = Vec::new();
        for (row, hash) in self.hashes(chunk).await?.into_iter().enumerate() {
            if let Some(count @ 1..) = self.counts.get_mut(&hash) {
                *count -= 1;
                taken.push(row);
            }
        }
        Ok(taken)
    }

    /// With one hash of 64 bits, a large table could have a row by chance.
    async fn hashes(&self, chunk: Chunk) -> Result<Vec<(u64, u64)>> {
        let measure = self.measure.clone();
        off_thread(move || {
            Ok(measure.hashes(&chunk, 0)?.into_iter().zip(measure.hashes(&chunk, 1)?).collect())
        })
        .await
    }
}

/// Reads these columns of a source in their own types.
pub(super) async fn read<'a>(
    source: &'a mut dyn Source,
    columns: impl Iterator<Item = usize>,
    progress: &'a Progress,
) -> Result<ChunkStream<'a>> {
    let own = |column: usize| Wanted { column, becomes: source.columns()[column].logical.clone() };
    let wanted: Vec<_> = columns.map(own).collect();
    source.read(&wanted, progress).await
}

/// Those rows of a source that a bag has. It must be read for the bag's columns.
pub(super) struct Sieve {
    pub(super) source: Box<dyn Source>,
    pub(super) bag: Bag,
}

#[async_trait]
impl Source for Sieve {
    fn columns(&self) -> &[Column] {
        self.source.columns()
    }

    async fn read<'a>(
        &'a mut self,
        columns: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let columns: Vec<_> = columns.iter().map(|wanted| wanted.column).collect();
        let chunks = read(&mut *self.source, columns.into_iter(), progress).await?;
        let sifted = stream::try_unfold((chunks, &mut self.bag), |(mut chunks, bag)| async move {
            while let Some(chunk) = chunks.try_next().await? {
                if let Some(flaw) = chunk.flaws.first() {
                    return Err(ErrorKind::BadData.because(&flaw.reason));
                }
                let rows = bag.take(chunk.clone()).await?;
                if !rows.is_empty() {
                    let batch = off_thread(move || Ok(pick(&chunk.batch, &rows))).await?;
                    return Ok(Some((batch.into(), (chunks, bag))));
                }
            }
            Ok(None)
        });
        Ok(sifted.boxed())
    }
}

fn pick(batch: &Batch, rows: &[usize]) -> Batch {
    let columns = batch.columns().iter().map(|column| {
        let mut picked = ColumnBuilder::new(column.logical(), rows.len(), 0);
        rows.iter().for_each(|row| picked.push(column.get(*row)));
        picked.finish()
    });
    Batch::new(rows.len(), columns)
}
