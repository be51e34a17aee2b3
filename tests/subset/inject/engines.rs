//! What holds on every engine, and from each to the others.

use super::{counts, extract, inject};
use crate::migrate::assert_notes;
use crate::migrate::engines::{ENGINES, Engine, Stores};
use crate::support::json;

const TABLES: [&str; 4] = ["ship", "captain", "visit", "log"];

/// A NOT NULL circle, a nullable one, rows that refer to later ones, a composite key, and a table without a key.
fn harbour(engine: Engine) -> String {
    let (id, unchecked) = match engine {
        Engine::Postgres => ("serial PRIMARY KEY", "SET session_replication_role = replica"),
        Engine::MariaDb | Engine::MySql => {
            ("int AUTO_INCREMENT PRIMARY KEY", "SET foreign_key_checks = 0")
        }
        Engine::Sqlite => ("integer PRIMARY KEY", "PRAGMA defer_foreign_keys = ON"),
    };
    let keys = [
        "FOREIGN KEY (captain_id) REFERENCES captain (id)",
        "FOREIGN KEY (mate_id) REFERENCES captain (id)",
    ];
    let futile = if engine == Engine::Postgres { "ON DELETE SET NULL" } else { "" };
    let (inline, later) = match engine {
        Engine::Sqlite => (format!(", {}", keys.join(", ")), String::new()),
        _ => (String::new(), format!("ALTER TABLE ship ADD {};", keys.join(", ADD "))),
    };
    format!(
        "CREATE TABLE ship (id {id}, name varchar(20) NOT NULL UNIQUE, tons int DEFAULT 5 CHECK (tons > 0),
             captain_id int NOT NULL, mate_id int {inline});
         CREATE TABLE captain (id int PRIMARY KEY, ship_id int NOT NULL, mentor_id int,
             FOREIGN KEY (ship_id) REFERENCES ship (id), FOREIGN KEY (mentor_id) REFERENCES captain (id));
         {later}
         CREATE TABLE visit (ship_id int, day date, fee decimal(6, 2), PRIMARY KEY (ship_id, day),
             FOREIGN KEY (ship_id) REFERENCES ship (id) {futile});
         CREATE TABLE log (ship_id int, entry varchar(20), FOREIGN KEY (ship_id) REFERENCES ship (id));
         {unchecked};
         INSERT INTO ship VALUES (1, 'one', 10, 20, NULL), (7, 'seven', NULL, 10, 30);
         INSERT INTO captain VALUES (10, 1, 20), (20, 7, 30), (30, 7, 10);
         INSERT INTO visit VALUES (1, '2024-02-29', 1.25), (1, '2024-03-01', NULL), (7, '2024-02-29', 3.75);
         INSERT INTO log VALUES (1, 'calm'), (1, 'calm'), (1, ''), (NULL, NULL);"
    )
}

fn archived(engine: Engine) -> Stores {
    let stores = Stores::with_source(engine, &harbour(engine));
    assert_eq!(extract(&stores.sandbox, &["visit", "log"], json!({}))["rows"], 12);
    stores
}

fn contents(stores: &Stores, store: &str) -> [Vec<String>; 4] {
    TABLES.map(|table| stores.lines(store, table))
}

fn change(stores: &Stores, store: &str, sql: &str) {
    stores.query(store, "NonQuery", sql).output();
}

fn creates_its_tables_in_every_engine(from: Engine) {
    let mut stores = archived(from);
    let expected = contents(&stores, "source");
    for to in ENGINES {
        let store = format!("{to:?}");
        stores.add(&store, to);
        let output = inject(&stores.sandbox, json!({"ConnectionName": store})).output();
        assert_eq!((&output["rows"], output["created"].as_array().unwrap().len()), (&json!(12), 4));
        assert_eq!(contents(&stores, &store), expected, "{to:?}");
        change(&stores, &store, "INSERT INTO ship (name, captain_id) VALUES ('next', 10)");
        assert_eq!(
            stores.scalar(&store, "SELECT id * tons FROM ship WHERE name = 'next'"),
            40,
            "{to:?}"
        );
        let mut refused =
            vec!["DELETE FROM captain WHERE id = 20", "UPDATE ship SET name = 'one' WHERE id = 7"];
        refused.extend((from == to).then_some("UPDATE ship SET tons = 0"));
        for sql in refused {
            stores.query(&store, "NonQuery", sql).failure();
        }
    }
}

#[test]
fn from_postgres() {
    creates_its_tables_in_every_engine(Engine::Postgres);
}

#[test]
fn from_mariadb() {
    creates_its_tables_in_every_engine(Engine::MariaDb);
}

#[test]
fn from_mysql() {
    creates_its_tables_in_every_engine(Engine::MySql);
}

#[test]
fn from_sqlite() {
    creates_its_tables_in_every_engine(Engine::Sqlite);
}

