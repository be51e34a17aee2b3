//! What drivers would lose or change, and the flavour for unknown databases.

use super::*;
use crate::engines::{Bench, unseen};

const BAD_DATA: &str = "Transload.BadData";
const QUERY_FAILED: &str = "dFakto.SQL.QueryFailed";

/// PostgreSQL as a database of which nothing is known, so that text travels as UTF-16.
fn standard(attributes: &str) -> Bench {
    let mut engine = postgresql();
    engine.connection_string +=
        &format!(";Flavour=standard;ConnSettings=SET client_encoding TO 'UTF8';{attributes}");
    Bench::new(engine)
}

#[test]
fn long_values_among_short_ones_arrive_whole() {
    for engine in [postgresql(), mariadb(), sqlite()] {
        let bench = Bench::new(engine);
        bench.reference.sql(
            "CREATE TABLE original AS SELECT id, repeat('é🦀a', n) AS text, decode(repeat('00ff27', n), 'hex') AS bytes
             FROM generate_series(1, 600) id, LATERAL (SELECT CASE id % 250 WHEN 0 THEN 300000 WHEN 1 THEN NULL ELSE id - 2 END n) x;
             CREATE TABLE back (LIKE original)",
        );
        bench.load("TABLE original", json!({"CreateTable": true})).output();
        bench.fetch(bench.query("SELECT * FROM $t"), "back", json!({})).output();
        assert_eq!(bench.reference.checksum("back"), bench.reference.checksum("original"));
    }
}

#[test]
fn doubles_keep_every_bit() {
    for engine in [postgresql(), mariadb(), sqlite()] {
        let bench = Bench::new(engine);
        bench.reference.sql(
            "SELECT setseed(0.5); CREATE TABLE original AS SELECT (random() - 0.5) * 10::float8 ^ (n / 5) AS v FROM generate_series(-1500, 1500) n;
             CREATE TABLE back (LIKE original)",
        );
        bench.load("TABLE original", json!({"CreateTable": true})).output();
        bench.fetch(bench.query("SELECT v + 0 AS v FROM $t"), "back", json!({})).output();
        assert_eq!(bench.reference.checksum("back"), bench.reference.checksum("original"));
    }
}

#[test]
fn a_failure_amid_the_rows_is_not_their_end() {
    for (engine, fails_at_the_end) in [
        (postgresql(), "1 / (9000 - id) >= 0"),
        (postgresql(), "id < 9000 OR pg_terminate_backend(pg_backend_pid())"),
        (mariadb(), "(SELECT 1 FROM $t x WHERE x.id IN (t.id, t.id - 8999)) = 1"),
        (sqlite(), "abs(-9223372036854775807 - (id = 9000)) > 0"),
    ] {
        let bench = Bench::new(engine);
        bench
            .load(
                "SELECT generate_series(1, 9000) AS id",
                json!({"CreateTable": true, "MergeKeys": ["id"]}),
            )
            .output();
        let source = bench.query(&format!("SELECT id FROM $t t WHERE {fails_at_the_end}"));
        let outcome = bench.fetch(source, "back", json!({"CreateTable": true}));
        assert!(
            outcome.failure().cause.contains("SQLSTATE") && !outcome.stderr.contains("panicked"),
            "{outcome:?}"
        );
    }
}

#[test]
fn migrate_carries_rows_and_keys_both_ways() {
    for engine in [postgresql(), mariadb(), sqlite()] {
        let bench = Bench::new(engine);
        bench.reference.sql(
            "CREATE TABLE a (id serial PRIMARY KEY, name varchar(9) DEFAULT 'x'); INSERT INTO a VALUES (1, 'é');
             CREATE TABLE b (a int REFERENCES a ON DELETE CASCADE, n numeric(5,2)); INSERT INTO b VALUES (1, 1.5)",
        );
        let (engine, reference) =
            (json!({"ConnectionName": "engine"}), json!({"ConnectionName": "reference"}));
        bench
            .sandbox
            .call("Migrate", &json!({"Source": reference, "Destination": engine}))
            .output();
        let back = json!({"ConnectionName": "reference", "SchemaName": "back"});
        bench.sandbox.call("Migrate", &json!({"Source": engine, "Destination": back})).output();
        assert_eq!(
            bench.reference.sql("TABLE back.b; INSERT INTO back.a DEFAULT VALUES; DELETE FROM back.a WHERE id = 1; TABLE back.a; TABLE back.b"),
            "1|1.50\n2|x"
        );
    }
}

