//! One file on its way through its reader, on a thread of its own.

use std::fs::File;
use std::io::{self, Read, Seek};

use sha2::{Digest, Sha256};
use stores::{Chunk, Error, ErrorKind, FileStore, Result, Wanted, spool_error};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::compression::peek;
use crate::guard::guarded;
use crate::{
    BlockingBytes, Compression, Consumer, Format, Header, MAX_RATIO, Part, ReadOptions, blocking,
    unpacked, unreadable,
};

/// What a reader's thread tells.
pub(crate) enum Event {
    Start(Header, oneshot::Sender<Vec<Wanted>>),
    Rows(Chunk),
    Note(String),
    /// The file was read to its end, and had so many bytes.
    End(u64),
}

/// Dropping it ends the thread.
pub(crate) struct Reading {
    events: mpsc::Receiver<Result<Event>>,
    _feeding: Option<AbortOnDropHandle<()>>,
}

enum Content {
    Stream(BlockingBytes),
    File(File),
}

impl Reading {
    pub(crate) async fn start(
        store: &dyn FileStore,
        part: Part,
        options: ReadOptions,
    ) -> Result<Self> {
        let (content, feeding) = match options.format.or(Format::of_name(part.token.name())) {
            Some(Format::Parquet | Format::Xlsx) => {
                (Content::File(store.read_seekable(&part.token).await?), None)
            }
            _ => {
                let (bytes, feeding) = blocking(store.read(&part.token).await?);
                (Content::Stream(bytes), Some(feeding))
            }
        };
        Self::spawn(feeding, move |channel| {
            let bytes = match content {
                Content::Stream(bytes) => from_stream(bytes, &part, &options, channel)?,
                Content::File(file) => from_file(file, &part, &options, channel)
                    .map_err(|error| error.at(&part.token))?,
            };
            match &part.checksum {
                Some(written) if written.rows != channel.rows => Err(changed().at(&part.token)),
                _ => Ok(bytes),
            }
        })
    }

    /// Runs a reader, which ends by giving the number of bytes.
    pub(crate) fn spawn(
        feeding: Option<AbortOnDropHandle<()>>,
        read: impl FnOnce(&mut Channel) -> Result<u64> + Send + 'static,
    ) -> Result<Self> {
        let (sender, events) = mpsc::channel(1);
        let work = move || {
            let mut channel = Channel { sender, rows: 0 };
            let outcome = read(&mut channel).map(Event::End);
            let _ = channel.sender.blocking_send(outcome);
        };
        // A thread of the runtime's pool could wait here for the very load that needs one.
        std::thread::Builder::new().name("file reader".into()).spawn(work).map_err(unreadable)?;
        Ok(Self { events, _feeding: feeding })
    }

    pub(crate) async fn next(&mut self) -> Result<Event> {
        let crashed = || {
            Err(ErrorKind::BadData.because("a file is damaged in a way that stopped its reader"))
        };
        self.events.recv().await.unwrap_or_else(crashed)
    }
}

fn from_stream(
    mut bytes: BlockingBytes,
    part: &Part,
    options: &ReadOptions,
    channel: &mut Channel,
) -> Result<u64> {
    let mut hashed = Hashed::new(&mut bytes, part);
    let outcome = unpack(&mut hashed, part, options, channel);
    // That a part has changed says more than what its reader stumbled on.
    let outcome = match outcome {
        Err(error) if part.checksum.is_none() || channel.sender.is_closed() => Err(error),
        _ => hashed.verify().and_then(|bytes| outcome.map(|()| bytes)),
    };
    bytes.failure().map_or_else(|| outcome.map_err(|error| error.at(&part.token)), Err)
}

fn from_file(
    mut file: File,
    part: &Part,
    options: &ReadOptions,
    channel: &mut Channel,
) -> Result<u64> {
    let bytes = match part.checksum {
        Some(_) => Hashed::new(&file, part).verify()?,
        None => file.metadata().map_err(unreadable)?.len(),
    };
    file.rewind().map_err(unreadable)?;
    let start = peek(&file).map_err(unreadable)?.0;
    file.rewind().map_err(unreadable)?;
    match Compression::of_start(&start) {
        Some(_) => unpack(file, part, options, channel)?,
        None => read_seekable(format_of(&start, part, options), file, options, channel)?,
    }
    Ok(bytes)
}

