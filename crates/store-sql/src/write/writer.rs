//! One load's way into its table: straight, or through a stage.

use async_trait::async_trait;
use rows::Batch;
use stores::{
    ColumnStructure, Error, ErrorKind, Filling, Load, Loaded, Mode, Progress, Result, Source,
    Structure, TableWriter, Transfer,
};

use super::clearing::{ADVICE, Deletion};
use super::merge::Merge;
use super::removal::Removal;
use super::staged::{Staged, is_indexed, names, refuse_misspelled};
use crate::engine::Insertion;
use crate::link::Link;

const MAX_DELETES: usize = 10;

pub(super) struct Writer<'a> {
    link: &'a mut Link,
    target: Structure,
    into: Insertion,
    mode: &'a Mode,
    /// Whether the source reads the same database, so that the table must not change under it.
    beside_source: bool,
    /// The way that the rows take, chosen at the first of them.
    way: Option<Way>,
    /// Whether rows come through `try_write`, each part under a savepoint.
    in_parts: bool,
    rows: u64,
    loaded: Loaded,
}

enum Way {
    Straight,
    /// An append or a replace that waits for the source to end.
    Delayed(Staged),
    Merged(Staged, Vec<ColumnStructure>),
    Removed(Removal),
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        link: &'a mut Link,
        target: Structure,
        load: &'a Load,
        beside_source: bool,
    ) -> Self {
        let columns = load.columns.iter().map(|(_, to)| target.columns[*to].clone()).collect();
        let into = Insertion { table: link.syntax.table(&target.name), columns };
        let (mode, loaded) = (&load.mode, Loaded::default());
        Self {
            link,
            target,
            into,
            mode,
            beside_source,
            way: None,
            in_parts: false,
            rows: 0,
            loaded,
        }
    }

    async fn way(&mut self, first: Option<&Batch>) -> Result<Way> {
        if let Some(way) = self.way.take() {
            return Ok(way);
        }
        if !matches!(self.mode, Mode::Remove | Mode::Delete { .. }) {
            self.link.syntax.check_writable(&self.target)?;
        }
        if let Some(defer) = self.deferral() {
            self.link.execute(defer).await?;
        }
        if self.in_parts && self.beside_source {
            self.link.connection.spare_reader().await?;
        }
        Ok(match self.mode {
            Mode::Merge { keys, .. } | Mode::Update { keys } | Mode::Delete { keys } => {
                let keys: Vec<_> =
                    keys.iter().map(|key| self.target.columns[*key].clone()).collect();
                // One of the two must have an index on the keys. Parts are best found by their numbers.
                let indexed =
                    (!self.in_parts || !is_indexed(&self.target, &keys)).then(|| names(&keys));
                let staged =
                    Staged::create(self.link, &self.target, &self.into, &[], indexed.as_deref())
                        .await?;
                refuse_misspelled(self.link, &self.target, &keys).await?;
                Way::Merged(staged, keys)
            }
            Mode::Remove => {
                Way::Removed(Removal::start(self.link, &self.target, &self.into, first).await?)
            }
            Mode::Append | Mode::Replace { .. } if self.beside_source && !self.in_parts => {
                Way::Delayed(
                    Staged::create(self.link, &self.target, &self.into, &[], Some(&[])).await?,
                )
            }
            Mode::Append | Mode::Replace { .. } => {
                self.clear().await?;
                Way::Straight
            }
        })
    }

    /// Lets rows arrive before those that they refer to. Parts and removals must know at once that their keys hold.
    fn deferral(&self) -> Option<&'static str> {
        self.link.syntax.defer_checks().filter(|_| !self.in_parts && *self.mode != Mode::Remove)
    }

    /// Where others can insert meanwhile, the delete may pass one of a transaction's rows and then take another.
    /// Once no row is left, each such transaction lies wholly before the replace or wholly after it.
    async fn clear(&mut self) -> Result<()> {
        let Mode::Replace { by_delete } = self.mode else { return Ok(()) };
        let (table, checks_wait) = (&self.target, self.deferral().is_some());
        let deletion =
            Deletion { table, condition: None, sweeps: !by_delete, checks_wait, advice: ADVICE };
        for _ in 0..MAX_DELETES {
            self.loaded.deleted += deletion.run(self.link).await?;
            if !self.link.syntax.admits_writers() || !self.link.has_rows(&self.into.table).await? {
                return Ok(());
            }
        }
        Err(ErrorKind::QueryFailed
            .because(format!("another program keeps inserting into {}", table.name))
            .and("Replace its rows while nothing else writes to it"))
    }

    /// After a replace, a row that it cannot see would stay at the next one.
    async fn refuse_hidden_rows(&mut self) -> Result<()> {
        let Mode::Replace { by_delete } = *self.mode else { return Ok(()) };
        // SQLite does not count what a view's triggers insert.
        if self.target.is_view && self.loaded.inserted == 0 {
            self.loaded.inserted = self.rows;
        }
        let can_hide = self.target.is_view
            || (by_delete && self.link.connection.row_filter(&self.target.name).await?.is_some());
        match can_hide && self.link.count(&self.into.table).await? < self.loaded.inserted {
            true => Err(ErrorKind::BadData.because(
                "a policy or the view hides some of the loaded rows, so the next replace would not remove them",
            )),
            false => Ok(()),
        }
    }

    /// Gives what has changed in the table.
    async fn take(&mut self, way: &mut Way, batch: Batch) -> Result<Loaded> {
        let mut loaded = Loaded::default();
        match way {
            Way::Straight => {
                loaded.inserted = self.link.connection.insert(&self.into, batch).await?
            }
            Way::Merged(staged, keys) if self.in_parts => {
                staged.first = Some(staged.rows);
                staged.add(self.link, batch).await?;
                loaded = Merge { staged, keys, mode: self.mode }.apply(self.link).await?;
            }
            Way::Delayed(staged) | Way::Merged(staged, _) => staged.add(self.link, batch).await?,
            Way::Removed(removal) => removal.add(self.link, batch).await?,
        }
        Ok(loaded)
    }

    /// Moves on what has waited in the stage.
    async fn complete(&mut self, way: Way) -> Result<Loaded> {
        let (loaded, staged) = match way {
            Way::Straight => return Ok(Loaded::default()),
            Way::Removed(removal) => return removal.apply(self.link).await,
            Way::Delayed(staged) => {
                self.clear().await?;
                // Counters and rows that refer to earlier ones depend on the order.
                let in_order = format!("1 = 1 ORDER BY {}", staged.number());
                let inserted =
                    staged.insert(self.link, &self.into, &in_order).await.map_err(advise)?;
                (Loaded { inserted, ..Loaded::default() }, staged)
            }
            Way::Merged(staged, keys) => {
                let merge = Merge { staged: &staged, keys: &keys, mode: self.mode };
                match self.in_parts {
                    true => (
                        merge.refuse_duplicates(self.link).await.map(|()| Loaded::default())?,
                        staged,
                    ),
                    false => (merge.apply_whole(self.link).await?, staged),
                }
            }
        };
        staged.drop(self.link).await.map(|()| loaded)
    }

    fn count(&mut self, more: Loaded) {
        self.loaded.inserted += more.inserted;
        self.loaded.updated += more.updated;
        self.loaded.deleted += more.deleted;
        self.loaded.skipped += more.skipped;
        self.loaded.changed.extend(more.changed);
        self.loaded.missed = more.missed;
    }
}

