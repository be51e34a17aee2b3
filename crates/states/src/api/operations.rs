//! Operations on tasks.

use std::time::Duration;

use asl::TaskEvent;
use protocol::{
    ApiError, Empty, EndPolls, GetActivityTask, SendTaskFailure, SendTaskHeartbeat,
    SendTaskSuccess, code,
};

use super::{Api, Serve, checks};
use crate::{arn, token::Token};

/// Under the 60 s after which boto3 stops reading by default.
const LONG_POLL: Duration = Duration::from_secs(55);
const MAX_NOTE_CHARACTERS: usize = 65_536;

impl Serve for GetActivityTask {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [activity] = arn::names(&self.activity_arn, "activity")?;
        checks::length("workerName", self.worker_name.as_deref(), 80)?;
        let worker_id = self.transload.map(|extension| extension.worker_id);
        checks::length("workerId", worker_id.as_deref(), 80)?;
        if worker_id.as_ref().is_some_and(|id| api.departures.has(id)) {
            return Ok(Self::Output::default());
        }
        let departure = async {
            match &worker_id {
                Some(id) => api.departures.wait_for(id).await,
                None => std::future::pending().await,
            }
        };
        let give_up = async {
            api.shutdown.run_until_cancelled(tokio::time::timeout(LONG_POLL, departure)).await;
        };
        api.engine.poll(activity, self.worker_name, give_up).await
    }
}

impl Serve for EndPolls {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::length("workerId", Some(&self.worker_id), 80)?;
        api.departures.add(self.worker_id);
        Ok(Empty {})
    }
}

impl Serve for SendTaskHeartbeat {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        let note = self.transload.and_then(|extension| extension.note);
        checks::length("note", note.as_deref(), MAX_NOTE_CHARACTERS)?;
        api.engine.call(move |service| service.heartbeat(&token, note.as_deref())).await
    }
}

impl Serve for SendTaskSuccess {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        checks::payload("output", &self.output, api.max_payload_bytes, code::INVALID_OUTPUT)?;
        let event = TaskEvent::Succeeded { output: self.output };
        api.engine.call(move |service| service.report(&token, event.clone())).await
    }
}

impl Serve for SendTaskFailure {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        let event = TaskEvent::Failed(checks::failure(self.error, self.cause)?);
        api.engine.call(move |service| service.report(&token, event.clone())).await
    }
}