fn unpack(
    file: impl Read,
    part: &Part,
    options: &ReadOptions,
    channel: &mut Channel,
) -> Result<()> {
    let max_ratio = if options.exact { u32::MAX } else { options.max_ratio.unwrap_or(MAX_RATIO) };
    let (start, mut content) = unpacked(file, max_ratio)?;
    match format_of(&start, part, options) {
        format @ (Format::Parquet | Format::Xlsx) => {
            let mut copy = tempfile::tempfile().map_err(|error| spool_error(&error))?;
            io::copy(&mut content, &mut copy).and_then(|_| copy.rewind()).map_err(unreadable)?;
            read_seekable(format, copy, options, channel)
        }
        format => read_text(format, &mut content, options, channel),
    }
}

fn format_of(start: &[u8], part: &Part, options: &ReadOptions) -> Format {
    let told = options.format.or(Format::of_start(start)).or(Format::of_name(part.token.name()));
    let is_json = options.json.path.is_some() || crate::json::starts(start);
    told.unwrap_or(if is_json { Format::Json } else { Format::Csv })
}

fn read_text(
    format: Format,
    file: &mut dyn Read,
    options: &ReadOptions,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    match format {
        Format::Json | Format::JsonLines => crate::json::read(file, options, consumer),
        Format::Csv => crate::csv::read(file, options, consumer),
        _ => Err(ErrorKind::InvalidInput.because(format!("{format:?} cannot be read"))),
    }
}

fn read_seekable(
    format: Format,
    file: File,
    options: &ReadOptions,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    guarded(|| match format {
        Format::Parquet => crate::parquet::read(&file, consumer),
        _ => crate::excel::read(&file, options, consumer),
    })
}

fn changed() -> Error {
    ErrorKind::FileFailed.because(
        "it has changed since it was exported: it does not match its checksum in the manifest",
    )
}

/// Counts what passes, and hashes it if the part has a checksum.
struct Hashed<'a, R> {
    file: R,
    bytes: u64,
    hash: Option<(Sha256, &'a str)>,
}

impl<'a, R: Read> Hashed<'a, R> {
    fn new(file: R, part: &'a Part) -> Self {
        let hash = part.checksum.as_ref().map(|checksum| (Sha256::new(), checksum.sha256.as_str()));
        Self { file, bytes: 0, hash }
    }

    /// Reads the rest, and gives the size.
    fn verify(mut self) -> Result<u64> {
        io::copy(&mut self, &mut io::sink()).map_err(unreadable)?;
        match self.hash.is_none_or(|(hash, written)| hex::encode(hash.finalize()) == written) {
            true => Ok(self.bytes),
            false => Err(changed()),
        }
    }
}

impl<R: Read> Read for Hashed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.bytes += count as u64;
        if let Some((hash, _)) = &mut self.hash {
            hash.update(&buffer[..count]);
        }
        Ok(count)
    }
}

pub(crate) struct Channel {
    sender: mpsc::Sender<Result<Event>>,
    rows: u64,
}

fn unwanted<E>(_: E) -> Error {
    ErrorKind::Interrupted.because("the rows are no longer wanted")
}

impl Consumer for Channel {
    fn start(&mut self, header: Header) -> Result<Vec<Wanted>> {
        let (answer, wanted) = oneshot::channel();
        self.sender.blocking_send(Ok(Event::Start(header, answer))).map_err(unwanted)?;
        wanted.blocking_recv().map_err(unwanted)
    }

    fn push(&mut self, chunk: Chunk) -> Result<()> {
        self.rows += chunk.batch.len() as u64;
        self.sender.blocking_send(Ok(Event::Rows(chunk))).map_err(unwanted)
    }

    fn note(&mut self, note: String) {
        let _ = self.sender.blocking_send(Ok(Event::Note(note)));
    }
}
