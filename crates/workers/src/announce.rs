//! Telling the orchestrator that this daemon is there, how it is, and what its activities take.

use std::sync::Arc;
use std::time::Duration;

use protocol::{ActivityReference, AnnounceWorker, Client, ClientError, WorkerDescription};
use settings::StepFunctionsSettings;
use tokio::time::{Instant, sleep};
use tracing::debug;

use crate::Queue;
use crate::backoff::Backoff;
use crate::health::{Contact, Health};
use crate::queue::host_name;
use crate::sync::{UNKNOWN_CALL, UNKNOWN_CALL_PAUSE};

const PERIOD: Duration = Duration::from_secs(15);
const LOOK_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Announcer {
    client: Client,
    health: Arc<Health>,
    request: AnnounceWorker,
    references: Vec<ActivityReference>,
}

impl Announcer {
    pub(crate) fn new(
        client: Client,
        id: &str,
        settings: &StepFunctionsSettings,
        queues: &[Queue],
        health: Arc<Health>,
    ) -> Self {
        let reference = |Queue { name, activity }: &Queue| ActivityReference {
            name: name.clone(),
            summary: activity.summary.to_owned(),
            input: activity.input_schema.as_value().clone(),
            output: activity.output_schema.as_value().clone(),
        };
        let references = Vec::from_iter(queues.iter().map(reference));
        let worker = WorkerDescription {
            host: host_name(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            environment: settings.environment_name.clone(),
            activities: queues.iter().map(|queue| queue.name.clone()).collect(),
            slots: settings.max_concurrency.try_into().unwrap_or(u32::MAX),
            down_stores: Vec::new(),
        };
        let request =
            AnnounceWorker { worker_id: id.to_owned(), worker, references: references.clone() };
        Self { client, health, request, references }
    }

    /// Never returns. Tasks do not depend on it, so its faults are not worth a warning.
    pub(crate) async fn run(mut self) {
        let mut backoff = Backoff::up_to(PERIOD);
        loop {
            while self.health.contact() == Contact::NotYetAnswered {
                sleep(LOOK_PAUSE).await;
            }
            self.request.worker.down_stores = self.health.down_stores();
            match self.client.call(&self.request).await {
                Ok(reply) => {
                    let wanted = reply.wants_references.then(|| self.references.clone());
                    self.request.references = wanted.unwrap_or_default();
                    backoff = Backoff::up_to(PERIOD);
                    self.await_news().await;
                }
                Err(ClientError::Api(refusal)) if UNKNOWN_CALL.contains(&&*refusal.code) => {
                    sleep(UNKNOWN_CALL_PAUSE).await;
                }
                Err(fault) => {
                    debug!("the orchestrator did not take the daemon's announcement: {fault}");
                    backoff.pause().await;
                }
            }
        }
    }

    /// Completes when a store has gone up or down, or the next announcement is due anyway.
    async fn await_news(&self) {
        let due = Instant::now() + PERIOD;
        while Instant::now() < due && self.health.down_stores() == self.request.worker.down_stores {
            sleep(LOOK_PAUSE).await;
        }
    }
}
