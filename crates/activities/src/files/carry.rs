//! `FileCopy` and `FileMove`.
//!
//! A move copies every file before it deletes any. So a retry after a failed copy still finds, and reports, them all.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stores::{ErrorKind, Result};

use super::plan::{Order, Step};
use super::report::Output;
use super::{AtOnce, Place, await_rest, missing_source};
use crate::bulk_insert::stored;
use crate::{Activity, Task};

/// What the orchestrator keeps for a task.
const MAX_NOTE_BYTES: usize = 65_536;

pub(crate) fn copy_activity() -> Activity {
    Activity::new("FileCopy", "Copies whole files between any two stores", copy).repeatable()
}

pub(crate) fn move_activity() -> Activity {
    Activity::new("FileMove", "Moves whole files between any two stores", r#move).repeatable()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Input {
    /// A file, or a pattern such as `sftp://inbox/orders-*.csv`.
    file_token: String,
    /// A folder that ends in `/`, or the new name of a single file.
    destination_file_token: String,
    /// Replace a destination that has other content, in place of failing.
    #[serde(default)]
    overwrite: bool,
    /// How many files to work on at once, from 1 to 16 (4).
    files_at_once: Option<usize>,
    /// For a move: the seconds that a file must have been unchanged, so that its upload counts as over (30).
    quiet_seconds: Option<u32>,
    /// Answer with the count alone.
    #[serde(default)]
    omit_files: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Carried {
    /// Where the file is now.
    file_token: String,
    /// Where it came from.
    source_file_token: String,
    /// Its size, where the store tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

/// The sizes of a task's sources by their paths. A move leaves it as its note, or `None` if it is too long.
type Sizes = BTreeMap<String, Option<u64>>;

async fn copy(task: Task, input: Input) -> Result<Output<Carried>> {
    let order = input.order(&task, false)?;
    let mut steps = order.plan().await?;
    if steps.is_empty() && !order.from.token.is_pattern() {
        return Err(order.from.missing());
    }
    let output = Output::new(&task, carried(&order, &sizes(&steps))?, input.omit_files)?;
    // Without `Overwrite`, a destination that exists has been found equal.
    steps.retain(|step| order.overwrites || step.existing.is_none());
    order.at_once.each(steps, |step| write(&task, &order, step)).await?;
    Ok(output)
}

async fn r#move(task: Task, input: Input) -> Result<Output<Carried>> {
    let order = input.order(&task, true)?;
    let steps = order.plan().await?;
    let earlier: Option<Sizes> = match task.supervisor.earlier_note() {
        Some(note) => stored::read(note)?,
        None => Some(Sizes::new()),
    };
    let knows_all = earlier.is_some();
    let mut all = earlier.unwrap_or_default();
    all.extend(sizes(&steps));
    if all.is_empty() && !order.from.token.is_pattern() {
        let destination = order.destination(&order.from.token)?;
        return Err(missing_source(&task, &order.from, &destination).await);
    }
    let output = Output::new(&task, carried(&order, &all)?, input.omit_files)?;
    let sources: Vec<_> = steps.iter().map(|step| &step.source).collect();
    await_rest(&sources, input.quiet_seconds).await?;

    // An equal destination is written too, since it may be no more than a link to its source.
    let copies = order.at_once.each(steps, |step| write(&task, &order, step)).await?;
    let note = Some(stored::write(&all)).filter(|note| knows_all && note.len() <= MAX_NOTE_BYTES);
    task.supervisor.confirm(Some(note.unwrap_or_else(|| stored::write(&None::<Sizes>)))).await?;
    order
        .at_once
        .each(copies, |(step, bytes)| async move {
            step.destination.require_size(bytes).await?;
            step.source.delete().await
        })
        .await?;

    if !knows_all && !input.omit_files {
        // A list with gaps would have later states skip files.
        return Err(ErrorKind::FileFailed
            .because("all files are moved, but an earlier attempt had too many to keep their names")
            .and(format!("Find them with FileList in {}", order.to)));
    }
    Ok(output)
}

impl Input {
    fn order(&self, task: &Task, moves: bool) -> Result<Order> {
        let from = Place::new(&task.stores, self.file_token.parse()?)?;
        let to = Place::new(&task.stores, self.destination_file_token.parse()?)?;
        task.progress.set_label(to.to_string());
        Ok(Order {
            from,
            to,
            moves,
            overwrites: self.overwrite,
            at_once: AtOnce::new(self.files_at_once)?,
        })
    }
}

fn sizes(steps: &[Step]) -> Sizes {
    let entries = steps.iter().map(|step| &step.source.entry);
    entries.map(|entry| (entry.token.path().to_owned(), entry.bytes)).collect()
}

fn carried(order: &Order, sizes: &Sizes) -> Result<Vec<Carried>> {
    let describe = |(path, &bytes): (&String, _)| {
        let source = order.from.token.root().join(path)?;
        let file_token = order.destination(&source)?.to_string();
        Ok(Carried { file_token, source_file_token: source.to_string(), bytes })
    };
    sizes.iter().map(describe).collect()
}

/// Copies one file, and gives its size.
async fn write(task: &Task, order: &Order, step: Step) -> Result<(Step, u64)> {
    let Step { source, destination, existing } = &step;
    let (writer, bytes) = destination.fill(source.read(&task.progress).await?).await?;
    source.require_unchanged().await?;
    if !order.overwrites && destination.stat().await? != *existing {
        return Err(ErrorKind::FileFailed
            .because(format!("{destination} was written by someone else while the task ran")));
    }
    writer.finish().await?;
    Ok((step, bytes))
}
