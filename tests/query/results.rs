//! What a query answers with.

use super::{Store, machine};
use crate::support::*;

#[test]
fn the_type_is_a_name_or_a_number() {
    let store = Store::create(Cluster::Old);
    let query = r#"SELECT g AS "Id", NULL AS note FROM generate_series(1, 2) g"#;
    let rows = json!({"result": [{"Id": 1, "note": null}, {"Id": 2, "note": null}]});
    for (types, output) in [
        ([json!("scalar"), json!(0)], json!({"scalar": 1})),
        ([json!(null), json!(1)], json!({})),
        ([json!("Reader"), json!("2")], rows),
    ] {
        for kind in types {
            assert_eq!(store.call(json!({"query": query, "type": kind})).output(), output);
        }
    }
    let failure = store.call(json!({"Query": query, "Type": 3})).failure();
    failure.assert("Transload.InvalidInput", &["Type", "Scalar, NonQuery or Reader"]);
}

#[test]
fn null_and_no_row_stay_apart() {
    let store = Store::create(Cluster::New);
    let ask = |query, kind| store.call(json!({"Query": query, "Type": kind})).output();
    assert_eq!(ask("SELECT NULL", "Scalar"), json!({"scalar": null}));
    assert_eq!(ask("TABLE t", "Scalar"), json!({}));
    assert_eq!(ask("TABLE t", "Reader"), json!({"result": []}));
}

