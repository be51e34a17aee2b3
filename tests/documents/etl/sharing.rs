//! Tables that others write too.

use super::*;

on_each_engine!(
    two_tasks_fill_one_table,
    two_tasks_fill_an_emptied_insert_only_table_again,
    no_delete_cascades_into_another_table,
    only_reset_takes_over_rows,
    a_first_run_doubles_no_row_of_an_insert_only_table
);

fn two_tasks_fill_one_table(etl: Etl) {
    let etl = etl.with_items(NAMES.0, NAMES.1);
    let task = |name: &str, test: &str| {
        let script = format!("if ({test}) {}", NAMES.1);
        json!({"Name": name, "Transforms": [transform("Main", &script)]})
    };
    let (early, late) = (task("Early", "this.Name < 'm'"), task("Late", "this.Name >= 'm'"));
    let run_both = || [&early, &late].map(|task| counts(&etl.call(task.clone()).output()));
    etl.documents(&[("1", named("a")), ("2", named("x")), ("3", named("y"))]);
    run_both();
    etl.documents(&[("1", named("b")), ("2", named("z"))]);
    assert_eq!(run_both(), [[2, 1, 1], [2, 1, 2]]);
    assert_eq!(etl.items(), "1|b 2|z");

    etl.sql("DELETE FROM items");
    run_both();
    assert_eq!(etl.items(), "1|b 2|z");

    let failure = etl.call(json!({"Name": "Renamed"})).failure();
    failure.assert("dFakto.SQL.QueryFailed", &["document 1", "did not write", "Reset"]);
    assert_eq!(counts(&etl.call(json!({"Name": "Renamed", "Reset": true})).output()), [2, 2, 2]);
    assert_eq!(etl.items(), "1|b 2|z");
}

fn two_tasks_fill_an_emptied_insert_only_table_again(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    etl.task["SqlTables"][0]["InsertOnlyMode"] = true.into();
    etl.documents(&[("1", named("a")), ("2", named("b"))]);
    let tasks = ["a", "b"].map(|name| {
        let script = format!("if (this.Name == '{name}') {}", NAMES.1);
        etl.input(json!({"Name": name, "Transforms": [transform("Main", &script)]}))
    });
    let in_turn = || tasks.iter().for_each(|task| drop(etl.call(task.clone()).output()));
    in_turn();
    etl.sql("DELETE FROM items");
    in_turn();
    assert_eq!(etl.items(), "1|a 2|b");

    etl.sql("DELETE FROM items");
    for mut run in tasks.each_ref().map(|task| etl.sandbox.start_call("DocumentEtl", task)) {
        run.wait().output();
    }
    in_turn();
    assert_eq!(etl.items(), "1|a 2|b");
}

fn only_reset_takes_over_rows(etl: Etl) {
    let etl = etl.with_items(NAMES.0, NAMES.1);
    etl.sql("INSERT INTO items VALUES ('1', 'old'), ('other', 'kept')");
    etl.documents(&[("1", named("a")), ("2", named("b"))]);
    for _ in 0..2 {
        etl.call(json!({})).failure().assert("dFakto.SQL.QueryFailed", &["document 1", "Reset"]);
    }
    assert_eq!(etl.items(), "1|old other|kept");
    let output = etl.call(json!({"Reset": true})).output();
    assert_eq!(counts(&output), [2, 2, 1]);
    assert!(output["notes"].to_string().contains("did not write"), "{output}");
    etl.sql("INSERT INTO items VALUES ('2', 'foreign')");
    etl.documents(&[("1", named("c")), ("2", named("d"))]);
    etl.call(json!({}))
        .failure()
        .assert("dFakto.SQL.QueryFailed", &["document 2", "did not write"]);
    assert_eq!(etl.items(), "1|a 2|b 2|foreign other|kept");
}

fn a_first_run_doubles_no_row_of_an_insert_only_table(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    etl.task["SqlTables"][0]["InsertOnlyMode"] = true.into();
    etl.sql("INSERT INTO items VALUES ('other', 'kept')");
    etl.documents(&[("1", named("a"))]);
    etl.run();
    etl.documents(&[("2", named("b")), ("1", named("a"))]);
    etl.task["Name"] = "Renamed".into();
    etl.call(json!({})).failure().assert("dFakto.SQL.QueryFailed", &["document 1", "beside"]);
    assert_eq!(etl.items(), "1|a other|kept");
    etl.call(json!({"Reset": true})).output();
    etl.documents(&[("2", named("b"))]);
    etl.run();
    etl.documents(&[("2", named("b")), ("1", named("c"))]);
    etl.run();
    assert_eq!(etl.items(), "1|a 1|a 1|c 2|b other|kept");
}

#[test]
fn a_collation_that_takes_two_ids_for_one_loses_no_row() {
    let etl = Etl::on_mariadb().with_items(NAMES.0, NAMES.1);
    etl.documents(&[("aB", named("one")), ("Ab", named("two"))]);
    etl.run();
    etl.documents(&[("aB", named("new")), ("Ab", named("two"))]);
    etl.call(json!({})).failure().assert("dFakto.SQL.QueryFailed", &["document aB", "collation"]);
    assert_eq!(etl.items(), "aB|one Ab|two");
}

#[test]
fn a_first_load_without_an_index_deletes_nothing() {
    let mut etl = Etl::with_sessions();
    etl.reference.sql(
        "CREATE TABLE items (id text, name text); INSERT INTO items VALUES ('other', 'x');
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''a delete''; END';
         CREATE TRIGGER refuse BEFORE DELETE ON items EXECUTE FUNCTION refuse()",
    );
    etl.task["SqlTables"] = json!([{"TableName": "items", "DocumentIdColumn": "id"}]);
    etl.script(NAMES.1);
    etl.documents(&["1", "2", "3"].map(|id| (id, named(id))));
    assert_eq!(counts(&etl.call(json!({"BatchSize": 1})).output()), [3, 3, 0]);
}

fn no_delete_cascades_into_another_table(etl: Etl) {
    let etl = etl.with_orders();
    etl.documents(&[("o/1", order(&[]))]);
    etl.run();
    etl.sql(
        "CREATE TABLE notes (id VARCHAR(40), FOREIGN KEY (id) REFERENCES orders (id) ON DELETE CASCADE);
         INSERT INTO notes VALUES ('o/1')",
    );
    etl.documents(&[("o/1", order(&[("tea", 1)]))]);
    for parameterizes in [true, false] {
        let failure = etl.call(json!({"ParameterizeDeletes": parameterizes})).failure();
        failure.assert("dFakto.SQL.QueryFailed", &["deleting from", "notes"]);
        assert!(!failure.cause.contains("MergeKeys"), "{failure:?}");
        assert_eq!(etl.sql("SELECT * FROM notes"), "o/1");
    }
    etl.sql("DELETE FROM notes");
    assert_eq!(counts(&etl.call(json!({"ParameterizeDeletes": false})).output()), [1, 2, 1]);
}
