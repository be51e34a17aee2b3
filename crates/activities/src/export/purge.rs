//! Deleting archived rows from their source, so that every row is in one of the two whenever the work stops.
//!
//! 1. A transaction claims the folder and takes its turn at the table. Only then are the rows read and written.
//! 2. The parts are read back, and that transaction deletes the rows that equal them.
//! 3. Parts that hold a row which has changed meanwhile are written anew without it.
//! 4. The run is published as purging, with the transaction's receipt. From here on nothing removes it.
//! 5. The transaction commits, and the run is recorded as purged.
//!
//! Before step 4 nothing has changed. After it, the next run asks for the outcome, and goes on at step 2 or 5.
//!
//! A worker that stalls in step 4 can publish after a rival has purged the same rows. So a run names the unpublished
//! ones that it overtook, which makes their records void.

use std::slice;
use std::sync::Arc;
use std::time::Duration;

use formats::export::{Content, ExportFolder, Purge, Restore, Run, State, Unended};
use stores::{
    Access, Database, Error, ErrorKind, FileToken, Load, Loaded, Mode, Outcome, Progress, Result,
    Rival, Selection, Session, Source, Stores, Table, TableName, Transaction,
};

use super::fingerprint::Fingerprints;
use super::input::{PurgeInput, invalid};
use super::{Job, Output};
use crate::bulk_insert::{columns, once};
use crate::query::given;
use crate::source::{DatabaseSupply, Supply};
use crate::watched::Watched;

const IF_UNKNOWN: &str = "No row is lost: run the export again, which finds out and goes on";
const AS_THEY_ARE: &str = "Check that Purge names the table that is read, and that the query gives its values as they are";
/// How long a restore waits for a purge that is about to commit.
const COMMIT_TIME: Duration = Duration::from_secs(30);

pub(super) struct Purger<'a> {
    job: &'a Job,
    from: &'a DatabaseSupply,
    name: TableName,
    folder: ExportFolder,
    database: Arc<dyn Database>,
}

impl<'a> Purger<'a> {
    /// `None` if the input asks for no purge.
    pub(super) fn new(
        job: &'a Job,
        supply: &'a Supply,
        input: Option<PurgeInput>,
    ) -> Result<Option<Self>> {
        let (from, name) = match (input, supply) {
            (None | Some(PurgeInput::Source(false)), _) => return Ok(None),
            (_, Supply::Files(_)) => return Err(invalid("Purge needs a database as its source")),
            (Some(PurgeInput::Table { schema_name, table_name }), Supply::Database(from)) => {
                (from, TableName { schema: given(schema_name), table: table_name })
            }
            (Some(PurgeInput::Source(true)), Supply::Database(from)) => match &from.selection {
                Selection::Table(name) => (from, name.clone()),
                Selection::Query(_) => {
                    return Err(invalid(
                        r#"beside a Query, Purge names the table to delete from: write "Purge": {"TableName": "…"}"#,
                    ));
                }
            },
        };
        if !job.token.is_folder() {
            return Err(invalid("Purge needs a folder: end FileToken with a slash"));
        }
        if !job.encoding.is_exact() {
            return Err(invalid("Purge cannot go with EscapeFormulas, which changes text"));
        }
        let (folder, database) = (job.folder()?, job.task.stores.database(&from.store)?);
        Ok(Some(Self { job, from, name, folder, database }))
    }

    pub(super) async fn run(self) -> Result<Output> {
        let mut resumed = Output::default();
        loop {
            let [reading, writing] = self.database.connect_twice().await?;
            let mut transaction = writing.begin(self.job.lock_timeout).await?;
            let supervisor = &*self.job.task.supervisor;
            let earlier: Option<Option<Output>> =
                once::earlier_attempt(supervisor, &mut *transaction, true).await?;
            let (content, unfinished) =
                settle(&self.folder, &mut *transaction, &self.from.store).await?;
            if let Some(mut output) = earlier.flatten() {
                output.notes.push("An earlier attempt at this task had committed.".to_owned());
                output.notes.extend(self.folder.sweep(&content).await);
                return Ok(output);
            }
            // The turn comes before the source's snapshot, so that no two purges archive the same row.
            let table = transaction.table(&self.name, Access::InTurn).await?;
            let table = table.ok_or_else(|| self.name.missing())?;
            match unfinished {
                Some((run, outcome)) => {
                    drop(reading);
                    resumed = self.resume(transaction, &table, run, outcome).await?.after(resumed);
                }
                None => return self.archive(reading, transaction, &table, content, resumed).await,
            }
        }
    }

