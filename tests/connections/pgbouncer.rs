//! Through PgBouncer in transaction mode, where each transaction may get another server connection.

use serde_json::json;
use xtask::pgbouncer::PgBouncer;
use xtask::psql::Database;

use super::{add_store, append, assert_cancels, load_all, own_server, sandbox_with, scalar};
use crate::support::*;

fn in_front_of(server: &Database, pool_size: usize) -> PgBouncer {
    let program = std::env::var_os("TRANSLOAD_TEST_PGBOUNCER").unwrap_or("pgbouncer".into());
    PgBouncer::start(program.as_ref(), server, pool_size).unwrap()
}

/// A pair that also has its target as the store `db`, through a single server connection.
fn with_one_connection(mut pair: Pair) -> (Pair, PgBouncer) {
    let bouncer = in_front_of(&pair.target.address, 1);
    add_store(&mut pair.sandbox, "db", &bouncer.address, "");
    (pair, bouncer)
}

#[test]
fn a_load_that_fails_in_mid_stream_does_not_pin_the_connection() {
    Pair::each_way(|pair| {
        let (pair, _bouncer) = with_one_connection(pair);
        pair.target.sql("CREATE TABLE t (k int PRIMARY KEY)");
        pair.source.sql(
            "CREATE VIEW doubled AS SELECT 1 k UNION ALL SELECT generate_series(1, 1000000);
         CREATE VIEW other AS SELECT -1 k; CREATE VIEW third AS SELECT -2 k",
        );
        let start =
            |view| pair.sandbox.start_call("SQLBulkInsert", &append(["source", view], ["db", "t"]));
        let [mut doubled, mut other] = ["doubled", "other"].map(start);
        doubled.wait().failure().assert("Transload.BadData", &["duplicate key"]);
        other.wait().output();
        start("third").wait().output();
        assert_eq!(pair.target.sql("SELECT k FROM t ORDER BY k"), "-2\n-1");
    });
}

#[test]
fn a_copy_that_is_refused_before_it_starts_gives_its_own_error() {
    Pair::each_way(|pair| {
        let (pair, _bouncer) = with_one_connection(pair);
        pair.both("CREATE TABLE t AS SELECT 1 k");
        let mut dropping = pair.target.session();
        dropping.sql("BEGIN; DROP TABLE t");
        let mut call =
            pair.sandbox.start_call("SQLBulkInsert", &append(["source", "t"], ["db", "t"]));
        pair.target.wait_for_backend("wait_event_type = 'Lock'");
        dropping.sql("COMMIT");
        let cause = call.wait().failure().cause;
        assert!(cause.contains("loading t") && cause.contains("does not exist"), "{cause}");
        pair.source.wait_for_no_backend("true");
        assert_eq!(pair.sandbox.call("SQLQuery", &scalar("SELECT 1")).output()["scalar"], 1);
    });
}

#[test]
fn many_loads_with_enums_share_few_connections_and_leave_nothing_on_them() {
    let (mut sandbox, dbs) = (Sandbox::create(), [Cluster::Old, Cluster::New].map(Db::create));
    let bouncers = dbs.each_ref().map(|db| {
        db.sql(
            "CREATE SCHEMA s; CREATE TYPE s.mood AS ENUM ('low', 'high');
             CREATE TABLE s.t (k int, mood s.mood, moods s.mood[], at timestamptz)",
        );
        in_front_of(&db.address, 2)
    });
    dbs[0].sql(
        "INSERT INTO s.t SELECT k, 'high', '{low,high}', now() FROM generate_series(1, 500) k",
    );
    add_store(&mut sandbox, "from", &bouncers[0].address, "Search Path=s");
    add_store(&mut sandbox, "db", &bouncers[1].address, "Search Path=s");
    load_all(&sandbox, (0..30).map(|_| append(["from", "t"], ["db", "t"]))).output();
    let thirty_times = dbs[0].checksum("(SELECT t.* FROM s.t, generate_series(1, 30))");
    assert_eq!(dbs[1].checksum("s.t"), thirty_times);

    assert_eq!(
        sandbox.call("SQLQuery", &scalar("SELECT count(*) FROM t")).output()["scalar"],
        15_000
    );
    let mut look = bouncers[1].address.bare_command();
    look.env_remove("PGOPTIONS")
        .args(["-c", "SELECT count(*), current_schema FROM pg_prepared_statements"]);
    assert_eq!(xtask::process::capture(&mut look).unwrap(), "0|public");
}

