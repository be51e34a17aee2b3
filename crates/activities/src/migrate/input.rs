//! The keys of `Migrate`, and the plan that they stand for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stores::{ErrorKind, Result, Selection, Snapshot, Stores, TableName};

use super::drafts::DRAFT;
use super::plan::{self, Action, Carry, Options, Plan, Step, TableStep, Unfinished};
use super::scenario::Request;
use crate::bulk_insert::columns;
use crate::query::given;

const MAX_PARALLEL: usize = 64;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Input {
    /// Where the tables are.
    source: Option<Side>,
    /// Where they go. A missing schema is created.
    destination: Option<Side>,
    /// The tables to copy. Without it, all of the schema.
    tables: Option<Vec<String>>,
    /// What to do with a table that the destination has already.
    #[serde(default)]
    if_exists: IfExists,
    /// Whether new tables get their foreign keys.
    #[serde(default = "yes")]
    foreign_keys: bool,
    /// An XML scenario to run, instead of the keys above.
    scenario_file_token: Option<String>,
    /// The scenario's connections, such as `source` and `dest`, each with its database store.
    #[serde(default)]
    connections: BTreeMap<String, String>,
    /// Values for the scenario's variables.
    #[serde(default)]
    variables: BTreeMap<String, Value>,
    /// What to do if a failed run of the scenario had finished some steps: `Fail` (the default), `Resume` after them, or `Restart`.
    /// `RepeatTask` and `SkipTask` resume too, and say what becomes of a task that may have committed.
    unfinished: Option<Unfinished>,
    /// Answer with the DDL and the notes, and change nothing.
    #[serde(default)]
    dry_run: bool,
    /// The most tables to load at a time.
    #[serde(default = "default_parallel")]
    parallel: usize,
    /// The seconds to wait for a lock, or 0 for no limit.
    #[serde(default = "default_timeout")]
    timeout: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Side {
    /// The database store.
    connection_name: String,
    /// The schema. Without it, the connection's default.
    schema_name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
enum IfExists {
    #[default]
    Fail,
    Skip,
    Replace,
    Append,
    Drop,
}

fn yes() -> bool {
    true
}

fn default_parallel() -> usize {
    4
}

fn default_timeout() -> u32 {
    600
}

impl Input {
    pub(super) fn options(&self) -> Result<Options> {
        if !(1..=MAX_PARALLEL).contains(&self.parallel) {
            let cause = format!("Parallel must be from 1 to {MAX_PARALLEL}");
            return Err(ErrorKind::InvalidInput.because(cause));
        }
        let lock_timeout = Duration::from_secs(self.timeout.into());
        // A schema's tables are one step, and each of them is compared with its source before it is left out.
        let is_scenario = given(self.scenario_file_token.clone()).is_some();
        let default = if is_scenario { Unfinished::Fail } else { Unfinished::Restart };
        let unfinished = self.unfinished.unwrap_or(default);
        Ok(Options { dry_run: self.dry_run, parallel: self.parallel, lock_timeout, unfinished })
    }

    pub(super) async fn plan(&self, stores: &Stores, options: Options) -> Result<Plan> {
        let has_json_keys = self.source.is_some()
            || self.destination.is_some()
            || self.tables.is_some()
            || !matches!(self.if_exists, IfExists::Fail)
            || !self.foreign_keys;
        let has_scenario_keys =
            !self.connections.is_empty() || !self.variables.is_empty() || self.unfinished.is_some();
        match (given(self.scenario_file_token.clone()), &self.source, &self.destination) {
            (Some(token), ..) if !has_json_keys => {
                let (connections, variables) = (self.connections.clone(), self.variables.clone());
                Request { token, connections, variables, databases: Default::default() }
                    .plan(stores)
                    .await
            }
            (None, Some(source), Some(destination)) if !has_scenario_keys => {
                self.schema_plan(stores, options, source, destination).await
            }
            _ => Err(ErrorKind::InvalidInput.because(
                "give either Source and Destination (with Tables, IfExists and ForeignKeys), \
                 or ScenarioFileToken (with Connections, Variables and Unfinished)",
            )),
        }
    }

    async fn schema_plan(
        &self,
        stores: &Stores,
        options: Options,
        source: &Side,
        destination: &Side,
    ) -> Result<Plan> {
        stores.database(&destination.connection_name)?;
        let if_exists = match self.if_exists {
            IfExists::Fail => plan::IfExists::Fail,
            IfExists::Skip => plan::IfExists::Skip,
            IfExists::Replace => plan::IfExists::Replace,
            IfExists::Append => plan::IfExists::Append,
            IfExists::Drop => plan::IfExists::Drop,
        };
        let step = |name: TableName| {
            Step::Table(Box::new(TableStep {
                source: source.connection_name.clone(),
                destination: destination.connection_name.clone(),
                table: TableName { schema: destination.schema(), table: name.table.clone() },
                rows: Selection::Table(name),
                create: Some(Carry::Everything { foreign_keys: self.foreign_keys }),
                if_exists,
                action: Action::Insert,
                turn: 0,
            }))
        };
        let database = stores.database(&source.connection_name)?;
        let mut catalog = database.catalog(options.lock_timeout).await?;
        let steps =
            self.source_tables(&mut *catalog, source).await?.into_iter().map(step).collect();
        let mut others = BTreeSet::new();
        if self.tables.is_none() {
            others.extend(catalog.beside_tables(source.schema().as_deref()).await?);
        }
        catalog.end();
        // The other keys do not count, so that a failed run can be finished with other values of them.
        let sides =
            [source, destination].map(|side| (side.connection_name.to_lowercase(), side.schema()));
        Ok(Plan {
            identity: json!([sides, self.tables]).to_string(),
            stages: vec![steps],
            notes: not_carried(others).into_iter().collect(),
        })
    }

    async fn source_tables(
        &self,
        catalog: &mut dyn Snapshot,
        source: &Side,
    ) -> Result<Vec<TableName>> {
        let (store, schema) = (&source.connection_name, source.schema());
        let mut all = catalog.tables(schema.as_deref()).await?;
        all.retain(|name| !name.table.starts_with(DRAFT));
        let place = match &schema {
            Some(schema) => format!("schema {schema} of store '{store}'"),
            None => format!("the default schema of store '{store}'"),
        };
        let wanted = match &self.tables {
            None if all.is_empty() => {
                return Err(ErrorKind::InvalidInput
                    .because(format!("{place} does not exist, or has no tables")));
            }
            None => return Ok(all),
            Some(none) if none.is_empty() => {
                return Err(ErrorKind::InvalidInput
                    .because("Tables names no table")
                    .and("Leave it out to copy all"));
            }
            Some(wanted) => wanted,
        };
        let names: Vec<_> = all.iter().map(|name| name.table.as_str()).collect();
        let mut tables = Vec::new();
        for name in wanted {
            let index = columns::find(&names, name).ok_or_else(|| {
                ErrorKind::InvalidInput
                    .because(format!("Tables: {name} is not one table of {place}"))
            })?;
            if !tables.contains(&all[index]) {
                tables.push(all[index].clone());
            }
        }
        Ok(tables)
    }
}

/// One note, so that hundreds of routines do not crowd out those about tables.
fn not_carried(things: BTreeSet<String>) -> Option<String> {
    let list = Vec::from_iter(things).join(", ");
    (!list.is_empty()).then(|| format!("Not carried: {list}."))
}

impl Side {
    fn schema(&self) -> Option<String> {
        given(self.schema_name.clone())
    }
}
