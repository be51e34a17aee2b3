//! A batch as one transaction: deletes child first, inserts parent first, the ledger, and the checkpoint.

use std::ops::Range;

use async_trait::async_trait;
use stores::{Error, ErrorKind, Result, Transaction, off_thread};

use super::document::{Document, Event, Made};
use super::gather::Group;
use super::output::Output;
use super::pipeline::{Sink, Stop};
use super::rejects::SetAside;
use super::run::Run;
use super::state::State;
use super::statements;

pub(super) struct Writer<'a> {
    pub(super) run: &'a Run,
    pub(super) set_aside: &'a mut SetAside,
    pub(super) output: &'a mut Output,
}

/// Why a transaction was rolled back.
enum Setback {
    /// A table may have refused some row.
    Refused(Error),
    /// This table has more rows of the batch's ids than the task has written.
    Trespass(usize),
    Stopped(Stop),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Stopped(error.into())
    }
}

#[async_trait]
impl Sink for Writer<'_> {
    async fn take(&mut self, mut all: Vec<Made>, checkpoint: Option<String>) -> Result<(), Stop> {
        let run = self.run;
        let mut state = run.state.lock().await;
        loop {
            self.set_aside.add(documents(&all)).await?;
            let error = match self.write(&mut state, &all, checkpoint.clone()).await {
                Ok(()) => return Ok(()),
                Err(Setback::Stopped(stop)) => return Err(stop),
                Err(Setback::Trespass(table)) => {
                    return Err(run.trespass(&state, &all, table).await);
                }
                Err(Setback::Refused(error)) => error,
            };
            match run.find_refused(&state, &mut all, self.set_aside.room() + 1).await {
                Ok(Some(first)) if !run.work.sets_aside => return Err(Stop::Refused(first)),
                Ok(Some(_)) => {}
                Ok(None) | Err(Stop::Failed(_)) => return Err(error.into()),
                Err(stop) => return Err(stop),
            }
        }
    }
}

