//! The statements before and after the rows.

use std::collections::HashSet;

use stores::ddl::run_all;
use stores::{Access, Blueprint, Error, ErrorKind, Result, TableName, Transaction, ddl};

use super::groups::groups;
use super::route::{Job, Route};
use super::survey::{Site, TABLES_AT_ONCE};

fn new_tables(jobs: &[Job]) -> Vec<(&Job, &Blueprint)> {
    jobs.iter().filter_map(|job| Some((job, job.blueprint.as_ref()?))).collect()
}

impl Route<'_> {
    /// Lets the transaction find what the SQL of a new table names without a schema.
    pub(super) async fn enter_schema(
        &self,
        transaction: &mut dyn Transaction,
        job: &Job,
    ) -> Result<()> {
        let sql = job.name.schema.as_deref().and_then(|schema| self.dialect.enter_schema(schema));
        run_all(transaction, sql.as_slice()).await
    }

    fn schema_statements(&self, site: &Site) -> Vec<String> {
        let missing = site.schemas.iter().filter(|(_, schema)| !schema.exists);
        missing.filter_map(|(name, _)| self.dialect.create_schema(name.as_deref()?)).collect()
    }

    /// Each with the table that it is about. Keys go first, since they may run in circles.
    pub(super) fn drop_statements<'a>(
        &self,
        jobs: &'a [Job],
        among: impl Fn(&Job) -> bool,
    ) -> Vec<(&'a Job, String)> {
        let (dialect, mut keys, mut tables) = (&self.dialect, Vec::new(), Vec::new());
        let old = |job: &'a Job| (job.is_dropped() && among(job)).then_some(job.existing.as_ref());
        for group in groups(jobs, old) {
            for job in group.jobs.iter().rev().map(|index| &jobs[*index]) {
                let table = dialect.table(&job.name);
                let in_circle = group.circling > 0 && !dialect.declares_keys_first();
                for key in
                    job.existing.iter().filter(|_| in_circle).flat_map(|table| &table.foreign_keys)
                {
                    keys.push((
                        job,
                        format!(
                            "ALTER TABLE {table} DROP CONSTRAINT {}",
                            dialect.identifier(&key.name)
                        ),
                    ));
                }
                tables.push((job, self.drop_table(&job.name)));
            }
        }
        keys.into_iter().chain(tables).collect()
    }

    pub(super) fn drop_table(&self, name: &TableName) -> String {
        format!("DROP TABLE {}", self.dialect.table(name))
    }

    /// What a run would execute.
    pub(super) async fn preview(&self, site: &Site, jobs: &[Job]) -> Result<Vec<String>> {
        let mut statements = self.schema_statements(site);
        statements.extend(self.drop_statements(jobs, |_| true).into_iter().map(|(_, sql)| sql));
        let (mut keys, mut foreign_keys, mut met) = (Vec::new(), Vec::new(), HashSet::new());
        for (_, Blueprint { structure, needs, completion }) in new_tables(jobs) {
            for need in needs {
                if met.insert(need) {
                    let mut transaction = self.begin().await?;
                    if transaction.execute(&need.present).await? == 0 {
                        statements.extend_from_slice(&need.create);
                    }
                    transaction.commit().await?;
                }
            }
            let definition = ddl::define(structure, &*self.dialect);
            statements.push(definition.create);
            statements.extend_from_slice(completion);
            keys.extend(definition.keys.into_iter().chain(definition.counters));
            foreign_keys.extend(definition.foreign_keys);
        }
        Ok([statements, keys, foreign_keys].concat())
    }

    pub(super) async fn create_schemas(&self, site: &Site) -> Result<()> {
        let mut transaction = self.begin().await?;
        transaction.prepare_to_create().await?;
        run_all(&mut *transaction, &self.schema_statements(site)).await?;
        transaction.commit().await
    }

    /// Drops what is to go, and creates the new tables, empty. Each is recorded as ours no later than it exists.
    /// Tables of a renewal only get what they need, since renewals that run at once could not share that work.
    pub(super) async fn create(&self, jobs: &mut [Job]) -> Result<()> {
        self.drop_tables(jobs).await?;
        let mut new: Vec<_> = jobs.iter_mut().filter(|job| job.blueprint.is_some()).collect();
        let mut met = HashSet::new();
        for some in new.chunk_by_mut(|one, next| one.name.schema == next.name.schema) {
            for some in some.chunks_mut(TABLES_AT_ONCE) {
                let mut transaction = self.begin().await?;
                for job in some.iter_mut().filter(|job| job.renewal.is_none()) {
                    let entry = self.journal.new_entry(job.step.if_exists, job.created(), None);
                    self.journal.keep(&mut *transaction, (self.part, &job.name), &entry).await?;
                    job.entry = Some(entry);
                }
                if !self.dialect.has_transactional_ddl() {
                    transaction.commit().await?;
                    transaction = self.begin().await?;
                }
                self.enter_schema(&mut *transaction, some[0]).await?;
                for job in some {
                    self.meet_needs(&mut *transaction, job, &mut met).await?;
                    if job.renewal.is_none() {
                        self.create_table(&mut *transaction, job).await?;
                    }
                }
                transaction.commit().await?;
            }
        }
        Ok(())
    }

    /// Creates the types and the like that a new table rests on, but for those that are `met`.
    pub(super) async fn meet_needs(
        &self,
        transaction: &mut dyn Transaction,
        job: &Job,
        met: &mut HashSet<String>,
    ) -> Result<()> {
        let Some(new) = &job.blueprint else { return Ok(()) };
        for need in &new.needs {
            if met.insert(need.present.clone()) && transaction.execute(&need.present).await? == 0 {
                run_all(transaction, &need.create).await.map_err(|error| job.blame(error))?;
            }
        }
        Ok(())
    }

    pub(super) async fn create_table(
        &self,
        transaction: &mut dyn Transaction,
        job: &Job,
    ) -> Result<()> {
        let Some(new) = &job.blueprint else { return Ok(()) };
        let mut statements = vec![ddl::define(&new.structure, &*self.dialect).create];
        statements.extend_from_slice(&new.completion);
        run_all(transaction, &statements).await.map_err(|error| job.blame(error))
    }

    /// Runs one of the [`Self::drop_statements`].
    pub(super) async fn run_drop(
        &self,
        transaction: &mut dyn Transaction,
        job: &Job,
        sql: &str,
    ) -> Result<()> {
        let dropping = async {
            transaction.table(&job.name, Access::Replace).await?;
            self.journal.expect(transaction, (self.part, &job.name), job.entry.as_ref()).await?;
            transaction.execute(sql).await
        };
        dropping.await.map(drop).map_err(|error| job.blame(error))
    }

    async fn drop_tables(&self, jobs: &[Job]) -> Result<()> {
        let at_once =
            match (self.dialect.declares_keys_first(), self.dialect.has_transactional_ddl()) {
                // Where keys cannot be dropped, a circle of tables must go in one transaction.
                (true, _) => usize::MAX,
                (false, true) => TABLES_AT_ONCE,
                // Each drop commits, after which all the transaction's locks would be taken again.
                (false, false) => 1,
            };
        for some in self.drop_statements(jobs, |job| job.renewal.is_none()).chunks(at_once) {
            let mut transaction = self.begin().await?;
            run_all(&mut *transaction, self.dialect.defer_checks().map(str::to_owned).as_slice())
                .await?;
            for (job, sql) in some {
                self.run_drop(&mut *transaction, job, sql).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// One connection adds them all, since each locks two tables.
    pub(super) async fn add_foreign_keys(&self, jobs: &[Job]) -> Result<()> {
        let mut referring = new_tables(jobs);
        referring.retain(|(job, new)| {
            let are_there = job.renewal.is_some() || self.dialect.declares_keys_first();
            !new.structure.foreign_keys.is_empty() && !are_there
        });
        for some in referring.chunks(TABLES_AT_ONCE) {
            let mut transaction = self.begin().await?;
            for (job, _) in some {
                let place = (self.part, &job.name);
                let expecting = self.journal.expect(&mut *transaction, place, job.entry.as_ref());
                expecting.await.map_err(|error| job.blame(error))?;
                self.add_foreign_keys_of(&mut *transaction, job).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    pub(super) async fn add_foreign_keys_of(
        &self,
        transaction: &mut dyn Transaction,
        job: &Job,
    ) -> Result<()> {
        let Some(new) = &job.blueprint else { return Ok(()) };
        let keys = ddl::define(&new.structure, &*self.dialect).foreign_keys;
        run_all(transaction, &keys).await.map_err(|error| blame_key(job, error))
    }
}

/// For an error about one of a job's foreign keys.
pub(super) fn blame_key(job: &Job, error: Error) -> Error {
    let advice = "Mend the source's rows and run this again, or set ForeignKeys to false";
    match error.kind() {
        ErrorKind::BadData => job.blame(error).and(advice),
        _ => job.blame(error),
    }
}
