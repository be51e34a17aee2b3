//! The keys of `SQLBulkInsert`, and the combinations that would lose rows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use stores::{ErrorKind, Result, TableName};

use crate::query::given;
use crate::source::SourceInput;

/// Keeps a load id within what an index entry can hold.
const MAX_LOAD_ID_BYTES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Input {
    /// Where the rows come from.
    pub(super) source: SourceInput,
    /// The table that they go to.
    pub(super) destination: Destination,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Destination {
    /// The database store to write.
    pub(super) connection_name: String,
    /// The table's schema. Without it, the connection's search path applies.
    pub(super) schema_name: Option<String>,
    /// The table.
    pub(super) table_name: String,
    /// Replace the table's rows. A load that fails leaves the old ones.
    #[serde(default)]
    pub(super) truncate_first: bool,
    /// How `TruncateFirst` removes them. `Delete` is slower, and never blocks or empties a reader.
    pub(super) replace_by: Option<ReplaceBy>,
    /// The seconds to wait for a lock, or 0 for no limit.
    #[serde(default = "default_timeout")]
    pub(super) timeout: u32,
    /// Table columns with the source column that fills each, or "Position".
    pub(super) columns: Option<Columns>,
    /// Create the table, with the source's types, if it is missing.
    #[serde(default)]
    pub(super) create_table: bool,
    /// Add the source's columns that the table lacks.
    #[serde(default)]
    pub(super) add_columns: bool,
    /// Leave out the source's columns that the table lacks.
    #[serde(default)]
    pub(super) ignore_extra_columns: bool,
    /// The columns that identify a row: changed rows are updated, new ones inserted.
    pub(super) merge_keys: Option<Vec<String>>,
    /// With `MergeKeys`, delete the rows that the source lacks.
    #[serde(default)]
    pub(super) delete_missing: bool,
    /// A name for this load. The table takes each name once: it skips a repeat, and refuses another source.
    pub(super) load_id: Option<String>,
    /// Fail, and keep the old rows, if fewer rows than this arrive.
    #[serde(default)]
    pub(super) min_rows: u64,
    /// Set bad rows aside instead of failing at the first.
    pub(super) rejects: Option<Rejects>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub(super) enum ReplaceBy {
    Truncate,
    Delete,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected \"Position\", or an object of table columns and source columns"
)]
pub(crate) enum Columns {
    Rule(ColumnRule),
    Map(BTreeMap<String, String>),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) enum ColumnRule {
    Position,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Rejects {
    /// The file that gets the bad rows with their reasons, as JSON Lines.
    pub(super) file_token: String,
    /// The most bad rows to allow. One more fails the load.
    #[serde(default = "default_max_rejects")]
    pub(super) max: u64,
}

fn default_timeout() -> u32 {
    600
}

fn default_max_rejects() -> u64 {
    100
}

impl Destination {
    /// Adds rows to a table that exists.
    pub(crate) fn append(
        connection_name: String,
        (schema_name, table_name): (Option<String>, String),
        columns: Option<Columns>,
        load_id: Option<String>,
    ) -> Self {
        Self {
            connection_name,
            schema_name,
            table_name,
            truncate_first: false,
            replace_by: None,
            timeout: default_timeout(),
            columns,
            create_table: false,
            add_columns: false,
            ignore_extra_columns: false,
            merge_keys: None,
            delete_missing: false,
            load_id,
            min_rows: 0,
            rejects: None,
        }
    }

    pub(crate) fn name(&self) -> TableName {
        TableName { schema: given(self.schema_name.clone()), table: self.table_name.clone() }
    }

    pub(crate) fn check(&self, incremental: bool) -> Result<()> {
        let (to, merges) = (self, self.merge_keys.is_some());
        let load_id = to.load_id.as_deref();
        let faults = [
            (
                incremental && to.truncate_first,
                "Incremental with TruncateFirst would keep only the changed rows",
            ),
            (
                incremental && to.delete_missing,
                "Incremental with DeleteMissing would delete every unchanged row",
            ),
            (
                incremental && !merges,
                "Incremental needs MergeKeys, because it reads some rows again",
            ),
            (to.delete_missing && !merges, "DeleteMissing needs MergeKeys"),
            (
                to.delete_missing && to.rejects.is_some(),
                "DeleteMissing with Rejects would delete the rows that were rejected",
            ),
            (
                merges && to.truncate_first,
                "give MergeKeys or TruncateFirst; DeleteMissing makes a merge remove rows",
            ),
            (to.merge_keys.as_ref().is_some_and(Vec::is_empty), "MergeKeys names no column"),
            (to.replace_by.is_some() && !to.truncate_first, "ReplaceBy needs TruncateFirst"),
            (
                to.add_columns && matches!(to.columns, Some(Columns::Rule(_))),
                "AddColumns needs columns that match by name, not by position",
            ),
            (
                to.ignore_extra_columns && (to.add_columns || to.columns.is_some()),
                "IgnoreExtraColumns goes with neither AddColumns nor Columns",
            ),
            (
                load_id.is_some_and(|id| {
                    id.trim().is_empty() || id.len() > MAX_LOAD_ID_BYTES || id.contains('\0')
                }),
                "LoadId must be text of 1 to 1000 bytes",
            ),
            (to.table_name.is_empty(), "the destination's TableName is empty"),
        ];
        match faults.into_iter().find(|(found, _)| *found) {
            Some((_, cause)) => Err(ErrorKind::InvalidInput.because(cause)),
            None => Ok(()),
        }
    }
}
