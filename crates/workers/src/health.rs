//! The health of the stores, checked in the background so that a probe never waits.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use protocol::ClientError;
use serde_json::{Map, Value, json};
use stores::{ErrorKind, NamedStore, Result};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use crate::queue::is_about_keys;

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

/// How the orchestrator last answered.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Contact {
    #[default]
    NotYetAnswered,
    Accepted,
    Unreachable,
    NoCredentials,
    SignatureRefused,
    Refused,
}

impl Contact {
    pub(crate) fn after(fault: Option<&ClientError>) -> Self {
        match fault {
            None => Self::Accepted,
            Some(ClientError::Transient(_)) => Self::Unreachable,
            Some(ClientError::NoKeys(_)) => Self::NoCredentials,
            Some(ClientError::Api(refusal)) if is_about_keys(&refusal.code) => {
                Self::SignatureRefused
            }
            Some(_) => Self::Refused,
        }
    }
}

/// The last known state of every store in use, and of the orchestrator.
#[derive(Default)]
pub(crate) struct Health {
    entries: Mutex<Vec<Entry>>,
    contact: Mutex<Contact>,
    /// Is notified when a store has gone up or down, or fails for another reason.
    pub(crate) news: Arc<Notify>,
}

struct Entry {
    monitor: Arc<Monitor>,
    _checks: Option<AbortOnDropHandle<()>>,
}

/// One store and its latest check.
pub(crate) struct Monitor {
    pub(crate) store: NamedStore,
    latest: Mutex<Option<Check>>,
    news: Arc<Notify>,
}

#[derive(Clone)]
pub(crate) struct Check {
    pub(crate) outcome: Result<()>,
    pub(crate) ended: Timestamp,
    pub(crate) last_success: Option<Timestamp>,
}

impl Health {
    /// Adds a store. With `HealthCheck` on, it is checked at its own pace until it is removed.
    pub(crate) fn add(&self, store: NamedStore) -> Arc<Monitor> {
        let monitor =
            Arc::new(Monitor { store, latest: Mutex::default(), news: self.news.clone() });
        let checks = monitor.store.health_check.then(|| tokio::spawn(monitor.clone().watch()));
        let entry = Entry { monitor: monitor.clone(), _checks: checks.map(AbortOnDropHandle::new) };
        locked(&self.entries).push(entry);
        monitor
    }

    pub(crate) fn remove(&self, monitor: &Arc<Monitor>) {
        locked(&self.entries).retain(|entry| !Arc::ptr_eq(&entry.monitor, monitor));
    }

    /// The name of each store with `HealthCheck`, and whether it is up.
    pub(crate) fn stores(&self) -> Vec<(String, bool)> {
        let entries = locked(&self.entries);
        let checked = entries.iter().map(|entry| &entry.monitor).filter(|m| m.store.health_check);
        let is_up = |monitor: &Monitor| monitor.latest().is_some_and(|check| check.outcome.is_ok());
        checked.map(|monitor| (monitor.store.name.clone(), is_up(monitor))).collect()
    }

    /// The stores with `HealthCheck` whose latest check failed.
    pub(crate) fn down_stores(&self) -> Vec<String> {
        let entries = locked(&self.entries);
        let checked = entries.iter().map(|entry| &entry.monitor).filter(|m| m.store.health_check);
        let down = checked.filter(|monitor| monitor.latest().is_some_and(|c| c.outcome.is_err()));
        down.map(|monitor| monitor.store.name.clone()).collect()
    }

    pub(crate) fn contact(&self) -> Contact {
        *locked(&self.contact)
    }

    pub(crate) fn set_contact(&self, contact: Contact) {
        *locked(&self.contact) = contact;
    }

    /// Whether every store with `HealthCheck` is up, and the body of `/health`. It holds no cause.
    ///
    /// The orchestrator has no say in the verdict, since restarting a worker does not bring it back.
    pub(crate) fn report(&self) -> (bool, Value) {
        let status = |up| if up { "Healthy" } else { "Unhealthy" };
        let mut healthy = true;
        let mut entries = Map::new();
        for (store, up) in self.stores() {
            healthy &= up;
            entries.insert(store, json!({ "status": status(up) }));
        }
        let down = |reason| json!({ "status": status(false), "reason": reason });
        let orchestrator = match self.contact() {
            Contact::Accepted => json!({ "status": status(true) }),
            Contact::NotYetAnswered => down("NotYetAnswered"),
            Contact::Unreachable => down("Unreachable"),
            Contact::SignatureRefused => down("SignatureRefused"),
            Contact::NoCredentials => down("NoCredentials"),
            Contact::Refused => down("Refused"),
        };
        let body =
            json!({ "status": status(healthy), "entries": entries, "orchestrator": orchestrator });
        (healthy, body)
    }
}

impl Monitor {
    pub(crate) fn latest(&self) -> Option<Check> {
        locked(&self.latest).clone()
    }

    /// Checks the store now, and tells whether it is up.
    pub(crate) async fn check(&self) -> bool {
        let outcome = check_store(&self.store).await;
        let (up, ended) = (outcome.is_ok(), Timestamp::now());
        let mut latest = locked(&self.latest);
        let before = latest.take();
        if before.as_ref().is_none_or(|before| before.outcome.is_ok() != up) {
            let store = self.store.name.as_str();
            match &outcome {
                Ok(()) => info!(store, "the store is up"),
                Err(error) => warn!(store, "the store is down: {error}"),
            }
        }
        if before.as_ref().is_none_or(|before| before.outcome != outcome) {
            self.news.notify_one();
        }
        let last_success = up.then_some(ended).or(before.and_then(|before| before.last_success));
        *latest = Some(Check { outcome, ended, last_success });
        up
    }

    async fn watch(self: Arc<Self>) {
        loop {
            let usual = if self.check().await { PAUSE_WHEN_UP } else { PAUSE_WHEN_DOWN };
            let given = self.store.health_check_delay.filter(|&seconds| seconds > 0);
            sleep(given.map_or(usual, |seconds| Duration::from_secs(seconds.into()))).await;
        }
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
