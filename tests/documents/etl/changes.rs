//! What a run does with what has changed since the last one.

use super::*;

on_each_engine!(
    the_last_text_of_a_document_holds,
    two_scripts_share_a_table,
    an_insert_only_table_gets_each_text_once,
    versions_that_later_files_replace_are_not_written_again,
    an_emptied_table_is_filled_again,
    a_unique_value_passes_from_a_deleted_document_to_a_new_one,
);

fn the_last_text_of_a_document_holds(etl: Etl) {
    let etl = etl.with_items(NAMES.0, NAMES.1);
    let texts = ["a", "b", "c", "b"].map(|name| ("1", named(name)));
    etl.documents(&texts[..3]);
    assert_eq!(etl.run(), [1, 1, 0]);
    // Each is in the batch after the one that is being written, and the last is as the ledger first had it.
    etl.documents(&[&texts[..], &texts[2..3]].concat());
    etl.call(json!({"BatchSize": 1})).output();
    assert_eq!(etl.items(), "1|c");
    etl.sql("DELETE FROM items");
    etl.documents(&texts);
    etl.call(json!({"BatchSize": 1, "Name": "Another"})).output();
    assert_eq!(etl.items(), "1|b");
}

fn two_scripts_share_a_table(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    let shout = transform("Shout", "loadTo('ITEMS', { Name: this.Name + '!' })");
    etl.task["Transforms"] = json!([transform("Plain", NAMES.1), shout]);
    etl.documents(&[("1", named("a"))]);
    etl.run();
    etl.documents(&[("1", named("b"))]);
    assert_eq!(etl.run(), [1, 2, 2]);
    assert_eq!(etl.items(), "1|b 1|b!");
}

fn an_insert_only_table_gets_each_text_once(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    etl.task["SqlTables"][0]["InsertOnlyMode"] = true.into();
    etl.task["BatchSize"] = 1.into();
    etl.documents(&[("1", named("a")), ("2", named("b"))]);
    etl.run();
    etl.documents(&[("1", named("a")), ("1", named("c"))]);
    assert_eq!(etl.run(), [1, 1, 0]);
    etl.documents(&[("3", named("d")), ("1", named("a")), ("1", named("c"))]);
    etl.run();
    etl.script(&format!("{} // changed", NAMES.1));
    etl.run();
    etl.call(json!({"Reset": true})).output();
    assert_eq!(etl.items(), "1|a 1|c 2|b 3|d");
    etl.documents(&[("3", named("e"))]);
    etl.run();
    etl.documents(&[("3", named("d"))]);
    etl.run();
    assert_eq!(etl.items(), "1|a 1|c 2|b 3|d 3|d 3|e");
}

fn versions_that_later_files_replace_are_not_written_again(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    etl.task["SqlTables"][0]["InsertOnlyMode"] = true.into();
    (etl.task["BatchSize"], etl.task["Source"]["FileToken"]) =
        (1.into(), "file://files/*.json".into());
    for (file, id, name) in
        [(1, "x", "a"), (2, "x", "b"), (3, "x", "a"), (4, "x", "c"), (0, "X", "d")]
    {
        etl.sandbox.file(&format!("{file}.json"), json!({"id": id, "Name": name}).to_string());
        assert_eq!(etl.run(), [1, 1, 0], "file {file}");
    }
    assert_eq!(counts(&etl.call(json!({"Reset": true})).output()), [2, 0, 0]);
    assert_eq!(etl.sql("SELECT name FROM items ORDER BY 1"), "a a b c d");
}

#[test]
fn a_failed_run_leaves_no_row_at_a_replaced_version() {
    let mut etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.task["BatchSize"] = 1.into();
    let (old, new) = (("1", named("old")), ("1", named("new")));
    etl.documents(&[old.clone(), new.clone()]);
    etl.run();
    etl.documents(&[old, ("2", named("a")), ("3", named(&"long".repeat(9))), new]);
    etl.call(json!({})).failure().assert("Transload.BadData", &["document 3"]);
    assert_eq!(etl.items(), "1|new 2|a");
}

