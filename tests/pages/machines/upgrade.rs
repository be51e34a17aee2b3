//! A database of the released schema 7, under today's migrations and pages.

use std::fs;

use protocol::{DescribeExecution, SyncStores};

use super::{DATABASE, Site, fallible, listed, section};
use crate::support::{Cluster, Db, Process, Sandbox, checkout, json};

const ROWS: &str = include_str!("schema-7.sql");
const FAILED: &str = "/machines/load/executions/failed";

fn script(respell: impl Fn(&str) -> String) -> String {
    let folder = fs::read_dir(checkout("crates/states/src/store/migrations")).unwrap();
    let mut files = Vec::from_iter(folder.map(|file| file.unwrap().path()));
    files.sort();
    let tables = files[..7].iter().map(|file| fs::read_to_string(file).unwrap());
    respell(&(String::from_iter(tables) + ROWS))
}

#[test]
fn a_sqlite_file_of_schema_7_carries_on() {
    let mut sandbox = Sandbox::create();
    let fill = "import sqlite3, sys; sqlite3.connect('old.db').executescript(sys.stdin.read())";
    let filled = Process::start(&mut sandbox.python(&["-c", fill]), &script(str::to_owned)).wait();
    assert_eq!(filled.status, Some(0), "{}", filled.stderr);
    let file = sandbox.path("old.db").display().to_string();
    sandbox.set(DATABASE, &file);
    carries_on(sandbox);
}

#[test]
fn a_postgresql_database_of_schema_7_carries_on() {
    let (mut sandbox, database) = (Sandbox::create(), Db::create(Cluster::Old));
    let spellings = [
        ("PRIMARY KEY AUTOINCREMENT", "GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
        ("INTEGER", "bigint"),
        ("TEXT", r#"text COLLATE "C""#),
        ("BLOB", "bytea"),
        (", WITHOUT ROWID", ""),
        (" STRICT", ""),
        (",X'", r",'\x"),
    ];
    let script = script(|sql| {
        spellings.iter().fold(sql.to_owned(), |sql, (from, to)| sql.replace(from, to))
    });
    database.sql(&format!(
        "CREATE SCHEMA transload_states; SET search_path = transload_states; {script}"
    ));
    sandbox.set(DATABASE, &database.address.connection_string());
    carries_on(sandbox);
}

fn carries_on(mut sandbox: Sandbox) {
    sandbox.set("DFAKTO_STATES_STATECORE__StoresKey", &"01".repeat(32));
    // The rows grow older with every year.
    sandbox.set("DFAKTO_STATES_STATECORE__ExecutionRetentionDays", "0");
    let mut site = Site::start(sandbox);
    let home = site.page("/");
    assert_eq!(listed(section(&home, "Failures that stand")), ["failed"]);
    assert_eq!(listed(section(&home, "Running")), ["running"]);
    assert_eq!(listed(&site.page("/executions")), ["running", "failed", "ended"]);
    for (path, words) in [
        ("/machines", "sales"),
        ("/machines/load", "no column discount"),
        (FAILED, "no column discount"),
        (FAILED, "started under an earlier version"),
        ("/machines/load/executions/failed/events", "users of before"),
        ("/activities/Copy", "/executions/running"),
        ("/stores/erp", "erp-host"),
    ] {
        site.client.get(path).assert(200, words);
    }
    let stores = site.api.call::<SyncStores>(json!({})).states_stores;
    assert_eq!(stores.unwrap()[0].config["Password"], "hunter2");

    site.work("Copy", Ok(json!("items")));
    site.work("Copy", Ok(json!("prices")));
    assert_eq!(output(&site, "running"), r#"["items","prices"]"#);

    // A redrive keeps the item that had succeeded, and the definition that has since been replaced.
    let warning = "a redrive does not take that change";
    assert!(!site.page(FAILED).contains(warning));
    site.api.call::<protocol::UpdateStateMachine>(
        json!({"stateMachineArn": super::machine_arn("load"), "definition": fallible().to_string()}),
    );
    site.client.get(FAILED).assert(200, warning);
    site.api.call::<protocol::RedriveExecution>(json!({"executionArn": arn("failed")}));
    site.work("Copy", Ok(json!("orders")));
    assert_eq!(output(&site, "failed"), r#"["users of before","orders"]"#);
    site.client.get(FAILED).assert(200, "Succeeded");
    assert!(section(&site.page("/"), "Failures that stand").is_empty());
}

fn arn(execution: &str) -> String {
    format!("arn:aws:states:local:000000000000:execution:load:{execution}")
}

fn output(site: &Site, execution: &str) -> String {
    site.api.call::<DescribeExecution>(json!({"executionArn": arn(execution)})).output.unwrap()
}

#[test]
fn an_older_orchestrator_cannot_write_and_a_change_by_hand_is_noticed() {
    let (mut sandbox, database) = (Sandbox::create(), Db::create(Cluster::Old));
    sandbox.set(DATABASE, &database.address.connection_string());
    let site = Site::start(sandbox);
    site.create("load", &super::task("Copy"));
    site.run("load", "e", "1");
    let change = "DELETE FROM transload_states.tasks";
    // This is how every version takes its turn.
    let turn = "BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('transload states', 0))";
    let refusal = database.try_sql(&format!("{turn}; {change}; COMMIT")).unwrap_err();
    assert!(refusal.contains("upgrade this one"), "{refusal}");

    // The orchestrator reads ahead in the queue, and so remembers the task of `f`.
    site.run("load", "f", "2");
    site.work("Copy", Ok(json!("first")));
    database.sql(change);
    site.run("load", "g", "3");
    site.work("Copy", Ok(json!("third")));
    assert_eq!(output(&site, "g"), r#""third""#);
}
