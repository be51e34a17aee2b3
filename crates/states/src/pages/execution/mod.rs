//! The pages of one execution, and what an operator can do to it.

mod actions;
mod events;
mod failure;
mod look;
mod overview;
mod payload;
mod places;
mod step;
mod timeline;
mod veiled;

use std::sync::Arc;

use axum::{
    Router,
    http::StatusCode,
    routing::{get, post},
};
use serde::Deserialize;

use super::{PageError, address};
use crate::{api::Api, arn};

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/machines/{machine}/executions/{name}", get(overview::show))
        .route("/machines/{machine}/executions/{name}/state", get(step::of_state))
        .route("/machines/{machine}/executions/{name}/steps/{key}", get(step::show))
        .route("/machines/{machine}/executions/{name}/events", get(events::show))
        .route("/machines/{machine}/executions/{name}/events/{event}", get(payload::of_event))
        .route("/machines/{machine}/executions/{name}/whole/{part}", get(payload::of_execution))
        .route("/machines/{machine}/executions/{name}/stop", post(actions::stop))
        .route("/machines/{machine}/executions/{name}/redrive", post(actions::redrive))
        .route("/machines/{machine}/executions/{name}/again", post(actions::start_again))
}

/// Which execution a request is about.
#[derive(Clone, Deserialize)]
struct Names {
    machine: String,
    name: String,
}

impl Names {
    fn of_arn(arn: &str) -> Option<Self> {
        arn::names(arn, "execution").ok().map(|[machine, name]| Self { machine, name })
    }

    fn pair(&self) -> (&str, &str) {
        (&self.machine, &self.name)
    }

    fn arn(&self) -> String {
        arn::execution(&self.machine, &self.name)
    }

    fn address(&self, rest: &str) -> String {
        address::execution(&self.machine, &self.name) + rest
    }

    fn step_address(&self, key: &asl::VisitKey) -> String {
        self.address(&format!("/steps/{}", key.0))
    }

    /// That of the timeline with a filter.
    fn timeline_address(&self, fields: &[(&str, &str)]) -> String {
        address::with_query(&self.address(""), fields) + "#timeline"
    }
}

/// Parsing megabytes and placing a large graph would hold up heartbeats.
async fn away<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, PageError> {
    let message = "The page could not be made; the orchestrator's log says why.";
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| PageError::new(StatusCode::INTERNAL_SERVER_ERROR, message))
}
