//! The keys of `DocumentEtl`: those of RavenDB's SQL ETL task, and ours.

use std::num::{NonZeroU32, NonZeroUsize};

use schemars::JsonSchema;
use serde::Deserialize;

use super::sources::DocumentSourceInput;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
// RavenDB's export has these, which say how its cluster runs the task.
#[schemars(extend("x-ignored" = [
    "TaskId", "EtlType", "MentorNode", "PinToMentorNode", "AllowEtlOnNonEncryptedChannel", "FactoryName", "TestMode"
]))]
pub(super) struct Input {
    /// The task's name, by which a run finds what the last one did.
    pub(super) name: String,
    /// The database store to write.
    pub(super) connection_string_name: String,
    /// The tables that the scripts fill. They must exist.
    pub(super) sql_tables: Vec<SqlTable>,
    /// The scripts.
    pub(super) transforms: Vec<TransformInput>,
    /// Where the documents come from.
    pub(super) source: DocumentSourceInput,
    /// Do nothing.
    #[serde(default)]
    pub(super) disabled: bool,
    /// The seconds that one statement or bulk load may take, or 0 for no limit. Without it, only locks have one (600).
    pub(super) command_timeout: Option<u32>,
    /// Send the ids to delete as data, through a temporary table. If false, they are literals of the statement.
    #[serde(default = "yes")]
    pub(super) parameterize_deletes: bool,
    /// Take table names as they are. If false, they are read as SQL would read them.
    #[serde(default = "yes")]
    pub(super) quote_tables: bool,
    /// On SQL Server, have each delete planned anew.
    #[serde(default)]
    pub(super) force_query_recompile: bool,
    /// Show the rows of all documents, and write nothing.
    #[serde(default)]
    pub(super) dry_run: bool,
    /// Run all documents again, and replace whatever rows have their ids.
    #[serde(default)]
    pub(super) reset: bool,
    /// Set bad documents aside, with their old rows kept, instead of failing at the first.
    pub(super) rejects: Option<RejectsInput>,
    /// The most documents in one transaction (8192).
    pub(super) batch_size: Option<NonZeroUsize>,
    /// The seconds that a script may take for one document (5).
    pub(super) script_timeout: Option<NonZeroU32>,
    /// The mebibytes that a script may use (256).
    pub(super) script_memory: Option<NonZeroU32>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct SqlTable {
    /// The table, after its schema and a dot if need be.
    pub(super) table_name: String,
    /// The column that gets the document's id.
    pub(super) document_id_column: String,
    /// Never delete: a changed document adds rows, and a deleted one leaves them.
    #[serde(default)]
    pub(super) insert_only_mode: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-ignored" = ["DocumentIdPostfix"]))]
pub(super) struct TransformInput {
    /// What errors call the script.
    pub(super) name: Option<String>,
    /// JavaScript that calls `loadTo<Table>({...})` for each row of the document `this`.
    #[serde(default)]
    pub(super) script: String,
    /// The collections that it runs on.
    #[serde(default)]
    pub(super) collections: Vec<String>,
    /// Run it on every collection.
    #[serde(default)]
    pub(super) apply_to_all_documents: bool,
    /// Leave it out.
    #[serde(default)]
    pub(super) disabled: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct RejectsInput {
    /// The file that gets the ids of the bad documents with their reasons, as JSON Lines.
    pub(super) file_token: String,
    /// The most bad documents to allow in a run. One more fails it.
    #[serde(default = "default_max_rejects")]
    pub(super) max: u64,
}

fn yes() -> bool {
    true
}

fn default_max_rejects() -> u64 {
    100
}
