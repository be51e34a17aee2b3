//! The watermark that one source, query and destination share from run to run.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stores::{Census, Generation, Increment, Load, Result, Source, Table, Transaction, Watermark};

use super::{columns, stored};
use crate::source::Incremental;

const WATERMARK: &str = "watermark";
const OTHER_ROWS: &str =
    "The table may no longer have the rows of earlier runs, so everything was read again.";

#[derive(Serialize, Deserialize)]
struct Record {
    /// For people who read the record.
    column: String,
    watermark: Option<String>,
    /// The watermark says nothing about a table that has been emptied since.
    generation: Option<Generation>,
    /// The same for an engine that does not show that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    census: Option<Census>,
}

/// An incremental load between its start and its commit.
pub(super) struct Run {
    key: String,
    column: String,
    /// The table's column that takes its values.
    rising: Option<usize>,
    earlier: Option<String>,
    has_other_rows: bool,
    next: Watermark,
}

impl Run {
    /// Narrows the source to what the earlier runs have not covered.
    pub(super) async fn start(
        input: &Incremental,
        source: &mut dyn Source,
        transaction: &mut dyn Transaction,
        load: &Load,
    ) -> Result<Self> {
        let column =
            columns::require(source.columns(), &input.column, "Incremental.Column", "source")?;
        let key = key(source, column, load).await?;
        let record = transaction.record(&load.table, WATERMARK, &key).await?;
        let record: Option<Record> = record.as_deref().map(stored::read).transpose()?;
        let generation = transaction.generation(&load.table).await?;
        if generation.is_none() {
            // Other loads into this table must start again too, and will find it filled.
            forget(transaction, &load.table).await?;
        }
        let rising = load.columns.iter().find(|(from, _)| *from == column).map(|(_, to)| *to);
        let (mut earlier, mut has_other_rows) = (None, false);
        if let Some(Record { watermark: Some(mark), generation: then, census, .. }) = record
            && !input.reset
            && still_holds(then.as_ref(), generation.as_ref())
        {
            let now = transaction.census(load, rising.zip(shown(&mark))).await?;
            has_other_rows = now.zip(census).is_some_and(|(now, then)| !now.covers(&then));
            match has_other_rows {
                true => forget(transaction, &load.table).await?,
                false => earlier = Some(mark),
            }
        }
        let next = source
            .narrow(&Increment { column, after: earlier.clone(), overlap: input.overlap })
            .await?;
        Ok(Self { key, column: input.column.clone(), rising, earlier, has_other_rows, next })
    }

    /// Why it reads everything, if the user would not expect that.
    pub(super) fn note(&self) -> Option<String> {
        self.has_other_rows.then(|| OTHER_ROWS.to_owned())
    }

    /// Records the watermark with the rows. Rejected rows hold it back, so that they are read again.
    pub(super) async fn finish(
        mut self,
        transaction: &mut dyn Transaction,
        load: &Load,
        has_rejects: bool,
    ) -> Result<Watermark> {
        if has_rejects {
            let note = "The watermark did not advance, so that the rejected rows are read again.";
            self.next = Watermark { value: self.earlier, note: Some(note.to_owned()) };
        }
        let (table, watermark) = (&load.table, self.next.value.clone());
        let generation = transaction.generation(table).await?;
        let census =
            transaction.census(load, self.rising.zip(watermark.as_deref().and_then(shown))).await?;
        let record = Record { column: self.column, watermark, generation, census };
        transaction.keep_record(table, WATERMARK, &self.key, &stored::write(&record)).await?;
        let value = self.next.value.as_deref().and_then(shown).map(str::to_owned);
        Ok(Watermark { value, ..self.next })
    }
}

/// A watermark's value. Further lines are what the source's engine keeps for itself.
fn shown(watermark: &str) -> Option<&str> {
    watermark.lines().next().filter(|mark| !mark.is_empty())
}

/// Partitions may come and go. One that has been emptied under the same name lacks rows.
pub(crate) fn still_holds(then: Option<&Generation>, now: Option<&Generation>) -> bool {
    let (Some(then), Some(now)) = (then, now) else { return false };
    then.iter().all(|(part, was)| now.get(part).is_none_or(|is| is == was))
}

/// Makes every incremental load into the table start again.
pub(crate) async fn forget(transaction: &mut dyn Transaction, table: &Table) -> Result<()> {
    transaction.forget_records(table, WATERMARK).await
}

/// Covers the columns too, so that a new one is filled in the old rows.
async fn key(source: &mut dyn Source, column: usize, load: &Load) -> Result<String> {
    let origin = source.identity().await?;
    let (from, to) = (source.columns(), &load.table.columns);
    let pairs: Vec<_> = load.columns.iter().map(|(a, b)| (&from[*a].name, &to[*b].name)).collect();
    let identity =
        serde_json::json!([origin, from[column].name, from[column].logical.to_string(), pairs]);
    Ok(Sha256::digest(identity.to_string()).iter().map(|byte| format!("{byte:02x}")).collect())
}
