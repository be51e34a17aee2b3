//! Work that must not hold up heartbeats.

use crate::{ErrorKind, Result};

/// Runs blocking or long work on the runtime's bounded pool of threads for that.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| ErrorKind::Unhandled.because(error.to_string()))?
}
