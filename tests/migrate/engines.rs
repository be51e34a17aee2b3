//! From one engine to another. Each is reached through its store, so that one test serves all.

use std::collections::HashMap;
use std::fs;

use serde_json::Value;

use super::{assert_notes, input, statuses};
use crate::support::{Cluster, Db, MyDb, MyServer, Outcome, Sandbox, json, sample_data};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Engine {
    Postgres,
    MariaDb,
    MySql,
    Sqlite,
}

pub(crate) const ENGINES: [Engine; 4] =
    [Engine::Postgres, Engine::MariaDb, Engine::MySql, Engine::Sqlite];

/// A sandbox with an empty database behind each of its stores.
pub(crate) struct Stores {
    pub(crate) sandbox: Sandbox,
    pub(crate) postgres: Vec<Db>,
    pub(crate) mysql: Vec<MyDb>,
}

impl Stores {
    fn create() -> Self {
        Self { sandbox: Sandbox::create(), postgres: Vec::new(), mysql: Vec::new() }
    }

    pub(crate) fn add(&mut self, name: &str, engine: Engine) {
        let (kind, text) = match engine {
            Engine::Postgres => {
                let db = Db::create(Cluster::New);
                let text = db.address.connection_string();
                self.postgres.push(db);
                ("postgresql", text)
            }
            Engine::MariaDb | Engine::MySql => {
                let is_mariadb = engine == Engine::MariaDb;
                let db = MyDb::create(if is_mariadb { MyServer::MariaDb } else { MyServer::MySql });
                let text = db.address.connection_string();
                self.mysql.push(db);
                ("mysql", text)
            }
            Engine::Sqlite => ("sqlite", format!("Data Source={name}.db")),
        };
        self.sandbox.store(name, kind, &[("Config__ConnectionString", &text)]);
    }

    /// Adds the store `source`, with what a script makes.
    pub(crate) fn with_source(engine: Engine, script: &str) -> Self {
        let mut stores = Self::create();
        stores.add("source", engine);
        match engine {
            Engine::Postgres => drop(stores.postgres[0].sql(script)),
            Engine::MariaDb | Engine::MySql => drop(stores.mysql[0].sql(script)),
            Engine::Sqlite => {
                fs::write(stores.sandbox.path("source.db"), "").unwrap();
                stores.query("source", "NonQuery", script).output();
            }
        }
        stores
    }

    pub(crate) fn query(&self, store: &str, kind: &str, sql: &str) -> Outcome {
        self.sandbox.call("SQLQuery", &json!({"ConnectionName": store, "Type": kind, "Query": sql}))
    }

    #[track_caller]
    pub(crate) fn scalar(&self, store: &str, sql: &str) -> Value {
        self.query(store, "Scalar", sql).output()["scalar"].clone()
    }

    #[track_caller]
    pub(crate) fn migrate(&self, to: &str, if_exists: &str) -> Value {
        self.try_migrate(to, if_exists).output()
    }

    pub(crate) fn try_migrate(&self, to: &str, if_exists: &str) -> Outcome {
        let more = json!({"Destination": {"ConnectionName": to}, "IfExists": if_exists});
        self.sandbox.call("Migrate", &input(more))
    }

    /// A table's rows as sorted lines of CSV, which owe nothing to a migration's own checksums.
    pub(crate) fn lines(&self, store: &str, table: &str) -> Vec<String> {
        let source = json!({"ConnectionName": store, "TableName": table});
        let destination = json!({"FileToken": format!("file://files/{store}-{table}.csv")});
        self.sandbox
            .call("SQLExport", &json!({"Source": source, "Destination": destination}))
            .output();
        let text =
            fs::read_to_string(self.sandbox.path(&format!("files/{store}-{table}.csv"))).unwrap();
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }
}

