//! The stores that tasks get. Store sync replaces them while the worker runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use stores::Stores;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::warn;

/// How long a task waits for an orchestrator that holds the first sync.
const FIRST_SYNC_WAIT: Duration = Duration::from_secs(10);
const RETIREMENT_PAUSE: Duration = Duration::from_millis(500);

/// The stores of the moment. A task keeps those that it started with.
pub struct Roster {
    current: Mutex<Arc<Stores>>,
    first_sync: watch::Sender<FirstSync>,
    /// A task is waiting for the first sync, so the orchestrator is there: try it now.
    pub(crate) wanted: Notify,
    retiring: TaskTracker,
    closing: CancellationToken,
}

#[derive(Clone, Copy, Default)]
struct FirstSync {
    awaited: bool,
    attempts_begun: u64,
    attempts_failed: u64,
}

impl Roster {
    /// Starts with the local stores.
    pub fn new(stores: Arc<Stores>) -> Arc<Self> {
        Arc::new(Self {
            current: Mutex::new(stores),
            first_sync: watch::Sender::default(),
            wanted: Notify::new(),
            retiring: TaskTracker::new(),
            closing: CancellationToken::new(),
        })
    }

    /// The stores for a new task. Before the first sync, waits until one more attempt has been made.
    pub(crate) async fn for_task(&self) -> Arc<Stores> {
        let before = *self.first_sync.borrow();
        if before.awaited {
            self.wanted.notify_one();
            let tried =
                |now: &FirstSync| !now.awaited || now.attempts_failed > before.attempts_begun;
            let mut attempts = self.first_sync.subscribe();
            if timeout(FIRST_SYNC_WAIT, attempts.wait_for(tried)).await.is_err() {
                warn!("the central stores have not arrived, so tasks go ahead without them");
                self.set_awaited(false);
            }
        }
        self.current().clone()
    }

    /// Whether tasks should wait for the first sync.
    pub(crate) fn set_awaited(&self, awaited: bool) {
        self.first_sync.send_modify(|sync| sync.awaited = awaited);
    }

    pub(crate) fn attempt_begins(&self) {
        self.first_sync.send_modify(|sync| sync.attempts_begun += 1);
    }

    pub(crate) fn attempt_failed(&self) {
        self.first_sync.send_modify(|sync| sync.attempts_failed = sync.attempts_begun);
    }

    /// Stores that are left out let go of their connections after the last task that has them.
    pub(crate) fn replace(&self, stores: Stores) {
        let old = std::mem::replace(&mut *self.current(), Arc::new(stores));
        let closing = self.closing.clone();
        self.retiring.spawn(async move {
            while Arc::strong_count(&old) > 1 && !closing.is_cancelled() {
                closing.run_until_cancelled(sleep(RETIREMENT_PAUSE)).await;
            }
            old.close().await;
        });
    }

    /// As [`Stores::close`], for the replaced stores too.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        self.retiring.close();
        let current = self.current().clone();
        tokio::join!(current.close(), self.retiring.wait());
    }

    fn current(&self) -> MutexGuard<'_, Arc<Stores>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
