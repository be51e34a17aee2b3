//! `SubsetExtract`: finds some rows with all that belongs to them, and stores them in an archive.

mod closure;
mod graph;
mod input;
mod masking;
mod output;
mod rules;

use std::sync::Arc;
use std::time::Instant;

use stores::walk::{RowId, Tie};
use stores::{Database, ErrorKind, ForeignKey, Query, Result, Snapshot};
use tracing::{Instrument, debug_span};

use self::closure::Closure;
use self::graph::{Graph, Relation};
use self::input::Input;
use self::output::Output;
use super::archive::{ArchiveWriter, partial_key};
use super::mask::Masks;
use crate::{Activity, Task, script};

pub(crate) fn activity() -> Activity {
    Activity::new(
        "SubsetExtract",
        "Takes some rows with all that they refer to, or that refers to them, into an archive",
        run,
    )
    .repeatable()
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let started = Instant::now();
    input.check()?;
    let archive = input.archive.as_ref().filter(|_| !input.estimate);
    archive.map_or(Ok(()), |archive| archive.check(&task))?;
    let cipher = match &input.mask {
        Some(mask) => mask.cipher(&task.stores).await?,
        None => None,
    };
    let database = task.stores.database(&input.connection_name)?;
    task.progress.set_label(format!("subset of {}", input.connection_name));
    let mut notes = Vec::new();
    if input.refresh_statistics {
        notes = refresh_statistics(&task, &*database, &input).await?;
    }

    let mut snapshots = database.snapshots(input.parallel, input.lock_timeout()).await?;
    let graph = Graph::survey(&mut *snapshots[0], &input).instrument(debug_span!("survey")).await?;
    let masks = masking::plan(&mut *snapshots[0], &graph, input.mask.as_ref(), cipher).await?;
    let mut snapshots = able_to_read(snapshots, &graph).await?;
    let finding = Closure::find(&graph, &mut snapshots, input.max_rows);
    let mut closure = finding.instrument(debug_span!("walk")).await?;
    let mut output = Output::of(&graph, &closure, &masks);
    output.notes.append(&mut notes);
    if input.estimate {
        task.progress.advance(closure.rows, 0);
    }
    if closure.rows == 0 {
        output.notes.push("No row meets the filter of any branch.".to_owned());
    }

    let mut snapshot = snapshots.swap_remove(0);
    drop(snapshots);
    let mut ids = Vec::new();
    for table in 0..graph.tables.len() {
        ids.push(closure.take_ids(table).await?);
    }
    let orphans = orphans(&mut *snapshot, &graph, &ids).await?;
    output.notes.extend(orphans.iter().map(Orphans::note));
    if let Some(archive) = archive {
        task.progress.expect_rows(closure.rows);
        let tables: Vec<_> = (0..graph.tables.len()).map(|table| masks.structure(table)).collect();
        let mut writer = ArchiveWriter::create(&task, archive, &tables).await?;
        let copying = copy(snapshot, &graph, &closure, &ids, &masks, &mut writer);
        let orphans_by = |table: usize, key: &ForeignKey| {
            // Masks also know tables that the subset lacks.
            if tables.get(table).is_some_and(|own| own.left_out.contains(&partial_key(&key.name))) {
                return u64::MAX;
            }
            orphans
                .iter()
                .find(|orphans| orphans.are_by(table, key))
                .map_or(0, |orphans| orphans.rows)
        };
        match copying
            .instrument(debug_span!("copy"))
            .await
            .and_then(|()| masks.prove_joins(orphans_by))
        {
            Ok(()) => output.notes.extend(writer.finish().await?),
            Err(error) => {
                writer.discard().await;
                return Err(error);
            }
        }
    }
    output.seconds = started.elapsed().as_millis() as f64 / 1000.0;
    Ok(output.fit(&task))
}

