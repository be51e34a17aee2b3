//! What the reader of a format is given.
//!
//! A reader is a function of a file's bytes, [`ReadOptions`] and a [`Consumer`]. Its errors and flaws say the place
//! within the file and hold no value. The file's name is added for it.

use std::io;

use stores::{Chunk, Column, Error, ErrorKind, Result, Wanted};

use crate::{Format, JsonOptions};

/// How to read files.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Else the content or the name tells it.
    pub format: Option<Format>,
    /// The separator of CSV, as the user wrote it.
    pub separator: Option<String>,
    /// Whether the first row of CSV or a sheet names the columns.
    pub headers: Option<bool>,
    /// The row of the header, from 1, whatever it looks like.
    pub header_row: Option<usize>,
    /// The culture of numbers and dates, such as `fr-BE`.
    pub culture: Option<String>,
    /// The encoding of text that has no byte-order mark.
    pub encoding: Option<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// How many times its size a compressed file may grow. The default is [`crate::MAX_RATIO`].
    pub max_ratio: Option<u32>,
    /// The columns of the table that the rows are for, if it exists. They tell a header from data.
    pub table: Vec<Column>,
    /// The file's columns that the user picked by name. Others are then left out on purpose.
    pub picked: Option<Vec<String>>,
    /// Whether the file's columns that the table lacks are left out on purpose.
    pub ignores_extra: bool,
    /// Whether a file that holds nothing at all is skipped or refused. The default is to skip it.
    pub skips_empty: Option<bool>,
    /// Whether rows of totals are skipped or loaded. The default is to refuse a file that ends in one.
    pub skips_totals: Option<bool>,
    /// The columns of the first file, while a later one is read.
    pub earlier: Option<Vec<Column>>,
    /// Whether an export wrote the file with the columns of `table`. Nothing is then guessed, trimmed or skipped.
    pub exact: bool,
    /// Whether the rows are merged into the table, whose other columns then keep their values.
    pub merges: bool,
    /// What only JSON needs.
    pub json: JsonOptions,
}

/// What a file says about its rows before the first.
#[derive(Clone, Debug)]
pub struct Header {
    /// Its columns. Those of a format without types are text.
    pub columns: Vec<Column>,
    /// Whether the names are the file's own. Else they are `column1` and so on.
    pub named: bool,
    /// The number of rows, if the file states it.
    pub rows: Option<u64>,
}

/// Takes a file's rows. An error from it means that nobody wants them any more, and the reader returns it.
pub trait Consumer {
    /// Called once, unless the file holds nothing at all. Gives the columns that every chunk must have.
    fn start(&mut self, header: Header) -> Result<Vec<Wanted>>;

    /// Takes rows. The `file` of their origin is empty, or names the sheet.
    fn push(&mut self, chunk: Chunk) -> Result<()>;

    /// Tells the user what was assumed or left out, in a sentence without its final stop.
    fn note(&mut self, note: String);
}

/// The error for bytes that cannot be had.
pub fn unreadable(error: io::Error) -> Error {
    ErrorKind::FileFailed.because(error.to_string())
}
