//! Scripts of several statements, and their transactions.

use super::{Store, machine};
use crate::support::*;

const FAILED: &str = "dFakto.SQL.QueryFailed";

#[test]
fn the_first_statement_with_rows_answers_and_all_take_parameters() {
    let store = Store::create(Cluster::Old);
    let script = "INSERT INTO t VALUES (@k); SELECT @text, k FROM t; INSERT INTO t VALUES (@k + 1) RETURNING k";
    let params =
        json!([{"Name": "k", "Value": 4}, {"Name": "text", "Value": "'; DROP TABLE t; --"}]);
    let output = store.call(json!({"Query": script, "Params": params, "Type": "Scalar"})).output();
    assert_eq!((&output["scalar"], store.keys().as_str()), (&params[1]["Value"], "4,5"));
}

#[test]
fn a_failure_is_placed_and_undoes_the_whole_script() {
    let store = Store::create(Cluster::New);
    for (rest, words) in [
        ("SELECT 1\nFROM nowhere", ["line 4", "nowhere"]),
        ("INSERT INTO t\nVALUES (1)", ["line 3", "duplicate key"]),
        ("DO 'BEGIN EXECUTE ''VACUUM''; END'", ["line 3", "25001"]),
        ("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", ["line 3", "25001"]),
        (
            "CREATE TABLE d (k int UNIQUE INITIALLY DEFERRED); INSERT INTO d VALUES (1), (1)",
            ["at COMMIT", "23505"],
        ),
    ] {
        let token =
            store.sandbox.file("a.sql", format!("INSERT INTO t VALUES (1);\n-- next\n{rest}"));
        let failure = store.call(json!({"QueryFileToken": token})).failure();
        failure.assert(FAILED, &[&token, "store 'db'", words[0], words[1]]);
        assert_eq!(store.keys(), "", "{rest}");
    }
}

#[test]
fn a_script_may_choose_its_isolation_and_use_savepoints() {
    let store = Store::create(Cluster::Old);
    let script = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SHOW transaction_isolation;
        INSERT INTO t VALUES (1); SAVEPOINT s; INSERT INTO t VALUES (2); ROLLBACK TO s";
    assert_eq!((store.scalar(script), store.keys()), (json!("serializable"), "1".to_owned()));
}

#[test]
fn a_script_with_its_own_transactions_runs_as_in_psql() {
    let store = Store::create(Cluster::Old);
    let script = "INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2); ROLLBACK;
        BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (3); COMMIT;
        BEGIN; INSERT INTO t VALUES (4); SELECT 1 / 0; COMMIT";
    store.execute(script).failure().assert(FAILED, &["line 3", "what it had committed stays"]);
    assert_eq!(store.keys(), "1,3");
}

#[test]
fn a_transaction_left_open_fails() {
    let store = Store::create(Cluster::New);
    let failure = store.execute("BEGIN; COMMIT;\nBEGIN;\nINSERT INTO t VALUES (1)").failure();
    failure.assert(FAILED, &["line 2", "has no COMMIT"]);
    assert_eq!(store.keys(), "");
}

#[test]
fn statements_that_refuse_a_transaction_run_with_the_stores_settings() {
    for cluster in [Cluster::Old, Cluster::New] {
        let store = Store::with(cluster, "Search Path=s;Timezone=Asia/Tokyo");
        store.db.sql(
            "CREATE SCHEMA s; CREATE TABLE s.log (zone text); CREATE TABLE s.parts (k int) PARTITION BY LIST (k);
             CREATE INDEX ON s.parts (k);
             CREATE PROCEDURE s.commits() LANGUAGE plpgsql AS 'BEGIN COMMIT; PERFORM FROM log; END'",
        );
        let statements = [
            "ANALYZE log",
            "VACUUM log",
            "CREATE INDEX CONCURRENTLY ON log (zone)",
            "REINDEX TABLE parts",
            "CALL commits()",
            "DO 'BEGIN COMMIT; END'",
        ];
        for (done, statement) in statements.iter().enumerate() {
            let script = format!(
                "PREPARE q AS SELECT 1; INSERT INTO log VALUES (current_setting('TimeZone'));
                 SELECT count(*) FROM log WHERE zone = 'Asia/Tokyo'; {statement}"
            );
            assert_eq!(store.scalar(&script), done + 1, "{statement}");
        }
        assert_eq!(store.db.sql("SELECT count(*) FROM s.log"), "6");
    }
}

#[test]
fn copy_with_the_client_is_refused_before_anything_runs() {
    let store = Store::create(Cluster::Old);
    for copy in ["copy t (k) from /* here */ stdin;\n2\n\\.", "COPY (TABLE t) TO STDOUT"] {
        let failure =
            store.execute(&format!("INSERT INTO t VALUES (1); COMMIT;\n{copy}")).failure();
        failure.assert("Transload.InvalidInput", &["line 2", "STDIN"]);
    }
    assert_eq!(store.keys(), "");
}

#[test]
fn a_wait_for_a_lock_ends_and_names_the_holder() {
    let store = Store::create(Cluster::New);
    let mut session = store.db.session();
    let pid = session.sql("BEGIN; LOCK t; SELECT pg_backend_pid()");
    for query in ["TRUNCATE t", "VACUUM t"] {
        let failure = store.call(json!({"Query": query, "Timeout": 4})).failure();
        failure.assert(FAILED, &["55P03", &format!("Blocked by process {pid} ")]);
    }
}

#[test]
fn a_task_that_has_timed_out_does_not_commit() {
    let mut store = Store::create(Cluster::Old);
    // No heartbeat tells the worker, so only the check before the commit can.
    store.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "3600");
    let sandbox = &store.sandbox;
    let (_states, workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    workers.wait_for_log(r#"registered activity="Production-SQLQuery""#);
    let mut machine = machine();
    machine["States"]["Ask"]["Resource"] = "Production-SQLQuery".into();
    machine["States"]["Ask"]["TimeoutSeconds"] = 4.into();
    let mut session = store.db.session();
    session.sql("SELECT pg_advisory_lock(1)");

    let query = "INSERT INTO t VALUES (1); SELECT pg_advisory_xact_lock(1)";
    let execution = sdk.start(&machine, &json!({"ConnectionName": "db", "Query": query}));
    assert_eq!(sdk.finish(&execution).unwrap_err().name, "States.Timeout");
    store.db.wait_for_backend("wait_event = 'advisory'");
    drop(session);
    store.db.wait_for_no_backend("xact_start IS NOT NULL");
    assert_eq!(store.keys(), "");
}
