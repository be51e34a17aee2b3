use asl::Event;
use serde_json::json;

use crate::simulation::{Simulation, only};

#[test]
fn assign_sees_the_result_and_the_old_values() {
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Pass", "Assign": { "x": 1, "y": 2 }, "Next": "B" },
        "B": { "Type": "Task", "Resource": "Work", "ResultSelector": { "picked.$": "$.n" }, "Next": "C",
               "Assign": { "x.$": "$y", "y.$": "$x", "z.$": "$.picked" } },
        "C": { "Type": "Pass", "Parameters": { "all.$": "States.Array($x, $y, $z)" }, "End": true },
    }});
    let mut run = Simulation::start(&definition, r#"{"n": 7}"#);
    assert_eq!(run.finish(), Ok(json!({ "all": [2, 1, 7] })));
    let exit = &run.history[2].details["stateExitedEventDetails"];
    assert_eq!(exit["assignedVariables"], json!({ "x": "1", "y": "2" }));
}

#[test]
fn an_item_keeps_its_own_variables_over_a_redrive_and_not_over_a_retry() {
    let item = json!({ "StartAt": "Fresh", "States": {
        "Fresh": { "Type": "Choice", "Choices": [{ "Variable": "$own", "IsPresent": false, "Assign": { "own.$": "$" }, "Next": "Work" }] },
        "Work": { "Type": "Task", "Resource": "Work", "InputPath": "$own", "End": true } } });
    let map =
        json!({ "Type": "Map", "ItemProcessor": item, "Retry": [{ "ErrorEquals": ["Busy"] }] });
    let mut run = Simulation::start(&only("Each", map), "[1, 2]");
    run.fail(0, "Busy");
    run.fire_next_timer();
    run.fail(0, "Broken");
    run.apply(Event::Redrive);
    assert_eq!(run.finish(), Ok(json!([1, 2])));
    assert!(run.frames.is_empty(), "{:?}", run.frames);
}

#[test]
fn a_variable_ends_with_its_branch() {
    let branch = only("Inner", json!({ "Type": "Pass", "Assign": { "x": 1 } }));
    let parallel = json!({ "Type": "Parallel", "Branches": [branch], "OutputPath": "$x" });
    assert_eq!(
        Simulation::start(&only("A", parallel), "{}").finish(),
        Err(Some("States.Runtime".into()))
    );
}

#[test]
fn a_large_variable_that_is_assigned_again_gives_its_new_value() {
    let large = |mark: u8| json!({ "big": { "mark": mark, "padding": "x".repeat(5_000) } });
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Pass", "Assign": large(1), "Next": "B" },
        "B": { "Type": "Task", "Resource": "Work", "InputPath": "$big.mark", "Assign": large(2), "Next": "C" },
        "C": { "Type": "Pass", "Parameters": { "old.$": "$", "new.$": "$big.mark" }, "End": true },
    }});
    assert_eq!(Simulation::start(&definition, "{}").finish(), Ok(json!({ "old": 1, "new": 2 })));
}
