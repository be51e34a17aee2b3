//! Queries as users write them.

use crate::support::*;

fn with_target() -> Pair {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (v text); INSERT INTO t VALUES ('old')");
    pair
}

fn replace_from(pair: &Pair, query: Value) -> Outcome {
    pair.load(json!({"Query": query}), json!({"TableName": "t", "TruncateFirst": true}))
}

#[test]
fn a_query_file_may_have_a_byte_order_mark_crlf_semicolons_and_comments() {
    let pair = with_target();
    let sql =
        "\u{feff}-- Partners;\r\nSELECT 'é;' AS v -- the name\r\n;\r\n/* done; */ ;\r\n-- end";
    let utf16: Vec<u8> = sql.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [sql.as_bytes(), &utf16] {
        let token = pair.sandbox.file("extracts/a b.sql", content);
        replace_from(&pair, json!({"queryFileToken": token, "query": "SELECT 'loses'"})).output();
        assert_eq!(pair.target.sql("TABLE t"), "é;");
    }
}

#[test]
fn a_query_file_in_a_legacy_encoding_is_refused() {
    let pair = with_target();
    let token = pair.sandbox.file("latin1.sql", b"SELECT '\xe9' AS v");
    replace_from(&pair, json!({"QueryFileToken": token}))
        .failure()
        .assert("Transload.FileFailed", &[&token, "UTF-8"]);
}

#[test]
fn parameters_stay_values() {
    let pair = with_target();
    let text = "it's \\ '); DROP TABLE t; --\n@flag";
    let query = json!({
        "Query": "SELECT concat_ws('|', @text::text, @n / 2 * 2 = 3, @flag, @none IS NULL, '@n', date '2024-05-06' > @day) v",
        "Params": [
            {"Name": "text", "Value": text}, {"Name": "@N", "Value": 3}, {"name": "flag", "value": false},
            {"Name": "none", "Value": null}, {"Name": "day", "Value": "2024-01-02"}
        ]
    });
    replace_from(&pair, query).output();
    assert_eq!(pair.target.sql("TABLE t"), format!("{text}|t|f|t|@n|t"));
}

#[test]
fn a_long_number_parameter_keeps_its_digits() {
    let pair = with_target();
    let digits = "12345678901234567890.123456789";
    let query =
        format!(r#"{{"Query": "SELECT @n AS v", "Params": [{{"Name": "n", "Value": {digits}}}]}}"#);
    replace_from(&pair, serde_json::from_str(&query).unwrap()).output();
    assert_eq!(pair.target.sql("TABLE t"), digits);
}

#[test]
fn statements_before_the_query_prepare_it() {
    let pair = with_target();
    let script = "SET datestyle = German; CREATE TEMP TABLE x AS SELECT date '2024-05-06' AS v; SELECT * FROM x";
    replace_from(&pair, json!({"Query": script})).output();
    assert_eq!(pair.target.sql("TABLE t"), "2024-05-06");
}

#[test]
fn bad_sql_is_placed_in_its_file() {
    let pair = with_target();
    let token = pair.sandbox.file("bad.sql", "-- one\nSELECT 1;\n\nSELECT 1 AS v\nFROM nowhere");
    let failure = replace_from(&pair, json!({"QueryFileToken": token})).failure();
    failure.assert("dFakto.SQL.QueryFailed", &[&token, "line 5", "nowhere", "'source'"]);
}

#[test]
fn a_query_cannot_consume_its_rows() {
    let pair = with_target();
    pair.source.sql("CREATE TABLE queue AS SELECT 'a' AS v");
    for query in
        ["DELETE FROM queue RETURNING v", "WITH gone AS (DELETE FROM queue RETURNING v) TABLE gone"]
    {
        replace_from(&pair, json!({"Query": query}))
            .failure()
            .assert("dFakto.SQL.QueryFailed", &[]);
    }
    assert_eq!(
        (pair.source.sql("TABLE queue"), pair.target.sql("TABLE t")),
        ("a".into(), "old".into())
    );
}

#[test]
fn a_misspelt_key_is_refused_before_anything_is_loaded() {
    let pair = with_target();
    let outcome = pair.load(
        json!({"Query": {"Query": "SELECT 'new' v"}}),
        json!({"TableName": "t", "TruncateFrist": true}),
    );
    outcome
        .failure()
        .assert("Transload.InvalidInput", &["Destination", "did you mean TruncateFirst?"]);
    assert_eq!(pair.target.sql("TABLE t"), "old");
}

#[test]
fn a_parameter_without_a_value_is_refused() {
    let pair = with_target();
    let sql = "SELECT batch_id FROM generate_series(1, 5) batch_id\nWHERE batch_id = @batch_id";
    let outcome =
        replace_from(&pair, json!({"Query": sql, "Params": [{"Name": "batchid", "Value": 1}]}));
    outcome.failure().assert("Transload.InvalidInput", &["line 2", "no value for @batch_id"]);
}

#[test]
fn a_syntax_error_is_worded_as_for_the_query_alone() {
    let pair = with_target();
    let outcome = replace_from(&pair, json!({"Query": "SELECT 1 WHERE"}));
    outcome.failure().assert("dFakto.SQL.QueryFailed", &["at end of input"]);
}
