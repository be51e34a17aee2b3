//! SQLite: the suite, and what is its own.

use tempfile::TempDir;

use super::{Bench, TestEngine, suite};
use crate::support::*;

const ENDLESS: &str =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

pub(crate) fn engine() -> TestEngine {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a b.db");
    std::fs::write(&path, "").unwrap();
    TestEngine {
        owner: Some(Box::new(folder)),
        ..TestEngine::new("sqlite", format!("Data Source={}", path.display()), ENDLESS)
    }
}

suite!(engine());

#[test]
fn a_missing_file_is_created_only_with_a_table() {
    let mut bench = Bench::new(engine());
    bench.sandbox.store("new", "sqlite", &[("Config__ConnectionString", "Data Source=new.db")]);
    let new = json!({"ConnectionName": "new"});
    for outcome in [
        bench.fetch(bench.table("t", new.clone()), "back", json!({"CreateTable": true})),
        bench.script("SELECT 1", new.clone()),
        bench.load("SELECT 1 AS id", new.clone()),
    ] {
        assert!(outcome.failure().cause.contains("new.db: the file does not exist"), "{outcome:?}");
    }
    assert!(bench.sandbox.transload(&["stores"]).stdout.contains("the file does not exist"));
    assert!(!bench.sandbox.path("new.db").exists());

    let destination = bench.table("t", json!({"ConnectionName": "new", "CreateTable": true}));
    let input =
        json!({"Source": Bench::of_reference("SELECT 1 AS id"), "Destination": destination});
    for mut load in [(); 3].map(|()| bench.sandbox.start_call("SQLBulkInsert", &input)) {
        load.wait().output();
    }
    assert_eq!(
        bench
            .script("SELECT count(*) FROM $t", json!({"ConnectionName": "new", "Type": "Scalar"}))
            .output()["scalar"],
        3
    );

    std::fs::write(bench.sandbox.path("new.db"), "id,name\n".repeat(100)).unwrap();
    assert!(bench.sandbox.transload(&["stores"]).stdout.contains("not a SQLite database"));
}

#[test]
fn values_that_defy_their_type_are_converted_exactly_or_set_aside() {
    let bench = Bench::new(engine());
    bench.sql(
        "CREATE TABLE $t (i INTEGER, d DECIMAL(6,2), at DATETIME, s VARCHAR(2), b BOOLEAN);
         INSERT INTO $t (i, d, at, s, b) VALUES (1, 0.1, '2024-05-06T07:08', 'longer', 'true'), (2, 3, '2024-05-06', 7, 0);
         INSERT INTO $t (i) VALUES (1.5), ('abc'), (x'31');
         INSERT INTO $t (d) VALUES (1.005), (12345);
         INSERT INTO $t (at) VALUES (1700000000), ('2024-05-06 07:08:09+02:00'), ('2024-05-06 07:08:09.1234567');
         INSERT INTO $t (s) VALUES (CAST(x'ff' AS TEXT));
         INSERT INTO $t (b) VALUES (2)",
    );
    bench.reference.sql("CREATE TABLE back (i int, d numeric, at timestamp, s text, b boolean)");
    let fetch = |keys| bench.fetch(bench.table("t", json!({})), "back", keys);
    fetch(json!({})).failure().assert("Transload.BadData", &["row 3, column i", "fraction"]);
    assert_eq!(
        fetch(json!({"Rejects": {"FileToken": "file://files/bad.jsonl"}})).output()["rejected"],
        10
    );
    assert_eq!(
        bench.reference.sql("TABLE back"),
        "1|0.10|2024-05-06 07:08:00|longer|t\n2|3.00|2024-05-06 00:00:00|7|f"
    );
}

