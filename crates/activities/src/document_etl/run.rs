//! A task's hold on its tables, from the checkpoint that it found until another run or a changed table ends it.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use stores::documents::folded;
use stores::{Access, Database, ErrorKind, Result, Rival, Table, Transaction};
use tokio::sync::Mutex;

use super::ledger::{Entry, Ledger, digest};
use super::output::Output;
use super::pipeline::Stop;
use super::sieve::Sieve;
use super::state::State;
use super::targets::{Target, Targets};
use super::threads::Work;
use crate::Task;
use crate::bulk_insert::once;

/// Lets a wait for a lock, which has the same limit and the better words, fail first.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Run {
    pub(super) task: Task,
    pub(super) work: Work,
    database: Arc<dyn Database>,
    pub(super) ledger: Arc<Ledger>,
    /// As last committed. Whoever uses the database holds it, since a read beside the task's own write can wait for it.
    pub(super) state: Mutex<State>,
    pub(super) epoch: u32,
    /// Whether the ledger had no entry at the start.
    pub(super) is_first: bool,
    /// For each table, its slot.
    pub(super) slots: Vec<usize>,
    /// For each slot, the epoch before which its rows are gone.
    emptied_in: Vec<u32>,
    /// For each table that had rows before a pass over all documents, their ids.
    present: Vec<Option<Sieve>>,
}

impl Run {
    pub(super) async fn open(
        task: &Task,
        (work, database): (Work, Arc<dyn Database>),
        reset: bool,
        output: &mut Output,
    ) -> Result<Self> {
        let Work { plan, targets, .. } = &work;
        let mut transaction = database.connect().await?.begin(plan.lock_timeout).await?;
        once::earlier_attempt::<()>(&*task.supervisor, &mut *transaction, true).await?;
        transaction.claim(&claim(&plan.name), Rival::Await).await?;
        take_turns(&mut *transaction, targets, |_| true).await?;
        for Target { table, .. } in &targets.tables {
            let found = transaction.table(&table.name, Access::Append).await?;
            found.ok_or_else(|| table.name.missing())?;
        }
        let home = (database.clone(), plan.lock_timeout);
        let ledger = Ledger::provide(&mut *transaction, home, &plan.name, targets).await?;
        let found = State::read(&mut *transaction, &ledger, &plan.name).await?;
        let mut state = found.clone();
        // Either table can have been emptied or dropped without the other.
        if found.documents > 0 && !ledger.has_entries(&mut *transaction).await? {
            state = State::default();
            state.serial = found.serial;
        } else if found.epoch == 0 {
            ledger.clear(&mut *transaction).await?;
        }
        let (slots, why) = state.update(&mut *transaction, (plan, targets), reset).await?;
        if state != found {
            state.keep(&mut *transaction, &ledger, &plan.name).await?;
        }
        transaction.commit().await?;
        if let Some(why) = why {
            output.note(format!("All documents ran again, because {why}."));
        }

        let mut present = Vec::new();
        for (target, slot) in targets.tables.iter().zip(&slots) {
            let is_worth_a_scan = state.slots[*slot].is_guarded(target)
                && !(state.is_complete || target.is_indexed)
                && target.id_column().logical.is_text();
            present.push(match is_worth_a_scan {
                true => {
                    Some(ids_in(&target.table, target.id, &*database, plan.lock_timeout).await?)
                }
                false => None,
            });
        }
        Ok(Self {
            task: task.clone(),
            database,
            ledger: Arc::new(ledger),
            epoch: state.epoch,
            is_first: state.documents == 0,
            slots,
            emptied_in: state.slots.iter().map(|slot| slot.emptied_in).collect(),
            present,
            state: Mutex::new(state),
            work,
        })
    }

    /// The rows of an entry that are still there, by their slots.
    pub(super) fn live_rows(&self, entry: &Entry) -> Vec<(usize, u64)> {
        entry.rows.iter().copied().filter(|(slot, _)| self.is_live(entry, *slot)).collect()
    }

    /// How many rows the task has in a table for this document.
    pub(super) fn rows_of(&self, entry: &Entry, table: usize) -> u64 {
        let own = entry.rows.iter().find(|(slot, _)| *slot == self.slots[table]);
        own.filter(|(slot, _)| self.is_live(entry, *slot)).map_or(0, |(_, rows)| *rows)
    }

    fn is_live(&self, entry: &Entry, slot: usize) -> bool {
        self.emptied_in.get(slot).is_some_and(|epoch| entry.epoch >= *epoch)
    }

    /// Whether a shared table may have rows of others with this id.
    pub(super) fn may_meet(&self, table: usize, id: &str) -> bool {
        self.present[table].as_ref().is_none_or(|ids| ids.may_hold(loosely(id)))
    }