#[test]
fn values_are_exact_whatever_the_servers_settings() {
    let cases = [
        ("9007199254740993::bigint", "9007199254740993"),
        ("-12345678901234567890.123456789010", "-12345678901234567890.123456789010"),
        ("0.1::float8 + 0.2::float8", "0.30000000000000004"),
        ("'NaN'::numeric", r#""NaN""#),
        ("'-inf'::float4", r#""-Infinity""#),
        ("true", "true"),
        ("'é\"'::varchar", r#""é\"""#),
        ("'12'::text", r#""12""#),
        ("5::information_schema.cardinal_number", "5"),
        (r#"'{"a": [1.10, null]}'::jsonb"#, r#"{"a":[1.10,null]}"#),
        ("date '2024-05-06'", r#""2024-05-06""#),
        ("date '0044-03-15 BC'", r#""-000043-03-15""#),
        ("timestamp '2024-05-06 07:08:09.5'", r#""2024-05-06T07:08:09.5""#),
        ("timestamptz '2024-12-31 23:59:59.000001+00'", r#""2024-12-31T23:59:59.000001Z""#),
        ("timestamptz '1800-01-01 00:00+00'", r#""1800-01-01T00:00:00Z""#),
        ("timestamptz '12000-01-01 00:00+00'", r#""+012000-01-01T00:00:00Z""#),
        ("timestamptz '-infinity'", r#""-infinity""#),
        ("interval '1 day 2 hours'", r#""1 day 02:00:00""#),
        (r"'\x00ff'::bytea", r#""\\x00ff""#),
        ("'[0:1][1:2]={{1,NULL},{3,4}}'::int[]", "[[1,null],[3,4]]"),
        (r#"ARRAY['NULL', '', 'a,"}\', NULL]"#, r#"["NULL","","a,\"}\\",null]"#),
        ("ARRAY[timestamptz '2024-01-01 00:00+00']", r#"["2024-01-01T00:00:00Z"]"#),
    ];
    let columns = cases.iter().enumerate().map(|(index, (sql, _))| format!("{sql} AS c{index}"));
    let query = format!("SET DateStyle = German; SELECT {}", columns.collect::<Vec<_>>().join(","));
    for cluster in [Cluster::Old, Cluster::New] {
        let output =
            Store::create(cluster).call(json!({"Query": query, "Type": "Reader"})).output();
        for (index, (sql, expected)) in cases.iter().enumerate() {
            assert_eq!(output["result"][0][format!("c{index}")].to_string(), *expected, "{sql}");
        }
    }
}

#[test]
fn all_rows_come_unless_max_results_is_given() {
    let store = Store::create(Cluster::Old);
    for (max, count, truncated) in [
        (json!(null), 25, json!(null)),
        (json!(25), 25, json!(false)),
        (json!(24), 24, json!(true)),
    ] {
        let query = "SELECT generate_series(1, 25)";
        let output =
            store.call(json!({"Query": query, "Type": "Reader", "MaxResults": max})).output();
        assert_eq!(output["result"].as_array().unwrap().len(), count);
        assert_eq!(output["truncated"], truncated);
    }
}

#[test]
fn rows_that_are_not_wanted_still_have_their_effects_at_any_size() {
    let store = Store::create(Cluster::New);
    store.db.sql("CREATE FUNCTION add(k int) RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (k) RETURNING k'");
    let query = "SELECT add(g), repeat('x', (g - 1) * 40000000) FROM generate_series(1, 3) g";
    assert_eq!((store.scalar(query), store.keys()), (json!(1), "1,2,3".to_owned()));
}

#[test]
fn a_result_without_end_or_a_huge_value_is_refused_and_nothing_is_committed() {
    let store = Store::create(Cluster::Old);
    for rows in ["repeat('x', 5000), generate_series(1, 1e15::bigint)", "repeat('x', 80000000)"] {
        let query = format!("INSERT INTO t VALUES (1);\nSELECT {rows}");
        let failure = store.call(json!({"Query": query, "Type": "Reader"})).failure();
        failure.assert("Transload.InvalidInput", &["line 2", "16777216 bytes", "MaxResults"]);
        store.db.wait_for_no_backend("true");
        assert_eq!(store.keys(), "");
    }
}

#[test]
fn the_orchestrators_limit_holds_to_the_byte() {
    let mut store = Store::create(Cluster::New);
    store.sandbox.set("DFAKTO_STATES_STATECORE__MaxPayloadBytes", "262144");
    let fitting = 262_144 - r#"{"result":[{"v":"a"},{"v":""}]}"#.len();
    let run = |length| {
        let query = format!(
            "INSERT INTO t VALUES (1); SELECT 'a' v UNION ALL SELECT repeat('x', {length})"
        );
        store.sandbox.run(&machine(), &json!({"ConnectionName": "db", "Query": query, "Type": 2}))
    };
    run(fitting + 1).failure().assert("Transload.InvalidInput", &["row 2", "262144 bytes"]);
    assert_eq!(store.keys(), "");
    assert_eq!(run(fitting).output().to_string().len(), 262_144);
    assert_eq!(store.keys(), "1");
}

#[test]
fn what_json_cannot_hold_is_refused() {
    let store = Store::create(Cluster::Old);
    let read = |query| store.call(json!({"Query": query, "Type": "Reader"})).failure();
    read("SELECT 1 AS id, 2 AS id").assert("Transload.InvalidInput", &["two columns are named id"]);
    read("SELECT (repeat('[', 101) || repeat(']', 101))::json AS deep")
        .assert("Transload.BadData", &["column deep", "cast it to text"]);
}

#[test]
fn errors_have_bevaults_names() {
    let mut store = Store::create(Cluster::New);
    let closed =
        format!("Host=127.0.0.1;Port={};Username=u", xtask::loopback::free_port().unwrap());
    store.sandbox.store("down", "postgresql", &[("Config__ConnectionString", &closed)]);
    for (name, query, error) in [
        ("down", "SELECT 1", "dFakto.SQL.ConnectionFailed"),
        ("db", "SELECT 1 / 0", "dFakto.SQL.QueryFailed"),
        ("db", "SELECT pg_terminate_backend(pg_backend_pid())", "dFakto.SQL.QueryFailed"),
        ("unknown", "SELECT 1", "dFakto.Worker.UnhandledError"),
    ] {
        let outcome =
            store.sandbox.call("SQLQuery", &json!({"ConnectionName": name, "Query": query}));
        assert_eq!(outcome.failure().name, error, "{query} on {name}");
    }
}
