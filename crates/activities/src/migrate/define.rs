//! The statements before and after the rows.

use std::collections::HashSet;

use stores::ddl::run_all;
use stores::{Access, Blueprint, ErrorKind, Result, Transaction, ddl};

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
    fn drop_statements<'a>(&self, jobs: &'a [Job]) -> Vec<(&'a Job, String)> {
        let (dialect, mut keys, mut tables) = (&self.dialect, Vec::new(), Vec::new());
        for group in groups(jobs, |job| job.is_dropped().then_some(job.existing.as_ref())) {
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
                tables.push((job, format!("DROP TABLE {table}")));
            }
        }
        keys.into_iter().chain(tables).collect()
    }

    /// What a run would execute.
    pub(super) async fn preview(&self, site: &Site, jobs: &[Job]) -> Result<Vec<String>> {
        let mut statements = self.schema_statements(site);
        statements.extend(self.drop_statements(jobs).into_iter().map(|(_, sql)| sql));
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
    pub(super) async fn create(&self, jobs: &mut [Job]) -> Result<()> {
        self.drop_tables(jobs).await?;
        let mut new: Vec<_> = jobs.iter_mut().filter(|job| job.blueprint.is_some()).collect();
        let mut met = HashSet::new();
        for some in new.chunk_by_mut(|one, next| one.name.schema == next.name.schema) {
            for some in some.chunks_mut(TABLES_AT_ONCE) {
                let mut transaction = self.begin().await?;
                for job in some.iter_mut() {
                    let columns = job.blueprint.iter().flat_map(|new| &new.structure.columns);
                    let names: Vec<_> = columns.map(|column| column.name.clone()).collect();
                    let entry = self.journal.new_entry(job.step.if_exists, Some(names), None);
                    self.journal.keep(&mut *transaction, (self.part, &job.name), &entry).await?;
                    job.entry = Some(entry);
                }
                if !self.dialect.has_transactional_ddl() {
                    transaction.commit().await?;
                    transaction = self.begin().await?;
                }
                self.enter_schema(&mut *transaction, some[0]).await?;
                for job in some {
                    let Some(Blueprint { structure, needs, completion }) = &job.blueprint else {
                        continue;
                    };
                    let mut statements = Vec::new();
                    for need in needs {
                        if met.insert(need.present.clone())
                            && transaction.execute(&need.present).await? == 0
                        {
                            statements.extend_from_slice(&need.create);
                        }
                    }
                    statements.push(ddl::define(structure, &*self.dialect).create);
                    statements.extend_from_slice(completion);
                    run_all(&mut *transaction, &statements)
                        .await
                        .map_err(|error| job.blame(error))?;
                }
                transaction.commit().await?;
            }
        }
        Ok(())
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
        for some in self.drop_statements(jobs).chunks(at_once) {
            let mut transaction = self.begin().await?;
            run_all(&mut *transaction, self.dialect.defer_checks().map(str::to_owned).as_slice())
                .await?;
            for (job, sql) in some {
                let dropping = async {
                    transaction.table(&job.name, Access::Replace).await?;
                    self.journal
                        .expect(&mut *transaction, (self.part, &job.name), job.entry.as_ref())
                        .await?;
                    transaction.execute(sql).await
                };
                dropping.await.map_err(|error| job.blame(error))?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// One connection adds them all, since each locks two tables.
    pub(super) async fn add_foreign_keys(&self, jobs: &[Job]) -> Result<()> {
        let mut referring = new_tables(jobs);
        referring.retain(|(_, new)| {
            !new.structure.foreign_keys.is_empty() && !self.dialect.declares_keys_first()
        });
        for some in referring.chunks(TABLES_AT_ONCE) {
            let mut transaction = self.begin().await?;
            for (job, new) in some {
                let keys = ddl::define(&new.structure, &*self.dialect).foreign_keys;
                let adding = async {
                    self.journal
                        .expect(&mut *transaction, (self.part, &job.name), job.entry.as_ref())
                        .await?;
                    run_all(&mut *transaction, &keys).await
                };
                adding.await.map_err(|error| match error.kind() {
                    ErrorKind::BadData => job.blame(error).and(
                        "Mend the source's rows and run this again, or set ForeignKeys to false",
                    ),
                    _ => job.blame(error),
                })?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
