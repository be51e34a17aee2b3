//! Showing, before the commit, that every row has arrived and finds what it refers to.

use rows::LogicalType;
use stores::{ChunkStream, ErrorKind, Result, Table, Workspace};

use super::bag::Bag;
use super::load::Filling;
use super::survey::list;
use super::target::{Reference, Target};
use crate::bulk_insert::columns;

/// Gives notes on what triggers have changed, and on the orphans that are allowed.
pub(super) async fn prove(
    workspace: &mut dyn Workspace,
    targets: &[Target<'_>],
    fillings: &[Filling],
    references: &[Reference],
    allows_orphans: bool,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (target, filling) in targets.iter().zip(fillings) {
        let proving = async {
            prove_arrival(workspace, target, filling).await?;
            changes(workspace, target, filling).await
        };
        notes.extend(proving.await.map_err(|error| target.blame(error))?);
    }
    let (mut faults, mut is_enforced) = (Vec::new(), false);
    for key in references.iter().filter(|key| !key.is_partial) {
        let (child, filling) = (&targets[key.child], &fillings[key.child]);
        let parent = key.parent.map(|parent| &targets[parent]);
        let orphans = count_orphans(workspace, key, (child, filling), parent).await;
        let orphans = orphans
            .map_err(|error| child.blame(error.at(format_args!("checking key {}", key.name))))?;
        if orphans == 0 {
            continue;
        }
        let fault = format!(
            "{orphans} rows of {} find no row of {} by ({}), key {}",
            child.table.name,
            key.parent_name,
            child.names(&key.columns).join(", "),
            key.name
        );
        is_enforced |= key.is_enforced;
        match allows_orphans && !key.is_enforced {
            true => notes.push(fault + "."),
            false => faults.push(fault),
        }
    }
    if faults.is_empty() {
        return Ok(notes);
    }
    let error = ErrorKind::BadData.because(list(&faults)).and("Nothing was changed");
    Err(if is_enforced {
        error
    } else {
        error.and("The target has no such key, so AllowOrphans would let them in")
    })
}

async fn prove_arrival(
    workspace: &mut dyn Workspace,
    target: &Target<'_>,
    filling: &Filling,
) -> Result<()> {
    let dialect = workspace.dialect();
    let mut missing = 0;
    if target.key.is_empty() || filling.new.is_none() && filling.inserted > 0 {
        if filling.inserted > 0 {
            let rows = workspace.count(&target.rows).await?;
            missing = (filling.before + filling.inserted).saturating_sub(rows);
        }
    } else {
        for (stage, rows) in [(&filling.new, filling.inserted), (&filling.known, filling.conflicts)]
        {
            if let Some(stage) = stage {
                missing +=
                    rows.saturating_sub(workspace.count(&target.found_in(&*dialect, stage)).await?);
            }
        }
    }
    match missing {
        0 => Ok(()),
        _ => Err(ErrorKind::BadData
            .because(format!("{missing} of the rows cannot be found in it afterwards"))
            .and("A trigger, a rule or a policy drops them, hides them, sends them elsewhere or changes their key. Nothing was changed")),
    }
}

async fn changes(
    workspace: &mut dyn Workspace,
    target: &Target<'_>,
    filling: &Filling,
) -> Result<Option<String>> {
    let (name, values) = (&target.table.name, target.values());
    if target.key.is_empty() {
        // MySQL hides triggers from a user without the right to make them.
        let may_harm = target.has_triggers() || filling.before > 0;
        let Some(stage) = filling.new.as_ref().filter(|_| may_harm) else { return Ok(None) };
        let all: Vec<_> = (0..values.len()).collect();
        let (mut bag, rows) = staged_and_kept(workspace, target, stage, &all).await?;
        let changed = filling.inserted.saturating_sub(bag.remove(rows).await?);
        if changed > 0 && filling.before > 0 {
            prove_novelty(workspace, target, stage, filling.inserted).await?;
        }
        return Ok((changed > 0).then(|| format!("{name}: its triggers changed {changed} rows.")));
    }
    let (mut rows, mut columns) = (0, Vec::new());
    for stage in filling.new.iter().chain(&filling.known) {
        let differing = target.count_differing(workspace, stage, &values).await?;
        rows += differing;
        for column in &values {
            if differing > 0
                && !columns.contains(column)
                && target.count_differing(workspace, stage, &[*column]).await? > 0
            {
                columns.push(*column);
            }
        }
    }
    let columns = target.names(&columns).join(", ");
    Ok((rows > 0).then(|| format!("{name}: its triggers changed {columns} in {rows} rows.")))
}

/// The rows of a stage and those of its table, in some of the stage's columns.
async fn staged_and_kept<'a>(
    workspace: &'a mut dyn Workspace,
    target: &Target<'_>,
    stage: &Table,
    columns: &[usize],
) -> Result<(Bag, ChunkStream<'a>)> {
    let all = target.pairs();
    let pairs: Vec<_> = columns.iter().map(|column| all[*column]).collect();
    let bag = Bag::of_some(target, &pairs, workspace.read(stage, columns).await?).await?;
    let own: Vec<_> = pairs.iter().map(|(_, to)| *to).collect();
    Ok((bag, workspace.read(&target.table, &own).await?))
}

