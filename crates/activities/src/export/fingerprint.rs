//! Proof that files give back the values that they were given. A checksum shows only that the bytes are the same.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rows::{Batch, LogicalType, Value};
use stores::{Chunk, Result};

use crate::watched::Watcher;

/// For each column that was read, by index, the sum of its values' hashes. The order of rows does not matter to it.
pub(super) type Fingerprints = BTreeMap<usize, u64>;

fn sums(batch: &Batch) -> Vec<u64> {
    let mut spelled = String::new();
    let sum = |column: &rows::Column| {
        // Without a declared length, nothing brings padding back.
        let keeps_padding = *column.logical() == LogicalType::Char { max_chars: None };
        (0..batch.len()).fold(0, |sum: u64, row| {
            let mut hasher = DefaultHasher::new();
            match column.get(row) {
                None => {}
                Some(Value::Text(text)) => text.hash(&mut hasher),
                Some(Value::Char(text)) if keeps_padding => text.hash(&mut hasher),
                Some(value) => {
                    spelled.clear();
                    value.spell(&mut spelled);
                    spelled.hash(&mut hasher);
                }
            }
            sum.wrapping_add(hasher.finish())
        })
    };
    batch.columns().iter().map(sum).collect()
}

impl Watcher for Fingerprints {
    fn see(&mut self, chunk: &Chunk, columns: &[usize]) -> Result<()> {
        for (column, sum) in columns.iter().zip(sums(&chunk.batch)) {
            let total = self.entry(*column).or_default();
            *total = total.wrapping_add(sum);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rows::ColumnBuilder;

    use super::*;

    fn sum(logical: &LogicalType, values: &[Option<Value>]) -> u64 {
        let mut column = ColumnBuilder::new(logical, 0, 0);
        values.iter().for_each(|value| column.push(*value));
        sums(&Batch::new(values.len(), [column.finish()]))[0]
    }

    #[test]
    fn what_a_format_could_lose_changes_the_sum_and_order_does_not() {
        let (text, a) = (&LogicalType::TEXT, Some(Value::Text("a")));
        assert_eq!(sum(text, &[a, None]), sum(text, &[None, a]));
        for (logical, one, other) in [
            (text, None, Some(Value::Text(""))),
            (&LogicalType::Float64, Some(Value::Float64(0.0)), Some(Value::Float64(-0.0))),
            (&LogicalType::Date, None, Some(Value::Infinity)),
            (
                &LogicalType::Char { max_chars: None },
                Some(Value::Char("a")),
                Some(Value::Char("a ")),
            ),
        ] {
            assert_ne!(sum(logical, &[one, one]), sum(logical, &[other, other]), "{logical}");
        }
    }
}
