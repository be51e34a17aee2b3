//! How long executions are kept, and the loop that removes what is not.

use std::time::Duration;

use crate::engine::Engine;

const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// Leaves the engine to other calls between two portions.
const BUSY_PAUSE: Duration = Duration::from_millis(10);

/// Which ended executions are kept. The default keeps all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retention {
    /// For how long after their end.
    pub days: Option<u32>,
    /// How many of each state machine: those that ended last.
    pub executions_per_machine: Option<u32>,
}

impl Retention {
    /// Sweeps for ever, which also completes the deletion of machines and activities.
    pub(crate) async fn enforce(self, engine: Engine) {
        let mut counted = String::new();
        loop {
            let (after, mut pause) = (counted.clone(), IDLE_PAUSE);
            // The engine logs a failure.
            if let Ok(swept) = engine.call(move |service| Ok(service.sweep(self, &after)?)).await {
                counted = swept.counted;
                if swept.unfinished {
                    pause = BUSY_PAUSE;
                }
            }
            tokio::time::sleep(pause).await;
        }
    }
}
