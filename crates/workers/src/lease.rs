//! A worker's hold on a task: heartbeats, and the last check before a commit.

use std::sync::Arc;
use std::time::Duration;

use activities::Supervisor;
use async_trait::async_trait;
use protocol::{
    ApiError, Client, ClientError, HeartbeatExtension, SendTaskHeartbeat, TaskExtension,
};
use stores::{Error, ErrorKind, Progress, Result};
use tokio::time::{Instant, sleep, timeout};
use tracing::warn;

use crate::backoff::Backoff;
use crate::gate::Gate;
use crate::meter::Meter;

/// Shorter than the client's own limit, so that one stalled connection does not cost the task.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
/// Outlasts a restart of the orchestrator, without holding the destination's locks for ever.
const CONFIRM_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Lease {
    client: Client,
    token: String,
    extension: Option<TaskExtension>,
    progress: Arc<Progress>,
    pub(crate) gate: Gate,
}

impl Lease {
    pub(crate) fn new(
        client: Client,
        token: String,
        extension: Option<TaskExtension>,
        progress: Arc<Progress>,
    ) -> Self {
        Self { client, token, extension, progress, gate: Gate::default() }
    }

    pub(crate) fn token(&self) -> &str {
        &self.token
    }

    /// Sends heartbeats, and completes when the orchestrator has given the task up.
    pub(crate) async fn keep(&self, delay: Duration) -> Error {
        let mut meter = Meter::new(&self.progress, Instant::now());
        loop {
            sleep(delay).await;
            let progress = meter.read(Instant::now());
            let news = HeartbeatExtension { progress, ..HeartbeatExtension::default() };
            if let Err(refusal) = self.heartbeat(Some(news)).await {
                return given_up(&refusal);
            }
        }
    }

    /// Has the orchestrator say, within a bounded time, that the task is still ours.
    async fn renew(&self, news: Option<HeartbeatExtension>) -> Result<()> {
        let Ok(answer) = timeout(CONFIRM_TIME, self.heartbeat(news)).await else {
            return Err(ErrorKind::Interrupted.because(format!(
                "for {} s the orchestrator did not confirm that the task is still this worker's, \
                 so nothing was committed",
                CONFIRM_TIME.as_secs()
            )));
        };
        answer.map_err(|refusal| given_up(&refusal))
    }

    /// Repeats one heartbeat until it is accepted or the task is gone.
    async fn heartbeat(&self, news: Option<HeartbeatExtension>) -> Result<(), ApiError> {
        let request = SendTaskHeartbeat {
            task_token: self.token.clone(),
            transload: news.filter(|_| self.extension.is_some()),
        };
        let mut backoff = Backoff::brief();
        let mut warned = false;
        loop {
            let fault = match timeout(HEARTBEAT_TIMEOUT, self.client.call(&request)).await {
                Ok(Ok(_)) => return Ok(()),
                Ok(Err(ClientError::TaskGone(refusal))) => return Err(refusal),
                Ok(Err(error)) => error.to_string(),
                Err(_) => "no answer".to_owned(),
            };
            if !std::mem::replace(&mut warned, true) {
                warn!("a heartbeat failed and is being repeated: {fault}");
            }
            backoff.pause().await;
        }
    }
}

#[async_trait]
impl Supervisor for Lease {
    fn task_key(&self) -> Option<&str> {
        Some(&self.extension.as_ref()?.task_key)
    }

    fn earlier_note(&self) -> Option<&str> {
        self.extension.as_ref()?.note.as_deref()
    }

    async fn check(&self) -> Result<()> {
        self.renew(None).await?;
        self.gate.require_uninterrupted()
    }

    async fn confirm(&self, note: Option<String>) -> Result<()> {
        let news = HeartbeatExtension { unrepeatable: note.is_none(), note, progress: None };
        self.renew(Some(news)).await?;
        self.gate.commit()
    }
}

fn given_up(refusal: &ApiError) -> Error {
    ErrorKind::Interrupted
        .because(format!("the orchestrator gave the task up, so it was cancelled ({refusal})"))
}
