//! The one way from a source to a table.

use std::sync::Arc;

use futures_util::TryStreamExt;
use rows::{BadValue, Batch, Cast};
use tokio::sync::mpsc;

use crate::{
    BatchStream, Column, ErrorKind, Load, Progress, Rejects, Result, Source, TableWriter,
    off_thread,
};

/// Batches between the reading and the writing. Sources bound each one's size.
const BUFFERED_BATCHES: usize = 2;

/// The rows that a table was given.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// How many, without the rejected ones.
    pub rows: u64,
    /// The way that they took.
    pub route: &'static str,
}

/// A batch as it was read, and as the table needs it.
struct Converted {
    read: Batch,
    cast: Batch,
    faults: Vec<BadValue>,
}

/// Gives every row of the source to the writer. Without `rejects`, one bad row is an error.
pub async fn transfer(
    source: &mut dyn Source,
    writer: &mut dyn TableWriter,
    load: &Load,
    rejects: Option<&mut Rejects>,
    progress: &Progress,
) -> Result<Transfer> {
    if rejects.is_none()
        && let Some(transfer) = writer.take_directly(source, progress).await?
    {
        return Ok(transfer);
    }
    let (indexes, columns): (Vec<_>, Vec<_>) =
        load.columns.iter().map(|(from, to)| (*from, &load.table.columns[*to])).unzip();
    let cast = |(from, to): (&usize, &&Column)| {
        Cast::new(&source.columns()[*from].logical, &to.logical).map_err(|impossible| {
            ErrorKind::InvalidInput
                .because(format!("column {}: {impossible}", to.name))
                .and("Cast it in the query")
        })
    };
    let casts = indexes.iter().zip(&columns).map(cast).collect::<Result<_>>()?;

    let (sender, receiver) = mpsc::channel(BUFFERED_BATCHES);
    let reading = convert(source.read(&indexes, progress).await?, casts, sender);
    let writing = Delivery { writer, columns, rejects, rows_before: 0, written: 0 }.run(receiver);
    let ((), rows) = tokio::try_join!(reading, writing)?;
    Ok(Transfer { rows, route: "arrow" })
}

async fn convert(
    mut batches: BatchStream<'_>,
    casts: Arc<[Cast]>,
    sender: mpsc::Sender<Converted>,
) -> Result<()> {
    while let Some(read) = batches.try_next().await? {
        let casts = casts.clone();
        let converted = off_thread(move || {
            let (cast, faults) = rows::convert(&read, &casts);
            Ok(Converted { read, cast, faults })
        });
        if sender.send(converted.await?).await.is_err() {
            break;
        }
    }
    Ok(())
}

struct Delivery<'a> {
    writer: &'a mut dyn TableWriter,
    columns: Vec<&'a Column>,
    rejects: Option<&'a mut Rejects>,
    rows_before: u64,
    written: u64,
}

impl Delivery<'_> {
    async fn run(mut self, mut receiver: mpsc::Receiver<Converted>) -> Result<u64> {
        while let Some(converted) = receiver.recv().await {
            let rows = converted.read.len() as u64;
            if self.rejects.is_some() {
                self.sift(&converted).await?;
            } else if let Some(fault) = converted.faults.first() {
                let place = format!("row {}, {}", self.number(fault.row), self.reason(fault));
                return Err(ErrorKind::BadData.because(place));
            } else {
                self.writer.write(converted.cast).await?;
                self.written += rows;
            }
            self.rows_before += rows;
        }
        Ok(self.written)
    }

    /// Writes the good rows in order. A run that the table refuses is halved until its bad rows stand alone.
    async fn sift(&mut self, Converted { read, cast, faults }: &Converted) -> Result<()> {
        let mut start = 0;
        let first_of_each_row = faults.chunk_by(|a, b| a.row == b.row).map(<[_]>::first);
        for fault in first_of_each_row.chain([None]) {
            let end = fault.map_or(cast.len(), |fault| fault.row);
            let mut runs = Vec::from_iter((start < end).then_some(start..end));
            while let Some(run) = runs.pop() {
                match self.writer.try_write(cast.slice(run.clone())).await? {
                    None => self.written += run.len() as u64,
                    Some(why) if run.len() == 1 => {
                        self.reject(read, run.start, why.to_string()).await?;
                    }
                    Some(_) => {
                        let middle = run.start.midpoint(run.end);
                        runs.extend([middle..run.end, run.start..middle]);
                    }
                }
            }
            if let Some(fault) = fault {
                self.reject(read, fault.row, self.reason(fault)).await?;
            }
            start = end + 1;
        }
        Ok(())
    }

    async fn reject(&mut self, read: &Batch, row: usize, reason: String) -> Result<()> {
        let number = self.number(row);
        let values = self.columns.iter().enumerate();
        let values = values.map(|(index, to)| (to.name.clone(), read.text(row, index).into()));
        match &mut self.rejects {
            Some(rejects) => rejects.add(number, &reason, values.collect()).await,
            None => Err(ErrorKind::BadData.because(reason)),
        }
    }

    fn number(&self, row: usize) -> u64 {
        self.rows_before + row as u64 + 1
    }

    fn reason(&self, fault: &BadValue) -> String {
        format!("column {}: {}", self.columns[fault.column].name, fault.reason)
    }
}
