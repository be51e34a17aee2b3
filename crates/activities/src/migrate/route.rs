//! The tables that go from one store to another at one moment.
//!
//! Connections are taken so that no pool can run dry for good: a snapshot is never waited for while another is held,
//! and a transaction never waits for a connection.

use std::sync::Arc;

use stores::{
    Blueprint, Column, Database, Dialect, Error, ErrorKind, Result, Selection, Snapshot, Source,
    Structure, TableName, Transaction,
};
use tracing::{Instrument, debug_span};

use super::journal::{Entry, Journal};
use super::load::Loaded;
use super::output::{Output, Status, TableOutput};
use super::plan::{IfExists, Options, Removal, TableStep};
use super::survey::Site;
use crate::Task;
use crate::design::Namespace;

/// Steps that have one source and one destination. There is at least one.
pub(super) struct Lot {
    /// Its place in the plan.
    pub(super) part: usize,
    pub(super) steps: Vec<TableStep>,
    /// What must commit with the tables or not at all.
    pub(super) removals: Vec<Removal>,
}

pub(super) struct Route<'a> {
    pub(super) task: &'a Task,
    pub(super) options: Options,
    /// Its place in the plan.
    pub(super) part: usize,
    pub(super) removals: Vec<Removal>,
    pub(super) destination: Arc<dyn Database>,
    /// The destination's.
    pub(super) dialect: Arc<dyn Dialect>,
    pub(super) journal: &'a mut Journal,
}

/// A step, and all that is found out and decided about it.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) step: TableStep,
    /// The table's name in the destination.
    pub(super) name: TableName,
    /// For a [draft](super::drafts), the name that it will get, and goes by in what users read.
    pub(super) stands_for: Option<TableName>,
    pub(super) existing: Option<Structure>,
    pub(super) entry: Option<Entry>,
    /// Whether the existing table is as its entry says.
    pub(super) is_intact: bool,
    /// Whether it has no rows. Known only where it has an entry.
    pub(super) is_empty: bool,
    /// The table that the rows or the indexes come from.
    pub(super) original: Option<Structure>,
    /// The reader that has described it.
    pub(super) reader: usize,
    /// The source's columns, under the names that they get.
    pub(super) columns: Vec<Column>,
    /// Their names in the source.
    pub(super) source_names: Vec<String>,
    /// The table to create.
    pub(super) blueprint: Option<Blueprint>,
    /// Which [renewal](super::renewal) drops, creates and loads it in one transaction, if any does.
    pub(super) renewal: Option<usize>,
    /// `None` for a view, which is left out.
    pub(super) status: Option<Status>,
    pub(super) notes: Vec<String>,
}

impl Job {
    pub(super) fn new(step: TableStep, name: TableName) -> Self {
        Self {
            step,
            name,
            stands_for: None,
            existing: None,
            entry: None,
            is_intact: false,
            is_empty: false,
            original: None,
            reader: 0,
            columns: Vec::new(),
            source_names: Vec::new(),
            blueprint: None,
            renewal: None,
            status: None,
            notes: Vec::new(),
        }
    }

    pub(super) fn is_loaded(&self) -> bool {
        !matches!(self.status, None | Some(Status::Skipped | Status::Unchanged))
    }

    pub(super) fn is_dropped(&self) -> bool {
        self.blueprint.is_some() && self.existing.is_some()
    }

    /// Whether the table that it drops is the user's, and not what a failed run has left.
    pub(super) fn drops_old_table(&self) -> bool {
        self.is_dropped() && self.step.if_exists == IfExists::Drop
    }

    /// The names of a new table's columns.
    pub(super) fn created(&self) -> Option<Vec<String>> {
        let columns = &self.blueprint.as_ref()?.structure.columns;
        Some(columns.iter().map(|column| column.name.clone()).collect())
    }

    pub(super) fn estimated_rows(&self) -> u64 {
        self.original.as_ref().and_then(|table| table.estimated_rows).unwrap_or(0)
    }

    pub(super) fn shown_name(&self) -> &TableName {
        self.stands_for.as_ref().unwrap_or(&self.name)
    }

    pub(super) fn report(&self) -> Option<TableOutput> {
        let table = self.shown_name().to_string();
        Some(TableOutput { table, status: self.status?, rows: 0, checksum: None, route: None })
    }

