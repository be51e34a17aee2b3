//! From a statement's answer to the chunks of a source.

use futures_util::{StreamExt, TryStreamExt, future, stream};
use rows::{Batch, LogicalType};
use stores::{Chunk, ChunkStream, ErrorKind, Flaw, Result, off_thread};
use tokio::sync::mpsc;

use crate::engine::{Connection, Field, Reply};

/// Takes the wanted columns from a result.
#[derive(Clone)]
pub(crate) struct Picker {
    pub(super) picks: Vec<usize>,
    pub(super) own: Vec<LogicalType>,
    pub(super) becomes: Vec<LogicalType>,
    /// How many columns a user's query was described to have.
    pub(super) width: Option<usize>,
    pub(super) started: bool,
}

impl Picker {
    /// For a result that has these very columns.
    pub(crate) fn whole(types: Vec<LogicalType>) -> Self {
        Self {
            picks: (0..types.len()).collect(),
            own: types.clone(),
            becomes: types,
            width: None,
            started: false,
        }
    }

    pub(crate) fn read<'a>(
        self,
        connection: &'a mut dyn Connection,
        sql: &'a str,
    ) -> ChunkStream<'a> {
        let replies = connection.run(sql);
        stream::try_unfold((replies, self), move |(mut replies, mut picker)| async move {
            while let Some(reply) = replies.try_next().await? {
                match reply {
                    Reply::Columns(fields) => picker.start(&fields)?,
                    Reply::Rows(chunk) if !chunk.batch.is_empty() => {
                        let (chunk, picker) =
                            off_thread(move || Ok((picker.pick(&chunk)?, picker))).await?;
                        return Ok(Some((chunk, (replies, picker))));
                    }
                    Reply::Rows(_) | Reply::Count(_) => {}
                }
            }
            match picker.started {
                true => Ok(None),
                false => Err(ErrorKind::QueryFailed.because("the query gave no result")),
            }
        })
        .boxed()
    }

    /// Reads statements of the same columns, one after the other.
    pub(super) fn read_each<'a>(
        self,
        connection: &'a mut dyn Connection,
        statements: impl Iterator<Item = String> + Send + 'a,
    ) -> ChunkStream<'a> {
        // Each statement's stream borrows the connection anew, which only a future can hold in its state.
        let (sender, mut receiver) = mpsc::channel(1);
        let reading = async move {
            for sql in statements {
                let mut chunks = self.clone().read(connection, &sql);
                while let Some(chunk) = chunks.try_next().await? {
                    let _ = sender.send(Ok(chunk)).await;
                }
            }
            Ok(())
        };
        let failure = stream::once(reading).filter_map(|end| future::ready(end.err().map(Err)));
        stream::select(stream::poll_fn(move |cx| receiver.poll_recv(cx)), failure).boxed()
    }

    fn start(&mut self, fields: &[Field]) -> Result<()> {
        if std::mem::replace(&mut self.started, true) {
            return Err(ErrorKind::QueryFailed.because("the query gives more than one result"));
        }
        match self.width {
            Some(width) if width != fields.len() => Err(ErrorKind::QueryFailed
                .because("the query gave other columns than the server had described for it")),
            _ => Ok(()),
        }
    }

    /// A column that the engine gave in a type of its values' choosing goes straight to the one that it is to become.
    fn pick(&self, chunk: &Chunk) -> Result<Chunk> {
        let columns = self.picks.iter().map(|pick| chunk.batch.columns()[*pick].clone());
        let batch = Batch::new(chunk.batch.len(), columns);
        let mut flaws = Vec::new();
        for flaw in &chunk.flaws {
            let places =
                (0..self.picks.len()).filter(|place| Some(self.picks[*place]) == flaw.column);
            flaws.extend(places.map(|place| Flaw { column: Some(place), ..flaw.clone() }));
            flaws.extend(flaw.column.is_none().then(|| flaw.clone()));
        }
        let types = batch.columns().iter().zip(&self.own).zip(&self.becomes);
        let types: Vec<_> = types
            .map(|((column, own), becomes)| {
                if column.logical() == own { own } else { becomes }.clone()
            })
            .collect();
        let (batch, flaws) = Chunk { batch, flaws, origin: None }.cast(&types)?;
        Ok(Chunk { batch, flaws, origin: None })
    }
}
