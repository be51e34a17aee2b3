//! The two steps of stopping.

use std::{fs, io};

use futures_util::future::select_all;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// A request to stop: first in good order, then at once. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    requested: CancellationToken,
    urgent: CancellationToken,
}

impl Shutdown {
    /// Is requested by the first SIGTERM, SIGINT or SIGHUP, and made urgent by the second.
    /// A SIGHUP that is ignored, as under `nohup`, stays so.
    pub fn on_signals() -> io::Result<Self> {
        let mut signals = vec![signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        if is_ignored(SignalKind::hangup()) == Some(false) {
            signals.push(signal(SignalKind::hangup())?);
        }
        let shutdown = Self::default();
        let steps = [shutdown.requested.clone(), shutdown.urgent.clone()];
        tokio::spawn(async move {
            for step in steps {
                select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
                step.cancel();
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

/// Asking the system takes unsafe code, so this is known only where `/proc` tells.
fn is_ignored(signal: SignalKind) -> Option<bool> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let mask = u128::from_str_radix(mask.trim(), 16).ok()?;
    Some(mask & (1 << (signal.as_raw_value() - 1)) != 0)
}