    pub(super) async fn look_up(&self, hashes: &[i64]) -> Result<HashMap<i64, Entry>> {
        if hashes.is_empty() {
            return Ok(HashMap::new());
        }
        let _turn = self.state.lock().await;
        self.timed(self.ledger.look_up(hashes)).await
    }

    pub(super) async fn page(
        &self,
        hashes: RangeInclusive<i64>,
        only_watched: bool,
    ) -> Result<Vec<(i64, Entry)>> {
        let _turn = self.state.lock().await;
        self.timed(self.ledger.page(hashes, only_watched)).await
    }

    /// Begins a transaction in which the state and the tables are as this run left them.
    pub(super) async fn begin(&self, state: &State) -> Result<Box<dyn Transaction>, Stop> {
        let Work { plan, targets, .. } = &self.work;
        let mut transaction = self.database.connect().await?.begin(plan.lock_timeout).await?;
        if let Some(key) = self.task.supervisor.task_key() {
            transaction.claim(&once::task_claim(key), Rival::Await).await?;
        }
        transaction.claim(&claim(&plan.name), Rival::Await).await?;
        take_turns(&mut *transaction, targets, |target| target.is_insert_only).await?;
        let tables = targets.tables.iter().map(|target| &target.table);
        for table in tables.chain([&self.ledger.table]) {
            let now = transaction.table(&table.name, Access::Append).await?;
            if !now.is_some_and(|now| has_same_columns(table, &now)) {
                return Err(Stop::TableChanged);
            }
        }
        if State::read(&mut *transaction, &self.ledger, &plan.name).await?.serial != state.serial {
            return Err(Stop::Overtaken);
        }
        for (target, slot) in targets.tables.iter().zip(&self.slots) {
            if !state.slots[*slot].is_current(&mut *transaction, target).await? {
                return Err(Stop::TableChanged);
            }
        }
        Ok(transaction)
    }

    /// Commits with the next state, if the task is still ours. A lost answer does no harm: the next run reads the state.
    pub(super) async fn commit(
        &self,
        mut transaction: Box<dyn Transaction>,
        next: &mut State,
    ) -> Result<()> {
        next.keep(&mut *transaction, &self.ledger, &self.work.plan.name).await?;
        self.task.supervisor.check().await?;
        transaction.commit().await
    }

    /// The serial that is committed now.
    pub(super) async fn serial(&self) -> Result<u64> {
        let plan = &self.work.plan;
        let mut transaction = self.database.connect().await?.begin(plan.lock_timeout).await?;
        transaction.claim(&claim(&plan.name), Rival::Await).await?;
        let state = State::read(&mut *transaction, &self.ledger, &plan.name).await?;
        transaction.commit().await.map(|()| state.serial)
    }

    /// Holds one command to `CommandTimeout`.
    pub(super) async fn timed<T>(&self, command: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(limit) = self.work.plan.command_timeout else { return command.await };
        tokio::time::timeout(limit + GRACE, command).await.unwrap_or_else(|_| {
            let cause = format!("it took more than the {} s of CommandTimeout", limit.as_secs());
            Err(ErrorKind::QueryFailed.because(cause))
        })
    }
}

fn claim(task: &str) -> String {
    format!("document task {task}")
}

/// Keeps other tasks from looking whether these tables are empty. Claims in one order cannot deadlock.
async fn take_turns(
    transaction: &mut dyn Transaction,
    targets: &Targets,
    wanted: fn(&&Target) -> bool,
) -> Result<()> {
    let claims: BTreeSet<_> = targets
        .tables
        .iter()
        .filter(wanted)
        .map(|target| format!("document table {}", target.table.name))
        .collect();
    for claim in claims {
        transaction.claim(&claim, Rival::Await).await?;
    }
    Ok(())
}

fn has_same_columns(then: &Table, now: &Table) -> bool {
    then.columns.len() == now.columns.len()
        && then.columns.iter().zip(&now.columns).all(|(then, now)| {
            (&then.name, &then.logical, then.has_default)
                == (&now.name, &now.logical, now.has_default)
        })
}

/// The same for ids that most collations take for one.
fn loosely(id: &str) -> i64 {
    digest(&folded(id.trim_end())).cast_signed()
}

/// One scan, in place of one for each batch.
async fn ids_in(
    table: &Table,
    column: usize,
    database: &dyn Database,
    lock_timeout: Duration,
) -> Result<Sieve> {
    let mut transaction = database.connect().await?.begin(lock_timeout).await?;
    transaction.table(&table.name, Access::Append).await?;
    let mut ids = Sieve::new();
    let mut chunks = transaction.read(table, &[column]).await?;
    while let Some(chunk) = chunks.try_next().await? {
        for id in (0..chunk.batch.len()).filter_map(|row| chunk.batch.text(row, 0)) {
            ids.insert(loosely(&id));
        }
    }
    drop(chunks);
    transaction.commit().await.map(|()| ids)
}
