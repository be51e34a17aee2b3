//! Finding the documents that a batch failed for, in a transaction that is rolled back.

use stores::{Error, ErrorKind, Mode, Result};

use super::document::Made;
use super::pipeline::Stop;
use super::run::Run;
use super::state::State;
use super::statements;
use super::threads::refusal;
use super::write::{Part, documents, loads};

impl Run {
    /// Marks up to `most` documents that have a row which its table refuses, and gives the error of the first.
    pub(super) async fn find_refused(
        &self,
        state: &State,
        all: &mut [Made],
        mut most: u64,
    ) -> Result<Option<Error>, Stop> {
        let (plan, targets) = (&self.work.plan, &self.work.targets);
        let mut transaction = self.begin(state).await?;
        for &table in targets.order.iter().rev().filter(|at| !targets.tables[**at].is_insert_only) {
            let claimed = self.claimed((table, &state.slots[self.slots[table]]), documents(all));
            let ids: Vec<_> = claimed.into_iter().map(|(id, _)| id).collect();
            // The bulk path would put off the checks of the inserts too.
            let target = &targets.tables[table];
            self.timed(statements::delete_listed(&mut *transaction, target, &ids, "")).await?;
        }
        let mut first = None;
        for &table in &targets.order {
            let target = &targets.tables[table];
            for (columns, mut parts) in loads(all, table, target.refers_to_itself) {
                let load = statements::load(&target.table, &columns, Mode::Append);
                let mut writer = statements::writer(&mut *transaction, &load).await?;
                parts.reverse();
                while let Some(part) = parts.pop() {
                    let (group, rows) = (part.group(all), part.rows.clone());
                    let tried = writer.try_write(group.batch.slice(rows.clone()));
                    let Some(why) = self.timed(tried).await? else { continue };
                    if rows.len() > 1 {
                        let middle = rows.start.midpoint(rows.end);
                        let halves = [middle..rows.end, rows.start..middle];
                        parts.extend(halves.map(|rows| Part { rows, ..part.clone() }));
                        continue;
                    }
                    let origin = group.origins[rows.start];
                    let document = &mut all[part.made].documents[origin.document];
                    if document.refusal.is_none() {
                        let reason = format!("table {}: {why}", target.table.name);
                        let why =
                            refusal(&plan.transforms[origin.transform], Some(origin.line), reason);
                        first.get_or_insert_with(|| why.error(&document.id));
                        document.refusal = Some(why);
                        most -= 1;
                        if most == 0 {
                            return Ok(first);
                        }
                    }
                }
                writer.finish().await?;
            }
        }
        Ok(first)
    }

    /// The error for a batch that met rows of others, with an id that they have.
    pub(super) async fn trespass(&self, state: &State, all: &[Made], table: usize) -> Stop {
        let target = &self.work.targets.tables[table];
        let claimed = self.claimed((table, &state.slots[self.slots[table]]), documents(all));
        let mut transaction = match self.begin(state).await {
            Ok(transaction) => transaction,
            Err(stop) => return stop,
        };
        let mut suspects = &claimed[..];
        while suspects.len() > 1 {
            let (some, others) = suspects.split_at(suspects.len() / 2);
            let (ids, own): (Vec<_>, Vec<u64>) = some.iter().copied().unzip();
            match self.timed(statements::count(&mut *transaction, target, &ids)).await {
                Ok(rows) => suspects = if rows > own.iter().sum() { some } else { others },
                Err(error) => return error.into(),
            }
        }
        let cause = format!(
            "document {}: table {} has rows with this id that the task did not write, so the batch changed nothing",
            suspects[0].0, target.table.name
        );
        let remedy = match target.is_insert_only {
            true => "To add this task's rows beside them",
            false => {
                "If these rows are this task's to replace, as after a move from RavenDB's own ETL"
            }
        };
        let advice = format!(
            "Another task or program has written the same id, or the collation of {} takes two ids for one. \
             {remedy}, run it once with Reset",
            target.id_column().name
        );
        ErrorKind::QueryFailed.because(cause).and(advice).into()
    }
}
