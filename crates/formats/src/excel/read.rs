//! Turns the rows of a sheet into chunks of the wanted columns.

use std::fs::File;
use std::mem::take;

use rows::{Batch, Column, ColumnBuilder, LogicalType, TextReader};
use stores::{Chunk, ErrorKind, Flaw, Origin, Result, Wanted};

use super::cell::Cell;
use super::heading::{self, Start};
use super::letters;
use super::serial::Epoch;
use super::workbook::{Row, Workbook, place};
use crate::heading::{Heading, Repeat, Totals, counted};
use crate::text_values::TextValues;
use crate::{Consumer, ReadOptions};

const CHUNK_BYTES: usize = 1024 * 1024;

pub(crate) fn read(file: &File, options: &ReadOptions, consumer: &mut dyn Consumer) -> Result<()> {
    let mut workbook = Workbook::open(file, options)?;
    let Some(sheet) = workbook.choose(options.sheet.as_deref())? else { return Ok(()) };
    read_sheet(&mut workbook, &sheet, options, consumer).map_err(|error| error.at(place(&sheet)))
}

fn read_sheet(
    workbook: &mut Workbook,
    sheet: &str,
    options: &ReadOptions,
    consumer: &mut dyn Consumer,
) -> Result<()> {
    let (epoch, values) = (workbook.epoch, TextValues::new(options)?);
    let mut rest = workbook.rows(sheet)?;
    let Some(Start { mut heading, left, rows }) = heading::find(&mut rest, epoch, options)? else {
        return Ok(());
    };
    heading.notes.drain(..).for_each(|note| consumer.note(note));
    let wanted = consumer.start(heading.header())?;
    let mut table = Table {
        options,
        sheet,
        epoch,
        left,
        last_row: heading.rows() as u64,
        heading,
        wanted,
        values,
        pending: Pending::default(),
        empty_rows: 0,
        repeated_headers: 0,
        totals: Totals::new(options),
    };
    let (mut first, mut row) = (rows.into_iter(), Row::default());
    while first.next().map(|next| row = next).is_some() || rest.read(&mut row)? {
        table.add(&mut row)?;
        if table.pending.bytes >= CHUNK_BYTES {
            consumer.push(table.chunk()?)?;
        }
    }
    if !table.pending.numbers.is_empty() {
        consumer.push(table.chunk()?)?;
    }
    let skipped = [
        (table.empty_rows, "empty row"),
        (table.repeated_headers, "repeated header"),
        (table.totals.end("row")?, "totals row"),
    ];
    for (count, what) in skipped.into_iter().filter(|(count, _)| *count > 0) {
        consumer.note(format!("skipped {}", counted(count, what)));
    }
    Ok(())
}

struct Table<'a> {
    options: &'a ReadOptions,
    sheet: &'a str,
    epoch: Epoch,
    heading: Heading,
    left: usize,
    wanted: Vec<Wanted>,
    values: TextValues,
    pending: Pending<'a>,
    /// The number of the last row that had content.
    last_row: u64,
    empty_rows: u64,
    repeated_headers: u64,
    totals: Totals,
}

/// The rows of the next chunk.
#[derive(Default)]
struct Pending<'a> {
    /// Row by row, in all of the table's columns.
    cells: Vec<Option<Cell<'a>>>,
    numbers: Vec<u64>,
    flaws: Vec<Flaw>,
    bytes: usize,
}