fn an_emptied_table_is_filled_again(etl: Etl) {
    let mut etl = etl.with_orders();
    etl.task["SqlTables"][0]["InsertOnlyMode"] = true.into();
    etl.documents(&[("o/1", order(&[("tea", 3)]))]);
    etl.run();
    etl.sql("DELETE FROM order_lines");
    let output = etl.call(json!({})).output();
    assert!(output["notes"][0].as_str().unwrap().contains("order_lines has been emptied"));
    assert_eq!((etl.totals(), etl.lines()), ("o/1|330".into(), "o/1|tea|3".into()));
    assert_eq!(etl.run(), [0, 0, 0]);
}

fn a_unique_value_passes_from_a_deleted_document_to_a_new_one(etl: Etl) {
    let etl = etl.with_items("name VARCHAR(20) UNIQUE", NAMES.1);
    etl.documents(&[("1", named("a"))]);
    etl.run();
    etl.documents(&[("2", named("a"))]);
    assert_eq!(etl.run(), [1, 1, 1]);
    assert_eq!(etl.items(), "2|a");
}

#[test]
fn a_table_that_was_truncated_and_written_to_is_filled_again() {
    let etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    etl.run();
    etl.sql("TRUNCATE items; INSERT INTO items VALUES ('other', 'b')");
    etl.run();
    assert_eq!(etl.items(), "1|a other|b");
}

#[test]
fn a_changed_script_runs_everything_again_and_a_disabled_one_keeps_its_rows() {
    let mut etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    let person = json!({"Name": "p", "@metadata": {"@collection": "People"}});
    etl.documents(&[("1", named("a")), ("2", person)]);
    let people = json!({"Name": "People", "Collections": ["people"], "Script": NAMES.1});
    etl.task["Transforms"] = json!([transform("Main", NAMES.1), people]);
    etl.run();
    etl.task["Transforms"][0]["Script"] = "loadToItems({ Name: this.Name + '!' })".into();
    etl.task["Transforms"][1]["Disabled"] = true.into();
    assert_eq!(etl.run(), [1, 1, 1]);
    assert_eq!(etl.items(), "1|a! 2|p");
    etl.documents(&[("1", named("a"))]);
    etl.task["Transforms"][1]["Disabled"] = false.into();
    etl.run();
    assert_eq!(etl.items(), "1|a!");
}

#[test]
fn another_file_with_a_changed_script_deletes_nothing_unasked() {
    let mut etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    etl.run();
    etl.script("loadToItems({ Name: 'new' })");
    etl.task["Source"]["FileToken"] = etl.sandbox.file("next.jsonl", r#"{"id": "2"}"#).into();
    for _ in 0..2 {
        etl.call(json!({})).failure().assert("Transload.InvalidInput", &["DeleteMissing"]);
    }
    assert_eq!(etl.items(), "1|a");
}

#[test]
fn a_task_whose_ledger_was_dropped_takes_its_rows_over_with_reset() {
    let etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    for lost in ["_transload_documents", "_transload_records"] {
        etl.run();
        etl.sql(&format!("DROP TABLE {lost}"));
        etl.call(json!({})).failure().assert("dFakto.SQL.QueryFailed", &["Reset"]);
        assert_eq!(counts(&etl.call(json!({"Reset": true})).output()), [1, 1, 1]);
        assert_eq!(etl.items(), "1|a");
    }
}

#[test]
fn a_ledger_of_several_pages_is_compared_whole() {
    let etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    let ids: Vec<_> = (0..17_000).map(|id| id.to_string()).collect();
    let documents: Vec<_> = ids.iter().map(|id| (id.as_str(), json!({}))).collect();
    etl.documents(&documents);
    assert_eq!(etl.run(), [17_000, 17_000, 0]);
    etl.documents(&documents[..10]);
    assert_eq!(etl.run(), [0, 0, 16_990]);
    assert_eq!(etl.sql("SELECT count(*) FROM _transload_documents"), "10");
}
