//! Finding out what both sides have, and deciding what becomes of each table. Nothing changes here.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use stores::{
    Access, Database, Dialect, ErrorKind, RECORDS, Result, Selection, Snapshot, Structure,
    TableName, Transaction, ddl,
};

use super::design;
use super::journal::Journal;
use super::load::pair_columns;
use super::output::Status;
use super::plan::{Action, Carry, IfExists, Options, TableStep, Unfinished};
use super::route::{Job, Reader, Route};
use crate::bulk_insert::columns;

/// Keeps a transaction's locks well within what a server has room for.
pub(super) const TABLES_AT_ONCE: usize = 100;

/// The destination as it is before the run.
pub(super) struct Site {
    pub(super) dialect: Arc<dyn Dialect>,
    pub(super) is_same_engine: bool,
    pub(super) schemas: BTreeMap<Option<String>, Schema>,
    /// Its other tables. They are looked at only if one might be dropped.
    pub(super) others: Vec<Structure>,
}

pub(super) struct Schema {
    pub(super) exists: bool,
    has_records: bool,
    pub(super) tables: Vec<String>,
    /// Each with its table.
    pub(super) key_names: Vec<(String, String)>,
}

impl Site {
    pub(super) async fn survey(
        database: &dyn Database,
        options: Options,
        source_engine: &str,
        steps: Vec<TableStep>,
        journal: &Journal,
    ) -> Result<(Self, Vec<Job>)> {
        let mut catalog = database.catalog(options.lock_timeout).await?;
        let snapshot = &mut *catalog;
        let dialect = snapshot.dialect();
        let is_same_engine = dialect.engine() == source_engine;
        let mut site =
            Self { dialect, is_same_engine, schemas: BTreeMap::new(), others: Vec::new() };
        let (mut spellings, mut jobs) = (BTreeMap::new(), Vec::new());
        for step in steps {
            let given = &step.table.schema;
            if !spellings.contains_key(given) {
                spellings.insert(given.clone(), site.add_schema(snapshot, given.as_deref()).await?);
            }
            let name = TableName { schema: spellings[given].clone(), ..step.table.clone() };
            jobs.push(Job::new(step, name));
        }
        let may_drop =
            journal.is_resumed() || jobs.iter().any(|job| job.step.if_exists == IfExists::Drop);
        let mut others = Vec::new();
        for (schema, Schema { tables, .. }) in &site.schemas {
            let mut here: Vec<_> =
                jobs.iter_mut().filter(|job| job.name.schema == *schema).collect();
            let mut names = site.namespace();
            names.reserve(RECORDS);
            for job in &mut here {
                job.name.table = names.take(&job.name.table);
                if job.name.table != job.step.table.table {
                    job.notes.push(format!(
                        "Table {} is called {}.",
                        job.step.table.table, job.name.table
                    ));
                }
            }
            // Tables whose names differ only in case must not both be taken for one that is there.
            let mut free = tables.clone();
            for is_exact in [true, false] {
                for job in here.iter_mut().filter(|job| job.existing.is_none()) {
                    let found = columns::find(&free, &job.name.table);
                    if let Some(index) =
                        found.filter(|index| !is_exact || free[*index] == job.name.table)
                    {
                        job.name.table = free.swap_remove(index);
                        job.existing = snapshot.structure(&job.name).await?;
                    }
                }
            }
            if may_drop && free.len() < tables.len() {
                for table in free {
                    others.extend(
                        snapshot.structure(&TableName { schema: schema.clone(), table }).await?,
                    );
                }
            }
        }
        catalog.end();
        Ok((Self { others, ..site }, jobs))
    }

    /// Gives its name as the database spells it.
    async fn add_schema(
        &mut self,
        snapshot: &mut dyn Snapshot,
        given: Option<&str>,
    ) -> Result<Option<String>> {
        let found = snapshot.schema(given).await?;
        let exists = found.is_some() || given.is_none();
        let name = found.or(given.map(str::to_owned));
        name.iter().try_for_each(|name| ddl::check_length(&*self.dialect, name))?;
        let tables = snapshot.tables(name.as_deref()).await?;
        let records = TableName { schema: name.clone(), table: RECORDS.to_owned() };
        let schema = Schema {
            exists,
            has_records: snapshot.structure(&records).await?.is_some(),
            tables: tables.into_iter().map(|name| name.table).collect(),
            key_names: snapshot.key_names(name.as_deref()).await?,
        };
        self.schemas.insert(name.clone(), schema);
        Ok(name)
    }
}

