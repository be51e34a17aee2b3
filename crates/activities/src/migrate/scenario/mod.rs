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
use crate::query::read_bytes;

const MAX_FILE_MEBIBYTES: usize = 4;

/// What a task's input says about a scenario.
pub(super) struct Request {
    pub(super) token: String,
    /// The scenario's connections, each with its store.
    pub(super) connections: BTreeMap<String, String>,
    pub(super) variables: BTreeMap<String, Value>,
}

impl Request {
    pub(super) async fn plan(self, stores: &Stores) -> Result<Plan> {
        for (name, store) in &self.connections {
            stores.database(store).map_err(|error| error.at(format_args!("Connections.{name}")))?;
        }
        let bytes =
            read_bytes(stores, &self.token.parse()?, MAX_FILE_MEBIBYTES, "a scenario").await?;
        off_thread(move || self.compile(&bytes).map_err(|error| error.at(&self.token))).await
    }

    fn compile(&self, bytes: &[u8]) -> Result<Plan> {
        let text = xml::decode(bytes)?;
        let file = xml::File::parse(&text)?;
        grammar::check(file.root())?;
        steps::plan(file.root(), self)
    }
}
