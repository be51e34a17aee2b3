//! Changes that a purge or an incremental load could overlook, on the engines beside the `postgresql` store.

use super::{Bench, TestEngine, mysql, sqlite};
use crate::support::*;

const INVALID_INPUT: &str = "Transload.InvalidInput";

fn engines() -> [TestEngine; 3] {
    [sqlite::engine(), mysql::engine(MyServer::MariaDb, ""), mysql::engine(MyServer::MySql, "")]
}

/// Exports `$t` of a store, with `Purge`.
pub(super) fn purge(bench: &Bench, store: &str) -> Outcome {
    let source = bench.table("t", json!({"ConnectionName": store}));
    let destination = json!({"FileToken": "file://files/old/"});
    let input = json!({"Source": source, "Destination": destination, "Purge": true});
    bench.sandbox.call("SQLExport", &input)
}

/// `action` is what a trigger does to empty `$u`, and `of_table` what `DROP TRIGGER` needs beside its name.
pub(super) fn a_purge_sets_off_no_trigger(bench: &Bench, action: &str, of_table: &str) {
    bench.sql(&format!(
        "CREATE TABLE $t (id int PRIMARY KEY); INSERT INTO $t VALUES (1); CREATE TABLE $u (id int); INSERT INTO $u VALUES (7);
         CREATE TRIGGER tidy AFTER DELETE ON $t FOR EACH ROW {action};
         CREATE TRIGGER other AFTER UPDATE ON $t FOR EACH ROW {action}"
    ));
    purge(bench, "engine").failure().assert(INVALID_INPUT, &["trigger tidy", "purged nothing"]);
    assert_eq!(bench.rows(), "1");
    bench.sql(&format!("DROP TRIGGER tidy {of_table}"));
    assert_eq!(purge(bench, "engine").output()["purged"], 1);
    assert_eq!(bench.sql("SELECT * FROM $u"), "7");
}

#[test]
fn no_purge_sets_off_a_trigger() {
    for engine in engines() {
        a_purge_sets_off_no_trigger(&Bench::new(engine), "BEGIN DELETE FROM $u; END", "");
    }
}

/// `empty` is how a statement that empties a table starts.
pub(super) fn a_refilled_table_is_loaded_anew(bench: &Bench, store: &str, empty: &str) {
    bench.sql("CREATE TABLE $t (id int PRIMARY KEY, n int)");
    let mut source = Bench::of_reference("SELECT id, id * 10 AS n FROM generate_series(1, 4) id");
    source["Incremental"] = json!({"Column": "n", "Overlap": 0});
    let destination = bench.table("t", json!({"ConnectionName": store, "MergeKeys": ["id"]}));
    let run = || bench.copy(source.clone(), destination.clone()).output();
    assert_eq!(run()["rows"], 4);
    bench.sql("INSERT INTO $t VALUES (9, 0)");
    assert_eq!(run()["rows"], 1);
    // Fewer rows, then older ones, then those of other keys.
    for rows in [
        "(1, 10), (4, 40)",
        "(1, 10), (2, 0), (3, 0), (4, 0)",
        "(5, 50), (6, 50), (7, 50), (8, 50)",
    ] {
        bench.sql(&format!("{empty} $t; INSERT INTO $t VALUES {rows}"));
        let output = run();
        assert!(output["notes"].to_string().contains("everything was read again"), "{output}");
        assert!(bench.rows().starts_with("1|10 2|20 3|30 4|40"), "{rows}");
    }
    assert_eq!(run()["rows"], 1);
}

#[test]
fn a_refilled_table_of_sqlite_is_loaded_anew() {
    a_refilled_table_is_loaded_anew(&Bench::new(sqlite::engine()), "engine", "DELETE FROM");
}

pub(super) fn a_changed_view_is_read_anew(bench: &Bench) {
    bench.sql(
        "CREATE TABLE base (id int, at date); INSERT INTO base VALUES (1, '2020-01-01'), (2, '2021-01-01'), (3, '2022-01-01');
         CREATE VIEW $v AS SELECT * FROM base WHERE id > 1; CREATE VIEW $u AS SELECT * FROM $v",
    );
    let mut source = bench.query("SELECT * FROM $u");
    source["Incremental"] = json!({"Column": "at", "Overlap": 3600});
    let keys = json!({"CreateTable": true, "MergeKeys": ["id"]});
    let run = || bench.fetch(source.clone(), "back", keys.clone()).output()["rows"].clone();
    assert_eq!([run(), run()], [2, 1]);
    bench.sql("DROP VIEW $u; DROP VIEW $v; CREATE VIEW $v AS SELECT * FROM base; CREATE VIEW $u AS SELECT * FROM $v");
    assert_eq!([run(), run()], [3, 1]);
}

#[test]
fn incremental_notices_a_changed_view() {
    for engine in engines() {
        a_changed_view_is_read_anew(&Bench::new(engine));
    }
}

#[test]
fn sqlite_loads_no_table_that_would_drop_rows() {
    let bench = Bench::new(sqlite::engine());
    for clause in ["IGNORE", "REPLACE"] {
        bench.sql(&format!(
            "DROP TABLE IF EXISTS $t; CREATE TABLE $t (id int UNIQUE ON CONFLICT {clause}, name text); INSERT INTO $t VALUES (1, 'a')"
        ));
        bench.load_values("(1, 'b')", json!({})).failure().assert(INVALID_INPUT, &["ON CONFLICT"]);
        assert_eq!(bench.rows(), "1|a");
    }
}
