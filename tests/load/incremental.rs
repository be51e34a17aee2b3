//! `Source.Incremental`.

use crate::support::*;

fn sync_from(pair: &Pair, source: Value) -> Value {
    pair.load(source, json!({"TableName": "t", "MergeKeys": ["id"], "AddColumns": true})).output()
}

/// Without overlap, so that nothing else can cover for the watermark.
fn sync(pair: &Pair, column: &str) -> Value {
    sync_from(pair, json!({"TableName": "t", "Incremental": {"Column": column, "Overlap": 0}}))
}

fn ten_days(pair: &Pair) {
    pair.both("CREATE TABLE t (id int PRIMARY KEY, at timestamptz DEFAULT now())");
    pair.source.sql("INSERT INTO t SELECT g, timestamptz '2024-01-01 00:00+00' + g * interval '24 hours' FROM generate_series(1, 10) g");
}

#[test]
fn a_run_reads_what_changed_with_ties_and_nulls() {
    Pair::each_way(|pair| {
        ten_days(&pair);
        let first = sync(&pair, "AT");
        assert_eq!(
            (&first["rows"], &first["watermark"]),
            (&json!(10), &json!("2024-01-11 00:00:00+00"))
        );
        pair.source.sql("INSERT INTO t VALUES (11, '2024-01-11 00:00+00'), (12, NULL); UPDATE t SET at = '2024-02-01 00:00+00' WHERE id = 1");
        let second = sync(&pair, "at");
        assert_eq!(
            (&second["rows"], &second["watermark"]),
            (&json!(4), &json!("2024-02-01 00:00:00+00"))
        );
        pair.assert_copied("t");
    });
}

#[test]
fn a_transaction_that_commits_late_is_not_passed() {
    let columns = [
        "timestamptz DEFAULT now()",
        "timestamp DEFAULT timezone('UTC', now()) - interval '1 day'",
        "bigserial",
    ];
    for column in columns {
        Pair::each_way(|pair| {
            pair.both(&format!("CREATE TABLE t (id int, at {column})"));
            let mut late = pair.source.session();
            late.sql("BEGIN; INSERT INTO t (id) VALUES (1)");
            pair.source.sql("INSERT INTO t (id) VALUES (2)");
            sync(&pair, "at");
            late.sql("COMMIT");
            pair.source.sql("INSERT INTO t SELECT 3, at FROM t WHERE id = 2");
            assert!(sync(&pair, "at")["watermark"].is_string());
            assert_eq!(pair.target.sql("SELECT id FROM t ORDER BY 1"), "1\n2\n3", "{column}");
        });
    }
}

#[test]
fn a_writer_that_the_role_cannot_see_holds_the_watermark_back() {
    Pair::each_way(|mut pair| {
        ten_days(&pair);
        let role = pair.source.create_role();
        pair.source.sql(&format!("GRANT SELECT ON t TO {}", role.address.user));
        pair.sandbox.database("reader", &role);
        let source = json!({"ConnectionName": "reader", "TableName": "t", "Incremental": {"Column": "at", "Overlap": 0}});
        let first = sync_from(&pair, source.clone());
        let mut late = pair.source.session();
        late.sql("BEGIN; INSERT INTO t VALUES (11)");
        pair.source.sql("INSERT INTO t VALUES (12)");
        let held = sync_from(&pair, source.clone());
        assert_eq!(held["watermark"], first["watermark"]);
        assert!(held["notes"][0].as_str().unwrap().contains("still open"));
        late.sql("COMMIT");
        assert_ne!(sync_from(&pair, source)["watermark"], first["watermark"]);
        pair.assert_copied("t");
    });
}

#[test]
fn the_default_overlap_covers_values_that_were_set_early() {
    let pair = Pair::create();
    pair.both("CREATE TABLE t (id int, at timestamp, day date, n numeric)");
    pair.source.sql("INSERT INTO t VALUES (1, '2020-01-01', '2020-01-01', 1.5), (5000, '2024-01-02 00:30', '2024-01-02', 5000.5)");
    let sync =
        |column| sync_from(&pair, json!({"TableName": "t", "Incremental": {"Column": column}}));
    let columns = ["id", "at", "day", "n"];
    assert_eq!(
        columns.map(|column| sync(column)["watermark"].clone()),
        ["5000", "2024-01-02 00:30:00", "2024-01-02", "5000.5"]
    );
    pair.source.sql("INSERT INTO t VALUES (4001, '2024-01-01 23:31', '2024-01-01', 4001)");
    assert_eq!(columns.map(|column| sync(column)["rows"].clone()), [2; 4]);
}

