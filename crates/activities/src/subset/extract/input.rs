//! The keys of `SubsetExtract`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stores::{ErrorKind, Query, Result, TableName};

use crate::query::{self, ParamInput, given};
use crate::subset::archive::Archive;
use crate::subset::mask;

const MOST_ROWS: u64 = 50_000_000;
const MAX_PARALLEL: usize = 16;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Input {
    /// The database store to read.
    pub(super) connection_name: String,
    /// What the entry rows bring: their parents, also their children, or all that is connected to them.
    #[serde(default)]
    pub(super) mode: Mode,
    /// The entry rows.
    pub(super) branches: Vec<Branch>,
    /// Keys that the database lacks.
    #[serde(default)]
    pub(super) relations: Vec<Relation>,
    /// Tables, or single keys of them, that are not entered from a parent.
    #[serde(default)]
    pub(super) exclude: Vec<Exclusion>,
    /// Tables whose rows always or never bring their children, whatever the mode.
    #[serde(default)]
    pub(super) children: Vec<Switch>,
    /// Conditions for the rows that are brought as children.
    #[serde(default)]
    pub(super) level_filters: Vec<LevelFilter>,
    /// The last level at which rows are brought as children. Entry rows are level 0.
    pub(super) max_level: Option<u32>,
    /// On MySQL, lets a user whose rights are on single tables look for children in just those.
    #[serde(default)]
    pub(super) visible_tables_only: bool,
    /// Replaces values before they reach the archive.
    pub(super) mask: Option<mask::Rules>,
    /// Fails as soon as the subset has more rows.
    #[serde(default = "default_max_rows")]
    pub(super) max_rows: u64,
    /// Counts the rows and stores nothing.
    #[serde(default)]
    pub(super) estimate: bool,
    /// Analyzes the tables first, where the role may.
    #[serde(default)]
    pub(super) refresh_statistics: bool,
    /// Where the subset goes. An estimate needs none.
    pub(super) archive: Option<Archive>,
    /// The most connections to read with, where they can share a snapshot.
    #[serde(default = "default_parallel")]
    pub(super) parallel: usize,
    /// The seconds to wait for a lock, or 0 for no limit.
    #[serde(default = "default_timeout")]
    timeout: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) enum Mode {
    Referenced,
    #[default]
    AllLimited,
    All,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Branch {
    /// The table's schema. Without it, the connection's default.
    pub(super) schema_name: Option<String>,
    /// The entry table.
    pub(super) table_name: String,
    /// A condition in the database's SQL, such as `id = @id`. Without it, all rows.
    pub(super) filter: Option<String>,
    /// Values for the `@name` parameters.
    #[serde(default)]
    pub(super) params: Vec<ParamInput>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Relation {
    /// A name for the output and for `Exclude`.
    pub(super) name: Option<String>,
    /// The child's schema.
    pub(super) schema_name: Option<String>,
    /// The table whose rows refer.
    pub(super) table_name: String,
    /// The columns that refer.
    pub(super) columns: Vec<String>,
    /// The parent's schema. Without it, the child's `SchemaName`.
    pub(super) parent_schema_name: Option<String>,
    /// The table that they refer to.
    pub(super) parent_table_name: String,
    /// Its columns, in the same order. Without them, its primary key.
    #[serde(default)]
    pub(super) parent_columns: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Exclusion {
    /// The table's schema.
    pub(super) schema_name: Option<String>,
    /// The child table.
    pub(super) table_name: String,
    /// Excludes only its key of this name.
    pub(super) relation: Option<String>,
    /// Excludes only its key on these columns.
    #[serde(default)]
    pub(super) columns: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Switch {
    /// The table's schema.
    pub(super) schema_name: Option<String>,
    /// The parent table.
    pub(super) table_name: String,
    /// Whether its rows bring their children.
    pub(super) follow: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct LevelFilter {
    /// The table's schema.
    pub(super) schema_name: Option<String>,
    /// The child table.
    pub(super) table_name: String,
    /// The level at which it holds, from 1. Without it, at all levels.
    pub(super) level: Option<u32>,
    /// A condition in the database's SQL.
    pub(super) filter: String,
    /// Values for the `@name` parameters.
    #[serde(default)]
    pub(super) params: Vec<ParamInput>,
}

fn default_max_rows() -> u64 {
    10_000_000
}

fn default_parallel() -> usize {
    2
}

fn default_timeout() -> u32 {
    600
}

impl Input {
    pub(super) fn check(&self) -> Result<()> {
        let cause = if self.branches.is_empty() {
            "Branches must name at least one table".to_owned()
        } else if !(1..=MOST_ROWS).contains(&self.max_rows) {
            format!("MaxRows must be from 1 to {MOST_ROWS}. Migrate copies more")
        } else if !(1..=MAX_PARALLEL).contains(&self.parallel) {
            format!("Parallel must be from 1 to {MAX_PARALLEL}")
        } else if self.archive.is_none() && !self.estimate {
            "give an Archive, or set Estimate".to_owned()
        } else if self.level_filters.iter().any(|filter| filter.level == Some(0)) {
            "LevelFilters: a Level starts at 1. Entry rows have their branch's Filter".to_owned()
        } else {
            return Ok(());
        };
        Err(ErrorKind::InvalidInput.because(cause))
    }

    pub(super) fn lock_timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}

pub(super) fn table_name(schema: &Option<String>, table: &str) -> TableName {
    TableName { schema: given(schema.clone()), table: table.to_owned() }
}

/// A filter in parentheses, without the `WHERE` and the semicolon that it may have been copied with.
pub(super) fn condition(filter: &str, params: &[ParamInput]) -> Result<Query> {
    let mut text = filter.trim().trim_end_matches(';');
    if let Some((word, rest)) = text.split_once(char::is_whitespace)
        && word.eq_ignore_ascii_case("where")
    {
        text = rest;
    }
    if text.trim().is_empty() {
        return Err(ErrorKind::InvalidInput.because("the Filter is empty"));
    }
    // The line break ends a comment.
    Ok(Query { text: format!("({text}\n)"), params: query::params(params.to_vec())? })
}
