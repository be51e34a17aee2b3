//! Loading the tables, several at a time, and checking each before it commits.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use stores::ddl::run_all;
use stores::{
    Access, ChunkStream, Column, ErrorKind, Filling, Load, Mode, Progress, Result, Selection,
    Source, Table, Transaction, Transfer, Wanted, ddl,
};

use super::groups::{Group, groups};
use super::journal::Content;
use super::output::{Status, TableOutput};
use super::plan::Action;
use super::renewal;
use super::route::{Job, Reader, Route};
use crate::bulk_insert::columns::{self, Matching};
use crate::bulk_insert::incremental;
use crate::checksum::{Measure, Running, Sum, Tally, common_type};
use crate::watched::Watched;

/// From this size on, a new table is loaded as a replace, which an engine may do in a faster way.
const LARGE_TABLE_ROWS: u64 = 100_000;

/// What became of a job.
pub(super) struct Loaded {
    pub(super) job: usize,
    pub(super) report: Option<TableOutput>,
    pub(super) notes: Vec<String>,
}

/// Pairs of a source column and a table column, by index.
pub(super) fn pair_columns(job: &Job, table: &Table) -> Result<Vec<(usize, usize)>> {
    let by_name = matches!(job.step.rows, Selection::Table(_)) || job.step.action != Action::Insert;
    Ok(Matching::find(&job.columns, &table.columns, None, by_name)?.pairs)
}

