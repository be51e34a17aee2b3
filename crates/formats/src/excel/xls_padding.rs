//! The zeros that an `xls` shows before its numbers. Its parser keeps no formats, so the records are read once more.

use std::collections::HashMap;
use std::io::{self, Read, Seek};
use std::iter::from_fn;

use super::cell::Padding;

// The types of records, as in Microsoft's MS-XLS.
const BEGIN: u16 = 0x0809;
const END: u16 = 0x000a;
const SHEET: u16 = 0x0085;
const FORMAT: u16 = 0x041e;
const STYLE: u16 = 0x00e0;
const NUMBER: u16 = 0x0203;
const SHORT_NUMBER: u16 = 0x027e;
const SHORT_NUMBERS: u16 = 0x00bd;
const FORMULA: u16 = 0x0006;
/// The version of Excel 97, from which on text can be UTF-16.
const BIFF8: u16 = 0x0600;

/// The padded cells of the sheet at this place in the workbook, by row and column.
pub(super) fn read(
    file: impl Read + Seek,
    sheet: usize,
) -> io::Result<HashMap<(u32, u32), Padding>> {
    let (mut container, mut stream) = (cfb::CompoundFile::open(file)?, Vec::new());
    let name = if container.is_stream("Workbook") { "Workbook" } else { "Book" };
    container.open_stream(name)?.read_to_end(&mut stream)?;

    let (mut is_biff8, mut formats, mut styles, mut sheets) =
        (true, HashMap::new(), Vec::new(), Vec::new());
    for (kind, data) in records(&stream) {
        match kind {
            BEGIN => is_biff8 = word(data, 0) >= BIFF8,
            SHEET => sheets.push(usize::from(word(data, 0)) | (usize::from(word(data, 2)) << 16)),
            STYLE => styles.push(word(data, 2)),
            FORMAT => {
                formats.insert(word(data, 0), Padding::of_format(&code(data, is_biff8)).whole);
            }
            _ => {}
        }
    }

    let mut padded = HashMap::new();
    let cells = sheets.get(sheet).and_then(|start| stream.get(*start..)).unwrap_or_default();
    for (kind, data) in records(cells) {
        // After the row and the first column, each number has its style and four bytes.
        let count = match kind {
            NUMBER | SHORT_NUMBER | FORMULA => 1,
            SHORT_NUMBERS => data.len().saturating_sub(6) / 6,
            _ => 0,
        };
        for index in 0..count {
            let format = styles.get(usize::from(word(data, 4 + index * 6)));
            if let Some(whole @ 2..) = format.and_then(|format| formats.get(format)).copied() {
                let place = (word(data, 0).into(), u32::from(word(data, 2)) + index as u32);
                padded.insert(place, Padding { whole, decimals: 0 });
            }
        }
    }
    Ok(padded)
}

/// The records of the part that starts here, without those of parts within it, such as charts.
fn records(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut depth = 0_usize;
    from_fn(move || {
        loop {
            let (kind, length) = (word(rest, 0), word(rest, 2));
            let (data, later) = rest.get(4..)?.split_at_checked(length.into())?;
            rest = later;
            match kind {
                BEGIN => depth += 1,
                END if depth <= 1 => return None,
                END => depth -= 1,
                _ => {}
            }
            if depth <= 1 {
                return Some((kind, data));
            }
        }
    })
}

/// The text of a format. Only its ASCII matters, so no code page does.
fn code(format: &[u8], is_biff8: bool) -> String {
    let is_wide = is_biff8 && format.get(4).is_some_and(|flags| flags & 1 == 1);
    let text = format.get(if is_biff8 { 5 } else { 3 }..).unwrap_or_default();
    let units: Vec<_> = text.chunks(1 + usize::from(is_wide)).map(|unit| word(unit, 0)).collect();
    String::from_utf16_lossy(&units)
}

/// Bytes past the end count as 0.
fn word(data: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([at, at + 1].map(|at| data.get(at).copied().unwrap_or(0)))
}