#[test]
fn postgresql_keeps_its_types_and_moves_its_counters() {
    let bench = Bench::new(postgresql());
    let query = "SELECT '0044-03-15 BC'::date AS d, '2024-01-01 00:00+02'::timestamptz AS at, 1.0 / 3 AS n, \
                 repeat('x', 300)::varchar AS v, B'1' AS b, 4000000000::oid AS o";
    bench.fetch(bench.query(query), "back", json!({"CreateTable": true})).output();
    assert_eq!(
        bench.reference.sql("SELECT d, at, n, length(v), b, o FROM back"),
        "0044-03-15 BC|2023-12-31 22:00:00+00|0.33333333333333333333|300|1|4000000000"
    );

    bench.sql(
        "CREATE TABLE $t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, d date)",
    );
    bench.load_values("(41, 'hunter2')", json!({})).output();
    assert_eq!(bench.sql("INSERT INTO $t DEFAULT VALUES RETURNING id"), "42");
    bench
        .script("DELETE FROM $t RETURNING d", json!({}))
        .failure()
        .assert(QUERY_FAILED, &["Cast it to text"]);
    let refusal = bench.load_values("(NULL, 'hunter2')", json!({})).failure();
    refusal.assert(BAD_DATA, &["SQLSTATE 23502"]);
    assert!(!refusal.cause.contains("hunter2"), "{refusal:?}");
}

#[test]
fn mariadb_refuses_what_it_would_change_or_could_not_undo() {
    let bench = Bench::new(mariadb());
    bench.sql("CREATE TABLE $t (u bigint unsigned, i int unsigned, d date); CREATE TABLE $u (id int) ENGINE=MyISAM");
    bench.sql("INSERT INTO $t VALUES (18446744073709551615, 4294967295, '2024-01-02')");
    assert_eq!(bench.rows(), "18446744073709551615|4294967295|2024-01-02");
    bench.load("SELECT -1 AS i", json!({})).failure().assert(BAD_DATA, &["Out of range"]);
    bench.sql("INSERT INTO $t (d) VALUES ('2020-07-00')");
    bench
        .fetch(bench.table("t", json!({})), "back", json!({"CreateTable": true}))
        .failure()
        .assert(BAD_DATA, &["row 2, column d"]);
    let outcome = bench.copy(Bench::of_reference("SELECT 1 AS id"), bench.table("u", json!({})));
    outcome.failure().assert("Transload.InvalidInput", &["cannot undo"]);
    let [from, to] = ["engine", "reference"].map(|name| json!({"ConnectionName": name}));
    let outcome = bench.sandbox.call("Migrate", &json!({"Source": from, "Destination": to}));
    outcome.failure().assert(QUERY_FAILED, &["stored by MyISAM"]);
}

/// The driver sends MySQL an array row by row, and goes on after one that fails.
#[test]
fn a_row_that_a_driver_leaves_out_fails_the_load() {
    let bench = Bench::new(my(MyServer::MySql));
    bench.sql("CREATE TABLE $t (id int PRIMARY KEY, name varchar(20))");
    let rows = "(1, 'a'), (1, 'b'), (2, 'c')";
    bench.load_values(rows, json!({})).failure().assert(BAD_DATA, &[]);
    assert_eq!(bench.rows(), "");
    bench.load_values(rows, json!({"Rejects": {"FileToken": "file://files/bad.jsonl"}})).output();
    assert_eq!(bench.rows(), "1|a 2|c");
}

#[test]
fn sql_reaches_no_file_of_the_worker() {
    let bench = Bench::new(sqlite());
    let other = bench.sandbox.path("other.db").display().to_string();
    for sql in [
        format!("ATTACH '{other}' AS o"),
        format!("VACUUM INTO '{other}'"),
        format!("SELECT \"load_extension\"('{other}')"),
    ] {
        bench.script(&sql, json!({})).failure().assert(QUERY_FAILED, &["cannot reach the files"]);
    }
    let bench = Bench::new(mariadb());
    let outcome =
        bench.script(&format!("LOAD DATA LOCAL INFILE '{other}' INTO TABLE $t"), json!({}));
    outcome.failure().assert(QUERY_FAILED, &["cannot reach the files"]);
}

