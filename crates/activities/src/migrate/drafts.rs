//! Replacing tables where each definition commits: all are loaded and checked under other names before one is dropped.

use stores::ddl::run_all;
use stores::{Access, Check, ErrorKind, ForeignKey, Result, TableName, Transaction};
use twox_hash::XxHash64;

use super::define::blame_key;
use super::journal::beside;
use super::load::Loaded;
use super::route::{Job, Reader, Route};
use crate::bulk_insert::incremental;

/// Starts the name of a draft.
pub(super) const DRAFT: &str = "_transload_next_";

/// The same in every run, so that the next one finds what a killed one has left.
fn draft_name(name: &TableName) -> TableName {
    let table = format!("{DRAFT}{:016x}", XxHash64::oneshot(0, name.table.as_bytes()));
    TableName { schema: name.schema.clone(), table }
}

/// It lacks its checks and foreign keys, whose names the old tables may hold.
fn draft_of(job: &Job) -> Job {
    let mut draft = job.clone();
    if let Some(new) = &mut draft.blueprint {
        draft.stands_for = Some(job.name.clone());
        (draft.name, draft.existing, draft.entry) = (draft_name(&job.name), None, None);
        new.structure.name = draft.name.clone();
        new.structure.checks.clear();
        // They still have a say in the types of their columns.
        new.structure.foreign_keys.iter_mut().for_each(|key| key.is_virtual = true);
    }
    draft
}

impl Route<'_> {
    pub(super) fn can_draft(&self, name: &TableName) -> bool {
        self.dialect.names_indexes_by_table() && self.dialect.rename_table(name, DRAFT).is_some()
    }

    /// Leaves the jobs' tables as `create_and_load` does.
    pub(super) async fn load_by_drafts(
        &self,
        readers: Vec<Reader>,
        jobs: &mut [Job],
    ) -> Result<Vec<Loaded>> {
        self.drop_drafts(jobs).await?;
        let mut drafts: Vec<_> = jobs.iter().map(draft_of).collect();
        let filling = async {
            let loaded = self.create_and_load(readers, &mut drafts).await?;
            self.prove_keys(jobs).await.map(|()| loaded)
        };
        let loaded = match filling.await {
            Ok(loaded) => loaded,
            // The drafts may be those of a run that has overtaken this one.
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                drop(self.drop_drafts(jobs).await);
                return Err(error);
            }
        };
        self.task.supervisor.check().await?;
        self.swap(jobs, &drafts).await?;
        for (job, draft) in jobs.iter_mut().zip(drafts) {
            job.entry = draft.entry;
        }
        self.add_checks(jobs).await.map(|()| loaded)
    }

    async fn drop_drafts(&self, jobs: &[Job]) -> Result<()> {
        for job in jobs.iter().filter(|job| job.blueprint.is_some()) {
            let (draft, mut transaction) = (draft_name(&job.name), self.begin().await?);
            if transaction.table(&draft, Access::Replace).await?.is_some() {
                run_all(&mut *transaction, &[self.drop_table(&draft)]).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Fails if a foreign key could not be added to the rows of the drafts.
    async fn prove_keys(&self, jobs: &[Job]) -> Result<()> {
        let mut transaction = self.begin().await?;
        for job in jobs {
            let Some(new) = &job.blueprint else { continue };
            for key in &new.structure.foreign_keys {
                let sql = self.orphans(&job.name, key);
                if transaction.execute(&sql).await.map_err(|error| job.blame(error))? > 0 {
                    let cause =
                        format!("foreign key {}: a row has no parent in {}", key.name, key.parent);
                    return Err(blame_key(job, ErrorKind::BadData.because(cause)));
                }
            }
        }
        transaction.commit().await
    }

    /// A query that has a row if the child's draft has one that the parent's draft has no parent for.
    fn orphans(&self, child: &TableName, key: &ForeignKey) -> String {
        let name = |name: &String| self.dialect.identifier(name);
        let filled = key.columns.iter().map(|column| format!("c.{} IS NOT NULL", name(column)));
        let equal = (key.columns.iter().zip(&key.parent_columns))
            .map(|(child, parent)| format!("p.{} = c.{}", name(parent), name(child)));
        let [child, parent] =
            [child, &key.parent].map(|name| self.dialect.table(&draft_name(name)));
        format!(
            "SELECT 1 FROM (SELECT COUNT(*) AS n FROM {child} c WHERE {} \
             AND NOT EXISTS (SELECT 1 FROM {parent} p WHERE {})) orphans WHERE n > 0",
            filled.collect::<Vec<_>>().join(" AND "),
            equal.collect::<Vec<_>>().join(" AND ")
        )
    }

    /// Each draft follows its table at once, so that a failure leaves every table with its old rows or its new ones.
    async fn swap(&self, jobs: &[Job], drafts: &[Job]) -> Result<()> {
        for (job, sql) in self.drop_statements(jobs, |_| true) {
            let mut transaction = self.begin().await?;
            let draft = (drafts.iter().find(|draft| draft.stands_for.as_ref() == Some(&job.name)))
                .filter(|_| sql == self.drop_table(&job.name));
            if let Some(draft) = draft {
                self.hold(&mut *transaction, draft).await?;
            }
            self.run_drop(&mut *transaction, job, &sql).await?;
            if let Some(draft) = draft {
                self.promote(&mut *transaction, job, draft).await?;
            }
            transaction.commit().await?;
        }
        for (job, draft) in jobs.iter().zip(drafts) {
            if job.blueprint.is_some() && !job.is_dropped() {
                let mut transaction = self.begin().await?;
                self.hold(&mut *transaction, draft).await?;
                self.promote(&mut *transaction, job, draft).await?;
                transaction.commit().await?;
            }
        }
        Ok(())
    }

    /// Fails unless the draft is still the one that this attempt has loaded.
    async fn hold(&self, transaction: &mut dyn Transaction, draft: &Job) -> Result<()> {
        let holding = async {
            let table = transaction.table(&draft.name, Access::Replace).await?;
            table.ok_or_else(|| draft.name.missing())?;
            self.journal.expect(transaction, (self.part, &draft.name), draft.entry.as_ref()).await
        };
        holding.await.map_err(|error| draft.blame(error))
    }

    /// Gives a draft its table's name and record.
    async fn promote(
        &self,
        transaction: &mut dyn Transaction,
        job: &Job,
        draft: &Job,
    ) -> Result<()> {
        let promoting = async {
            if let Some(entry) = self.journal.entry(transaction, (self.part, &draft.name)).await? {
                self.journal.keep(transaction, (self.part, &job.name), &entry).await?;
            }
            incremental::forget(transaction, &beside(&job.name)).await?;
            let rename = self.dialect.rename_table(&draft.name, &job.name.table);
            run_all(transaction, rename.as_slice()).await
        };
        let advice = format!("Its new rows are in {}", draft.name);
        promoting.await.map_err(|error| job.blame(error).and(advice))
    }

    async fn add_checks(&self, jobs: &[Job]) -> Result<()> {
        let mut transaction = self.begin().await?;
        for job in jobs {
            let Some(new) = &job.blueprint else { continue };
            if new.structure.engine != self.dialect.engine() {
                continue;
            }
            let table = self.dialect.table(&job.name);
            let add = |check: &Check| {
                let name = self.dialect.identifier(&check.name);
                format!("ALTER TABLE {table} ADD CONSTRAINT {name} CHECK ({})", check.sql)
            };
            let checks: Vec<_> = new.structure.checks.iter().map(add).collect();
            run_all(&mut *transaction, &checks).await.map_err(|error| job.blame(error))?;
        }
        transaction.commit().await
    }
}
