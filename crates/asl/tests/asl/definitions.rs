use asl::Machine;
use serde_json::{Value, json};

use crate::simulation::{Simulation, only};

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

fn codes(definition: &Value) -> Vec<String> {
    let faults = Machine::parse(&definition.to_string()).unwrap_err().faults;
    faults.iter().map(|fault| format!("{} {}", fault.code, fault.place)).collect()
}

#[test]
fn what_cannot_run_is_refused_with_the_code_of_aws() {
    let pass = |name| only(name, json!({ "Type": "Pass", "Assign": { "x": 1 } }));
    let jsonata = |field: &str, value: &str| json!({ "Type": "Pass", "QueryLanguage": "JSONata", field: value });
    for (state, code, place) in [
        (
            json!({ "Type": "Map", "ItemProcessor": pass("B"), "ItemReader": {} }),
            "SCHEMA_VALIDATION_FAILED",
            "/ItemReader",
        ),
        (
            json!({ "Type": "Map", "ItemProcessor": pass("B"), "ResultWriter": {} }),
            "SCHEMA_VALIDATION_FAILED",
            "/ResultWriter",
        ),
        (
            json!({ "Type": "Map", "ItemProcessor": pass("B"), "Label": "a b" }),
            "INVALID_LABEL_NAME",
            "/Label",
        ),
        (json!({ "Type": "Parallel", "Branches": [] }), "SCHEMA_VALIDATION_FAILED", "/Branches"),
        (
            json!({ "Type": "Parallel", "Branches": [pass("B"), pass("B")] }),
            "DUPLICATE_STATE_NAME",
            "/Branches/1/States/B",
        ),
        (
            json!({ "Type": "Parallel", "Branches": [pass("B")], "Assign": { "x": 2 } }),
            "DUPLICATE_VARIABLE_NAME",
            "/Branches/0/States/B/Assign/x",
        ),
        (json!({ "Type": "Pass", "Assign": { "a.b": 1 } }), "INVALID_VARIABLE_NAME", "/Assign/a.b"),
        (json!({ "Type": "Pass", "Output": 1 }), "SCHEMA_VALIDATION_FAILED", "/Output"),
        (
            json!({ "Type": "Task", "Resource": "Work", "Credentials": {} }),
            "SCHEMA_VALIDATION_FAILED",
            "/Credentials",
        ),
        (json!({ "Type": "Wait" }), "SCHEMA_VALIDATION_FAILED", ""),
        (jsonata("ResultPath", "$"), "SCHEMA_VALIDATION_FAILED", "/ResultPath"),
        (jsonata("Output", "{% 1 + %}"), "INVALID_JSONATA_EXPRESSION", "/Output"),
        (jsonata("Output", "{% 1 %} "), "INVALID_JSONATA_EXPRESSION", "/Output"),
        (jsonata("Output", "{% $states.result %}"), "INVALID_JSONATA_EXPRESSION", "/Output"),
    ] {
        assert_eq!(codes(&only("A", state)), [format!("{code} /States/A{place}")]);
    }
}

#[test]
fn nesting_runs_up_to_the_limit_and_is_refused_past_it() {
    let nested = |depth: usize| {
        (0..depth).fold(only("Core", json!({ "Type": "Task", "Resource": "Work" })), |inner, level| {
            only(&level.to_string(), json!({ "Type": "Map", "ItemProcessor": inner, "ItemsPath": "$$.Execution.Input" }))
        })
    };
    assert!(Simulation::start(&nested(41), "[1]").finish().is_ok());
    assert_eq!(codes(&nested(42)), ["TOO_DEEPLY_NESTED /"]);
    let faults = Machine::parse(&r#"{"Not":"#.repeat(100_000)).unwrap_err().faults;
    assert_eq!(faults[0].code, "TOO_DEEPLY_NESTED");
    for opening in ["(", "[", "-", "$f(", "{'a':", "1+", "$a."] {
        let output = format!("{{% {}1 %}}", opening.repeat(12_000));
        let state = json!({ "Type": "Pass", "QueryLanguage": "JSONata", "Output": output });
        assert_eq!(codes(&only("A", state)), ["INVALID_JSONATA_EXPRESSION /States/A/Output"]);
    }
}
