//! A source whose rows are looked at as they pass, so that they are read only once.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use stores::{Chunk, ChunkStream, Column, Progress, Result, Source, Wanted, off_thread};

/// Sums up chunks, on a blocking thread.
pub(crate) trait Watcher: Clone + Send + 'static {
    /// The chunk has these columns of the source, by index.
    fn see(&mut self, chunk: &Chunk, columns: &[usize]) -> Result<()>;
}

pub(crate) struct Watched<W> {
    pub(crate) source: Box<dyn Source>,
    pub(crate) watcher: W,
}

#[async_trait]
impl<W: Watcher> Source for Watched<W> {
    fn columns(&self) -> &[Column] {
        self.source.columns()
    }

    async fn read<'a>(
        &'a mut self,
        columns: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let indexes: Arc<[usize]> = columns.iter().map(|wanted| wanted.column).collect();
        let state = (self.source.read(columns, progress).await?, &mut self.watcher);
        let chunks = stream::try_unfold(state, move |(mut chunks, watcher)| {
            let indexes = indexes.clone();
            async move {
                let Some(chunk) = chunks.try_next().await? else { return Ok(None) };
                let mut next = watcher.clone();
                let see = move || next.see(&chunk, &indexes).map(|()| (next, chunk));
                let (next, chunk) = off_thread(see).await?;
                *watcher = next;
                Ok(Some((chunk, (chunks, watcher))))
            }
        });
        Ok(chunks.boxed())
    }
}