fn chinook_to_the_others(from: Engine, file: &str, start: &str) {
    let Some(folder) = sample_data("chinook") else { return };
    let script = fs::read_to_string(folder.join(file)).unwrap();
    // What comes before makes a database of its own.
    let mut stores = Stores::with_source(from, script.split_once(start).unwrap().1);
    let mut originals = HashMap::new();
    for to in ENGINES.into_iter().filter(|to| *to != from) {
        let name = format!("{to:?}");
        stores.add(&name, to);
        let output = stores.migrate(&name, "Fail");
        assert_eq!(output["rows"], 15_607, "{output}");
        assert_eq!(statuses(&output), ["Created"; 11]);
        assert!(!output["notes"].to_string().contains("not carried"), "{output}");
        for table in output["tables"].as_array().unwrap() {
            let table = table["table"].as_str().unwrap().rsplit('.').next().unwrap();
            let original =
                originals.entry(table.to_owned()).or_insert_with(|| stores.lines("source", table));
            assert!(stores.lines(&name, table) == *original, "{table} in {name}");
        }
        let [artist, id] = match (from, to) {
            (Engine::Postgres, _) => ["artist", "artist_id"],
            (_, Engine::Postgres) => [r#""Artist""#, r#""ArtistId""#],
            _ => ["Artist", "ArtistId"],
        };
        for (sql, words) in [
            (format!("DELETE FROM {artist} WHERE {id} = 1"), ["foreign key"; 2]),
            (format!("INSERT INTO {artist} ({id}) VALUES (1)"), ["duplicate", "unique"]),
        ] {
            let cause = stores.query(&name, "NonQuery", &sql).failure().cause.to_lowercase();
            assert!(words.iter().any(|word| cause.contains(word)), "{cause}");
        }
    }
}

#[test]
fn chinook_from_postgresql() {
    chinook_to_the_others(Engine::Postgres, "Chinook_PostgreSql.sql", r"\c chinook;");
}

#[test]
fn chinook_from_mariadb() {
    chinook_to_the_others(Engine::MariaDb, "Chinook_MySql.sql", "USE `Chinook`;");
}

#[test]
fn chinook_from_mysql() {
    chinook_to_the_others(Engine::MySql, "Chinook_MySql.sql", "USE `Chinook`;");
}

#[test]
fn chinook_from_sqlite() {
    chinook_to_the_others(Engine::Sqlite, "Chinook_Sqlite.sql", "*/");
}

#[test]
fn defaults_counters_and_circles_of_keys_reach_every_engine() {
    let mut stores = Stores::with_source(
        Engine::Postgres,
        r#"CREATE TABLE team (id serial PRIMARY KEY, name varchar(20) NOT NULL DEFAULT 'it''s' CHECK (name <> ''),
                              boss int, at timestamptz DEFAULT now(), score numeric DEFAULT -1.5, doc jsonb, ok bool DEFAULT true,
                              twice int GENERATED ALWAYS AS (id * 2) STORED, x int, "X" int);
           CREATE TABLE person (id int PRIMARY KEY, code int UNIQUE, team int REFERENCES team);
           ALTER TABLE team ADD FOREIGN KEY (boss) REFERENCES person (code);
           CREATE INDEX lowered ON team (lower(name)); CREATE INDEX "primary" ON team (x);
           INSERT INTO team (doc, x, "X") VALUES ('{"a": [1, 2.50]}', 1, 2), (NULL, 3, 4); DELETE FROM team WHERE id = 2;
           INSERT INTO person VALUES (1, 7, 1); UPDATE team SET boss = 7"#,
    );
    for to in ENGINES.into_iter().filter(|to| *to != Engine::Postgres) {
        let name = format!("{to:?}");
        stores.add(&name, to);
        let output = stores.migrate(&name, "Fail");
        assert_notes(
            &output,
            &["check team_name_check", "index lowered", "column twice", "column X is called X_"],
        );
        assert_eq!(statuses(&stores.migrate(&name, "Fail")), ["Unchanged"; 2]);
        assert_eq!(statuses(&stores.migrate(&name, "Drop")), ["Created"; 2]);
        stores.query(&name, "NonQuery", "INSERT INTO team (boss) VALUES (7)").output();
        let new = "SELECT id FROM team WHERE name = 'it''s' AND ok AND score = -1.5 AND at IS NOT NULL AND twice IS NULL";
        assert_eq!(stores.scalar(&name, new), 3);
        stores.query(&name, "NonQuery", "INSERT INTO team (boss) VALUES (8)").failure();
    }
}