impl Writer<'_> {
    async fn write(
        &mut self,
        state: &mut State,
        all: &[Made],
        checkpoint: Option<String>,
    ) -> Result<(), Setback> {
        let (run, mut next) = (self.run, state.clone());
        let targets = &run.work.targets;
        let mut transaction = run.begin(state).await.map_err(Setback::Stopped)?;
        let mut deleted = 0;
        for &table in targets.order.iter().rev() {
            deleted += self.delete(&mut *transaction, state, all, table).await?;
        }
        let mut inserted = 0;
        for &table in &targets.order {
            let target = &targets.tables[table];
            for (columns, parts) in loads(all, table, target.refers_to_itself) {
                let slice = |part: &Part| part.group(all).batch.slice(part.rows.clone());
                let batches = parts.iter().map(slice).collect();
                inserted += parts.iter().map(|part| part.rows.len() as u64).sum::<u64>();
                let written =
                    statements::append(&mut *transaction, &target.table, &columns, batches);
                run.timed(written).await.map_err(|error| {
                    let error = error.at(format!("inserting into {}", target.table.name));
                    match error.kind() {
                        ErrorKind::BadData => Setback::Refused(error),
                        _ => error.into(),
                    }
                })?;
            }
            let slot = &mut next.slots[run.slots[table]];
            if slot.generation.is_none() || deleted > 0 {
                slot.generation = transaction.generation(&target.table).await?;
            }
        }
        self.update_ledger(&mut *transaction, &mut next, all).await?;
        if checkpoint.is_some() {
            (next.checkpoint, next.starts_over) = (checkpoint, false);
        }
        // Deferred constraints are checked only now.
        run.commit(transaction, &mut next).await.map_err(|error| match error.kind() {
            ErrorKind::BadData | ErrorKind::QueryFailed => Setback::Refused(error),
            _ => error.into(),
        })?;
        *state = next;

        let done = || documents(all).filter(|document| document.refusal.is_none());
        let gone = done().filter(|document| document.event == Event::Deleted).count() as u64;
        self.output.documents += done().count() as u64 - gone;
        self.output.deleted_documents += gone;
        self.output.rows += inserted;
        self.output.deleted += deleted;
        for Document { id, output, .. } in done() {
            output.iter().for_each(|text| tracing::debug!(document = id, "{text}"));
        }
        Ok(())
    }

    async fn delete(
        &mut self,
        transaction: &mut dyn Transaction,
        state: &State,
        all: &[Made],
        table: usize,
    ) -> Result<u64, Setback> {
        let run = self.run;
        let (plan, target) = (&run.work.plan, &run.work.targets.tables[table]);
        let slot = &state.slots[run.slots[table]];
        let (ids, own): (Vec<_>, Vec<_>) =
            run.claimed((table, slot), documents(all)).into_iter().unzip();
        if ids.is_empty() {
            return Ok(0);
        }
        if target.is_insert_only {
            return match run.timed(statements::count(transaction, target, &ids)).await? {
                0 => Ok(0),
                _ => Err(Setback::Trespass(table)),
            };
        }
        let name = &target.table.name;
        if !target.is_indexed {
            self.output.note(format!(
                "Table {name} has no index that starts with {}, so each batch that deletes reads all of it.",
                target.id_column().name
            ));
        }
        let hint = transaction.dialect().recompile_hint().filter(|_| plan.forces_recompile);
        let deleted = match (plan.parameterizes_deletes, hint) {
            (true, None) => run.timed(statements::delete_staged(transaction, target, &ids)).await,
            (_, hint) => {
                let hint = hint.unwrap_or_default();
                run.timed(statements::delete_listed(transaction, target, &ids, hint)).await
            }
        };
        let deleted = deleted.map_err(|error| error.at(format!("deleting from {name}")))?;
        if deleted > own.iter().sum() {
            if !slot.adopts {
                return Err(Setback::Trespass(table));
            }
            self.output
                .note(format!("Reset has replaced rows of {name} that the task did not write."));
        }
        Ok(deleted)
    }

    async fn update_ledger(
        &mut self,
        transaction: &mut dyn Transaction,
        next: &mut State,
        all: &[Made],
    ) -> Result<()> {
        let (run, ledger) = (self.run, self.run.ledger.clone());
        let known = documents(all).filter(|document| document.old.is_some());
        let old: Vec<_> = known.map(|document| document.hash).collect();
        let new = documents(all).filter_map(|document| Some((document.hash, run.entry(document)?)));
        let new: Vec<_> = new.collect();
        next.documents = (next.documents + new.len() as u64).saturating_sub(old.len() as u64);
        next.has_rejects |= new.iter().any(|(_, entry)| entry.rejected.is_some());
        next.reviewed = None;
        let new = off_thread(move || ledger.batch(new)).await?;
        let replaced = run.timed(run.ledger.replace(transaction, &old, new)).await;
        replaced.map_err(|error| error.at(format!("writing {}", run.ledger.table.name)))
    }
}

pub(super) fn documents(all: &[Made]) -> impl Iterator<Item = &Document> {
    all.iter().flat_map(|made| &made.documents)
}

/// Some rows of a group.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) made: usize,
    pub(super) group: usize,
    pub(super) rows: Range<usize>,
}

impl Part {
    pub(super) fn group<'a>(&self, all: &'a [Made]) -> &'a Group {
        &all[self.made].groups[self.group]
    }
}

/// A table's rows but for those of refused documents, by the columns that they fill.
pub(super) fn loads(all: &[Made], table: usize, in_order: bool) -> Vec<(Vec<usize>, Vec<Part>)> {
    let mut loads: Vec<(Vec<usize>, Vec<Part>)> = Vec::new();
    for (made, Made { documents, groups, .. }) in all.iter().enumerate() {
        for (group, Group { columns, origins, .. }) in
            groups.iter().enumerate().filter(|(_, group)| group.table == table)
        {
            let is_good = |row: usize| documents[origins[row].document].refusal.is_none();
            let mut parts = Vec::new();
            for row in (0..origins.len()).filter(|row| is_good(*row)) {
                match parts.last_mut() {
                    Some(Part { rows, .. }) if rows.end == row => rows.end += 1,
                    _ => parts.push(Part { made, group, rows: row..row + 1 }),
                }
            }
            let first = if in_order { loads.len().saturating_sub(1) } else { 0 };
            match loads[first..].iter_mut().find(|(known, _)| known == columns) {
                Some((_, known)) => known.append(&mut parts),
                None if parts.is_empty() => {}
                None => loads.push((columns.clone(), parts)),
            }
        }
    }
    loads
}
