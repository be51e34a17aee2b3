//! One copy of the rows, wherever a worker dies or freezes.

use crate::support::*;

const COPIES: &str = "SELECT count(*), count(DISTINCT id) FROM t";
const ONE_COPY: &str = "1000|1000";

/// Where the first attempt is when it is struck.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Copying,
    /// It has confirmed its token, and the server has not seen its COMMIT.
    BeforeCommit,
    DuringCommit,
    /// The server has committed, and the orchestrator has not been told.
    AfterCommit,
}

fn machine(input: Value) -> Value {
    json!({"StartAt": "Load", "States": {"Load": {
        "Type": "Task", "Resource": "Production-SQLBulkInsert", "Parameters": input, "End": true,
        "HeartbeatSeconds": 3, "Retry": [{"ErrorEquals": ["States.Timeout"], "MaxAttempts": 5, "BackoffRate": 1}]
    }}})
}

fn pair(cluster: Cluster) -> Pair {
    let mut pair = Pair::of(Db::create(Cluster::Old), Db::create(cluster));
    pair.source.sql("CREATE TABLE t AS SELECT generate_series(1, 1000) AS id");
    pair.target.sql("CREATE TABLE t (id int)");
    pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1");
    pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "1");
    pair
}

/// Makes the first load that reaches row 500, or its commit, wait until the session is dropped.
fn trap(db: &Db, at_commit: bool) -> Session {
    let (kind, when) = match at_commit {
        true => ("CONSTRAINT TRIGGER trap AFTER", "INITIALLY DEFERRED"),
        false => ("TRIGGER trap BEFORE", ""),
    };
    db.sql(&format!(
        "CREATE SEQUENCE attempts;
         CREATE FUNCTION trap() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN
             IF nextval('attempts') = 1 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN NEW; END $$;
         CREATE {kind} INSERT ON t {when} FOR EACH ROW WHEN (NEW.id = 500) EXECUTE FUNCTION trap()"
    ));
    let mut session = db.session();
    session.sql("SELECT pg_advisory_lock(1)");
    session
}

/// Appends or replaces as a role that can create nothing, strikes the worker, and lets another one retry.
fn strike(cluster: Cluster, stage: Stage, signal: Signal, replace: bool) {
    let mut pair = pair(cluster);
    let role = pair.target.create_role();
    let rights = if replace { "INSERT, TRUNCATE" } else { "INSERT" };
    pair.target.sql(&format!(
        "GRANT {rights} ON t TO {}; REVOKE TEMP ON DATABASE {} FROM public",
        role.address.user, role.address.name
    ));
    let proxy = Proxy::start(&role.address, AtCommit::Hold);
    let route = if stage == Stage::BeforeCommit {
        proxy.connection_string.clone()
    } else {
        role.address.connection_string()
    };
    pair.sandbox.store("limited", "postgresql", &[("Config__ConnectionString", &route)]);
    let lock = (stage != Stage::BeforeCommit).then(|| trap(&pair.target, stage != Stage::Copying));

    let (_states, mut first) = (pair.sandbox.states(), pair.sandbox.workers());
    let mut sdk = pair.sandbox.sdk();
    let destination =
        json!({"ConnectionName": "limited", "TableName": "t", "TruncateFirst": replace});
    let execution =
        sdk.start(&machine(pair.input(json!({"TableName": "t"}), destination)), &json!({}));
    match lock {
        Some(_) => pair.target.wait_for_backend("wait_event = 'advisory'"),
        None => proxy.wait_for_commit(),
    }
    first.signal(Signal::SIGSTOP);
    let _lock = lock.filter(|_| stage != Stage::AfterCommit);
    if stage == Stage::AfterCommit {
        pair.target.wait_until("SELECT count(*) > 0 FROM t");
    }
    first.signal(signal);

    let _second = pair.sandbox.workers();
    let output = sdk.finish(&execution).unwrap();
    assert_eq!(
        (&output["rows"], &output["skipped"]),
        (&json!(1000), &json!(stage == Stage::AfterCommit))
    );
    proxy.release();
    if signal == Signal::SIGSTOP {
        first.signal(Signal::SIGCONT);
        first.signal(Signal::SIGTERM);
        first.wait();
    }
    pair.target.wait_for_no_backend("application_name = 'transload' AND state <> 'idle'");
    assert_eq!(pair.target.sql(COPIES), ONE_COPY, "{stage:?} {signal}");
}

macro_rules! strikes {
    ($($name:ident: $stage:ident, $signal:ident;)*) => {$(
        #[test]
        fn $name() {
            std::thread::scope(|scope| {
                scope.spawn(|| strike(Cluster::Old, Stage::$stage, Signal::$signal, false));
                scope.spawn(|| strike(Cluster::New, Stage::$stage, Signal::$signal, false));
                strike(Cluster::New, Stage::$stage, Signal::$signal, true);
            });
        }
    )*};
}

