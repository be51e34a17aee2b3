//! Undoing gzip and zstd, within a limit.

use std::cell::Cell;
use std::io::{self, BufReader, Cursor, Read};
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;
use stores::{Error, ErrorKind};

use crate::unreadable;

/// How many times its size a compressed file may grow by default. Real tables stay under 100.
pub const MAX_RATIO: u32 = 500;
/// Up to this size no ratio is refused.
const FREE_BYTES: u64 = 128 * 1024 * 1024;
const BUFFER_BYTES: usize = 128 * 1024;
/// Enough for any signature, and for the indentation before the first key of JSON.
const SIGNATURE_BYTES: u64 = 64;

/// A compression of a whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// The compression whose signature starts a file.
    pub fn of_start(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // A skippable frame can come first, as pzstd writes one.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// The packing that starts a file and is not undone here.
pub(crate) fn other_packing(start: &[u8]) -> Option<&'static str> {
    match start {
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => Some("bzip2"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some("xz"),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => Some("7z"),
        _ => None,
    }
}

pub(crate) fn packed_with(packing: &str) -> Error {
    ErrorKind::BadData
        .because(format!("it is packed with {packing}, and only gzip and zstd can be read"))
        .and("Unpack it first")
}

/// The first bytes of a file's content, and all of it. It is an error if its packing cannot be undone.
pub fn unpacked<'a>(
    file: impl Read + 'a,
    max_ratio: u32,
) -> Result<(Vec<u8>, impl Read + 'a), Error> {
    let (content, _) = decompressed(file, max_ratio).map_err(unreadable)?;
    let (start, content) = peek(content).map_err(unreadable)?;
    match other_packing(&start) {
        Some(packing) => Err(packed_with(packing)),
        None => Ok((start, content)),
    }
}

/// The first bytes of a file, and the whole file again.
pub(crate) fn peek<R: Read>(mut file: R) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    file.by_ref().take(SIGNATURE_BYTES).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(file)))
}

/// A file's content, and the compression that its first bytes show. Reading fails if it is cut off, damaged, or grows
/// more than `max_ratio` times.
pub fn decompressed<'a>(
    file: impl Read + 'a,
    max_ratio: u32,
) -> io::Result<(Box<dyn Read + 'a>, Option<Compression>)> {
    let (start, file) = peek(file)?;
    let Some(compression) = Compression::of_start(&start) else {
        return Ok((Box::new(file), None));
    };
    let packed = Rc::new(Cell::new(0));
    let file = BufReader::with_capacity(BUFFER_BYTES, Counted(file, packed.clone()));
    let decoder: Box<dyn Read> = match compression {
        Compression::Gzip => Box::new(MultiGzDecoder::new(file)),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
    };
    Ok((Box::new(Bounded { decoder, packed, unpacked: 0, max_ratio }), Some(compression)))
}

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.update(|total| total + *count as u64))
    }
}

struct Bounded<'a> {
    decoder: Box<dyn Read + 'a>,
    packed: Rc<Cell<u64>>,
    unpacked: u64,
    max_ratio: u32,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| {
            io::Error::other(format!("the compressed data is cut off or damaged ({error})"))
        })?;
        self.unpacked += count as u64;
        check_growth(self.packed.get(), self.unpacked, self.max_ratio).map(|()| count)
    }
}

/// Fails if so many bytes have grown more than `max_ratio` times.
pub(crate) fn check_growth(packed: u64, unpacked: u64, max_ratio: u32) -> io::Result<()> {
    if unpacked > FREE_BYTES.max(packed.saturating_mul(max_ratio.into())) {
        return Err(io::Error::other(format!(
            "it grows more than {max_ratio} times when decompressed, as a decompression bomb does. \
             If you trust it, raise MaxCompressionRatio"
        )));
    }
    Ok(())
}
