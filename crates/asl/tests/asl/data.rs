use asl::Machine;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::simulation::{Simulation, only};

fn evaluating(expression: &str) -> Value {
    only("A", json!({ "Type": "Pass", "Parameters": { "it.$": expression }, "OutputPath": "$.it" }))
}

fn evaluate(expression: &str, input: &Value) -> Result<Value, Option<String>> {
    Simulation::start(&evaluating(expression), &input.to_string()).finish()
}

#[test]
fn paths_and_format_give_their_values() {
    let input = json!({ "rows": [{ "id": 1 }, { "id": 2 }, { "id": 3 }] });
    for (expression, expected) in [
        ("$.rows[-1].id", json!(3)),
        ("$.rows[*].id", json!([1, 2, 3])),
        ("$['rows'][1:].id", json!([2, 3])),
        ("$.rows[*].other", json!([])),
        ("$$.Execution.Input.rows[0]", json!({ "id": 1 })),
        ("$$.State.EnteredTime", json!("1970-01-01T00:00:00.000Z")),
        (
            r"States.Format('\{\} it\'s {}, {}', States.Format('{}', $.rows[0].id), null)",
            json!("{} it's 1, null"),
        ),
    ] {
        assert_eq!(evaluate(expression, &input), Ok(expected), "{expression}");
    }
    for expression in ["$.rows[3]", "States.Format('{}')", "States.Format('', 1)"] {
        assert_eq!(
            evaluate(expression, &input),
            Err(Some("States.Runtime".into())),
            "{expression}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn numbers_reach_a_task_as_they_were_written(number in r"-?[1-9][0-9]{0,30}(\.[0-9]{1,30})?") {
        let literal: Value = serde_json::from_str(&number).unwrap();
        let parameters = json!({ "a.$": "$.n", "b": literal, "c.$": "States.Format('{}', $.n)" });
        let definition = only("A", json!({ "Type": "Task", "Resource": "Work", "Parameters": parameters }));
        let simulation = Simulation::start(&definition, &format!(r#"{{"n": {number}}}"#));
        prop_assert_eq!(&simulation.tasks[0].input, &format!(r#"{{"a":{number},"b":{number},"c":"{number}"}}"#));
    }

    #[test]
    fn any_key_can_be_named_in_brackets(key in ".*") {
        let path = format!("$['{}']", key.replace('\\', r"\\").replace('\'', r"\'"));
        prop_assert_eq!(evaluate(&path, &json!({ key: 7 })), Ok(json!(7)));
    }

    #[test]
    fn an_expression_is_refused_or_runs_to_an_end(text in r"(\$|States\.Format\()([$.\[\]'\\*:,(){} aé-]|[0-9]{1,20}){0,12}") {
        if Machine::parse(&evaluating(&text).to_string()).is_ok()
            && let Err(error) = evaluate(&text, &json!({ "a": [1, 2] }))
        {
            prop_assert_eq!(error.as_deref(), Some("States.Runtime"));
        }
    }
}
