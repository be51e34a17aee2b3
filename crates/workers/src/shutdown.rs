//! The two steps of stopping.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// A request to stop: first in good order, then at once. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    requested: CancellationToken,
    urgent: CancellationToken,
}

impl Shutdown {
    /// Is requested by the first SIGTERM or SIGINT, and made urgent by the second.
    pub fn on_signals() -> io::Result<Self> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let shutdown = Self::default();
        let steps = [shutdown.requested.clone(), shutdown.urgent.clone()];
        tokio::spawn(async move {
            for step in steps {
                tokio::select! {
                    _ = terminate.recv() => step.cancel(),
                    _ = interrupt.recv() => step.cancel(),
                }
            }
        });
        Ok(shutdown)
    }

    /// Asks to stop without draining.
    pub fn now(&self) {
        self.requested.cancel();
        self.urgent.cancel();
    }

    /// Completes once a stop has been asked for.
    pub async fn requested(&self) {
        self.requested.cancelled().await;
    }

    /// A token that is cancelled once a stop has been asked for.
    pub fn token(&self) -> CancellationToken {
        self.requested.child_token()
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.requested.is_cancelled()
    }

    pub(crate) async fn urgent(&self) {
        self.urgent.cancelled().await;
    }

    /// Runs `work` until a stop is asked for. After that it is not even begun.
    pub(crate) async fn unless_requested<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.requested() => None,
            done = work => Some(done),
        }
    }
}
