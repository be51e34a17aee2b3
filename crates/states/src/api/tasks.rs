//! Operations on tasks.

use asl::TaskEvent;
use protocol::{
    ApiError, Empty, EndPolls, SendTaskFailure, SendTaskHeartbeat, SendTaskSuccess, code,
};

use super::{Api, Serve, checks};
use crate::token::Token;

const MAX_NOTE_CHARACTERS: usize = 65_536;
const MAX_LABEL_BYTES: usize = 300;
/// More is no count of rows, and the sum of many could overflow.
const MAX_ROWS: u64 = 1_000_000_000_000;

impl Serve for EndPolls {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::length("workerId", Some(&self.worker_id), 80)?;
        api.departures.add(self.worker_id.clone());
        // A stop does not wait for the database.
        drop(api.engine.submit(move |service| Ok(service.store.mark_stopped(&self.worker_id)?)));
        Ok(Empty {})
    }
}

impl Serve for SendTaskHeartbeat {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        let mut extension = self.transload.unwrap_or_default();
        // A refusal would cost the task, for the sake of a caption.
        if let Some(label) = extension.progress.as_mut().and_then(|news| news.label.as_mut()) {
            label.truncate(label.floor_char_boundary(MAX_LABEL_BYTES));
        }
        checks::length("note", extension.note.as_deref(), MAX_NOTE_CHARACTERS)?;
        api.engine.call(move |service| service.heartbeat(&token, &extension)).await
    }
}

impl Serve for SendTaskSuccess {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        checks::payload("output", &self.output, api.max_payload_bytes, code::INVALID_OUTPUT)?;
        let rows = counted_rows(&self.output);
        let event = TaskEvent::Succeeded { output: self.output };
        api.engine.call(move |service| service.report(&token, event.clone(), rows)).await
    }
}

/// The number that an output has as its `rows`.
fn counted_rows(output: &str) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Counted {
        rows: u64,
    }
    if !output.trim_start().starts_with('{') || !output.contains("\"rows\"") {
        return None;
    }
    Some(serde_json::from_str::<Counted>(output).ok()?.rows).filter(|&rows| rows <= MAX_ROWS)
}

impl Serve for SendTaskFailure {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        let event = TaskEvent::Failed(checks::failure(self.error, self.cause)?);
        api.engine.call(move |service| service.report(&token, event.clone(), None)).await
    }
}
