//! Excel workbooks.

mod archive;
mod cell;
mod heading;
mod package;
mod query;
mod read;
mod serial;
mod store;
mod workbook;
mod write;
mod xls_padding;

use std::fmt::Display;

pub(crate) use read::read;
pub use store::open as open_excel;
use stores::{Error, ErrorKind};
pub use write::XlsxWriter;

/// The digits of a number that Excel shows and keeps.
const SHOWN_DIGITS: i64 = 15;

/// The letters of a column, from its index.
fn letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    match column / 26 {
        0 => last.to_string(),
        before => format!("{}{last}", letters(before - 1)),
    }
}

fn damaged(why: impl Display) -> Error {
    ErrorKind::BadData.because(format!("the workbook is cut off or damaged ({why})"))
}
