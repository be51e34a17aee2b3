//! All or nothing, and no hang.

use crate::support::*;

fn replace_from(pair: &Pair, query: &str) -> Value {
    pair.input(json!({"Query": {"Query": query}}), json!({"TableName": "t", "TruncateFirst": true}))
}

fn with_nine(pair: &Pair) {
    pair.target.sql(
        "CREATE TABLE t (v int NOT NULL); INSERT INTO t VALUES (9); CREATE VIEW seen AS TABLE t",
    );
}

#[test]
fn a_bad_row_or_a_failing_source_leaves_the_old_rows() {
    Pair::each_way(|pair| {
        with_nine(&pair);
        let load =
            |query| pair.sandbox.call("SQLBulkInsert", &replace_from(&pair, query)).failure();
        load("VALUES (1), (NULL)").assert("Transload.BadData", &["row 2", "\"v\""]);
        for route in ["int", "bigint"] {
            let late =
                format!("SELECT (1 / (400000 - g))::{route} FROM generate_series(1, 500000) g");
            let failure = pair.sandbox.call("SQLBulkInsert", &replace_from(&pair, &late)).failure();
            failure.assert("dFakto.SQL.QueryFailed", &["store 'source'", "division by zero"]);
        }
        assert_eq!(pair.target.sql("TABLE seen"), "9");
    });
}

/// Sends most of its rows, then waits for advisory lock 1.
const STALLING: &str = "SELECT CASE WHEN g = 400000 THEN length(pg_advisory_xact_lock(1)::text) ELSE g END FROM generate_series(1, 500000) g";

#[test]
fn either_server_may_drop_its_connection_midway() {
    Pair::each_way(|pair| {
        with_nine(&pair);
        let mut lock = pair.source.session();
        lock.sql("SELECT pg_advisory_lock(1)");
        for side in [&pair.source, &pair.target] {
            let mut load = pair.sandbox.start_call("SQLBulkInsert", &replace_from(&pair, STALLING));
            pair.source.wait_for_backend("wait_event = 'advisory'");
            pair.target.wait_for_backend("query LIKE 'COPY%'");
            side.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'transload' AND datname = current_database()");
            load.wait().failure().assert("dFakto.SQL.ConnectionFailed", &[]);
            assert_eq!(pair.target.sql("TABLE seen"), "9");
            pair.source.wait_for_no_backend("application_name = 'transload'");
        }
    });
}

#[test]
fn a_refused_row_ends_the_load_without_reading_the_rest() {
    let pair = Pair::create();
    with_nine(&pair);
    let endless = "SELECT nullif(generate_series(1, 2000000000), 5)";
    pair.sandbox
        .call("SQLBulkInsert", &replace_from(&pair, endless))
        .failure()
        .assert("Transload.BadData", &["row 5"]);
    pair.source.wait_for_no_backend("true");
}

#[test]
fn what_the_source_changes_is_kept_only_if_the_rows_arrive() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE outbox AS VALUES (1), (1)");
    pair.target.sql("CREATE TABLE t (v int CONSTRAINT once UNIQUE INITIALLY DEFERRED)");
    let input =
        replace_from(&pair, "CREATE TEMP TABLE x AS TABLE outbox; DELETE FROM outbox; TABLE x");
    assert!(pair.sandbox.call("SQLBulkInsert", &input).failure().cause.contains("once"));
    assert_eq!(pair.source.sql("SELECT count(*) FROM outbox"), "2");
    pair.target.sql("ALTER TABLE t DROP CONSTRAINT once");
    pair.sandbox.call("SQLBulkInsert", &input).output();
    assert_eq!(
        (pair.source.sql("TABLE outbox"), pair.target.sql("TABLE t")),
        (String::new(), "1\n1".into())
    );
}

#[test]
fn a_table_may_be_loaded_from_itself() {
    Pair::each_way(|mut pair| {
        pair.sandbox.database("alias", &pair.target);
        pair.target.sql(
            "CREATE TABLE t AS SELECT generate_series(1, 300000) AS v;
             CREATE FUNCTION hidden() RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT v + 1 FROM t; END'",
        );
        for (store, query, replace) in [
            ("target", "SELECT v + 1 FROM t", true),
            ("alias", "SELECT * FROM hidden()", true),
            ("alias", "TABLE t", false),
        ] {
            let source = json!({"ConnectionName": store, "Query": {"Query": query}});
            pair.load(source, json!({"TableName": "t", "TruncateFirst": replace})).output();
        }
        assert_eq!(pair.target.sql("SELECT count(*), min(v) FROM t"), "600000|3");
    });
}