strikes! {
    killed_while_copying: Copying, SIGKILL;
    killed_before_the_commit: BeforeCommit, SIGKILL;
    killed_during_the_commit: DuringCommit, SIGKILL;
    killed_after_the_commit: AfterCommit, SIGKILL;
    frozen_while_copying: Copying, SIGSTOP;
    frozen_before_the_commit: BeforeCommit, SIGSTOP;
    frozen_during_the_commit: DuringCommit, SIGSTOP;
    frozen_after_the_commit: AfterCommit, SIGSTOP;
}

#[test]
fn a_worker_that_thaws_past_its_timeout_does_not_commit() {
    let mut pair = pair(Cluster::New);
    // No heartbeat will tell it: only the check before the commit can.
    pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "600");
    let lock = trap(&pair.target, false);
    let (_states, worker) = (pair.sandbox.states(), pair.sandbox.workers());
    let mut machine = machine(pair.input(json!({"TableName": "t"}), json!({"TableName": "t"})));
    machine["States"]["Load"].as_object_mut().unwrap().remove("Retry");
    assert_eq!(
        pair.sandbox.sdk().execute(&machine, &json!({})).unwrap_err().name,
        "States.Timeout"
    );
    drop(lock);
    worker.wait_for_log("gave the task up");
    assert_eq!(pair.target.sql(COPIES), "0|0");
}

/// The server crashes with the worker, and then gives the lost transaction's id to others, who commit.
#[test]
fn after_a_crash_a_transaction_id_is_not_trusted() {
    let mut pair = pair(Cluster::New);
    let mut server = own_server(&["wal_writer_delay=10s"], &[]);
    server.admin.sql("CREATE TABLE t (id int); CHECKPOINT").unwrap();
    let proxy = Proxy::start(&server.admin, AtCommit::Hold);
    pair.sandbox.store(
        "fragile",
        "postgresql",
        &[("Config__ConnectionString", &proxy.connection_string)],
    );
    let (_states, mut first) = (pair.sandbox.states(), pair.sandbox.workers());
    let mut sdk = pair.sandbox.sdk();
    let input = pair.input(
        json!({"Query": {"Query": "SELECT 1 id"}}),
        json!({"ConnectionName": "fragile", "TableName": "t"}),
    );
    let execution = sdk.start(&machine(input), &json!({}));
    proxy.wait_for_commit();
    let id = server
        .admin
        .sql("SELECT backend_xid FROM pg_stat_activity WHERE application_name = 'transload'")
        .unwrap();
    first.signal(Signal::SIGKILL);
    server.restart().unwrap();
    server
        .admin
        .sql(&format!("DO $$ BEGIN WHILE txid_current() <= {id} LOOP COMMIT; END LOOP; END $$"))
        .unwrap();
    let status = server.admin.sql(&format!("SELECT txid_status({id})")).unwrap();

    let _second = pair.sandbox.workers();
    let ending = sdk.finish(&execution);
    let rows = server.admin.sql("SELECT count(*) FROM t").unwrap();
    if status == "committed" {
        ending.unwrap_err().assert("dFakto.SQL.ConnectionFailed", &["cannot be known"]);
        assert_eq!(rows, "0");
    } else {
        // A background flush saved the id just before the crash, so the server knows.
        assert_eq!((&ending.unwrap()["skipped"], rows.as_str()), (&json!(false), "1"));
    }
}

fn load_through(pair: &mut Pair, action: AtCommit) -> Outcome {
    let proxy = Proxy::start(&pair.target.address, action);
    pair.sandbox.store(
        "flaky",
        "postgresql",
        &[("Config__ConnectionString", &proxy.connection_string)],
    );
    let outcome =
        pair.load(json!({"TableName": "t"}), json!({"ConnectionName": "flaky", "TableName": "t"}));
    proxy.wait_for_commit();
    outcome
}

#[test]
fn a_commit_whose_reply_is_lost_is_looked_up() {
    let mut pair = pair(Cluster::New);
    assert_eq!(load_through(&mut pair, AtCommit::LoseReply).output()["rows"], 1000);
    assert_eq!(pair.target.sql(COPIES), ONE_COPY);
}

#[test]
fn a_commit_that_is_lost_on_its_way_cannot_arrive_later() {
    let mut pair = pair(Cluster::Old);
    load_through(&mut pair, AtCommit::LoseRequest)
        .failure()
        .assert("dFakto.SQL.ConnectionFailed", &["Nothing was committed"]);
    pair.target.wait_for_no_backend("true");
    assert_eq!(pair.target.sql(COPIES), "0|0");
}

