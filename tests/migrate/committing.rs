//! Into MariaDB and MySQL, where each definition commits.

use super::engines::{Engine, Stores};
use super::statuses;

const FAMILY: &str = "CREATE TABLE parent (id int PRIMARY KEY, name varchar(9) UNIQUE);
    CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id));
    CREATE TABLE toy (child int, price float8, FOREIGN KEY (child) REFERENCES child (id));
    INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (1, 1); INSERT INTO toy VALUES (1, 2.5);";

fn assert_family(stores: &Stores) {
    for (table, is_referred_to) in [("parent", true), ("child", true), ("toy", false)] {
        assert_eq!(stores.lines("target", table), stores.lines("source", table));
        if is_referred_to {
            let deleted = stores.query("target", "NonQuery", &format!("DELETE FROM {table}"));
            assert!(deleted.failure().cause.contains("foreign key"));
        }
    }
}

#[test]
fn a_run_that_failed_in_a_load_is_made_good() {
    for to in [Engine::MariaDb, Engine::MySql] {
        let script = format!("{FAMILY} UPDATE toy SET price = 'NaN'");
        let mut stores = Stores::with_source(Engine::Postgres, &script);
        stores.add("target", to);
        let failure = stores.try_migrate("target", "Fail").failure();
        failure.assert("Transload.BadData", &["toy", "price"]);
        stores.postgres[0].sql("UPDATE toy SET price = 1; UPDATE parent SET name = 'b'");
        assert_eq!(statuses(&stores.migrate("target", "Fail")), ["Created"; 3]);
        assert_family(&stores);
        assert_eq!(statuses(&stores.migrate("target", "Fail")), ["Unchanged"; 3]);
        stores.postgres[0].sql("INSERT INTO child VALUES (2, 1)");
        assert_eq!(statuses(&stores.migrate("target", "Replace")), ["Replaced"; 3]);
        assert_family(&stores);
    }
}

/// Leaves every table loaded, and `child` with its foreign key.
fn fail_at_the_last_key(to: Engine) -> Stores {
    let script = format!("{FAMILY} SET foreign_key_checks = 0; INSERT INTO toy VALUES (7, 1)");
    let mut stores = Stores::with_source(Engine::MariaDb, &script);
    stores.add("target", to);
    let failure = stores.try_migrate("target", "Fail").failure();
    failure.assert("Transload.BadData", &["toy", "ForeignKeys"]);
    stores.mysql[0].sql("DELETE FROM toy WHERE child = 7");
    stores
}

#[test]
fn a_run_that_failed_among_the_keys_is_made_good() {
    for to in [Engine::MariaDb, Engine::MySql] {
        let stores = fail_at_the_last_key(to);
        assert_eq!(statuses(&stores.migrate("target", "Fail")), ["Created"; 3]);
        assert_family(&stores);
    }
}

#[test]
fn a_table_that_a_failed_run_made_is_kept_once_others_have_written_it() {
    let stores = fail_at_the_last_key(Engine::MariaDb);
    stores.mysql[1].sql("INSERT INTO toy VALUES (1, 9)");
    stores.try_migrate("target", "Fail").failure().assert("Transload.InvalidInput", &["toy"]);
    assert_eq!(stores.mysql[1].sql("SELECT count(*) FROM toy; SELECT name FROM parent"), "3\na");
}

#[test]
fn a_drop_that_fails_leaves_the_old_tables() {
    let mut stores = Stores::with_source(Engine::Postgres, FAMILY);
    for to in [Engine::Postgres, Engine::Sqlite, Engine::MariaDb, Engine::MySql] {
        let name = format!("{to:?}");
        stores.add(&name, to);
        let source = &stores.postgres[0];
        source.sql("UPDATE parent SET name = 'old'; DELETE FROM toy WHERE child = 7");
        stores.migrate(&name, "Fail");
        source.sql("UPDATE parent SET name = 'new'; SET session_replication_role = replica; INSERT INTO toy VALUES (7, 1)");
        let cause = stores.try_migrate(&name, "Drop").failure().cause;
        assert!(cause.to_lowercase().contains("foreign key"), "{cause}");
        let held =
            "SELECT name FROM parent JOIN child ON parent = parent.id JOIN toy ON child = child.id";
        assert_eq!(stores.scalar(&name, held), "old", "{name}");

        source.sql("DELETE FROM toy WHERE child = 7");
        let output = stores.migrate(&name, "Drop");
        assert!(!output.to_string().contains("_transload"), "{output}");
        assert_eq!(stores.scalar(&name, held), "new", "{name}");
        stores.query(&name, "NonQuery", "DELETE FROM parent").failure();
    }
}

#[test]
fn drafts_get_their_checks_and_do_not_stay() {
    let script =
        "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, CONSTRAINT small CHECK (n < 9), n int);
        INSERT INTO t VALUES (4, 1)";
    let mut stores = Stores::with_source(Engine::MySql, script);
    stores.add("target", Engine::MySql);
    stores.migrate("target", "Fail");
    stores.mysql[0].sql("CREATE TABLE u (t int, FOREIGN KEY (t) REFERENCES t (id)); SET foreign_key_checks = 0; INSERT INTO u VALUES (5)");
    stores
        .try_migrate("target", "Drop")
        .failure()
        .assert("Transload.BadData", &[".u ", "ForeignKeys"]);
    assert_eq!(stores.mysql[1].sql("SHOW TABLES"), "_transload_records\nt");
    stores.mysql[0].sql("UPDATE u SET t = 4");
    stores.migrate("target", "Drop");
    assert_eq!(stores.lines("target", "u"), stores.lines("source", "u"));
    let definition = stores.mysql[1].sql("SHOW CREATE TABLE t");
    assert!(
        definition.contains("`small` CHECK") && definition.contains("INCREMENT=5"),
        "{definition}"
    );
    assert_eq!(stores.mysql[1].sql("SHOW TABLES"), "_transload_records\nt\nu");
}
