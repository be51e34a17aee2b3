//! A store's health in the words of store sync.

use jiff::Timestamp;
use protocol::{StoreStatus, store_status};
use stores::Store;

use super::Received;
use crate::health::Monitor;

pub(super) fn of_central(received: &Received) -> Option<StoreStatus> {
    match &received.monitor {
        Some(monitor) => of(monitor),
        None => Some(unchecked(&received.definition.name, store_status::DISABLED, None)),
    }
}

/// Nothing while its first check is under way.
pub(super) fn of(monitor: &Monitor) -> Option<StoreStatus> {
    let name = &monitor.store.name;
    match (monitor.latest(), &monitor.store.store) {
        (Some(check), _) => Some(StoreStatus {
            name: name.clone(),
            status: if check.outcome.is_ok() { store_status::SUCCESS } else { store_status::ERROR }
                .to_owned(),
            last_update_date: Some(date(check.ended)),
            last_success_date: check.last_success.map(date),
            message: check.outcome.err().map(|error| error.to_string()),
        }),
        (None, Store::Unusable(error)) => {
            Some(unchecked(name, store_status::ERROR, Some(error.to_string())))
        }
        (None, _) if monitor.store.health_check => None,
        // The protocol has no status for "unknown".
        (None, _) => {
            let message = "not checked, as its HealthCheck is off".to_owned();
            Some(unchecked(name, store_status::SUCCESS, Some(message)))
        }
    }
}

fn unchecked(name: &str, status: &str, message: Option<String>) -> StoreStatus {
    StoreStatus {
        name: name.to_owned(),
        status: status.to_owned(),
        last_update_date: Some(date(Timestamp::now())),
        last_success_date: None,
        message,
    }
}

fn date(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string()
}
