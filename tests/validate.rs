//! `transload validate`.

use std::fs;

use crate::support::{Outcome, Sandbox};

fn validate(definition: &str) -> Outcome {
    let sandbox = Sandbox::create();
    fs::write(sandbox.path("night.json"), definition).unwrap();
    sandbox.transload(&["validate", "night.json"])
}

#[test]
fn every_fault_is_printed_with_its_line_and_path() {
    let outcome = validate(
        r#"{"StartAt": "a/b", "States": {
            "a": {"Type": "Wait", "End": true},
            "a/b": {"Type": "Task", "Resource": "SQLQuery",
                "Next": "Nowhere",
                "Retry": [{"ErrorEquals": ["Busy"]},
                          {"ErrorEquals": ["Slow"], "maxAttempts": 2}]}
        }}"#,
    );
    assert_eq!(
        outcome.stdout,
        "night.json:2: error: /States/a: a Wait state needs either Seconds or Timestamp\n\
         night.json:4: error: /States/a/b/Next: there is no state 'Nowhere' at this level\n\
         night.json:6: error: /States/a/b/Retry/1/maxAttempts: must be spelled MaxAttempts\n"
    );
    assert_eq!(outcome.status, Some(1));
    assert_eq!(outcome.stderr, "error: Transload.InvalidDefinition: night.json has 3 faults\n");
}

#[test]
fn text_that_is_not_json_is_a_fault_at_its_line() {
    for (text, start) in [
        ("{\n\"StartAt\": \"A\",\n}".to_owned(), "night.json:3: error: /: not JSON"),
        ("[".repeat(100_000), "night.json:1: error: /: nested too deeply"),
    ] {
        let outcome = validate(&text);
        assert_eq!(outcome.status, Some(1));
        assert!(outcome.stdout.starts_with(start), "{}", outcome.stdout);
    }
}

#[test]
fn an_unknown_activity_is_only_a_warning_with_the_near_name() {
    let outcome = validate(
        r#"{"StartAt": "A", "States": {
            "A": {"Type": "Task", "Resource": "Test-SQLQuery", "Next": "B"},
            "B": {"Type": "Task", "Resource": "Test-SQLBulkInsrt", "End": true}}}"#,
    );
    assert_eq!(
        outcome.stdout,
        "night.json:3: warning: /States/B/Resource: no activity of Transload serves \
         'Test-SQLBulkInsrt'; did you mean SQLBulkInsert?\nnight.json is valid\n"
    );
    assert_eq!(outcome.status, Some(0));
}