impl Route<'_> {
    /// Reads what earlier runs have recorded of the tables that exist, and whether it still holds.
    pub(super) async fn recall(&self, site: &Site, jobs: &mut [Job]) -> Result<()> {
        let is_recorded =
            |job: &&mut Job| job.existing.is_some() && site.schemas[&job.name.schema].has_records;
        let mut recorded: Vec<_> = jobs.iter_mut().filter(is_recorded).collect();
        for some in recorded.chunks_mut(TABLES_AT_ONCE) {
            let mut transaction = self.begin().await?;
            for job in some {
                self.recall_one(&mut *transaction, job).await.map_err(|error| job.blame(error))?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    async fn recall_one(&self, transaction: &mut dyn Transaction, job: &mut Job) -> Result<()> {
        job.entry = self.journal.entry(transaction, (self.part, &job.name)).await?;
        let Some(entry) = &job.entry else { return Ok(()) };
        let matters = match job.step.if_exists {
            IfExists::Drop => false,
            _ if self.journal.is_of_this_run(entry) => true,
            IfExists::Fail | IfExists::Append => {
                entry.if_exists == job.step.if_exists && !self.journal.is_other_task(&entry.task)
            }
            IfExists::Skip | IfExists::Replace | IfExists::Load => false,
        };
        if !matters {
            return Ok(());
        }
        let Some(table) = transaction.table(&job.name, Access::Append).await? else {
            return Ok(());
        };
        job.is_empty = !transaction.has_rows(&table).await?;
        let names: Vec<_> = table.columns.iter().map(|column| column.name.clone()).collect();
        if entry.created.as_ref().is_some_and(|created| *created != names) {
            return Ok(());
        }
        let Some(content) = &entry.content else {
            job.is_intact = job.is_empty;
            return Ok(());
        };
        let place = |name: &String| names.iter().position(|other| other == name);
        if let Some(columns) = content.columns.iter().map(place).collect::<Option<Vec<_>>>() {
            let held = content.measure.tally(transaction.read(&table, &columns).await?).await?;
            job.is_intact = held.sum == content.held;
        }
        Ok(())
    }

    /// Describes each source, and fails if any table cannot be dealt with.
    pub(super) async fn decide(
        &self,
        site: &Site,
        readers: &mut [Reader],
        jobs: &mut [Job],
    ) -> Result<()> {
        let mut shares = Vec::new();
        let size = jobs.len().div_ceil(readers.len());
        for (index, (reader, jobs)) in readers.iter_mut().zip(jobs.chunks_mut(size)).enumerate() {
            shares.push(async move {
                for job in jobs {
                    job.reader = index;
                    self.decide_one(site, reader, job).await.map_err(|error| job.blame(error))?;
                }
                Ok::<_, stores::Error>(())
            });
        }
        try_join_all(shares).await?;
        let is_in_the_way = |job: &&Job| {
            job.status == Some(Status::Skipped) && job.step.if_exists == IfExists::Fail
        };
        let mut names: Vec<_> =
            jobs.iter().filter(is_in_the_way).map(|job| job.name.to_string()).collect();
        if names.len() > 10 {
            let more = names.drain(10..).count();
            names.push(format!("{more} more"));
        }
        match names.is_empty() {
            true => Ok(()),
            false => Err(ErrorKind::InvalidInput
                .because(format!(
                    "store '{}' already has {}",
                    jobs[0].step.destination,
                    names.join(", ")
                ))
                .and("Nothing was changed. Set IfExists to Skip, Replace, Append or Drop")),
        }
    }

    async fn decide_one(&self, site: &Site, reader: &mut Reader, job: &mut Job) -> Result<()> {
        let described = match (&job.step.create, &job.step.rows) {
            (Some(Carry::Indexes { of, .. }), _) | (_, Selection::Table(of)) => Some(of.clone()),
            _ => None,
        };
        let carries_all = matches!(job.step.create, Some(Carry::Everything { .. }));
        let mut whole = None;
        if let Some(name) = described {
            let snapshot = reader.snapshot()?;
            whole = match carries_all && site.is_same_engine {
                true => snapshot.blueprint(&name, &job.name).await?,
                false => snapshot.structure(&name).await?.map(Into::into),
            };
            job.original = whole.as_ref().map(|whole| whole.structure.clone());
            match &job.original {
                None if matches!(job.step.rows, Selection::Table(_)) => return Err(name.missing()),
                None => job.notes.push(format!(
                    "{}: no indexes were copied, as there is no table {name}.",
                    job.name
                )),
                Some(view) if view.is_view && carries_all => {
                    job.notes = vec![format!("Not carried: view {}.", view.name)];
                    return Ok(());
                }
                Some(table) if table.name == job.name && job.step.if_exists != IfExists::Load => {
                    if columns::same_name(&job.step.source, &job.step.destination) {
                        return Err(ErrorKind::InvalidInput
                            .because("the source and the destination are the same table"));
                    }
                }
                Some(_) => {}
            }
        }
        let status = self.status(reader, site, job).await?;
        job.status = Some(status);
        if !job.is_loaded() {
            return Ok(());
        }
        let mut source = reader.open(&job.step.rows).await?;
        design::name_columns(site, job, source.columns());
        match &job.existing {
            Some(table) if status != Status::Created => drop(pair_columns(job, &table.table())?),
            _ => {
                job.blueprint = Some(match whole.filter(|_| carries_all) {
                    Some(whole) => whole,
                    None => design::of_columns(&*self.dialect, job, &mut *source).await?.into(),
                });
            }
        }
        reader.close(source);
        Ok(())
    }

    /// A table that `IfExists::Fail` finds in the way is `Skipped` here.
    async fn status(&self, reader: &mut Reader, site: &Site, job: &mut Job) -> Result<Status> {
        let if_exists = job.step.if_exists;
        let Some(existing) = &job.existing else {
            return job
                .step
                .create
                .as_ref()
                .map(|_| Status::Created)
                .ok_or_else(|| job.name.missing());
        };
        if if_exists == IfExists::Drop {
            return match existing.is_view {
                true => {
                    Err(ErrorKind::InvalidInput
                        .because("it is a view, and only tables are dropped"))
                }
                false => Ok(Status::Created),
            };
        }
        let unfinished = job.entry.clone().filter(|entry| self.journal.is_of_this_run(entry));
        let inserts = job.step.action == Action::Insert;
        match unfinished {
            // Its rows are of another moment than those that are read now.
            Some(entry) if entry.created.is_some() && job.is_intact => return Ok(Status::Created),
            Some(entry) if entry.created.is_some() && if_exists != IfExists::Fail => {
                return Err(ErrorKind::InvalidInput
                    .because("a run that failed has left this table unfinished, and it has been changed since")
                    .and("Drop or rename it, and run this again"));
            }
            Some(entry)
                if inserts
                    && entry.if_exists == if_exists
                    && matches!(if_exists, IfExists::Append | IfExists::Load)
                    && !job.is_empty =>
            {
                let choice = (if_exists == IfExists::Load).then_some(self.options.unfinished);
                let is_settled = choice.is_some_and(Unfinished::resumes)
                    || self.journal.is_same_task(&entry.task);
                if !is_settled && choice == Some(Unfinished::Restart) {
                    return Ok(Status::Appended);
                }
                return match is_settled || is_same_source(reader, site, job).await? {
                    true => Ok(Status::Unchanged),
                    false if choice.is_some() => Err(super::journal::unfinished()),
                    false => Err(ErrorKind::InvalidInput
                        .because("a run that failed has appended to this table, and the source has other rows now")
                        .and("Name the other tables in Tables, or set IfExists to Replace")),
                };
            }
            _ => {}
        }
        let may_be_retry = matches!(if_exists, IfExists::Fail | IfExists::Append) && job.is_intact;
        if may_be_retry && is_same_source(reader, site, job).await? {
            return Ok(Status::Unchanged);
        }
        Ok(match if_exists {
            IfExists::Fail | IfExists::Skip => Status::Skipped,
            IfExists::Replace => Status::Replaced,
            _ if inserts => Status::Appended,
            _ => Status::Changed,
        })
    }
}

/// Whether the source has the very rows that were last loaded from it.
async fn is_same_source(reader: &mut Reader, site: &Site, job: &mut Job) -> Result<bool> {
    let Some(content) = job.entry.as_ref().and_then(|entry| entry.content.clone()) else {
        return Ok(false);
    };
    let Some(table) = job.existing.as_ref().map(Structure::table) else { return Ok(false) };
    let mut source = reader.open(&job.step.rows).await?;
    design::name_columns(site, job, source.columns());
    let pairs = pair_columns(job, &table).unwrap_or_default();
    let columns: Vec<_> = pairs.iter().map(|(from, _)| *from).collect();
    let is_same = pairs.iter().map(|(_, to)| table.columns[*to].name.clone()).collect::<Vec<_>>()
        == content.columns
        && content.measure.source(&mut *source, &columns).await?.sum == content.loaded;
    reader.close(source);
    Ok(is_same)
}
