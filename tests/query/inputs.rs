//! Inputs as machines really pass them.

use crate::support::*;

fn with_rows() -> Pair {
    let pair = Pair::create();
    pair.both("CREATE TABLE t AS SELECT 1 AS k");
    pair
}

#[test]
fn a_key_at_the_wrong_level_is_refused_with_its_place() {
    let pair = with_rows();
    let mut beside = pair.input(json!({"TableName": "t"}), json!({"TableName": "t"}));
    beside["truncateFirst"] = true.into();
    let source = |keys| pair.input(keys, json!({"TableName": "t"}));
    for (input, words) in [
        (beside, "truncateFirst belongs in Destination"),
        (
            source(json!({"Query": {"Query": "TABLE t"}, "Params": []})),
            "Source: Params belongs in Source.Query",
        ),
        (
            source(json!({"Query": "TABLE t"})),
            r#"Source.Query: expected an object: write "Query": {"Query": "#,
        ),
    ] {
        pair.sandbox
            .call("SQLBulkInsert", &input)
            .failure()
            .assert("Transload.InvalidInput", &[words]);
    }
    assert_eq!(pair.target.sql("TABLE t"), "1");
}

#[test]
fn a_whole_state_with_formatted_values_is_an_input() {
    let pair = with_rows();
    let mut input = pair.input(
        json!({"Query": {"Query": "SELECT generate_series(2, 3) k", "Type": "Reader", "maxResults": 1}}),
        json!({"TableName": "t", "TruncateFirst": "True", "Timeout": "60"}),
    );
    for key in ["name", "value", "type", "data_package", "taskResult", "tableName"] {
        input[key] = "left over".into();
    }
    let outcome = pair.sandbox.call("SQLBulkInsert", &input);
    outcome.output();
    assert_eq!(pair.target.sql("TABLE t"), "2\n3");
    assert!(
        outcome.stderr.contains("data_package") && !outcome.stderr.contains("Source.Query"),
        "{outcome:?}"
    );
}
