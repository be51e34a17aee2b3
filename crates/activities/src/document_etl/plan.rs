//! A task whose scripts are compiled and whose keys are checked, before anything is read or written.

use std::num::NonZeroUsize;
use std::time::Duration;

use scripts::{Limits, Script};
use serde_json::json;
use sha2::{Digest, Sha256};
use stores::documents::{Start, folded};
use stores::{Error, ErrorKind, Result};

use super::input::{Input, SqlTable, TransformInput};
use crate::bulk_insert::columns::same_name;

const MAX_NAME_BYTES: usize = 1000;
const BATCH_DOCUMENTS: usize = 8192;
const MAX_BATCH_DOCUMENTS: usize = 1_000_000;
const BATCH_BYTES: usize = 16 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) struct Plan {
    /// In lower case, since RavenDB's names ignore it.
    pub(super) name: String,
    /// Those that are not disabled.
    pub(super) transforms: Vec<Transform>,
    /// Those that these scripts name.
    pub(super) tables: Vec<SqlTable>,
    pub(super) limits: Limits,
    pub(super) command_timeout: Option<Duration>,
    pub(super) lock_timeout: Duration,
    pub(super) parameterizes_deletes: bool,
    pub(super) quotes_tables: bool,
    pub(super) forces_recompile: bool,
    batch_documents: usize,
}

pub(super) struct Transform {
    pub(super) name: String,
    pub(super) script: Script,
    text: String,
    /// Folded, or `None` for all.
    collections: Option<Vec<String>>,
    /// For each table of the script, its place in the plan.
    pub(super) tables: Vec<usize>,
}

impl Transform {
    pub(super) fn applies_to(&self, collection: Option<&str>) -> bool {
        let (Some(wanted), Some(own)) = (&self.collections, collection) else { return true };
        let own = folded(own);
        wanted.iter().any(|name| *name == own)
    }
}

impl Plan {
    pub(super) fn new(input: &Input) -> Result<Self> {
        check(input)?;
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        let mut limits = Limits::default();
        limits.time = input.script_timeout.map_or(limits.time, |limit| seconds(limit.get()));
        if let Some(mebibytes) = input.script_memory {
            limits.memory_bytes = (mebibytes.get() as usize) << 20;
            limits.row_bytes = limits.memory_bytes;
        }
        let mut plan = Self {
            name: input.name.trim().to_lowercase(),
            transforms: Vec::new(),
            tables: Vec::new(),
            limits,
            command_timeout: input.command_timeout.filter(|limit| *limit > 0).map(seconds),
            lock_timeout: input.command_timeout.map_or(LOCK_TIMEOUT, seconds),
            parameterizes_deletes: input.parameterize_deletes,
            quotes_tables: input.quote_tables,
            forces_recompile: input.force_query_recompile,
            batch_documents: input.batch_size.map_or(BATCH_DOCUMENTS, NonZeroUsize::get),
        };
        for (index, transform) in input.transforms.iter().enumerate() {
            let name = transform.name.clone().unwrap_or_else(|| format!("Transforms[{index}]"));
            if !transform.disabled {
                let place = format!("script '{name}'");
                plan.add(name, transform, &input.sql_tables).map_err(|error| error.at(place))?;
            }
        }
        Ok(plan)
    }

    fn add(&mut self, name: String, input: &TransformInput, listed: &[SqlTable]) -> Result<()> {
        if input.apply_to_all_documents != input.collections.is_empty() {
            return Err(invalid("give either Collections or ApplyToAllDocuments"));
        }
        let script = Script::compile(&input.script).map_err(|fault| invalid(fault.to_string()))?;
        let mut tables = Vec::new();
        for name in script.tables() {
            let table = find(listed, name)?;
            let known = self.tables.iter().position(|known| known.table_name == table.table_name);
            tables.push(known.unwrap_or_else(|| {
                self.tables.push(table.clone());
                self.tables.len() - 1
            }));
        }
        let collections = input.collections.iter().map(|name| folded(name).into_owned());
        let collections = (!input.apply_to_all_documents).then(|| collections.collect());
        let text = input.script.clone();
        self.transforms.push(Transform { name, script, text, collections, tables });
        Ok(())
    }

    pub(super) fn start(&self, checkpoint: Option<String>) -> Start {
        let lists: Option<Vec<_>> =
            self.transforms.iter().map(|transform| transform.collections.clone()).collect();
        let mut collections = lists.map(|lists| lists.concat());
        if let Some(collections) = &mut collections {
            collections.sort();
            collections.dedup();
        }
        Start { checkpoint, collections, max_changes: self.batch_documents, max_bytes: BATCH_BYTES }
    }

    pub(super) fn has_insert_only_table(&self) -> bool {
        self.tables.iter().any(|table| table.insert_only_mode)
    }

    pub(super) fn loads_documents(&self) -> bool {
        self.transforms.iter().any(|transform| transform.script.loads_documents())
    }

    /// Differs whenever a document may give other rows.
    pub(super) fn definition(&self) -> String {
        let scripts = self.transforms.iter().map(|one| json!([one.text, one.collections]));
        let tables = self.tables.iter().map(|table| table.insert_only_mode);
        let all = json!([scripts.collect::<Vec<_>>(), tables.collect::<Vec<_>>()]);
        hex::encode(Sha256::digest(all.to_string()))
    }
}

fn check(input: &Input) -> Result<()> {
    let Input { name, sql_tables: tables, .. } = input;
    let faults = [
        (
            name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0'),
            "Name must be text of 1 to 1000 bytes",
        ),
        (tables.is_empty(), "SqlTables lists no table"),
        (input.transforms.is_empty(), "Transforms has no script"),
        (tables.iter().any(|table| table.table_name.is_empty()), "a TableName is empty"),
        (
            input.batch_size.is_some_and(|size| size.get() > MAX_BATCH_DOCUMENTS),
            "BatchSize can be 1000000 at most",
        ),
    ];
    if let Some((_, cause)) = faults.into_iter().find(|(found, _)| *found) {
        return Err(invalid(cause));
    }
    for (index, SqlTable { table_name, .. }) in tables.iter().enumerate() {
        if tables[..index].iter().any(|other| same_name(&other.table_name, table_name)) {
            return Err(invalid(format!("SqlTables lists {table_name} twice")));
        }
    }
    Ok(())
}

/// The table of this name, else the only one that has it without its schema and quotes.
fn find<'a>(listed: &'a [SqlTable], name: &str) -> Result<&'a SqlTable> {
    let only = |spelling: fn(&str) -> &str| {
        let mut found = listed.iter().filter(|table| same_name(spelling(&table.table_name), name));
        found.next().filter(|_| found.next().is_none())
    };
    fn bare(name: &str) -> &str {
        name.rsplit('.').next().unwrap_or(name).trim_matches(['"', '`', '[', ']'])
    }
    only(|whole| whole).or_else(|| only(bare)).ok_or_else(|| {
        let names: Vec<_> = listed.iter().map(|table| table.table_name.as_str()).collect();
        invalid(format!("it loads to {name}, which is not one of SqlTables ({})", names.join(", ")))
    })
}

pub(super) fn invalid(cause: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(cause)
}
