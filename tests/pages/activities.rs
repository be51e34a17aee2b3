//! Activities, their workers and the progress of their tasks.

use super::PageClient;
use super::login::{DATABASE, PASSWORD};
use crate::support::{Cluster, Db, Pair, Sandbox, Sdk, Session, Signal, Value, json, wait_for};

const LOAD: &str = "/activities/Production-SQLBulkInsert";
const TEAM_PASSWORD: &str = "the team's password";

/// Waits until a page holds `words`, and returns it.
#[track_caller]
pub(super) fn page_with(client: &mut PageClient, path: &str, words: &str) -> String {
    wait_for(&format!("{words:?} on {path}"), || {
        Some(client.get(path).body).filter(|page| page.contains(words))
    })
}

/// A load of 20,000 rows into `orders`, which stops short of the last until the session ends.
pub(super) fn stalling_load(pair: &mut Pair) -> (Session, Value) {
    pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "0.2");
    pair.target.sql("CREATE TABLE orders (id integer, note text)");
    let mut holder = pair.source.session();
    holder.sql("SELECT pg_advisory_lock(1)");
    let query = "SELECT id, repeat('x', 100) AS note FROM generate_series(1, 20000) id
                 WHERE CASE WHEN id < 20000 THEN true ELSE pg_advisory_xact_lock_shared(1)::text = '' END";
    (holder, pair.input(json!({"Query": {"Query": query}}), json!({"TableName": "orders"})))
}

fn one_task(resource: &str) -> Value {
    json!({"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": resource, "End": true}}})
}

fn share_database(sandbox: &mut Sandbox) -> Db {
    let database = Db::create(Cluster::New);
    sandbox.set(DATABASE, &database.address.connection_string()).set(PASSWORD, TEAM_PASSWORD);
    database
}

fn take(sdk: &mut Sdk, activity: &str, worker: &str) -> Value {
    let created = sdk.call("CreateActivity", json!({"name": activity})).unwrap();
    let poll = json!({"activityArn": created["activityArn"], "workerName": worker});
    sdk.call("GetActivityTask", poll).unwrap()["taskToken"].take()
}

fn succeed(sdk: &mut Sdk, token: Value, output: &str) {
    sdk.call("SendTaskSuccess", json!({"taskToken": token, "output": output})).unwrap();
}

#[test]
fn a_daemon_shows_its_keys_its_progress_and_the_name_that_was_meant() {
    let mut pair = Pair::create();
    let (holder, input) = stalling_load(&mut pair);
    let (states, mut sdk) = (pair.sandbox.states(), pair.sandbox.sdk());
    let mut client = PageClient::operator(&pair.sandbox, &states);
    client.get("/activities").assert(200, "No workers");
    client.get(LOAD).assert(404, "No worker has registered");

    sdk.start(&one_task("Test-SQLBulkInsert"), &json!({}));
    client.get("/activities").assert(200, "wait until one starts");
    let mut workers = pair.sandbox.workers();
    let meant = format!("Did you mean <a href=\"{LOAD}\">");
    page_with(&mut client, "/activities/Test-SQLBulkInsert", &meant);
    let page = page_with(&mut client, LOAD, "<strong>TruncateFirst</strong>");
    assert!(page.contains(">Connected<") && page.contains("0 of 5"), "{page}");

    let execution = sdk.start(&one_task("Production-SQLBulkInsert"), &input);
    let page = page_with(&mut client, LOAD, " MB at ");
    assert!(
        page.contains("orders · 1") && page.contains(" rows/s") && page.contains("1 of 5"),
        "{page}"
    );
    drop(holder);
    assert_eq!(sdk.finish(&execution).unwrap()["rows"], 20_000);
    client.get(LOAD).assert(200, "No tasks");

    std::fs::remove_dir(pair.sandbox.path("files")).unwrap();
    page_with(&mut client, "/activities", "Cannot use <a href=\"/stores/files\">");
    workers.signal(Signal::SIGTERM);
    workers.wait();
    page_with(&mut client, "/activities", "No workers");
}

