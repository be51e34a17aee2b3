//! Rows on their way in, where the server would rather change or skip them than refuse.

use super::*;
use crate::engines::Bench;
use crate::engines::cases::once;

/// A column, a value in PostgreSQL's SQL that it cannot keep, and words of the reason.
const REFUSED: &[(&str, &str, &str)] = &[
    ("tinyint", "200", "Out of range"),
    ("int unsigned", "-1", "Out of range"),
    ("int NOT NULL DEFAULT 1", "NULL::int", "olumn"),
    ("int AUTO_INCREMENT UNIQUE", "NULL::int", "cannot be NULL"),
    ("int, CONSTRAINT positive CHECK (v > 0)", "-1", "positive"),
    ("decimal(8,3)", "'NaN'::numeric", "NaN"),
    ("decimal(65,30)", "1e-31", "truncated"),
    ("double", "'-Infinity'::float8", "infinity"),
    ("float(7,2)", "1.005", "round"),
    ("bit(2)", "B'101'", "bits"),
    ("year", "24", "1901"),
    ("date", "date 'infinity'", "years 1 to 9999"),
    ("datetime", "timestamp '0044-03-15 BC'", "years 1 to 9999"),
    ("timestamp NULL", "timestamptz '1960-01-01Z'", "olumn"),
    ("timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP", "NULL::timestamptz", "cannot be NULL"),
    ("enum('a','b')", "'2'", "ENUM"),
    ("enum('a','b')", "'A'", "ENUM"),
    ("set('a','b')", "'3'", "SET"),
    ("text CHARACTER SET latin1", "'private 😀'", "Incorrect string value"),
    ("tinytext", "'private' || repeat(' ', 300)", "olumn"),
    ("binary(3)", r"'\xff'::bytea", "length"),
    ("varbinary(1)", r"'\xffff'::bytea", "olumn"),
    ("geometry", r"'\xff'::bytea", "geometry"),
];

#[test]
fn a_value_that_the_server_would_change_is_refused() {
    Sides::on_each_path(|sides| {
        let tables = REFUSED
            .iter()
            .enumerate()
            .map(|(table, (column, ..))| format!("CREATE TABLE t{table} (v {column});"));
        sides.my.sql(&tables.collect::<String>());
        for (table, (column, value, words)) in REFUSED.iter().enumerate() {
            println!("{value} into {column}");
            let failure = sides
                .copy(&format!("pg SELECT {value} AS v"), &format!("my t{table}"), json!({}))
                .failure();
            failure.assert("Transload.BadData", &[words]);
            assert!(!failure.cause.contains("private"), "{failure:?}");
        }
        let rows = (0..REFUSED.len()).map(|table| format!("SELECT 1 FROM t{table};"));
        assert_eq!(sides.my.sql(&rows.collect::<String>()), "");
    });
}

#[test]
fn a_duplicate_or_an_orphan_is_never_skipped() {
    Sides::on_each_path(|sides| {
        sides.my.sql(
            "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
             CREATE TABLE t (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id)); INSERT INTO t VALUES (9, 1)",
        );
        let rows = |values| format!("pg SELECT * FROM (VALUES {values}) v(id, p)");
        for (values, words) in [("(1, 1), (1, 1)", "Duplicate"), ("(1, 1), (2, 2)", "foreign key")]
        {
            sides
                .copy(&rows(values), "my t", replace())
                .failure()
                .assert("Transload.BadData", &[words]);
        }
        let output =
            sides.copy(&rows("(1, 1), (1, 1), (2, 2), (3, 1)"), "my t", with_rejects()).output();
        assert_eq!(
            (&output["rejected"], &*sides.my.sql("SELECT id FROM t ORDER BY 1")),
            (&json!(2), "1\n3\n9")
        );
    });
}

#[test]
fn counters_take_zero_and_move_on_and_computed_columns_are_left() {
    Sides::on_each_path(|sides| {
        sides.my.sql(
            "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, g int AS (7) STORED, n int);
             CREATE TABLE u (v text) CHARACTER SET utf8mb4",
        );
        sides.copy("pg SELECT unnest(ARRAY[0, 41]) AS id", "my t", json!({})).output();
        sides.script("my", "INSERT INTO t (id) VALUES (0)").output();
        assert_eq!(sides.my.sql("SELECT id, g FROM t ORDER BY 1"), "0|7\n41|7\n42|7");
        let merged =
            sides.copy("pg SELECT NULL::int AS id, 1 AS n", "my t", json!({"MergeKeys": ["n"]}));
        merged.failure().assert("Transload.BadData", &["'id'"]);

        sides
            .copy(
                r"pg SELECT unnest(ARRAY[U&'\FEFFa', '', NULL, 'NULL', '\N', ' ', E'\n', '']) AS v",
                "my u",
                json!({}),
            )
            .output();
        assert_eq!(
            sides.my.sql("SELECT CONCAT('x', HEX(v)) FROM u").replace('\n', " "),
            "xEFBBBF61 x NULL x4E554C4C x5C4E x20 x0A x"
        );
    });
}

#[test]
fn json_keeps_its_numbers_or_is_refused() {
    Sides::on_each_server(|sides| {
        let outcome =
            sides.copy("pg SELECT '[0.12345678901234567890123]'::jsonb AS v", "my t", create());
        if sides.is_mariadb() {
            outcome.output();
            assert_eq!(sides.my.sql("SELECT v FROM t"), "[0.12345678901234567890123]");
        } else {
            outcome.failure().assert("Transload.BadData", &["column v", "round a number"]);
        }
    });
}

