//! Operations on tasks.

use asl::TaskEvent;
use protocol::{
    ApiError, Empty, EndPolls, SendTaskFailure, SendTaskHeartbeat, SendTaskSuccess, code,
};

use super::{Api, Serve, checks};
use crate::token::Token;

const MAX_NOTE_CHARACTERS: usize = 65_536;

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
        let extension = self.transload.unwrap_or_default();
        checks::length("note", extension.note.as_deref(), MAX_NOTE_CHARACTERS)?;
        api.engine.call(move |service| service.heartbeat(&token, &extension)).await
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
