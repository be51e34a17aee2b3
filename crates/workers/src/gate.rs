//! Deciding between a commit and an interruption, so that an interrupted task has changed nothing.

use std::sync::OnceLock;
use std::time::Duration;

use stores::{Error, ErrorKind, Result};
use tracing::info;

/// How long a commit that is under way may hold up a stop.
const COMMIT_GRACE: Duration = Duration::from_secs(30);

/// Lets through whichever comes first.
#[derive(Default)]
pub(crate) struct Gate(OnceLock<First>);

enum First {
    Commit,
    Interruption,
}

impl Gate {
    /// Allows a commit, unless the task has been interrupted.
    pub(crate) fn commit(&self) -> Result<()> {
        self.0.get_or_init(|| First::Commit);
        self.require_uninterrupted()
    }

    /// Fails if the task has been interrupted, and decides nothing.
    pub(crate) fn require_uninterrupted(&self) -> Result<()> {
        match self.0.get() {
            None | Some(First::Commit) => Ok(()),
            Some(First::Interruption) => Err(stopped()),
        }
    }

    /// Completes when the task may be dropped: at once, unless its commit is under way.
    pub(crate) async fn interrupt(&self) -> Error {
        if let First::Interruption = self.0.get_or_init(|| First::Interruption) {
            return stopped();
        }
        info!("waiting for the commit that is under way");
        tokio::time::sleep(COMMIT_GRACE).await;
        ErrorKind::Interrupted.because(
            "stopped during a commit that did not end in time; \
             check the destination to see whether it took effect",
        )
    }
}

fn stopped() -> Error {
    ErrorKind::Interrupted
        .because("stopped before the task was done; nothing was committed, so it can be run again")
}
