//! Turns records into chunks of the wanted columns.

use std::io::Read;

use rows::Batch;
use stores::{Chunk, Error, ErrorKind, Flaw, Origin, Result, Wanted};

use super::dialect::{self, Sample};
use super::split::{Dialect, Field, Record, Split, Stop};
use super::text::Text;
use crate::heading::{self, Heading, Repeat, Totals, counted, usual_length};
use crate::text_values::TextValues;
use crate::{Consumer, ReadOptions};

const MAX_CHUNK_ROWS: usize = 32 * 1024;
/// Short rows of a wide table would else fill the memory with NULLs.
const MAX_CHUNK_VALUES: usize = 256 * 1024;

/// Reads CSV as people save it.
pub fn read(file: &mut dyn Read, options: &ReadOptions, consumer: &mut dyn Consumer) -> Result<()> {
    let mut values = TextValues::new(options)?;
    let mut text = Text::open(file, options)?;
    let sample = dialect::sample(&mut text, options)?;
    let heading = heading::find(&sample.rows, options)?;
    if sample.rows.is_empty() || (heading.names.is_empty() && !options.exact) {
        return match sample.stop? {
            Stop::Ended => Ok(()),
            Stop::Starved(quote) if sample.rows.is_empty() => text.extend(quote),
            _ => Err(ErrorKind::BadData
                .because(format!("its first {} rows are empty", sample.rows.len()))),
        };
    }
    let mut layout = Layout::new(&sample, heading, text.block().text, options);
    layout.heading.notes.drain(..).for_each(|note| consumer.note(note));
    let wanted = consumer.start(layout.heading.header())?;

    let Sample { mut split, .. } = sample;
    if layout.heading.rows() > 0 {
        split.fill(text.block(), &layout.dialect, layout.heading.rows())?;
        text.advance(split.bytes, split.line);
    }
    let max_rows = (MAX_CHUNK_VALUES / wanted.len().max(1)).clamp(1, MAX_CHUNK_ROWS);
    loop {
        let stop = split.fill(text.block(), &layout.dialect, max_rows);
        let chunk = layout.chunk(text.block().text, &split, &wanted, &mut values)?;
        if !chunk.batch.is_empty() {
            consumer.push(chunk)?;
        }
        text.advance(split.bytes, split.line);
        match stop? {
            Stop::Full => {}
            Stop::Starved(quote) => text.extend(quote)?,
            Stop::Ended => break,
        }
    }
    // Semicolons are what spreadsheets write where the comma starts decimals.
    let suggests_commas = layout.dialect.separator == ";";
    let doubted = layout.guesses.iter().find(|(_, guess)| !values.upholds(guess, suggests_commas));
    if let Some((line, guess)) = doubted {
        return Err(layout.refusal(*line, guess, &wanted));
    }
    for (count, what) in [
        (layout.empty_rows, "empty row"),
        (layout.repeated_headers, "repeated header"),
        (layout.totals.end("line")?, "totals row"),
    ] {
        if count > 0 {
            consumer.note(format!("skipped {}", counted(count, what)));
        }
    }
    Ok(())
}

/// What a file's rows look like, and how many were no data.
struct Layout<'a> {
    options: &'a ReadOptions,
    dialect: Dialect,
    heading: Heading,
    /// The most fields of a row. Those past the columns must be empty.
    max_fields: usize,
    header_is_quoted: bool,
    empty_rows: u64,
    repeated_headers: u64,
    totals: Totals,
    /// Numbers that the rest of the file must bear out, with their lines.
    guesses: Vec<(u64, Flaw)>,
}

enum Verdict {
    Data,
    Skip,
    Flawed(String),
}

impl<'a> Layout<'a> {
    fn new(sample: &Sample, mut heading: Heading, block: &str, options: &'a ReadOptions) -> Self {
        let header = match heading.has_header {
            true => sample.split.fields_of(&sample.split.records[heading.skipped]),
            false => &[],
        };
        let mut dialect = sample.dialect.clone();
        if let [before_last @ .., _] = &header[..heading.names.len().min(header.len())] {
            dialect.spaced = options.separator.is_none()
                && !options.exact
                && !before_last.is_empty()
                && before_last.iter().all(|field| field.is_followed_by_space(block, &dialect));
        }
        if dialect.spaced {
            heading
                .notes
                .push("a space after a separator counts as part of it, as in the header".into());
        }
        // One row with an empty field too many can be one whose values have shifted. Only a habit is harmless.
        let data = &sample.rows[heading.rows()..];
        let (usual, count) = usual_length(data);
        let rows = data.iter().filter(|row| heading::has_content(row)).count();
        let habit = if !heading.has_header || (count > 1 && count == rows) { usual } else { 0 };
        Self {
            options,
            dialect,
            max_fields: header.len().max(habit).max(heading.names.len()).max(1),
            header_is_quoted: header.first().is_some_and(|field| field.raw(block).starts_with('"')),
            heading,
            empty_rows: 0,
            repeated_headers: 0,
            totals: Totals::new(options),
            guesses: Vec::new(),
        }
    }

