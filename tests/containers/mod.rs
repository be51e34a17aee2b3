//! `docker-compose.yml` on a real engine. `tests/containers/run` builds the images and runs these.

mod stack;

use std::fs;

use stack::{Stack, docker, get, health};

use crate::extract::{PACKAGES, columns_as_text, package_query};
use crate::support::{Process, Value, json, wait_until};

/// From a container of its own, which outlives the workers.
const EXTRACT: &str = "run --rm --no-deps -T workers start extract-packages --wait";

/// Holds each load of the largest table half-way, until the gate opens. Sequences ignore transactions.
const GATE: &str = "
    CREATE SEQUENCE arrivals;
    CREATE SEQUENCE gate;
    CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM nextval('public.arrivals');
        WHILE NOT (SELECT is_called FROM public.gate) LOOP PERFORM pg_sleep(0.05); END LOOP;
        RETURN NEW;
    END $$;
    CREATE TRIGGER half_way BEFORE INSERT ON stg.odoo_invoice_lines
        FOR EACH ROW WHEN (NEW.id = '50001') EXECUTE FUNCTION wait_at_gate()";

#[test]
#[ignore = "run by tests/containers/run"]
fn the_compose_file_extracts_through_outages_restarts_and_scaling() {
    let stack = Stack::up(&["docker-compose.yml"]);
    let mut extraction = stack.start("exec -T workers transload start extract-packages --wait");
    assert_extracted(&stack, &mut extraction);
    both_daemons_answer_and_are_not_root(&stack);
    health_follows_the_source(&stack);
    stack.sql("staging", GATE);
    a_restart_repeats_the_load_and_reads_the_new_stores_file(&stack);
    new_workers_join_during_a_load(&stack);
    data_and_secrets_outlive_the_containers(&stack);
}

#[test]
#[ignore = "run by tests/containers/run"]
fn either_of_two_orchestrators_can_be_killed_during_a_load() {
    let stack = Stack::up(&["docker-compose.yml", "deploy/compose.two-orchestrators.yml"]);
    assert_eq!(stack.containers("workers").len(), 3);
    stack.sql("staging", GATE);
    for service in ["states", "states-2"] {
        let mut extraction = held_extraction(&stack);
        let orchestrator = &stack.containers(service)[0];
        docker(&["kill", orchestrator]);
        open_gate(&stack);
        assert_extracted(&stack, &mut extraction);
        assert!(stack.containers(service).is_empty());
        docker(&["start", orchestrator]);
        wait_until("the orchestrator's return", || health(orchestrator) == "healthy");
    }
}

fn both_daemons_answer_and_are_not_root(stack: &Stack) {
    for (service, port) in [("states", "5500"), ("workers", "5501")] {
        let container = &stack.containers(service)[0];
        assert_eq!(get(container, port, "/health").0, 200);
        assert_eq!(docker(&["exec", container, "stat", "--format=%u", "/proc/1"]), "10001");
        docker(&["exec", container, "test", "-s", "/etc/ssl/certs/ca-certificates.crt"]);
    }
    let (_, activities) = workers_get(stack, "/activities");
    assert!(activities.to_string().contains("Production-SQLBulkInsert"), "{activities}");
    let logs = stack.compose("logs --no-color");
    for name in
        ["secret-key", "stores-key", "login-password", "source-password", "staging-password"]
    {
        let secret = secret(stack, name);
        assert_eq!(secret.len(), 64);
        assert!(!logs.contains(&secret), "{name} is in the logs");
    }
}

fn health_follows_the_source(stack: &Stack) {
    stack.compose("stop source");
    wait_until("503", || workers_get(stack, "/health").0 == 503);
    let (_, report) = workers_get(stack, "/health");
    assert_eq!(report["entries"]["system-odoo"]["status"], "Unhealthy");
    assert_eq!(report["entries"]["bevault-staging"]["status"], "Healthy");
    stack.wait_for_workers("unhealthy");
    stack.compose("start source");
    wait_until("200", || workers_get(stack, "/health").0 == 200);
    stack.wait_for_workers("healthy");
}

