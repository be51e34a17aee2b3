//! What the daemon does when an orchestrator misbehaves, or at an exact point of the protocol.

use std::sync::Arc;

use async_trait::async_trait;
use settings::{Sources, WorkersSettings};
use stores::{Database, Driver, Session, Store, Stores};

use super::HeldLoad;
use super::mock::{END_POLLS, FAILURE, HEARTBEAT, LIST, Mock, POLL, REGISTER, SUCCESS};
use crate::support::{Sandbox, Signal, Value, json};

const DRAIN: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__DrainSeconds";

fn extended_task(load: &HeldLoad, max_payload_bytes: usize) -> Value {
    json!({"taskToken": "token", "input": load.input().to_string(), "transload": {
        "taskKey": "key", "execution": "nightly", "state": "Load", "maxPayloadBytes": max_payload_bytes,
    }})
}

#[test]
fn a_task_that_an_open_poll_brings_during_the_drain_is_run() {
    let mut load = HeldLoad::create();
    load.release();
    let (mock, mut workers) = Mock::with_workers(load.pair.sandbox.set(DRAIN, "600"));
    let poll = mock.next(POLL);
    workers.signal(Signal::SIGTERM);
    mock.next(END_POLLS).refuse("UnknownOperationException");
    workers.wait_for_log("waiting for open polls");

    poll.deliver(&load.input());
    mock.next(SUCCESS).accept();
    assert_eq!(workers.wait().status, Some(0));
    assert!(!mock.has(POLL));
    load.assert_loaded();
}

#[test]
fn a_task_that_an_open_poll_brings_after_the_drain_fails_as_interrupted() {
    let mut load = HeldLoad::create();
    load.release();
    let (mock, mut workers) = Mock::with_workers(load.pair.sandbox.set(DRAIN, "0"));
    let poll = mock.next(POLL);
    workers.signal(Signal::SIGTERM);
    mock.next(END_POLLS).refuse("UnknownOperationException");
    workers.wait_for_log("waiting for open polls");

    poll.deliver(&load.input());
    let report = mock.next(FAILURE);
    assert_eq!(report.text("error"), "Transload.Interrupted");
    report.accept();
    assert_eq!(workers.wait().status, Some(0));
    load.assert_rolled_back();
}

#[test]
fn a_task_that_crosses_the_end_of_the_polls_is_run() {
    let mut load = HeldLoad::create();
    load.release();
    let (mock, mut workers) = Mock::with_workers(load.pair.sandbox.set(DRAIN, "600"));
    let poll = mock.next(POLL);
    workers.signal(Signal::SIGTERM);
    mock.next(END_POLLS).answer(503, json!("busy"));
    let end = mock.next(END_POLLS);
    assert_eq!(poll.body["transload"]["workerId"], end.text("workerId"));
    end.accept();

    poll.deliver(&load.input());
    mock.next(SUCCESS).accept();
    assert_eq!(workers.wait().status, Some(0));
    load.assert_loaded();
}

#[test]
fn a_throttled_heartbeat_is_repeated_and_a_task_given_up_is_rolled_back() {
    let mut load = HeldLoad::create();
    let (mock, _workers) = Mock::with_workers(&mut load.pair.sandbox);
    mock.next(POLL).deliver(&load.input());
    load.wait_until_blocked();
    mock.next(HEARTBEAT).refuse("ThrottlingException");
    mock.next(HEARTBEAT).answer(502, json!("bad gateway"));
    mock.next(HEARTBEAT).accept();
    let heartbeat = mock.next(HEARTBEAT);
    load.wait_until_blocked();
    assert!(!mock.has(POLL), "the only slot is taken");

    heartbeat.refuse("TaskTimedOut");
    let poll = mock.next(POLL);
    load.assert_rolled_back();
    assert!(!mock.has(FAILURE));

    load.release();
    poll.deliver(&load.input());
    mock.next(SUCCESS).accept();
    load.assert_loaded();
}

#[test]
fn nothing_commits_unless_the_orchestrator_confirms_the_task() {
    let mut load = HeldLoad::create();
    load.release();
    load.pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "600");
    let (mock, _workers) = Mock::with_workers(&mut load.pair.sandbox);
    mock.next(POLL).deliver(&load.input());
    mock.next(HEARTBEAT).answer(503, json!("restarting"));
    mock.next(HEARTBEAT).refuse("TaskTimedOut");
    mock.next(FAILURE).refuse("TaskTimedOut");
    mock.next(POLL);
    load.assert_rolled_back();
}

#[test]
fn a_commit_under_way_outlasts_the_drain() {
    let mut load = HeldLoad::create();
    let commit = load.hold_commit();
    load.release();
    load.pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "600");
    let (mock, mut workers) = Mock::with_workers(load.pair.sandbox.set(DRAIN, "0"));
    mock.next(POLL).deliver(&load.input());
    mock.next(HEARTBEAT).accept();
    load.wait_until_committing();
    workers.signal(Signal::SIGTERM);
    workers.wait_for_log("waiting for the commit");

    drop(commit);
    mock.next(SUCCESS).accept();
    assert_eq!(workers.wait().status, Some(0));
    load.assert_loaded();
}

