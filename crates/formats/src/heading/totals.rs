//! The rows in which a report adds up its data. A table of text columns would take them for data.

use std::collections::HashSet;

use stores::{ErrorKind, Flaw, Result};

use super::{is_blank, shapes};
use crate::{ReadOptions, same_loosely};

/// In English, French, Dutch, German, Spanish, Italian and Portuguese.
const LABELS: [&str; 23] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "totaux",
    "total général",
    "sous-total",
    "somme",
    "totaal",
    "eindtotaal",
    "subtotaal",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "zwischensumme",
    "ergebnis",
    "total general",
    "suma",
    "totale",
    "totale complessivo",
    "total geral",
];

/// What one file has shown of them.
pub(crate) struct Totals {
    skips: Option<bool>,
    skipped: u64,
    /// The number of the last good row so far, if it is one.
    last: Option<u64>,
}

impl Totals {
    pub(crate) fn new(options: &ReadOptions) -> Self {
        let skips = if options.exact { Some(false) } else { options.skips_totals };
        Self { skips, skipped: 0, last: None }
    }

    /// Whether this row is left out.
    #[inline]
    pub(crate) fn skips<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> bool {
        let skips = self.skips == Some(true) && is_totals(cells);
        self.skipped += u64::from(skips);
        skips
    }

    /// Looks at the last good row of a chunk, whose rows have these numbers.
    pub(crate) fn watch<'a, C: Iterator<Item = &'a str>>(
        &mut self,
        numbers: &[u64],
        flaws: &[Flaw],
        cells_of: impl FnOnce(usize) -> C,
    ) {
        let flawed: HashSet<_> = flaws.iter().map(|flaw| flaw.row).collect();
        if self.skips.is_none()
            && let Some(row) = (0..numbers.len()).rfind(|row| !flawed.contains(row))
        {
            self.last = is_totals(cells_of(row)).then_some(numbers[row]);
        }
    }

    /// Refuses a file that has ended in one, else gives how many were skipped. `unit` is what its rows are called.
    pub(crate) fn end(&self, unit: &str) -> Result<u64> {
        match self.last {
            None => Ok(self.skipped),
            Some(number) => Err(ErrorKind::BadData
                .because(format!("{unit} {number}: the last row looks like a row of totals"))
                .and(
                    "Set SkipTotals to true to leave such rows out, or to false if they are data",
                )),
        }
    }
}

/// A label, and after it numbers and nothing else.
fn is_totals<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let is_label = |cell: &str| {
        let cell = cell.trim_end().trim_end_matches(':');
        LABELS.iter().any(|label| same_loosely(label, cell))
    };
    let mut filled = cells.filter(|cell| !is_blank(cell)).peekable();
    filled.next().is_some_and(is_label) && filled.peek().is_some() && filled.all(shapes::is_number)
}
