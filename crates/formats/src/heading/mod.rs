//! Where the rows of a CSV file or a sheet start, and what its columns are called.

mod known;
mod shapes;
mod totals;

use std::cmp::Reverse;
use std::collections::HashSet;

use rows::LogicalType;
use stores::{Column, ErrorKind, Result};

pub(crate) use self::known::Known;
pub(crate) use self::totals::Totals;
use crate::{Header, ReadOptions, same_loosely};

/// How many rows with content [`find`] should see.
pub const FIRST_ROWS: usize = 100;

type Row = [Option<String>];

/// What stands above a file's data.
#[derive(Clone, Debug)]
pub struct Heading {
    /// The titles and empty rows above the header.
    pub skipped: usize,
    /// Whether a header follows them.
    pub has_header: bool,
    /// The columns, without unnamed ones at the end. There are none if every row is blank.
    pub names: Vec<String>,
    /// What the consumer should be told.
    pub notes: Vec<String>,
    named: bool,
    known: Known,
    initials: [bool; 256],
}

/// What a row among the data is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// Data.
    No,
    /// The columns' names again, which are not to be loaded.
    Header,
    /// The names in another order, so that the rows below it cannot be trusted.
    Reordered,
}

/// Finds the header among a file's first rows, which have their blank cells too.
pub fn find(first_rows: &[Vec<Option<String>>], options: &ReadOptions) -> Result<Heading> {
    let (mut known, mut notes) = (Known::new(options), Vec::new());
    let first = first_rows.iter().position(|row| has_content(row));
    let header = match first {
        _ if options.exact => (options.headers != Some(false)).then_some(0),
        Some(_) if let Some(number) = options.header_row => Some(told(first_rows, number, &known)?),
        Some(first) => locate(first_rows, first, &known, options, &mut notes)?,
        None => None,
    };
    // With `Headers` false, `Columns` counts the columns.
    let named = header.is_some() && (options.headers != Some(false) || options.picked.is_none());
    let names = match header {
        _ if options.exact => options.table.iter().map(|column| column.name.clone()).collect(),
        Some(row) if named => names_of(&first_rows[row], options, &mut notes)?,
        _ if first.is_none() => Vec::new(),
        _ => (0..width(&first_rows[header.unwrap_or(0)..], options)).map(numbered).collect(),
    };
    if let Some(row) = header.filter(|_| !options.exact) {
        filled(&first_rows[row]).for_each(|(_, name)| known.add(name));
        if row > 0 {
            notes.push(format!("skipped {} above the header", counted(row as u64, "row")));
        }
    }
    let (skipped, has_header, initials) = (header.unwrap_or(0), header.is_some(), known.initials());
    Ok(Heading {
        skipped,
        has_header,
        names,
        notes,
        named: named || options.exact,
        known,
        initials,
    })
}

impl Heading {
    /// How many of the first rows are not data.
    pub fn rows(&self) -> usize {
        self.skipped + usize::from(self.has_header)
    }

    /// The columns, all of them text.
    pub fn header(&self) -> Header {
        let columns = self.names.iter().map(|name| Column::new(name, LogicalType::TEXT)).collect();
        Header { columns, named: self.named, rows: None }
    }

