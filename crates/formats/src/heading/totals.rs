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
    pub(crate) fn skips<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> bool {
        let skips = self.skips == Some(true) && is_totals(cells, is_label);
        self.skipped += u64::from(skips);
        skips
    }

    /// Looks at the good rows of a chunk, whose rows have these numbers.
    pub(crate) fn watch<'a, C: Iterator<Item = &'a str>>(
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
            self.last = is_totals(cells_of(row), is_label).then_some(numbers[row]);
        }
        if self.first_sure.is_none() {
            let found =
                good.find(|row| is_totals(cells_of(*row), |cell| is_among(&SURE_LABELS, cell)));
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

/// A label, and after it numbers and nothing else.
fn is_totals<'a>(cells: impl Iterator<Item = &'a str>, is_label: impl Fn(&str) -> bool) -> bool {
    let mut filled = cells.filter(|cell| !is_blank(cell)).peekable();
    filled.next().is_some_and(is_label) && filled.peek().is_some() && filled.all(shapes::is_number)
}

fn is_label(cell: &str) -> bool {
    is_among(&LABELS, cell) || is_among(&SURE_LABELS, cell)
}

fn is_among(labels: &[&str], cell: &str) -> bool {
    // Every row comes here, and its first letter rules out nearly all.
    let Some(first) = letters(cell).next() else { return false };
    let mut alike = labels.iter().filter(|label| label.starts_with(first));
    alike.any(|label| same_loosely(label, cell.trim_end().trim_end_matches(':')))
}
