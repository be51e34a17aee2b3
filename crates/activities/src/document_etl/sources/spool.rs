//! Documents kept in a temporary file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use stores::documents::{Change, Changes, Start};
use stores::{Result, off_thread, spool_error};

use super::Batches;

const BUFFER_BYTES: usize = 256 * 1024;
/// Whether the record is broken, and the lengths of its three texts.
const HEAD_BYTES: usize = 1 + 3 * 8;

#[derive(Clone)]
pub(super) struct Spool {
    file: Arc<File>,
    /// The offsets of the records that a replay leaves out, in order.
    left_out: Arc<Vec<u64>>,
}

impl Spool {
    /// Keeps all that is no delete.
    pub(super) async fn keep(mut batches: BoxStream<'_, Result<Changes>>) -> Result<Self> {
        let file = Arc::new(tempfile::tempfile().map_err(|error| spool_error(&error))?);
        while let Some(changes) = batches.try_next().await? {
            let file = file.clone();
            off_thread(move || write(&file, &changes).map_err(|error| spool_error(&error))).await?;
        }
        Ok(Self { file, left_out: Arc::default() })
    }

    pub(super) fn without(self, offsets: Vec<u64>) -> Self {
        Self { left_out: Arc::new(offsets), ..self }
    }

    /// The documents again. One of an unwanted collection comes as a delete, since it may have been in a wanted one.
    pub(super) fn replay(&self, start: Start) -> Batches {
        let left_out = self.left_out.clone();
        let step = move |(mut records, start): (Records, Start)| {
            let left_out = left_out.clone();
            off_thread(move || {
                let mut changes = Changes::default();
                while let (offset, Some(change)) = (records.offset, records.read()?) {
                    if left_out.binary_search(&offset).is_ok() {
                        continue;
                    }
                    changes.push(match change {
                        Change::Put { id, collection, .. } if !start.wants(collection) => {
                            Change::Delete { id }
                        }
                        change => change,
                    });
                    if start.is_full(&changes) {
                        break;
                    }
                }
                Ok((!changes.is_empty()).then_some((changes, (records, start))))
            })
        };
        stream::try_unfold((self.records(0, BUFFER_BYTES), start), step).boxed()
    }

    /// Reads from the record at this offset on.
    pub(super) fn records(&self, offset: u64, buffer_bytes: usize) -> Records {
        let file = BufReader::with_capacity(buffer_bytes, At { file: self.file.clone(), offset });
        Records { file, texts: Vec::new(), offset }
    }
}

fn write(file: &File, changes: &Changes) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
    for change in changes.iter() {
        let (is_broken, texts) = match change {
            Change::Put { id, collection, json } => (false, [id, collection.unwrap_or(""), json]),
            Change::Broken { id, reason, text } => (true, [id.unwrap_or(""), reason, text]),
            Change::Delete { .. } => continue,
        };
        file.write_all(&[is_broken.into()])?;
        texts.iter().try_for_each(|text| file.write_all(&(text.len() as u64).to_le_bytes()))?;
        texts.iter().try_for_each(|text| file.write_all(text.as_bytes()))?;
    }
    file.flush()
}

pub(super) struct Records {
    file: BufReader<At>,
    texts: Vec<u8>,
    /// That of the next record.
    pub(super) offset: u64,
}

impl Records {
    pub(super) fn read(&mut self) -> Result<Option<Change<'_>>> {
        self.read_record().map_err(|error| spool_error(&error))
    }

    fn read_record(&mut self) -> io::Result<Option<Change<'_>>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut head = [0; HEAD_BYTES];
        self.file.read_exact(&mut head)?;
        let lengths = head[1..].as_chunks().0;
        let [first, second, third] = [0, 1, 2].map(|at| u64::from_le_bytes(lengths[at]) as usize);
        self.texts.resize(first + second + third, 0);
        self.file.read_exact(&mut self.texts)?;
        self.offset += (HEAD_BYTES + self.texts.len()) as u64;
        let (id, rest) = str::from_utf8(&self.texts).map_err(io::Error::other)?.split_at(first);
        let (second, text) = rest.split_at(second);
        Ok(Some(match head[0] {
            0 => Change::Put { id, collection: (!second.is_empty()).then_some(second), json: text },
            _ => Change::Broken { id: (!id.is_empty()).then_some(id), reason: second, text },
        }))
    }
}

/// Lets several readers share the file.
struct At {
    file: Arc<File>,
    offset: u64,
}

impl Read for At {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|count| self.offset += *count as u64)
    }
}
