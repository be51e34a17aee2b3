//! Circles, schemas, counters, triggers and rules in PostgreSQL.

use super::{FLEET, FLEET_ROWS, counts, extract, inject};
use crate::migrate::assert_notes;
use crate::support::{Pair, json};

fn fleet(pair: &Pair) {
    pair.both(FLEET);
    pair.source.sql(FLEET_ROWS);
    extract(&pair.sandbox, &["ship"], json!({}));
}

#[test]
fn a_role_that_only_inserts_fills_a_circle_that_cannot_be_deferred() {
    Pair::each_way(|mut pair| {
        fleet(&pair);
        let role = pair.target.create_role();
        pair.target.sql(&format!("GRANT SELECT, INSERT ON ship, captain TO {}", role.address.user));
        pair.sandbox.database("limited", &role);
        let output = inject(&pair.sandbox, json!({"ConnectionName": "limited"})).output();
        assert_eq!(output["tables"], json!({"public.captain": 2, "public.ship": 2}));
        pair.assert_copied("ship");
        pair.assert_copied("captain");
    });
}

#[test]
fn a_circle_with_a_rule_needs_a_deferrable_key() {
    let pair = Pair::create();
    fleet(&pair);
    pair.target.sql("CREATE TABLE wreck (id int);
         CREATE RULE sunk AS ON INSERT TO ship WHERE new.id = 2 DO INSTEAD INSERT INTO wreck VALUES (new.id)");
    inject(&pair.sandbox, json!({}))
        .failure()
        .assert("dFakto.SQL.QueryFailed", &["the circle of", "DEFERRABLE"]);
    pair.target.sql("ALTER TABLE ship ALTER CONSTRAINT ship_captain_id_fkey DEFERRABLE");
    assert_eq!(counts(inject(&pair.sandbox, json!({}))), [4, 0, 0]);
    pair.assert_copied("ship");
}

#[test]
fn schemas_keep_their_names_unless_told_otherwise() {
    let pair = Pair::create();
    pair.source.sql(
        "CREATE SCHEMA stock; CREATE TABLE stock.item (id int PRIMARY KEY); INSERT INTO stock.item VALUES (1);
         CREATE SCHEMA sales; CREATE TABLE sales.item (id int PRIMARY KEY, stock_id int REFERENCES stock.item);
         INSERT INTO sales.item VALUES (5, 1)",
    );
    extract(&pair.sandbox, &["sales.item"], json!({}));
    let tables = |more| inject(&pair.sandbox, more).output()["tables"].clone();
    assert_eq!(tables(json!({})), json!({"sales.item": 1, "stock.item": 1}));
    assert_eq!(
        tables(json!({"SchemaName": "a", "Schemas": {"STOCK": "b"}})),
        json!({"a.item": 1, "b.item": 1})
    );
    let failure = inject(&pair.sandbox, json!({"SchemaName": "flat"})).failure();
    failure.assert("Transload.InvalidInput", &["both go into flat.item", "TableNames"]);
    assert_eq!(
        tables(json!({"SchemaName": "flat", "TableNames": {"sales.item": "sold"}})),
        json!({"flat.item": 1, "flat.sold": 1})
    );
    let keys = "SELECT conrelid::regclass || '>' || confrelid::regclass FROM pg_constraint WHERE contype = 'f' ORDER BY 1";
    assert_eq!(pair.target.sql(keys), "a.item>b.item\nflat.sold>flat.item\nsales.item>stock.item");
    inject(&pair.sandbox, json!({"Schemas": {"stok": "b"}}))
        .failure()
        .assert("Transload.InvalidInput", &["stok", "stock"]);
}

#[test]
fn counters_rise_and_never_fall() {
    let pair = Pair::create();
    pair.both(
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n serial, twice int GENERATED ALWAYS AS (n * 2) STORED)",
    );
    pair.source.sql("INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (50, 7)");
    extract(&pair.sandbox, &["t"], json!({}));
    pair.target.sql("INSERT INTO t (n) VALUES (0); SELECT setval('t_n_seq', 1000)");
    assert_eq!(counts(inject(&pair.sandbox, json!({}))), [1, 0, 0]);
    assert_eq!(pair.target.sql("INSERT INTO t DEFAULT VALUES RETURNING *"), "51|1001|2002");
    pair.target.sql("UPDATE t SET n = 8 WHERE id = 50");
    assert_eq!(counts(inject(&pair.sandbox, json!({"OnConflict": "Update"}))), [0, 1, 0]);
    assert_eq!(pair.target.sql("SELECT * FROM t WHERE id = 50"), "50|7|14");

    inject(&pair.sandbox, json!({"SchemaName": "new"})).output();
    assert_eq!(pair.target.sql("INSERT INTO new.t DEFAULT VALUES RETURNING *"), "51|8|16");
}