/// Runs before the snapshot is taken, which could not see the new statistics of every engine. Gives notes.
async fn refresh_statistics(
    task: &Task,
    database: &dyn Database,
    input: &Input,
) -> Result<Vec<String>> {
    let mut snapshot = database.snapshots(1, input.lock_timeout()).await?.swap_remove(0);
    let graph = Graph::survey(&mut *snapshot, input).await?;
    drop(snapshot);
    let mut notes = Vec::new();
    for table in graph.tables {
        let refreshed = match table.analysis {
            Some(text) => {
                let analysis = Query { text, params: Vec::new() };
                script::run(task, &input.connection_name, &analysis, input.lock_timeout()).await
            }
            None => Err(ErrorKind::QueryFailed.because("the role may not analyze it")),
        };
        match refreshed {
            Err(error) if error.kind() == ErrorKind::QueryFailed => notes.push(format!(
                "The statistics of {} were not refreshed: {error}.",
                table.structure.name
            )),
            refreshed => refreshed?,
        }
    }
    Ok(notes)
}

/// The first snapshot, which has described the tables, and those of the others that need not wait for any of them.
async fn able_to_read(
    snapshots: Vec<Box<dyn Snapshot>>,
    graph: &Graph,
) -> Result<Vec<Box<dyn Snapshot>>> {
    let mut able = Vec::new();
    'snapshots: for mut snapshot in snapshots {
        for table in 0..graph.tables.len() {
            if !able.is_empty() && !snapshot.can_read(graph.name(table)).await? {
                continue 'snapshots;
            }
        }
        able.push(snapshot);
    }
    Ok(able)
}

/// Rows whose parent the source itself lacks.
struct Orphans<'a> {
    relation: &'a Relation,
    rows: u64,
}

impl Orphans<'_> {
    fn are_by(&self, table: usize, key: &ForeignKey) -> bool {
        let Relation { key: own, child, .. } = self.relation;
        (*child, &own.columns, &own.parent, &own.parent_columns)
            == (table, &key.columns, &key.parent, &key.parent_columns)
    }

    fn note(&self) -> String {
        let key = &self.relation.key;
        format!(
            "{} has no parent in the source for {} of the rows of {}, by {}. They are kept as they are.",
            key.parent, self.rows, key.child, key.name
        )
    }
}

async fn orphans<'a>(
    snapshot: &mut dyn Snapshot,
    graph: &'a Graph,
    ids: &[Vec<RowId>],
) -> Result<Vec<Orphans<'a>>> {
    let (walker, mut found) = (snapshot.walker(), Vec::new());
    for relation in graph.relations.iter().filter(|relation| !relation.key.is_proven) {
        let (key, ids, mut count) = (&relation.key, &ids[relation.child], 0);
        for rows in ids.chunks(ids.first().map_or(1, |id| walker.max_ids(id))) {
            let tie = Tie { key, table: &graph.tables[relation.child], rows, are_parents: false };
            count += walker.orphans(&graph.tables[relation.parent], &tie).await?;
        }
        found.extend((count > 0).then_some(Orphans { relation, rows: count }));
    }
    Ok(found)
}

/// Ends the snapshot.
async fn copy(
    mut snapshot: Box<dyn Snapshot>,
    graph: &Graph,
    closure: &Closure,
    ids: &[Vec<RowId>],
    masks: &Arc<Masks>,
    writer: &mut ArchiveWriter,
) -> Result<()> {
    for (index, (table, ids)) in graph.tables.iter().zip(ids).enumerate() {
        let (name, found) = (&table.structure.name, closure.found[index].rows);
        let mut source = masks.apply(index, snapshot.select_rows(table, ids).await?);
        let rows = writer.add(index, &mut *source).await?;
        if rows < found {
            return Err(ErrorKind::QueryFailed
                .because(format!("{name} gave only {rows} of the {found} rows that were found"))
                .and("It is changing, and its storage has no snapshots"));
        }
        snapshot = (source.into_snapshot())
            .ok_or_else(|| ErrorKind::Unhandled.because("the source's snapshot has ended"))?;
    }
    Ok(())
}