#[test]
fn a_date_in_the_future_does_not_carry_the_watermark_away() {
    let pair = Pair::create();
    ten_days(&pair);
    pair.source.sql("INSERT INTO t VALUES (98, '2999-01-01'), (99, 'infinity')");
    assert_eq!(sync(&pair, "at")["watermark"], "2024-01-11 00:00:00+00");
    pair.source.sql("INSERT INTO t VALUES (11)");
    sync(&pair, "at");
    pair.assert_copied("t");
}

#[test]
fn a_watermark_is_void_once_its_rows_are_gone() {
    let pair = Pair::create();
    ten_days(&pair);
    let query = |filter| json!({"Query": {"Query": format!("SELECT * FROM t WHERE {filter}")}, "Incremental": {"Column": "at"}});
    let feed_both =
        || ["id <= 5", "id > 5"].map(|filter| sync_from(&pair, query(filter))["rows"].clone());
    assert_eq!([feed_both(), feed_both()], [[5, 5], [1, 1]]);
    for script in [
        "TRUNCATE t; INSERT INTO t VALUES (1)",
        "DELETE FROM t",
        "DROP TABLE t; CREATE TABLE t AS SELECT 1 id, now() at",
    ] {
        pair.target.sql(script);
        assert_eq!([feed_both(), feed_both()], [[5, 5], [1, 1]], "{script}");
    }
    let replace = json!({"TableName": "t", "TruncateFirst": true, "ReplaceBy": "Delete"});
    pair.load(json!({"Query": {"Query": "SELECT 1 id"}}), replace).output();
    assert_eq!(feed_both(), [5, 5]);
    pair.assert_copied("t");
}

#[test]
fn everything_is_read_after_a_reset_a_new_column_or_a_restored_source() {
    let pair = Pair::create();
    ten_days(&pair);
    sync(&pair, "at");
    assert_eq!(
        sync_from(&pair, json!({"TableName": "t", "Incremental": {"Column": "at", "Reset": true}}))
            ["rows"],
        10
    );
    pair.source.sql("ALTER TABLE t ADD v int DEFAULT 7");
    assert_eq!(sync(&pair, "at")["updated"], 10);
    pair.source.sql("UPDATE t SET at = at - interval '1 year'");
    assert_eq!(sync(&pair, "at")["updated"], 10);
    pair.assert_copied("t");
}

#[test]
fn a_failed_run_or_a_rejected_row_leaves_the_watermark() {
    let pair = Pair::create();
    ten_days(&pair);
    let first = sync(&pair, "at");
    pair.source.sql("INSERT INTO t VALUES (-1, '2024-03-01'), (11, '2024-04-01')");
    pair.target.sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)");
    let source = json!({"TableName": "t", "Incremental": {"Column": "at"}});
    let mut destination = json!({"TableName": "t", "MergeKeys": ["id"]});
    pair.load(source.clone(), destination.clone())
        .failure()
        .assert("Transload.BadData", &["positive"]);
    destination["Rejects"] = json!({"FileToken": "file://files/r.jsonl"});
    assert_eq!(pair.load(source, destination).output()["watermark"], first["watermark"]);
    pair.target.sql("ALTER TABLE t DROP CONSTRAINT positive");
    assert_eq!(sync(&pair, "at")["rows"], 3);
    pair.assert_copied("t");
}

