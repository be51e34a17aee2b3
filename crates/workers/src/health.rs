//! The health of the stores, checked in the background so that a probe never waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Map, Value, json};
use stores::{ErrorKind, NamedStore, Result, Stores};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

/// What a check may take once it is connected.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// A store may be set to connect without a limit, and must still be seen to be down.
const LONGEST_CHECK: Duration = Duration::from_secs(120);
const PAUSE_WHEN_UP: Duration = Duration::from_secs(5);
const PAUSE_WHEN_DOWN: Duration = Duration::from_secs(2);

/// Checks one store, for a bounded time. The error may name hosts and users.
pub async fn check_store(store: &NamedStore) -> Result<()> {
    let limit = LONGEST_CHECK.min(store.store.connect_limit() + ANSWER_TIME);
    timeout(limit, store.store.check()).await.unwrap_or_else(|_| {
        let cause = format!("no answer within {} s", limit.as_secs());
        Err(ErrorKind::ConnectionFailed.because(cause))
    })
}

/// The last known state of every store that has `HealthCheck` on.
pub(crate) struct Health(Vec<Entry>);

struct Entry {
    store: NamedStore,
    /// False until a check has succeeded.
    up: AtomicBool,
}

impl Health {
    pub(crate) fn new(stores: &Stores) -> Arc<Self> {
        let checked = stores.iter().filter(|store| store.health_check);
        let entry = |store: &NamedStore| Entry { store: store.clone(), up: AtomicBool::new(false) };
        Arc::new(Self(checked.map(entry).collect()))
    }

    /// Keeps checking each store at its own pace.
    pub(crate) async fn watch(self: Arc<Self>) {
        join_all(self.0.iter().map(Entry::watch)).await;
    }

    /// Whether every store is up, and the body of `/health`. Causes go to the log only.
    pub(crate) fn report(&self) -> (bool, Value) {
        let status = |up| if up { "Healthy" } else { "Unhealthy" };
        let mut healthy = true;
        let mut entries = Map::new();
        for Entry { store, up } in &self.0 {
            let up = up.load(Relaxed);
            healthy &= up;
            entries.insert(store.name.clone(), json!({ "status": status(up) }));
        }
        (healthy, json!({ "status": status(healthy), "entries": entries }))
    }
}

impl Entry {
    async fn watch(&self) {
        let store = self.store.name.as_str();
        let mut was_up = None;
        loop {
            let outcome = check_store(&self.store).await;
            let up = outcome.is_ok();
            self.up.store(up, Relaxed);
            if was_up.replace(up) != Some(up) {
                match outcome {
                    Ok(()) => info!(store, "the store is up"),
                    Err(error) => warn!(store, "the store is down: {error}"),
                }
            }
            sleep(if up { PAUSE_WHEN_UP } else { PAUSE_WHEN_DOWN }).await;
        }
    }
}