#[test]
fn an_unknown_database_is_read_appended_to_and_replaced() {
    let bench = standard("Unchecked Loads=true");
    bench.sql("CREATE TABLE $t (id integer PRIMARY KEY, name varchar(20), note text DEFAULT 'é')");
    bench.load_values("(1, 'é 🦀'), (2, ''), (3, NULL)", json!({})).output();
    bench
        .load_values("(4, 'd'), (4, 'e')", json!({"TruncateFirst": true}))
        .failure()
        .assert(BAD_DATA, &[]);
    bench
        .script("DELETE FROM $t;\nSELECT * FROM $v", json!({}))
        .failure()
        .assert(QUERY_FAILED, &["line 2"]);
    assert_eq!(bench.rows(), "1|é 🦀|é 2||é 3|null|é");
    bench.load_values("(5, '密')", json!({"TruncateFirst": true})).output();
    bench
        .fetch(bench.query("SELECT id, name FROM $t"), "back", json!({"CreateTable": true}))
        .output();
    assert_eq!(bench.reference.sql("TABLE back"), "5|密");

    for keys in [
        json!({"MergeKeys": ["id"]}),
        json!({"LoadId": "a"}),
        json!({"CreateTable": true, "TableName": "new"}),
    ] {
        bench
            .load_values("(6, 'f')", keys)
            .failure()
            .assert(QUERY_FAILED, &["known only by standard SQL"]);
    }
    bench
        .copy(bench.table("t", json!({})), bench.table("t", json!({})))
        .failure()
        .assert("Transload.InvalidInput", &["temporary table"]);
    assert_eq!(bench.rows(), "5|密|é");
}

#[test]
fn a_value_longer_than_its_driver_says_is_an_error() {
    let bench = standard("MaxVarcharSize=10");
    let source = bench.query("SELECT repeat('x', 300)::varchar AS v");
    bench
        .fetch(source, "back", json!({"CreateTable": true}))
        .failure()
        .assert(BAD_DATA, &["column v", "longer than"]);
}

#[test]
fn a_migration_drops_a_table_with_rows_only_where_a_failure_would_keep_them() {
    let benches = [postgresql(), mariadb(), sqlite()].map(|engine| (Bench::new(engine), true));
    for (bench, can_drop) in benches.into_iter().chain([(standard("Unchecked Loads=true"), false)])
    {
        bench.reference.sql("CREATE TABLE a AS SELECT 2 AS n");
        bench.sql("CREATE TABLE a (n int); INSERT INTO a VALUES (1)");
        let [from, to] = ["reference", "engine"].map(|store| json!({"ConnectionName": store}));
        let input = json!({"Source": from, "Destination": to, "IfExists": "Drop"});
        let outcome = bench.sandbox.call("Migrate", &input);
        match can_drop {
            true => drop(outcome.output()),
            false => outcome.failure().assert("Transload.InvalidInput", &["cannot undo a drop"]),
        }
        assert_eq!(bench.sql("SELECT n FROM a"), if can_drop { "2" } else { "1" });
    }
}

#[test]
fn an_unknown_database_is_not_loaded_unless_the_user_vouches_for_it() {
    let bench = standard("");
    bench.sql("CREATE TABLE $t (id integer, name varchar(20)); INSERT INTO $t VALUES (1, 'a')");
    for keys in [json!({}), json!({"TruncateFirst": true})] {
        bench.load_values("(2, 'b')", keys).failure().assert(QUERY_FAILED, &["Unchecked Loads"]);
    }
    assert_eq!(bench.rows(), "1|a");
}

#[test]
fn incremental_notices_a_refilled_table_and_a_changed_view() {
    for engine in [postgresql(), mariadb(), sqlite()] {
        let bench = Bench::new(engine);
        unseen::a_refilled_table_is_loaded_anew(&bench, "engine", "DELETE FROM");
        unseen::a_changed_view_is_read_anew(&bench);
    }
}
