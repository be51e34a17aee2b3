//! The workers that have said that they are stopping.

use std::collections::VecDeque;

use tokio::sync::watch;

/// An id is needed only until its worker's last poll has arrived.
const REMEMBERED: usize = 1_024;

/// Worker ids, the latest first.
#[derive(Default)]
pub(crate) struct Departures(watch::Sender<VecDeque<String>>);

impl Departures {
    pub(super) fn add(&self, worker_id: String) {
        self.0.send_modify(|ids| {
            ids.push_front(worker_id);
            ids.truncate(REMEMBERED);
        });
    }

    pub(super) fn has(&self, worker_id: &String) -> bool {
        self.0.borrow().contains(worker_id)
    }

    /// Completes once the worker is stopping.
    pub(super) async fn wait_for(&self, worker_id: &String) {
        // It fails only without a sender, which is `self`.
        drop(self.0.subscribe().wait_for(|ids| ids.contains(worker_id)).await);
    }
}
