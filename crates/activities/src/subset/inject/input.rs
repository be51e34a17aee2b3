//! The keys of `SubsetInject`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::subset::archive::Archive;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Input {
    /// What `SubsetExtract` has written.
    pub(super) archive: Archive,
    /// The database store that gets the rows.
    pub(super) connection_name: String,
    /// The schema for all tables. Without it, PostgreSQL's schemas keep their names and others become the default one.
    pub(super) schema_name: Option<String>,
    /// Schemas of the archive, each with the one that gets its tables. They take precedence over `SchemaName`.
    #[serde(default)]
    pub(super) schemas: BTreeMap<String, String>,
    /// Tables of the archive, as `table` or `schema.table`, each with the name that it has in the target.
    #[serde(default)]
    pub(super) table_names: BTreeMap<String, String>,
    /// What to do with a row whose key the target has: `Fail`, `Skip` it, or `Update` the target's row.
    #[serde(default)]
    pub(super) on_conflict: OnConflict,
    /// Whether missing tables and schemas are created.
    #[serde(default = "yes")]
    pub(super) create_tables: bool,
    /// Lets rows in that lack a parent by a key that the target does not have, and counts them in the notes.
    #[serde(default)]
    pub(super) allow_orphans: bool,
    /// The seconds to wait for a lock, or 0 for no limit.
    #[serde(default = "default_timeout")]
    pub(super) timeout: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(super) enum OnConflict {
    #[default]
    Fail,
    Skip,
    Update,
}

fn yes() -> bool {
    true
}

fn default_timeout() -> u32 {
    600
}