#[test]
fn a_commit_at_which_the_server_panics_is_looked_up() {
    let (mut pair, server) = (pair(Cluster::Old), own_server(&["wal_writer_delay=10s"], &[]));
    server.admin.sql("CREATE TABLE t (id int)").unwrap();
    let proxy = Proxy::start(&server.admin, AtCommit::Hold);
    let config = [("Config__ConnectionString", proxy.connection_string.as_str())];
    pair.sandbox.store("full", "postgresql", &config);
    let input =
        pair.input(json!({"TableName": "t"}), json!({"ConnectionName": "full", "TableName": "t"}));
    let mut load = pair.sandbox.start_call("SQLBulkInsert", &input);
    proxy.wait_for_commit();
    let backend = "SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL";
    let backend = server.admin.sql(backend).unwrap().parse().unwrap();
    xtask::process::limit_files(backend, "0").unwrap();
    proxy.release();
    let words = ["could not write to log file", "committed"];
    load.wait().failure().assert("dFakto.SQL.ConnectionFailed", &words);
    assert_eq!(server.admin.sql(COPIES).unwrap(), "0|0");
}

#[test]
fn a_load_id_is_loaded_once_also_by_two_at_a_time() {
    let pair = pair(Cluster::New);
    let lock = trap(&pair.target, false);
    let input = |id| pair.input(json!({"TableName": "t"}), json!({"TableName": "t", "LoadId": id}));
    let mut first = pair.sandbox.start_call("SQLBulkInsert", &input("night '1'"));
    pair.target.wait_for_backend("wait_event = 'advisory'");
    let mut second = pair.sandbox.start_call("SQLBulkInsert", &input("night '1'"));
    pair.target.wait_until("SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()");
    drop(lock);
    assert_eq!(first.wait().output()["skipped"], false);
    let repeat = second.wait().output();
    assert_eq!((&repeat["skipped"], &repeat["rows"]), (&json!(true), &json!(1000)));
    assert_eq!(pair.target.sql(COPIES), ONE_COPY);

    assert_eq!(pair.sandbox.call("SQLBulkInsert", &input("night 2")).output()["skipped"], false);
    assert_eq!(pair.target.sql(COPIES), "2000|1000");
}

#[test]
fn a_load_id_is_refused_for_another_source() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (id int)");
    let load = |source| pair.load(source, json!({"TableName": "t", "LoadId": "night"}));
    let item = |id: u8| json!({"Query": {"Query": "SELECT @id::int AS id", "Params": [{"Name": "id", "Value": id}]}});
    assert_eq!(load(item(1)).output()["skipped"], false);
    for other in [item(2), json!({"Query": {"Query": "SELECT 3 AS id"}})] {
        load(other).failure().assert("Transload.InvalidInput", &["LoadId night", "another source"]);
    }
    assert_eq!(load(item(1)).output()["skipped"], true);
    assert_eq!(pair.target.sql("TABLE t"), "1");

    // Version 1 of the digest: another would refuse every repeat after an upgrade.
    let digest =
        r#"encode(sha256('["query","source","SELECT @id::int AS id",[["id",1]]]'), 'hex')"#;
    let kept = format!(
        "SELECT value::jsonb #>> '{{content,source}}' = {digest} FROM _transload_records WHERE key = 'night'"
    );
    assert_eq!(pair.target.sql(&kept), "t");
}

#[test]
fn a_failed_load_does_not_use_up_its_id() {
    let pair = pair(Cluster::Old);
    let load = |min_rows| {
        pair.load(
            json!({"TableName": "t"}),
            json!({"TableName": "t", "LoadId": "a", "MinRows": min_rows}),
        )
    };
    load(1001).failure().assert("Transload.BadData", &["1000 rows", "MinRows"]);
    assert_eq!(load(1000).output()["skipped"], false);
}

#[test]
fn a_role_that_cannot_keep_records_is_told_what_to_ask_for() {
    let mut pair = pair(Cluster::New);
    let role = pair.target.create_role();
    pair.target.sql(&format!("GRANT INSERT ON t TO {}", role.address.user));
    pair.sandbox.database("limited", &role);
    let load = || {
        pair.load(
            json!({"TableName": "t"}),
            json!({"ConnectionName": "limited", "TableName": "t", "LoadId": "a"}),
        )
    };
    let cause = load().failure().cause;
    pair.target.sql(&cause.split_once("run: ").unwrap().1.replace("<role>", &role.address.user));
    assert_eq!(
        [load().output()["skipped"].clone(), load().output()["skipped"].clone()],
        [false, true]
    );
}

#[test]
fn a_record_of_version_1_is_honoured_and_a_newer_one_is_not_guessed_at() {
    let pair = pair(Cluster::New);
    let load = |id| pair.load(json!({"TableName": "t"}), json!({"TableName": "t", "LoadId": id}));
    load("first").output();
    pair.target.sql(
        r#"INSERT INTO _transload_records (table_name, kind, key, value) VALUES
           ('t', 'load id', 'old', '{"version": 1, "content": {"rows": 7}}'),
           ('t', 'load id', 'new', '{"version": 2, "content": null}')"#,
    );
    assert_eq!(load("old").output()["rows"], 7);
    load("new").failure().assert("Transload.InvalidInput", &["version 2"]);
    assert_eq!(pair.target.sql(COPIES), ONE_COPY);
}