    async fn archive(
        &self,
        reading: Box<dyn Session>,
        mut transaction: Box<dyn Transaction>,
        table: &Table,
        mut before: Content,
        resumed: Output,
    ) -> Result<Output> {
        let mut source = self.from.open(reading, self.job.lock_timeout).await?;
        self.job.accept(&*source)?;
        plan(&*source, table)?;
        let mut run = self.job.new_run(&mut *source, &before).await?;
        let published = async {
            let mut source = Watched { source, watcher: Fingerprints::new() };
            self.job.write(&self.folder, &mut run, &mut source).await?;
            // The delete would wait for ever for the locks that a query took.
            let Watched { source, watcher: taken } = source;
            drop(source);
            let mut removed = self.remove(&mut *transaction, table, &run, Some(&taken)).await?;
            self.account_for(&run, &mut removed)?;
            self.folder.leave_out(&mut run, &removed.changed).await?;
            if run.rows > 0 {
                self.stamp(&mut *transaction, table, &mut run, before.unpublished()).await?;
            }
            self.job.task.supervisor.check().await?;
            self.folder.publish(&run, &mut before).await.map(|()| removed)
        };
        let removed = match published.await {
            Ok(removed) => removed,
            Err(error) => {
                drop(transaction);
                self.folder.discard(&run).await;
                return Err(error.and("This run purged nothing"));
            }
        };
        let mut output = self.output(&run, &removed)?.after(resumed);
        self.commit(transaction, Some(&output)).await?;
        if run.is_kept()
            && let Err(error) = self.folder.update(&Run { state: State::Purged, ..run }).await
        {
            output
                .notes
                .push(format!("The rows are purged, and the next export will record it: {error}."));
        }
        output.notes.extend(self.folder.sweep(&before).await);
        Ok(output)
    }

    /// Keeps rows that may still be in the source out of a new run, since the next would archive them again.
    fn account_for(&self, run: &Run, removed: &mut Loaded) -> Result<()> {
        let (left, is_keyless) = (run.rows - removed.deleted, removed.missed.is_some());
        if let Some(missed) = removed.missed.take() {
            removed.changed = missed;
        }
        if left == removed.changed.len() as u64 || removed.deleted > 0 && !is_keyless {
            return Ok(());
        }
        Err(ErrorKind::BadData
            .because(format!(
                "{left} of the {} rows are not in {} as they were read",
                run.rows, self.name
            ))
            .and(AS_THEY_ARE))
    }

    /// Ends the purge of an earlier run that is not known to have committed.
    async fn resume(
        &self,
        mut transaction: Box<dyn Transaction>,
        table: &Table,
        mut run: Run,
        outcome: Outcome,
    ) -> Result<Output> {
        let ours = run.purge.clone().filter(|purge| purge.table == table.name.to_string());
        let Purge { overtook, .. } = ours.ok_or_else(|| unfinished(&run))?;
        let name = run.name.clone();
        let resuming = |error: Error| error.at(format_args!("resuming the purge of {name}"));
        let removed = self.remove(&mut *transaction, table, &run, None).await.map_err(resuming)?;
        let gone = run.rows - removed.deleted;
        let mut output = match outcome {
            // Rows under the same keys are newer ones then, and the archive has the only copy of the old.
            Outcome::Unknown(_) if removed.deleted == 0 => Output::default(),
            Outcome::Unknown(why) => {
                let why = format!("{why}, and the table has rows that equal its own");
                return Err(in_doubt(&run, &why));
            }
            // Another export may have purged them since. Or this one did, and the server was restored from a dump.
            _ if gone > 0 && (removed.deleted == 0 || gone > removed.changed.len() as u64) => {
                let why = format!(
                    "the server knows of no commit, yet {gone} of its {} rows are not in the table as they were",
                    run.rows
                );
                return Err(in_doubt(&run, &why));
            }
            Outcome::RolledBack | Outcome::Committed => {
                self.folder.leave_out(&mut run, &removed.changed).await.map_err(resuming)?;
                self.stamp(&mut *transaction, table, &mut run, overtook).await?;
                self.folder.update(&run).await?;
                self.commit(transaction, None).await?;
                self.output(&run, &removed)?
            }
        };
        self.folder.update(&Run { state: State::Purged, ..run }).await?;
        output.notes.push(format!("Ended the purge of the earlier {name}."));
        Ok(output)
    }

