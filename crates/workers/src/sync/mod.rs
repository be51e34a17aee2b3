//! Store sync: receiving the central stores, checking stores on request, and reporting on them.

mod central;
mod pace;
mod status;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use protocol::{
    CentralStore, Client, GetStoreCheckRequests, LocalStore, PostStoreStatus, StoreCheckRequest,
    StoreStatusExtension, SyncStores,
};
use sha2::{Digest, Sha256};
use stores::Driver;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::info;

use self::pace::Pace;
pub(crate) use self::pace::{UNKNOWN_CALL, UNKNOWN_CALL_PAUSE};
use crate::Roster;
use crate::health::{Health, Monitor};

const STATUS_PERIOD: Duration = Duration::from_secs(60);
/// Lets the first checks of many stores share one report.
const STATUS_PAUSE: Duration = Duration::from_millis(200);

/// What store sync works with.
pub(crate) struct StoreSync {
    pub(crate) client: Client,
    pub(crate) environment: String,
    pub(crate) drivers: &'static [Driver],
    pub(crate) file_roots: Vec<PathBuf>,
    pub(crate) data_folder: PathBuf,
    pub(crate) local: Vec<Arc<Monitor>>,
    pub(crate) roster: Arc<Roster>,
    pub(crate) health: Arc<Health>,
}

/// A central store as this worker holds it.
#[derive(Clone)]
struct Received {
    definition: CentralStore,
    /// Nothing while a local store has its name.
    monitor: Option<Arc<Monitor>>,
}

/// Nothing until the orchestrator has answered a sync.
type Central = watch::Sender<Option<Vec<Received>>>;
/// See [`StoreStatusExtension::checks_done`].
type ChecksDone = watch::Sender<Option<String>>;

impl StoreSync {
    /// Never returns.
    pub(crate) async fn run(self) {
        let (central, checks_done) = (Central::default(), ChecksDone::default());
        let other_calls = async {
            // An orchestrator that does not know the first call is spared the other two.
            drop(central.subscribe().wait_for(Option::is_some).await);
            tokio::join!(self.check(&central, &checks_done), self.report(&central, &checks_done));
        };
        tokio::join!(self.receive(&central), other_calls);
    }

    async fn receive(&self, central: &Central) {
        let mut request = self.first_request();
        let mut pace = Pace::new("receiving central stores");
        loop {
            self.roster.attempt_begins();
            let mut has_news = false;
            match pace.call(&self.client, &request).await {
                Some(reply) => {
                    let before = central.borrow().clone().unwrap_or_default();
                    let now = match reply.states_stores {
                        Some(stores) => self.adopt(stores, &before),
                        None => before,
                    };
                    central.send_replace(Some(now));
                    self.roster.set_awaited(false);
                    self.health.news.notify_one();
                    let known = &mut request.states_stores_version_token;
                    has_news = advance(known, reply.states_stores_version_token);
                }
                None if pace.is_unknown_call() => self.roster.set_awaited(false),
                None => self.roster.attempt_failed(),
            }
            let may_hurry = !pace.is_unknown_call();
            tokio::select! {
                () = pace.pause(has_news) => {}
                () = self.roster.wanted.notified(), if may_hurry => {}
            }
        }
    }

    fn first_request(&self) -> SyncStores {
        let local_stores = Vec::from_iter(self.local.iter().map(|monitor| LocalStore {
            name: monitor.store.name.clone(),
            kind: Some(monitor.store.kind.clone()),
            enable_health_check: Some(monitor.store.health_check),
            health_check_delay_seconds: monitor.store.health_check_delay,
        }));
        let digest = Sha256::digest(serde_json::json!(local_stores).to_string());
        SyncStores {
            worker_service_environment_name: self.environment.clone(),
            states_stores_version_token: None,
            local_stores_version_token: Some(hex::encode(digest)),
            local_stores,
        }
    }

