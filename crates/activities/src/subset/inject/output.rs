//! What `SubsetInject` answers with.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::load::Filling;
use super::target::Target;
use crate::Task;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Output {
    /// The rows inserted or updated.
    rows: u64,
    /// The same for each table, by its name in the target.
    tables: BTreeMap<String, u64>,
    /// The rows that the target lacked.
    inserted: u64,
    /// The rows that it had with other values.
    updated: u64,
    /// The rows that it had, and that stay as they were.
    unchanged: u64,
    /// The tables that were created.
    created: Vec<String>,
    /// What new tables lack, what triggers did, and whatever else a user should know.
    notes: Vec<String>,
    /// Whether an earlier attempt at this task had done the work.
    skipped: bool,
    /// How long it took.
    pub(super) seconds: f64,
}

impl Output {
    pub(super) fn new(
        targets: &[Target],
        fillings: &[Filling],
        created: Vec<String>,
        mut notes: Vec<String>,
    ) -> Self {
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        let sum = |part: fn(&Filling) -> u64| fillings.iter().map(part).sum::<u64>();
        let written = |filling: &Filling| filling.inserted + filling.updated;
        let names = targets.iter().map(|target| target.table.name.to_string());
        Self {
            rows: sum(written),
            tables: names.zip(fillings.iter().map(written)).collect(),
            inserted: sum(|filling| filling.inserted),
            updated: sum(|filling| filling.updated),
            unchanged: sum(|filling| filling.conflicts.saturating_sub(filling.updated)),
            created,
            notes,
            skipped: false,
            seconds: 0.0,
        }
    }

    pub(super) fn of_earlier_attempt(self) -> Self {
        Self { skipped: true, ..self }
    }

    /// Logs the notes, and cuts the lists to what can be reported.
    pub(super) fn fit(mut self, task: &Task) -> Self {
        self.notes.iter().for_each(|note| tracing::info!("{note}"));
        if !task.can_report(&self) {
            let cut = "The lists are cut to fit a task's output. The worker's log has all notes.";
            self.notes.insert(0, cut.to_owned());
        }
        while !task.can_report(&self) && self.tables.len() + self.notes.len() > 1 {
            let kept = self.tables.len() / 2;
            self.tables = std::mem::take(&mut self.tables).into_iter().take(kept).collect();
            self.created.truncate(kept);
            self.notes.truncate(self.notes.len().div_ceil(2));
        }
        self
    }
}
