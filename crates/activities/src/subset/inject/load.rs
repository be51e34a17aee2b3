//! Writing the rows, parents first.
//!
//! An empty table takes its rows straight. Those of any other wait in a stage, where the database's own comparison
//! parts them from the rows that it has.

use stores::{ErrorKind, Load, Mode, Move, Progress, Result, Source, Table, Workspace, ddl};

use super::bag::{self, Bag, Sieve};
use super::input::OnConflict;
use super::order::{self, Component, Edge};
use super::target::{Reference, Target};
use crate::subset::archive::ArchiveReader;

/// What became of a table's rows.
#[derive(Default)]
pub(super) struct Filling {
    /// The stage with those that the table lacked, unless they went straight into it.
    pub(super) new: Option<Table>,
    /// The stage with those that are to take the place of the table's.
    pub(super) known: Option<Table>,
    /// The rows that a table without a key had.
    pub(super) before: u64,
    /// The rows of the archive that the table had.
    pub(super) conflicts: u64,
    pub(super) inserted: u64,
    pub(super) updated: u64,
}

pub(super) struct Loader<'a> {
    pub(super) workspace: &'a mut dyn Workspace,
    pub(super) archive: &'a ArchiveReader,
    pub(super) progress: &'a Progress,
    pub(super) on_conflict: OnConflict,
    pub(super) notes: Vec<String>,
}

