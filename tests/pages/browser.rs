//! The pages in Debian's Chromium. `browser.py` has the steps.

use std::process::Command;

use super::activities::stalling_load;
use super::password;
use crate::support::{Pair, Process, checkout, json, variable, wait_until};

#[test]
fn a_person_creates_a_machine_watches_its_load_finds_why_it_failed_and_redrives_it() {
    let mut pair = Pair::create();
    let (holder, load) = stalling_load(&mut pair);
    let mut publish = json!({"ConnectionName": "warehouse", "Type": "NonQuery"});
    publish["Query"] = "INSERT INTO published SELECT count(*) FROM orders".into();
    let machine = json!({"StartAt": "Load", "States": {
        "Load": {"Type": "Task", "Resource": "Production-SQLBulkInsert", "Parameters": load, "Next": "Publish"},
        "Publish": {"Type": "Task", "Resource": "Production-SQLQuery", "Parameters": publish, "End": true},
    }});
    let sandbox = &pair.sandbox;
    let (states, _workers) = (sandbox.states(), sandbox.workers());
    let mut command = Command::new(variable("TRANSLOAD_TEST_BROWSER_PYTHON"));
    command.arg(checkout("tests/pages/browser.py")).env_clear();
    command
        .envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH" || name == "PATH"));
    command.env("HOME", sandbox.path("")).env("TMPDIR", sandbox.path(""));
    let setting = json!({
        "chromium": variable("TRANSLOAD_TEST_CHROMIUM"),
        "origin": format!("http://{}", states.address),
        "password": password(sandbox),
        "definition": format!("{machine:#}"),
        "warehouse": pair.target.address.connection_string(),
    });
    let mut browser = Process::start(&mut command, &setting.to_string());
    let mut reach = |point: &str| {
        wait_until(point, || {
            let is_running = browser.is_running();
            let is_there = browser.log().contains(&format!("reached: {point}\n"));
            assert!(is_there || is_running, "the browser ended before {point}");
            is_there
        });
    };

    reach("a store");
    reach("a running load");
    drop(holder);
    pair.target.wait_until("SELECT count(*) = 20000 FROM orders");
    reach("the cause");
    pair.target.sql("CREATE TABLE published (orders bigint)");
    std::fs::write(sandbox.path("mended"), "").unwrap();
    reach("the end");
    assert_eq!(browser.wait().status, Some(0));
    assert_eq!(
        pair.target.sql("SELECT orders, (SELECT count(*) FROM orders) FROM published"),
        "20000|20000"
    );
}
