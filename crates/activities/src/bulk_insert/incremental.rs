//! The watermark that one source, query and destination share from run to run.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stores::{Generation, Increment, Load, Result, Source, Table, Transaction, Watermark};

use super::{columns, stored};
use crate::source::Incremental;

const WATERMARK: &str = "watermark";

#[derive(Serialize, Deserialize)]
struct Record {
    /// For people who read the record.
    column: String,
    watermark: Option<String>,
    /// The watermark says nothing about a table that has been emptied since.
    generation: Option<Generation>,
}

/// An incremental load between its start and its commit.
pub(super) struct Run {
    key: String,
    column: String,
    earlier: Option<String>,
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
        let earlier = record
            .filter(|record| {
                !input.reset && still_holds(record.generation.as_ref(), generation.as_ref())
            })
            .and_then(|record| record.watermark);
        let next = source
            .narrow(&Increment { column, after: earlier.clone(), overlap: input.overlap })
            .await?;
        Ok(Self { key, column: input.column.clone(), earlier, next })
    }

    /// Records the watermark with the rows. Rejected rows hold it back, so that they are read again.
    pub(super) async fn finish(
        mut self,
        transaction: &mut dyn Transaction,
        table: &Table,
        has_rejects: bool,
    ) -> Result<Watermark> {
        if has_rejects {
            let note = "The watermark did not advance, so that the rejected rows are read again.";
            self.next = Watermark { value: self.earlier, note: Some(note.to_owned()) };
        }
        let generation = transaction.generation(table).await?;
        let record = Record { column: self.column, watermark: self.next.value.clone(), generation };
        transaction.keep_record(table, WATERMARK, &self.key, &stored::write(&record)).await?;
        // Further lines are what the source's engine keeps for itself.
        let shown = self.next.value.as_deref().and_then(|value| value.lines().next());
        let value = shown.filter(|mark| !mark.is_empty()).map(str::to_owned);
        Ok(Watermark { value, ..self.next })
    }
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
