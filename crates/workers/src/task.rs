//! One task, from its delivery to its report.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use activities::{Activity, Task};
use opentelemetry::{global, trace::Status};
use protocol::TaskExtension;
use serde_json::Value;
use stores::{Error, ErrorKind, Progress, Result};
use tokio::task::JoinError;
use tokio::time::{Instant, sleep};
use tracing::{Instrument, Span, field, info, warn, warn_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::lease::Lease;
use crate::report::{self, DEFAULT_MAX_OUTPUT_BYTES};
use crate::worker::Shift;

/// How long a report is still repeated once the drain is over.
const REPORT_GRACE: Duration = Duration::from_secs(10);

/// A task as a poll brought it.
pub(crate) struct Delivery {
    pub(crate) token: String,
    pub(crate) input: String,
    pub(crate) extension: Option<TaskExtension>,
}

impl Delivery {
    fn span(&self, activity: &Activity) -> Span {
        let extension = self.extension.as_ref();
        // At this level, a log of warnings alone still names the execution and the state.
        let span = warn_span!(
            "task",
            activity = activity.name,
            execution = extension.map(|task| task.execution.as_str()),
            state = extension.map(|task| task.state.as_str()),
            subject = field::Empty,
        );
        if let Some(parent) = extension.and_then(|task| task.traceparent.clone()) {
            let headers = HashMap::from([("traceparent".to_owned(), parent)]);
            // It fails when spans are not exported.
            let _ = span.set_parent(global::get_text_map_propagator(|w3c| w3c.extract(&headers)));
        }
        span
    }
}

/// Runs a task and reports how it ended.
pub(crate) async fn perform(shift: &Shift, activity: &Activity, delivery: Delivery) {
    let span = delivery.span(activity);
    let Delivery { token, input, extension } = delivery;
    let worker = &shift.worker;
    let progress = Arc::new(Progress::default());
    if let Some(observer) = &worker.observer {
        let name = extension.as_ref().map_or(activity.name, |task| &task.state);
        observer.started(activity.name, name, &progress);
    }
    let max_output_bytes =
        extension.as_ref().map_or(DEFAULT_MAX_OUTPUT_BYTES, |task| task.max_payload_bytes);
    let lease = Arc::new(Lease::new(worker.client.clone(), token, extension, progress.clone()));
    // The first sync of stores may still be to come, and heartbeats must not wait for it.
    let task = {
        let (roster, progress, supervisor) =
            (worker.stores.clone(), progress.clone(), lease.clone());
        let allows_link_local = worker.settings.allow_link_local_http;
        async move {
            Task {
                stores: roster.for_task().await,
                progress,
                supervisor,
                max_output_bytes,
                allows_link_local,
            }
        }
    };
    async {
        info!("started");
        let start = Instant::now();
        let ending = work(shift, activity, task, &input, max_output_bytes, &lease).await;
        Span::current().record("subject", progress.label());
        let failure = match &ending {
            Ending::Done(_) => None,
            Ending::Failed(error) | Ending::GivenUp(error) => {
                Some(activity.failure(error, worker.settings.specific_errors))
            }
        };
        if let Some(failure) = &failure {
            Span::current().set_status(Status::error(failure.error));
        }
        let seconds = start.elapsed().as_millis() as f64 / 1000.0;
        match &failure {
            None => info!(rows = progress.rows(), bytes = progress.bytes(), seconds, "succeeded"),
            Some(failure) => warn!(error = failure.error, seconds, "failed: {}", failure.cause),
        }
        if let Some(observer) = &worker.observer {
            observer.ended(&progress, failure.as_ref());
        }
        conclude(shift, activity, &lease, ending).await;
    }
    .instrument(span)
    .await;
}

enum Ending {
    /// With the output's text.
    Done(String),
    Failed(Error),
    /// The orchestrator wants no report.
    GivenUp(Error),
}

async fn work(
    shift: &Shift,
    activity: &Activity,
    task: impl Future<Output = Task> + Send + 'static,
    input: &str,
    max_output_bytes: usize,
    lease: &Lease,
) -> Ending {
    if shift.drain_over.is_cancelled() {
        return Ending::Failed(lease.gate.interrupt().await);
    }
    let input: Value = match serde_json::from_str(input) {
        Ok(input) => input,
        Err(error) => {
            let cause = format!("the task's input is not JSON: {error}");
            return Ending::Failed(ErrorKind::InvalidInput.because(cause));
        }
    };
    let ended = |result: Result<Result<Value>, JoinError>| {
        let output = result.unwrap_or_else(|panic| Err(panicked(&panic)));
        let text = output.and_then(|output| report::output_text(&output, max_output_bytes));
        text.map_or_else(Ending::Failed, Ending::Done)
    };
    // Spawned, so that a panic stays in this task and a busy activity does not delay heartbeats.
    let activity = activity.clone();
    let mut running =
        tokio::spawn(async move { activity.run(task.await, input).await }.in_current_span());
    let cut_short = tokio::select! {
        biased;
        result = &mut running => return ended(result),
        error = lease.keep(shift.worker.settings.heartbeat_delay) => Ending::GivenUp(error),
        error = interruption(shift, lease) => Ending::Failed(error),
    };
    running.abort();
    match running.await {
        Ok(Ok(output)) => ended(Ok(Ok(output))),
        _ => cut_short,
    }
}

/// Completes when the task must stop because the worker does.
async fn interruption(shift: &Shift, lease: &Lease) -> Error {
    shift.drain_over.cancelled().await;
    lease.gate.interrupt().await
}

fn panicked(panic: &JoinError) -> Error {
    ErrorKind::Unhandled.because(format!("a bug in Transload ended the activity: {panic}"))
}

async fn conclude(shift: &Shift, activity: &Activity, lease: &Lease, ending: Ending) {
    let worker = &shift.worker;
    let reporting = async {
        let error = match ending {
            Ending::GivenUp(_) => return,
            Ending::Failed(error) => error,
            Ending::Done(output) => {
                let Err(error) = report::success(&worker.client, lease.token(), output).await
                else {
                    return;
                };
                warn!("{error}");
                error
            }
        };
        let failure = activity.failure(&error, worker.settings.specific_errors);
        report::failure(&worker.client, lease.token(), &failure).await;
    };
    // Heartbeats go on while a report is throttled. Their refusal may only mean that it arrived.
    let heartbeats = async {
        lease.keep(worker.settings.heartbeat_delay).await;
        std::future::pending().await
    };
    let out_of_time = async {
        shift.drain_over.cancelled().await;
        sleep(REPORT_GRACE).await;
        warn!("stopping without a report: the task stays open until the orchestrator gives it up");
    };
    tokio::select! {
        () = reporting => {}
        () = heartbeats => {}
        () = out_of_time => {}
    }
}
