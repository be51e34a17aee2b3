//! What a task keeps from batch to batch and from run to run, and when that no longer holds.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use stores::{Generation, Result, Table, Transaction};

use super::ledger::Ledger;
use super::plan::Plan;
use super::targets::{Target, Targets};
use crate::bulk_insert::incremental::still_holds;
use crate::bulk_insert::stored;

const TASK: &str = "document task";
const WRITERS: &str = "document writers";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    /// Rises with each commit, so that a run notices another.
    pub(super) serial: u64,
    /// Rises when all documents must run again.
    pub(super) epoch: u32,
    definition: String,
    collections: Option<Vec<String>>,
    pub(super) checkpoint: Option<String>,
    /// Whether the checkpoint is of an earlier epoch.
    pub(super) starts_over: bool,
    /// Whether a run of this epoch has come to its end.
    pub(super) is_complete: bool,
    /// The ledger's entries.
    pub(super) documents: u64,
    /// Whether some of them may be of collections or tables that the task has no longer.
    pub(super) has_strays: bool,
    pub(super) has_rejects: bool,
    /// The checkpoint at which all that scripts had loaded was found unchanged.
    pub(super) reviewed: Option<String>,
    /// Every table that the task has had. The ledger names them by their places here.
    pub(super) slots: Vec<Slot>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Slot {
    table: String,
    id_column: String,
    /// `None` while it has no rows.
    pub(super) generation: Option<Generation>,
    /// The rows of earlier epochs are gone.
    pub(super) emptied_in: u32,
    /// What [`Writers::emptyings`] was at the last run.
    emptyings: u64,
    /// Whether it may hold rows of others.
    pub(super) is_shared: bool,
    /// Whether rows that have a document's id are taken for that document's, whoever wrote them.
    pub(super) adopts: bool,
    /// Whether it had rows when the task first met it, and not all documents have been held against them yet.
    #[serde(default)]
    pub(super) is_inherited: bool,
}

/// What the tasks that write one table tell each other.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Writers {
    tasks: BTreeSet<String>,
    /// How often one of them found it emptied. The others may only see it filled again.
    emptyings: u64,
}

impl State {
    pub(super) async fn read(
        transaction: &mut dyn Transaction,
        ledger: &Ledger,
        task: &str,
    ) -> Result<Self> {
        let record = transaction.record(&ledger.table, TASK, task).await?;
        Ok(record.as_deref().map(stored::read).transpose()?.unwrap_or_default())
    }

    pub(super) async fn keep(
        &mut self,
        transaction: &mut dyn Transaction,
        ledger: &Ledger,
        task: &str,
    ) -> Result<()> {
        self.serial += 1;
        transaction.keep_record(&ledger.table, TASK, task, &stored::write(self)).await
    }

    /// Brings the state in line with the task and its tables. Gives each table's slot, and why all must run again.
    pub(super) async fn update(
        &mut self,
        transaction: &mut dyn Transaction,
        (plan, targets): (&Plan, &Targets),
        reset: bool,
    ) -> Result<(Vec<usize>, Option<String>)> {
        let (definition, collections) = (plan.definition(), plan.start(None).collections);
        let is_new = self.epoch == 0;
        let mut why = reset.then(|| "Reset is set".to_owned());
        if self.definition != definition {
            why = Some("the scripts or tables have changed".to_owned());
        }
        let mut slots = Vec::new();
        for target in &targets.tables {
            let (slot, change) = self.meet(transaction, target, &plan.name, reset).await?;
            slots.push(slot);
            why = why.or(change.map(|change| format!("table {} {change}", target.table.name)));
        }
        self.has_strays |= self.documents > 0
            && (self.collections != collections || slots.len() < self.slots.len());
        (self.definition, self.collections) = (definition, collections);
        if why.is_some() {
            self.epoch += 1;
            (self.starts_over, self.is_complete, self.reviewed) = (true, false, None);
        }
        Ok((slots, why.filter(|_| !is_new)))
    }

    /// Gives the table's slot, and what has happened to it that calls for a new epoch.
    async fn meet(
        &mut self,
        transaction: &mut dyn Transaction,
        target: &Target,
        task: &str,
        reset: bool,
    ) -> Result<(usize, Option<&'static str>)> {
        let (table, id_column) = (target.table.name.to_string(), target.id_column().name.clone());
        let generation = transaction.generation(&target.table).await?;
        let earlier = Writers::read(transaction, &target.table).await?;
        let mut writers = earlier.clone();
        writers.tasks.insert(task.to_owned());

        let is_its = |slot: &Slot| slot.table == table && slot.id_column == id_column;
        let known = self.slots.iter().position(is_its);
        let index = known.unwrap_or_else(|| {
            self.slots.push(Slot { table, id_column, ..Slot::default() });
            self.slots.len() - 1
        });
        let slot = &mut self.slots[index];
        let change = if known.is_none() {
            (slot.is_shared, slot.is_inherited) = (generation.is_some(), generation.is_some());
            Some("is new")
        } else if slot.generation.is_some() && generation.is_none() {
            (slot.emptied_in, slot.is_shared, slot.adopts) = (self.epoch + 1, false, false);
            slot.is_inherited = false;
            writers.emptyings += 1;
            Some("has been emptied")
        } else if slot.generation.is_some()
            && !(slot.holds(generation.as_ref()) && slot.emptyings == writers.emptyings)
        {
            // Its batches and the finding of an empty table take turns, so all its rows were written before that.
            if target.is_insert_only && slot.emptyings != writers.emptyings {
                slot.emptied_in = self.epoch + 1;
            }
            slot.is_shared = true;
            Some("has been emptied or rewritten")
        } else {
            slot.is_shared |= slot.generation.is_none() && generation.is_some();
            None
        };
        slot.adopts |= reset && generation.is_some();
        slot.is_shared |= slot.adopts || writers.tasks.len() > 1;
        (slot.generation, slot.emptyings) = (generation, writers.emptyings);
        if writers != earlier {
            transaction
                .keep_record(&target.table, WRITERS, "all", &stored::write(&writers))
                .await?;
        }
        Ok((index, change))
    }
}

impl Slot {
    /// Whether a document's first rows must not meet rows of others with its id. An insert-only table never loses
    /// those, so it is only kept from getting again what an earlier task has written.
    pub(super) fn is_guarded(&self, target: &Target) -> bool {
        if target.is_insert_only { self.is_inherited && !self.adopts } else { self.is_shared }
    }

    /// Whether the table is as this run left it, as far as a batch must know.
    pub(super) async fn is_current(
        &self,
        transaction: &mut dyn Transaction,
        target: &Target,
    ) -> Result<bool> {
        Ok(self.holds(transaction.generation(&target.table).await?.as_ref())
            && (!target.is_insert_only
                || Writers::read(transaction, &target.table).await?.emptyings == self.emptyings))
    }

    /// Whether the table still has the rows that it had at the last commit.
    fn holds(&self, now: Option<&Generation>) -> bool {
        self.generation.is_none() || still_holds(self.generation.as_ref(), now)
    }
}

impl Writers {
    async fn read(transaction: &mut dyn Transaction, table: &Table) -> Result<Self> {
        let record = transaction.record(table, WRITERS, "all").await?;
        Ok(record.as_deref().map(stored::read).transpose()?.unwrap_or_default())
    }
}