#[test]
fn a_report_is_repeated_until_it_arrives() {
    let mut load = HeldLoad::create();
    load.release();
    let (mock, workers) = Mock::with_workers(&mut load.pair.sandbox);
    mock.next(POLL).answer(200, extended_task(&load, 262_144));
    mock.next(SUCCESS).answer(500, json!("oops"));
    mock.next(SUCCESS).refuse("ThrottlingException");
    let report = mock.next(SUCCESS);
    assert_eq!(serde_json::from_str::<Value>(report.text("output")).unwrap()["rows"], 3);
    report.accept();
    mock.next(POLL);
    workers.wait_for_log(r#"execution="nightly" state="Load""#);
}

#[test]
fn a_success_whose_reply_was_lost_is_no_failure() {
    let mut load = HeldLoad::create();
    load.release();
    let (mock, workers) = Mock::with_workers(&mut load.pair.sandbox);
    mock.next(POLL).deliver(&load.input());
    mock.next(SUCCESS).answer(502, json!("bad gateway"));
    mock.next(SUCCESS).refuse("TaskTimedOut");
    mock.next(POLL);
    let log = workers.log();
    assert!(log.contains("no longer waits") && !log.contains("gave up"), "{log}");
    assert!(!mock.has(FAILURE));
}

#[test]
fn an_output_that_is_too_large_fails_the_task() {
    let mut load = HeldLoad::create();
    load.release();
    let (mock, _workers) = Mock::with_workers(&mut load.pair.sandbox);
    mock.next(POLL).answer(200, extended_task(&load, 10));
    let report = mock.next(FAILURE);
    assert!(report.text("cause").contains("the orchestrator takes 10"), "{}", report.body);
    report.accept();

    mock.next(POLL).deliver(&load.input());
    mock.next(SUCCESS).refuse("ValidationException");
    assert!(mock.next(FAILURE).text("cause").contains("the work is done, but its output"));
}

#[test]
fn bad_input_fails_its_task_with_a_cause_that_fits() {
    let (mock, _workers) = Mock::with_workers(&mut Sandbox::create());
    mock.next(POLL).deliver(&"{not json");
    let report = mock.next(FAILURE);
    assert!(report.text("cause").starts_with("Transload.InvalidInput: the task's input is not"));
    report.accept();

    let side = json!({"ConnectionName": "é".repeat(40_000), "TableName": "t"});
    mock.next(POLL).deliver(&json!({"Source": side, "Destination": side}));
    let report = mock.next(FAILURE);
    assert!(report.text("cause").len() <= 32_768 && report.text("cause").ends_with("é [cut]"));
}

#[test]
fn an_activity_that_vanished_is_registered_again() {
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__EnvironmentName", "");
    let (mock, _workers) = Mock::with_workers(&mut sandbox);
    mock.next(POLL).accept();
    mock.next(POLL).refuse("ActivityDoesNotExist");
    mock.next(REGISTER).refuse("ThrottlingException");
    let registration = mock.next(REGISTER);
    assert_eq!(registration.text("name"), "SQLBulkInsert");
    registration.register("new");
    assert_eq!(mock.next(POLL).text("activityArn"), "new");
}

#[test]
fn a_throttled_poll_is_repeated_without_registering_and_an_existing_activity_is_looked_up() {
    let (mock, _workers) = Mock::with_workers(&mut Sandbox::create());
    for code in ["ThrottlingException", "KmsThrottlingException", "ActivityWorkerLimitExceeded"] {
        mock.next(POLL).refuse(code);
    }
    mock.next(POLL).refuse("ActivityDoesNotExist");
    mock.next(REGISTER).refuse("ActivityAlreadyExists");
    let listed =
        |name: &str, arn: &str| json!([{"name": name, "activityArn": arn, "creationDate": 0}]);
    mock.next(LIST).answer(200, json!({"activities": listed("other", "no"), "nextToken": "2"}));
    let second = mock.next(LIST);
    assert_eq!(second.text("nextToken"), "2");
    second.answer(200, json!({"activities": listed("Production-SQLBulkInsert", "found")}));
    assert_eq!(mock.next(POLL).text("activityArn"), "found");
}

/// A store whose driver has a bug.
struct Buggy;

#[async_trait]
impl Database for Buggy {
    async fn connect(&self) -> stores::Result<Box<dyn Session>> {
        panic!("a bug")
    }

    async fn connect_twice(&self) -> stores::Result<[Box<dyn Session>; 2]> {
        panic!("a bug")
    }

    async fn check(&self) -> stores::Result<()> {
        Ok(())
    }

    async fn close(&self) {}
}

/// No input makes the binary panic, so this runs the daemon in process, with a driver that does.
#[test]
fn a_panic_fails_its_task_only() {
    let mock = Mock::start();
    let variables = [
        ("DFAKTO_WORKERS_HTTP__Listen", "127.0.0.1:0"),
        ("DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl", &mock.url),
        ("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey", "key"),
        ("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret", "secret"),
        ("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1"),
        ("DFAKTO_WORKERS_STORES__STORES__0__Name", "buggy"),
        ("DFAKTO_WORKERS_STORES__STORES__0__Type", "buggy"),
        ("TRANSLOAD_DATA_DIR", "data"),
    ];
    let sandbox = Sandbox::create();
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let sources = Sources { folder: sandbox.path(""), stores_file: None, variables };
    let settings = WorkersSettings::load(&sources).unwrap();
    let driver: Driver = ("buggy", |_| Ok(Store::Database(Arc::new(Buggy))));
    let stores = Arc::new(Stores::open(&settings.stores, &[driver]).unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.spawn(async {
        workers::serve(settings, stores, &[], &workers::Shutdown::default()).await
    });

    mock.next(REGISTER).register("arn");
    let side = json!({"ConnectionName": "buggy", "TableName": "t"});
    mock.next(POLL).deliver(&json!({"Source": side, "Destination": side}));
    let report = mock.next(FAILURE);
    assert!(report.text("cause").contains("a bug in Transload"), "{}", report.body);
    report.accept();
    mock.next(POLL);
}
