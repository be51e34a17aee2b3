//! The rows in which a report adds up its data. A table of text columns would take them for data.

use std::collections::HashSet;

use stores::{ErrorKind, Flaw, Result};

use super::{is_blank, shapes};
use crate::names::letters;
use crate::{ReadOptions, same_loosely};

/// Labels that can also be the name of something. In English, French, Dutch, German, Spanish, Italian and Portuguese.
const LABELS: [&str; 11] = [
    "total", "totals", "sum", "totaux", "somme", "totaal", "summe", "gesamt", "ergebnis", "suma",
    "totale",
];

/// Labels that cannot, and so give a row away wherever it stands.
const SURE_LABELS: [&str; 13] = [
    "grand total",
    "subtotal",
    "total général",
    "sous-total",
    "eindtotaal",
    "subtotaal",
    "gesamtsumme",
    "gesamtergebnis",
    "zwischensumme",
    "total general",
    "totale complessivo",
    "subtotale",
    "total geral",
];

/// What one file has shown of them.
pub(crate) struct Totals {
    skips: Option<bool>,
    skipped: u64,
    /// The number of the last good row so far, if it is one.
    last: Option<u64>,
    /// The number of the first good row with a sure label.
    first_sure: Option<u64>,
}

impl Totals {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        let skips = if options.exact { Some(false) } else { options.skips_totals };
        Self { skips, skipped: 0, last: None, first_sure: None }
    }

    /// Whether this row is left out.
    #[inline]
    pub(crate) fn skips<'a>(&mut self, cells: impl Iterator<Item = &'a str> + Clone) -> bool {
        let skips = self.skips == Some(true) && is_totals(cells);
        self.skipped += u64::from(skips);
        skips
    }

    /// Looks at the good rows of a chunk, whose rows have these numbers.
    pub(crate) fn watch<'a, C: Iterator<Item = &'a str> + Clone>(
        &mut self,
        numbers: &[u64],
        flaws: &[Flaw],
        cells_of: impl Fn(usize) -> C,
    ) {
        if self.skips.is_some() {
            return;
        }
        let flawed: HashSet<_> = flaws.iter().map(|flaw| flaw.row).collect();
        let mut good = (0..numbers.len()).filter(|row| !flawed.contains(row));
        if let Some(row) = good.clone().next_back() {
            self.last = is_totals(cells_of(row)).then_some(numbers[row]);
        }
        if self.first_sure.is_none() {
            let found = good.find(|row| is_surely_totals(cells_of(*row)));
            self.first_sure = found.map(|row| numbers[row]);
        }
    }

    /// Refuses a file that has ended in one or had a sure one, else gives how many were skipped. `unit` is what its rows are called.
    pub(crate) fn end(&self, unit: &str) -> Result<u64> {
        match self.last.or(self.first_sure) {
            None => Ok(self.skipped),
            Some(number) => Err(ErrorKind::BadData
                .because(format!("{unit} {number}: the row looks like a row of totals"))
                .and(
                    "Set SkipTotals to true to leave such rows out, or to false if they are data",
                )),
        }
    }
}

/// A label that can be a name counts only in front: in `7,Total,1200` it is a customer.
fn is_totals<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let first = cells.clone().find(|cell| !is_blank(cell));
    (first.is_some_and(|cell| is_among(&LABELS, cell)) && all_but_one_are_numbers(cells.clone()))
        || is_surely_totals(cells)
}

fn is_surely_totals<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let word = cells.clone().find(|cell| cell.trim_start().starts_with(char::is_alphabetic));
    word.is_some_and(|cell| is_among(&SURE_LABELS, cell)) && all_but_one_are_numbers(cells)
}

fn all_but_one_are_numbers<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let filled = cells.filter(|cell| !is_blank(cell));
    let numbers = filled.clone().filter(|cell| shapes::is_number(cell)).count();
    numbers > 0 && filled.count() == numbers + 1
}

fn is_among(labels: &[&str], cell: &str) -> bool {
    // Every row comes here, and its first letter rules out nearly all.
    let Some(first) = letters(cell).next() else { return false };
    let mut alike = labels.iter().filter(|label| label.starts_with(first));
    alike.any(|label| same_loosely(label, cell.trim_end().trim_end_matches(':')))
}