    fn chunk(
        &mut self,
        block: &str,
        split: &Split,
        wanted: &[Wanted],
        values: &mut TextValues,
    ) -> Result<Chunk> {
        let count = split.records.len();
        // Each row's first field, unless the row is flawed.
        let (mut rows, mut numbers, mut flaws) =
            (Vec::with_capacity(count), Vec::with_capacity(count), Vec::new());
        for record in &split.records {
            match self.judge(block, record, split.fields_of(record))? {
                Verdict::Skip => continue,
                Verdict::Data => rows.push(Some(record.fields.start)),
                Verdict::Flawed(reason) => {
                    let text = Some(block[record.text.clone()].to_owned());
                    flaws.push(Flaw { row: rows.len(), column: None, reason, text });
                    rows.push(None);
                }
            }
            numbers.push(record.line);
        }

        let (room, mut scratch) = ((rows.len(), split.bytes / self.max_fields), String::new());
        let (mut texts, mut doubled) = (Vec::new(), Vec::new());
        let columns = wanted.iter().enumerate().map(|(index, Wanted { column, becomes })| {
            let mut read = values.column(index, becomes, room, &mut flaws);
            // A loop of its own waits for many fields to come from memory at once.
            texts.clear();
            texts.extend(rows.iter().enumerate().map(|(row, first)| {
                let field = split.fields[(*first)? + column];
                field.in_place(block).unwrap_or_else(|_| {
                    doubled.push((row, field));
                    None
                })
            }));
            for (row, field) in doubled.drain(..) {
                read.extend(texts[read.rows()..row].iter().copied());
                read.push(field.value(block, &mut scratch));
            }
            read.extend(texts[read.rows()..].iter().copied());
            read.finish()
        });
        let batch = Batch::new(rows.len(), columns);
        if let Some(flaw) = values.doubt() {
            return Err(self.refusal(numbers[flaw.row], &flaw, wanted));
        }
        let width = self.heading.names.len();
        self.totals.watch(&numbers, &flaws, |row| {
            let fields =
                rows[row].into_iter().flat_map(move |first| &split.fields[first..first + width]);
            fields.map(move |field| field.bare(block))
        });
        self.guesses.extend(values.guesses().into_iter().map(|guess| (numbers[guess.row], guess)));
        Ok(Chunk {
            batch,
            flaws,
            origin: Some(Origin { file: String::new(), unit: "line", numbers }),
        })
    }

    fn refusal(&self, line: u64, flaw: &Flaw, wanted: &[Wanted]) -> Error {
        let names: Vec<_> =
            wanted.iter().map(|wanted| &self.heading.names[wanted.column]).collect();
        ErrorKind::BadData.because(format!("line {line}, {}", flaw.explain(&names)))
    }

    #[inline]
    fn judge(&mut self, block: &str, record: &Record, fields: &[Field]) -> Result<Verdict> {
        let width = self.heading.names.len();
        let is_blank = |field: &Field| field.raw(block).trim_start().is_empty();
        if record.misquoted {
            let reason = "text follows a closing quote. A quote within quotes is written twice, not after a backslash";
            return Ok(Verdict::Flawed(reason.to_owned()));
        }
        if width > 1 && !self.options.exact && fields.iter().all(is_blank) {
            self.empty_rows += 1;
            return Ok(Verdict::Skip);
        }
        if self.totals.skips(fields.iter().map(|field| field.bare(block))) {
            return Ok(Verdict::Skip);
        }
        match self.heading.repeat(fields.iter().map(|field| field.bare(block)), self.options) {
            Repeat::No => {}
            Repeat::Header if width > 1 => {
                self.repeated_headers += 1;
                return Ok(Verdict::Skip);
            }
            Repeat::Header if fields[0].raw(block).starts_with('"') && !self.header_is_quoted => {}
            Repeat::Header => {
                let reason = "the column's name stands here, as a repeated header or as a value. \
                              Remove it, or quote it below a header without quotes";
                return Ok(Verdict::Flawed(reason.to_owned()));
            }
            Repeat::Reordered => {
                return Err(ErrorKind::BadData
                    .because(format!(
                        "line {}: another header has the columns in another order",
                        record.line
                    ))
                    .and("Load each part as a file of its own"));
            }
        }
        let is_spare = |field: &Field| field.bare(block).trim_start().is_empty();
        if (width..=self.max_fields).contains(&fields.len()) && fields[width..].iter().all(is_spare)
        {
            return Ok(Verdict::Data);
        }
        let hint = if fields.len() > width {
            ". A value that holds the separator needs quotes"
        } else {
            ""
        };
        let (found, columns) =
            (counted(fields.len() as u64, "field"), counted(width as u64, "column"));
        Ok(Verdict::Flawed(format!("the row has {found} for the file's {columns}{hint}")))
    }
}