    /// Whether a later row spells the columns' names. It is quick for a row that does not.
    #[inline]
    pub fn repeat<'a>(
        &self,
        cells: impl Iterator<Item = &'a str> + Clone,
        options: &ReadOptions,
    ) -> Repeat {
        let may_be_name =
            |cell: &str| cell.bytes().next().is_none_or(|byte| self.initials[usize::from(byte)]);
        match !options.exact && cells.clone().all(may_be_name) {
            true => self.compare(cells, options),
            false => Repeat::No,
        }
    }

    fn compare<'a>(
        &self,
        cells: impl Iterator<Item = &'a str> + Clone,
        options: &ReadOptions,
    ) -> Repeat {
        let mut scratch = String::new();
        if !cells.clone().all(|cell| is_blank(cell) || self.known.has(cell, &mut scratch)) {
            return Repeat::No;
        }
        let row: Vec<_> = cells.map(|cell| Some(cell.to_owned())).collect();
        let spells = |names: &[&str]| {
            let same = |(index, cell): (usize, &str)| {
                // A name that the header has twice was given a number.
                names.get(index).is_some_and(|name| {
                    same_loosely(name, cell)
                        || name.rsplit_once('_').is_some_and(|(stem, _)| same_loosely(stem, cell))
                })
            };
            filled(&row).all(same)
        };
        let own: Vec<_> = self.names.iter().map(String::as_str).collect();
        let all: Vec<_> = options.table.iter().map(|column| column.name.as_str()).collect();
        let count = self.known.count(&row);
        match () {
            () if count * 2 <= own.len() => Repeat::No,
            () if spells(&own) || spells(&all) && !self.is_matched_by_name(options) => {
                Repeat::Header
            }
            () if count > 1 && count == filled(&row).count() => Repeat::Reordered,
            () => Repeat::No,
        }
    }

    fn is_matched_by_name(&self, options: &ReadOptions) -> bool {
        self.named
            && self.names.iter().any(|name| crate::names::find(&options.table, name).is_some())
    }
}

/// A count with its noun.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// The cells that are not blank, with their places.
fn filled(row: &Row) -> impl Iterator<Item = (usize, &str)> {
    let cells = row.iter().enumerate().filter_map(|(index, cell)| Some((index, cell.as_deref()?)));
    cells.filter(|(_, cell)| !is_blank(cell))
}

pub(crate) fn has_content(row: &Row) -> bool {
    filled(row).next().is_some()
}

fn filled_width(row: &Row) -> usize {
    filled(row).last().map_or(0, |(index, _)| index + 1)
}

fn numbered(index: usize) -> String {
    format!("column{}", index + 1)
}

/// The row that `HeaderRow` counts, unless the header has evidently moved.
fn told(rows: &[Vec<Option<String>>], number: usize, known: &Known) -> Result<usize> {
    let refuse = |why: &str| ErrorKind::BadData.because(format!("HeaderRow is {number}, {why}"));
    let index = number.saturating_sub(1);
    let Some(row) = rows.get(index).filter(|row| has_content(row)) else {
        return Err(refuse(&format!("but that row is empty, or not among the first {FIRST_ROWS}")));
    };
    match known.best_row(rows) {
        Some((other, names)) if names > known.count(row) && known.is_spelled_by(&rows[other]) => {
            Err(refuse(&format!("but row {} names the columns", other + 1)))
        }
        _ => Ok(index),
    }
}

