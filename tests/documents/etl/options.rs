//! The keys of RavenDB's task, and `DryRun`.

use super::*;

on_each_engine!(deletes_without_parameters_keep_ids_as_text);

fn deletes_without_parameters_keep_ids_as_text(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    (etl.task["ParameterizeDeletes"], etl.task["ForceQueryRecompile"]) =
        (false.into(), true.into());
    let odd = r"a\') OR ('1' = '1 @p";
    etl.documents(&[(odd, named("a")), ("b", named("b"))]);
    etl.run();
    etl.documents(&[("b", named("b"))]);
    assert_eq!(etl.run(), [0, 0, 1]);
    assert_eq!(etl.items(), "b|b");
}

#[test]
fn a_task_runs_as_ravendb_exports_it() {
    let etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    let exported = |disabled| {
        json!({
            "TaskId": 12, "Disabled": disabled, "MentorNode": "A", "PinToMentorNode": false, "EtlType": "Sql",
            "AllowEtlOnNonEncryptedChannel": true, "ParameterizeDeletes": true, "ForceQueryRecompile": false,
            "QuoteTables": true, "CommandTimeout": null,
            "SqlTables": [{"TableName": "public.items", "DocumentIdColumn": "Id", "InsertOnlyMode": false}],
            "Transforms": [{
                "Name": "Script #1", "Disabled": false, "Collections": [], "ApplyToAllDocuments": true,
                "DocumentIdPostfix": null, "Script": "loadTo('public.items', {\r\n Name: this.Name\r\n});"
            }]
        })
    };
    assert_eq!(counts(&etl.call(exported(true)).output()), [0, 0, 0]);
    let outcome = etl.call(exported(false));
    assert_eq!(counts(&outcome.output()), [1, 1, 0]);
    assert!(!outcome.stderr.contains("unknown input key"), "{}", outcome.stderr);
}

#[test]
fn unquoted_names_are_read_as_the_database_would() {
    let mut etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.sql(r#"CREATE TABLE "Items" (LIKE items)"#);
    for (id, name, quoted) in
        [("1", "Items", true), ("2", "Items", false), ("3", r#""Items""#, false)]
    {
        etl.documents(&[(id, named("a"))]);
        etl.task["SqlTables"][0]["TableName"] = name.into();
        etl.call(json!({"Name": id, "QuoteTables": quoted})).output();
    }
    assert_eq!(etl.items(), "2|a");
    assert_eq!(etl.sql(r#"SELECT id FROM "Items" ORDER BY 1"#), "1 3");
}

#[test]
fn a_command_that_outlasts_its_timeout_is_cancelled() {
    let etl = Etl::with_sessions().with_orders();
    etl.reference.sql("ALTER TABLE orders ADD slow text DEFAULT pg_sleep(600)::text");
    etl.documents(&[("o/1", order(&[]))]);
    let failure = etl.call(json!({"CommandTimeout": 2})).failure();
    failure.assert("dFakto.SQL.QueryFailed", &["public.orders", "CommandTimeout"]);
    etl.reference.wait_for_no_backend("state = 'active'");
}

#[test]
fn a_dry_run_shows_the_rows_and_writes_nothing() {
    let etl = Etl::on_postgresql().with_orders();
    etl.documents(&[("o/1", order(&[("tea", 3)])), ("o/2", order(&[("a long product", 1)]))]);
    let rejects = json!({"FileToken": "file://files/rejects.jsonl"});
    let output = etl.call(json!({"DryRun": true, "Rejects": rejects})).output();
    assert_eq!((counts(&output), &output["rejected"]), ([1, 2, 0], &json!(1)));
    assert_eq!(
        output["preview"][0].to_string(),
        r#"{"id":"o/1","rows":{"orders":[{"id":"o/1","total":3.30,"country":"France"}],"#
            .to_owned()
            + r#""order_lines":[{"order_id":"o/1","product":"tea","quantity":3}]}}"#
    );
    assert_eq!(
        (&output["preview"][1]["id"], &output["preview"][1]["line"]),
        (&json!("o/2"), &json!(4))
    );
    etl.call(json!({"DryRun": true})).failure().assert("Transload.BadData", &["document o/2"]);
    assert_eq!(etl.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "2");
    assert_eq!(etl.totals(), "");
    assert!(!etl.sandbox.path("files/rejects.jsonl").exists());
}
