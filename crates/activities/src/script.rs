//! Running SQL for its effect.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use stores::{Answer, Query, Result};

use crate::Task;

pub(crate) async fn run(
    task: &Task,
    store: &str,
    script: &Query,
    lock_timeout: Duration,
) -> Result<()> {
    run_announced(task, store, script, lock_timeout, &mut None).await
}

/// Takes the note just before the script's first commit, and leaves it with the orchestrator.
pub(crate) async fn run_announced(
    task: &Task,
    store: &str,
    script: &Query,
    lock_timeout: Duration,
    note: &mut Option<String>,
) -> Result<()> {
    let session = task.stores.database(store)?.connect().await?;
    session.run(script, lock_timeout, &mut Unheard { task, note }).await
}

/// Wants no rows.
struct Unheard<'a> {
    task: &'a Task,
    note: &'a mut Option<String>,
}

#[async_trait]
impl Answer for Unheard<'_> {
    fn wants_result(&self) -> bool {
        false
    }

    fn start(&mut self, _: Vec<String>) -> Result<()> {
        Ok(())
    }

    fn admit(&mut self, _: usize) -> Result<bool> {
        Ok(false)
    }

    fn push(&mut self, _: Vec<Value>) -> Result<()> {
        Ok(())
    }

    fn clear(&mut self) {}

    async fn allow_commit(&mut self) -> Result<()> {
        match self.note.take() {
            Some(note) => self.task.supervisor.confirm(Some(note)).await,
            None => self.task.supervisor.check().await,
        }
    }
}
