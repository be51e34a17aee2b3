//! An orchestrator that is not Transload's, whose every answer a test gives by hand.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

use crate::support::{Daemon, Sandbox, Value, json, wait_for};

pub(super) const REGISTER: &str = "CreateActivity";
pub(super) const LIST: &str = "ListActivities";
pub(super) const POLL: &str = "GetActivityTask";
pub(super) const END_POLLS: &str = "TransloadEndPolls";
pub(super) const HEARTBEAT: &str = "SendTaskHeartbeat";
pub(super) const SUCCESS: &str = "SendTaskSuccess";
pub(super) const FAILURE: &str = "SendTaskFailure";

type Calls = Arc<Mutex<Vec<Call>>>;

/// Holds each request about `SQLBulkInsert` open until the test answers it.
pub(super) struct Mock {
    pub(super) url: String,
    calls: Calls,
    _runtime: Runtime,
}

/// A request that waits for its answer.
pub(super) struct Call {
    operation: String,
    pub(super) body: Value,
    reply: oneshot::Sender<(StatusCode, String)>,
}

impl Mock {
    pub(super) fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let calls = Calls::default();
        let router = Router::new().route("/", post(hold)).with_state(calls.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, calls, _runtime: runtime }
    }

    /// A mock, and a registered daemon with one slot.
    pub(super) fn with_workers(sandbox: &mut Sandbox) -> (Self, Daemon) {
        let mock = Self::start();
        sandbox
            .set("DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl", &mock.url)
            .set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1");
        let workers = sandbox.workers();
        mock.next(REGISTER).register("arn");
        (mock, workers)
    }

    /// Waits for a request. Unless it is a heartbeat, heartbeats are accepted meanwhile.
    #[track_caller]
    pub(super) fn next(&self, operation: &str) -> Call {
        wait_for(operation, || {
            self.take(operation).or_else(|| {
                (operation != HEARTBEAT).then(|| self.take(HEARTBEAT))??.accept();
                None
            })
        })
    }

    pub(super) fn has(&self, operation: &str) -> bool {
        self.calls.lock().unwrap().iter().any(|call| call.operation == operation)
    }

    fn take(&self, operation: &str) -> Option<Call> {
        self.calls.lock().unwrap().extract_if(.., |call| call.operation == operation).next()
    }
}

impl Call {
    pub(super) fn accept(self) {
        self.answer(200, json!({}));
    }

    pub(super) fn register(self, arn: &str) {
        self.answer(200, json!({"activityArn": arn, "creationDate": 0}));
    }

    pub(super) fn deliver(self, input: &impl ToString) {
        self.answer(200, json!({"taskToken": "token", "input": input.to_string()}));
    }

    pub(super) fn refuse(self, code: &str) {
        self.answer(400, json!({"__type": format!("mock#{code}"), "message": "refused"}));
    }

    pub(super) fn answer(self, status: u16, body: Value) {
        let _ = self.reply.send((StatusCode::from_u16(status).unwrap(), body.to_string()));
    }

    pub(super) fn text(&self, member: &str) -> &str {
        self.body[member].as_str().unwrap()
    }
}

async fn hold(
    State(calls): State<Calls>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, String) {
    let target = headers["x-amz-target"].to_str().unwrap();
    let operation = target.strip_prefix("AWSStepFunctions.").unwrap().to_owned();
    let body: Value = serde_json::from_str(&body).unwrap();
    let other_activity = body["name"].as_str().is_some_and(|name| !name.ends_with("SQLBulkInsert"));
    let (reply, answer) = oneshot::channel();
    let call = Call { operation, body, reply };
    if other_activity
        || ![REGISTER, LIST, POLL, END_POLLS, HEARTBEAT, SUCCESS, FAILURE]
            .contains(&&*call.operation)
    {
        call.refuse("UnknownOperationException");
    } else {
        calls.lock().unwrap().push(call);
    }
    answer.await.unwrap_or((StatusCode::BAD_GATEWAY, String::new()))
}