#[test]
fn columns_without_a_type_take_that_of_their_values() {
    let bench = Bench::new(engine());
    let query = "SELECT 1 AS i, NULL AS f, 9007199254740993 AS n, 1 AS t, x'00' AS b, NULL AS z \
                 UNION ALL SELECT NULL, 0.5, 0.25, 'a', NULL, NULL";
    bench.fetch(bench.query(query), "back", json!({"CreateTable": true})).output();
    let types = "SELECT string_agg(atttypid::regtype::text, ',' ORDER BY attnum) FROM pg_attribute \
                 WHERE attrelid = 'back'::regclass AND attnum > 0; TABLE back";
    assert_eq!(
        bench.reference.sql(types),
        "bigint,double precision,numeric,text,bytea,text\n1|NULL|9007199254740993|1|\\x00|NULL\nNULL|0.5|0.25|a|NULL|NULL"
    );
}

#[test]
fn stored_values_suit_sqlites_own_functions_or_are_refused() {
    let bench = Bench::new(engine());
    let row = "SELECT 1.10::numeric(5,2) AS d, 0.1::real AS f, '2024-05-06 07:08:09.5+02'::timestamptz AS at";
    bench.load(row, json!({"CreateTable": true})).output();
    assert_eq!(
        bench.sql("SELECT typeof(d), f = 0.1, at || '', unixepoch(at) FROM $t"),
        "real|1|2024-05-06 05:08:09.5+00:00|1714972089"
    );

    bench.sql("CREATE TABLE $u (d NUMERIC, s STRING)");
    for (row, advice) in
        [("0.12345678901234567891 AS d", "DECIMAL_TEXT"), ("'007' AS s", "Declare it as TEXT")]
    {
        let outcome =
            bench.copy(Bench::of_reference(&format!("SELECT {row}")), bench.table("u", json!({})));
        outcome.failure().assert("Transload.BadData", &[advice]);
    }
}

#[test]
fn other_spellings_of_a_time_neither_hide_rows_nor_double_them() {
    let bench = Bench::new(engine());
    bench.sql("CREATE TABLE $t (id INTEGER, at DATETIME); INSERT INTO $t VALUES (1, '2024-05-06T07:00:00.500')");
    let row = "SELECT 1 AS id, '2024-05-06 07:00:00.5'::timestamp AS at";
    assert_eq!(bench.load(row, json!({"MergeKeys": ["id"]})).output()["updated"], 0);
    bench
        .load(row, json!({"MergeKeys": ["at"]}))
        .failure()
        .assert("Transload.BadData", &["spells"]);

    let source = bench.table("t", json!({"Incremental": {"Column": "at", "Overlap": 0}}));
    let run = || {
        bench
            .fetch(source.clone(), "back", json!({"CreateTable": true, "MergeKeys": ["id"]}))
            .output()
    };
    run();
    bench.sql("INSERT INTO $t VALUES (2, '2024-05-06 08:00')");
    assert_eq!(run()["watermark"], "2024-05-06 08:00:00");

    bench.load(row, json!({"TruncateFirst": true})).output();
    assert_eq!(bench.load(row, json!({"MergeKeys": ["at"]})).output()["inserted"], 0);
}

#[test]
fn keys_compare_as_the_table_does_and_hold_at_the_commit() {
    let bench = Bench::new(engine());
    bench.sql(
        "CREATE TABLE $t (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE); INSERT INTO $t VALUES (1, 'a');
         CREATE TABLE $u (id INTEGER PRIMARY KEY, boss REFERENCES $u ON DELETE CASCADE, t REFERENCES $t);
         INSERT INTO $u VALUES (1, NULL, 1), (2, 1, NULL)",
    );
    assert_eq!(
        bench.load_values("(1, 'A')", json!({"MergeKeys": ["name"]})).output()["updated"],
        1
    );
    bench
        .load_values("(2, 'b'), (3, 'B')", json!({"MergeKeys": ["name"]}))
        .failure()
        .assert("Transload.BadData", &["duplicate"]);
    bench
        .load_values("(2, 'b')", json!({"TruncateFirst": true}))
        .failure()
        .assert("Transload.BadData", &["FOREIGN KEY"]);
    bench.load_values("(1, 'c')", json!({"TruncateFirst": true})).output();

    let without_the_boss = bench.table("u", json!({"MergeKeys": ["id"], "DeleteMissing": true}));
    bench
        .copy(Bench::of_reference("SELECT 2 AS id"), without_the_boss)
        .failure()
        .assert("Transload.InvalidInput", &["should stay"]);
}