fn a_restart_repeats_the_load_and_reads_the_new_stores_file(stack: &Stack) {
    let mut extraction = held_extraction(stack);
    let store = json!({"Name": "added", "Type": "file", "Config": {"BasePath": "/tmp"}});
    let saved = stack.path("config/docker/stores.json~");
    fs::copy(stack.path("config/docker/stores.json"), &saved).unwrap();
    fs::write(&saved, json!({"Stores": {"Stores": [store]}}).to_string()).unwrap();
    fs::rename(saved, stack.path("config/docker/stores.json")).unwrap();

    stack.compose("restart workers");
    // A worker that was killed before the end of its drain could not have said so.
    assert!(stack.compose("logs --no-color workers").contains("Transload.Interrupted"));
    open_gate(stack);
    assert_extracted(stack, &mut extraction);
    assert_eq!(arrivals(stack), "2");
    stack.wait_for_workers("healthy");
    assert_eq!(workers_get(stack, "/health").1["entries"]["added"]["status"], "Healthy");
}

fn new_workers_join_during_a_load(stack: &Stack) {
    let first = &stack.containers("workers")[0];
    let mut extraction = held_extraction(stack);
    stack.compose("up --detach --scale workers=3");
    assert_eq!(stack.containers("workers").len(), 3);
    stack.wait_for_workers("healthy");
    open_gate(stack);
    assert_extracted(stack, &mut extraction);
    assert_eq!(arrivals(stack), "1");

    docker(&["stop", first]);
    spoil_staging(stack);
    assert_extracted(stack, &mut stack.start(EXTRACT));
}

fn data_and_secrets_outlive_the_containers(stack: &Stack) {
    let key = secret(stack, "stores-key");
    let start = "run --rm --no-deps -T workers start extract-table --name kept --wait";
    stack.start(start).wait().output();
    stack.compose("run --rm --no-deps -T --entrypoint mkdir workers /var/lib/transload/host-keys");
    stack.compose("down");
    stack.compose("up --detach");
    stack.wait_for_workers("healthy");
    assert_eq!(secret(stack, "stores-key"), key);
    docker(&["exec", &stack.containers("workers")[0], "rmdir", "/var/lib/transload/host-keys"]);
    assert_eq!(stack.sql("staging", "SELECT count(*) FROM stg.res_partner"), "5000");
    let again = stack.start(start).wait();
    assert!(again.stderr.contains("ExecutionAlreadyExists"), "{again:?}");
}

fn workers_get(stack: &Stack, path: &str) -> (u16, Value) {
    get(&stack.containers("workers")[0], "5501", path)
}

fn secret(stack: &Stack, name: &str) -> String {
    docker(&["exec", &stack.containers("states")[0], "cat", &format!("/run/secrets/{name}")])
}

/// Starts the extraction, and returns once a load waits at the gate.
fn held_extraction(stack: &Stack) -> Process {
    spoil_staging(stack);
    stack.sql("staging", "SELECT setval('arrivals', 1, false), setval('gate', 1, false)");
    let extraction = stack.start(EXTRACT);
    wait_until("a load at the gate", || arrivals(stack) == "1");
    extraction
}

fn arrivals(stack: &Stack) -> String {
    stack.sql("staging", "SELECT last_value FROM arrivals WHERE is_called")
}

fn open_gate(stack: &Stack) {
    stack.sql("staging", "SELECT nextval('gate')");
}

/// Adds a wrong row to each table, so that an earlier extraction cannot pass for the next.
fn spoil_staging(stack: &Stack) {
    let inserts = PACKAGES.map(|name| format!("INSERT INTO stg.odoo_{name} (id) VALUES ('old');"));
    stack.sql("staging", &inserts.concat());
}

/// Waits for the extraction, and compares each staging table with its query.
#[track_caller]
fn assert_extracted(stack: &Stack, extraction: &mut Process) {
    let output = extraction.wait().output();
    let [mut expected, mut staged] = [String::new(), String::new()];
    let checksum = |rows: String| {
        format!("SELECT count(*), sum(hashtextextended(r::text, 0)) FROM ({rows}) AS r;")
    };
    for name in PACKAGES {
        let table = format!("stg.odoo_{name}");
        let as_text = stack.sql("staging", &columns_as_text(&table));
        expected += &checksum(format!("SELECT {as_text} FROM ({}) AS q", package_query(name)));
        staged += &checksum(format!("TABLE {table}"));
    }
    let expected = stack.sql("source", &expected);
    assert_eq!(stack.sql("staging", &staged), expected);
    let counts = Vec::from_iter(expected.lines().map(|line| line.split('|').next().unwrap()));
    let reported = [0, 1, 2, 3, 4].map(|n| output["loads"][n]["taskResult"]["rows"].to_string());
    assert_eq!(counts, reported);
}
