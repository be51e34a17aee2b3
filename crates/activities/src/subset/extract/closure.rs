//! Finding the subset's rows, level by level, until a level brings nothing new.
//!
//! A row is expanded at most twice: upward when it is first met, and downward when it is first met in a way that
//! brings children. So a row that came as a parent still brings its children if it is met as a child later.

use std::mem;

use futures_util::future::try_join_all;
use hashbrown::HashMap;
use stores::walk::{RowId, Search, Tie};
use stores::{Error, ErrorKind, Query, Result, Snapshot, off_thread};

use super::graph::{Graph, way};
use super::rules::Role;

/// Fewer ids are not worth a statement on a second connection.
const LEAST_SHARE: usize = 1_000;

pub(super) struct Closure {
    /// For each table.
    pub(super) found: Vec<Found>,
    /// Each step that brought new rows, with their number.
    pub(super) gains: Vec<(Step, u64)>,
    pub(super) rows: u64,
}

#[derive(Default)]
pub(super) struct Found {
    /// Whether each has been expanded downward.
    ids: HashMap<RowId, bool>,
    /// Equal rows can share an id.
    pub(super) rows: u64,
}

/// A search for the rows of a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Step {
    pub(super) level: u32,
    pub(super) table: usize,
    pub(super) role: Role,
    /// The relation, or for entry rows their place among the entries.
    pub(super) by: usize,
}

/// What one statement has added, and the next level has to expand.
#[derive(Default)]
struct Lot {
    rows: u64,
    rising: Vec<RowId>,
    descending: Vec<RowId>,
}

impl Closure {
    pub(super) async fn find(
        graph: &Graph,
        snapshots: &mut [Box<dyn Snapshot>],
        max_rows: u64,
    ) -> Result<Self> {
        let found = graph.tables.iter().map(|_| Found::default()).collect();
        let mut closure = Self { found, gains: Vec::new(), rows: 0 };
        let entries = graph.rules.entries.iter().enumerate().map(|(by, (name, ..))| {
            (Step { level: 0, table: graph.places[name], role: Role::Entry, by }, Vec::new())
        });
        let (mut steps, mut level): (Vec<_>, _) = (entries.collect(), 0);
        while !steps.is_empty() {
            let (statements, mut lots) = (divide(graph, &steps, snapshots), Vec::new());
            for wave in statements.chunks(snapshots.len()) {
                let mut searches = Vec::new();
                for ((step, known), snapshot) in wave.iter().zip(&mut *snapshots) {
                    searches.push(step.run(graph, known, &mut **snapshot, max_rows + 1));
                }
                for (ids, (step, _)) in try_join_all(searches).await?.into_iter().zip(wave) {
                    lots.push((*step, closure.add(graph, *step, ids).await?));
                    if closure.rows > max_rows {
                        return Err(step.runaway(graph, max_rows));
                    }
                }
            }
            level += 1;
            steps = next_steps(graph, &lots, level);
        }
        Ok(closure)
    }

    async fn add(&mut self, graph: &Graph, step: Step, ids: Vec<RowId>) -> Result<Lot> {
        if ids.is_empty() {
            return Ok(Lot::default());
        }
        let descends = graph.rules.brings_children(graph.name(step.table), step.role)
            && step.level < graph.rules.max_level;
        let mut found = mem::take(&mut self.found[step.table]);
        let (lot, found) = off_thread(move || Ok((found.add(ids, descends), found))).await?;
        self.found[step.table] = found;
        self.rows += lot.rows;
        match self.gains.last_mut() {
            Some((last, rows)) if *last == step => *rows += lot.rows,
            _ if lot.rows > 0 => self.gains.push((step, lot.rows)),
            _ => {}
        }
        Ok(lot)
    }

    /// Takes a table's ids out, in the order in which its rows are best read.
    pub(super) async fn take_ids(&mut self, table: usize) -> Result<Vec<RowId>> {
        let ids = mem::take(&mut self.found[table].ids);
        off_thread(move || {
            let mut ids: Vec<_> = ids.into_keys().collect();
            ids.sort_unstable();
            Ok(ids)
        })
        .await
    }
}

impl Found {
    fn add(&mut self, mut ids: Vec<RowId>, descends: bool) -> Lot {
        let mut lot = Lot::default();
        ids.sort_unstable();
        for equal in ids.chunk_by(RowId::eq) {
            let id = &equal[0];
            let has_descended = self.ids.entry(id.clone()).or_insert_with(|| {
                lot.rows += equal.len() as u64;
                lot.rising.push(id.clone());
                false
            });
            if descends && !mem::replace(has_descended, true) {
                lot.descending.push(id.clone());
            }
        }
        self.rows += lot.rows;
        lot
    }
}

