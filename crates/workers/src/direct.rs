//! Running an activity with no orchestrator.

use std::sync::Arc;

use activities::{Activity, Supervisor, Task};
use async_trait::async_trait;
use serde_json::Value;
use stores::{Progress, Result, Stores};
use tracing::{Instrument, info_span};

use crate::Shutdown;
use crate::gate::Gate;

/// Runs an activity until it ends or a stop is asked for. A commit under way is let through.
pub async fn call(
    activity: &Activity,
    input: Value,
    stores: Arc<Stores>,
    progress: Arc<Progress>,
    shutdown: &Shutdown,
) -> Result<Value> {
    let gate = Arc::new(Gate::default());
    let task =
        Task { stores, progress, supervisor: Some(gate.clone()), max_output_bytes: usize::MAX };
    let span = info_span!("task", activity = activity.name);
    let running = span.in_scope(|| activity.run(task, input)).instrument(span);
    let interruption = async {
        shutdown.requested().await;
        gate.interrupt().await
    };
    tokio::select! {
        biased;
        outcome = running => outcome,
        error = interruption => Err(error),
    }
}

#[async_trait]
impl Supervisor for Gate {
    fn earlier_note(&self) -> Option<&str> {
        None
    }

    async fn confirm(&self, _note: Option<String>) -> Result<()> {
        self.commit()
    }
}