impl Route<'_> {
    pub(super) async fn load(&self, mut readers: Vec<Reader>, jobs: &[Job]) -> Result<Vec<Loaded>> {
        let turns: BTreeSet<_> = jobs.iter().map(|job| job.step.turn).collect();
        let turns: Vec<_> = turns.into_iter().map(|turn| self.groups_of(jobs, turn)).collect();
        if !self.removals.is_empty() {
            let mut all = Group::default();
            for group in turns.into_iter().flatten() {
                all.jobs.extend(group.jobs);
                all.has_keys |= group.has_keys;
            }
            return self
                .load_group(&mut Readers { all: &mut readers, is_own: true }, &all, jobs)
                .await;
        }
        let mut loaded = Vec::new();
        for groups in turns {
            loaded.extend(self.load_turn(&mut readers, jobs, groups).await?);
        }
        Ok(loaded)
    }

    fn groups_of(&self, jobs: &[Job], turn: usize) -> Vec<Group> {
        let is_due = |job: &Job| job.is_loaded() && job.step.turn == turn;
        let others = groups(jobs, |job| {
            (is_due(job) && job.renewal.is_none()).then(|| match &job.blueprint {
                Some(new) => self.dialect.declares_keys_first().then_some(&new.structure),
                None => job.existing.as_ref(),
            })
        });
        renewal::groups(jobs, is_due).into_iter().chain(others).collect()
    }

    async fn load_turn(
        &self,
        readers: &mut [Reader],
        jobs: &[Job],
        groups: Vec<Group>,
    ) -> Result<Vec<Loaded>> {
        let queue = Mutex::new(VecDeque::from(groups));
        let mut workers = Vec::new();
        for (index, reader) in readers.iter_mut().enumerate() {
            workers.push(self.work((index, reader), &queue, jobs));
        }
        let (mut loaded, mut put_off) = (Vec::new(), Vec::new());
        for (done, groups) in try_join_all(workers).await? {
            loaded.extend(done);
            put_off.extend(groups);
        }
        for group in put_off {
            let mut readers = Readers { all: &mut *readers, is_own: true };
            loaded.extend(self.load_group(&mut readers, &group, jobs).await?);
        }
        Ok(loaded)
    }

    /// Loads groups until none is left. Gives back those whose tables it could not read at once.
    async fn work(
        &self,
        (index, reader): (usize, &mut Reader),
        queue: &Mutex<VecDeque<Group>>,
        jobs: &[Job],
    ) -> Result<(Vec<Loaded>, Vec<Group>)> {
        let (mut loaded, mut put_off) = (Vec::new(), Vec::new());
        while let Some(group) = queue.lock().ok().and_then(|mut queue| queue.pop_front()) {
            let can_read = match group.jobs[..] {
                _ if group.jobs.iter().all(|job| jobs[*job].reader == index) => true,
                [only] => match (&jobs[only].step.rows, &jobs[only].original) {
                    (Selection::Table(_), Some(table)) => {
                        reader.snapshot()?.can_read(&table.name).await?
                    }
                    _ => true,
                },
                _ => false,
            };
            if can_read {
                let mut readers = Readers { all: std::slice::from_mut(reader), is_own: false };
                loaded.extend(self.load_group(&mut readers, &group, jobs).await?);
            } else {
                put_off.push(group);
            }
        }
        Ok((loaded, put_off))
    }

    async fn load_group(
        &self,
        readers: &mut Readers<'_>,
        group: &Group,
        jobs: &[Job],
    ) -> Result<Vec<Loaded>> {
        let mut transaction = self.begin().await?;
        if !self.removals.is_empty() {
            self.remove(&mut *transaction, group, jobs).await?;
        }
        if let Some(sql) = self.dialect.defer_checks().filter(|_| group.has_keys) {
            transaction.execute(sql).await?;
        }
        if group.is_renewal {
            self.renew(&mut *transaction, group, jobs).await?;
        }
        let mut tables = Vec::new();
        for job in group.jobs.iter().map(|index| &jobs[*index]) {
            tables.push(self.lock(&mut *transaction, job).await.map_err(|error| job.blame(error))?);
        }
        // Rows that refer to others go before those do. The first table can then be replaced in one go.
        let emptied = group.circling.max(1);
        for (index, table) in group.jobs.iter().zip(&tables).skip(emptied).rev() {
            let job = &jobs[*index];
            if job.status == Some(Status::Replaced) {
                empty(&mut *transaction, table).await.map_err(|error| job.blame(error))?;
            }
        }
        let (mut loaded, mut afterwards) = (Vec::new(), Vec::new());
        for (place, (index, table)) in group.jobs.iter().zip(tables).enumerate() {
            let job = &jobs[*index];
            let loading =
                self.load_table(&mut *transaction, readers.of(job), job, (table, place >= emptied));
            let (report, notes, statements) = loading.await.map_err(|error| job.blame(error))?;
            loaded.push(Loaded { job: *index, report, notes });
            afterwards.push((job, statements));
        }
        afterwards.retain(|(_, statements)| !statements.is_empty());
        if !afterwards.is_empty() && !self.dialect.has_transactional_ddl() {
            transaction.commit().await?;
            transaction = self.begin().await?;
        }
        for (job, statements) in afterwards {
            self.enter_schema(&mut *transaction, job).await?;
            run_all(&mut *transaction, &statements).await.map_err(|error| job.blame(error))?;
        }
        for index in group.jobs.iter().filter(|_| group.is_renewal) {
            self.add_foreign_keys_of(&mut *transaction, &jobs[*index]).await?;
        }
        transaction.commit().await.map_err(|error| jobs[group.jobs[0]].blame(error))?;
        Ok(loaded)
    }

    /// Keeps other writers out, so that what is read back is ours to answer for.
    async fn lock(&self, transaction: &mut dyn Transaction, job: &Job) -> Result<Table> {
        let table = transaction
            .table(&job.name, Access::Replace)
            .await?
            .ok_or_else(|| job.name.missing())?;
        self.journal.expect(transaction, (self.part, &job.name), job.entry.as_ref()).await?;
        if let Some(new) = &job.blueprint
            && self.builds_keys_first(job)
        {
            run_all(transaction, &ddl::define(&new.structure, &*self.dialect).keys).await?;
        }
        Ok(table)
    }

    /// A foreign key that is there from the start may rest on a unique index.
    fn builds_keys_first(&self, job: &Job) -> bool {
        let mut indexes = job.blueprint.iter().flat_map(|new| &new.structure.indexes);
        self.dialect.declares_keys_first() && indexes.any(|index| index.unique)
    }

    /// Gives the table's report and notes, and the statements that complete it.
    async fn load_table(
        &self,
        transaction: &mut dyn Transaction,
        reader: &mut Reader,
        job: &Job,
        (table, is_emptied): (Table, bool),
    ) -> Result<(Option<TableOutput>, Vec<String>, Vec<String>)> {
        let load = Load {
            columns: pair_columns(job, &table)?,
            mode: mode(job, &table, is_emptied)?,
            indexes_follow: job.blueprint.is_some(),
            table,
        };
        let (from, to): (Vec<_>, Vec<_>) = load.columns.iter().copied().unzip();
        let types = load.columns.iter().map(|(from, to)| {
            common_type(&job.columns[*from].logical, &load.table.columns[*to].logical)
        });
        let is_exact_copy = job.blueprint.is_some()
            && job.original.as_ref().is_some_and(|table| table.engine == self.dialect.engine());
        let measure = Measure { types: types.collect(), reads_json: !is_exact_copy };
        let before = match job.status {
            Some(Status::Appended) => {
                measure.tally(transaction.read(&load.table, &to).await?).await?.sum
            }
            _ => Sum::default(),
        };

        let mut source =
            Watched { source: reader.open(&job.step.rows).await?, watcher: Running::new(&measure) };
        let (transfer, read, mut notes) = self.copy(transaction, &mut source, job, &load).await?;
        let is_renewed = job.is_dropped() || job.status == Some(Status::Replaced);
        if is_renewed || matches!(load.mode, Mode::Delete { .. }) {
            incremental::forget(transaction, &load.table).await?;
        }
        let (mut held, mut content) = (Tally::default(), None);
        if job.status != Some(Status::Changed) {
            // Rows that passed undecoded are read a second time, from the same snapshot.
            let reading = async {
                match read {
                    Some(sum) => Ok(sum),
                    None => measure.source(&mut *source.source, &from).await.map(|tally| tally.sum),
                }
            };
            let reading_back =
                async { measure.tally(transaction.read(&load.table, &to).await?).await };
            let read;
            (read, held) = tokio::try_join!(reading, reading_back)?;
            if job.step.action == Action::Insert {
                compare(before.plus(read), held.sum)?;
            }
            let columns = to.iter().map(|to| load.table.columns[*to].name.clone()).collect();
            content = Some(Content { columns, measure, loaded: read, held: held.sum });
        }
        reader.close(source.source);

        let is_compared = job.step.action == Action::Insert;
        let checksum = content.as_ref().filter(|_| is_compared).map(|content| content.loaded.hex());
        let entry = self.journal.new_entry(job.step.if_exists, job.created(), content);
        self.journal.keep(transaction, (self.part, &job.name), &entry).await?;
        notes.iter_mut().for_each(|note| *note = format!("{}: {note}", job.shown_name()));
        let route = Some(transfer.route.to_owned());
        let report = job.report().map(|report| TableOutput {
            rows: transfer.rows,
            checksum,
            route,
            ..report
        });
        Ok((report, notes, self.completion(job, &to, &held)))
    }

    /// Writes the rows. Gives their sum if it has seen them, and notes.
    async fn copy(
        &self,
        transaction: &mut dyn Transaction,
        tallying: &mut Watched<Running>,
        job: &Job,
        load: &Load,
    ) -> Result<(Transfer, Option<Sum>, Vec<String>)> {
        let progress = &*self.task.progress;
        let source = &mut *tallying.source;
        if source.columns().iter().map(|column| &column.name).ne(&job.source_names) {
            return Err(
                ErrorKind::QueryFailed.because("the source's columns have changed. Run this again")
            );
        }
        let mut writer = transaction.writer(load, &mut *source).await?;
        // A query need not give the same rows twice.
        let direct = match job.step.rows {
            Selection::Table(_) => writer.take_directly(&mut *source, progress).await?,
            Selection::Query(_) => None,
        };
        let (transfer, sum) = match direct {
            Some(transfer) => (transfer, None),
            None => (
                stores::transfer(&mut *tallying, &mut *writer, load, None, progress).await?,
                Some(tallying.watcher.sum),
            ),
        };
        let mut notes = tallying.source.notes();
        notes.extend(writer.finish().await?.notes);
        Ok((transfer, sum, notes))
    }

    /// The keys of a new table, and what moves its counters past the rows.
    fn completion(&self, job: &Job, loaded: &[usize], held: &Tally) -> Vec<String> {
        let Some(mut table) = job.blueprint.as_ref().map(|new| new.structure.clone()) else {
            return Vec::new();
        };
        for (column, highest) in loaded.iter().zip(&held.highest) {
            if let Some(Filling::Counter { next, .. }) =
                table.columns.get_mut(*column).and_then(|column| column.filling.as_mut())
            {
                *next = (*next).max(Some(highest.saturating_add(1)));
            }
        }
        let definition = ddl::define(&table, &*self.dialect);
        let keys = if self.builds_keys_first(job) { Vec::new() } else { definition.keys };
        [keys, definition.counters].concat()
    }
}