fn advise(error: Error) -> Error {
    match error.kind() {
        ErrorKind::BadData => error.and("SQLBulkInsert with Rejects would list the rows"),
        _ => error,
    }
}

#[async_trait]
impl TableWriter for Writer<'_> {
    async fn take_directly(
        &mut self,
        _: &mut dyn Source,
        _: &Progress,
    ) -> Result<Option<Transfer>> {
        Ok(None)
    }

    async fn write(&mut self, batch: Batch) -> Result<()> {
        let mut way = self.way(Some(&batch)).await?;
        let rows = format!("in rows {} to {}", self.rows + 1, self.rows + batch.len() as u64);
        self.rows += batch.len() as u64;
        let loaded = self.take(&mut way, batch).await.map_err(|error| match error.kind() {
            ErrorKind::BadData if *self.mode != Mode::Remove => advise(error.at(rows)),
            _ => error,
        })?;
        self.count(loaded);
        self.way = Some(way);
        Ok(())
    }

    async fn try_write(&mut self, batch: Batch) -> Result<Option<Error>> {
        self.in_parts = true;
        let (mut way, rows) = (self.way(Some(&batch)).await?, batch.len() as u64);
        self.link.mark().await?;
        let taken = self.take(&mut way, batch).await.inspect(|_| self.rows += rows);
        self.way = Some(way);
        let is_refusal = taken.as_ref().is_err_and(|error| error.kind() == ErrorKind::BadData);
        let bearable = is_refusal && self.link.syntax.savepoint().is_some();
        Ok(self.link.settle(taken, bearable).await?.map(|loaded| self.count(loaded)).err())
    }

    async fn finish(mut self: Box<Self>) -> Result<Loaded> {
        let way = self.way(None).await?;
        let loaded = self.complete(way).await?;
        self.count(loaded);
        self.refuse_hidden_rows().await?;
        let counts =
            |column: &ColumnStructure| matches!(column.filling, Some(Filling::Counter { .. }));
        if *self.mode != Mode::Remove && self.into.columns.iter().any(counts) {
            self.loaded.notes = self.link.connection.advance_counter(&self.target).await?;
        }
        Ok(self.loaded)
    }
}