#[test]
fn a_script_that_runs_statement_by_statement_keeps_its_settings_to_itself() {
    let db = Db::create(Cluster::Old);
    db.sql(
        "CREATE SCHEMA s; CREATE SCHEMA other;
         CREATE TABLE s.t (k int); CREATE TABLE other.t (k int); CREATE TABLE public.t (k int);
         CREATE TABLE s.once (k int UNIQUE DEFERRABLE INITIALLY DEFERRED)",
    );
    let bouncer = in_front_of(&db.address, 2);
    // Two transactions at once make it open both connections, which it then hands out in turn.
    let sandbox = sandbox_with(&bouncer.address, "Search Path=s");
    let mut holder = db.session();
    holder.sql("SELECT pg_advisory_lock(1)");
    let waiting = [(); 2].map(|()| {
        sandbox.start_call("SQLQuery", &scalar("SELECT 1 FROM pg_advisory_xact_lock(1)"))
    });
    db.wait_for_backend("(SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'advisory' AND database = datid) = 2");
    holder.sql("SELECT pg_advisory_unlock(1)");
    for mut call in waiting {
        call.wait().output();
    }
    let assert_nothing_left = || {
        let look = "SELECT current_schema, current_setting('lock_timeout')";
        let mut psql = bouncer.address.bare_command();
        psql.env_remove("PGOPTIONS").args(["-c", look, "-c", look]);
        assert_eq!(xtask::process::capture(&mut psql).unwrap(), "public|0\npublic|0");
    };

    let script = "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); VACUUM t;
        BEGIN; INSERT INTO t VALUES (3); COMMIT AND CHAIN;
        SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (4); COMMIT;
        SET search_path = other; INSERT INTO t VALUES (5); INSERT INTO t VALUES (6);
        SELECT count(DISTINCT k) FROM t";
    assert_eq!(sandbox.call("SQLQuery", &scalar(script)).output()["scalar"], 2);
    let keys = |table| db.sql(&format!("SELECT string_agg(k::text, '' ORDER BY k) FROM {table}"));
    assert_eq!(["s.t", "other.t", "public.t"].map(keys), ["1234", "56", "NULL"]);
    assert_nothing_left();

    for (script, cause) in [
        ("VACUUM t; SELECT 1 / 0", "division by zero"),
        ("BEGIN; SELECT 1 / 0; COMMIT", "division by zero"),
        ("BEGIN; INSERT INTO once VALUES (1), (1); COMMIT AND CHAIN; COMMIT", "duplicate key"),
        ("BEGIN; INSERT INTO t VALUES (7)", "has no COMMIT"),
        ("VACUUM t;\nBEGIN TRAN; COMMIT", "line 2"),
    ] {
        sandbox
            .call("SQLQuery", &scalar(script))
            .failure()
            .assert("dFakto.SQL.QueryFailed", &[cause]);
        assert_nothing_left();
    }
}

#[test]
fn a_script_keeps_its_search_path_under_settings_of_its_own() {
    let db = Db::create(Cluster::Old);
    db.sql("CREATE SCHEMA données; CREATE TABLE données.t (k int); CREATE TABLE public.t (k int)");
    let sandbox = sandbox_with(&db.address, "Search Path=données,public");
    let run = |script| {
        sandbox
            .call("SQLQuery", &json!({"ConnectionName": "db", "Query": script, "Type": "NonQuery"}))
    };
    run("SET client_encoding = LATIN1; VACUUM t; INSERT INTO t VALUES (1)").output();
    // The server shows this zone in a form that it does not take back.
    run("SET TIME ZONE -3.333; INSERT INTO t VALUES (2); VACUUM t")
        .failure()
        .assert("dFakto.SQL.QueryFailed", &["line 1", "time zone"]);
    assert_eq!(["données.t", "public.t"].map(|table| db.sql(&format!("TABLE {table}"))), ["1", ""]);
}

#[test]
fn a_lock_holder_is_named() {
    let db = Db::create(Cluster::Old);
    let bouncer = in_front_of(&db.address, 2);
    let mut session = db.session();
    let pid = session.sql("SELECT pg_backend_pid() FROM pg_advisory_lock(1)");
    let mut input = scalar("SELECT pg_advisory_xact_lock(1)");
    input["Timeout"] = 4.into();
    let failure = sandbox_with(&bouncer.address, "").call("SQLQuery", &input).failure();
    failure.assert("dFakto.SQL.QueryFailed", &[&format!("Blocked by process {pid} ")]);
}

#[test]
fn cancellation_reaches_the_server() {
    let server = own_server(&[], &[]);
    let bouncer = in_front_of(&server.admin, 2);
    assert_cancels(&sandbox_with(&bouncer.address, ""), &server);
}