/// The readers that a group may use.
struct Readers<'a> {
    all: &'a mut [Reader],
    /// Whether each table is read by the one that has described it. Else there is only one.
    is_own: bool,
}

impl Readers<'_> {
    fn of(&mut self, job: &Job) -> &mut Reader {
        &mut self.all[if self.is_own { job.reader } else { 0 }]
    }
}

fn mode(job: &Job, table: &Table, is_emptied: bool) -> Result<Mode> {
    let places = |keys: &[String]| {
        let filled = pair_columns(job, table)?;
        let place = |key: &String| match columns::require(&table.columns, key, "key", "table")? {
            place if filled.iter().any(|(_, to)| *to == place) => Ok(place),
            _ => {
                Err(ErrorKind::InvalidInput.because(format!("key: the source does not fill {key}")))
            }
        };
        keys.iter().map(place).collect::<Result<Vec<_>>>()
    };
    let replaces = match job.status {
        Some(Status::Created) => job.estimated_rows() >= LARGE_TABLE_ROWS,
        status => status == Some(Status::Replaced),
    };
    Ok(match &job.step.action {
        Action::Insert if replaces && !is_emptied => Mode::Replace { by_delete: false },
        Action::Insert => Mode::Append,
        Action::Update(keys) => Mode::Update { keys: places(keys)? },
        Action::Delete(keys) => Mode::Delete { keys: places(keys)? },
        Action::Merge(keys) => Mode::Merge { keys: places(keys)?, delete_missing: false },
    })
}

fn compare(expected: Sum, held: Sum) -> Result<()> {
    if expected == held {
        return Ok(());
    }
    Err(ErrorKind::BadData
        .because(format!(
            "the table should hold {} rows with checksum {}, and holds {} with checksum {}",
            expected.rows,
            expected.hex(),
            held.rows,
            held.hex()
        ))
        .and("A trigger, a rule or a column's type changes them. They were not kept"))
}

/// Replaces a table's rows with none, which refuses to reach into other tables.
async fn empty(transaction: &mut dyn Transaction, table: &Table) -> Result<()> {
    let mut nothing = Nothing(table.columns.clone());
    let written = (0..table.columns.len()).filter(|column| !table.columns[*column].generated);
    let columns = written.map(|column| (column, column)).collect();
    let load = Load::new(table.clone(), columns, Mode::Replace { by_delete: false });
    transaction.writer(&load, &mut nothing).await?.finish().await.map(drop)
}

struct Nothing(Vec<Column>);

#[async_trait]
impl Source for Nothing {
    fn columns(&self) -> &[Column] {
        &self.0
    }

    async fn read<'a>(&'a mut self, _: &[Wanted], _: &'a Progress) -> Result<ChunkStream<'a>> {
        Ok(stream::empty().boxed())
    }
}
