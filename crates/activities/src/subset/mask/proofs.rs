//! What shows that masked text still keys and joins as it did. Other masks are permutations, and need no proof.

use hashbrown::HashMap;
use rows::{Batch, Value};
use twox_hash::XxHash64;

/// Text as a collation that ignores case and padding sees it.
fn loose_hash(seed: u64, text: &str, scratch: &mut String) -> u64 {
    let text = text.trim_end_matches(' ');
    if !text.is_ascii() {
        return XxHash64::oneshot(seed, text.to_lowercase().as_bytes());
    }
    text.clone_into(scratch);
    scratch.make_ascii_lowercase();
    XxHash64::oneshot(seed, scratch.as_bytes())
}

/// The hash of each mask's original. If no mask has two, every unique key holds, be it composite or partial.
#[derive(Default)]
pub(super) struct Originals {
    exact: HashMap<u64, u64>,
    loose: HashMap<u64, u64>,
    scratch: String,
}

impl Originals {
    /// False if another value has this mask.
    pub(super) fn admit(&mut self, original: &str, masked: &str) -> bool {
        let exact = [masked, original].map(|text| XxHash64::oneshot(0, text.as_bytes()));
        let loose = [masked, original].map(|text| loose_hash(0, text, &mut self.scratch));
        [(&mut self.exact, exact), (&mut self.loose, loose)]
            .into_iter()
            .all(|(known, [masked, original])| *known.entry(masked).or_insert(original) == original)
    }
}

/// One side of a foreign key that has masked text.
pub(super) struct Side {
    pub(super) table: usize,
    columns: Vec<usize>,
    /// Those of the columns that are masked text on both sides.
    masked: Vec<usize>,
    /// How many rows have each key, by its loose hash.
    keys: HashMap<u64, u64>,
}

impl Side {
    pub(super) fn new(table: usize, columns: Vec<usize>, masked: Vec<usize>) -> Self {
        Self { table, columns, masked, keys: HashMap::new() }
    }

    /// Takes all columns of some rows, before they are masked.
    pub(super) fn see(&mut self, batch: &Batch) {
        let mut scratch = String::new();
        for row in 0..batch.len() {
            let value = |column: &usize| batch.columns()[*column].get(row);
            if self.columns.iter().any(|column| value(column).is_none()) {
                continue;
            }
            let mut hash = 0;
            for value in self.masked.iter().filter_map(value) {
                if let Value::Text(text) | Value::Char(text) = value {
                    hash = loose_hash(hash, text, &mut scratch);
                }
            }
            *self.keys.entry(hash).or_default() += 1;
        }
    }

    /// The rows that will find no parent once masked. A collation that takes `é` for `e` may have found them one.
    pub(super) fn unmatched(&self, parents: &Self) -> u64 {
        self.keys
            .iter()
            .filter(|(key, _)| !parents.keys.contains_key(*key))
            .map(|(_, rows)| rows)
            .sum()
    }
}
