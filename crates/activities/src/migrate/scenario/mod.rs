//! Toolsverse's XML scenarios, as plans.

mod grammar;
mod removals;
mod steps;
#[cfg(test)]
mod tests;
mod variables;
mod xml;

use std::collections::BTreeMap;

use serde_json::Value;
use stores::{Result, Stores, off_thread};

use super::plan::Plan;
use crate::bulk_insert::columns::same_name;
use crate::query::read_bytes;

const MAX_FILE_MEBIBYTES: usize = 4;

/// What a task's input says about a scenario.
pub(super) struct Request {
    pub(super) token: String,
    /// The scenario's connections, each with its store.
    pub(super) connections: BTreeMap<String, String>,
    pub(super) variables: BTreeMap<String, Value>,
    /// The databases behind the stores, by the stores' names in lower case. `plan` finds them out.
    pub(super) databases: BTreeMap<String, String>,
}

impl Request {
    pub(super) async fn plan(mut self, stores: &Stores) -> Result<Plan> {
        for (name, store) in &self.connections {
            let identity = async { stores.database(store)?.identity().await }.await;
            let identity =
                identity.map_err(|error| error.at(format_args!("Connections.{name}")))?;
            self.databases.extend(identity.map(|identity| (store.to_lowercase(), identity)));
        }
        let bytes =
            read_bytes(stores, &self.token.parse()?, MAX_FILE_MEBIBYTES, "a scenario").await?;
        off_thread(move || self.compile(&bytes).map_err(|error| error.at(&self.token))).await
    }

    /// Whether these stores are one, or are known to reach one database.
    fn is_one_database(&self, one: &str, other: &str) -> bool {
        let database = |store: &str| self.databases.get(&store.to_lowercase());
        same_name(one, other) || database(one).is_some_and(|one| Some(one) == database(other))
    }

    fn compile(&self, bytes: &[u8]) -> Result<Plan> {
        let text = xml::decode(bytes)?;
        let file = xml::File::parse(&text)?;
        grammar::check(file.root())?;
        steps::plan(file.root(), self)
    }
}
