//! Dropping a user's tables in such a way that a run which fails leaves them as they were.
//!
//! Where definitions are part of a transaction, a renewal drops, creates and loads tables in one. Elsewhere
//! [drafts](super::drafts) stand in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use stores::{Access, ErrorKind, Result, Transaction};

use super::groups::Group;
use super::route::{Job, Route};

impl Route<'_> {
    /// Gives the jobs their renewals, or says that they need drafts, or refuses them.
    pub(super) async fn plan_drops(&self, jobs: &mut [Job]) -> Result<bool> {
        let Some(first) = jobs.iter().find(|job| job.drops_old_table()) else { return Ok(false) };
        if self.dialect.has_transactional_ddl() {
            tie(jobs);
            return Ok(false);
        }
        if self.can_draft(&first.name) {
            return Ok(true);
        }
        for job in jobs.iter().filter(|job| job.drops_old_table()) {
            let mut transaction = self.begin().await?;
            if let Some(table) = transaction.table(&job.name, Access::Append).await?
                && transaction.has_rows(&table).await?
            {
                let cause = "this engine cannot undo a drop, so a load that fails would lose the table's rows";
                let advice = "Nothing was changed. Set IfExists to Replace, or drop or empty the table first";
                return Err(job.blame(ErrorKind::InvalidInput.because(cause).and(advice)));
            }
            transaction.commit().await?;
        }
        Ok(false)
    }

    /// Puts empty new tables in the place of a group's old ones.
    pub(super) async fn renew(
        &self,
        transaction: &mut dyn Transaction,
        group: &Group,
        jobs: &[Job],
    ) -> Result<()> {
        let renewal = jobs[group.jobs[0]].renewal;
        for (job, sql) in self.drop_statements(jobs, |job| job.renewal == renewal) {
            self.run_drop(transaction, job, &sql).await?;
        }
        // A sequence may have gone with the table that owned it.
        let mut met = HashSet::new();
        self.enter_schema(transaction, &jobs[group.jobs[0]]).await?;
        for index in &group.jobs {
            self.meet_needs(transaction, &jobs[*index], &mut met).await?;
            self.create_table(transaction, &jobs[*index]).await?;
        }
        Ok(())
    }
}

/// Jobs share a renewal if their old or new tables have a name in common: a table's, a parent's or a key's.
fn tie(jobs: &mut [Job]) {
    let mut set_of: Vec<_> = (0..jobs.len()).collect();
    let mut first_with = HashMap::new();
    for (index, job) in jobs.iter().enumerate() {
        let Some(new) = &job.blueprint else { continue };
        for table in job.existing.iter().chain([&new.structure]) {
            let parents = table.foreign_keys.iter().map(|key| key.parent.table.clone());
            let keys = table.key_names().filter(|name| !name.is_empty());
            for name in parents.chain(keys).chain([job.name.table.clone()]) {
                let other = *first_with.entry(name.to_lowercase()).or_insert(index);
                let (old, new) = (set_of[index], set_of[other]);
                if old != new {
                    set_of.iter_mut().filter(|set| **set == old).for_each(|set| *set = new);
                }
            }
        }
    }
    let dropping = jobs.iter().zip(&set_of).filter(|(job, _)| job.drops_old_table());
    let renewals: HashSet<_> = dropping.map(|(_, set)| *set).collect();
    for (job, set) in jobs.iter_mut().zip(set_of) {
        job.renewal = renewals.contains(&set).then_some(set);
    }
}

/// The renewals of some jobs, the one with the most rows first.
pub(super) fn groups(jobs: &[Job], is_due: impl Fn(&Job) -> bool) -> Vec<Group> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (index, job) in jobs.iter().enumerate() {
        if let Some(renewal) = job.renewal.filter(|_| is_due(job)) {
            members.entry(renewal).or_default().push(index);
        }
    }
    let group = |jobs| Group { jobs, circling: 0, has_keys: true, is_renewal: true };
    let mut groups: Vec<_> = members.into_values().map(group).collect();
    groups.sort_by_key(|group| Reverse(group.estimated_rows(jobs)));
    groups
}
