//! What a driver's catalog would leave out of a table, and what `Migrate` carries.

use super::*;
use crate::engines::Bench;

const BAD_DATA: &str = "Transload.BadData";
const QUERY_FAILED: &str = "dFakto.SQL.QueryFailed";

/// Migrates the engine's tables into a store.
fn migrate(bench: &Bench, to: &str) -> Outcome {
    let input =
        json!({"Source": {"ConnectionName": "engine"}, "Destination": {"ConnectionName": to}});
    bench.sandbox.call("Migrate", &input)
}

/// Migrates into another database of the engine. Gives the notes, and that database.
fn migrate_within(bench: &mut Bench, engine: TestEngine) -> (String, Bench) {
    bench.sandbox.store("copy", "odbc", &[("Config__ConnectionString", &engine.connection_string)]);
    (migrate(bench, "copy").output()["notes"].to_string(), Bench::new(engine))
}

#[test]
fn migrate_carries_indexes_checks_counters_and_generated_columns() {
    let mysql = || my(MyServer::MySql);
    for (engine, counter) in [
        (postgresql as fn() -> TestEngine, "serial PRIMARY KEY"),
        (mariadb, "int AUTO_INCREMENT PRIMARY KEY"),
        (mysql, "int AUTO_INCREMENT PRIMARY KEY"),
        (sqlite, "INTEGER PRIMARY KEY AUTOINCREMENT"),
    ] {
        let mut bench = Bench::new(engine());
        bench.sql(&format!(
            "CREATE TABLE a (id {counter}, code varchar(9), n int, twice int GENERATED ALWAYS AS (n * 2) STORED,
                             CONSTRAINT known CHECK (code <> 'bad'), CONSTRAINT a_code UNIQUE (code));
             CREATE INDEX by_n ON a (n, code);
             CREATE TABLE b (code varchar(9), FOREIGN KEY (code) REFERENCES a (code) ON DELETE CASCADE);
             INSERT INTO a (code, n) VALUES ('x', 1), ('y', 2), ('z', 3); DELETE FROM a WHERE n = 3; INSERT INTO b VALUES ('x')"
        ));

        let notes = migrate(&bench, "reference").output()["notes"].to_string();
        assert!(
            notes.contains("check known") && notes.contains("computes column twice"),
            "{notes}"
        );
        assert_eq!(
            bench.reference.sql(
                "INSERT INTO a (code) VALUES ('w'); DELETE FROM a WHERE code = 'x'; SELECT id, twice FROM a ORDER BY 1;
                 SELECT count(*) FROM b; SELECT indexdef FROM pg_indexes WHERE indexname = 'by_n'"
            ),
            "2|4\n4|NULL\n0\nCREATE INDEX by_n ON public.a USING btree (n, code)"
        );

        let (notes, copy) = migrate_within(&mut bench, engine());
        assert_eq!(notes, "[]");
        assert_eq!(
            copy.sql("INSERT INTO a (code, n) VALUES ('w', 5); SELECT id, twice FROM a ORDER BY 1"),
            "1|2 2|4 4|10"
        );
        for code in ["bad", "x"] {
            let refusal = copy
                .script(&format!("INSERT INTO a (code) VALUES ('{code}')"), json!({}))
                .failure();
            assert!(
                refusal.cause.contains(if code == "x" { "code" } else { "known" }),
                "{refusal:?}"
            );
        }
    }
}

#[test]
fn mariadb_gives_its_invisible_columns_and_names_what_is_left() {
    let bench = Bench::new(mariadb());
    bench.sql(
        "CREATE TABLE a (id int, secret int INVISIBLE, mood enum('ok', 'great'), note text, KEY start (note(5)));
         INSERT INTO a (id, secret, mood) VALUES (1, 7, 'ok'); CREATE SEQUENCE s",
    );
    let output = migrate(&bench, "reference").output();
    assert_eq!(bench.reference.sql("TABLE a"), "1|7|ok|NULL");
    assert_eq!(output["tables"].as_array().unwrap().len(), 1);
    assert!(output["notes"].to_string().contains("not carried: index start"), "{output}");
}

#[test]
fn mariadb_cuts_no_quotient_and_no_blanks() {
    let bench = Bench::new(mariadb());
    bench
        .script("SELECT 5000000 DIV 0.001", json!({}))
        .failure()
        .assert(QUERY_FAILED, &["could arrive cut"]);
    bench
        .script("SET STATEMENT sql_mode = '' FOR SELECT 1", json!({}))
        .failure()
        .assert(QUERY_FAILED, &["Use SET"]);
    assert_eq!(bench.sql("CREATE TABLE $t (note tinytext); SELECT 7 DIV 2"), "3");
    bench
        .load("SELECT 'a' || repeat(' ', 300) AS note", json!({}))
        .failure()
        .assert(BAD_DATA, &["longer than"]);
}

#[test]
fn postgresql_gives_each_row_of_each_table_once() {
    let mut bench = Bench::new(postgresql());
    bench.sql(
        "CREATE TABLE whole (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT;
         INSERT INTO whole VALUES (1); CREATE INDEX odd ON whole ((id % 2));
         CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE sqlite_a (m mood, n int CHECK (n > 0), g int GENERATED ALWAYS AS (n) STORED);
         INSERT INTO sqlite_a VALUES ('ok', 1);
         CREATE TABLE kinds AS SELECT '{1,NULL}'::int[] AS a, '10.0.0.1'::inet AS i, 1234.5::money AS m, '1 day'::interval AS v",
    );
    let (notes, copy) = migrate_within(&mut bench, postgresql());
    assert!(notes.contains("check sqlite_a_n_check") && !notes.contains("odd"), "{notes}");
    assert_eq!(
        copy.sql(
            "SELECT *, to_regclass('part') AS p, to_regclass('odd') AS o FROM whole, sqlite_a"
        ),
        "1|ok|1|1|null|odd"
    );
    migrate(&bench, "reference").output();
    assert_eq!(bench.reference.sql("SELECT a[1], i, m, v FROM kinds"), "1|10.0.0.1|1234.50|1 day");

    bench.sql("CREATE TABLE heir () INHERITS (kinds)");
    let input = json!({"Source": {"ConnectionName": "engine"}, "Destination": {"ConnectionName": "reference", "SchemaName": "again"}});
    bench.sandbox.call("Migrate", &input).failure().assert(QUERY_FAILED, &["would arrive twice"]);
}

#[test]
fn postgresql_refuses_text_that_it_would_cut() {
    let bench = Bench::new(postgresql());
    bench.sql("CREATE DOMAIN short AS name; CREATE TABLE $t (n short, c \"char\", a varchar(2)[])");
    for query in ["SELECT repeat('x', 70) AS n", "SELECT 'abc' AS c"] {
        bench.load(query, json!({})).failure().assert(BAD_DATA, &[]);
    }
    bench.load("SELECT 'x' AS n, 'y' AS c, '{ab}' AS a", json!({})).output();
    assert_eq!(bench.rows(), "x|y|{ab}");
}

#[test]
fn a_numeric_without_limits_keeps_its_digits() {
    let bench = Bench::new(postgresql());
    bench.sql("CREATE TABLE $t (n numeric)");
    bench.load("SELECT 0.123456789 AS n", json!({})).output();
    bench.fetch(bench.query("SELECT n FROM $t"), "back", json!({"CreateTable": true})).output();
    assert_eq!(bench.reference.sql("TABLE back"), "0.123456789");
}
