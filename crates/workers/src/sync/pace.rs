//! Repeating one call of store sync without flooding the orchestrator or the log.

use std::time::Duration;

use protocol::{Client, ClientError, Operation, code};
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use crate::backoff::Backoff;

/// A long poll that ends sooner with nothing new was not held, and is not repeated at once.
const HELD_POLL: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The orchestrator may be upgraded while the worker runs.
pub(crate) const UNKNOWN_CALL_PAUSE: Duration = Duration::from_secs(15 * 60);
/// How AWS refuses an operation that it does not have.
pub(crate) const UNKNOWN_CALL: [&str; 3] =
    [code::UNKNOWN_OPERATION, "InvalidAction", "AccessDeniedException"];

pub(super) struct Pace {
    purpose: &'static str,
    backoff: Backoff,
    was_held: bool,
    /// What the log last said went wrong.
    fault: Option<String>,
}

impl Pace {
    pub(super) fn new(purpose: &'static str) -> Self {
        Self { purpose, backoff: Backoff::up_to(LONGEST_PAUSE), was_held: false, fault: None }
    }

    /// Makes one attempt. A fault, or its end, is logged when it is news.
    pub(super) async fn call<O: Operation>(
        &mut self,
        client: &Client,
        request: &O,
    ) -> Option<O::Output> {
        let start = Instant::now();
        let answer = client.call(request).await;
        self.was_held = O::LONG_POLL && start.elapsed() >= HELD_POLL;
        let fault = match &answer {
            Ok(_) => None,
            // Proxies end long polls with an error.
            Err(ClientError::Transient(_)) if self.was_held => return None,
            // A refusal's message may hold the time of the request.
            Err(ClientError::Api(refusal)) => Some(refusal.code.clone()),
            Err(other) => Some(other.to_string()),
        };
        if std::mem::replace(&mut self.fault, fault) != self.fault {
            let purpose = self.purpose;
            match &answer {
                Ok(_) => info!("{purpose} works now"),
                Err(_) if self.is_unknown_call() => {
                    info!("the orchestrator does not know {}; going on without {purpose}", O::NAME);
                }
                Err(fault) => warn!("{purpose} failed, and the stores stay as they are: {fault}"),
            }
        }
        answer.ok()
    }

    pub(super) fn is_unknown_call(&self) -> bool {
        self.fault.as_deref().is_some_and(|fault| UNKNOWN_CALL.contains(&fault))
    }

    /// Waits until the next attempt is due.
    pub(super) async fn pause(&mut self, made_progress: bool) {
        if self.is_unknown_call() {
            sleep(UNKNOWN_CALL_PAUSE).await;
        } else if made_progress || self.was_held {
            self.backoff = Backoff::up_to(LONGEST_PAUSE);
        } else {
            self.backoff.pause().await;
        }
    }
}
