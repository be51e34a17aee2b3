//! The orchestrator's database, left by `kill -9` in the middle of an execution.

use std::fs;
use std::path::Path;

use protocol::*;

use super::{Dumpable, check_samples, read};
use crate::pages::PageClient;
use crate::support::{Api, Cluster, Db, Sandbox, Value, json, wait_for};

const MACHINE: &str = "arn:aws:states:local:000000000000:stateMachine:load";
const PASSWORD: &str = "the password of the pages";

#[test]
fn the_orchestrator_carries_on_from_sqlite() {
    check("orchestrator-sqlite", || Dumpable::Sqlite("states.db"));
}

#[test]
fn the_orchestrator_carries_on_from_postgresql() {
    check("orchestrator-postgresql", || Dumpable::Postgres(Db::create(Cluster::Old)));
}

fn check(format: &str, create: impl Fn() -> Dumpable) {
    check_samples(format, |sample| write(&create(), sample), |sample| open(&create(), sample));
}

fn sandbox_on(database: &Dumpable) -> Sandbox {
    let mut sandbox = Sandbox::create();
    let place = match database {
        Dumpable::Postgres(db) => db.address.connection_string(),
        Dumpable::Sqlite(file) => sandbox.path(file).display().to_string(),
    };
    sandbox
        .set("DFAKTO_STATES_STATECORE__Database", &place)
        .set("DFAKTO_STATES_STATECORE__StoresKey", &"01".repeat(32))
        // The samples grow older with every year.
        .set("DFAKTO_STATES_STATECORE__ExecutionRetentionDays", "0")
        .set("DFAKTO_STATES_LOGIN__Password", PASSWORD);
    sandbox
}

fn arn(execution: &str) -> String {
    format!("arn:aws:states:local:000000000000:execution:load:{execution}")
}

/// Has a variable, a Map, a timer and a child execution, all under way at once.
fn definition() -> Value {
    let only = |name: &str, mut state: Value| {
        state["End"] = true.into();
        json!({"StartAt": name, "States": {name: state}})
    };
    let copy = only("Copy", json!({"Type": "Task", "Resource": "Copy"}));
    let child = json!({
        "Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync:2",
        "Parameters": {"StateMachineArn": "pause", "Input.$": "$.pause"}, "OutputPath": "$.Output",
    });
    let tables =
        json!({"Type": "Map", "ItemsPath": "$.tables", "MaxConcurrency": 2, "ItemProcessor": copy});
    json!({"StartAt": "Name", "States": {
        "Name": {"Type": "Pass", "Assign": {"owner.$": "$.owner"}, "Next": "Both"},
        "Both": {"Type": "Parallel", "Next": "Report",
                 "Branches": [only("Tables", tables), only("Child", child)]},
        "Report": {"Type": "Pass", "Parameters": {"owner.$": "$owner", "all.$": "$"}, "End": true},
    }})
}

fn start(api: &Api, name: &str, tables: &[&str], seconds: u32) {
    let input = json!({"owner": "Zoé", "tables": tables, "pause": {"seconds": seconds}});
    api.call::<StartExecution>(
        json!({"stateMachineArn": MACHINE, "name": name, "input": input.to_string()}),
    );
}

/// Takes the next task, which must be for this table, and gives its token.
#[track_caller]
fn take(api: &Api, table: &str) -> String {
    let activity = api.call::<CreateActivity>(json!({"name": "Copy"})).activity_arn;
    let task = api.call::<GetActivityTask>(json!({"activityArn": activity}));
    assert_eq!(task.input, Some(json!(table).to_string()));
    task.task_token.unwrap()
}

fn succeed(api: &Api, token: &str, rows: u32) {
    api.call::<SendTaskSuccess>(json!({"taskToken": token, "output": rows.to_string()}));
}

fn ended(api: &Api, execution: &str) -> Value {
    wait_for("the end of the execution", || {
        let reply = api.json::<DescribeExecution>(json!({"executionArn": execution}));
        (reply["status"] != "RUNNING").then_some(reply)
    })
}