#[test]
fn rows_that_are_there_fail_stay_or_are_updated() {
    let mut stores = archived(Engine::Postgres);
    let expected = contents(&stores, "source");
    for to in ENGINES {
        let store = format!("{to:?}");
        stores.add(&store, to);
        let run = |rule: &str| {
            inject(&stores.sandbox, json!({"ConnectionName": store, "OnConflict": rule}))
        };
        run("Fail").output();
        change(
            &stores,
            &store,
            "UPDATE ship SET name = 'ONE' WHERE id = 1; UPDATE ship SET mate_id = NULL;
             UPDATE captain SET mentor_id = NULL WHERE id = 20; DELETE FROM captain WHERE id = 30;
             DELETE FROM visit WHERE ship_id = 7; UPDATE visit SET fee = 9 WHERE fee IS NULL;
             DELETE FROM log WHERE entry = 'calm'; INSERT INTO log VALUES (1, 'calm')",
        );
        let changed = contents(&stores, &store);
        run("Fail")
            .failure()
            .assert("Transload.BadData", &["already has 2 of the archive's", "(id)", "OnConflict"]);
        assert_eq!(contents(&stores, &store), changed, "{to:?}");

        assert_eq!(counts(run("skip")), [3, 0, 9], "{to:?}");
        assert_eq!(stores.scalar(&store, "SELECT name FROM ship WHERE id = 1"), "ONE");
        change(&stores, &store, "DELETE FROM captain WHERE id = 30");
        assert_eq!(counts(run("Update")), [1, 4, 7], "{to:?}");
        assert_eq!(counts(run("Update")), [0, 0, 12], "{to:?}");
        assert_eq!(contents(&stores, &store), expected, "{to:?}");
    }
}

#[test]
fn a_dangling_relation_leaves_no_table_behind() {
    let mut stores = Stores::with_source(
        Engine::Postgres,
        &format!(
            "{} CREATE TABLE note (id int PRIMARY KEY, ship bigint); INSERT INTO note VALUES (1, 1), (2, 99)",
            harbour(Engine::Postgres)
        ),
    );
    let relation = json!({"TableName": "note", "Columns": ["ship"], "ParentTableName": "ship"});
    extract(&stores.sandbox, &["note"], json!({"Relations": [relation]}));
    for to in ENGINES {
        let store = format!("{to:?}");
        stores.add(&store, to);
        let failure = inject(&stores.sandbox, json!({"ConnectionName": store})).failure();
        failure.assert("Transload.BadData", &["1 rows of", "note find no row of", "by (ship)"]);
        let tables = match to {
            Engine::Postgres => "pg_tables WHERE schemaname = 'public'",
            Engine::MariaDb | Engine::MySql => {
                "information_schema.tables WHERE table_schema = DATABASE()"
            }
            Engine::Sqlite => "sqlite_schema WHERE name <> 'sqlite_sequence'",
        };
        assert_eq!(stores.scalar(&store, &format!("SELECT COUNT(*) FROM {tables}")), 0, "{to:?}");
    }
    let (server, schema) = (&stores.mysql[0], format!("{}_new", stores.mysql[0].address.name));
    let allowed =
        inject(&stores.sandbox, json!({"ConnectionName": "Postgres", "AllowOrphans": true}));
    assert_notes(&allowed.output(), &["1 rows of public.note find no row"]);
    inject(&stores.sandbox, json!({"ConnectionName": "MariaDb", "SchemaName": schema}))
        .failure()
        .assert("Transload.BadData", &[]);
    assert_eq!(server.sql(&format!("SHOW DATABASES LIKE '{schema}'")), "");
}

#[test]
fn mysql_proves_the_keys_that_it_did_not_check() {
    let mut stores = archived(Engine::Postgres);
    for to in [Engine::MariaDb, Engine::MySql] {
        let store = format!("{to:?}");
        stores.add(&store, to);
        let db = stores.mysql.last().unwrap();
        db.sql(&harbour(to));
        db.sql(
            "SET foreign_key_checks = 0; DELETE FROM ship; DELETE FROM captain; DELETE FROM visit; DELETE FROM log;
             CREATE TABLE class (tons int PRIMARY KEY); ALTER TABLE ship ADD FOREIGN KEY (tons) REFERENCES class (tons)",
        );
        let run =
            || inject(&stores.sandbox, json!({"ConnectionName": store, "AllowOrphans": true}));
        run().failure().assert("Transload.BadData", &["1 rows of", "class by (tons)"]);
        assert_eq!(db.sql("SELECT COUNT(*) FROM ship; INSERT INTO class VALUES (10)"), "0");
        assert_eq!(counts(run()), [12, 0, 0]);
    }
}

#[test]
fn the_drafts_of_a_killed_worker_are_removed() {
    let mut stores = archived(Engine::Postgres);
    stores.add("target", Engine::MariaDb);
    stores.mysql[0].sql(
        "CREATE TABLE _transload_draft_0_0 (id int PRIMARY KEY);
         CREATE TABLE _transload_draft_0_1 (id int, CONSTRAINT log_ship_id_fkey FOREIGN KEY (id) REFERENCES _transload_draft_0_0 (id))",
    );
    inject(&stores.sandbox, json!({})).output();
    assert_eq!(stores.mysql[0].sql("SHOW TABLES LIKE '%draft%'"), "");
    assert!(stores.mysql[0].sql("SHOW CREATE TABLE log").contains("`log_ship_id_fkey`"));
}

#[test]
fn keys_that_the_target_takes_for_one_are_not_skipped() {
    let mut stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE code (id text PRIMARY KEY); INSERT INTO code VALUES ('a'), ('A')",
    );
    extract(&stores.sandbox, &["code"], json!({}));
    stores.add("target", Engine::MySql);
    stores.mysql[0].sql("CREATE TABLE code (id varchar(5) COLLATE utf8mb4_general_ci PRIMARY KEY); INSERT INTO code VALUES ('a')");
    inject(&stores.sandbox, json!({"OnConflict": "Skip"}))
        .failure()
        .assert("Transload.BadData", &["takes for one"]);
}
