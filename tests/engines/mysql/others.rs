//! What other sessions do meanwhile, and what a user with few rights cannot see.

use super::*;
use crate::engines::{Bench, unseen};

const INVALID_INPUT: &str = "Transload.InvalidInput";

/// Has the store `limited`, whose user has neither `TRIGGER` nor `PROCESS`.
fn with_limited_user(server: MyServer) -> Bench {
    let mut bench = Bench::new(engine(server, ""));
    let db = bench.engine.owner.as_ref().unwrap().downcast_ref::<MyDb>().unwrap();
    let user = db.user("SELECT, INSERT, UPDATE, DELETE, CREATE, CREATE TEMPORARY TABLES ON *");
    let string = user.connection_string();
    bench.sandbox.store("limited", "mysql", &[("Config__ConnectionString", &string)]);
    bench
}

#[test]
fn a_purge_finds_a_trigger_that_the_catalog_hides() {
    for server in SERVERS {
        let bench = with_limited_user(server);
        bench.sql(
            "CREATE TABLE $t (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2; INSERT INTO $t VALUES (1), (2);
             CREATE TABLE $u (id int); INSERT INTO $u VALUES (7)",
        );
        for action in ["DELETE FROM $u", "UPDATE $u SET id = 8"] {
            bench.sql(&format!("CREATE TRIGGER tidy AFTER DELETE ON $t FOR EACH ROW {action}"));
            unseen::purge(&bench, "limited").failure().assert(INVALID_INPUT, &["trigger"]);
            bench.sql("DROP TRIGGER tidy");
        }
        assert_eq!(unseen::purge(&bench, "limited").output()["purged"], 2);
        assert_eq!(bench.sql("SELECT * FROM $u"), "7");
    }
}

#[test]
fn incremental_needs_no_right_to_notice_a_truncate() {
    for server in SERVERS {
        unseen::a_refilled_table_is_loaded_anew(&with_limited_user(server), "limited", "TRUNCATE");
    }
}

#[test]
fn a_table_that_is_in_no_snapshot_is_read_only_while_its_writers_are_stopped() {
    Sides::on_each_server(|mut sides| {
        sides.my.sql("CREATE TABLE t (id int) ENGINE=MyISAM; INSERT INTO t VALUES (9); CREATE VIEW v AS SELECT * FROM t");
        sides.add_store(
            "stopped",
            &(sides.my.address.connection_string() + ";Writers Stopped=true"),
        );
        let migrate = |store| {
            let [from, to] = [store, "pg"].map(|name| json!({"ConnectionName": name}));
            sides.sandbox.call("Migrate", &json!({"Source": from, "Destination": to}))
        };
        let subset = json!({"ConnectionName": "my", "Branches": [{"TableName": "t"}], "Archive": {"FileToken": "file://files/all/"}});
        let scenario = "<scenario><name>s</name><sources><source><name>q</name><extract><sql>SELECT id FROM v</sql></extract></source></sources>\
            <destinations><destination><name>q</name><metadata/></destination></destinations></scenario>";
        std::fs::write(sides.sandbox.path("files/s.xml"), scenario).unwrap();
        let scenario = json!({"ScenarioFileToken": "file://files/s.xml", "Connections": {"source": "my", "dest": "pg"}});
        for outcome in [
            migrate("my"),
            sides.sandbox.call("SubsetExtract", &subset),
            sides.sandbox.call("Migrate", &scenario),
        ] {
            outcome.failure().assert("dFakto.SQL.QueryFailed", &[".t is stored by MyISAM"]);
        }
        assert_eq!(sides.pg.sql("SELECT to_regclass('t') IS NULL"), "t");
        migrate("stopped").output();
        assert_eq!(sides.pg.sql("TABLE t"), "9");
    });
}

#[test]
fn a_column_is_not_taken_for_a_table_that_is_in_no_snapshot() {
    Sides::on_each_server(|sides| {
        sides.my.sql(
            "CREATE TABLE status (n int) ENGINE=MyISAM; CREATE TABLE o (id int PRIMARY KEY, status int);
             INSERT INTO o VALUES (1, 2); CREATE VIEW v AS SELECT id, status FROM o",
        );
        let extract = |sql: &str| {
            let scenario = format!(
                "<scenario><sources><source><name>q</name><extract><sql>{sql}</sql></extract></source></sources>\
                 <destinations><destination><name>q</name><metadata/></destination></destinations></scenario>"
            );
            let token = sides.sandbox.file("s.xml", scenario);
            let input =
                json!({"ScenarioFileToken": token, "Connections": {"source": "my", "dest": "pg"}});
            sides.sandbox.call("Migrate", &input)
        };
        for sql in [
            "select n from status",
            "select id, (select max(n) from status) as n from o",
            "select o.id from o join o p on (o.id = p.id), `status`",
            "select id from o use index for order by (primary), (status)",
            "select id from o where id = 1 union select n from status",
        ] {
            extract(sql)
                .failure()
                .assert("dFakto.SQL.QueryFailed", &[".status is stored by MyISAM"]);
        }
        extract("select id, status from o").output();
        extract("select o.id, v.status from o join v on o.status = v.status where o.status = 2 order by status")
            .output();
        assert_eq!(sides.pg.sql("SELECT id + status FROM q"), "3\n3");
    });
}

/// Starts a replace of `t`, and gives it once it has waited a second for a row.
fn start_blocked_replace(sides: &Sides) -> Process {
    let input = Sides::input("pg SELECT 3 AS id", "my t", replace());
    let load = sides.sandbox.start_call("SQLBulkInsert", &input);
    let waiting = "SELECT COUNT(*) FROM information_schema.processlist \
        WHERE db = DATABASE() AND time > 1 AND (info LIKE 'DELETE FROM%' OR info LIKE '%FOR UPDATE')";
    wait_until("the replace", || sides.my.sql(waiting) == "1");
    load
}

#[test]
fn a_replace_keeps_no_half_of_another_transaction() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
        let other = Holder::start(&sides.my, "BEGIN; INSERT INTO t VALUES (5)");
        let mut load = start_blocked_replace(&sides);
        other.end("INSERT INTO t VALUES (0); COMMIT");
        load.wait().output();
        assert_eq!(sides.my.sql("SELECT * FROM t"), "3");
    });
}

#[test]
fn no_delete_cascades_into_a_row_that_commits_meanwhile() {
    Sides::on_each_server(|sides| {
        sides.my.sql(
            "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);
             CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
        );
        let other = Holder::start(&sides.my, "BEGIN; INSERT INTO child VALUES (1)");
        let mut load = start_blocked_replace(&sides);
        other.end("COMMIT");
        load.wait().failure().assert(INVALID_INPUT, &["child", "ON DELETE"]);
        assert_eq!(sides.my.sql("SELECT * FROM child"), "1");
    });
}
