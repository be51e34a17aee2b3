//! `MergeKeys` and `DeleteMissing`.

use crate::support::*;

fn merge(pair: &Pair, query: &str, delete_missing: bool) -> Outcome {
    let destination =
        json!({"TableName": "t", "MergeKeys": ["ID"], "DeleteMissing": delete_missing});
    pair.load(json!({"Query": {"Query": query}}), destination)
}

fn counts(output: &Value) -> [u64; 3] {
    ["inserted", "updated", "deleted"].map(|key| output[key].as_u64().unwrap())
}

#[test]
fn only_rows_that_differ_are_written() {
    Pair::each_way(|pair| {
        pair.both(
            "CREATE TABLE t (id int, n numeric, doc json, big text);
             INSERT INTO t SELECT g, 1.0, '{}', (SELECT string_agg(md5(h::text), '') FROM generate_series(1, 999) h)
             FROM generate_series(1, 5) g",
        );
        pair.source.sql(
            "UPDATE t SET n = 1.00 WHERE id = 2; UPDATE t SET doc = NULL WHERE id = 3;
             DELETE FROM t WHERE id = 4; INSERT INTO t (id) VALUES (6)",
        );
        let versions = "SELECT xmin, ctid FROM t WHERE id IN (1, 5)";
        let before = pair.target.sql(versions);
        assert_eq!(counts(&merge(&pair, "TABLE t", false).output()), [1, 2, 0]);
        assert_eq!(counts(&merge(&pair, "TABLE t", true).output()), [0, 0, 1]);
        assert_eq!(pair.target.sql(versions), before);
        pair.assert_copied("t");
    });
}

#[test]
fn keys_may_be_composite_and_converted_and_other_columns_stay() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY, b date, v varchar(9), note text DEFAULT 'new', PRIMARY KEY (a, b))
                 PARTITION BY HASH (a);
             CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);
             INSERT INTO t (b, v, note) VALUES ('2024-01-01', 'old', 'kept')",
        );
        let query =
            "SELECT 1::bigint a, b, 7 v FROM (VALUES ('2024-01-01'), ('2024-01-02')) days(b)";
        let output = pair
            .load(
                json!({"Query": {"Query": query}}),
                json!({"TableName": "t", "MergeKeys": ["a", "b"]}),
            )
            .output();
        assert_eq!((counts(&output), &output["route"]), ([1, 1, 0], &json!("arrow")));
        assert_eq!(
            pair.target.sql("TABLE t ORDER BY b"),
            "1|2024-01-01|7|kept\n1|2024-01-02|7|new"
        );
    });
}

#[test]
fn what_would_lose_rows_is_refused() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE t (id int, v int GENERATED ALWAYS AS IDENTITY); INSERT INTO t VALUES (9)",
        );
        let refused = |query, words| {
            merge(&pair, query, true).failure().assert("Transload.BadData", &[words])
        };
        refused("SELECT 1 id, generate_series(1, 2) v", "duplicate merge key: (\"id\")=(1)");
        refused("SELECT NULL::int id", "merge key is NULL");
        merge(&pair, "SELECT 1 id WHERE false", true)
            .failure()
            .assert("Transload.InvalidInput", &["no rows"]);
        refused("SELECT 9 id, 2 v", "cannot be updated");
        merge(&pair, "SELECT 1 v", false)
            .failure()
            .assert("Transload.InvalidInput", &["does not fill ID"]);
        merge(&pair, "SELECT 1 id, 2 other", false)
            .failure()
            .assert("Transload.InvalidInput", &["no column other"]);
        assert_eq!(pair.target.sql("TABLE t"), "9|1");
    });
}

#[test]
fn keys_that_contradict_each_other_are_refused() {
    let pair = Pair::create();
    let rejects = json!({"FileToken": "file://files/r.jsonl"});
    let cases = [
        (
            true,
            json!({"MergeKeys": ["id"], "TruncateFirst": true}),
            "Incremental with TruncateFirst",
        ),
        (
            true,
            json!({"MergeKeys": ["id"], "DeleteMissing": true}),
            "Incremental with DeleteMissing",
        ),
        (true, json!({}), "Incremental needs MergeKeys"),
        (false, json!({"DeleteMissing": true}), "DeleteMissing needs MergeKeys"),
        (
            false,
            json!({"MergeKeys": ["id"], "DeleteMissing": true, "Rejects": rejects}),
            "DeleteMissing with Rejects",
        ),
        (false, json!({"MergeKeys": []}), "names no column"),
    ];
    for (incremental, mut destination, words) in cases {
        destination["TableName"] = "t".into();
        let source =
            json!({"TableName": "t", "Incremental": incremental.then(|| json!({"Column": "id"}))});
        pair.load(source, destination).failure().assert("Transload.InvalidInput", &[words]);
    }
}

#[test]
fn deletes_are_ordered_to_suit_the_tables_constraints() {
    let pair = Pair::create();
    pair.target.sql(
        "CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE); INSERT INTO t VALUES (1, 'a')",
    );
    assert_eq!(counts(&merge(&pair, "SELECT 2 id, 'a' code", true).output()), [1, 0, 1]);
    pair.target.sql("ALTER TABLE t ADD up int REFERENCES t; INSERT INTO t VALUES (3, 'b', 2)");
    assert_eq!(counts(&merge(&pair, "SELECT 3 id, NULL::int up", true).output()), [0, 1, 1]);
}

#[test]
fn merges_into_a_table_without_a_unique_key_take_turns() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (id int, slow text DEFAULT pg_sleep(0.3)::text)");
    let input = pair.input(
        json!({"Query": {"Query": "SELECT 1 id"}}),
        json!({"TableName": "t", "MergeKeys": ["id"]}),
    );
    for mut load in [(); 3].map(|()| pair.sandbox.start_call("SQLBulkInsert", &input)) {
        load.wait().output();
    }
    assert_eq!(pair.target.sql("SELECT id FROM t"), "1");
}

#[test]
fn a_changed_row_may_refer_to_a_new_one_and_free_a_unique_value_for_it() {
    Pair::each_way(|pair| {
        pair.target.sql("CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE, up int REFERENCES t); INSERT INTO t VALUES (1, 'a')");
        let rows = "SELECT * FROM (VALUES (2, 'a', NULL), (1, 'b', 2)) r(id, code, up)";
        assert_eq!(counts(&merge(&pair, rows, false).output()), [1, 1, 0]);
    });
}

#[test]
fn what_triggers_do_to_a_merge_is_not_hidden() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE t (id text, v int); INSERT INTO t VALUES ('a', 1), ('z', 1);
             CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 IF TG_OP = 'DELETE' OR NEW.v < 0 THEN RETURN NULL; END IF; NEW.id = lower(NEW.id); RETURN NEW; END $$;
             CREATE TRIGGER meddle BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION meddle()",
        );
        let output =
            merge(&pair, "SELECT unnest('{a,b}'::text[]) id, -1 v UNION ALL SELECT 'c', 1", false)
                .output();
        assert!(output["notes"][0].as_str().unwrap().contains("2 rows"), "{output}");
        merge(&pair, "SELECT 'A' id, 1 v", false)
            .failure()
            .assert("Transload.BadData", &["add it again"]);
        merge(&pair, "SELECT 'a' id, 1 v", true)
            .failure()
            .assert("dFakto.SQL.QueryFailed", &["kept old rows"]);
        assert_eq!(pair.target.sql("SELECT string_agg(id, '') FROM t"), "azc");
    });
}
