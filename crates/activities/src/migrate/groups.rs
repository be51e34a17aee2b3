//! Tables that foreign keys tie together while they load, and the order in which they can.

use std::cmp::Reverse;
use std::collections::HashMap;

use stores::Structure;

use super::route::Job;

/// Jobs, by index, that share a transaction.
#[derive(Debug, Default)]
pub(super) struct Group {
    /// Parents come first, but for those in a circle.
    pub(super) jobs: Vec<usize>,
    /// How many at the start are in a circle, or are referred to from one.
    pub(super) circling: usize,
    pub(super) has_keys: bool,
    /// Whether the transaction also drops and creates their tables.
    pub(super) is_renewal: bool,
}

impl Group {
    pub(super) fn estimated_rows(&self, jobs: &[Job]) -> u64 {
        self.jobs.iter().map(|index| jobs[*index].estimated_rows()).sum()
    }
}

/// Groups jobs, the group with the most rows first. `table` leaves a job out, or gives the table whose keys bind it.
pub(super) fn groups<'a>(
    jobs: &'a [Job],
    table: impl Fn(&'a Job) -> Option<Option<&'a Structure>>,
) -> Vec<Group> {
    let members: Vec<_> =
        jobs.iter().enumerate().filter_map(|(index, job)| Some((index, table(job)?))).collect();
    let places: HashMap<_, _> =
        members.iter().map(|(index, _)| (jobs[*index].name.to_string(), *index)).collect();
    let mut parents = vec![Vec::new(); jobs.len()];
    let mut children = vec![0; jobs.len()];
    let mut group_of: Vec<_> = (0..jobs.len()).collect();
    let mut has_keys = vec![false; jobs.len()];
    for (child, table) in &members {
        let keys = table.iter().flat_map(|table| &table.foreign_keys);
        for parent in keys.filter_map(|key| places.get(&key.parent.to_string())) {
            has_keys[*child] = true;
            if parent != child {
                parents[*child].push(*parent);
                children[*parent] += 1;
                let (old, new) = (group_of[*child], group_of[*parent]);
                group_of.iter_mut().filter(|group| **group == old).for_each(|group| *group = new);
            }
        }
    }

    // Tables that nothing refers to are peeled off, until only circles are left.
    let indexes = || members.iter().map(|(index, _)| *index);
    let mut peeled: Vec<_> = indexes().filter(|index| children[*index] == 0).collect();
    let mut next = 0;
    while let Some(&child) = peeled.get(next) {
        for parent in &parents[child] {
            children[*parent] -= 1;
            if children[*parent] == 0 {
                peeled.push(*parent);
            }
        }
        next += 1;
    }
    let mut groups: Vec<_> = jobs.iter().map(|_| Group::default()).collect();
    for index in indexes().filter(|index| children[*index] > 0).chain(peeled.into_iter().rev()) {
        let group = &mut groups[group_of[index]];
        group.jobs.push(index);
        group.circling += usize::from(children[index] > 0);
        group.has_keys |= has_keys[index];
    }
    groups.retain(|group| !group.jobs.is_empty());
    groups.sort_by_key(|group| Reverse(group.estimated_rows(jobs)));
    groups
}
