//! Counts and checksums of rows in any order, which are the same for the same values in any engine.
//!
//! Subset archives store them, so the hash of a value never changes.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::TryStreamExt;
use rows::{Cast, Column, LogicalType, Value};
use serde::{Deserialize, Serialize};
use stores::{Chunk, ChunkStream, Progress, Result, Source, Wanted, off_thread};
use twox_hash::XxHash64;

use crate::watched::Watcher;

/// So many rows, and the sum of their hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sum {
    pub(crate) rows: u64,
    pub(crate) hash: u64,
}

impl Sum {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, hash: self.hash.wrapping_add(other.hash) }
    }

    pub(crate) fn hex(self) -> String {
        format!("{:016x}", self.hash)
    }
}

/// How the values of some columns are compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Measure {
    /// What each is cast to first.
    pub(crate) types: Vec<LogicalType>,
    /// Whether JSON is compared by its content, since the destination may print it in a way of its own.
    pub(crate) reads_json: bool,
}

/// What was seen of some rows.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) sum: Sum,
    /// Each column's highest integer, or 0.
    pub(crate) highest: Vec<i64>,
}

/// The source's own type, so that a value which was rounded or cut shows. Text is taken for what it stands for.
pub(crate) fn common_type(from: &LogicalType, to: &LogicalType) -> LogicalType {
    let is_parsed = from.is_text() && !matches!(to, LogicalType::Text { .. });
    match is_parsed || Cast::new(to, from).is_err() {
        true => to.clone(),
        false => from.clone(),
    }
}

impl Measure {
    pub(crate) async fn tally(&self, mut chunks: ChunkStream<'_>) -> Result<Tally> {
        let (measure, mut tally) = (Arc::new(self.clone()), Tally::default());
        while let Some(chunk) = chunks.try_next().await? {
            let measure = measure.clone();
            tally.add(off_thread(move || measure.chunk(&chunk)).await?);
        }
        Ok(tally)
    }

    /// Reads these columns of a source.
    pub(crate) async fn source(&self, source: &mut dyn Source, columns: &[usize]) -> Result<Tally> {
        let wanted = (columns.iter().zip(&self.types))
            .map(|(column, becomes)| Wanted { column: *column, becomes: becomes.clone() });
        let (wanted, unseen) = (wanted.collect::<Vec<_>>(), Progress::default());
        self.tally(source.read(&wanted, &unseen).await?).await
    }

    pub(crate) fn chunk(&self, chunk: &Chunk) -> Result<Tally> {
        let (hashes, highest) = self.scan(chunk, 0)?;
        let (rows, hash) = (hashes.len() as u64, hashes.into_iter().fold(0, u64::wrapping_add));
        Ok(Tally { sum: Sum { rows, hash }, highest })
    }

    /// A hash of each row.
    pub(crate) fn hashes(&self, chunk: &Chunk, seed: u64) -> Result<Vec<u64>> {
        Ok(self.scan(chunk, seed)?.0)
    }

    /// Each row's hash, and each column's highest integer.
    fn scan(&self, chunk: &Chunk, seed: u64) -> Result<(Vec<u64>, Vec<i64>)> {
        let (batch, flaws) = chunk.cast(&self.types)?;
        let mut hashes = vec![seed; batch.len()];
        let highest = batch.columns().iter().map(|column| self.mix(column, &mut hashes)).collect();
        // A value that does not fit its type must not pass for NULL.
        for flaw in flaws {
            let text = flaw.text.unwrap_or_default();
            hashes[flaw.row] = XxHash64::oneshot(hashes[flaw.row], text.as_bytes());
        }
        Ok((hashes, highest))
    }

    /// Takes a column's values into their rows' hashes, and gives its highest integer.
    fn mix(&self, column: &Column, hashes: &mut [u64]) -> i64 {
        let is_json = self.reads_json && *column.logical() == LogicalType::Json;
        let mix_nulls = |hashes: &mut [u64]| {
            hashes.iter_mut().for_each(|hash| *hash = XxHash64::oneshot(!*hash, &[]));
        };
        let (mut highest, mut next, mut text) = (0, 0, Vec::new());
        let Ok(()) = column.try_each::<Infallible>(
            0..hashes.len(),
            #[inline(always)]
            |row, value| {
                mix_nulls(&mut hashes[next..row]);
                next = row + 1;
                if let Value::Integer(integer) = value {
                    highest = integer.max(highest);
                }
                hashes[row] = match value {
                    Value::Text(json) if is_json => hash_json_text(hashes[row], json),
                    _ => XxHash64::oneshot(hashes[row], spelling(value, &mut text)),
                };
                Ok(())
            },
        );
        mix_nulls(&mut hashes[next..]);
        highest
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.sum = self.sum.plus(other.sum);
        self.highest.resize(other.highest.len(), 0);
        self.highest.iter_mut().zip(other.highest).for_each(|(own, other)| *own = other.max(*own));
    }
}