    fn output(&self, run: &Run, removed: &Loaded) -> Result<Output> {
        let (purged, changed) = (Some(removed.deleted), Some(removed.changed.len() as u64));
        let mut output = Output { purged, changed, ..Output::of(run, &self.folder)? };
        if let changed @ 1.. = removed.changed.len() {
            output.notes.push(format!(
                "{changed} rows were not in {} as they had been read, and are neither purged nor archived. \
                 If nothing wrote to them meanwhile: {AS_THEY_ARE}.",
                self.name
            ));
        }
        if let vanished @ 1.. = run.rows - removed.deleted {
            output.notes.push(format!(
                "{vanished} archived rows were no longer in {} as they had been read. They stay in the archive.",
                self.name
            ));
        }
        Ok(output)
    }

    /// Reads a run back as a restore does, and deletes the rows that equal its own.
    async fn remove(
        &self,
        transaction: &mut dyn Transaction,
        table: &Table,
        run: &Run,
        written: Option<&Fingerprints>,
    ) -> Result<Loaded> {
        let source = Box::new(Restore::open(&self.folder, slice::from_ref(run)).await?);
        let mut source = Watched { source, watcher: Fingerprints::new() };
        let load = plan(&source, table)?;
        let mut writer = transaction.writer(&load, &mut source).await?;
        stores::transfer(&mut source, &mut *writer, &load, None, &Progress::default()).await?;
        for (column, sum) in &source.watcher {
            if written.is_some_and(|written| written.get(column) != Some(sum)) {
                return Err(ErrorKind::BadData.because(format!(
                    "column {}: {:?} does not give every value back as it was. Take another Format",
                    run.columns[*column].name, run.encoding.format
                )));
            }
        }
        writer.finish().await
    }

    async fn stamp(
        &self,
        transaction: &mut dyn Transaction,
        table: &Table,
        run: &mut Run,
        overtook: Vec<String>,
    ) -> Result<()> {
        let (store, table) = (self.from.store.clone(), table.name.to_string());
        run.purge = Some(Purge { store, table, receipt: transaction.receipt().await?, overtook });
        run.state = State::Purging;
        Ok(())
    }

    /// `output` is the task's, if this commit completes it.
    async fn commit(
        &self,
        transaction: Box<dyn Transaction>,
        output: Option<&Output>,
    ) -> Result<()> {
        let supervisor = &*self.job.task.supervisor;
        once::commit(supervisor, transaction, &*self.database, &output, IF_UNKNOWN).await
    }
}

/// Pairs every column of the table with the source's.
fn plan(source: &dyn Source, table: &Table) -> Result<Load> {
    let pair = |(index, column): (usize, &stores::Column)| {
        Ok((columns::require(source.columns(), &column.name, "Purge", "source")?, index))
    };
    let columns = table.columns.iter().enumerate().map(pair).collect::<Result<_>>();
    let columns = columns.map_err(|error| {
        error.and(format_args!(
            "Only rows that are archived with all columns of {} are deleted",
            table.name
        ))
    })?;
    Ok(Load::new(table.clone(), columns, Mode::Remove))
}

