//! How tables and columns are found.

use crate::support::*;

fn load(pair: &Pair, query: &str, table: &str) -> Outcome {
    pair.load(
        json!({"Query": {"Query": query}}),
        json!({"TableName": table, "TruncateFirst": true}),
    )
}

#[test]
fn columns_match_by_name_in_any_order_and_case() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (a int, note text DEFAULT 'none', \"B\" int)");
    let output = load(&pair, "SELECT 2 b, 1 \"A\"", "t").output();
    assert_eq!(pair.target.sql("TABLE t"), "1|none|2");
    assert_eq!(
        (&output["matchedBy"], &output["defaultedColumns"]),
        (&json!("Name"), &json!(["note"]))
    );
}

#[test]
fn columns_match_by_position_when_no_name_speaks_against_it() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (id int, name text, partner_id int)");
    for query in ["SELECT 1 id, 'a' label, 2", "SELECT 1 id, 'a' name, 2 id"] {
        assert_eq!(load(&pair, query, "t").output()["matchedBy"], "Position");
        assert_eq!(pair.target.sql("TABLE t"), "1|a|2");
    }
}

#[test]
fn other_column_lists_are_refused_with_both_lists() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (a int, b int)");
    load(&pair, "SELECT 1 b, 2 x", "t")
        .failure()
        .assert("Transload.InvalidInput", &["another place", "(b, x)", "(a, b)"]);
    load(&pair, "SELECT 1 a, 2 b, 3 c", "t")
        .failure()
        .assert("Transload.InvalidInput", &["(a, b, c)", "(a, b)"]);
}

#[test]
fn a_table_matches_exactly_else_by_the_one_name_in_another_case() {
    let pair = Pair::create();
    pair.target.sql(r#"CREATE SCHEMA stg; CREATE TABLE stg."Order" ("select" int, "a""b" int)"#);
    let input = json!({"Query": {"Query": r#"SELECT 2 "a""b", 1 "select""#}});
    pair.load(input, json!({"SchemaName": "STG", "TableName": "order"})).output();
    assert_eq!(pair.target.sql(r#"TABLE stg."Order""#), "1|2");

    pair.target.sql(r#"CREATE TABLE "Twin" (v int); CREATE TABLE twin (v int)"#);
    load(&pair, "SELECT 1", "Twin").output();
    assert_eq!(
        pair.target.sql(r#"SELECT (SELECT count(*) FROM "Twin"), count(*) FROM twin"#),
        "1|0"
    );
    load(&pair, "SELECT 1", "TWIN")
        .failure()
        .assert("Transload.InvalidInput", &["public.Twin", "public.twin"]);
    load(&pair, "SELECT 1", "twin; DROP TABLE twin")
        .failure()
        .assert("dFakto.SQL.QueryFailed", &["does not exist"]);
}

#[test]
fn columns_can_be_matched_by_hand() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (a int, b int)");
    let load = |columns: Value| {
        let destination = json!({"TableName": "t", "TruncateFirst": true, "Columns": columns});
        pair.load(json!({"Query": {"Query": "SELECT 1 b, 2 a"}}), destination)
    };
    let cases = [
        (json!("position"), "1|2"),
        (json!({"A": "b", "b": "B"}), "1|1"),
        (json!({"b": "a"}), "NULL|2"),
    ];
    for (columns, row) in cases {
        load(columns).output();
        assert_eq!(pair.target.sql("TABLE t"), row);
    }
    load(json!({"a": "c"}))
        .failure()
        .assert("Transload.InvalidInput", &["c is not one column of the source"]);
    load(json!(["a"]))
        .failure()
        .assert("Transload.InvalidInput", &["Destination.Columns", "Position"]);
}