/// In a table without a key, a row that a trigger has changed is not known again by its values. So no older row may
/// equal a new one in all columns that the triggers leave alone.
async fn prove_novelty(
    workspace: &mut dyn Workspace,
    target: &Target<'_>,
    stage: &Table,
    inserted: u64,
) -> Result<()> {
    let mut steady = Vec::new();
    for column in 0..target.pairs().len() {
        let (mut bag, rows) = staged_and_kept(workspace, target, stage, &[column]).await?;
        if bag.remove(rows).await? == inserted {
            steady.push(column);
        }
    }
    if !steady.is_empty() {
        let (bag, rows) = staged_and_kept(workspace, target, stage, &steady).await?;
        if bag.occurs_exactly_in(rows).await? {
            return Ok(());
        }
    }
    Err(ErrorKind::BadData
        .because(
            "it has no key, its triggers change the rows, and it may have some of them already",
        )
        .and("Nothing was changed. Give it a key, or empty it"))
}

/// Looks only at the rows that were written, so that its time follows the subset and old orphans do not count.
async fn count_orphans(
    workspace: &mut dyn Workspace,
    key: &Reference,
    (child, filling): (&Target<'_>, &Filling),
    parent: Option<&Target<'_>>,
) -> Result<u64> {
    let dialect = workspace.dialect();
    let table = &child.rows;
    let stages = filling.new.iter().chain(&filling.known).map(|stage| dialect.table(&stage.name));
    let written = child.written();
    let is_staged =
        !child.has_triggers() && key.columns.iter().all(|column| written.contains(column));
    let sources: Vec<_> = match &filling.new {
        _ if filling.inserted + filling.updated == 0 => Vec::new(),
        None if filling.inserted > 0 => vec![format!("{table} t")],
        _ if !child.key.is_empty() => {
            let same_key = child.same_key(&*dialect);
            stages.map(|stage| format!("{stage} s JOIN {table} t ON {same_key}")).collect()
        }
        _ if is_staged => stages.map(|stage| format!("{stage} t")).collect(),
        _ => vec![format!("{table} t")],
    };

    let (mut equal, mut dangling) = (Vec::new(), Vec::new());
    for (column, name) in key.columns.iter().zip(&key.parent_columns) {
        let own = &child.table.columns[*column];
        let values = [
            format!("p.{}", dialect.identifier(name)),
            format!("t.{}", dialect.identifier(&own.name)),
        ];
        dangling.push(format!("{} IS NULL AND {} IS NOT NULL", values[0], values[1]));
        let other = parent.and_then(|Target { table, .. }| {
            Some(&table.columns[columns::find(&table.columns, name)?])
        });
        let values = match other.is_none_or(|other| are_alike(&own.logical, &other.logical)) {
            true => values,
            false => values.map(|value| workspace.comparable(&value)),
        };
        equal.push(values.join(" = "));
    }
    let parent =
        parent.map_or_else(|| dialect.table(&key.parent_name), |parent| parent.rows.clone());
    let (equal, dangling) = (equal.join(" AND "), dangling.join(" AND "));
    let mut orphans = 0;
    for rows in sources {
        orphans += workspace
            .count(&format!("{rows} LEFT JOIN {parent} p ON {equal} WHERE {dangling}"))
            .await?;
    }
    Ok(orphans)
}

/// A declared relation may lead from text to a number.
fn are_alike(one: &LogicalType, other: &LogicalType) -> bool {
    let kinds = [LogicalType::is_number, LogicalType::is_text, LogicalType::has_date];
    std::mem::discriminant(one) == std::mem::discriminant(other)
        || kinds.iter().any(|is| is(one) && is(other))
}
