//! Archives in a database schema.

use super::archive::{
    ODD_VALUES, SHOP, assert_exact, assert_untouched, extract_to, failing_mask, inject_from,
    request, shop,
};
use crate::migrate::engines::{ENGINES, Engine, Stores};
use crate::support::{Pair, Signal, Value, json};

/// The source `SHOP`, the store `keeper` of this engine, and a PostgreSQL `target`.
fn kept_in(engine: Engine) -> (Stores, Value) {
    let mut stores = Stores::with_source(Engine::Postgres, SHOP);
    stores.add("target", Engine::Postgres);
    stores.add("keeper", engine);
    (stores, json!({"ConnectionName": "keeper"}))
}

fn run(stores: &Stores, sql: &str) {
    stores.query("keeper", "NonQuery", sql).output();
}

fn count(stores: &Stores, table: &str) -> Value {
    stores.scalar("keeper", &format!("SELECT count(*) FROM {table}"))
}

#[test]
fn every_value_comes_back_from_any_engine() {
    let mut stores = Stores::with_source(Engine::Postgres, ODD_VALUES);
    stores.add("target", Engine::Postgres);
    for engine in &ENGINES[1..] {
        stores.add(&format!("{engine:?}"), *engine);
    }
    let Stores { sandbox, mut postgres, mysql: _mysql } = stores;
    let pair = Pair { sandbox, source: postgres.remove(0), target: postgres.remove(0) };
    for store in ["source", "target"] {
        assert_exact(&pair, &json!({"ConnectionName": store, "SchemaName": "Kept"}));
    }
    for engine in &ENGINES[1..] {
        assert_exact(&pair, &json!({"ConnectionName": format!("{engine:?}")}));
    }
}

#[test]
fn an_engine_keeps_its_own_values() {
    let script = "CREATE TABLE customer (id int PRIMARY KEY, a decimal(12,3), b double, c datetime, d date, e time,
                      f varchar(9), g blob, h boolean);
                  INSERT INTO customer (id) VALUES (1);
                  INSERT INTO customer VALUES (2, -1.5, 1e-300, '2025-03-30 02:30:00', '0001-01-01', '23:59:59', 'é ', x'00ff', true)";
    for engine in &ENGINES[1..] {
        let mut stores = Stores::with_source(*engine, script);
        stores.add("keeper", *engine);
        stores.add("target", *engine);
        let archive = json!({"ConnectionName": "keeper"});
        extract_to(&stores.sandbox, &archive).output();
        inject_from(&stores.sandbox, &archive).output();
        assert_eq!(stores.lines("target", "customer"), stores.lines("source", "customer"));
    }
}

#[test]
fn only_an_earlier_archive_is_replaced_and_only_by_a_finished_extract() {
    for engine in ENGINES {
        let (stores, archive) = kept_in(engine);
        let extract = || extract_to(&stores.sandbox, &archive);
        extract().output();
        run(&stores, "CREATE TABLE own_copy AS SELECT * FROM purchase");
        stores.postgres[0].sql("INSERT INTO customer VALUES (3)");
        stores
            .sandbox
            .call("SubsetExtract", &failing_mask(&archive))
            .failure()
            .assert("Transload.BadData", &["price"]);
        assert_eq!(inject_from(&stores.sandbox, &archive).output()["rows"], 4, "{engine:?}");

        let mut fewer = request(&archive);
        fewer["Mode"] = "Referenced".into();
        stores.sandbox.call("SubsetExtract", &fewer).output();
        assert_eq!([count(&stores, "customer"), count(&stores, "own_copy")], [3, 2]);
        // Fails unless the earlier archive's table is gone.
        run(&stores, "ALTER TABLE own_copy RENAME TO purchase");
        extract().failure().assert("Transload.InvalidInput", &["purchase is in the way"]);
        run(
            &stores,
            "DROP TABLE purchase; DROP TABLE customer; CREATE TABLE customer AS SELECT 1 AS id",
        );
        extract().failure().assert("Transload.InvalidInput", &["customer is in the way"]);
        assert_eq!(count(&stores, "customer"), 1);
    }
}

#[test]
fn the_sources_own_schema_is_refused() {
    let pair = shop();
    let failure = extract_to(&pair.sandbox, &json!({"ConnectionName": "source"})).failure();
    failure.assert("Transload.InvalidInput", &["public.customer is in the way"]);
    assert_eq!(pair.source.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "2");
}

#[test]
fn damage_is_named_and_changes_nothing() {
    let (stores, archive) = kept_in(Engine::Postgres);
    let inject = || inject_from(&stores.sandbox, &archive).failure();
    inject().assert("Transload.InvalidInput", &["no extract has finished"]);
    for (sql, words) in [
        ("UPDATE purchase SET price = 2 WHERE id = 1", "purchase was changed"),
        ("DELETE FROM purchase WHERE id = 1", "purchase was changed"),
        ("ALTER TABLE purchase DROP price", "purchase was changed"),
        ("DROP TABLE purchase", "purchase is missing"),
        (
            "ALTER TABLE purchase RENAME TO x; ALTER TABLE customer RENAME TO purchase; ALTER TABLE x RENAME TO customer",
            "customer was changed",
        ),
        ("UPDATE _transload_subset SET json = left(json, 99)", "_transload_subset cannot be read"),
    ] {
        extract_to(&stores.sandbox, &archive).output();
        run(&stores, sql);
        inject().assert("Transload.BadData", &[words]);
    }
    run(
        &stores,
        r#"UPDATE _transload_subset SET json = '{"kind": "transload-subset", "version": 2}'"#,
    );
    inject().assert("Transload.InvalidInput", &["a newer Transload"]);
    assert_untouched(&stores.postgres[1]);
}

#[test]
fn a_kill_during_the_switch_leaves_the_earlier_archive() {
    let (stores, archive) = kept_in(Engine::Postgres);
    extract_to(&stores.sandbox, &archive).output();
    stores.postgres[0].sql("INSERT INTO customer VALUES (3)");
    let (keeper, waits) = (&stores.postgres[2], "wait_event_type = 'Lock'");
    let mut reader = keeper.session();
    reader.sql("BEGIN; TABLE purchase");
    let mut extract = stores.sandbox.start_call("SubsetExtract", &request(&archive));
    keeper.wait_for_backend(waits);
    extract.signal(Signal::SIGKILL);
    reader.sql("COMMIT");
    assert_eq!(inject_from(&stores.sandbox, &archive).output()["rows"], 4);
}

#[test]
fn what_a_kill_leaves_half_renamed_is_read_and_then_cleared() {
    let (stores, archive) = kept_in(Engine::MariaDb);
    extract_to(&stores.sandbox, &archive).output();
    // The second table was not renamed yet, and a later run was killed after its first draft.
    run(
        &stores,
        "RENAME TABLE purchase TO _transload_subset_2; CREATE TABLE _transload_subset_1 (_subset_0 int)",
    );
    assert_eq!(inject_from(&stores.sandbox, &archive).output()["rows"], 4);
    extract_to(&stores.sandbox, &archive).output();
    let tables = stores.mysql[0].sql("SHOW TABLES");
    let mut tables: Vec<_> = tables.lines().collect();
    tables.sort();
    assert_eq!(tables, ["_transload_subset", "customer", "purchase"]);
}