/// What the API tells of all that is at rest.
fn answers(api: &Api) -> Value {
    let executions = ["succeeded", "failed"].map(|name| {
        let request = json!({"executionArn": arn(name)});
        let mut described = api.json::<DescribeExecution>(request.clone());
        described["events"] = api.json::<GetExecutionHistory>(request)["events"].take();
        described
    });
    json!({
        "machines": api.json::<ListStateMachines>(json!({})),
        "machine": api.json::<DescribeStateMachine>(json!({"stateMachineArn": MACHINE})),
        "tags": api.json::<ListTagsForResource>(json!({"resourceArn": MACHINE})),
        "activities": api.json::<ListActivities>(json!({})),
        "schedules": api.json::<ListSchedules>(json!({})),
        "stores": api.json::<SyncStores>(json!({}))["statesStores"],
        "executions": executions,
    })
}

fn write(database: &Dumpable, sample: &Path) {
    let sandbox = sandbox_on(database);
    let (states, api) = (sandbox.states(), Api::of(&sandbox));
    let wait = json!({"Type": "Wait", "SecondsPath": "$.seconds", "End": true});
    let pause = json!({"StartAt": "Wait", "States": {"Wait": wait}});
    api.call::<CreateStateMachine>(json!({"name": "pause", "definition": pause.to_string()}));
    api.call::<CreateStateMachine>(json!({
        "name": "load", "definition": definition().to_string(),
        "tags": [{"key": "team", "value": "sales"}],
    }));
    api.call::<PutSchedule>(json!({
        "stateMachineArn": MACHINE, "name": "far-off", "cron": "cron(30 2 1 7 ? 2099)",
        "timeZone": "Asia/Tokyo", "input": r#"{"full":true}"#, "overlap": "Allow",
    }));
    let config = json!({"Host": "erp-host", "Username": "reader", "Password": "hunter2"});
    api.call::<PutStores>(
        json!({"stores": [{"name": "erp", "type": "postgresql", "config": config}]}),
    );

    start(&api, "succeeded", &["users"], 0);
    succeed(&api, &take(&api, "users"), 1);
    ended(&api, &arn("succeeded"));

    start(&api, "failed", &["items", "orders"], 0);
    succeed(&api, &take(&api, "items"), 2);
    let token = take(&api, "orders");
    api.call::<SendTaskFailure>(
        json!({"taskToken": token, "error": "Load.Broke", "cause": "no column discount"}),
    );
    ended(&api, &arn("failed"));

    // Its items are done, handed out, queued and not yet begun.
    let at_rest = answers(&api);
    start(&api, "running", &["a", "b", "c", "d"], 2);
    succeed(&api, &take(&api, "a"), 3);
    let kept = json!({"token": take(&api, "b"), "answers": at_rest});
    drop(states);
    fs::write(sample.join("database.sql"), database.dump(&sandbox)).unwrap();
    fs::write(sample.join("api.json"), format!("{kept}\n")).unwrap();
}

fn open(database: &Dumpable, sample: &Path) {
    let sandbox = sandbox_on(database);
    database.run(&sandbox, &read(sample, "database.sql"));
    let kept: Value = serde_json::from_str(&read(sample, "api.json")).unwrap();
    let (states, api) = (sandbox.states(), Api::of(&sandbox));
    assert_still_says(&answers(&api), &kept["answers"], "");

    let mut browser = PageClient::with_password(&states, PASSWORD);
    for (path, words) in [
        ("/", "no column discount"),
        ("/machines/load/executions/succeeded", "Report"),
        ("/machines/load/executions/running", "Tables"),
        ("/machines/load/schedules", "far-off"),
        ("/stores/erp", "erp-host"),
    ] {
        browser.get(path).assert(200, words);
    }

    let output = |name| ended(&api, &arn(name))["output"].clone();
    succeed(&api, kept["token"].as_str().unwrap(), 4);
    succeed(&api, &take(&api, "c"), 5);
    succeed(&api, &take(&api, "d"), 6);
    assert_eq!(output("running"), r#"{"owner":"Zoé","all":[[3,4,5,6],{"seconds":2}]}"#);

    api.call::<RedriveExecution>(json!({"executionArn": arn("failed")}));
    succeed(&api, &take(&api, "orders"), 7);
    assert_eq!(output("failed"), r#"{"owner":"Zoé","all":[[2,7],{"seconds":0}]}"#);
}

/// A later version may add members.
fn assert_still_says(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(members)) => {
            for (key, member) in members {
                assert_still_says(&now[key], member, &format!("{place}/{key}"));
            }
        }
        (Value::Array(items), Value::Array(earlier)) if items.len() == earlier.len() => {
            for (index, (item, earlier)) in items.iter().zip(earlier).enumerate() {
                assert_still_says(item, earlier, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(now, then, "at {place}"),
    }
}
