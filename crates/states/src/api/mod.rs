//! HTTP: signatures, routing by operation, and the form of replies.
//!
//! Each topic has a file whose operations check their request and then pass it to the engine.

mod activities;
mod central_stores;
pub(crate) mod checks;
mod departures;
mod executions;
mod machines;
mod metrics;
mod not_offered;
mod paging;
mod polls;
mod schedules;
mod tags;
mod tasks;
mod wire;
mod workers;

use std::sync::Arc;

use axum::{
    Json, Router,
    body::to_bytes,
    extract::{ConnectInfo, Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use departures::Departures;
use jiff::Timestamp;
use protocol::{ApiError, CONTENT_TYPE, KeyPair, Operation, ReceivedRequest, TARGET_HEADER, code};
use serde::de::DeserializeOwned;
use serde_json::json;
use settings::MetricsAccess;
use tokio_util::sync::CancellationToken;
use wire::Outbox;
pub(crate) use wire::{Peer, WireListener};

use crate::{engine::Engine, secrets::Cipher};

const HEALTH_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

pub(crate) struct Api {
    pub(crate) engine: Engine,
    pub(crate) keys: KeyPair,
    pub(crate) cipher: Arc<Cipher>,
    pub(crate) max_payload_bytes: usize,
    pub(crate) shutdown: CancellationToken,
    pub(crate) departures: Departures,
}

/// The server's side of an operation.
pub(crate) trait Serve: Operation {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError>;
}

impl Api {
    pub(crate) fn router(self: Arc<Self>, metrics: MetricsAccess) -> Router {
        let metrics = metrics::Metrics::new(self.engine.clone(), metrics);
        Router::new()
            .route("/", post(call))
            .route("/health", get(health))
            .route("/metrics", get(move |headers| metrics.clone().scrape(headers)))
            .with_state(self)
    }

    /// JSON can triple in size inside a JSON string or a form.
    pub(crate) fn max_request_bytes(&self) -> usize {
        self.max_payload_bytes.max(checks::MAX_DEFINITION_BYTES).saturating_mul(4)
    }

    async fn answer(&self, request: Request, outbox: &Outbox) -> Result<String, ApiError> {
        let (head, body) = request.into_parts();
        let limit = self.max_request_bytes();
        let body = to_bytes(body, limit).await.map_err(|_| {
            ApiError::new(
                code::VALIDATION,
                format!("The request is incomplete or larger than {limit} bytes"),
            )
        })?;
        let headers = head
            .headers
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let headers: Vec<_> = headers.collect();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        self.keys
            .verify(ReceivedRequest { path, headers: &headers, body: &body }, Timestamp::now())?;
        let target =
            headers.iter().find(|header| header.0 == TARGET_HEADER).map_or("", |header| header.1);
        self.dispatch(target, &body, outbox).await
    }

    async fn dispatch(
        &self,
        target: &str,
        body: &[u8],
        outbox: &Outbox,
    ) -> Result<String, ApiError> {
        use protocol::*;
        match target.strip_prefix(TARGET_PREFIX).unwrap_or_default() {
            AnnounceWorker::NAME => self.serve::<AnnounceWorker>(body).await,
            CreateActivity::NAME => self.serve::<CreateActivity>(body).await,
            CreateStateMachine::NAME => self.serve::<CreateStateMachine>(body).await,
            DeleteActivity::NAME => self.serve::<DeleteActivity>(body).await,
            DeleteStateMachine::NAME => self.serve::<DeleteStateMachine>(body).await,
            DescribeActivity::NAME => self.serve::<DescribeActivity>(body).await,
            DescribeExecution::NAME => self.serve::<DescribeExecution>(body).await,
            DescribeStateMachine::NAME => self.serve::<DescribeStateMachine>(body).await,
            DescribeStateMachineForExecution::NAME => {
                self.serve::<DescribeStateMachineForExecution>(body).await
            }
            EndPolls::NAME => self.serve::<EndPolls>(body).await,
            GetActivityTask::NAME => self.poll(body, outbox).await,
            GetExecutionHistory::NAME => self.serve::<GetExecutionHistory>(body).await,
            ListActivities::NAME => self.serve::<ListActivities>(body).await,
            ListSchedules::NAME => self.serve::<ListSchedules>(body).await,
            PutSchedule::NAME => self.serve::<PutSchedule>(body).await,
            DeleteSchedule::NAME => self.serve::<DeleteSchedule>(body).await,
            ListExecutions::NAME => self.serve::<ListExecutions>(body).await,
            ListStateMachines::NAME => self.serve::<ListStateMachines>(body).await,
            ListTagsForResource::NAME => self.serve::<ListTagsForResource>(body).await,
            RedriveExecution::NAME => self.serve::<RedriveExecution>(body).await,
            SendTaskFailure::NAME => self.serve::<SendTaskFailure>(body).await,
            SendTaskHeartbeat::NAME => self.serve::<SendTaskHeartbeat>(body).await,
            SendTaskSuccess::NAME => self.serve::<SendTaskSuccess>(body).await,
            StartExecution::NAME => self.serve::<StartExecution>(body).await,
            StopExecution::NAME => self.serve::<StopExecution>(body).await,
            TagResource::NAME => self.serve::<TagResource>(body).await,
            UntagResource::NAME => self.serve::<UntagResource>(body).await,
            UpdateStateMachine::NAME => self.serve::<UpdateStateMachine>(body).await,
            ValidateStateMachineDefinition::NAME => {
                self.serve::<ValidateStateMachineDefinition>(body).await
            }
            CheckStores::NAME => self.serve::<CheckStores>(body).await,
            DeleteStores::NAME => self.serve::<DeleteStores>(body).await,
            GetStoreCheckRequests::NAME => self.serve::<GetStoreCheckRequests>(body).await,
            ListStores::NAME => self.serve::<ListStores>(body).await,
            PostStoreStatus::NAME => self.serve::<PostStoreStatus>(body).await,
            PutStores::NAME => self.serve::<PutStores>(body).await,
            SyncStores::NAME => self.serve::<SyncStores>(body).await,
            _ => Err(not_offered::operation(target)),
        }
    }

    async fn serve<O: Serve>(&self, body: &[u8]) -> Result<String, ApiError> {
        not_offered::check_members(O::NAME, body)?;
        print(&parse::<O>(body)?.serve(self).await?)
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    serde_json::from_slice(body).map_err(|error| {
        let code = if error.is_data() { code::VALIDATION } else { code::SERIALIZATION };
        ApiError::new(code, format!("{:.300}", error.to_string()))
    })
}

fn print(reply: &impl serde::Serialize) -> Result<String, ApiError> {
    serde_json::to_string(reply)
        .map_err(|error| ApiError::new(code::INTERNAL_FAILURE, error.to_string()))
}

async fn call(
    State(api): State<Arc<Api>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
) -> Response {
    let (status, body) = match api.answer(request, &peer.outbox).await {
        Ok(body) => (StatusCode::OK, body),
        Err(error) => (
            StatusCode::from_u16(error.status()).unwrap_or(StatusCode::BAD_REQUEST),
            error.to_body(),
        ),
    };
    (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response()
}

/// Healthy when a read passes through the engine and the store.
async fn health(State(api): State<Arc<Api>>) -> Response {
    let read = api.engine.call(|service| service.list_activities("", 1));
    let (code, status) = match tokio::time::timeout(HEALTH_TIMEOUT, read).await {
        Ok(Ok(_)) => (StatusCode::OK, "Healthy"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "Unhealthy"),
    };
    (code, Json(json!({ "status": status, "entries": { "database": { "status": status } } })))
        .into_response()
}
