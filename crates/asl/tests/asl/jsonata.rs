use serde_json::{Value, json};

use crate::simulation::{Simulation, only};

fn jsonata(mut definition: Value) -> Value {
    definition["QueryLanguage"] = "JSONata".into();
    definition
}

#[test]
fn a_task_takes_expressions_in_its_arguments_clocks_output_and_catcher() {
    let definition = jsonata(json!({ "StartAt": "A", "States": {
        "A": { "Type": "Task", "Resource": "Work", "End": true, "TimeoutSeconds": "{% $states.input.n * 10 %}",
               "Arguments": { "twice": "{% $states.input.n * 2 %}" },
               "Output": "{% [$states.input.n, $states.result.twice, $seen] %}",
               "Catch": [{ "ErrorEquals": ["Broken"], "Next": "A", "Output": { "n": 4 },
                           "Assign": { "seen": "{% $states.errorOutput.Cause %}" } }] },
    }}));
    let mut run = Simulation::start(&definition, r#"{"n": 3}"#);
    assert_eq!(run.history[2].details["activityScheduledEventDetails"]["timeoutInSeconds"], 30);
    run.fail(0, "Broken");
    assert_eq!(run.finish(), Ok(json!([4, 8, "why"])));
}

#[test]
fn a_failed_expression_has_one_event_with_its_place_and_can_be_caught() {
    let inner =
        only("Inner", json!({ "Type": "Pass", "Output": { "sum": "{% $states.input + 'a' %}" } }));
    let definition = jsonata(json!({ "StartAt": "A", "States": { "Caught": { "Type": "Succeed" },
        "A": { "Type": "Parallel", "Branches": [inner], "End": true, "Catch": [
            { "ErrorEquals": ["States.QueryEvaluationError"], "Output": "caught", "Next": "Caught" }] } } }));
    let mut run = Simulation::start(&definition, "1");
    assert_eq!(run.finish(), Ok(json!("caught")));
    assert_eq!(run.kinds(4)[..2], ["EvaluationFailed", "ParallelStateFailed"]);
    let details = &run.history[4].details["evaluationFailedEventDetails"];
    assert_eq!((&details["state"], &details["location"]), (&json!("Inner"), &json!("Output/sum")));
}

#[test]
fn an_expression_sees_everything_that_it_can_reach() {
    let input =
        json!({ "a": { "b": 1, "c": 2 }, "rows": [{ "id": 1, "v": "x" }, { "id": 2, "v": "y" }] });
    for (expression, expected) in [
        ("$states.input.a.b + $states.input.a.c", json!(3)),
        ("[$states.input.a.b, $count($keys($states.input.a))]", json!([1, 2])),
        ("$states.input.rows.v", json!(["x", "y"])),
        ("$states.input.rows[id = $states.input.a.c].v", json!("y")),
        ("$states.input.a[c = 2].b", json!(1)),
        ("$states.input.a.(b + c)", json!(3)),
        ("$states.input.a.*", json!([1, 2])),
        ("$states.input.a.b.%.c", json!(2)),
        ("$states.input.a.b.(%.c)", json!(2)),
        ("$states.input.a.b[%.c = 2]", json!(1)),
        ("$states.input.a.b.{'c': %.c}", json!({ "c": 2 })),
        ("$states.input.rows@$row.a.b", json!([1, 1])),
        ("$exists($states.input.none.b)", json!(false)),
        ("$keys($states)", json!(["input", "context"])),
        ("$lookup($states.context, 'Execution').Input.a.c", json!(2)),
        (
            "$states.context.Execution.Input.a.b & $states.context.Execution.Name",
            json!("1execution"),
        ),
    ] {
        let state = json!({ "Type": "Pass", "Output": format!("{{% {expression} %}}") });
        let mut run = Simulation::start(&jsonata(only("A", state)), &input.to_string());
        assert_eq!(run.finish(), Ok(expected), "{expression}");
    }
}

#[test]
fn states_within_a_jsonata_state_keep_the_language_of_the_machine() {
    let inner = only("Inner", json!({ "Type": "Pass", "InputPath": "$.n" }));
    let map = jsonata(
        json!({ "Type": "Map", "Items": [{ "n": "{% 1 + 1 %}" }], "ItemProcessor": inner }),
    );
    assert_eq!(Simulation::start(&only("A", map), "{}").finish(), Ok(json!([2])));
}
