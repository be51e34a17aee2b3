//! Operations on central stores: the three that beVault's workers call, and ours to manage them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Empty, EpochTime, Operation};

/// The statuses that workers give a store.
pub mod store_status {
    /// It can be used.
    pub const SUCCESS: &str = "Success";
    /// It cannot, and the message says why.
    pub const ERROR: &str = "Error";
    /// A local store of the same name is used in its place.
    pub const DISABLED: &str = "Disabled";
}

/// A store with its secrets. beVault States may leave out anything but the name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CentralStore {
    /// Unique, ignoring case.
    pub name: String,
    /// The store type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// An object, or from beVault States a string that holds one.
    #[serde(default)]
    pub config: Value,
    /// Whether workers keep checking it.
    pub enable_health_check: Option<bool>,
    /// The time between those checks.
    pub health_check_delay_seconds: Option<u32>,
}

impl fmt::Debug for CentralStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CentralStore").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A store of a worker's own settings. Its `Config` stays with the worker.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LocalStore {
    /// Its name.
    pub name: String,
    /// The store type.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Whether the worker keeps checking it.
    pub enable_health_check: Option<bool>,
    /// The time between those checks.
    pub health_check_delay_seconds: Option<u32>,
}

/// Waits until the central stores differ from those that the worker has.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SyncStores {
    /// The worker's environment.
    pub worker_service_environment_name: String,
    /// From the last reply.
    pub states_stores_version_token: Option<String>,
    /// Changes when `local_stores` does.
    pub local_stores_version_token: Option<String>,
    /// The worker's own stores.
    pub local_stores: Vec<LocalStore>,
}

impl Operation for SyncStores {
    const NAME: &'static str = "DfaktoStatesSyncStores";
    const LONG_POLL: bool = true;
    type Output = SyncStoresOutput;
}

/// The reply to [`SyncStores`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SyncStoresOutput {
    /// For the next call.
    pub states_stores_version_token: Option<String>,
    /// Every central store, or nothing when there is no change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states_stores: Option<Vec<CentralStore>>,
}

/// Waits until someone asks for a check.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct GetStoreCheckRequests {
    /// The worker's environment.
    pub environment_name: String,
    /// From the last reply.
    pub continuation_token: Option<String>,
}

impl Operation for GetStoreCheckRequests {
    const NAME: &'static str = "DfaktoStatesGetStoreForceCheckRequests";
    const LONG_POLL: bool = true;
    type Output = GetStoreCheckRequestsOutput;
}

/// The reply to [`GetStoreCheckRequests`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct GetStoreCheckRequestsOutput {
    /// For the next call.
    pub continuation_token: Option<String>,
    /// The central stores to check.
    pub states_store_update_requests: Vec<StoreCheckRequest>,
    /// The local stores to check.
    pub worker_store_update_requests: Vec<StoreCheckRequest>,
}

/// One store to check.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoreCheckRequest {
    /// Its name.
    pub store_name: String,
}

/// Tells how a worker's stores are.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PostStoreStatus {
    /// The worker's environment.
    pub environment_name: String,
    /// Of the central stores.
    pub states_store_status: Vec<StoreStatus>,
    /// Of the worker's own.
    pub local_store_status: Vec<StoreStatus>,
    /// Without it, the statuses count as the answer to every check asked for so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transload: Option<StoreStatusExtension>,
}

impl Operation for PostStoreStatus {
    const NAME: &'static str = "DfaktoStatesPostStoreStatus";
    type Output = Empty;
}

/// Tells a status that answers a check from one that only crossed the request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoreStatusExtension {
    /// The continuation token of the last reply whose checks have all ended.
    pub checks_done: Option<String>,
}

/// How one store is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoreStatus {
    /// Its name.
    pub name: String,
    /// One of [`store_status`].
    pub status: String,
    /// When the worker found so, as in `2026-01-31T07:00:00+00:00`.
    pub last_update_date: Option<String>,
    /// When a check last succeeded, in the same form.
    pub last_success_date: Option<String>,
    /// What is wrong.
    pub message: Option<String>,
}

/// Adds central stores or replaces them by name, all or none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PutStores {
    /// Each with a type, and an object as its `config`.
    pub stores: Vec<CentralStore>,
}

impl Operation for PutStores {
    const NAME: &'static str = "TransloadPutStores";
    type Output = PutStoresOutput;
}

/// The reply to [`PutStores`]: names, by what happened to them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PutStoresOutput {
    /// The new ones.
    pub added: Vec<String>,
    /// Those that were different.
    pub changed: Vec<String>,
    /// Those that were the same already.
    pub unchanged: Vec<String>,
}

/// Deletes central stores, all or none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DeleteStores {
    /// In any letter case.
    pub names: Vec<String>,
}

impl Operation for DeleteStores {
    const NAME: &'static str = "TransloadDeleteStores";
    type Output = Empty;
}

/// Asks all workers to check stores now. Their answers end [`EnvironmentStatus::pending`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckStores {
    /// Of central or local stores. None stands for all.
    pub names: Vec<String>,
}

impl Operation for CheckStores {
    const NAME: &'static str = "TransloadCheckStores";
    type Output = Empty;
}

/// Lists stores with their statuses, and without any value of their `Config`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ListStores {}

impl Operation for ListStores {
    const NAME: &'static str = "TransloadListStores";
    type Output = ListStoresOutput;
}

/// The reply to [`ListStores`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListStoresOutput {
    /// The central stores, by name.
    pub stores: Vec<ListedStore>,
    /// The stores that workers have reported as their own, by name.
    pub local_stores: Vec<ListedLocalStore>,
    /// Why this orchestrator cannot give the central stores to workers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_fault: Option<String>,
}

/// A central store without its `Config`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedStore {
    /// Its name.
    pub name: String,
    /// The store type.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether workers keep checking it.
    pub enable_health_check: bool,
    /// The time between those checks.
    pub health_check_delay_seconds: Option<u32>,
    /// When it last changed.
    pub update_date: EpochTime,
    /// One for each environment that has reported on any store.
    pub environments: Vec<EnvironmentStatus>,
}

/// A name under which workers have a store of their own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedLocalStore {
    /// The name.
    pub name: String,
    /// One for each environment that has it.
    pub environments: Vec<EnvironmentStatus>,
}

/// The latest word on a store from the workers of one environment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EnvironmentStatus {
    /// The environment.
    pub environment_name: String,
    /// One of [`store_status`], or nothing before the first report.
    pub status: Option<String>,
    /// What is wrong.
    pub message: Option<String>,
    /// When the worker found so.
    pub last_update_date: Option<EpochTime>,
    /// When a check last succeeded.
    pub last_success_date: Option<EpochTime>,
    /// Whether a first status or the answer to a check is still to come.
    pub pending: bool,
    /// Whether the reports have stopped, as they do when the workers have.
    pub silent: bool,
}