/// Waits for any other purge into the folder, and records the purges that had committed. Gives the content, and a
/// run whose purge is still to be ended.
async fn settle(
    folder: &ExportFolder,
    transaction: &mut dyn Transaction,
    store: &str,
) -> Result<(Content, Option<(Run, Outcome)>)> {
    await_purges(transaction, folder.token()).await?;
    let mut content = folder.content().await?;
    // A run is void by its rival's word, and the server's counts for more.
    for run in &content.void {
        if let Some(purge) = run.purge.as_ref().filter(|purge| purge.is_on(store))
            && matches!(transaction.outcome(&purge.receipt).await?, Outcome::Committed)
        {
            let run = Run { state: State::Purged, ..run.clone() };
            folder.update(&run).await?;
            content.runs.push(run);
        }
    }
    for run in content.runs.iter_mut().filter(|run| run.state == State::Purging) {
        let ours = run.purge.as_ref().filter(|purge| purge.is_on(store));
        match transaction.outcome(&ours.ok_or_else(|| unfinished(run))?.receipt).await? {
            Outcome::Committed => {
                run.state = State::Purged;
                folder.update(run).await?;
            }
            outcome => {
                let run = run.clone();
                return Ok((content, Some((run, outcome))));
            }
        }
    }
    Ok((content, None))
}

async fn await_purges(transaction: &mut dyn Transaction, folder: &FileToken) -> Result<()> {
    let key = format!("export {}/{}", folder.store().to_lowercase(), folder.path());
    transaction.claim(&key, Rival::Await).await.map(drop)
}

/// Refuses to read a run unless its purge has committed. Its rows could else be in their source too, or in another export.
pub(crate) async fn require_committed(stores: &Stores, runs: &[Unended]) -> Result<()> {
    for Unended { folder, run, purge: Purge { store, table, receipt, .. } } in runs {
        let outcome = async {
            let mut transaction =
                stores.database(store)?.connect().await?.begin(COMMIT_TIME).await?;
            await_purges(&mut *transaction, folder).await?;
            transaction.outcome(receipt).await
        };
        let why = match outcome.await {
            Ok(Outcome::Committed) => continue,
            Ok(Outcome::RolledBack) => "the server knows of no commit".to_owned(),
            Ok(Outcome::Unknown(why)) => why.to_owned(),
            Err(error) => error.to_string(),
        };
        return Err(invalid(format!(
            "the purge of {run} from {table} on store '{store}' has not ended ({why}), so its rows could arrive twice. \
             Run that export into {folder} again first, or read each run by its folder, such as {folder}{run}/"
        )));
    }
    Ok(())
}

/// The content for an export without a purge. Beside a purge that did not commit, it would hold the same rows again.
pub(super) async fn settled_content(job: &Job, folder: &ExportFolder) -> Result<Content> {
    let content = folder.content().await?;
    let Some(run) = content.runs.iter().find(|run| run.state == State::Purging) else {
        return Ok(content);
    };
    let store = run.purge.as_ref().map_or("", |purge| &purge.store);
    let database = job.task.stores.database(store).map_err(|_| unfinished(run))?;
    let mut transaction = database.connect().await?.begin(job.lock_timeout).await?;
    match settle(folder, &mut *transaction, store).await? {
        (content, None) => Ok(content),
        (_, Some((run, _))) => Err(unfinished(&run)),
    }
}

fn unfinished(run: &Run) -> Error {
    let (table, store) = run.purge.as_ref().map_or(("", ""), |purge| (&purge.table, &purge.store));
    invalid(format!(
        "the purge of {} from {table} on store '{store}' has not ended. Run that export again first, with its Purge",
        run.name
    ))
}

fn in_doubt(run: &Run, why: &str) -> Error {
    ErrorKind::QueryFailed.because(format!(
        "it cannot be known whether the purge of {0} committed, because {why}. \
         If this purge deleted its rows, copy _purging.json to _purged.json in {0}. \
         If it deleted none, delete {0} and its entry in the manifest",
        run.name
    ))
}
