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
    let session = task.stores.database(store)?.connect().await?;
    session.run(script, lock_timeout, &mut Unheard(task)).await
}

/// Wants no rows.
struct Unheard<'a>(&'a Task);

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
        self.0.supervisor.check().await
    }
}