#[test]
fn a_load_larger_than_the_cache_can_read_its_own_file() {
    let bench = Bench::new(engine());
    bench.sql(
        "CREATE TABLE $t (b BLOB);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO $t SELECT zeroblob(100000) FROM n",
    );
    let plain = json!({"TruncateFirst": true, "Timeout": 20});
    let in_parts = json!({"Rejects": {"FileToken": "file://files/bad.jsonl"}, "CreateTable": true, "Timeout": 20});
    let prepared = bench.query("CREATE TEMP TABLE n AS SELECT count(*) FROM $t; SELECT * FROM $t");
    assert_eq!(bench.copy(prepared, bench.table("t", plain)).output()["rows"], 500);
    assert_eq!(
        bench.copy(bench.table("t", json!({})), bench.table("u", in_parts)).output()["rows"],
        500
    );
}

#[test]
fn a_load_gives_up_on_a_reader_that_does_not_end() {
    let bench = Bench::new(engine());
    bench.sql("CREATE TABLE $t (b BLOB); INSERT INTO $t VALUES (x'00')");
    let reading = bench.spell(&format!("SELECT ({ENDLESS}) FROM $t"));
    let _reader = bench
        .sandbox
        .start_call("SQLQuery", &json!({"ConnectionName": "engine", "Query": reading}));
    wait_until("the reader's lock", || {
        bench.script("UPDATE $t SET b = randomblob(9)", json!({"Timeout": 1})).status != Some(0)
    });
    let large = "SELECT convert_to(repeat('x', 1000), 'UTF8') AS b FROM generate_series(1, 50000)";
    bench
        .load(large, json!({"Timeout": 1}))
        .failure()
        .assert("dFakto.SQL.QueryFailed", &["locked"]);
    assert_eq!(bench.sql("SELECT count(*) FROM $t"), "1");
}

#[test]
fn scripts_can_have_their_own_transactions_and_stay_in_their_file() {
    let bench = Bench::new(engine());
    bench.sql(
        "PRAGMA journal_mode = WAL; CREATE TABLE $t (id);
         BEGIN; INSERT INTO $t VALUES (1); ROLLBACK; BEGIN IMMEDIATE; INSERT INTO $t VALUES (2); END; VACUUM",
    );
    bench.sql("INSERT INTO $t VALUES (3); COMMIT; INSERT INTO $t VALUES (4); ROLLBACK");
    let other = bench.sandbox.path("other.db");
    for (script, words) in [
        ("BEGIN; DELETE FROM $t".to_owned(), "has no COMMIT"),
        ("DELETE FROM $t\nWHERE \"di\" <> 1".to_owned(), "line 2: no such column"),
        ("DELETE FROM $t WHERE id IS NOT :id".to_owned(), "no value for :id"),
        (format!("ATTACH '{}' AS o", other.display()), "cannot reach other files"),
        (format!("ATTACH '' || '{}' AS o", other.display()), "cannot reach other files"),
        (format!("VACUUM INTO '{}'", other.display()), "cannot reach other files"),
    ] {
        bench.script(&script, json!({})).failure().assert("dFakto.SQL.QueryFailed", &[words]);
    }
    assert_eq!((&*bench.rows(), other.exists()), ("2 3", false));
}

#[test]
fn a_load_deletes_old_receipts_and_no_other_record() {
    let bench = Bench::new(engine());
    bench.load_values("(1, 'a')", json!({"CreateTable": true, "LoadId": "first"})).output();
    bench.sql(
        "INSERT INTO _transload_records (id, kind, key)
         SELECT printf('r%012d%032d', unixepoch() - column1 * 86400, 0), 'receipt', column1 || ' days'
         FROM (VALUES (30), (32))",
    );
    bench.load_values("(2, 'b')", json!({})).output();
    let kept = "SELECT iif(key = id, 'new', key) FROM _transload_records ORDER BY 1";
    assert_eq!(bench.sql(kept), "30 days first new new");
}
