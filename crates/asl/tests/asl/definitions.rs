use asl::Machine;
use serde_json::json;

use crate::simulation::only;

#[test]
fn every_fault_is_reported_with_its_place() {
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Task", "Resource": "arn:aws:states:::lambda:invoke", "Next": "Nowhere",
               "timeoutSeconds": 5, "Parameters": { "x": [{ "y.$": "States.Nothing()" }] },
               "Retry": [{ "ErrorEquals": ["States.ALL"] }, { "ErrorEquals": [] }] },
        "B": { "Type": "Map", "ResultPath": "$.a[*]", "ItemProcessor": only("A", json!({ "Type": "Pass" })) },
        "C": { "Type": "Sleep" },
    }});
    let faults = Machine::parse(&definition.to_string()).unwrap_err().faults;
    let mut places: Vec<_> = faults.iter().map(|fault| fault.place.as_str()).collect();
    places.sort_unstable();
    let expected = [
        "/States/A/Next",
        "/States/A/Parameters/x/0/y.$",
        "/States/A/Resource",
        "/States/A/Retry/0/ErrorEquals",
        "/States/A/Retry/1/ErrorEquals",
        "/States/A/timeoutSeconds",
        "/States/B",
        "/States/B/ItemProcessor/States/A",
        "/States/B/ResultPath",
        "/States/C/Type",
    ];
    assert_eq!(places, expected);
}

#[test]
fn a_state_out_of_reach_and_a_graph_without_an_end_are_refused() {
    let looping = json!({ "Type": "Pass", "Next": "A" });
    let definition = json!({ "StartAt": "A", "States": { "A": looping, "B": looping } });
    assert_eq!(
        Machine::parse(&definition.to_string()).unwrap_err().to_string(),
        "/States/B: no transition leads to this state; /States: no state ends the run"
    );
}

#[test]
fn activities_are_listed_by_bare_name_at_any_depth() {
    let inner = json!({ "Type": "Task", "Resource": "arn:aws:states:eu-west-1:1:activity:Inner" });
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Task", "Resource": "Outer", "Next": "B" },
        "B": { "Type": "Map", "Iterator": only("C", inner), "End": true },
    }});
    let machine = Machine::parse(&definition.to_string()).unwrap();
    assert_eq!(Vec::from_iter(machine.activity_names()), ["Inner", "Outer"]);
}

#[test]
fn a_key_given_twice_is_refused_with_its_place() {
    let definition = r#"{"StartAt": "a", "States": {
        "a": {"Type": "Succeed"},
        "\u0061": {"Type": "Pass", "End": true, "Result": [
            {"x": 1.10, "y": [null, -1, 123456789012345678901234567890, 1e999]}, {"x": 1, "X": 2, "x": 3}
        ]}
    }}"#;
    let faults = Machine::parse(definition).unwrap_err().faults;
    let places: Vec<_> = faults.iter().map(|fault| fault.place.as_str()).collect();
    assert_eq!(places, ["/States/a", "/States/a/Result/1/x"]);
    assert!(faults.iter().all(|fault| fault.message.contains("given twice")));
}
