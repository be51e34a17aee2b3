//! Our workers against orchestrators that are not ours.

use std::future::pending;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

use super::scalar_input;
use crate::support::{Cluster, Db, Sandbox, Value, json, wait_for, wait_until};

const SYNC: &str = "DfaktoStatesSyncStores";
const POLL: &str = "GetActivityTask";
const SUCCESS: &str = "SendTaskSuccess";

/// The operations and bodies so far.
#[derive(Clone, Default)]
struct Calls(Arc<Mutex<Vec<(String, Value)>>>);

impl Calls {
    fn of(&self, start: &str) -> Vec<Value> {
        let calls = self.0.lock().unwrap();
        calls.iter().filter(|call| call.0.starts_with(start)).map(|call| call.1.clone()).collect()
    }
}

/// Hands out `tasks` queries of the store `erp`. `sync` answers the store calls, or holds them with `None`.
fn mock(
    sandbox: &mut Sandbox,
    tasks: usize,
    sync: impl Fn(&str, &Value, &Calls) -> Option<(u16, Value)> + Clone + Send + Sync + 'static,
) -> (Calls, Runtime) {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    sandbox
        .set("DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl", &url)
        .set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1");
    let calls = Calls::default();
    let record = calls.clone();
    let answer = move |headers: HeaderMap, body: String| async move {
        let operation = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap();
        let body: Value = serde_json::from_str(&body).unwrap();
        let is_query = body["activityArn"] == "Production-SQLQuery";
        if operation != POLL || is_query {
            record.0.lock().unwrap().push((operation.to_owned(), body.clone()));
        }
        let answer = match operation {
            "CreateActivity" => {
                Some((200, json!({"activityArn": body["name"], "creationDate": 0})))
            }
            POLL => (is_query && record.of(POLL).len() <= tasks).then(|| {
                let input = scalar_input("erp", "SELECT 7").to_string();
                (200, json!({"taskToken": "token", "input": input}))
            }),
            _ if operation.starts_with("Dfakto") => sync(operation, &body, &record),
            _ => Some((200, json!({}))),
        };
        let Some((status, body)) = answer else { return pending().await };
        (
            StatusCode::from_u16(status).unwrap(),
            body.as_object().map(|_| body.to_string()).unwrap_or_default(),
        )
    };
    runtime.spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());
    (calls, runtime)
}

fn refusal(status: u16, code: &str) -> Option<(u16, Value)> {
    Some((status, json!({"__type": format!("com.amazon.coral.service#{code}")})))
}

#[test]
fn unknown_calls_are_tried_and_mentioned_once() {
    let db = Db::create(Cluster::Old);
    let mut sandbox = Sandbox::create();
    let (calls, _mock) =
        mock(&mut sandbox, 20, |_, _, _| refusal(400, "UnknownOperationException"));
    let workers = sandbox.database("erp", &db).workers();
    wait_until("the tasks", || calls.of(SUCCESS).len() == 20);
    assert_eq!(calls.of("Dfakto").len(), 1);
    assert_eq!(workers.log().matches("does not know").count(), 1);
}

#[test]
fn sync_can_be_turned_off() {
    let db = Db::create(Cluster::Old);
    let mut sandbox = Sandbox::create();
    let (calls, _mock) = mock(&mut sandbox, 1, |_, _, _| None);
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__EnableStatesStoreSync", "false");
    let workers = sandbox.database("erp", &db).workers();
    wait_until("the task", || calls.of(SUCCESS).len() == 1);
    assert_eq!(calls.of("Dfakto").len(), 0);
    assert!(!workers.log().contains("central stores"));
}

#[test]
fn a_sync_that_keeps_failing_holds_up_no_task() {
    let db = Db::create(Cluster::Old);
    let mut sandbox = Sandbox::create();
    let (calls, _mock) = mock(&mut sandbox, 3, |_, _, _| refusal(500, "InternalFailure"));
    let workers = sandbox.database("erp", &db).workers();
    wait_until("the tasks", || calls.of(SUCCESS).len() == 3);
    assert_eq!(workers.log().matches("central stores").count(), 1, "{}", workers.log());
}

#[test]
fn a_task_sends_heartbeats_while_the_first_sync_is_held_and_then_runs() {
    let db = Db::create(Cluster::Old);
    let mut sandbox = Sandbox::create();
    let (calls, _mock) = mock(&mut sandbox, 1, |_, _, _| None);
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "0.1");
    let workers = sandbox.database("erp", &db).workers();
    wait_until("heartbeats", || calls.of("SendTaskHeartbeat").len() >= 2);
    assert!(!workers.log().contains("have not arrived"));
    workers.wait_for_log("have not arrived");
    wait_until("the task", || calls.of(SUCCESS).len() == 1);
}

#[test]
fn a_task_waits_for_a_first_sync_in_bevaults_form() {
    let db = Db::create(Cluster::Old);
    let config = json!({
        "connectionString": "", "host": "127.0.0.1", "port": db.address.port,
        "database": db.address.name, "username": db.address.user, "password": db.address.password,
    });
    let stores = json!({"statesStoresVersionToken": "1", "statesStores": [
        {"name": "incomplete", "type": null, "config": null},
        {"name": "erp", "type": "postgresql", "config": config.to_string(), "enableHealthCheck": true},
    ]});
    let mut sandbox = Sandbox::create();
    let (calls, _mock) = mock(&mut sandbox, 2, move |operation, body, calls| match operation {
        SYNC if calls.of(POLL).is_empty() => refusal(503, "ServiceUnavailable"),
        SYNC if body["statesStoresVersionToken"].is_null() => Some((200, stores.clone())),
        _ => Some((201, Value::Null)),
    });
    let _workers = sandbox.workers();
    wait_until("the tasks", || calls.of(SUCCESS).len() + calls.of("SendTaskFailure").len() == 2);
    assert_eq!(calls.of("SendTaskFailure"), [] as [Value; 0]);

    let files = json!({"name": "files", "type": "file", "enableHealthCheck": true, "healthCheckDelaySeconds": null});
    assert_eq!(calls.of(SYNC)[0]["localStores"], json!([files]));
    let statuses = wait_for("a status of each store", || {
        let statuses = calls.of("DfaktoStatesPostStoreStatus").pop()?["statesStoreStatus"].take();
        statuses.get(1).is_some().then_some(statuses)
    });
    assert_eq!([&statuses[0]["status"], &statuses[1]["status"]], ["Error", "Success"]);
    assert!(statuses[1]["lastSuccessDate"].as_str().unwrap().ends_with("+00:00"));
}
