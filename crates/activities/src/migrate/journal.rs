//! What a run keeps in the destination's records, so that the next one can finish it.
//!
//! A run lasts until one of its attempts succeeds. Its head lies beside the plan's first table. Each table has an entry
//! that commits with the table's rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stores::{Database, ErrorKind, RECORDS, Result, Table, TableName, Transaction};
use uuid::Uuid;

use super::output::Output;
use super::plan::{IfExists, Options, Plan, Step, Unfinished};
use crate::Task;
use crate::bulk_insert::stored;
use crate::checksum::{Measure, Sum};

const KIND: &str = "migration";

#[derive(Default, Serialize, Deserialize)]
struct Head {
    run: String,
    /// The key of the task that last worked on it.
    task: Option<String>,
    /// The scripts and lots of tables that are done, by their place in the plan.
    done: BTreeSet<usize>,
    /// The script that has begun and may have committed.
    #[serde(default)]
    begun: Option<Begun>,
    is_finished: bool,
    output: Output,
}

#[derive(Serialize, Deserialize)]
struct Begun {
    part: usize,
    task: Option<String>,
}

/// What an attempt did to a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) run: String,
    pub(super) attempt: String,
    pub(super) task: Option<String>,
    pub(super) if_exists: IfExists,
    /// The columns with which it created the table, if it did.
    pub(super) created: Option<Vec<String>>,
    /// `None` until the table is loaded, and after rows were changed by key.
    pub(super) content: Option<Content>,
}

/// The rows of a table after a load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Content {
    pub(super) columns: Vec<String>,
    pub(super) measure: Measure,
    pub(super) loaded: Sum,
    pub(super) held: Sum,
}

pub(super) struct Journal {
    options: Options,
    identity: String,
    attempt: String,
    task: Option<String>,
    /// The store and schema of the head, if the plan has a table.
    home: Option<(Arc<dyn Database>, Option<String>)>,
    head: Head,
    /// Whether the head in the destination is this run's.
    is_kept: bool,
    is_resumed: bool,
}

impl Journal {
    pub(super) async fn open(task: &Task, plan: &Plan, options: Options) -> Result<Self> {
        let first = plan.stages.iter().flatten().find_map(|step| match step {
            Step::Table(step) => Some(step),
            Step::Sql(_) => None,
        });
        let home = first
            .map(|step| Ok((task.stores.database(&step.destination)?, step.table.schema.clone())));
        let digest = Sha256::digest(&plan.identity);
        let attempt = Uuid::new_v4().simple().to_string();
        let mut journal = Self {
            options,
            identity: digest[..16].iter().map(|byte| format!("{byte:02x}")).collect(),
            head: Head { run: attempt.clone(), ..Head::default() },
            attempt,
            task: task.supervisor.task_key().map(str::to_owned),
            home: home.transpose()?,
            is_kept: false,
            is_resumed: false,
        };
        if let Some(head) = journal.read_head().await?
            && (!head.is_finished || journal.is_same_task(&head.task))
        {
            (journal.head, journal.is_kept, journal.is_resumed) = (head, true, true);
        }
        // Leaving those steps out would keep old rows, and running them could add rows twice.
        if !journal.head.done.is_empty() && !journal.is_same_task(&journal.head.task) {
            match options.unfinished {
                Unfinished::Fail if !options.dry_run => return Err(unfinished()),
                Unfinished::Restart => {
                    let Head { done, begun, output, .. } = &mut journal.head;
                    (*done, *begun, *output) = Default::default()
                }
                _ => {}
            }
        }
        Ok(journal)
    }

    async fn read_head(&mut self) -> Result<Option<Head>> {
        let Some((database, schema)) = &mut self.home else { return Ok(None) };
        let mut catalog = database.catalog(self.options.lock_timeout).await?;
        // To ask for a record may create their table, and nothing must change yet.
        let records = TableName { schema: schema.clone(), table: RECORDS.to_owned() };
        let records = catalog.structure(&records).await?;
        catalog.end();
        let Some(records) = records else { return Ok(None) };
        let mut transaction = database.connect().await?.begin(self.options.lock_timeout).await?;
        let head = transaction.record(&beside(&records.name), KIND, &self.identity).await?;
        transaction.commit().await?;
        *schema = records.name.schema;
        head.as_deref().map(stored::read).transpose()
    }

    pub(super) fn is_same_task(&self, task: &Option<String>) -> bool {
        task.is_some() && *task == self.task
    }

    /// Whether both this task and that one are known, and differ.
    pub(super) fn is_other_task(&self, task: &Option<String>) -> bool {
        task.is_some() && self.task.is_some() && *task != self.task
    }

    pub(super) fn identity(&self) -> &str {
        &self.identity
    }

    pub(super) fn is_kept(&self) -> bool {
        self.is_kept
    }

