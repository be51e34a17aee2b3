//! `/metrics` of both daemons, and the orchestrator's entry in the workers' `/health`.

use crate::daemon::HeldLoad;
use crate::support::{Cluster, Daemon, Db, Sandbox, Signal, json, wait_until};

const LOAD: &str = r#"activity="SQLBulkInsert""#;

/// The value of one series, given without the common prefix.
#[track_caller]
fn metric(daemon: &Daemon, series: &str) -> f64 {
    let (status, body) = daemon.get("/metrics");
    let text = body.as_str().unwrap();
    assert_eq!(status, 200, "{text}");
    let start = format!("transload_{series} ");
    let value = text.lines().find_map(|line| line.strip_prefix(&start));
    value.unwrap_or_else(|| panic!("no {series} in\n{text}")).parse().unwrap()
}

/// The label of the machine that an execution belongs to.
fn machine_of(execution: &str) -> String {
    format!(r#"machine="{}""#, execution.rsplit(':').nth(1).unwrap())
}

fn follow_a_load(mut load: HeldLoad) {
    let states = load.pair.sandbox.states();
    let mut sdk = load.pair.sandbox.sdk();
    let execution = sdk.start(&load.machine(), &json!({}));
    let machine = machine_of(&execution);
    let running = format!("executions_running{{{machine}}}");
    let depth = r#"queue_depth{activity="Production-SQLBulkInsert"}"#;
    let age = r#"queue_age_seconds{activity="Production-SQLBulkInsert"}"#;
    assert_eq!((metric(&states, &running), metric(&states, depth)), (1.0, 1.0));
    let first_age = metric(&states, age);
    assert!(first_age < 3600.0, "{first_age}");
    wait_until("the task to age", || metric(&states, age) > first_age);

    let workers = load.pair.sandbox.workers();
    let of_load = |name: &str| metric(&workers, &format!("{name}{{{LOAD}}}"));
    let tasks =
        |outcome| metric(&workers, &format!(r#"tasks_total{{{LOAD},outcome="{outcome}"}}"#));
    load.wait_until_blocked();
    assert_eq!((of_load("tasks_running"), tasks("succeeded")), (1.0, 0.0));
    assert_eq!((metric(&states, depth), metric(&states, age)), (0.0, 0.0));

    load.release();
    sdk.finish(&execution).unwrap();
    load.assert_loaded();
    assert_eq!((of_load("tasks_running"), tasks("succeeded"), tasks("failed")), (0.0, 1.0, 0.0));
    assert_eq!((of_load("rows_total"), of_load("task_duration_seconds_count")), (3.0, 1.0));
    assert!(of_load("bytes_total") > 0.0 && of_load("task_duration_seconds_sum") > 0.0);
    let ended = |machine: &str, status: &str| {
        metric(&states, &format!(r#"executions_ended{{{machine},status="{status}"}}"#))
    };
    assert_eq!((ended(&machine, "SUCCEEDED"), ended(&machine, "FAILED")), (1.0, 0.0));
    assert_eq!(metric(&states, &running), 0.0);

    load.pair.target.sql("DROP TABLE t");
    let execution = sdk.start(&load.machine(), &json!({}));
    assert!(sdk.finish(&execution).is_err());
    assert_eq!((tasks("succeeded"), tasks("failed")), (1.0, 1.0));
    assert_eq!(ended(&machine_of(&execution), "FAILED"), 1.0);
}

#[test]
fn a_load_shows_in_both_daemons_on_sqlite() {
    follow_a_load(HeldLoad::create());
}

#[test]
fn a_load_shows_in_both_daemons_on_postgresql() {
    let database = Db::create(Cluster::New);
    let mut load = HeldLoad::create();
    load.pair
        .sandbox
        .set("DFAKTO_STATES_STATECORE__Database", &database.address.connection_string());
    follow_a_load(load);
}

#[test]
fn stores_show_by_name_and_a_name_stays_text() {
    let db = Db::create(Cluster::Old);
    let role = db.create_role();
    db.sql(&format!("ALTER ROLE {} NOLOGIN", role.address.user));
    let mut sandbox = Sandbox::create();
    for (name, db) in [(r#"a"b\c"#, &db), ("down", &role)] {
        let connection = db.address.connection_string();
        let keys = [("HealthCheck", "true"), ("Config__ConnectionString", &connection)];
        sandbox.store(name, "postgresql", &keys);
    }
    let workers = sandbox.workers();
    wait_until("the store", || metric(&workers, r#"store_up{store="a\"b\\c"}"#) == 1.0);
    workers.wait_for_log("the store is down");
    assert_eq!(metric(&workers, r#"store_up{store="down"}"#), 0.0);
}

#[test]
fn health_shows_the_orchestrator_and_stays_200_without_it() {
    let mut sandbox = Sandbox::create();
    let mut states = sandbox.states();
    let workers = sandbox.workers();
    let wait_for_entry = |workers: &Daemon, entry| {
        let entries = json!({"files": {"status": "Healthy"}});
        let body = json!({"status": "Healthy", "entries": entries, "orchestrator": entry});
        wait_until(&body.to_string(), || workers.get("/health") == (200, body.clone()));
    };
    wait_for_entry(&workers, json!({"status": "Healthy"}));
    assert_eq!(metric(&workers, "orchestrator_up"), 1.0);

    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey", "another");
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret", "pair");
    wait_for_entry(
        &sandbox.workers(),
        json!({"status": "Unhealthy", "reason": "SignatureRefused"}),
    );

    states.signal(Signal::SIGKILL);
    wait_for_entry(&workers, json!({"status": "Unhealthy", "reason": "Unreachable"}));
    assert_eq!(metric(&workers, "orchestrator_up"), 0.0);
}
