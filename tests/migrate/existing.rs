//! Tables that are there already, whoever made them.

use nix::sys::signal::Signal;

use super::{definitions, input, migrate, relations, statuses};
use crate::support::{Pair, json};

const FAMILY: &str = "CREATE TABLE parent (id int PRIMARY KEY, v numeric);
    CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE)";

fn family() -> Pair {
    let pair = Pair::create();
    pair.source.sql(FAMILY);
    pair.source.sql("INSERT INTO parent VALUES (1, 1.25); INSERT INTO child VALUES (1, 1)");
    pair
}

fn with_old_rows() -> Pair {
    let pair = family();
    pair.target.sql(FAMILY);
    pair.target.sql("INSERT INTO parent VALUES (9); INSERT INTO child VALUES (9, 9)");
    pair
}

fn assert_equal(pair: &Pair) {
    pair.assert_copied("parent");
    pair.assert_copied("child");
    assert_eq!(definitions(&pair.target), definitions(&pair.source));
}

#[test]
fn by_default_nothing_changes_and_skip_leaves_the_table() {
    let pair = family();
    pair.target.sql("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (9)");
    migrate(&pair, json!({}))
        .failure()
        .assert("Transload.InvalidInput", &["public.parent", "IfExists"]);
    assert_eq!(relations(&pair.target), "parent");
    assert_eq!(
        statuses(&migrate(&pair, json!({"IfExists": "Skip"})).output()),
        ["Created", "Skipped"]
    );
    assert_eq!(pair.target.sql("TABLE parent"), "1\n9");
    assert!(pair.target.try_sql("INSERT INTO child VALUES (2, 2)").is_err());
}

#[test]
fn replace_and_drop_reach_no_other_table() {
    for if_exists in ["Replace", "Drop"] {
        let pair = with_old_rows();
        migrate(&pair, json!({"IfExists": if_exists, "Tables": ["parent"]}))
            .failure()
            .assert("Transload.InvalidInput", &["child"]);
        assert_eq!(pair.target.sql("TABLE child"), "9|9");
        migrate(&pair, json!({"IfExists": if_exists})).output();
        assert_equal(&pair);
    }
}

#[test]
fn a_retry_after_success_neither_fails_nor_duplicates() {
    let pair = with_old_rows();
    let append = || migrate(&pair, json!({"IfExists": "Append"})).output();
    assert_eq!(statuses(&append()), ["Appended"; 2]);
    assert_eq!(statuses(&append()), ["Unchanged"; 2]);
    assert_eq!(pair.target.sql("SELECT id FROM child ORDER BY 1"), "1\n9");

    pair.target.sql("DROP TABLE child, parent");
    migrate(&pair, json!({})).output();
    assert_eq!(statuses(&migrate(&pair, json!({})).output()), ["Unchanged"; 2]);
    // Success would now pass old rows off as a copy.
    pair.source.sql("UPDATE parent SET v = 2");
    migrate(&pair, json!({}))
        .failure()
        .assert("Transload.InvalidInput", &["already has public.parent"]);
}

#[test]
fn each_execution_appends_and_so_does_another_input() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE t AS SELECT 1 id");
    migrate(&pair, json!({})).output();
    let machine = json!({"StartAt": "Go", "States": {"Go": {"Type": "Task", "Resource": "Production-Migrate", "End": true}}});
    for rows in ["2", "3"] {
        pair.sandbox.run(&machine, &input(json!({"IfExists": "Append"}))).output();
        assert_eq!(pair.target.sql("SELECT count(*) FROM t"), rows);
    }
}

#[test]
fn a_changed_or_lost_value_fails_the_run_and_keeps_the_old_rows() {
    let changes = [
        "ALTER TABLE parent ALTER v TYPE numeric(5, 1)",
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER lose BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION f()",
    ];
    for change in changes {
        let pair = with_old_rows();
        pair.target.sql(change);
        for if_exists in ["Replace", "Append"] {
            migrate(&pair, json!({"IfExists": if_exists}))
                .failure()
                .assert("Transload.BadData", &["checksum"]);
            assert_eq!(pair.target.sql("SELECT id FROM parent; SELECT id FROM child"), "9\n9");
        }
    }
}

/// Leaves `parent` and `child` loaded, without their foreign key.
fn kill_before_the_end(pair: &Pair) {
    pair.source.sql("CREATE TABLE last (id int)");
    pair.target.sql("CREATE TABLE last (id int)");
    let mut holder = pair.target.session();
    holder.sql("BEGIN; LOCK last IN SHARE MODE");
    let mut process = pair.sandbox.start_call("Migrate", &input(json!({"IfExists": "Append"})));
    pair.target.wait_for_backend("wait_event_type = 'Lock'");
    pair.target.wait_until("SELECT EXISTS (TABLE parent) AND EXISTS (TABLE child)");
    process.signal(Signal::SIGKILL);
    process.wait();
}

#[test]
fn a_killed_run_is_made_good_from_one_new_snapshot() {
    let pair = family();
    kill_before_the_end(&pair);
    pair.source
        .sql("DELETE FROM parent; INSERT INTO parent VALUES (2); INSERT INTO child VALUES (2, 2)");
    let output = migrate(&pair, json!({"IfExists": "Append"})).output();
    assert_eq!(statuses(&output), ["Created", "Appended", "Created"]);
    assert_equal(&pair);
}

#[test]
fn a_table_that_a_killed_run_made_is_kept_once_others_have_written_it() {
    let pair = family();
    kill_before_the_end(&pair);
    pair.target.sql("UPDATE parent SET v = 5");
    migrate(&pair, json!({"IfExists": "Append"}))
        .failure()
        .assert("Transload.InvalidInput", &["parent", "changed since"]);
    assert_eq!(pair.target.sql("TABLE parent; TABLE child"), "1|5\n1|1");
}

#[test]
fn a_failed_run_does_not_append_twice() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE a AS SELECT generate_series(1, 999) id; CREATE TABLE b AS SELECT 0 id; ANALYZE a, b");
    pair.target
        .sql("CREATE TABLE a (id int); CREATE TABLE b (id int CONSTRAINT positive CHECK (id > 0))");
    let append = || migrate(&pair, json!({"IfExists": "Append", "Parallel": 1}));
    append().failure().assert("Transload.BadData", &["public.b", "positive"]);
    pair.target.sql("ALTER TABLE b DROP CONSTRAINT positive");
    assert_eq!(statuses(&append().output()), ["Unchanged", "Appended"]);
    pair.assert_copied("a");
    pair.assert_copied("b");
}

#[test]
fn a_drop_that_is_killed_leaves_the_old_tables() {
    let pair = with_old_rows();
    pair.target.sql(
        "CREATE FUNCTION pause() RETURNS event_trigger LANGUAGE plpgsql AS
             'BEGIN IF current_query() ~ ''FOREIGN KEY'' THEN PERFORM pg_advisory_xact_lock(1); END IF; END';
         CREATE EVENT TRIGGER pause ON ddl_command_start EXECUTE FUNCTION pause()",
    );
    let mut holder = pair.target.session();
    holder.sql("SELECT pg_advisory_lock(1)");
    let mut process = pair.sandbox.start_call("Migrate", &input(json!({"IfExists": "Drop"})));
    pair.target.wait_for_backend("wait_event = 'advisory'");
    process.signal(Signal::SIGKILL);
    process.wait();
    drop(holder);
    assert_eq!(pair.target.sql("SELECT id FROM parent; TABLE child"), "9\n9|9");
    migrate(&pair, json!({"IfExists": "Drop"})).output();
    assert_equal(&pair);
}
