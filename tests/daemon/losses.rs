//! Workers and orchestrators that go mid-task, under machines that have no `Retry`.

use std::time::Duration;

use super::{BLOCKED, HeldLoad};
use crate::support::{Sdk, Signal, Value, json, wait_until};

const INTERRUPTED: &str = "Transload.Interrupted";

fn held_load() -> HeldLoad {
    let mut load = HeldLoad::create();
    load.pair.sandbox.set("DFAKTO_STATES_STATECORE__LeaseSeconds", "5");
    load.pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DrainSeconds", "0");
    load
}

/// An append, so that a second copy would show.
fn append(load: &HeldLoad) -> Value {
    let mut machine = load.machine();
    machine["States"]["Load"]["Parameters"]["Destination"]["TruncateFirst"] = false.into();
    machine
}

fn script(query: &str) -> Value {
    json!({"StartAt": "Run", "States": {"Run": {
        "Type": "Task", "Resource": "Production-SQLQuery", "End": true,
        "Parameters": {"ConnectionName": "source", "Query": query},
    }}})
}

fn starts(sdk: &mut Sdk, execution: &str) -> usize {
    let history = sdk.call("GetExecutionHistory", json!({"executionArn": execution})).unwrap();
    history.to_string().matches("\"ActivityStarted\"").count()
}

fn a_load_outlives_its_worker(signal: Signal) {
    let mut load = held_load();
    let sandbox = &load.pair.sandbox;
    let (states, mut first, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    let execution = sdk.start(&append(&load), &json!({}));
    load.wait_until_blocked();
    first.signal(signal);
    states.wait_for_log("repeat 1 of 3");

    let _second = sandbox.workers();
    load.release();
    assert_eq!(sdk.finish(&execution).unwrap()["rows"], 3);
    assert_eq!(starts(&mut sdk, &execution), 2, "the first worker's other polls got the task");
    if signal == Signal::SIGSTOP {
        first.signal(Signal::SIGCONT);
        first.signal(Signal::SIGTERM);
    }
    first.wait();
    assert_eq!(load.pair.target.sql("SELECT id FROM t ORDER BY 1"), "0\n1\n2\n3");
}

#[test]
fn a_load_outlives_a_killed_worker() {
    a_load_outlives_its_worker(Signal::SIGKILL);
}

#[test]
fn a_load_outlives_a_frozen_worker() {
    a_load_outlives_its_worker(Signal::SIGSTOP);
}

#[test]
fn a_load_outlives_a_stopped_worker() {
    a_load_outlives_its_worker(Signal::SIGTERM);
}

#[test]
fn a_load_that_loses_four_workers_fails() {
    let load = held_load();
    let sandbox = &load.pair.sandbox;
    let (_states, mut sdk) = (sandbox.states(), sandbox.sdk());
    let execution = sdk.start(&append(&load), &json!({}));
    for signal in [Signal::SIGTERM, Signal::SIGKILL, Signal::SIGTERM, Signal::SIGKILL] {
        let mut workers = sandbox.workers();
        workers.wait_for_log("started");
        workers.signal(signal);
        workers.wait();
    }
    let words = ["Production-SQLBulkInsert-000", "vanished", "repeated 3 times"];
    sdk.finish(&execution).unwrap_err().assert(INTERRUPTED, &words);
    assert_eq!(load.pair.target.sql("TABLE t"), "0");
}

#[test]
fn a_script_is_repeated_only_if_it_has_committed_nothing() {
    for (insert, repeated) in [
        ("INSERT INTO runs VALUES (1)", true),
        ("BEGIN; INSERT INTO runs VALUES (1); COMMIT", false),
    ] {
        let mut load = held_load();
        load.pair.source.sql("CREATE TABLE runs (id int)");
        let sandbox = &load.pair.sandbox;
        let (_states, mut first, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
        let query = format!("{insert}; SELECT pg_advisory_xact_lock_shared(1)");
        let execution = sdk.start(&script(&query), &json!({}));
        load.pair.source.wait_for_backend(BLOCKED);
        first.signal(Signal::SIGKILL);
        first.wait();

        let _second = sandbox.workers();
        load.release();
        match repeated {
            true => assert_eq!(sdk.finish(&execution).unwrap(), json!({})),
            false => sdk.finish(&execution).unwrap_err().assert(INTERRUPTED, &["not repeated"]),
        }
        assert_eq!(load.pair.source.sql("SELECT count(*) FROM runs"), "1");
    }
}

#[test]
fn an_outage_longer_than_the_heartbeat_and_the_lease_fails_no_task() {
    let mut load = held_load();
    let sandbox = &load.pair.sandbox;
    let (states, workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    let mut machine = append(&load);
    machine["States"]["Load"]["HeartbeatSeconds"] = 5.into();
    let execution = sdk.start(&machine, &json!({}));
    load.wait_until_blocked();
    drop(states);
    workers.wait_for_log("a heartbeat failed");
    // The passing of time is the subject here.
    std::thread::sleep(Duration::from_secs(6));

    let (states, mut sdk) = (sandbox.states(), sandbox.sdk());
    wait_until("health", || states.get("/health").0 == 200);
    load.release();
    assert_eq!(sdk.finish(&execution).unwrap()["rows"], 3);
    assert_eq!(starts(&mut sdk, &execution), 1);
}
