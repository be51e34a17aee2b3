//! The rows of one document, in buffers that the next document uses again.

use std::ops::Range;

use bytes::Bytes;

/// What a script gave for a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// `null` or `undefined`.
    Null,
    /// A boolean.
    Bool(bool),
    /// A whole number that is known to be exact.
    Integer(i64),
    /// Any other JavaScript number, NaN and the infinities too. A whole one is beyond 2^53 and may have been rounded.
    Float(f64),
    /// An exact number that neither of those can hold: digits with an optional `-` and `.`, and no exponent.
    Number(&'a str),
    /// A string, or a `Date` as `2020-01-02T03:04:05.0060000Z`.
    Text(&'a str),
    /// An object or an array.
    Json(&'a str),
    /// An attachment.
    Bytes(&'a [u8]),
}

/// The rest of a `{ Type, Value, Size }` object, such as `varchar()` makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Parameter<'a> {
    /// Its `Type`: `AnsiString` from `varchar()`, `String` from `nvarchar()`, or the script's own, such as `Array | Text`.
    pub type_name: &'a str,
    /// Its `Size`, if above 0. The value has been checked against it: a longer text is a fault.
    pub size: Option<u32>,
}

/// One column of a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cell<'a> {
    /// A small number that stands for `name`, in every table, as long as the engine lives.
    pub column: usize,
    /// The property's name as the script spells it.
    pub name: &'a str,
    /// The value; of a typed parameter, its `Value`.
    pub value: Value<'a>,
    /// Set for a typed parameter.
    pub parameter: Option<Parameter<'a>>,
}

/// One call of `loadTo`.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    rows: &'a Rows,
    stored: &'a StoredRow,
}

impl<'a> Row<'a> {
    /// The table's place in [`Script::tables`](crate::Script::tables).
    pub fn table(&self) -> usize {
        self.stored.table
    }

    /// The script's line that made the row.
    pub fn line(&self) -> u32 {
        self.stored.line
    }

    /// The columns, in the order of the object's properties.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'a>> + Clone + use<'a> {
        let rows = self.rows;
        rows.cells[self.stored.cells.clone()].iter().map(move |cell| rows.cell(cell))
    }
}

/// All rows that one script made of one document.
#[derive(Debug, Default)]
pub struct Rows {
    pub(crate) rows: Vec<StoredRow>,
    pub(crate) cells: Vec<StoredCell>,
    pub(crate) text: String,
    pub(crate) binary_bytes: usize,
    pub(crate) names: Vec<String>,
    pub(crate) output: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct StoredRow {
    pub(crate) table: usize,
    pub(crate) line: u32,
    pub(crate) cells: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct StoredCell {
    pub(crate) column: usize,
    pub(crate) value: Stored,
    pub(crate) parameter: Option<(Range<usize>, Option<u32>)>,
}

/// A [`Value`] whose text is a range of [`Rows::text`].
#[derive(Debug)]
pub(crate) enum Stored {
    Plain(Value<'static>),
    Number(Range<usize>),
    Text(Range<usize>),
    Json(Range<usize>),
    Bytes(Bytes),
}

impl Rows {
    /// The rows in the order of the script's calls.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.rows.iter().map(|stored| Row { rows: self, stored })
    }

    /// What the script gave to `output()` or `console.log()`.
    pub fn output(&self) -> &[String] {
        &self.output
    }

    /// About how much memory the rows take.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.binary_bytes + self.cells.len() * size_of::<StoredCell>()
    }

    pub(crate) fn clear(&mut self) {
        self.rows.clear();
        self.cells.clear();
        self.text.clear();
        self.output.clear();
        self.binary_bytes = 0;
    }

    pub(crate) fn push_text(&mut self, text: &str) -> Range<usize> {
        let start = self.text.len();
        self.text.push_str(text);
        start..self.text.len()
    }

    fn cell<'a>(&'a self, cell: &'a StoredCell) -> Cell<'a> {
        let text = |range: &Range<usize>| &self.text[range.clone()];
        let value = match &cell.value {
            Stored::Plain(value) => *value,
            Stored::Number(range) => Value::Number(text(range)),
            Stored::Text(range) => Value::Text(text(range)),
            Stored::Json(range) => Value::Json(text(range)),
            Stored::Bytes(bytes) => Value::Bytes(bytes),
        };
        let parameter = cell
            .parameter
            .as_ref()
            .map(|(name, size)| Parameter { type_name: text(name), size: *size });
        Cell { column: cell.column, name: &self.names[cell.column], value, parameter }
    }
}
