//! A wait for a lock ends, and says who was in the way.

use crate::support::*;

fn with_tables() -> Pair {
    let pair = Pair::create();
    pair.both("CREATE TABLE t (k int PRIMARY KEY)");
    pair.source.sql("INSERT INTO t VALUES (1)");
    pair
}

/// Runs statements in a transaction that stays open. Gives the words that name its process.
fn hold(db: &Db, statements: &str) -> (Session, String) {
    let mut session = db.session();
    let pid = session.sql("SET application_name = 'night shift'; BEGIN; SELECT pg_backend_pid()");
    session.sql(&format!("{statements} /* private */"));
    (session, format!("process {pid} (role postgres, application 'night shift'"))
}

fn load(pair: &Pair, query: &str, store: &str) -> Outcome {
    let destination = json!({"ConnectionName": store, "TableName": "t", "Timeout": 4});
    pair.load(json!({"Query": {"Query": query}}), destination)
}

#[track_caller]
fn assert_blocked(outcome: &Outcome, words: &[&str]) {
    outcome.failure().assert("dFakto.SQL.QueryFailed", &[&["55P03"], words].concat());
    assert!(outcome.stderr.contains("waiting for a lock, blocked by process"), "{outcome:?}");
    assert!(!outcome.stderr.contains("private"), "{outcome:?}");
}

#[test]
fn the_holder_of_a_table_or_a_row_is_named() {
    let pair = with_tables();
    for statement in ["LOCK t", "INSERT INTO t VALUES (1)"] {
        let (_session, holder) = hold(&pair.target, statement);
        let words = [&holder, "from 127.0.0.1, idle in transaction, for ", "raise Timeout"];
        assert_blocked(&load(&pair, "TABLE t", "target"), &words);
    }
}

#[test]
fn the_holder_of_an_advisory_lock_is_named_also_after_the_query_has_committed() {
    let pair = with_tables();
    let (_session, holder) = hold(&pair.source, "SELECT pg_advisory_lock(7)");
    let query = "COMMIT; SELECT 1 AS k FROM pg_advisory_lock(7)";
    assert_blocked(&load(&pair, query, "target"), &[&holder]);
}

#[test]
fn a_role_without_rights_learns_what_the_server_shows_it() {
    let mut pair = with_tables();
    let role = pair.target.create_role();
    pair.target.sql(&format!("GRANT INSERT ON t TO {}", role.address.user));
    pair.sandbox.database("limited", &role);
    let (_session, holder) = hold(&pair.target, "LOCK t");
    assert_blocked(&load(&pair, "TABLE t", "limited"), &[&holder, "pg_read_all_stats"]);
}

#[test]
fn the_head_of_a_queue_is_named_first() {
    let pair = with_tables();
    let (_reader, head) = hold(&pair.source, "TABLE t");
    let mut migration = pair.source.session();
    migration.send("ALTER TABLE t ADD v int");
    pair.source.wait_for_backend("wait_event_type = 'Lock'");
    let words = [&format!("Blocked by {head}"), "itself waiting"];
    assert_blocked(&load(&pair, "TABLE t", "target"), &words);
}
