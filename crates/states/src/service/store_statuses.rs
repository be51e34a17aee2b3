//! What workers say of their stores, and asking them to look again.

use std::collections::{BTreeMap, HashMap, HashSet};

use asl::Millis;
use jiff::Timestamp;
use protocol::{
    Empty, EnvironmentStatus, GetStoreCheckRequestsOutput, ListStoresOutput, ListedLocalStore,
    ListedStore, PostStoreStatus, StoreCheckRequest, StoreStatus, store_status,
};
use serde_json::Value;

use super::{
    CallResult, Service,
    central_stores::{key_fault, no_such_store},
    epoch_time,
};
use crate::{
    secrets::{Cipher, masked},
    store::{StoreReport, folded},
};

const MINUTE: Millis = 60_000;
/// Workers report once a minute.
const SILENT_AFTER: Millis = 3 * MINUTE;
/// A store that an environment has left out of its reports for so long is no longer one of its own.
const DROPPED_AFTER: Millis = 10 * MINUTE;
const FORGOTTEN_AFTER: Millis = 7 * 24 * 60 * MINUTE;
const MAX_MESSAGE_CHARACTERS: usize = 2_000;

impl Service<'_> {
    pub(crate) fn record_store_statuses(
        &self,
        cipher: &Cipher,
        post: &PostStoreStatus,
    ) -> CallResult<Empty> {
        let central = self.opened_stores(cipher)?.into_iter();
        let configs: HashMap<_, _> =
            central.map(|store| (folded(&store.name), store.config)).collect();
        let answers = match &post.transload {
            Some(extension) => parse_stamp(extension.checks_done.as_deref()).unwrap_or(0),
            None => self.store.latest_store_check()?,
        };
        let report = |status: &StoreStatus, is_local, config: &Value| StoreReport {
            is_local,
            environment: post.environment_name.clone(),
            name: status.name.clone(),
            status: status.status.clone(),
            checked_at: parse_date(status.last_update_date.as_deref()),
            succeeded_at: parse_date(status.last_success_date.as_deref()),
            reported_at: self.now,
            answers,
            message: status.message.as_ref().map(|message| {
                masked(message, config).chars().take(MAX_MESSAGE_CHARACTERS).collect()
            }),
        };
        let mut local = HashSet::new();
        for status in &post.local_store_status {
            local.insert(folded(&status.name));
            self.store.set_store_report(&report(status, true, &Value::Null))?;
        }
        for status in &post.states_store_status {
            // The vendor's library keeps reporting deleted stores, and never says Disabled.
            let Some(config) = configs.get(&folded(&status.name)) else { continue };
            let mut report = report(status, false, config);
            if local.contains(&folded(&status.name)) {
                (report.status, report.message) = (store_status::DISABLED.to_owned(), None);
            }
            self.store.set_store_report(&report)?;
        }
        self.store.delete_store_reports_of(&post.environment_name, self.now - DROPPED_AFTER)?;
        self.store.delete_store_reports(self.now - FORGOTTEN_AFTER)?;
        Ok(Empty {})
    }

    /// No name stands for all.
    pub(crate) fn request_store_checks(&mut self, names: &[String]) -> CallResult<Empty> {
        let central = self.store.central_stores()?.into_iter().map(|store| store.name);
        let reported = self.store.store_reports()?.into_iter().map(|report| report.name);
        let mut stores: HashSet<_> = central.chain(reported).map(|name| folded(&name)).collect();
        if let Some(name) = names.iter().find(|name| !stores.contains(&folded(name))) {
            return Err(no_such_store(name));
        }
        if !names.is_empty() {
            stores = names.iter().map(|name| folded(name)).collect();
        }
        let stamp = self.now.max(self.store.latest_store_check()? + 1);
        self.store.delete_store_checks(self.now - FORGOTTEN_AFTER)?;
        for name in stores {
            self.store.set_store_check(&name, stamp)?;
        }
        self.announces_change = true;
        Ok(Empty {})
    }

    /// The checks asked for since the token, if any. A worker's first call always has an answer.
    pub(crate) fn store_checks_since(
        &self,
        environment: &str,
        token: Option<&str>,
    ) -> CallResult<Option<GetStoreCheckRequestsOutput>> {
        let (known, latest) = (parse_stamp(token), self.store.latest_store_check()?);
        if known == Some(latest) {
            return Ok(None);
        }
        // Someone may be waiting for a worker that has only just started.
        let since = known.unwrap_or(self.now - MINUTE);
        let checks = self.store.store_checks()?;
        let requests = |names: Vec<String>| {
            let is_due = |name: &String| checks.get(&folded(name)).is_some_and(|&at| at > since);
            let due = names.into_iter().filter(is_due);
            due.map(|store_name| StoreCheckRequest { store_name }).collect()
        };
        let central = self.store.central_stores()?.into_iter().map(|store| store.name);
        Ok(Some(GetStoreCheckRequestsOutput {
            continuation_token: Some(latest.to_string()),
            states_store_update_requests: requests(central.collect()),
            worker_store_update_requests: requests(self.store.local_store_names(environment)?),
        }))
    }

    pub(crate) fn list_stores(&self, cipher: &Cipher) -> CallResult<ListStoresOutput> {
        let checks = self.store.store_checks()?;
        let mut last_heard = BTreeMap::<String, Millis>::new();
        let mut central = HashMap::new();
        let mut local = BTreeMap::new();
        for report in self.store.store_reports()? {
            let heard = last_heard.entry(report.environment.clone()).or_default();
            *heard = report.reported_at.max(*heard);
            let name = folded(&report.name);
            let status = EnvironmentStatus {
                environment_name: report.environment.clone(),
                status: Some(report.status),
                message: report.message,
                last_update_date: report.checked_at.map(epoch_time),
                last_success_date: report.succeeded_at.map(epoch_time),
                pending: checks.get(&name).is_some_and(|&stamp| stamp > report.answers),
                silent: self.is_silent(report.reported_at),
            };
            if report.is_local {
                let unlisted = ListedLocalStore { name: report.name, environments: Vec::new() };
                local.entry(name).or_insert(unlisted).environments.push(status);
            } else {
                central.insert((name, report.environment), status);
            }
        }
        let mut output =
            ListStoresOutput { local_stores: local.into_values().collect(), ..Default::default() };
        for row in self.store.central_stores()? {
            if cipher.open(&row.name, &row.kind, &row.sealed_config).is_none() {
                output.key_fault.get_or_insert_with(|| key_fault(&row.name));
            }
            let status = |(environment, &heard): (&String, &Millis)| {
                let reported = central.remove(&(folded(&row.name), environment.clone()));
                reported.unwrap_or_else(|| EnvironmentStatus {
                    environment_name: environment.clone(),
                    pending: true,
                    silent: self.is_silent(heard),
                    ..Default::default()
                })
            };
            output.stores.push(ListedStore {
                environments: last_heard.iter().map(status).collect(),
                name: row.name,
                kind: row.kind,
                enable_health_check: row.health_check,
                health_check_delay_seconds: row.health_check_delay,
                update_date: epoch_time(row.updated_at),
            });
        }
        Ok(output)
    }

    fn is_silent(&self, last_heard: Millis) -> bool {
        last_heard < self.now - SILENT_AFTER
    }
}

fn parse_stamp(token: Option<&str>) -> Option<Millis> {
    token?.parse().ok()
}

fn parse_date(date: Option<&str>) -> Option<Millis> {
    date?.parse().ok().map(Timestamp::as_millisecond)
}