#[test]
fn a_lock_times_out_and_names_its_holder() {
    Pair::each_way(|pair| {
        with_nine(&pair);
        pair.source.sql("CREATE TABLE t AS SELECT 1 AS v");
        for (side, lock) in
            [(&pair.target, "TABLE t"), (&pair.target, "LOCK t"), (&pair.source, "LOCK t")]
        {
            let mut holder = side.session();
            let pid = holder.sql("SET application_name = 'night report'; SELECT pg_backend_pid()");
            holder.sql(&format!("BEGIN; {lock}"));
            let outcome = pair.load(
                json!({"TableName": "t"}),
                json!({"TableName": "t", "TruncateFirst": true, "Timeout": 2}),
            );
            outcome.failure().assert("dFakto.SQL.QueryFailed", &[&pid, "night report"]);
        }
        assert_eq!(pair.target.sql("TABLE t"), "9");
    });
}

#[test]
fn of_two_replaces_the_later_one_stays() {
    Pair::each_way(|pair| {
        with_nine(&pair);
        pair.source.sql("CREATE TABLE t AS SELECT 1 AS v");
        let mut lock = pair.source.session();
        lock.sql("SELECT pg_advisory_lock(1)");
        let slow = replace_from(&pair, "SELECT v FROM t, pg_advisory_xact_lock(1)");
        let mut earlier = pair.sandbox.start_call("SQLBulkInsert", &slow);
        pair.source.wait_for_backend("wait_event = 'advisory'");
        let mut later = pair.sandbox.start_call("SQLBulkInsert", &replace_from(&pair, "TABLE t"));
        pair.target.wait_for_backend("wait_event_type = 'Lock'");
        // Readers are not kept out until the first rows arrive.
        assert_eq!(pair.target.sql("TABLE t"), "9");
        pair.source.sql("UPDATE t SET v = 2");
        drop(lock);
        earlier.wait().output();
        later.wait().output();
        assert_eq!(pair.target.sql("TABLE t"), "2");
    });
}

#[test]
fn a_source_that_is_being_replaced_never_looks_empty() {
    Pair::each_way(|pair| {
        with_nine(&pair);
        pair.source.sql(&format!(
            "CREATE TABLE t (v int) PARTITION BY LIST (v); CREATE TABLE part PARTITION OF t DEFAULT;
             ALTER DATABASE {} SET default_transaction_isolation = 'repeatable read'",
            pair.source.address.name
        ));
        for (value, table) in [(1, "t"), (2, "part")] {
            let mut replacing = pair.source.session();
            replacing
                .sql(&format!("BEGIN; TRUNCATE {table}; INSERT INTO {table} VALUES ({value})"));
            let mut load =
                pair.sandbox.start_call("SQLBulkInsert", &replace_from(&pair, "TABLE t"));
            pair.source.wait_for_backend("wait_event_type = 'Lock'");
            replacing.sql("COMMIT");
            load.wait().output();
            assert_eq!(pair.target.sql("TABLE t"), value.to_string());
        }
    });
}

#[test]
fn replacing_by_delete_leaves_an_older_snapshot_its_rows() {
    Pair::each_way(|pair| {
        with_nine(&pair);
        let mut reader = pair.target.session();
        reader.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t");
        let destination = json!({"TableName": "t", "TruncateFirst": true, "ReplaceBy": "delete"});
        pair.load(json!({"Query": {"Query": "SELECT 1"}}), destination).output();
        assert_eq!((reader.sql("TABLE t"), pair.target.sql("TABLE t")), ("9".into(), "1".into()));
    });
}

#[test]
fn the_rows_come_from_one_snapshot() {
    Pair::each_way(|pair| {
        pair.both("CREATE TABLE t (id int, v int)");
        pair.source.sql("INSERT INTO t SELECT generate_series(1, 200000), 0");
        let mut lock = pair.source.session();
        lock.sql("SELECT pg_advisory_lock(1)");
        let query = "SELECT * FROM t WHERE CASE WHEN id = 100000 THEN pg_advisory_xact_lock(1) IS NOT NULL ELSE true END";
        let mut load = pair.sandbox.start_call("SQLBulkInsert", &replace_from(&pair, query));
        pair.source.wait_for_backend("wait_event = 'advisory'");
        lock.sql("UPDATE t SET v = v + 1; SELECT pg_advisory_unlock(1)");
        load.wait().output();
        assert_eq!(
            pair.target.sql("SELECT count(*), count(DISTINCT id), max(v) FROM t"),
            "200000|200000|0"
        );
    });
}

#[test]
fn an_empty_source_empties_the_table_unless_min_rows_forbids_it() {
    let pair = Pair::create();
    with_nine(&pair);
    for data_type in ["int", "bigint"] {
        let source = json!({"Query": {"Query": format!("SELECT 1::{data_type} WHERE false")}});
        let guarded = json!({"TableName": "t", "TruncateFirst": true, "MinRows": 1});
        pair.load(source.clone(), guarded)
            .failure()
            .assert("Transload.BadData", &["0 rows", "MinRows"]);
        assert_eq!(pair.target.sql("TABLE t"), "9");
        assert_eq!(
            pair.load(source, json!({"TableName": "t", "TruncateFirst": true})).output()["rows"],
            0
        );
        assert_eq!(pair.target.sql("TABLE t; INSERT INTO t VALUES (9)"), "");
    }
}