impl Loader<'_> {
    /// The targets are in the archive's order.
    pub(super) async fn load(
        &mut self,
        targets: &[Target<'_>],
        references: &[Reference],
    ) -> Result<Vec<Filling>> {
        let defer = self.workspace.dialect().defer_checks().map(str::to_owned);
        ddl::run_all(self.workspace, defer.as_slice()).await?;
        let edge = |key: &Reference| {
            let (child, parent) = (key.child, key.parent?);
            // A table that gets no rows closes no circle.
            let has_rows = [child, parent].iter().all(|table| targets[*table].archived.rows > 0);
            has_rows.then_some(Edge { child, parent, is_immediate: key.is_immediate })
        };
        let edges: Vec<_> = references.iter().filter_map(edge).collect();
        let mut fillings: Vec<_> = targets.iter().map(|_| Filling::default()).collect();
        for component in order::components(targets.len(), &edges) {
            self.load_component(&component, targets, &mut fillings).await?;
        }
        Ok(fillings)
    }

    async fn load_component(
        &mut self,
        component: &Component,
        targets: &[Target<'_>],
        fillings: &mut [Filling],
    ) -> Result<()> {
        let is_suspended = component.is_circle && self.workspace.suspend_keys(true).await?;
        for group in &component.groups {
            let together = group.len() > 1 && !is_suspended;
            for &index in group {
                let (target, filling) = (&targets[index], &mut fillings[index]);
                let loading = async {
                    *filling = self.sort(index, target, together).await?;
                    // Updating first frees unique values for new rows.
                    if !component.is_circle {
                        self.update(target, filling).await?;
                    }
                    if together { Ok(()) } else { self.insert(index, target, filling).await }
                };
                loading.await.map_err(|error| target.blame(error))?;
            }
            if together {
                self.insert_together(group, targets, fillings).await?;
            }
        }
        if is_suspended {
            self.workspace.suspend_keys(false).await?;
        }
        // In a circle a changed row may refer to a new one. Its change must be checked, since others may refer to it.
        for &index in component.groups.iter().flatten().filter(|_| component.is_circle) {
            let target = &targets[index];
            self.update(target, &mut fillings[index]).await.map_err(|error| target.blame(error))?;
        }
        Ok(())
    }

    /// Puts a table's rows into it, or else into its stages.
    async fn sort(
        &mut self,
        index: usize,
        target: &Target<'_>,
        must_wait: bool,
    ) -> Result<Filling> {
        let rows = target.archived.rows;
        if rows == 0 {
            return Ok(Filling::default());
        }
        let has_rows = self.workspace.has_rows(&target.table).await?;
        let mut source = self.archive.source(index).await?;
        if !has_rows && !must_wait && !target.has_triggers() {
            self.write(&mut *source, &target.table, target.pairs(), self.progress).await?;
            return Ok(Filling { inserted: rows, ..Filling::default() });
        }
        let mut filling = Filling::default();
        let mut stage = self.fill_stage(target, &mut *source, self.progress).await?;
        drop(source);
        if has_rows && target.key.is_empty() {
            stage = self.set_equals_aside(index, target, stage, &mut filling).await?;
        } else if has_rows {
            self.set_conflicts_aside(target, &stage, &mut filling).await?;
        }
        filling.inserted = rows.saturating_sub(filling.conflicts);
        filling.new = (filling.inserted > 0).then_some(stage);
        Ok(filling)
    }

    async fn fill_stage(
        &mut self,
        target: &Target<'_>,
        source: &mut dyn Source,
        progress: &Progress,
    ) -> Result<Table> {
        let stage = self.stage(target).await?;
        let pairs = target.staged().into_iter().map(|(from, _)| from).zip(0..).collect();
        self.write(source, &stage, pairs, progress).await?;
        self.workspace.study(&stage).await?;
        Ok(stage)
    }

    /// Gives a stage with the rows that a table without a key lacks, if it lacks any.
    async fn set_equals_aside(
        &mut self,
        index: usize,
        target: &Target<'_>,
        stage: Table,
        filling: &mut Filling,
    ) -> Result<Table> {
        let (written, unseen) = (target.written(), Progress::default());
        // The stage has the values as the table would keep them, which may be rounded.
        let staged: Vec<_> = (0..written.len()).collect();
        let mut bag = Bag::of(target, self.workspace.read(&stage, &staged).await?).await?;
        filling.conflicts = bag.remove(self.workspace.read(&target.table, &written).await?).await?;
        self.admit(target, filling.conflicts)?;
        filling.before = self.workspace.count(&target.rows).await?;
        if [0, target.archived.rows].contains(&filling.conflicts) {
            return Ok(stage);
        }
        let mut source = self.archive.source(index).await?;
        let columns = target.pairs().into_iter().map(|(from, _)| from);
        bag = Bag::of(target, bag::read(&mut *source, columns, &unseen).await?).await?;
        drop(source);
        if bag.remove(self.workspace.read(&target.table, &written).await?).await?
            != filling.conflicts
        {
            return Err(ErrorKind::BadData
                .because("it has no key and its columns do not keep the archive's values exactly, so the rows that it has cannot be told from those that it lacks")
                .and("Nothing was changed. Give it a key, or empty it"));
        }
        let mut lacking = Sieve { source: self.archive.source(index).await?, bag };
        self.fill_stage(target, &mut lacking, &unseen).await
    }

    async fn stage(&mut self, target: &Target<'_>) -> Result<Table> {
        let columns: Vec<_> = target.staged().into_iter().map(|(_, to)| to).collect();
        self.workspace.stage(&target.table, &columns, &target.key).await
    }

    async fn write(
        &mut self,
        source: &mut dyn Source,
        table: &Table,
        columns: Vec<(usize, usize)>,
        progress: &Progress,
    ) -> Result<()> {
        let load = Load { table: table.clone(), columns, mode: Mode::Append, indexes_follow: true };
        let mut writer = self.workspace.writer(&load, source).await?;
        stores::transfer(source, &mut *writer, &load, None, progress).await?;
        self.notes.extend(writer.finish().await?.notes);
        Ok(())
    }

    fn admit(&self, target: &Target, conflicts: u64) -> Result<()> {
        if conflicts == 0 || self.on_conflict != OnConflict::Fail {
            return Ok(());
        }
        let by = match target.key.is_empty() {
            true => "all their values".to_owned(),
            false => format!("({})", target.names(&target.key).join(", ")),
        };
        Err(ErrorKind::BadData
            .because(format!(
                "it already has {conflicts} of the archive's {} rows, going by {by}",
                target.archived.rows
            ))
            .and("Nothing was changed. Set OnConflict to Skip or Update"))
    }

    /// Leaves only the new rows in the stage.
    async fn set_conflicts_aside(
        &mut self,
        target: &Target<'_>,
        stage: &Table,
        filling: &mut Filling,
    ) -> Result<()> {
        let dialect = self.workspace.dialect();
        let found = target.found_in(&*dialect, stage);
        filling.conflicts = self.workspace.count(&found).await?;
        if filling.conflicts == 0 {
            return Ok(());
        }
        self.admit(target, filling.conflicts)?;
        let (names, rows) = (target.names(&target.key), dialect.table(&stage.name));
        let key = dialect.identifiers(&names);
        let repeated =
            format!("(SELECT {key} FROM {rows} GROUP BY {key} HAVING COUNT(*) > 1) repeated");
        if self.workspace.count(&repeated).await? > 0 {
            return Err(ErrorKind::BadData.because(format!(
                "the archive has rows that the table takes for one, going by ({})",
                names.join(", ")
            )));
        }
        if self.on_conflict == OnConflict::Update {
            let known = self.stage(target).await?;
            self.workspace
                .execute(&format!(
                    "INSERT INTO {} SELECT * FROM {found}",
                    dialect.table(&known.name)
                ))
                .await?;
            self.workspace.study(&known).await?;
            filling.known = Some(known);
        }
        self.workspace.execute(&format!("DELETE FROM {found}")).await.map(drop)
    }

    async fn insert(&mut self, index: usize, target: &Target<'_>, filling: &Filling) -> Result<()> {
        let Some(stage) = &filling.new else { return Ok(()) };
        let columns = &target.written();
        if !target.has_rules() {
            return self
                .workspace
                .insert_staged(&[Move { stage, table: &target.table, columns }])
                .await;
        }
        // A rule may give a row another key, and a load goes past rules.
        let staged: Vec<_> = (0..columns.len()).collect();
        let bag = Bag::of(target, self.workspace.read(stage, &staged).await?).await?;
        let mut source = Sieve { source: self.archive.source(index).await?, bag };
        self.write(&mut source, &target.table, target.pairs(), &Progress::default()).await
    }

    async fn insert_together(
        &mut self,
        group: &[usize],
        targets: &[Target<'_>],
        fillings: &[Filling],
    ) -> Result<()> {
        let waiting: Vec<_> =
            group.iter().copied().filter(|index| fillings[*index].new.is_some()).collect();
        if let [index] = waiting[..] {
            let target = &targets[index];
            return self
                .insert(index, target, &fillings[index])
                .await
                .map_err(|error| target.blame(error));
        }
        let written: Vec<_> = waiting.iter().map(|index| targets[*index].written()).collect();
        let moves = waiting.iter().zip(&written).filter_map(|(index, columns)| {
            Some(Move {
                stage: fillings[*index].new.as_ref()?,
                table: &targets[*index].table,
                columns,
            })
        });
        let moves: Vec<_> = moves.collect();
        self.workspace.insert_staged(&moves).await.map_err(|error| {
            let names: Vec<_> = moves.iter().map(|rows| rows.table.name.to_string()).collect();
            let error = error.at(format_args!("the circle of {}", names.join(", ")));
            match error.kind() == ErrorKind::QueryFailed
                && waiting.iter().any(|index| targets[*index].has_rules())
            {
                true => error
                    .and("A circle with a rule on INSERT needs a foreign key that is DEFERRABLE"),
                false => error,
            }
        })
    }

    async fn update(&mut self, target: &Target<'_>, filling: &mut Filling) -> Result<()> {
        let Some(stage) = &filling.known else { return Ok(()) };
        let (fixed, columns): (Vec<_>, Vec<_>) =
            target.values().into_iter().partition(|column| target.is_fixed(*column));
        if target.count_differing(self.workspace, stage, &fixed).await? > 0 {
            return Err(ErrorKind::BadData.because(format!(
                "a row has another value in {}, and an identity that is always generated cannot be updated",
                target.names(&fixed).join(", ")
            )));
        }
        let differing = target.count_differing(self.workspace, stage, &columns).await?;
        if differing == 0 {
            return Ok(());
        }
        let same_key = target.same_key(&*self.workspace.dialect());
        let condition =
            format!("{same_key} AND {}", self.workspace.differ(&target.table, &columns)?);
        let rows = Move { stage, table: &target.table, columns: &columns };
        filling.updated = self.workspace.update_staged(rows, &condition).await?;
        match differing.saturating_sub(filling.updated) {
            0 => Ok(()),
            kept => Err(ErrorKind::BadData
                .because(format!(
                    "its triggers, rules or policies keep {kept} rows from being updated"
                ))
                .and("Nothing was changed")),
        }
    }
}
