//! `SubsetInject`.

mod engines;
mod keyless;
mod once;
mod parts;
mod postgres;
mod refusals;
mod samples;

use crate::support::{Outcome, Sandbox, Value, json};

const ARCHIVE: &str = "file://files/subset/";

fn with(mut input: Value, more: Value) -> Value {
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    input
}

/// Archives all rows of these tables of `source`, with what they refer to.
#[track_caller]
fn extract(sandbox: &Sandbox, tables: &[&str], more: Value) -> Value {
    let branch = |name: &&str| match name.split_once('.') {
        Some((schema, table)) => json!({"SchemaName": schema, "TableName": table}),
        None => json!({"TableName": name}),
    };
    let branches: Vec<_> = tables.iter().map(branch).collect();
    let input = json!({"ConnectionName": "source", "Mode": "Referenced", "Branches": branches, "Archive": {"FileToken": ARCHIVE}});
    sandbox.call("SubsetExtract", &with(input, more)).output()
}

/// Into `target`, with more keys.
fn input(more: Value) -> Value {
    with(json!({"Archive": {"FileToken": ARCHIVE}, "ConnectionName": "target"}), more)
}

#[track_caller]
fn inject(sandbox: &Sandbox, more: Value) -> Outcome {
    sandbox.call("SubsetInject", &input(more))
}

/// The rows inserted, updated and left unchanged.
#[track_caller]
fn counts(outcome: Outcome) -> [u64; 3] {
    let output = outcome.output();
    ["inserted", "updated", "unchanged"].map(|key| output[key].as_u64().unwrap())
}

/// Ships and captains that cannot be without each other, by keys that cannot wait.
const FLEET: &str = "
    CREATE TABLE ship (id int PRIMARY KEY, name text NOT NULL, captain_id int NOT NULL);
    CREATE TABLE captain (id int PRIMARY KEY, ship_id int NOT NULL REFERENCES ship);
    ALTER TABLE ship ADD FOREIGN KEY (captain_id) REFERENCES captain;";

const FLEET_ROWS: &str = "
    WITH ships AS (INSERT INTO ship VALUES (1, 'one', 20), (2, 'two', 10))
    INSERT INTO captain VALUES (10, 1), (20, 2);";
