//! What `SubsetExtract` answers with.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::closure::Closure;
use super::graph::Graph;
use super::rules::Role;
use crate::Task;
use crate::subset::mask::Masks;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Output {
    /// The rows of the subset.
    rows: u64,
    /// The rows of each table that the input can reach.
    tables: BTreeMap<String, u64>,
    /// The columns of each table that `Mask` has reached.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    masked: BTreeMap<String, Vec<String>>,
    /// How the rows were first reached, level by level.
    levels: Vec<Gain>,
    /// What a user should know, such as rows that have no parent in the source.
    pub(super) notes: Vec<String>,
    /// How long it took.
    pub(super) seconds: f64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Gain {
    /// The steps from the entry rows, which are level 0.
    level: u32,
    /// The table that gained rows.
    table: String,
    /// How many.
    rows: u64,
    /// Whether they are `Entry` rows, or a `Child` or a `Parent` of rows of the level before.
    role: String,
    /// The table of those rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    /// The key between the two.
    #[serde(skip_serializing_if = "Option::is_none")]
    relation: Option<String>,
}

impl Output {
    pub(super) fn of(graph: &Graph, closure: &Closure, masks: &Masks) -> Self {
        let places = 0..graph.tables.len();
        let masked = places.clone().map(|table| {
            (graph.name(table).to_string(), Vec::from_iter(masks.columns(table).map(str::to_owned)))
        });
        let tables = closure.found.iter().enumerate();
        let levels = closure.gains.iter().map(|(step, rows)| {
            let key = (step.role != Role::Entry).then(|| &graph.relations[step.by].key);
            let from =
                key.map(|key| if step.role == Role::Child { &key.parent } else { &key.child });
            Gain {
                level: step.level,
                table: graph.name(step.table).to_string(),
                rows: *rows,
                role: format!("{:?}", step.role),
                from: from.map(ToString::to_string),
                relation: key.map(|key| key.name.clone()),
            }
        });
        Self {
            rows: closure.rows,
            tables: tables
                .map(|(table, found)| (graph.name(table).to_string(), found.rows))
                .collect(),
            levels: levels.collect(),
            masked: masked.filter(|(_, columns)| !columns.is_empty()).collect(),
            notes: graph
                .notes
                .iter()
                .cloned()
                .chain(places.flat_map(|table| masks.notes(table)))
                .collect(),
            seconds: 0.0,
        }
    }

    /// Logs the notes, and cuts the lists to what can be reported, since the work is done by now.
    pub(super) fn fit(mut self, task: &Task) -> Self {
        self.notes.iter().for_each(|note| tracing::info!("{note}"));
        if !task.can_report(&self) {
            let cut = "The lists are cut to fit a task's output. The worker's log has all notes.";
            self.notes.insert(0, cut.to_owned());
        }
        while !task.can_report(&self) {
            if !self.levels.is_empty() {
                self.levels.truncate(self.levels.len() / 2);
            } else if self.notes.len() > 1 {
                self.notes.truncate(self.notes.len() / 2);
            } else if self.masked.pop_last().is_none() && self.tables.pop_last().is_none() {
                break;
            }
        }
        self
    }
}