    /// Says which table an error is about.
    pub(super) fn blame(&self, error: Error) -> Error {
        error.at(format_args!(
            "migrating {} to store '{}'",
            self.shown_name(),
            self.step.destination
        ))
    }
}

impl Route<'_> {
    pub(super) async fn run(
        task: &Task,
        options: Options,
        Lot { part, steps, removals }: Lot,
        journal: &mut Journal,
        output: &mut Output,
    ) -> Result<()> {
        let source = task.stores.database(&steps[0].source)?;
        let destination = task.stores.database(&steps[0].destination)?;
        task.progress.set_label(format!("{} to {}", steps[0].source, steps[0].destination));
        let catalog = source.catalog(options.lock_timeout).await?;
        let engine = catalog.dialect().engine();
        catalog.end();
        let (site, mut jobs) = Site::survey(&*destination, options, engine, steps, journal).await?;
        let dialect = site.dialect.clone();
        let mut route = Route { task, options, part, removals, destination, dialect, journal };
        route.recall(&site, &mut jobs).await?;

        let count =
            if route.dialect.has_one_writer() { 1 } else { options.parallel.min(jobs.len()) };
        let snapshots = source.snapshots(count, options.lock_timeout).await?;
        let mut readers: Vec<_> =
            snapshots.into_iter().map(|snapshot| Reader(Some(snapshot))).collect();
        route.decide(&site, &mut readers, &mut jobs).instrument(debug_span!("survey")).await?;
        super::design::complete(&site, &mut jobs)?;
        route.settle_removals(&jobs)?;
        let has_drafts = route.plan_drops(&mut jobs).await?;

        let mut reports: Vec<_> = jobs.iter().map(Job::report).collect();
        if options.dry_run {
            output.ddl.extend(route.preview(&site, &jobs).await?);
        } else if jobs.iter().any(Job::is_loaded) {
            task.supervisor.check().await?;
            task.progress.expect_rows(
                jobs.iter().filter(|job| job.is_loaded()).map(Job::estimated_rows).sum(),
            );
            route.create_schemas(&site).await?;
            route.journal.start(&jobs[0].name).await?;
            let loads = match has_drafts {
                true => route.load_by_drafts(readers, &mut jobs).await?,
                false => route.create_and_load(readers, &mut jobs).await?,
            };
            for loaded in loads {
                reports[loaded.job] = loaded.report;
                jobs[loaded.job].notes.extend(loaded.notes);
            }
            route.add_foreign_keys(&jobs).instrument(debug_span!("foreign keys")).await?;
        }
        output.rows += reports.iter().flatten().map(|table| table.rows).sum::<u64>();
        output.tables.extend(reports.into_iter().flatten());
        output.notes.extend(jobs.into_iter().flat_map(|job| job.notes));
        Ok(())
    }

    pub(super) async fn create_and_load(
        &self,
        readers: Vec<Reader>,
        jobs: &mut [Job],
    ) -> Result<Vec<Loaded>> {
        self.create(jobs).instrument(debug_span!("create")).await?;
        self.load(readers, jobs).instrument(debug_span!("copy")).await
    }

    pub(super) async fn begin(&self) -> Result<Box<dyn Transaction>> {
        self.destination.connect().await?.begin(self.options.lock_timeout).await
    }
}

impl Site {
    /// No name is taken in it yet.
    pub(super) fn namespace(&self) -> Namespace {
        Namespace::of(&*self.dialect, self.is_same_engine)
    }
}

/// A snapshot, which is away while a source has it.
pub(super) struct Reader(Option<Box<dyn Snapshot>>);

impl Reader {
    pub(super) fn snapshot(&mut self) -> Result<&mut (dyn Snapshot + 'static)> {
        self.0.as_deref_mut().ok_or_else(lost)
    }

    pub(super) async fn open(&mut self, rows: &Selection) -> Result<Box<dyn Source>> {
        self.0.take().ok_or_else(lost)?.select(rows).await
    }

    pub(super) fn close(&mut self, source: Box<dyn Source>) {
        self.0 = source.into_snapshot();
    }
}

fn lost() -> Error {
    ErrorKind::Unhandled.because("the source's snapshot has ended")
}