/// The steps of a level, each with the rows that it starts from.
fn next_steps(graph: &Graph, lots: &[(Step, Lot)], level: u32) -> Vec<(Step, Vec<RowId>)> {
    let (mut down, mut up) = (Vec::new(), Vec::new());
    for (by, relation) in graph.relations.iter().enumerate() {
        let (mut parents, mut children) = (Vec::new(), Vec::new());
        for (step, lot) in lots {
            if step.table == relation.parent && relation.leads_down {
                parents.extend_from_slice(&lot.descending);
            }
            // A child that came from its only parent need not look for it.
            let has_parent = || {
                (step.role, step.by) == (Role::Child, by)
                    && graph.tables[relation.parent].is_unique_by(&relation.key.parent_columns)
            };
            if step.table == relation.child && !has_parent() {
                children.extend_from_slice(&lot.rising);
            }
        }
        down.push((Step { level, table: relation.child, role: Role::Child, by }, parents));
        up.push((Step { level, table: relation.parent, role: Role::Parent, by }, children));
    }
    down.into_iter().chain(up).filter(|(_, known)| !known.is_empty()).collect()
}

/// Cuts steps into statements. One that has to scan its table is not cut further than it must be.
fn divide<'a>(
    graph: &Graph,
    steps: &'a [(Step, Vec<RowId>)],
    snapshots: &mut [Box<dyn Snapshot>],
) -> Vec<(Step, &'a [RowId])> {
    let mut statements = Vec::new();
    for (step, known) in steps {
        let Some(tie) = step.tie(graph, known) else {
            statements.push((*step, &known[..]));
            continue;
        };
        let share = match graph.tables[step.table].is_indexed_by(tie.columns().1) {
            true => known.len().div_ceil(snapshots.len()).max(LEAST_SHARE),
            false => known.len(),
        };
        let size = share.min(snapshots[0].walker().max_ids(&known[0]));
        statements.extend(known.chunks(size).map(|known| (*step, known)));
    }
    statements
}

impl Step {
    fn tie<'a>(&self, graph: &'a Graph, rows: &'a [RowId]) -> Option<Tie<'a>> {
        let relation = (self.role != Role::Entry).then(|| &graph.relations[self.by])?;
        let are_parents = self.role == Role::Child;
        let table = &graph.tables[if are_parents { relation.parent } else { relation.child }];
        Some(Tie { key: &relation.key, table, rows, are_parents })
    }

    /// No filter ever keeps a parent out.
    fn filters<'a>(&self, graph: &'a Graph) -> Vec<&'a Query> {
        match self.role {
            Role::Entry => graph.rules.entries[self.by].2.iter().collect(),
            Role::Parent => Vec::new(),
            Role::Child => (graph.rules.filters.iter())
                .filter(|(table, ..)| table == graph.name(self.table))
                .filter(|(_, level, _)| level.is_none_or(|level| level == self.level))
                .map(|(.., filter)| filter)
                .collect(),
        }
    }

    async fn run(
        &self,
        graph: &Graph,
        known: &[RowId],
        snapshot: &mut dyn Snapshot,
        limit: u64,
    ) -> Result<Vec<RowId>> {
        let (table, filters) = (&graph.tables[self.table], self.filters(graph));
        let search = Search { table, tie: self.tie(graph, known), filters, limit };
        let found = snapshot.walker().search(&search).await;
        found.map_err(|error| {
            error.at(format_args!("reading {} {}", graph.name(self.table), self.way(graph)))
        })
    }

    /// Completes "The table is reached …".
    pub(super) fn way(&self, graph: &Graph) -> String {
        match self.role {
            Role::Entry => format!("by Branches[{}]", graph.rules.entries[self.by].1),
            role => way(role, &graph.relations[self.by].key),
        }
    }

    fn runaway(&self, graph: &Graph, max_rows: u64) -> Error {
        ErrorKind::InvalidInput
            .because(format!(
                "the subset has more than {max_rows} rows. It passed that at level {}, in {}, reached {}",
                self.level,
                graph.name(self.table),
                self.way(graph)
            ))
            .and("Narrow it with a Filter, Exclude or Children, or raise MaxRows")
    }
}
