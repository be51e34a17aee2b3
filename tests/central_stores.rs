//! Store sync: stores kept in the orchestrator, and the workers that use them.

mod with_mock;
mod with_states;
mod with_vendor;

use crate::support::{Db, Failure, Outcome, Sandbox, Sdk, Value, json};

fn database(name: &str, db: &Db) -> Value {
    let config = json!({"ConnectionString": db.address.connection_string()});
    json!({"Name": name, "Type": "postgresql", "Config": config})
}

fn try_push(sandbox: &Sandbox, stores: &[Value]) -> Outcome {
    let file = json!({"Stores": {"Stores": stores}}).to_string();
    std::fs::write(sandbox.path("central.json"), file).unwrap();
    sandbox.transload(&["stores", "push", "central.json"])
}

#[track_caller]
fn push(sandbox: &Sandbox, stores: &[Value]) -> String {
    let pushed = try_push(sandbox, stores);
    assert_eq!(pushed.status, Some(0), "{}", pushed.stderr);
    pushed.stdout
}

/// What the first environment last said of a central store.
fn status(sandbox: &Sandbox, name: &str) -> Value {
    let listed = sandbox.transload(&["stores", "central", "--json"]).output();
    let store = listed["stores"].as_array().unwrap().iter().find(|store| store["name"] == name);
    store.unwrap()["environments"][0].clone()
}

fn scalar_input(store: &str, query: &str) -> Value {
    json!({"ConnectionName": store, "Query": query, "Type": "Scalar"})
}

fn one_task(resource: &str) -> Value {
    json!({"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": resource, "End": true}}})
}

fn scalar(sdk: &mut Sdk, store: &str, query: &str) -> Result<Value, Failure> {
    let output = sdk.execute(&one_task("Production-SQLQuery"), &scalar_input(store, query))?;
    Ok(output["scalar"].clone())
}
