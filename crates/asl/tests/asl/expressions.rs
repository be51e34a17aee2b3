//! Paths and intrinsic functions.

use std::collections::HashSet;

use asl::{Machine, Outcome};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::simulation::{Simulation, only};

fn evaluating(expression: &str) -> Value {
    only("A", json!({ "Type": "Pass", "Parameters": { "it.$": expression }, "OutputPath": "$.it" }))
}

/// The value, or the cause of the `States.Runtime` error.
fn evaluate(expression: &str, input: &Value) -> Result<Value, String> {
    let mut simulation = Simulation::start(&evaluating(expression), &input.to_string());
    simulation.finish().map_err(|error| {
        assert_eq!(error.as_deref(), Some("States.Runtime"), "{expression}");
        let Some(Outcome::Failed(failure)) = &simulation.outcome else { panic!("not failed") };
        failure.cause.clone().unwrap()
    })
}

fn assert_values(input: &Value, cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let value = evaluate(expression, input).map(|value| value.to_string());
        assert_eq!(value.as_deref(), Ok(*expected), "{expression}");
    }
}

fn tables() -> Value {
    json!({
        "least": 20,
        "a.b": 1,
        "tables": [
            { "name": "orders", "rows": 10, "id": 1234567890123456789_u64, "tags": ["big", "hot"] },
            { "name": "lines", "rows": 20.0, "id": 1234567890123456788_u64, "tags": [], "key": null },
            { "name": "Log", "rows": 30, "child": { "name": "old" } },
        ],
    })
}

