//! Executions recorded on AWS, from `asl/cases.jsonl` in the folder that `TRANSLOAD_TEST_DATA` names.

use std::path::Path;

use asl::Machine;
use serde_json::{Value, json};

use crate::simulation::Simulation;

#[test]
fn every_machine_does_what_it_did_on_aws() {
    let Some(folder) = std::env::var_os("TRANSLOAD_TEST_DATA") else {
        eprintln!("skipped: TRANSLOAD_TEST_DATA is not set");
        return;
    };
    let (mut compared, mut differences) = (0, Vec::new());
    for line in std::fs::read_to_string(Path::new(&folder).join("asl/cases.jsonl")).unwrap().lines()
    {
        let case: Value = serde_json::from_str(line).unwrap();
        let difference =
            match (Machine::parse(&case["definition"].to_string()), case.get("invalid")) {
                (Err(_), Some(_)) => None,
                (Ok(_), Some(_)) => Some("accepted".to_owned()),
                (Err(faults), None) => Some(faults.to_string()),
                (Ok(_), None) => compare(&case),
            };
        compared += 1;
        differences
            .extend(difference.map(|difference| format!("{}: {difference:.600}", case["name"])));
    }
    eprintln!("{compared} cases compared");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared > 0, "the file holds no case");
}

fn compare(case: &Value) -> Option<String> {
    let mut simulation = Simulation::start(&case["definition"], case["input"].as_str().unwrap());
    let result = simulation.finish();
    let expected = match case["status"].as_str() {
        Some("SUCCEEDED") => Ok(case["output"].clone()),
        _ => Err(case["error"].as_str().map(str::to_owned)),
    };
    let mut kinds: Vec<_> = simulation.history.iter().map(|event| event.kind.as_str()).collect();
    let mut recorded: Vec<_> =
        case["event_types"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    let tagged = |tag| case["tags"].as_array().is_some_and(|tags| tags.contains(&json!(tag)));
    if tagged("event_order_lost") {
        drop_what_the_sorting_lost(&mut kinds);
    }
    if tagged("event_order_lost") || tagged("concurrent") {
        kinds.sort_unstable();
        recorded.sort_unstable();
    }
    if result != expected {
        return Some(format!("{result:?} instead of {expected:?}"));
    }
    (kinds != recorded).then(|| format!("{kinds:?} instead of {recorded:?}"))
}

/// The recorder wrote its sorted events over everything between the last `ParallelStateStarted` and
/// each event that closes a Parallel, so of several such events in a row only the last is left.
fn drop_what_the_sorting_lost(kinds: &mut Vec<&str>) {
    let closes = |kind: &str| matches!(kind, "ParallelStateSucceeded" | "ParallelStateExited");
    kinds.reverse();
    kinds.dedup_by(|earlier, later| closes(earlier) && closes(later));
    kinds.reverse();
}