    pub(super) fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    pub(super) fn is_of_this_run(&self, entry: &Entry) -> bool {
        entry.run == self.head.run
    }

    /// The output of an earlier attempt at this very task, if it succeeded.
    pub(super) fn earlier_output(&self) -> Option<Output> {
        let mut output = self.head.is_finished.then(|| self.head.output.clone())?;
        output.notes.push("Skipped: an earlier attempt at this task had finished.".to_owned());
        Some(output)
    }

    pub(super) fn output_so_far(&self) -> Output {
        let mut output = self.head.output.clone();
        if !self.head.done.is_empty() {
            output.notes.push(
                "An earlier run had failed. What it had finished was not done again.".to_owned(),
            );
        }
        output
    }

    /// Parts run in order, and scripts that go with a lot of tables have no mark of their own.
    pub(super) fn has_done(&self, part: usize) -> bool {
        self.head.done.last().is_some_and(|last| part <= *last)
    }

    /// Whether a task whose note this one does not get has left the script in doubt.
    pub(super) fn was_begun_by_another(&self, part: usize) -> bool {
        let begun = self.head.begun.as_ref();
        begun.is_some_and(|begun| begun.part == part && !self.is_same_task(&begun.task))
    }

    /// Keeps the head before the first table changes. `first` is that of the plan, or else is not looked at.
    pub(super) async fn start(&mut self, first: &TableName) -> Result<()> {
        if !self.is_kept
            && let Some((_, schema)) = &mut self.home
        {
            schema.clone_from(&first.schema);
            self.is_kept = true;
            self.save().await?;
        }
        Ok(())
    }

    pub(super) async fn mark_begun(&mut self, part: Option<usize>) -> Result<()> {
        // Another task's doubt stays that task's.
        if part.is_none_or(|part| !self.was_begun_by_another(part)) {
            self.head.begun = part.map(|part| Begun { part, task: self.task.clone() });
        }
        self.save().await
    }

    pub(super) async fn mark_done(&mut self, part: usize, output: &Output) -> Result<()> {
        self.head.done.insert(part);
        self.head.begun = None;
        self.head.output = output.clone();
        self.save().await
    }

    pub(super) async fn finish(mut self, output: &Output) -> Result<()> {
        (self.head.is_finished, self.head.output) = (true, output.clone());
        self.save().await
    }

    async fn save(&mut self) -> Result<()> {
        let (Some((database, schema)), true, false) =
            (&self.home, self.is_kept, self.options.dry_run)
        else {
            return Ok(());
        };
        self.head.task.clone_from(&self.task);
        let records = beside(&TableName { schema: schema.clone(), table: RECORDS.to_owned() });
        let mut transaction = database.connect().await?.begin(self.options.lock_timeout).await?;
        transaction.keep_record(&records, KIND, &self.identity, &stored::write(&self.head)).await?;
        transaction.commit().await
    }

    pub(super) fn new_entry(
        &self,
        if_exists: IfExists,
        created: Option<Vec<String>>,
        content: Option<Content>,
    ) -> Entry {
        let (run, attempt, task) = (self.head.run.clone(), self.attempt.clone(), self.task.clone());
        Entry { run, attempt, task, if_exists, created, content }
    }

    fn key(&self, part: usize) -> String {
        format!("{} {part}", self.identity)
    }

    pub(super) async fn entry(
        &self,
        transaction: &mut dyn Transaction,
        (part, table): (usize, &TableName),
    ) -> Result<Option<Entry>> {
        let entry = transaction.record(&beside(table), KIND, &self.key(part)).await?;
        entry.as_deref().map(stored::read).transpose()
    }

    pub(super) async fn keep(
        &self,
        transaction: &mut dyn Transaction,
        (part, table): (usize, &TableName),
        entry: &Entry,
    ) -> Result<()> {
        transaction.keep_record(&beside(table), KIND, &self.key(part), &stored::write(entry)).await
    }

    /// Fails if another attempt has worked on a locked table since this one looked.
    pub(super) async fn expect(
        &self,
        transaction: &mut dyn Transaction,
        place: (usize, &TableName),
        seen: Option<&Entry>,
    ) -> Result<()> {
        let now = self.entry(transaction, place).await?;
        match now.as_ref().map(|entry| &entry.attempt) == seen.map(|entry| &entry.attempt) {
            true => Ok(()),
            false => Err(ErrorKind::Interrupted
                .because("another run of this migration is at work on the table")),
        }
    }
}

pub(super) fn unfinished() -> stores::Error {
    ErrorKind::InvalidInput
        .because("an earlier run of this scenario failed after some of its steps had committed")
        .and("Set Unfinished to Resume to run only the rest, or to Restart to run every step again")
}

/// Records go by a table's name alone.
pub(super) fn beside(name: &TableName) -> Table {
    Table { name: name.clone(), columns: Vec::new() }
}
