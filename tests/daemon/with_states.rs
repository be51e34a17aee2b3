//! The daemon beside Transload's own orchestrator.

use super::{BLOCKED, HeldLoad};
use crate::support::{Cluster, Db, Sandbox, Signal, json, wait_until};

const DRAIN: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__DrainSeconds";

#[test]
fn it_waits_for_the_orchestrator_and_its_generated_keys() {
    let mut sandbox = Sandbox::create();
    sandbox
        .unset("DFAKTO_STATES_STATECORE__AwsAccessKey")
        .unset("DFAKTO_STATES_STATECORE__AwsSecretKey")
        .unset("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey")
        .unset("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret");
    let workers = sandbox.workers();
    workers.wait_for_log("keys.json");
    assert_eq!(workers.get("/health/live").0, 200);
    let _states = sandbox.states();
    workers.wait_for_log(r#"registered activity="Production-SQLBulkInsert""#);
}

#[test]
fn it_waits_for_the_orchestrator_and_outlives_its_restart() {
    let mut load = HeldLoad::create();
    let workers = load.pair.sandbox.workers();
    workers.wait_for_log("waiting for the orchestrator");
    let states = load.pair.sandbox.states();
    let mut sdk = load.pair.sandbox.sdk();
    wait_until("the activity", || sdk.activities().contains(&"Production-SQLBulkInsert".into()));
    let execution = sdk.start(&load.machine(), &json!({}));
    load.wait_until_blocked();

    drop(states);
    workers.wait_for_log("a heartbeat failed");
    load.release();
    let _states = load.pair.sandbox.states();
    assert_eq!(load.pair.sandbox.sdk().finish(&execution).unwrap()["rows"], 3);
    load.assert_loaded();
}

#[test]
fn a_refused_signature_is_explained() {
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret", "not-the-secret");
    let (_states, workers) = (sandbox.states(), sandbox.workers());
    workers.wait_for_log("refuses the signature");
    assert!(!workers.log().contains("not-the-secret"));
}

#[test]
fn items_of_a_map_fill_the_slots_and_no_more() {
    let mut load = HeldLoad::create();
    load.pair.target.sql("CREATE TABLE t1 (LIKE t); CREATE TABLE t2 (LIKE t)");
    let sandbox = load.pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "2");
    let (_states, workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    workers.wait_for_log("registered");
    let mut item = load.machine();
    item["States"]["Load"]["Parameters"]["Destination"] =
        json!({"ConnectionName": "target", "TableName.$": "$"});
    let machine = json!({"StartAt": "Each", "States": {
        "Each": {"Type": "Map", "ItemProcessor": item, "End": true},
    }});
    let execution = sdk.start(&machine, &json!(["t", "t1", "t2"]));

    load.pair.source.wait_until(&format!(
        "SELECT count(*) = 2 FROM pg_stat_activity WHERE datname = current_database() AND {BLOCKED}"
    ));
    let history = sdk.call("GetExecutionHistory", json!({"executionArn": execution})).unwrap();
    assert_eq!(history.to_string().matches("\"ActivityStarted\"").count(), 2);
    load.release();
    assert_eq!(sdk.finish(&execution).unwrap().as_array().unwrap().len(), 3);
}

#[test]
fn a_task_that_times_out_is_cancelled_and_rolled_back() {
    let load = HeldLoad::create();
    let sandbox = &load.pair.sandbox;
    let (_states, workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    workers.wait_for_log("registered");
    let mut machine = load.machine();
    machine["States"]["Load"]["TimeoutSeconds"] = 4.into();
    let execution = sdk.start(&machine, &json!({}));
    load.wait_until_blocked();
    assert_eq!(sdk.finish(&execution).unwrap_err().name, "States.Timeout");
    load.assert_rolled_back();
}

#[test]
fn sigterm_lets_a_running_task_finish() {
    let mut load = HeldLoad::create();
    let sandbox = load.pair.sandbox.set(DRAIN, "600");
    let (_states, mut workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    workers.wait_for_log("registered");
    let execution = sdk.start(&load.machine(), &json!({}));
    load.wait_until_blocked();
    workers.signal(Signal::SIGTERM);
    workers.wait_for_log("stopping");

    load.release();
    assert_eq!(sdk.finish(&execution).unwrap()["rows"], 3);
    assert_eq!(workers.wait().status, Some(0));
    load.assert_loaded();
}

#[test]
fn the_end_of_the_drain_or_a_second_signal_interrupts_a_task() {
    for (drain, second_signal) in [("0.2", false), ("600", true)] {
        let mut load = HeldLoad::create();
        let sandbox = load.pair.sandbox.set(DRAIN, drain);
        let (_states, mut workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
        workers.wait_for_log("registered");
        let execution = sdk.start(&load.machine(), &json!({}));
        load.wait_until_blocked();
        workers.signal(Signal::SIGTERM);
        if second_signal {
            workers.wait_for_log("stopping");
            workers.signal(Signal::SIGINT);
        }
        assert_eq!(workers.wait().status, Some(0));
        load.assert_rolled_back();
        let history = sdk.call("GetExecutionHistory", json!({"executionArn": execution})).unwrap();
        let history = history.to_string();
        assert!(history.contains("nothing was committed") && history.contains("repeat 1 of 3"));
    }
}

#[test]
fn an_idle_worker_stops_without_waiting_and_takes_no_task_with_it() {
    let mut load = HeldLoad::create();
    load.release();
    let sandbox = &load.pair.sandbox;
    let (_states, mut first, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    first.wait_for_log("registered");
    wait_until("the activity", || !sdk.activities().is_empty());
    first.signal(Signal::SIGTERM);
    let stopped = first.wait();
    assert_eq!(stopped.status, Some(0));
    assert!(!stopped.stderr.contains("waiting for open polls"), "{}", stopped.stderr);

    let execution = sdk.start(&load.machine(), &json!({}));
    let _second = sandbox.workers();
    assert_eq!(sdk.finish(&execution).unwrap()["rows"], 3);
}

#[test]
fn health_follows_a_store_down_and_up_again() {
    let db = Db::create(Cluster::Old);
    let role = db.create_role();
    let (user, connection) = (&role.address.user, role.address.connection_string());
    let mut sandbox = Sandbox::create();
    let keys = [("HealthCheck", "true"), ("Config__ConnectionString", &connection)];
    sandbox.store("erp", "postgresql", &keys);
    let workers = sandbox.workers();
    sandbox.set("DFAKTO_WORKERS_HTTP__Listen", &workers.address);
    wait_until("health", || workers.get("/health").0 == 200);
    assert_eq!(sandbox.transload(&["health"]).output()["entries"]["erp"]["status"], "Healthy");

    db.sql(&format!(
        "ALTER ROLE {user} NOLOGIN;
         SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{user}'"
    ));
    wait_until("503", || workers.get("/health").0 == 503);
    let (_, body) = workers.get("/health");
    assert_eq!(body["status"], "Unhealthy");
    assert_eq!(body["entries"]["erp"], json!({"status": "Unhealthy"}));
    assert_eq!(sandbox.transload(&["health"]).failure().name, "Transload.Unhealthy");
    assert_eq!(sandbox.transload(&["health", "--live"]).status, Some(0));

    db.sql(&format!("ALTER ROLE {user} LOGIN"));
    wait_until("health", || workers.get("/health").0 == 200);
}

#[test]
fn activities_are_listed_with_their_resource_and_schemas() {
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__EnvironmentName", "Test");
    let (status, listing) = sandbox.workers().get("/activities");
    assert_eq!((status, &listing[0]["resource"]), (200, &json!("Test-SQLBulkInsert")));
    assert!(listing[0]["input"]["properties"]["Source"].is_object(), "{listing}");
}

#[test]
fn a_daemon_without_stores_warns_and_runs() {
    let mut sandbox = Sandbox::create();
    for key in ["Name", "Type", "Config__BasePath"] {
        sandbox.unset(&format!("DFAKTO_WORKERS_STORES__STORES__0__{key}"));
    }
    let workers = sandbox.workers();
    workers.wait_for_log("no store is configured");
    assert_eq!(workers.get("/health/live").0, 200);
}

#[test]
fn the_orchestrator_logs_executions_and_tasks_that_nobody_serves() {
    let sandbox = Sandbox::create();
    let (states, mut sdk) = (sandbox.states(), sandbox.sdk());
    sdk.call("CreateActivity", json!({"name": "Production-SQLBulkInsert"})).unwrap();
    for resource in ["Production-SQLBulkInsert", "Production-SQLBulkInsrt", "SQLBulkInsert"] {
        let item = json!({"StartAt": "Load", "States": {
            "Load": {"Type": "Task", "Resource": resource, "End": true},
        }});
        let machine = json!({"StartAt": "Each", "States": {
            "Each": {"Type": "Map", "ItemProcessor": item, "End": true},
        }});
        let execution = sdk.start(&machine, &json!(["hunter2", "hunter2"]));
        let stop = json!({"executionArn": execution, "error": "Enough", "cause": "hunter2"});
        sdk.call("StopExecution", stop).unwrap();
    }
    let log = states.log();
    for (words, lines) in [
        ("execution started", 3),
        ("execution ended", 3),
        (r#"status=Aborted error="Enough""#, 3),
        ("no worker has registered", 2),
        ("did you mean Production-SQLBulkInsert?", 2),
        ("hunter2", 0),
    ] {
        assert_eq!(log.matches(words).count(), lines, "{words} in\n{log}");
    }
}