#[test]
fn a_table_that_cannot_roll_back_is_read_but_not_loaded() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (id int) ENGINE=MyISAM; INSERT INTO t VALUES (9); CREATE VIEW v AS SELECT * FROM t");
        for (table, words) in [("my t", "ENGINE=InnoDB"), ("my v", "is a view")] {
            sides
                .copy("pg SELECT 1 AS id", table, replace())
                .failure()
                .assert("Transload.InvalidInput", &[words]);
        }
        sides.copy("my v", "pg t", create()).output();
        assert_eq!(sides.pg.sql("TABLE t"), "9");
    });
}

#[test]
fn rows_that_refer_to_each_other_can_be_replaced() {
    Sides::on_each_server(|sides| {
        sides.my.sql(
            "CREATE TABLE t (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES t (id));
             INSERT INTO t VALUES (1, NULL), (2, 1)",
        );
        sides.copy("pg SELECT 3 AS id, 3 AS boss", "my t", replace()).output();
        assert_eq!(sides.my.sql("SELECT * FROM t"), "3|3");
    });
}

#[test]
fn appends_run_together_and_a_replace_waits_for_them() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (id int PRIMARY KEY)");
        let holder = Holder::start(&sides.my, "BEGIN; INSERT INTO t VALUES (1)");
        let load = |id, keys| sides.copy(&format!("pg SELECT {id} AS id"), "my t", keys);
        load(1, json!({"Timeout": 1}))
            .failure()
            .assert("dFakto.SQL.QueryFailed", &["raise Timeout"]);

        let mut held = sides
            .sandbox
            .start_call("SQLBulkInsert", &Sides::input("pg SELECT 1 AS id", "my t", json!({})));
        wait_until("the first append", || sides.running("LOAD DATA") == "1");
        load(2, json!({})).output();
        load(3, json!({"TruncateFirst": true, "Timeout": 1}))
            .failure()
            .assert("dFakto.SQL.QueryFailed", &["another load"]);
        holder.end("ROLLBACK");
        held.wait().output();
        assert_eq!(sides.my.sql("SELECT * FROM t"), "1\n2");
    });
}

#[test]
fn few_rights_or_no_database_are_enough() {
    Sides::on_each_server(|mut sides| {
        sides.my.sql("CREATE TABLE t (id int PRIMARY KEY)");
        let name = sides.my.address.name.clone();
        sides.add_store("writer", &sides.my.user("INSERT ON t").connection_string());
        sides.add_store("bare", &(sides.my.address.connection_string() + ";Database="));
        sides.copy("pg SELECT 1 AS id", "writer t", json!({})).output();
        sides
            .copy("pg SELECT 2 AS id", "bare t", json!({}))
            .failure()
            .assert("Transload.InvalidInput", &["SchemaName"]);
        let keys =
            json!({"SchemaName": name.to_uppercase(), "MergeKeys": ["id"], "DeleteMissing": true});
        assert_eq!(sides.copy("pg SELECT 2 AS id", "bare T", keys).output()["deleted"], 1);
    });
}

#[test]
fn a_role_without_receipts_fails_its_retry_and_does_not_load_twice() {
    let db = MyDb::create(MyServer::MariaDb);
    let login = db.user("INSERT ON *").connection_string();
    let mut bench =
        Bench::new(TestEngine { owner: Some(Box::new(())), ..TestEngine::new("mysql", login, "") });
    let table = bench.name("t");
    db.sql(&format!("CREATE TABLE {table} (id int)"));
    let failure = once::strike(&mut bench, "SendTaskSuccess", false).unwrap_err();
    assert!(failure.cause.contains("it cannot be known"), "{failure:?}");
    assert_eq!(db.sql(&format!("SELECT COUNT(*) FROM {table}")), "3");
}

#[test]
fn no_delete_cascades_into_a_table_that_the_user_cannot_see() {
    for server in SERVERS {
        let mut sides = Sides::of(MyDb::create(server), "");
        let (other, own) = (MyDb::beside(&sides.my.address), sides.my.address.name.clone());
        sides.my.sql(
            "CREATE TABLE `größe-1` (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES `größe-1` (id) ON DELETE CASCADE);
             CREATE TABLE `sicht-bär` (p int, FOREIGN KEY (p) REFERENCES `größe-1` (id) ON DELETE CASCADE);
             CREATE TABLE strict (p int, FOREIGN KEY (p) REFERENCES `größe-1` (id))",
        );
        let user = sides.my.user(&format!("ALL ON {own}.*"));
        sides.add_store("loader", &user.connection_string());
        let load = |keys: &Value| {
            sides.copy("pg SELECT 2 AS id, NULL::int AS boss", "loader größe-1", keys.clone())
        };
        let modes = [replace(), json!({"MergeKeys": ["id"], "DeleteMissing": true})];
        for right in ["USAGE", "PROCESS"] {
            sides.my.sql(&format!("GRANT {right} ON *.* TO {}", user.user));
            for action in ["CASCADE", "SET NULL"] {
                sides.my.sql("INSERT INTO `größe-1` VALUES (1, NULL)");
                other.sql(&format!(
                    "CREATE TABLE hidden (p int, FOREIGN KEY (p) REFERENCES {own}.`größe-1` (id) ON DELETE {action});
                     INSERT INTO hidden VALUES (1)"
                ));
                for keys in &modes {
                    let cause = load(keys).failure().cause;
                    let advice = match (sides.is_mariadb(), right) {
                        (true, "USAGE") => "Grant the user PROCESS",
                        _ => ".hidden, through the ON DELETE action",
                    };
                    assert!(cause.contains(advice), "{cause}");
                }
                assert_eq!(other.sql("SELECT p FROM hidden; DROP TABLE hidden"), "1");
                assert_eq!(load(&replace()).output()["rows"], 1);
            }
        }
    }
}
