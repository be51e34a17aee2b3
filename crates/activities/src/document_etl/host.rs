//! The lookups of scripts, which block their threads while the task answers them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use scripts::{Host, HostFailed, Loaded};
use stores::documents::{Found, Lookups};
use stores::{Error, ErrorKind, Result};
use tokio::sync::{mpsc, oneshot};

use super::ledger::digest;

/// What one thread keeps of the documents that it has loaded.
const CACHE_BYTES: usize = 16 << 20;
const CACHE_ENTRY_BYTES: usize = 200;

pub(super) enum Request {
    Load(Vec<String>, oneshot::Sender<Result<Vec<Option<Found>>>>),
    Attachment(String, String, oneshot::Sender<Result<Option<Bytes>>>),
}

/// Answers until the last thread has ended.
pub(super) async fn answer(lookups: &dyn Lookups, mut requests: mpsc::UnboundedReceiver<Request>) {
    let requests = stream::poll_fn(|context| requests.poll_recv(context));
    let answer = |request| async move {
        match request {
            Request::Load(ids, to) => drop(to.send(lookups.load(&ids).await)),
            Request::Attachment(id, name, to) => {
                drop(to.send(lookups.attachment(&id, &name).await))
            }
        }
    };
    requests.for_each_concurrent(None, answer).await;
}

/// What the lookups for the current document came to.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) loaded: Vec<(String, Option<u64>)>,
    pub(super) failure: Option<Error>,
}

pub(super) struct ThreadHost {
    requests: mpsc::UnboundedSender<Request>,
    trace: Rc<RefCell<Trace>>,
    cache: HashMap<String, Option<(Loaded, u64)>>,
    cached_bytes: usize,
}

impl ThreadHost {
    pub(super) fn new(requests: mpsc::UnboundedSender<Request>, trace: Rc<RefCell<Trace>>) -> Self {
        Self { requests, trace, cache: HashMap::new(), cached_bytes: 0 }
    }

    fn ask<T>(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<T>>) -> Request,
    ) -> Result<T, HostFailed> {
        let (sender, answer) = oneshot::channel();
        let _ = self.requests.send(request(sender));
        let ended = |_| Err(ErrorKind::Interrupted.because("the task has ended"));
        answer
            .blocking_recv()
            .unwrap_or_else(ended)
            .map_err(|error| HostFailed(self.trace.borrow_mut().failure.insert(error).to_string()))
    }
}

impl Host for ThreadHost {
    fn load(&mut self, ids: &[String]) -> Result<Vec<Option<Loaded>>, HostFailed> {
        if self.cached_bytes > CACHE_BYTES {
            self.cache.clear();
            self.cached_bytes = 0;
        }
        let missing: Vec<_> =
            ids.iter().filter(|id| !self.cache.contains_key(*id)).cloned().collect();
        if !missing.is_empty() {
            let found = self.ask(|answer| Request::Load(missing.clone(), answer))?;
            for (asked, found) in missing.into_iter().zip(found) {
                self.cached_bytes += CACHE_ENTRY_BYTES + asked.len();
                let found = found.map(|Found { id, json }| {
                    self.cached_bytes += json.len();
                    let digest = digest(&json);
                    (Loaded { id, json: json.into() }, digest)
                });
                self.cache.insert(asked, found);
            }
        }
        let mut trace = self.trace.borrow_mut();
        let answer = |id: &String| {
            let found = self.cache.get(id).and_then(Option::as_ref);
            trace.loaded.push((id.clone(), found.map(|(_, digest)| *digest)));
            found.map(|(loaded, _)| loaded.clone())
        };
        Ok(ids.iter().map(answer).collect())
    }

    fn attachment(&mut self, id: &str, name: &str) -> Result<Option<Bytes>, HostFailed> {
        self.ask(|answer| Request::Attachment(id.to_owned(), name.to_owned(), answer))
    }
}
