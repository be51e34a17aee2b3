//! Tasks that are refused, and documents that are.

use super::*;

on_each_engine!(
    a_bad_document_fails_the_run_with_its_place,
    a_rejected_document_keeps_its_rows_and_is_tried_again
);

fn rejects(max: u64) -> Value {
    json!({"Rejects": {"FileToken": "file://files/rejects.jsonl", "Max": max}})
}

/// The id and line of each reject.
fn rejected(etl: &Etl) -> Vec<String> {
    let text = std::fs::read_to_string(etl.sandbox.path("files/rejects.jsonl")).unwrap();
    let place = |line: Value| format!("{}:{}", line["id"].as_str().unwrap(), line["line"]);
    let mut places: Vec<_> = text.lines().map(|line| place(line.parse().unwrap())).collect();
    places.sort();
    places
}

/// Orders that the script, the conversion and the server refuse.
fn bad_orders() -> [(&'static str, Value); 3] {
    [
        ("o/2", json!({"Lines": 5})),
        ("o/3", order(&[("tea", 1), ("a long product", 1)])),
        ("o/4", order(&[("tea", 1), ("jam", -1)])),
    ]
}

fn a_bad_document_fails_the_run_with_its_place(etl: Etl) {
    let etl = etl.with_orders();
    let words = [["line 2", "iterable"], ["line 4", "too long"], ["line 4", "order_lines"]];
    for (bad, [line, why]) in bad_orders().into_iter().zip(words) {
        let place = format!("document {}, script 'Main', {line}", bad.0);
        etl.documents(&[("o/1", order(&[("tea", 1)])), bad, ("o/5", order(&[("tea", 1)]))]);
        etl.call(json!({})).failure().assert("Transload.BadData", &[&place, why]);
    }
    assert_eq!(etl.totals(), "");
}

fn a_rejected_document_keeps_its_rows_and_is_tried_again(etl: Etl) {
    let etl = etl.with_orders();
    etl.documents(&["o/1", "o/2", "o/3", "o/4"].map(|id| (id, order(&[("old", 1)]))));
    etl.run();
    let good = ["o/1", "o/5"].map(|id| (id, order(&[("new", 1)])));
    etl.documents(&[&good[..1], &bad_orders(), &good[1..]].concat());
    etl.call(rejects(2)).failure().assert("Transload.BadData", &["document o/4", "Rejects.Max"]);
    assert_eq!(etl.lines(), "o/1|old|1 o/2|old|1 o/3|old|1 o/4|old|1");

    for expected in [[2, 4, 2], [0, 0, 0]] {
        let output = etl.call(rejects(3)).output();
        assert_eq!((counts(&output), &output["rejected"]), (expected, &json!(3)));
        assert_eq!(rejected(&etl), ["o/2:2", "o/3:4", "o/4:4"]);
    }
    assert_eq!(etl.lines(), "o/1|new|1 o/2|old|1 o/3|old|1 o/4|old|1 o/5|new|1");
    etl.call(json!({})).failure().assert("Transload.BadData", &["document o/"]);

    etl.documents(&[&good[..], &[("o/2", order(&[("fixed", 1)]))]].concat());
    assert_eq!(etl.call(rejects(0)).output()["rejected"], 0);
    assert_eq!(etl.lines(), "o/1|new|1 o/2|fixed|1 o/5|new|1");
}

#[test]
fn a_constraint_that_waits_for_the_commit_names_its_document() {
    let columns = "name VARCHAR(20) UNIQUE DEFERRABLE INITIALLY DEFERRED";
    let etl = Etl::on_postgresql().with_items(columns, NAMES.1);
    etl.documents(&[("1", named("a")), ("2", named("a")), ("3", named("b"))]);
    assert_eq!(counts(&etl.call(rejects(1)).output()), [2, 2, 0]);
    assert_eq!(rejected(&etl), ["2:1"]);
    etl.sql("ALTER TABLE items DROP CONSTRAINT items_name_key");
    assert_eq!(etl.run(), [1, 1, 0]);
    assert_eq!(etl.items(), "1|a 2|a 3|b");
}

#[test]
fn a_faulty_task_is_refused_before_any_write() {
    let etl = Etl::on(engines::sqlite::engine()).with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    let second =
        |script| json!({"Transforms": [transform("Good", NAMES.1), transform("Bad", script)]});
    let table = |name, id| json!({"SqlTables": [{"TableName": name, "DocumentIdColumn": id}]});
    for (keys, words) in [
        (second(" \n"), &["script 'Bad'", "empty"][..]),
        (second("loadToItems({});\nif ("), &["script 'Bad'", "line 2"]),
        (second("var a = 1"), &["script 'Bad'", "loadTo"]),
        (second("if (false) loadToPeople({})"), &["People", "SqlTables"]),
        (json!({"Transforms": [{"Script": NAMES.1}]}), &["Collections or ApplyToAllDocuments"]),
        (json!({"SqlTables": []}), &["SqlTables"]),
        (table("items", "key"), &["DocumentIdColumn", "key"]),
        (table("a.b.items", "id"), &["a schema and a table"]),
    ] {
        etl.call(keys).failure().assert("Transload.InvalidInput", words);
    }
    assert_eq!(etl.sql("SELECT name FROM sqlite_master"), "items");
    assert_eq!(etl.items(), "");
}