/// The row of the header, given the first that has content.
fn locate(
    rows: &[Vec<Option<String>>],
    first: usize,
    known: &Known,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<Option<usize>> {
    let below = |row: usize| &rows[row + 1..];
    let denied = options.headers == Some(false);
    let best = known.best_row(rows).map(|(row, _)| row);
    if let Some(header) = best.filter(|row| !denied || known.is_spelled_by(&rows[*row])) {
        match rows[..header].iter().position(|row| may_be_data(row, &rows[header], below(header))) {
            None if denied => notes
                .push("Headers is false, but the line of the columns' names is not loaded".into()),
            None => {}
            Some(_) if denied => return Ok(None),
            Some(row) => {
                return Err(ErrorKind::BadData
                    .because(format!(
                        "row {} names the columns, but row {} above it could be data",
                        header + 1,
                        row + 1
                    ))
                    .and(format!(
                        "Set HeaderRow to {} if it is a title, or Headers to false if it is data",
                        header + 1
                    )));
            }
        }
        return Ok(Some(header));
    }

    let is_data = shapes::is_evidently_data(&rows[first], below(first));
    let header = below_titles(rows, first).filter(|_| !is_data).unwrap_or(first);
    match options.headers {
        Some(false) => Ok(None),
        Some(true) if is_data => Err(ErrorKind::BadData
            .because("Headers is true, but its first row looks like data, which would be lost")
            .and(format!("If it is the header, set HeaderRow to {}", first + 1))),
        Some(true) => Ok(Some(header)),
        None if is_data => Ok(None),
        None if options.table.is_empty()
            && shapes::is_evidently_names(&rows[header], below(header)) =>
        {
            Ok(Some(header))
        }
        None => Err(ErrorKind::InvalidInput
            .because(match options.table.is_empty() {
                true => "its first row could be a header or data",
                false => {
                    "its first row names no column of the table, and could be a header or data"
                }
            })
            .and("Set Headers to true or false")),
    }
}

/// Whether a row above the header is too much like the rows below it to be skipped as a title.
fn may_be_data(row: &Row, header: &Row, below: &[Vec<Option<String>>]) -> bool {
    let width = filled_width(header);
    let full = filled(row).count() * 2 > width || (row.len() >= width && shapes::has_values(row));
    full && !shapes::stands_out(row, below)
}

/// The first wide row, if it is a header of unknown names below titles.
fn below_titles(rows: &[Vec<Option<String>>], first: usize) -> Option<usize> {
    let widest = rows.iter().map(|row| filled(row).count()).max()?;
    let wide = rows
        .iter()
        .position(|row| filled(row).count() * 2 > widest)
        .filter(|wide| *wide > first)?;
    let set_off = !has_content(&rows[wide - 1]) && !shapes::has_values(&rows[wide]);
    (set_off || shapes::is_evidently_names(&rows[wide], &rows[wide + 1..])).then_some(wide)
}

/// The number of cells that most rows with content have, and how many have it.
pub(crate) fn usual_length(rows: &[Vec<Option<String>>]) -> (usize, usize) {
    let lengths: Vec<_> = rows.iter().filter(|row| has_content(row)).map(Vec::len).collect();
    let counted = lengths
        .iter()
        .map(|length| (*length, lengths.iter().filter(|other| *other == length).count()));
    counted.min_by_key(|(_, count)| Reverse(*count)).unwrap_or_default()
}

/// The number of columns without a header. Empty ones at the end count as far as the table has a place for them.
fn width(rows: &[Vec<Option<String>>], options: &ReadOptions) -> usize {
    let (length, _) = usual_length(rows);
    let usual = rows.iter().filter(|row| row.len() == length);
    let used = usual.map(|row| filled_width(row)).max().unwrap_or(length);
    let writable = options.table.iter().filter(|column| !column.generated).count();
    let expected = options.earlier.iter().map(Vec::len).chain([options.table.len(), writable]);
    expected.into_iter().find(|width| (used..=length).contains(width)).unwrap_or(length)
}

/// The header's names. A blank one is called by its place, and one that is taken gets a number.
fn names_of(header: &Row, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Vec<String>> {
    let written = header[..filled_width(header)]
        .iter()
        .map(|cell| cell.as_deref().unwrap_or_default().trim());
    let mut taken: HashSet<_> = written.clone().map(str::to_owned).collect();
    let (mut seen, mut names, mut given) = (HashSet::new(), Vec::new(), Vec::new());
    for (index, name) in written.enumerate() {
        if !name.is_empty() && seen.insert(name) {
            names.push(name.to_owned());
            continue;
        }
        if options.picked.iter().flatten().any(|picked| same_loosely(picked, name)) {
            return Err(ErrorKind::BadData
                .because(format!("Columns picks {name}, which the header has twice")));
        }
        let mut unique =
            if name.is_empty() { numbered(index) } else { format!("{name}_{}", index + 1) };
        while !taken.insert(unique.clone()) {
            unique.push('_');
        }
        given.push(unique.clone());
        names.push(unique);
    }
    if !given.is_empty() {
        notes
            .push(format!("columns with a blank or repeated name are called {}", given.join(", ")));
    }
    Ok(names)
}