#[inline(always)]
fn spelling<'a>(value: Value<'a>, text: &'a mut Vec<u8>) -> &'a [u8] {
    match value {
        Value::Text(text) => text.as_bytes(),
        Value::Binary(bytes) => bytes,
        Value::Numeric(number) => without_padding(number).as_bytes(),
        _ => {
            text.clear();
            value.spell_into(text);
            text
        }
    }
}

/// A column with a scale pads a number that came without one.
fn without_padding(number: &str) -> &str {
    match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.'),
        false => number,
    }
}

fn hash_json_text(seed: u64, text: &str) -> u64 {
    match serde_json::from_str(text) {
        Ok(json) => hash_json(seed, &json),
        Err(_) => XxHash64::oneshot(seed, text.as_bytes()),
    }
}

fn hash_json(seed: u64, json: &serde_json::Value) -> u64 {
    use serde_json::Value as Json;
    let tagged = |tag: u64, text: &str| XxHash64::oneshot(seed ^ tag, text.as_bytes());
    match json {
        Json::Null => tagged(1, ""),
        Json::Bool(truth) => tagged(2 + u64::from(*truth), ""),
        Json::Number(number) => match number.as_f64() {
            Some(float) if number.as_str().contains(['e', 'E']) => tagged(4, &float.to_string()),
            _ => tagged(4, without_padding(number.as_str())),
        },
        Json::String(text) => tagged(5, text),
        Json::Array(items) => items.iter().fold(tagged(6, ""), hash_json),
        Json::Object(members) => (members.iter())
            .map(|(key, value)| hash_json(tagged(7, key), value))
            .fold(tagged(8, ""), u64::wrapping_add),
    }
}

/// The sum of the rows that have passed so far.
#[derive(Clone)]
pub(crate) struct Running {
    measure: Arc<Measure>,
    pub(crate) sum: Sum,
}

impl Running {
    pub(crate) fn new(measure: &Measure) -> Self {
        Self { measure: Arc::new(measure.clone()), sum: Sum::default() }
    }
}

impl Watcher for Running {
    fn see(&mut self, chunk: &Chunk, _columns: &[usize]) -> Result<()> {
        self.sum = self.sum.plus(self.measure.chunk(chunk)?.sum);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rows::{Batch, ColumnBuilder};

    use super::*;

    fn sum(logical: &LogicalType, rows: &[[Option<&str>; 2]]) -> Sum {
        let column = |index: usize| {
            let mut column = ColumnBuilder::new(&LogicalType::TEXT, 0, 0);
            rows.iter().for_each(|row| column.push(row[index].map(Value::Text)));
            column.finish()
        };
        let measure = Measure { types: vec![logical.clone(); 2], reads_json: true };
        measure.chunk(&Batch::new(rows.len(), [0, 1].map(column)).into()).unwrap().sum
    }

    #[test]
    fn only_the_order_of_rows_does_not_count() {
        let sum = |rows: &[_]| sum(&LogicalType::TEXT, rows);
        let [a, b, ab, empty] = ["a", "b", "ab", ""].map(Some);
        assert_eq!(sum(&[[a, b], [b, None]]), sum(&[[b, None], [a, b]]));
        assert_ne!(sum(&[[a, b], [b, a]]), sum(&[[a, a], [b, b]]));
        assert_ne!(sum(&[[a, a], [a, a]]), sum(&[[b, b], [b, b]]));
        assert_ne!(sum(&[[a, b]]), sum(&[[ab, empty]]));
        assert_ne!(sum(&[[a, None]]), sum(&[[a, empty]]));
        assert_ne!(sum(&[[None, empty]]), sum(&[[empty, None]]));
    }

    #[test]
    fn numbers_and_json_count_by_what_they_say() {
        let number = |text| sum(&LogicalType::Numeric { limits: None }, &[[Some(text), None]]);
        assert_eq!(number("10"), number("10.00"));
        assert_ne!(number("10"), number("1"));
        let json = |text| sum(&LogicalType::Json, &[[Some(text), None]]);
        assert_eq!(json(r#"{"b":1e2,"a":[1,2]}"#), json(r#"{"a": [1, 2], "b": 100}"#));
        assert_ne!(json(r#"{"a":1,"b":2}"#), json(r#"{"a":2,"b":1}"#));
        assert_ne!(json("[1,2]"), json("[2,1]"));
    }
}