#[test]
fn any_orchestrator_shows_any_worker_until_it_is_silent_and_replaced_or_forgotten() {
    let mut sandbox = Sandbox::create();
    let database = share_database(&mut sandbox);
    let (_states, neighbour) = (sandbox.states(), sandbox.neighbour());
    let (other_states, mut sdk) = (neighbour.states(), sandbox.sdk());
    let mut client = PageClient::with_password(&other_states, TEAM_PASSWORD);
    let grow_old = || {
        database.sql(
            "SET search_path = transload_states; UPDATE sightings SET seen_at = seen_at - 200000;
             UPDATE workers SET seen_at = seen_at - 200000, first_seen_at = first_seen_at - 200000",
        )
    };

    sdk.start(&one_task("Mail"), &json!({}));
    sdk.start(&one_task("Mail"), &json!({}));
    let token = take(&mut sdk, "Mail", "<b>ann");
    database.wait_until("SELECT count(*) = 1 FROM transload_states.sightings");
    grow_old();
    let page = client.get("/activities/Mail").ok();
    for words in ["&lt;b&gt;ann", ">Connected<", "1 running, 1 waiting", "No reference"] {
        assert!(page.contains(words) && !page.contains("No worker serves"), "{words}: {page}");
    }
    succeed(&mut sdk, token, "1");
    client.get("/activities/Mail").assert(200, "The last one was heard 3 min ago");
    assert_eq!(client.post("/workers/forget", &[("id", "<b>ann")]).location(), "/activities");
    client.get("/activities").assert(200, "No workers");

    let workers = sandbox.workers();
    page_with(&mut client, LOAD, "0 of 5");
    drop(workers);
    wait_for("the silence", || {
        grow_old();
        client.get(LOAD).ok().contains(">Silent<").then_some(())
    });
    let _successor = sandbox.workers();
    database.wait_until("SELECT count(*) = 2 FROM transload_states.workers");
    let page = client.get(LOAD).ok();
    assert!(page.contains(">Connected<") && !page.contains(">Silent<"), "{page}");
}

#[test]
fn a_run_counts_each_task_once_and_the_runs_that_it_waited_for() {
    let mut sandbox = Sandbox::create();
    let database = share_database(&mut sandbox);
    let (_states, mut sdk) = (sandbox.states(), sandbox.sdk());
    let child = json!({"StartAt": "Each", "States": {"Each": {
        "Type": "Map", "MaxConcurrency": 1, "ItemProcessor": one_task("Copy"), "End": true,
        "Retry": [{"ErrorEquals": ["States.ALL"], "IntervalSeconds": 1}],
    }}});
    let role = "arn:aws:iam::000000000000:role/test";
    let create = json!({"name": "child", "definition": child.to_string(), "roleArn": role});
    sdk.call("CreateStateMachine", create).unwrap();
    let mut parent = one_task("arn:aws:states:::states:startExecution.sync:2");
    parent["States"]["A"]["Parameters"] = json!({"StateMachineArn": "child", "Input.$": "$"});
    let execution = sdk.start(&parent, &json!([1, 2, 3, 4]));

    let token = take(&mut sdk, "Copy", "ann");
    succeed(&mut sdk, token, r#"{"rows": 100}"#);
    let token = take(&mut sdk, "Copy", "ann");
    sdk.call("SendTaskFailure", json!({"taskToken": token, "error": "Oops"})).unwrap();
    for output in [r#"{"rows": 40}"#, r#"{"rows": 2}"#, r#"{"rows": [7]}"#, r#"[9, "rows"]"#] {
        let token = take(&mut sdk, "Copy", "ann");
        succeed(&mut sdk, token, output);
    }
    sdk.finish(&execution).unwrap();
    assert_eq!(database.sql("SELECT total FROM transload_states.run_rows"), "42\n42");
    assert_eq!(database.sql("SELECT count(*) FROM transload_states.task_rows"), "0");
}
