//! `Rejects`.

use crate::support::*;

const TOKEN: &str = "file://files/bad/rows.jsonl";

fn load(pair: &Pair, query: &str, mut destination: Value, max: u64) -> Outcome {
    destination["TableName"] = "t".into();
    destination["Rejects"] = json!({"FileToken": TOKEN, "Max": max});
    pair.load(json!({"Query": {"Query": query}}), destination)
}

fn rejected(pair: &Pair) -> Vec<Value> {
    let text = std::fs::read_to_string(pair.sandbox.path("files/bad/rows.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn rows_that_do_not_fit_or_break_a_constraint_are_set_aside() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE parent AS SELECT 1 id; ALTER TABLE parent ADD PRIMARY KEY (id);
             CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL REFERENCES parent INITIALLY DEFERRED, ip inet);
             INSERT INTO t VALUES (0, 1)",
        );
        let query = "SELECT CASE g WHEN 30000 THEN 29999 ELSE g END id,
                            CASE g WHEN 1 THEN '1.5' WHEN 2 THEN NULL WHEN 60000 THEN '2' ELSE '1' END n,
                            CASE g WHEN 40000 THEN 'nowhere' ELSE '127.0.0.1' END ip
                     FROM generate_series(1, 60000) g";
        let output = load(&pair, query, json!({"TruncateFirst": true}), 5).output();
        assert_eq!(
            (&output["rows"], &output["rejected"], &output["rejectsToken"]),
            (&json!(59995), &json!(5), &json!(TOKEN))
        );
        assert_eq!(pair.target.sql("SELECT count(*), min(id), max(id) FROM t"), "59995|3|59999");

        let lines = rejected(&pair);
        let expected = [
            (1, "column n"),
            (2, "not-null"),
            (30000, "duplicate key"),
            (40000, "column ip"),
            (60000, "foreign key"),
        ];
        assert_eq!(lines.len(), expected.len());
        for (line, (row, words)) in lines.iter().zip(expected) {
            assert_eq!(line["row"], row);
            assert!(line["reason"].as_str().unwrap().contains(words), "{line}");
        }
        assert_eq!(lines[0]["values"], json!({"id": "1", "n": "1.5", "ip": "127.0.0.1"}));
        assert_eq!(lines[1]["values"]["n"], Value::Null);
    });
}

#[test]
fn one_bad_row_past_max_fails_the_load_and_keeps_the_file() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (v int); INSERT INTO t VALUES (9)");
    let failure =
        load(&pair, "VALUES ('1'), ('a'), ('b')", json!({"TruncateFirst": true}), 1).failure();
    failure.assert("Transload.BadData", &["row 3", "Rejects.Max", TOKEN]);
    assert_eq!((pair.target.sql("TABLE t"), rejected(&pair).len()), ("9".into(), 2));

    let clean = load(&pair, "VALUES ('1')", json!({}), 1).output();
    assert_eq!((&clean["rejected"], &clean["rejectsToken"]), (&json!(0), &Value::Null));
    assert_eq!(std::fs::read_dir(pair.sandbox.path("files/bad")).unwrap().count(), 1);
}

#[test]
fn a_later_run_leaves_the_bad_rows_of_an_append() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (v int)");
    let outputs = ["first", "second"].map(|bad| {
        (
            bad,
            load(&pair, &format!("SELECT * FROM (VALUES ('1'), ('{bad}')) r(v)"), json!({}), 1)
                .output(),
        )
    });
    for (bad, output) in outputs {
        let path = output["rejectsToken"].as_str().unwrap().trim_start_matches("file://");
        assert!(path.starts_with("files/bad/rows.") && path.ends_with(".jsonl"), "{path}");
        let line: Value =
            std::fs::read_to_string(pair.sandbox.path(path)).unwrap().parse().unwrap();
        assert_eq!(line["values"]["v"], bad);
    }
    assert_eq!(rejected(&pair)[0]["values"]["v"], "second");
}

#[test]
fn a_merge_sets_bad_rows_aside_but_refuses_duplicate_keys() {
    Pair::each_way(|pair| {
        pair.target.sql("CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v > 0)); INSERT INTO t VALUES (1, 1), (2, 1)");
        let merge = |rows| {
            load(
                &pair,
                &format!("SELECT * FROM (VALUES {rows}) r(id, v)"),
                json!({"MergeKeys": ["id"]}),
                9,
            )
        };
        merge("(5, 1), (5, 2)").failure().assert("Transload.BadData", &["duplicate merge key"]);
        let output = merge("(1, -1), (2, 2), (NULL, 3), (4, 4)").output();
        assert_eq!([&output["updated"], &output["inserted"], &output["rejected"]], [1, 1, 2]);
        assert_eq!(pair.target.sql("TABLE t ORDER BY 1"), "1|1\n2|2\n4|4");
    });
}

#[test]
fn rows_are_not_dropped_when_their_file_cannot_be_written() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (v int)");
    let outside = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(outside.path(), pair.sandbox.path("files/bad")).unwrap();
    load(&pair, "VALUES ('1'), ('a')", json!({}), 1)
        .failure()
        .assert("Transload.FileFailed", &[TOKEN]);
    assert_eq!(
        (pair.target.sql("TABLE t"), std::fs::read_dir(&outside).unwrap().count()),
        (String::new(), 0)
    );
}

#[test]
fn a_replace_does_not_empty_its_table_by_rejecting_everything() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (v int); INSERT INTO t VALUES (9)");
    let failure = load(&pair, "VALUES ('a'), ('b')", json!({"TruncateFirst": true}), 9).failure();
    failure.assert("Transload.BadData", &["every row was rejected"]);
    assert_eq!(pair.target.sql("TABLE t"), "9");
}
