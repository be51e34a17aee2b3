//! Deletes whose reach a view, a policy or the user's rights would hide.

use super::*;
use crate::engines::{Bench, unseen, views};

const INVALID_INPUT: &str = "Transload.InvalidInput";

#[test]
fn no_delete_through_a_view_reaches_another_table() {
    views::no_delete_through_a_view_reaches_another_table(&Bench::new(sqlite()), views::TRIGGERS);
    views::no_delete_through_a_view_reaches_another_table(&Bench::new(postgresql()), "");
}

/// Has the store `limited`, whose role gets what the end of the `schema` grants.
fn with_limited_role(schema: &str) -> (Bench, Db) {
    let mut bench = Bench::new(postgresql());
    let db = bench.engine.owner.as_ref().unwrap().downcast_ref::<Db>().unwrap();
    let role = db.create_role();
    db.sql(&bench.spell(&format!("{schema} TO {}", role.address.user)));
    let string = format!("Driver={};{}", driver("psqlodbcw"), postgresql_string(&role));
    bench.sandbox.store("limited", "odbc", &[("Config__ConnectionString", &string)]);
    (bench, role)
}

#[test]
fn a_role_replaces_through_a_view_without_a_right_on_its_table() {
    let (bench, _role) = with_limited_role(
        "CREATE TABLE base (id int, name varchar(20)); INSERT INTO base VALUES (1, 'a');
         CREATE VIEW $v AS SELECT * FROM base; CREATE VIEW $t AS SELECT * FROM $v; GRANT ALL ON $t",
    );
    let replace = json!({"ConnectionName": "limited", "TruncateFirst": true});
    bench.load_values("(2, 'b')", replace).output();
    assert_eq!(bench.rows(), "2|b");
}

#[test]
fn no_delete_cascades_from_a_partition() {
    let bench = Bench::new(postgresql());
    bench.sql(
        "CREATE TABLE $t (id int PRIMARY KEY, name varchar(20)) PARTITION BY RANGE (id);
         CREATE TABLE middle PARTITION OF $t DEFAULT PARTITION BY RANGE (id);
         CREATE TABLE leaf PARTITION OF middle DEFAULT; INSERT INTO $t VALUES (1, 'a');
         CREATE TABLE child (id int REFERENCES leaf ON DELETE CASCADE); INSERT INTO child VALUES (1)",
    );
    let load = || bench.load_values("(2, 'b')", json!({"TruncateFirst": true}));
    load().failure().assert(INVALID_INPUT, &["child", "ON DELETE"]);
    bench.sql("DELETE FROM child");
    load().output();
    assert_eq!(bench.rows(), "2|b");
}

#[test]
fn neither_a_merge_nor_a_read_misses_rows_under_a_policy() {
    let (bench, _role) = with_limited_role(
        "CREATE TABLE $t (id int, name varchar(20)); INSERT INTO $t VALUES (1, 'a'), (2, 'kept'), (9, 'unseen');
         ALTER TABLE $t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON $t USING (id < 9) WITH CHECK (true);
         CREATE POLICY keep ON $t AS RESTRICTIVE FOR UPDATE USING (name <> 'kept'); GRANT ALL ON $t",
    );
    let keys = json!({"ConnectionName": "limited", "MergeKeys": ["id"]});
    let merge = |values| bench.load_values(values, keys.clone());
    merge("(9, 'twice')").failure().assert("Transload.BadData", &["would add it again"]);
    merge("(2, 'b')").failure().assert("Transload.BadData", &["from being updated"]);
    merge("(1, 'x'), (3, 'c')").output();
    assert_eq!(bench.rows(), "1|x 2|kept 3|c 9|unseen");

    let source = bench.table("t", json!({"ConnectionName": "limited"}));
    let outcome = bench.copy(source, bench.table("u", json!({"CreateTable": true})));
    outcome.failure().assert("dFakto.SQL.QueryFailed", &["row-level security", "use a Query"]);
}