    /// Puts a new list to use. A store that is as it was keeps its connections and its health.
    fn adopt(&self, stores: Vec<CentralStore>, before: &[Received]) -> Vec<Received> {
        let receive = |definition: CentralStore| {
            let kept = before.iter().find(|old| old.definition == definition);
            kept.cloned().unwrap_or_else(|| self.open(definition))
        };
        let now = Vec::from_iter(stores.into_iter().map(receive));
        for old in
            before.iter().filter(|old| now.iter().all(|new| new.definition != old.definition))
        {
            old.monitor.iter().for_each(|monitor| self.health.remove(monitor));
            let store = old.definition.name.as_str();
            if !now.iter().any(|new| same_name(&new.definition.name, store)) {
                info!(store, "the central store is gone");
            }
        }
        let in_use = self.local.iter().chain(now.iter().flat_map(|received| &received.monitor));
        self.roster.replace(in_use.map(|monitor| monitor.store.clone()).collect());
        now
    }

    fn open(&self, definition: CentralStore) -> Received {
        let store = definition.name.as_str();
        if self.local.iter().any(|local| same_name(&local.store.name, store)) {
            info!(store, "the central store is disabled, as a local one has its name");
            return Received { definition, monitor: None };
        }
        info!(store, "received a central store");
        let opened = central::open(&definition, self.drivers, &self.file_roots, &self.data_folder);
        Received { definition, monitor: Some(self.health.add(opened)) }
    }

    async fn check(&self, central: &Central, checks_done: &ChecksDone) {
        let environment_name = self.environment.clone();
        let mut request = GetStoreCheckRequests { environment_name, continuation_token: None };
        let mut pace = Pace::new("receiving requests to check stores");
        loop {
            let reply = pace.call(&self.client, &request).await.unwrap_or_default();
            let received = central.borrow().clone().into_iter().flatten();
            let received = Vec::from_iter(received.filter_map(|received| received.monitor));
            let due = requested(&received, &reply.states_store_update_requests)
                .chain(requested(&self.local, &reply.worker_store_update_requests));
            let checked = join_all(due.map(|monitor| monitor.check())).await;
            let has_news = advance(&mut request.continuation_token, reply.continuation_token);
            if has_news || !checked.is_empty() {
                checks_done.send_replace(request.continuation_token.clone());
                self.health.news.notify_one();
            }
            pace.pause(has_news).await;
        }
    }

    async fn report(&self, central: &Central, checks_done: &ChecksDone) {
        let mut pace = Pace::new("reporting on stores");
        loop {
            // Read first, so that the statuses are no older than it says.
            let checks_done = checks_done.borrow().clone();
            let post = PostStoreStatus {
                environment_name: self.environment.clone(),
                states_store_status: Vec::from_iter(
                    central.borrow().iter().flatten().filter_map(status::of_central),
                ),
                local_store_status: Vec::from_iter(
                    self.local.iter().filter_map(|monitor| status::of(monitor)),
                ),
                transload: Some(StoreStatusExtension { checks_done }),
            };
            let arrived = pace.call(&self.client, &post).await.is_some();
            pace.pause(arrived).await;
            if arrived {
                sleep(STATUS_PAUSE).await;
                let _ = timeout(STATUS_PERIOD, self.health.news.notified()).await;
            }
        }
    }
}

/// Takes a reply's token if it has one, and tells whether it is new.
fn advance(known: &mut Option<String>, given: Option<String>) -> bool {
    let is_new = given.is_some() && given != *known;
    if is_new {
        *known = given;
    }
    is_new
}

fn requested<'a>(
    monitors: &'a [Arc<Monitor>],
    requests: &'a [StoreCheckRequest],
) -> impl Iterator<Item = &'a Arc<Monitor>> {
    monitors.iter().filter(|monitor| {
        requests.iter().any(|request| same_name(&request.store_name, &monitor.store.name))
    })
}

fn same_name(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}
