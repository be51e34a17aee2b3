//! Telling names from data by their looks, where no known name helps.

use super::{Row, filled};

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Words,
    Number,
    /// A date, a time, a truth value or a UUID.
    OtherValue,
}

fn shape(cell: &str) -> Shape {
    let cell = cell.trim();
    let made_of = |allowed: fn(char) -> bool| {
        cell.contains(|letter: char| letter.is_ascii_digit()) && cell.chars().all(allowed)
    };
    let is_uuid = cell.len() == 36 && made_of(|letter| letter.is_ascii_hexdigit() || letter == '-');
    let is_truth = ["true", "false"].iter().any(|word| cell.eq_ignore_ascii_case(word));
    let digits = cell.starts_with(|letter: char| !letter.is_alphabetic())
        && made_of(|letter| !letter.is_alphabetic() || matches!(letter, 'T' | 'Z'));
    match () {
        () if digits && !cell.trim_matches('-').contains(['-', '/', ':']) => Shape::Number,
        () if digits || is_uuid || is_truth => Shape::OtherValue,
        () => Shape::Words,
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    let scientific =
        cell.trim().rsplit_once(['E', 'e']).filter(|(_, power)| power.parse::<i16>().is_ok());
    shape(scientific.map_or(cell, |(digits, _)| digits)) == Shape::Number
}

/// The cells that look like numbers, dates and the like.
fn values(row: &Row) -> impl Iterator<Item = &str> {
    filled(row).map(|(_, cell)| cell).filter(|cell| shape(cell) != Shape::Words)
}

pub(super) fn has_values(row: &Row) -> bool {
    values(row).next().is_some()
}

/// Whether a cell differs from a column that has values of one shape in most rows below it.
pub(super) fn stands_out(row: &Row, below: &[Vec<Option<String>>]) -> bool {
    filled(row).any(|(index, cell)| {
        let cells = below.iter().filter_map(|row| row.get(index)?.as_deref());
        let shapes: Vec<_> = cells.filter(|cell| !cell.trim().is_empty()).map(shape).collect();
        [Shape::Number, Shape::OtherValue].into_iter().any(|usual| {
            let count = shapes.iter().filter(|shape| **shape == usual).count();
            usual != shape(cell) && count * 2 > shapes.len()
        })
    })
}

pub(super) fn is_evidently_data(row: &Row, below: &[Vec<Option<String>>]) -> bool {
    // Years head the columns of many a report.
    let is_year = |cell: &str| matches!(cell.trim().parse(), Ok(1900..2100));
    !values(row).all(is_year) && !stands_out(row, below)
}

pub(super) fn is_evidently_names(row: &Row, below: &[Vec<Option<String>>]) -> bool {
    !has_values(row) && stands_out(row, below)
}