#[test]
fn a_replace_leaves_no_row_that_a_policy_hides_unless_it_is_told_to() {
    let (bench, _role) = with_limited_role(
        "CREATE TABLE $t (id int, name varchar(20)); INSERT INTO $t VALUES (1, 'a'), (2, 'kept'), (9, 'unseen');
         CREATE TABLE $u (id int PRIMARY KEY); INSERT INTO $u VALUES (1);
         CREATE TABLE $v (id int REFERENCES $u ON DELETE CASCADE); INSERT INTO $v VALUES (1);
         ALTER TABLE $t ENABLE ROW LEVEL SECURITY; ALTER TABLE $v ENABLE ROW LEVEL SECURITY;
         CREATE POLICY low ON $t USING (id < 9) WITH CHECK (true);
         CREATE POLICY keep ON $t AS RESTRICTIVE FOR DELETE USING (name <> 'kept');
         GRANT ALL ON $t, $u, $v",
    );
    let replace = json!({"ConnectionName": "limited", "TruncateFirst": true});
    let missing = json!({"ConnectionName": "limited", "MergeKeys": ["id"], "DeleteMissing": true});
    for keys in [&replace, &missing] {
        let outcome = bench.load_values("(3, 'c')", keys.clone());
        outcome.failure().assert(INVALID_INPUT, &["could stay", "row-level security"]);
    }
    let parent = bench.copy(Bench::of_reference("SELECT 2 AS id"), bench.table("u", replace));
    parent.failure().assert("dFakto.SQL.QueryFailed", &[&bench.name("v"), "unnoticed"]);

    let seen = json!({"ConnectionName": "limited", "TruncateFirst": true, "ReplaceBy": "Delete"});
    let load = |values| bench.load_values(values, seen.clone());
    load("(3, 'c')").failure().assert("dFakto.SQL.QueryFailed", &["kept old rows"]);
    bench.sql("DELETE FROM $t WHERE id = 2");
    load("(10, 'piles up')").failure().assert("Transload.BadData", &["hides"]);
    load("(3, 'c')").output();
    assert_eq!(bench.rows(), "3|c 9|unseen");
}

#[test]
fn no_delete_cascades_into_a_table_that_the_user_cannot_see() {
    for server in [MyServer::MariaDb, MyServer::MySql] {
        let mut bench = Bench::new(my(server));
        let db = bench.engine.owner.as_ref().unwrap().downcast_ref::<MyDb>().unwrap();
        let (other, own) = (MyDb::beside(&db.address), &db.address.name);
        db.sql(&bench.spell(
            "CREATE TABLE $t (id int PRIMARY KEY, name varchar(20)); INSERT INTO $t VALUES (1, 'a');
             CREATE VIEW $v AS SELECT * FROM $t",
        ));
        other.sql(&bench.spell(&format!(
            "CREATE TABLE hidden (p int, FOREIGN KEY (p) REFERENCES {own}.$t (id) ON DELETE CASCADE);
             INSERT INTO hidden VALUES (1)"
        )));
        let user = db.user(&format!("ALL ON {own}.*"));
        bench.sandbox.store("loader", "odbc", &[("Config__ConnectionString", &my_string(&user))]);
        let replace = json!({"ConnectionName": "loader", "TruncateFirst": true});
        let load = || bench.load_values("(2, 'b')", replace.clone());

        load().failure().assert(INVALID_INPUT, &["could also change"]);
        other.sql(&format!("GRANT PROCESS ON *.* TO {}", user.user));
        load().failure().assert(INVALID_INPUT, &[".hidden, through the ON DELETE action"]);
        let view = bench.table("v", json!({"TruncateFirst": true}));
        let outcome = bench.copy(Bench::of_reference("SELECT 2 AS id"), view);
        outcome.failure().assert(INVALID_INPUT, &["is a view"]);
        assert_eq!(other.sql("SELECT p FROM hidden; DROP TABLE hidden"), "1");
        load().output();
        assert_eq!(bench.rows(), "2|b");
    }
}

#[test]
fn no_delete_through_a_view_cascades_into_a_row_that_commits_meanwhile() {
    let bench = Bench::new(postgresql());
    let db = bench.engine.owner.as_ref().unwrap().downcast_ref::<Db>().unwrap();
    bench.sql(
        "CREATE TABLE base (id int PRIMARY KEY); INSERT INTO base VALUES (1); CREATE VIEW $t AS TABLE base;
         CREATE TABLE child (id int REFERENCES base ON DELETE CASCADE)",
    );
    let mut other = db.session();
    other.sql("BEGIN; INSERT INTO child VALUES (1)");
    let view = bench.table("t", json!({"TruncateFirst": true}));
    let input = json!({"Source": Bench::of_reference("SELECT 2 AS id"), "Destination": view});
    let mut load = bench.sandbox.start_call("SQLBulkInsert", &input);
    db.wait_for_backend("wait_event_type = 'Lock'");
    other.sql("COMMIT");
    load.wait().failure().assert(INVALID_INPUT, &["child", "ON DELETE"]);
    assert_eq!(db.sql("TABLE child"), "1");
}

#[test]
fn no_purge_sets_off_a_trigger_or_reaches_an_heir() {
    for engine in [sqlite(), mariadb(), my(MyServer::MySql)] {
        unseen::a_purge_sets_off_no_trigger(&Bench::new(engine), "BEGIN DELETE FROM $u; END", "");
    }
    let bench = Bench::new(postgresql());
    bench.sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM $u; RETURN NULL; END'");
    unseen::a_purge_sets_off_no_trigger(&bench, "EXECUTE FUNCTION f()", "ON $t");
    bench.sql("CREATE TABLE heir (more int) INHERITS ($t); INSERT INTO heir VALUES (2, 3)");
    unseen::purge(&bench, "engine").failure().assert(INVALID_INPUT, &["heir that inherits"]);
}