#[test]
fn triggers_may_change_values_but_lose_no_row() {
    let pair = Pair::create();
    pair.both("CREATE TABLE t (id int PRIMARY KEY, name text, size int)");
    pair.source.sql("INSERT INTO t VALUES (1, 'a', 1), (2, 'B', 2)");
    extract(&pair.sandbox, &["t"], json!({}));
    let run = |body: &str, rule: &str| {
        pair.target.sql(&format!(
            "CREATE OR REPLACE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$;
             CREATE OR REPLACE TRIGGER f BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f()"
        ));
        inject(&pair.sandbox, json!({"OnConflict": rule}))
    };
    for body in ["RETURN NULL", "NEW.id = -NEW.id; RETURN NEW"] {
        run(body, "Fail")
            .failure()
            .assert("Transload.BadData", &["public.t", "2 of the rows cannot be found"]);
        assert_eq!(pair.target.sql("TABLE t"), "");
    }
    assert_notes(
        &run("NEW.name = upper(NEW.name); RETURN NEW", "Fail").output(),
        &["changed name in 1 rows"],
    );
    run("RETURN NULL", "Update")
        .failure()
        .assert("Transload.BadData", &["keep 1 rows from being updated"]);

    pair.target.sql("TRUNCATE t; CREATE TABLE part () INHERITS (t)");
    assert_eq!(counts(run("INSERT INTO part SELECT NEW.*; RETURN NULL", "Fail")), [2, 0, 0]);
    assert_eq!(pair.target.sql("SELECT count(*) FROM part"), "2");
}

#[test]
fn a_rule_gives_no_row_another_key() {
    let pair = Pair::create();
    pair.both("CREATE TABLE t (id serial PRIMARY KEY, body jsonb, amount numeric(5, 2))");
    pair.source
        .sql(r#"INSERT INTO t SELECT n, '{"b": 1, "a": []}', n FROM generate_series(11, 13) n"#);
    extract(&pair.sandbox, &["t"], json!({}));
    pair.target.sql(
        "INSERT INTO t VALUES (12, NULL, NULL); CREATE TABLE part () INHERITS (t);
         CREATE RULE away AS ON INSERT TO t WHERE new.amount > 0 DO INSTEAD INSERT INTO part VALUES (DEFAULT, new.body, new.amount)",
    );
    assert_eq!(counts(inject(&pair.sandbox, json!({"OnConflict": "Update"}))), [2, 1, 0]);
    pair.assert_copied("t");
}

#[test]
fn a_relation_is_proved_for_the_new_rows_and_never_created() {
    let pair = Pair::create();
    pair.source.sql(
        "CREATE TABLE up (id int PRIMARY KEY); CREATE TABLE down (id int PRIMARY KEY, up_id int);
         INSERT INTO up VALUES (1); INSERT INTO down VALUES (1, 1)",
    );
    let relation = json!({"TableName": "down", "Columns": ["up_id"], "ParentTableName": "up"});
    extract(&pair.sandbox, &["down"], json!({"Relations": [relation]}));
    inject(&pair.sandbox, json!({})).output();
    pair.target
        .sql("ALTER TABLE down ALTER up_id TYPE text; UPDATE down SET id = 2, up_id = 'nobody'");
    assert_eq!(counts(inject(&pair.sandbox, json!({"OnConflict": "Skip"}))), [1, 0, 1]);
}

#[test]
fn a_new_table_does_without_what_the_target_lacks() {
    let pair = Pair::create();
    pair.source.sql(
        "CREATE TYPE mood AS ENUM ('fine'); CREATE FUNCTION sane(int) RETURNS boolean IMMUTABLE RETURN $1 > 0;
         CREATE TABLE t (id int PRIMARY KEY CONSTRAINT own CHECK (sane(id)), mood mood DEFAULT 'fine', tags jsonb,
             name text COLLATE \"C\" CONSTRAINT short CHECK (length(name) < 5));
         CREATE UNIQUE INDEX by_name ON t (lower(name)); CREATE INDEX by_tags ON t USING gin (tags);
         INSERT INTO t VALUES (1, 'fine', '[1]', 'a')",
    );
    extract(&pair.sandbox, &["t"], json!({}));
    let output = inject(&pair.sandbox, json!({})).output();
    assert_notes(
        &output,
        &["check own, whose SQL", "the declared type of column mood (it is text)"],
    );
    assert_eq!(output["notes"].as_array().unwrap().len(), 2, "{output}");
    pair.assert_copied("t");
    pair.assert_copied("(SELECT indexdef FROM pg_indexes WHERE tablename = 't')");
    assert!(pair.target.try_sql("UPDATE t SET name = 'longer'").unwrap_err().contains("short"));
}

#[test]
fn an_archive_in_a_schema_of_the_target_is_injected() {
    let pair = Pair::create();
    pair.source.sql(&format!("{FLEET} {FLEET_ROWS} CREATE TABLE log AS SELECT id FROM ship"));
    let archive = json!({"Archive": {"ConnectionName": "target", "SchemaName": "kept"}});
    extract(&pair.sandbox, &["ship", "log"], archive.clone());
    assert_eq!(counts(inject(&pair.sandbox, archive.clone())), [6, 0, 0]);
    pair.target.sql("DELETE FROM log WHERE id = 1");
    assert_eq!(
        counts(inject(&pair.sandbox, super::with(archive, json!({"OnConflict": "Skip"})))),
        [1, 0, 5]
    );
    pair.assert_copied("ship");
    pair.assert_copied("log");
}