#[test]
fn paths_select() {
    assert_values(
        &tables(),
        &[
            ("$..name", r#"["orders","lines","Log","old"]"#),
            ("$..tags[0]", r#"["big"]"#),
            ("$.tables[2, 0, 7].rows", "[30,10]"),
            ("$.tables[-2:].name", r#"["lines","Log"]"#),
            ("$.tables[:-2].name", r#"["orders"]"#),
            ("$.tables[0]['name', 'rows', 'none']", r#"{"name":"orders","rows":10}"#),
            ("$.tables[2].child.*", r#"["old"]"#),
            ("$.tables.length()", "3"),
            (r"$.a\.b", "1"),
            ("$.['a.b']", "1"),
            ("$[?(@.least == 20)].least", "[20]"),
            ("$..[?(@.rows > 20)].name", r#"["Log"]"#),
            ("$$.Execution.Input.tables[?(@.rows<20)].rows", "[10]"),
            ("States.ArrayLength($.tables[?(@.name in ['a,b)', 'Log'])])", "1"),
        ],
    );
}

#[test]
fn filters_choose() {
    for (filter, names) in [
        ("@.rows == 20", &["lines"][..]),
        ("@.rows == '10'", &["orders"]),
        ("@.rows >= $.least", &["lines", "Log"]),
        ("@.rows <= 1e1", &["orders"]),
        ("@.id == 1234567890123456789", &["orders"]),
        ("@.id != 1234567890123456789", &["lines", "Log"]),
        ("@.name < 'a'", &["Log"]),
        ("@.key", &["lines"]),
        ("!@.tags", &["Log"]),
        ("@.key == null", &["lines"]),
        ("@.rows == 10 || @.rows > 10 && @.child", &["orders", "Log"]),
        ("!(@.rows == 10 || @.rows == 30)", &["lines"]),
        ("@.name =~ /l.*/i", &["lines", "Log"]),
        ("@.name =~ /line/", &[]),
        ("@.name nin ['orders', \"Log\"]", &["lines"]),
        ("@.tags subsetof ['big']", &["lines"]),
        ("@.tags anyof ['big']", &["orders"]),
        ("@.tags noneof ['big']", &["lines"]),
        ("@.tags contains 'hot' && @.name contains 'der'", &["orders"]),
        ("@.tags size 2", &["orders"]),
        ("@.tags empty true", &["lines"]),
        ("@.tags.length() > 0", &["orders"]),
        ("@.tags[?(@ == 'hot')]", &["orders"]),
    ] {
        let found = evaluate(&format!("$.tables[?({filter})].name"), &tables());
        assert_eq!(found, Ok(json!(names)), "{filter}");
    }
}

#[test]
fn functions_give_their_values() {
    let input =
        json!({ "mixed": [1, "1", 1.0, { "a": 1, "b": 2 }, { "b": 2, "a": 1 }, null, null] });
    assert_values(
        &input,
        &[
            ("States.ArrayUnique($.mixed)", r#"[1,"1",{"a":1,"b":2},null]"#),
            (
                "States.ArrayContains(States.Array(1234567890123456789), 1234567890123456788)",
                "false",
            ),
            ("States.ArrayRange(5, 0, -2)", "[5,3,1]"),
            ("States.ArrayRange(1, 0, 2)", "[]"),
            ("States.ArrayLength(States.ArrayRange(1, 1000, 1))", "1000"),
            ("States.Base64Decode(States.Base64Encode('é'))", r#""é""#),
            ("States.MathAdd(2147483647, 1)", "2147483648"),
            ("States.MathRandom(4, 5)", "4"),
        ],
    );
}

#[test]
fn failures_name_their_cause() {
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    let input = json!({ "long": "x".repeat(10_001), "object": {}, "deep": deep });
    for (expression, cause) in [
        ("States.ArrayRange(0, 1000, 1)", "1000 at most"),
        ("States.ArrayRange(0, 1, 0)", "other than 0"),
        ("States.ArrayPartition($.deep, 0)", "1 or more"),
        ("States.ArrayGetItem($.deep, -1)", "no index -1"),
        ("States.ArrayLength($.object)", "an array"),
        ("States.Base64Encode($.long)", "10000 characters"),
        ("States.Base64Decode('%')", "Base64"),
        ("States.Hash('a', 'CRC')", "SHA-256"),
        ("States.JsonMerge($.object, $.object, true)", "deep merge"),
        ("States.MathAdd(2147483648, 1)", "2147483647"),
        ("States.MathAdd('1', 1)", "a number"),
        ("States.MathRandom(5, 5)", "greater"),
        ("States.StringToJson('nope')", "JSON"),
        ("States.Array($unset.a)", "$unset"),
        (&format!("$.deep{}", "[0,0,0,0,0,0,0,0]".repeat(30)), "visits more than"),
    ] {
        let result = evaluate(expression, &input);
        assert!(
            result.as_ref().is_err_and(|text| text.contains(cause)),
            "{expression}: {result:?}"
        );
    }
}

#[test]
fn wrong_expressions_are_refused_with_the_definition() {
    for (expression, fault) in [
        ("$.a[", "ends too soon"),
        ("$.a[0:4:2]", "']' is expected"),
        ("$.a.sum()", "length()"),
        ("$.a[?(@.b == x)]", "quotes"),
        ("$.a[?(@.b == $$.State.Name)]", "a filter can read"),
        (&format!("$[?{}", "(".repeat(10_000)), "deep at most"),
        ("States.Nothing()", "no function"),
        ("States.UUID(1)", "1 arguments"),
        (&format!("{}{}", "States.Array(".repeat(11), ")".repeat(11)), "10 deep"),
    ] {
        let faults = Machine::parse(&evaluating(expression).to_string()).unwrap_err().to_string();
        assert!(faults.contains(fault), "{faults}");
    }
}

#[test]
fn random_values_differ_by_call_and_item_but_not_when_run_again() {
    let draws = json!({
        "ids.$": "States.Array(States.UUID(), States.UUID())",
        "die.$": "States.MathRandom(1, 4)",
        "seeded.$": "States.MathRandom(0, 1000000, 7)",
    });
    let processor = only("Draw", json!({ "Type": "Pass", "Parameters": draws }));
    let definition = only("Each", json!({ "Type": "Map", "ItemProcessor": processor }));
    // More items than one step takes.
    let run =
        || Simulation::start(&definition, &json!(vec![0; 1200]).to_string()).finish().unwrap();
    let output = run();
    assert_eq!(output, run());
    let distinct = |path| -> HashSet<String> {
        evaluate(path, &output).unwrap().as_array().unwrap().iter().map(Value::to_string).collect()
    };
    let ids = distinct("$[*].ids[*]");
    assert_eq!(ids.len(), 2400);
    assert!(ids.iter().all(|id| id.len() == 38 && &id[14..16] == "-4"));
    assert_eq!(distinct("$[*].die"), ["1", "2", "3"].map(String::from).into());
    assert_eq!(distinct("$[*].seeded").len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn filters_order_numbers_by_their_exact_value(left: i64, offset in -2..3i128, scale in 0..30i32) {
        let right = i128::from(left) + offset;
        let input = serde_json::from_str(&format!("[{left}.00e{}]", -scale)).unwrap();
        for (operator, holds) in [("<", offset > 0), ("==", offset == 0), (">", offset < 0)] {
            let found = evaluate(&format!("$[?(@ {operator} {right}e-{scale})]"), &input).unwrap();
            prop_assert_eq!(found == input, holds);
        }
    }

    #[test]
    fn any_text_can_be_a_quoted_argument(text in ".*") {
        let quoted = text.replace('\\', r"\\").replace('\'', r"\'");
        prop_assert_eq!(evaluate(&format!("States.Array('{quoted}')"), &json!({})), Ok(json!([text])));
    }

    #[test]
    fn a_filter_is_refused_or_gives_an_array(filter in r"!?@(\.rows|\.\.name|\[0\]|\.\*)?( ?(==|<|=~|in|size|&&|\|\|) ?)?(@|\$|1|'é'|/é/|\[\]|[\\.()\[\]',/é-]){0,3}") {
        let path = format!("$.tables[?({filter})]");
        if Machine::parse(&evaluating(&path).to_string()).is_ok() {
            prop_assert!(evaluate(&path, &tables()).unwrap().is_array());
        }
    }
}
