//! Copying text that needs no escape. One look at a column's bytes tells that for all of its values.

use rows::{Column, LogicalType, SHORT_BYTES, TextSink};

/// A column of text that has none of the bytes that a format escapes.
pub(crate) struct PlainTexts<'a> {
    offsets: &'a [i64],
    bytes: &'a [u8],
}

impl<'a> PlainTexts<'a> {
    pub(crate) fn of(column: &'a Column, is_special: impl Fn(u8) -> bool) -> Option<Self> {
        let (bytes, offsets) =
            column.packed().filter(|_| *column.logical() != LogicalType::Binary)?;
        (!has_any(bytes, is_special)).then_some(Self { offsets, bytes })
    }

    /// Appends the text of a row, which has this length.
    #[inline(always)]
    pub(crate) fn push(&self, row: usize, length: usize, out: &mut Vec<u8>) {
        push_start(&self.bytes[(self.offsets[row] - self.offsets[0]) as usize..], length, out);
    }
}

/// Appends the first `count` bytes.
#[inline(always)]
pub(crate) fn push_start(bytes: &[u8], count: usize, out: &mut Vec<u8>) {
    match bytes.first_chunk::<SHORT_BYTES>() {
        Some(short) if count <= SHORT_BYTES => out.push_first(short, count),
        _ => out.extend_from_slice(&bytes[..count]),
    }
}

/// It does not stop within a run, so that the compiler can test many bytes at once.
#[inline]
pub(crate) fn has_any(bytes: &[u8], is_special: impl Fn(u8) -> bool) -> bool {
    bytes.chunks(512).any(|run| run.iter().fold(false, |found, byte| found | is_special(*byte)))
}
