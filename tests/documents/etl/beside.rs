//! A task beside the other uses of its database.

use super::*;

on_each_engine!(a_query_reads_the_database_that_it_writes, a_migration_leaves_out_the_ledger);

fn a_query_reads_the_database_that_it_writes(etl: Etl) {
    let mut etl = etl.with_items(NAMES.0, NAMES.1);
    // The SQL of a test has double quotes only around names.
    let quote = match etl.engine.kind {
        "postgresql" => "chr(34)",
        "sqlite" => "char(34)",
        _ => "char(34 USING utf8mb4)",
    };
    let body = |name| format!("replace('{{~Name~: ~{name}~}}', '~', {quote})");
    let [first, second, third] = ["é", "b", "c"].map(body);
    etl.sql(&format!(
        "CREATE TABLE bodies (id INTEGER, version INTEGER, body TEXT);
         INSERT INTO bodies VALUES (1, 1, {first}), (2, 1, {second}), (3, 2, {second})"
    ));
    etl.task["BatchSize"] = 1.into();
    etl.task["Source"] = etl.query("SELECT * FROM bodies");
    etl.task["Source"]["Incremental"] = json!({"Column": "version"});
    assert_eq!(etl.run(), [3, 3, 0]);
    etl.sql(&format!(
        "DELETE FROM bodies WHERE id = 2;
         UPDATE bodies SET version = 3, body = {third} WHERE id = 3"
    ));
    assert_eq!(etl.run(), [1, 1, 2]);
    assert_eq!(etl.items(), "1|é 3|c");
}

fn a_migration_leaves_out_the_ledger(etl: Etl) {
    let etl = etl.with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    etl.run();
    let (source, destination) =
        (json!({"ConnectionName": "engine"}), json!({"ConnectionName": "reference"}));
    etl.sandbox.call("Migrate", &json!({"Source": source, "Destination": destination})).output();
    let copied = "SELECT string_agg(tablename, ' ') FROM pg_tables
                  WHERE schemaname = 'public' AND tablename <> '_transload_records'";
    assert_eq!(etl.reference.sql(copied), "items");
}
