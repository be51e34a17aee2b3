//! Serving a set of activities until a stop, and draining.

use std::sync::Arc;

use activities::Failure;
use futures_util::future::join_all;
use protocol::{Client, ClientError, EndPolls};
use settings::StepFunctionsSettings;
use stores::Progress;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::backoff::Backoff;
use crate::{Queue, Roster, Shutdown};

/// Few, because another orchestrator may refuse the operation with a server error.
const END_POLLS_ATTEMPTS: usize = 3;

/// Is told of each task. A task is known by its `Progress`.
pub trait Observer: Send + Sync {
    /// A task begins. The name is its state's, or else its activity's.
    fn started(&self, activity: &'static str, name: &str, progress: &Arc<Progress>);

    /// A task has ended, and is about to be reported.
    fn ended(&self, progress: &Arc<Progress>, failure: Option<&Failure>);

    /// The orchestrator was asked to register an activity, as it is after every failed poll.
    fn registered(&self, _fault: Option<&ClientError>) {}
}

/// Takes tasks from one orchestrator.
pub struct Worker {
    /// The orchestrator.
    pub client: Client,
    /// The stores that tasks may name.
    pub stores: Arc<Roster>,
    /// The slots, delays and error names. The address and keys are the client's business.
    pub settings: StepFunctionsSettings,
    /// Who shows progress.
    pub observer: Option<Arc<dyn Observer>>,
}

/// A worker at work.
pub(crate) struct Shift {
    pub(crate) worker: Worker,
    pub(crate) shutdown: Shutdown,
    /// Tasks that are still running must now stop.
    pub(crate) drain_over: CancellationToken,
    /// Marks the polls of this shift. Names do not: two daemons on a host share them.
    pub(crate) id: String,
}

impl Worker {
    /// Serves the queues until the shutdown. When it returns, every task that it took has ended,
    /// and the queries of those that were cut short have been cancelled.
    pub async fn run(self, queues: &[Queue], shutdown: &Shutdown) {
        self.run_as(uuid::Uuid::new_v4().to_string(), queues, shutdown).await;
    }

    pub(crate) async fn run_as(self, id: String, queues: &[Queue], shutdown: &Shutdown) {
        let shift = Shift {
            worker: self,
            shutdown: shutdown.clone(),
            drain_over: CancellationToken::new(),
            id,
        };
        tokio::select! {
            biased;
            _ = async { tokio::join!(shift.drain(), shift.end_polls()) } => {}
            _ = join_all(queues.iter().map(|queue| queue.serve(&shift))) => {}
        }
        shift.worker.stores.close().await;
    }
}

impl Shift {
    /// At a stop, asks the orchestrator to answer the open polls, so that they need not be waited out.
    async fn end_polls(&self) {
        self.shutdown.requested().await;
        let request = EndPolls { worker_id: self.id.clone() };
        let mut backoff = Backoff::brief();
        for _ in 0..END_POLLS_ATTEMPTS {
            match self.worker.client.call(&request).await {
                Ok(_) => return,
                Err(ClientError::Transient(_)) => backoff.pause().await,
                Err(_) => break,
            }
        }
        info!("waiting for open polls, which may still bring a task, for up to a minute");
    }

    /// Times the drain, and never completes.
    async fn drain(&self) {
        self.shutdown.requested().await;
        let drain_time = self.worker.settings.drain_time;
        info!("stopping: running tasks have {drain_time:?} to end, or until a second signal");
        tokio::select! {
            () = sleep(drain_time) => {}
            () = self.shutdown.urgent() => {}
        }
        self.drain_over.cancel();
        std::future::pending().await
    }
}
