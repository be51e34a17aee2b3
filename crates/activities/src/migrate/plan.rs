//! What a migration is to do, whichever form it was given in.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use stores::{Query, Selection, TableName};

/// Stages that run one after the other.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// Text that is the same whenever the same work is asked for. By it a run finds what an earlier one has left.
    pub(crate) identity: String,
    pub(crate) stages: Vec<Stage>,
    /// What the plan itself leaves out, as sentences.
    pub(crate) notes: Vec<String>,
}

/// How a plan is run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) dry_run: bool,
    /// The most steps at a time.
    pub(crate) parallel: usize,
    pub(crate) lock_timeout: Duration,
    pub(crate) unfinished: Unfinished,
}

/// What a new task does with the steps that a failed one had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
pub(crate) enum Unfinished {
    Fail,
    Resume,
    Restart,
    RepeatTask,
    SkipTask,
}

impl Unfinished {
    pub(crate) fn resumes(self) -> bool {
        matches!(self, Self::Resume | Self::RepeatTask | Self::SkipTask)
    }
}

/// Steps that may run in any order, or at once. The tables that go from one store to another are of one snapshot.
pub(crate) type Stage = Vec<Step>;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Table(Box<TableStep>),
    Sql(SqlStep),
}

/// A script, which runs as `SQLQuery` runs it.
#[derive(Clone, Debug)]
pub(crate) struct SqlStep {
    /// What it is known by from one run to the next.
    pub(crate) name: String,
    /// What errors call it.
    pub(crate) label: String,
    pub(crate) store: String,
    pub(crate) script: Query,
    /// Its statements, if they only remove rows and are to commit with the tables of the next stage that has any.
    pub(crate) removals: Option<Vec<Removal>>,
}

/// A `DELETE` or a `TRUNCATE`.
#[derive(Clone, Debug)]
pub(crate) struct Removal {
    /// What errors call its script.
    pub(crate) label: String,
    pub(crate) sql: String,
    pub(crate) removed: Removed,
}

/// What a removal takes rows from.
#[derive(Clone, Debug)]
pub(crate) enum Removed {
    /// A `DELETE`, with every name in it that may be that of a table which loses rows.
    Deleted(Vec<TableName>),
    /// A `TRUNCATE` of one table and no more, with the name as it is written.
    Truncated(TableName, String),
    /// Any other `TRUNCATE`.
    Unknown,
}

/// Rows on their way into a table.
#[derive(Clone, Debug)]
pub(crate) struct TableStep {
    pub(crate) source: String,
    pub(crate) rows: Selection,
    pub(crate) destination: String,
    pub(crate) table: TableName,
    /// What a missing table is created with. `None` makes it an error.
    pub(crate) create: Option<Carry>,
    pub(crate) if_exists: IfExists,
    pub(crate) action: Action,
    /// Of the tables of one snapshot, those of a lower turn are loaded first.
    pub(crate) turn: usize,
}

/// What a new table gets besides the columns of its rows.
#[derive(Clone, Debug)]
pub(crate) enum Carry {
    Nothing,
    /// The primary key and indexes of a table of the source, as indexes, each with the suffix after its name.
    Indexes {
        of: TableName,
        suffix: String,
    },
    /// All that the source table has. Its foreign keys lead to the other tables of the stage.
    Everything {
        foreign_keys: bool,
    },
}

/// What to do with a table that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum IfExists {
    Fail,
    Skip,
    /// Replace its rows.
    Replace,
    /// Add the rows, unless this is a retry of a run that has added the very same.
    Append,
    /// Drop it and create it anew.
    Drop,
    /// Apply the action, in every run.
    Load,
}

/// What a source row does to the table. Keys are names of the table's columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Insert,
    Update(Vec<String>),
    Delete(Vec<String>),
    Merge(Vec<String>),
}
