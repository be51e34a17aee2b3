//! A step of SQL.

use stores::Result;

use super::plan::{Options, SqlStep};
use crate::{Task, script};

pub(super) async fn run(task: &Task, options: Options, step: &SqlStep) -> Result<()> {
    let ran = script::run(task, &step.store, &step.script, options.lock_timeout).await;
    ran.map_err(|error| error.at(format_args!("{} on store '{}'", step.label, step.store)))
}