impl<'a> Table<'a> {
    fn add(&mut self, row: &mut Row<'a>) -> Result<()> {
        let width = self.heading.names.len();
        let is_empty = row.cells.is_empty() || (width > 1 && row.is_blank());
        if is_empty && !self.options.exact {
            return Ok(());
        }
        self.empty_rows += row.number().saturating_sub(self.last_row + 1);
        self.last_row = row.number();
        if self.totals.skips(row.cells.iter().map(|(_, cell)| cell.outline())) {
            return Ok(());
        }

        let Pending { cells, numbers, flaws, bytes } = &mut self.pending;
        let (start, mut reason) = (cells.len(), None);
        cells.resize_with(start + width, || None);
        for (column, cell) in row.cells.drain(..) {
            *bytes += cell.text().map_or(0, str::len);
            match column.checked_sub(self.left).filter(|index| *index < width) {
                Some(index) => cells[start + index] = Some(cell),
                None if cell.is_blank() || reason.is_some() => {}
                None => {
                    let (first, last) = (letters(self.left), letters(self.left + width - 1));
                    reason = Some(format!(
                        "the cell in column {} is outside the table, which is in {first} to {last}. \
                         Clear it, or name its column in the header",
                        letters(column)
                    ));
                }
            }
        }

        let own = &cells[start..];
        let texts = own.iter().map(|cell| cell.as_ref().and_then(Cell::text).unwrap_or_default());
        let is_text = own.iter().flatten().all(|cell| cell.text().is_some());
        match if is_text { self.heading.repeat(texts, self.options) } else { Repeat::No } {
            Repeat::No => {}
            Repeat::Header if width > 1 => {
                self.repeated_headers += 1;
                cells.truncate(start);
                return Ok(());
            }
            Repeat::Header => {
                reason = Some(
                    "the column's name stands here, as a repeated header or as a value".into(),
                );
            }
            Repeat::Reordered => {
                return Err(ErrorKind::BadData
                    .because("another header has the columns in another order")
                    .and("Give each part a sheet of its own")
                    .at(format!("row {}", row.number())));
            }
        }
        flaws.extend(reason.map(|reason| Flaw {
            row: numbers.len(),
            column: None,
            reason,
            text: None,
        }));
        numbers.push(row.number());
        *bytes += width * size_of::<Option<Cell>>();
        Ok(())
    }

    fn chunk(&mut self) -> Result<Chunk> {
        let Pending { cells, numbers, mut flaws, .. } = take(&mut self.pending);
        let (rows, width) = (numbers.len(), self.heading.names.len());
        let columns = self.wanted.iter().enumerate().map(|(index, Wanted { column, becomes })| {
            let cells = cells[*column..].iter().step_by(width).map(Option::as_ref);
            let mut texts = self.values.column(index, becomes, (rows, 0), &mut flaws);
            cells.clone().for_each(|cell| texts.push(cell.and_then(Cell::text)));
            let texts = texts.finish();
            if cells.clone().flatten().all(|cell| cell.text().is_some()) {
                return texts;
            }
            let typed = typed(cells, becomes, self.epoch, |row, reason, text| {
                flaws.push(Flaw { row, column: Some(index), reason, text: Some(text) });
            });
            let mut both = ColumnBuilder::new(becomes, rows, 0);
            (0..rows).for_each(|row| both.push(typed.get(row).or_else(|| texts.get(row))));
            both.finish()
        });
        let batch = Batch::new(rows, columns);
        if let Some(flaw) = self.values.doubt() {
            let names = self.wanted.iter().map(|wanted| &self.heading.names[wanted.column]);
            let reason = flaw.explain(&names.collect::<Vec<_>>());
            return Err(ErrorKind::BadData.because(format!("row {}, {reason}", numbers[flaw.row])));
        }
        self.totals.watch(&numbers, &flaws, |row| {
            cells[row * width..][..width].iter().flatten().map(Cell::outline)
        });
        let origin = Some(Origin { file: place(self.sheet), unit: "row", numbers });
        Ok(Chunk { batch, flaws, origin })
    }
}

/// The cells that are not text, which no culture applies to. `refuse` gets the row, the reason and the cell as shown.
fn typed<'a>(
    cells: impl ExactSizeIterator<Item = Option<&'a Cell<'a>>>,
    to: &LogicalType,
    epoch: Epoch,
    mut refuse: impl FnMut(usize, String, String),
) -> Column {
    let (mut column, mut text) = (TextReader::new(to, cells.len(), 0), String::new());
    for (row, cell) in cells.enumerate() {
        let Some(cell) = cell.filter(|cell| cell.text().is_none()) else {
            column.push_null();
            continue;
        };
        text.clear();
        let outcome = cell.spell(to, epoch, &mut text).map_err(str::to_owned).and_then(|()| {
            column.push(&text).map_err(|unfit| match cell {
                Cell::Dated(_) | Cell::Duration(_) if to.is_number() => {
                    format!("the cell is formatted as a date or a time, and cannot become {to}")
                }
                _ => column.explain(unfit),
            })
        });
        if let Err(reason) = outcome {
            column.push_null();
            refuse(row, reason, cell.shown(epoch));
        }
    }
    column.finish()
}
