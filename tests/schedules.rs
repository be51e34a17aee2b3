//! `transload states --machines` and `transload schedules`.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;

use crate::support::{Cluster, Db, Sandbox, Signal, Value, checkout, json, wait_for, wait_until};

const PASS: &str = r#"{"StartAt": "A", "States": {"A": {"Type": "Pass", "End": true}}}"#;
const MACHINES: &str = "DFAKTO_STATES_STATECORE__Machines";

fn sandbox_with(files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::create();
    for (name, content) in files {
        sandbox.file(name, content);
    }
    sandbox.set(MACHINES, "files");
    sandbox
}

fn schedules(sandbox: &Sandbox) -> Value {
    sandbox.transload(&["schedules", "--json"]).output()
}

#[test]
fn a_schedule_file_as_people_write_it_starts_its_machine() {
    let file = "\u{feff}// Each second\r\n[{\"cron\": \"* * * * * *\", \"NAME\": \"often\",\r\n\
                \"timezone\": \"Europe/Brussels\", \"overlap\": \"allow\", \"enabled\": null,\r\n\
                \"input\": {\"Id\": 123456789012345678901234.50, /* exact */},},]";
    let sandbox = sandbox_with(&[
        ("sales/load.ASL.json", &format!("\u{feff}{PASS}")),
        ("sales/load.schedules.json", file),
        ("README.md", "not a machine"),
        (".vscode/settings.json", "{}"),
    ]);
    let _states = sandbox.states();
    let execution = wait_for("a firing", || {
        schedules(&sandbox)[0]["lastFiring"]["executionArn"].as_str().map(str::to_owned)
    });
    let output = sandbox.sdk().finish(&execution).unwrap();
    assert_eq!(output.to_string(), r#"{"Id":123456789012345678901234.50}"#);
    let table = sandbox.transload(&["schedules"]).stdout;
    for words in ["MACHINE", "load ", "* * * * * *", "Europe/Brussels", " CE", "started often-20"] {
        assert!(table.contains(words), "{words}:\n{table}");
    }
}

#[test]
fn a_skipped_run_is_logged_and_listed() {
    let task =
        r#"{"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": "W", "End": true}}}"#;
    let sandbox =
        sandbox_with(&[("slow.json", task), ("slow.schedules.json", r#"{"Cron": "* * * * * *"}"#)]);
    let states = sandbox.states();
    states.wait_for_log("a scheduled run was skipped");
    let table = sandbox.transload(&["schedules"]).stdout;
    assert!(table.contains("skipped: the execution default-20"), "{table}");
    drop(states);
    sandbox.transload(&["schedules"]).failure().assert("Transload.Unhealthy", &["cannot list"]);
}

#[test]
fn every_fault_of_every_file_is_shown_and_nothing_is_loaded() {
    let faulty = r#"[
        {"Cron": "0 0 30 2 *",
         "TimeZone": "Brussels", "Enabeld": false},
        {"Overlap": "never", "overlap": "Skip", "Input": "{}"},
        7]"#;
    let mut sandbox = sandbox_with(&[
        ("good.json", PASS),
        ("good.schedules.json", r#"{"Cron": "@daily"}"#),
        ("bad.json", r#"{"StartAt": "A", "States": {"A": {"Type": "Pass", "Next": "B"}}}"#),
        ("bad.schedules.json", faulty),
        ("more/good.asl.json", PASS),
        ("my load.json", PASS),
        ("orphan.schedules.json", "{\n\"Cron\" 1}"),
        ("good.Schedules.json", r#"{"Name": "a\nb", "Cron": "@daily"}"#),
        ("single.schedule.json", "{}"),
    ]);
    let outcome = sandbox.transload(&["states"]);
    assert_eq!(outcome.status, Some(2));
    for words in [
        "bad.json: /States/A/Next: ",
        "bad.schedules.json, line 2: Cron: '0 0 30 2 *' never fires",
        "line 3: TimeZone: 'Brussels' is not a time zone",
        "line 3: Enabeld: unknown key",
        "line 4: Overlap: must be Skip or Allow",
        "line 4: overlap: given twice",
        "line 4: Input: write the object itself",
        "line 4: Cron is missing",
        "line 4: two schedules are named 'default'",
        "line 5: a schedule is an object",
        "good.json defines the machine good too",
        "'my load' is no name for a machine",
        "orphan.schedules.json: no orphan.json",
        "orphan.schedules.json, line 2: not JSON",
        "holds schedules of good too",
        "Name: 'a\u{fffd}b' is no name",
        "name it single.schedules.json",
    ] {
        assert!(outcome.stderr.contains(words), "{words}:\n{}", outcome.stderr);
    }
    let missing = sandbox.transload(&["states", "--machines", "nowhere"]);
    assert_eq!(missing.status, Some(2));
    assert!(missing.stderr.contains("nowhere: there is no such folder"), "{}", missing.stderr);

    let _states = sandbox.unset(MACHINES).states();
    assert_eq!(schedules(&sandbox), json!([]));
}

#[test]
fn a_kubernetes_volume_is_read_once_and_a_second_start_changes_nothing() {
    let sandbox = sandbox_with(&[
        ("..2027_01_01/load.json", PASS),
        ("..2027_01_01/load.schedules.json", r#"{"Cron": "cron(0 0 1 1 ? 2999)"}"#),
    ]);
    symlink("..2027_01_01", sandbox.path("files/..data")).unwrap();
    symlink("nowhere", sandbox.path("files/.#load.json")).unwrap();
    for name in ["load.json", "load.schedules.json"] {
        symlink(format!("..data/{name}"), sandbox.path("files").join(name)).unwrap();
    }
    let start = || {
        let states = sandbox.states();
        (schedules(&sandbox), states.log())
    };
    let ((first, first_log), (second, second_log)) = (start(), start());
    assert_eq!(first[0]["file"], "load.schedules.json");
    assert_eq!(first, second);
    assert!(first_log.contains("added the schedule default of load"), "{first_log}");
    assert!(!second_log.contains("added") && !second_log.contains("updated"), "{second_log}");
}

#[test]
fn the_sample_folder_loads_and_fires_nothing() {
    let mut sandbox = Sandbox::create();
    let _states = sandbox.set(MACHINES, checkout("config/machines").to_str().unwrap()).states();
    let listed = schedules(&sandbox);
    assert_eq!(listed[0]["name"], "nightly");
    assert!(listed.as_array().unwrap().iter().all(|schedule| schedule["nextDate"].is_null()));
}

/// A time that fired twice would be logged as skipped, as its execution's name is taken.
#[test]
fn two_orchestrators_that_are_killed_in_turn_fire_each_time_once() {
    let db = Db::create(Cluster::New);
    let files = [("load.json", PASS), ("load.schedules.json", r#"{"Cron": "* * * * * *"}"#)];
    let mut sandboxes = [sandbox_with(&files), sandbox_with(&files)];
    for sandbox in &mut sandboxes {
        sandbox.set("DFAKTO_STATES_STATECORE__Database", &db.address.connection_string());
    }
    let mut nodes = [sandboxes[0].states(), sandboxes[1].states()];
    let (mut fired, mut logs) = (BTreeSet::new(), String::new());
    for (round, node) in [0, 1, 0, 1].into_iter().enumerate() {
        wait_until("another firing", || {
            let last = &schedules(&sandboxes[node])[0]["lastFiring"]["executionArn"];
            fired.extend(last.as_str().map(str::to_owned));
            fired.len() > round
        });
        nodes[node].signal(Signal::SIGKILL);
        logs += &nodes[node].wait().stderr;
        nodes[node] = sandboxes[node].states();
    }
    logs.extend(nodes.iter().map(|node| node.log()));
    assert!(!logs.contains("skipped"), "{logs}");
    let mut sdk = sandboxes[0].sdk();
    for execution in fired {
        assert_eq!(sdk.finish(&execution).unwrap(), json!({}));
    }
}