#[test]
fn a_changed_view_or_a_partition_made_anew_is_read_again() {
    let pair = Pair::create();
    let view = |last| {
        format!(
            "CREATE OR REPLACE VIEW t AS SELECT g id FROM generate_series(1, 9) g WHERE g > {last}"
        )
    };
    let low = "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5)";
    pair.source.sql(&view(2));
    pair.target.sql(&format!(
        "CREATE TABLE t (id int) PARTITION BY RANGE (id); {low}; CREATE TABLE high PARTITION OF t FOR VALUES FROM (5) TO (10)"
    ));
    assert_eq!(sync(&pair, "id")["rows"], 7);
    pair.source.sql(&view(0));
    assert_eq!(sync(&pair, "id")["rows"], 9);
    pair.target.sql(&format!("DROP TABLE low; {low}"));
    assert_eq!(sync(&pair, "id")["rows"], 9);
    pair.target
        .sql("DROP TABLE low; CREATE TABLE next PARTITION OF t FOR VALUES FROM (10) TO (20)");
    assert_eq!(sync(&pair, "id")["rows"], 1);
}

#[test]
fn a_role_that_cannot_void_a_watermark_cannot_replace_its_rows() {
    let mut pair = Pair::create();
    ten_days(&pair);
    sync(&pair, "at");
    let role = pair.target.create_role();
    pair.target.sql(&format!(
        "CREATE TABLE other AS TABLE t; GRANT SELECT, INSERT, DELETE ON t, other TO {}",
        role.address.user
    ));
    pair.sandbox.database("limited", &role);
    let replace = |table| {
        let destination =
            json!({"ConnectionName": "limited", "TableName": table, "TruncateFirst": true});
        pair.load(json!({"Query": {"Query": "SELECT 1 id"}}), destination)
    };
    replace("other").output();
    replace("t").failure().assert("dFakto.SQL.QueryFailed", &["watermark", "GRANT"]);
    pair.assert_copied("t");
}

#[test]
fn a_transaction_that_has_not_written_yet_is_not_passed_and_the_watermark_still_moves() {
    let cases = [
        ("timestamptz DEFAULT now()", "SELECT 1", "now()"),
        ("bigserial", "SELECT nextval('t_at_seq')", "currval('t_at_seq')"),
    ];
    for (column, early, value) in cases {
        let mut pair = Pair::create();
        pair.both(&format!("CREATE TABLE t (id int, at {column})"));
        let role = pair.source.create_role();
        pair.source.sql(&format!("GRANT SELECT ON t TO {}", role.address.user));
        pair.sandbox.database("reader", &role);
        let source = json!({"ConnectionName": "reader", "TableName": "t", "Incremental": {"Column": "at", "Overlap": 0}});
        let mut sessions = [pair.source.session(), pair.source.session()];
        sessions[0].sql(&format!("BEGIN; {early}"));
        // At every run another transaction is open.
        for round in 1..=4 {
            pair.source.sql(&format!("INSERT INTO t VALUES ({round})"));
            let output = sync_from(&pair, source.clone());
            assert_eq!(output["watermark"].is_string(), round > 1, "{output}");
            assert!(output["rows"].as_u64() <= Some(4), "{output}");
            pair.assert_copied("t");
            sessions[1].sql(&format!("BEGIN; {early}"));
            sessions[0].sql(&format!("INSERT INTO t VALUES (-{round}, {value}); COMMIT"));
            sessions.reverse();
        }
    }
}

#[test]
fn a_standby_does_not_pass_a_transaction_that_is_open_on_its_primary() {
    let (mut pair, mut server) =
        (Pair::create(), own_server(&["max_prepared_transactions=1"], &[]));
    let table = "CREATE TABLE t (id int)";
    pair.target.sql(table);
    let script = format!(
        "{table}; BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION 'late'; INSERT INTO t VALUES (2);
         SELECT lo_create(1); SELECT lo_export(1, 'standby.signal')"
    );
    server.admin.sql(&script).unwrap();
    server.restart().unwrap();
    assert_eq!(server.admin.sql("SELECT pg_is_in_recovery()::text").unwrap(), "true");
    let text = server.admin.connection_string();
    pair.sandbox.store("standby", "postgresql", &[("Config__ConnectionString", &text)]);
    let source = json!({"ConnectionName": "standby", "TableName": "t", "Incremental": {"Column": "id", "Overlap": 0}});
    assert_eq!(sync_from(&pair, source.clone())["watermark"], Value::Null);
    server.admin.sql("SELECT pg_promote(); COMMIT PREPARED 'late'").unwrap();
    assert_eq!(sync_from(&pair, source)["watermark"], "2");
    assert_eq!(pair.target.sql("SELECT id FROM t ORDER BY 1"), "1\n2");
}