#[test]
fn a_column_gets_the_type_of_the_key_that_it_refers_to() {
    let script =
        "CREATE TABLE a (id bigint PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY REFERENCES a);
                  CREATE TABLE c (b smallint REFERENCES b);
                  INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO c VALUES (1)";
    let as_text = script.replace("smallint", "text");
    for (from, script, to) in
        [(Engine::Postgres, script, Engine::MariaDb), (Engine::Sqlite, &as_text, Engine::Postgres)]
    {
        let mut stores = Stores::with_source(from, script);
        stores.add("target", to);
        assert_notes(&stores.migrate("target", "Fail"), &["c: column b is bigint"]);
        assert_eq!(stores.scalar("target", "SELECT b FROM c"), 1);
        let cause = stores.query("target", "NonQuery", "DELETE FROM b").failure().cause;
        assert!(cause.contains("foreign key"), "{cause}");
    }
}

#[test]
fn an_unsigned_counter_goes_on_in_every_engine() {
    let mut stores = Stores::with_source(
        Engine::MariaDb,
        "CREATE TABLE post (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, parent bigint unsigned,
                            CONSTRAINT thread FOREIGN KEY (parent) REFERENCES post (id)) AUTO_INCREMENT = 50;
         INSERT INTO post VALUES (2, NULL), (1, 2)",
    );
    for to in ENGINES {
        let name = format!("{to:?}");
        stores.add(&name, to);
        stores.migrate(&name, "Fail");
        stores.query(&name, "NonQuery", "INSERT INTO post (parent) VALUES (1)").output();
        assert_eq!(stores.lines(&name, "post"), ["1,2", "2,", "50,1", "id,parent"]);
        stores.query(&name, "NonQuery", "INSERT INTO post (parent) VALUES (7)").failure();
    }
    let keys = stores.postgres[0].sql("SELECT conname FROM pg_constraint WHERE contype = 'f'");
    assert_eq!(keys, "thread");
}

#[test]
fn routines_sequences_and_grants_are_named() {
    let mut stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE t (id serial, n int GENERATED ALWAYS AS IDENTITY); GRANT SELECT (id) ON t TO pg_monitor;
         CREATE SEQUENCE ticket; CREATE FUNCTION total() RETURNS int LANGUAGE sql AS 'SELECT 1'",
    );
    stores.add("target", Engine::Postgres);
    assert_eq!(
        stores.migrate("target", "Fail")["notes"],
        json!(["Not carried: function total, sequence ticket, the grants to pg_monitor."])
    );
    for from in [Engine::MariaDb, Engine::MySql] {
        let mut stores = Stores::with_source(
            from,
            "CREATE TABLE t (id int); CREATE PROCEDURE tidy() DELETE FROM t;
             CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM t",
        );
        let user = stores.mysql[0].user("SELECT ON t").user;
        stores.add("target", Engine::Sqlite);
        let words = ["event nightly, procedure tidy", &format!("the grants to '{user}'")];
        assert_notes(&stores.migrate("target", "Fail"), &words);
    }
}

#[test]
fn names_that_are_too_long_are_cut_and_stay_apart() {
    let long = "é".repeat(32);
    let mut stores = Stores::with_source(
        Engine::Sqlite,
        &format!(
            "CREATE TABLE {long}1 ({long}1 INTEGER PRIMARY KEY, {long}2 TEXT UNIQUE);
             CREATE TABLE {long}2 (id INTEGER REFERENCES {long}1);
             INSERT INTO {long}1 VALUES (5, 'y'); INSERT INTO {long}2 VALUES (5)"
        ),
    );
    stores.add("target", Engine::Postgres);
    let output = stores.migrate("target", "Fail");
    assert_notes(
        &output,
        &[&format!("Table {long}2 is called"), &format!("column {long}2 is called")],
    );
    assert_eq!(statuses(&stores.migrate("target", "Replace")), ["Replaced"; 2]);
    let (db, first) = (&stores.postgres[0], output["tables"][0]["table"].as_str().unwrap());
    assert_eq!(
        db.sql(&format!("INSERT INTO {first} DEFAULT VALUES; TABLE {first}")),
        "5|y\n6|NULL"
    );
    assert!(db.try_sql(&format!("DELETE FROM {first}")).unwrap_err().contains("foreign key"));
}
