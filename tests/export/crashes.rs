//! Wherever an archive-and-purge is killed, every row is in the source or the archive, and a rerun restores each once.

use std::collections::BTreeSet;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

const ROWS: usize = 2000;
const OURS: &str = "application_name = 'transload'";

fn filled(key: &str) -> Pair {
    let pair = Pair::create();
    pair.source.sql(&format!(
        "CREATE TABLE t (id int {key}, pad text);
         INSERT INTO t SELECT id, repeat('x', 1000) FROM generate_series(1, {ROWS}) id"
    ));
    pair
}

fn job() -> Value {
    purging(&pausing_at(1900), json!({"MaxRowsPerFile": 500}))
}

#[track_caller]
fn assert_no_row_is_lost(pair: &Pair, rows: usize) {
    pair.source.wait_for_no_backend(OURS);
    let archived = match pair.restore(OUT, "restored") {
        restored if restored.status == Some(0) => pair.archived("id"),
        refused if refused.stderr.contains("holds no export") => String::new(),
        refused => {
            refused.failure().assert("Transload.InvalidInput", &["has not ended"]);
            let runs = if pair.out("_manifest.json").exists() { pair.runs() } else { Vec::new() };
            let purged = runs.iter().filter(|run| run["state"] == "purged");
            let parts = purged.flat_map(|run| run["parts"].as_array().unwrap());
            let texts = parts
                .map(|part| fs::read_to_string(pair.out(part["path"].as_str().unwrap())).unwrap());
            let ids = |text: String| {
                Vec::from_iter(text.lines().skip(1).map(|line| line.split(',').next().unwrap()))
                    .join(" ")
            };
            Vec::from_iter(texts.map(ids)).join(" ")
        }
    };
    let remaining = pair.remaining("id");
    let ids: BTreeSet<_> =
        remaining.split_whitespace().chain(archived.split_whitespace()).collect();
    assert_eq!(ids.len(), rows);
}

#[track_caller]
fn assert_each_row_is_archived_once(pair: &Pair, rows: usize) {
    let all: Vec<_> = (1..=rows).map(|id| id.to_string()).collect();
    assert_eq!((pair.remaining("id"), pair.archived("id")), (String::new(), all.join(" ")));
    assert!(!pair.states().contains(&json!("purging")));
}

/// The token of the first run's folder.
fn first_run(pair: &Pair) -> String {
    format!("{OUT}{}/", pair.runs()[0]["name"].as_str().unwrap())
}

#[test]
fn killed_before_it_publishes() {
    for (lock, waiting) in [
        ("LOCK t", "relation"),
        ("SELECT pg_advisory_lock(1)", "advisory"),
        ("SELECT FROM t WHERE id = 1000 FOR UPDATE", "transactionid"),
    ] {
        let pair = filled("PRIMARY KEY");
        pair.purge("id = 1").output();
        let mut holder = pair.source.session();
        holder.sql(&format!("BEGIN; {lock}"));
        let mut export = pair.sandbox.start_call("SQLExport", &job());
        pair.source.wait_for_backend(&format!("wait_event = '{waiting}'"));
        export.signal(Signal::SIGKILL);
        drop(holder);
        assert_no_row_is_lost(&pair, ROWS);
        assert_eq!(pair.archived("id"), "1");

        pair.sandbox.call("SQLExport", &job()).output();
        assert_each_row_is_archived_once(&pair, ROWS);
        pair.assert_swept();
    }
}

/// Leads the store `source` through a relay.
fn relay(pair: &mut Pair, action: AtCommit) -> Proxy {
    let proxy = Proxy::start(&pair.source.address, action);
    pair.sandbox.set(
        "DFAKTO_WORKERS_STORES__STORES__1__Config__ConnectionString",
        &proxy.connection_string,
    );
    proxy
}

/// Kills a purge whose COMMIT is on its way, and lets that arrive or not.
fn kill_at_commit(pair: &mut Pair, arrives: bool) {
    let proxy = relay(pair, AtCommit::Hold);
    let mut export = pair.sandbox.start_call("SQLExport", &job());
    proxy.wait_for_commit();
    export.signal(Signal::SIGKILL);
    if !arrives {
        pair.source.sql(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND {OURS}"
        ));
        pair.source.wait_for_no_backend(OURS);
    }
    proxy.release();
    assert_no_row_is_lost(pair, ROWS);
    assert_eq!(pair.states(), ["purging"]);
}

#[test]
fn killed_after_the_commit_it_takes_no_newer_row_for_an_archived_one() {
    for purges in [true, false] {
        let mut pair = filled("");
        kill_at_commit(&mut pair, true);
        let parts = pair.parts();
        pair.source.sql("INSERT INTO t VALUES (1, repeat('x', 1000))");
        let rerun = if purges { job() } else { input(json!({"TableName": "t"}), json!({})) };
        assert_eq!(pair.sandbox.call("SQLExport", &rerun).output()["rows"], 1);
        assert_eq!(pair.states(), ["purged", if purges { "purged" } else { "archived" }]);
        assert!(pair.parts().starts_with(&parts) && pair.archived("id").starts_with("1 1 2 3 "));
    }
}

#[test]
fn killed_before_the_commit_it_resumes() {
    let mut pair = filled("PRIMARY KEY");
    kill_at_commit(&mut pair, false);
    let parts = pair.parts();
    let plain = pair.export(json!({"TableName": "t"}), json!({}));
    plain.failure().assert("Transload.InvalidInput", &["has not ended"]);
    pair.source.sql("UPDATE t SET pad = 'new' WHERE id = 2000");

    // Also when the rerun is killed at the same point.
    kill_at_commit(&mut pair, false);
    let output = pair.sandbox.call("SQLExport", &job()).output();
    assert_eq!([&output["rows"], &output["purged"]], [2000, 2000], "{output}");
    assert_each_row_is_archived_once(&pair, ROWS);
    assert_eq!(pair.target.sql("SELECT pad FROM restored WHERE id = 2000"), "new");
    assert_eq!(pair.parts()[..3], parts[..3]);
    pair.assert_swept();
}

#[test]
fn killed_between_its_record_and_the_manifest() {
    let mut pair = filled("PRIMARY KEY");
    pair.export(json!({"TableName": "t"}), json!({})).output();
    let earlier = pair.manifest().to_string();
    kill_at_commit(&mut pair, false);
    pair.sandbox.file("out/_manifest.json", earlier);
    pair.restore(OUT, "t").failure().assert("Transload.InvalidInput", &["has not ended"]);
    pair.sandbox.call("SQLExport", &job()).output();
    assert_each_row_is_archived_once(&pair, ROWS);
    pair.assert_swept();
}

#[test]
fn rows_that_went_on_into_another_folder_or_changed_without_a_key_do_not_count_twice() {
    for is_keyed in [true, false] {
        let mut pair = filled(if is_keyed { "PRIMARY KEY" } else { "" });
        kill_at_commit(&mut pair, false);
        if is_keyed {
            let elsewhere = purging("true", json!({"FileToken": "file://files/next/"}));
            assert_eq!(pair.sandbox.call("SQLExport", &elsewhere).output()["purged"], ROWS);
        } else {
            pair.source.sql("UPDATE t SET pad = 'new' WHERE id = 1");
        }
        let rerun = pair.sandbox.call("SQLExport", &job());
        rerun.failure().assert("dFakto.SQL.QueryFailed", &["not in the table as they were"]);
        for token in [OUT, "file://files/**/*.csv"] {
            pair.restore(token, "t")
                .failure()
                .assert("Transload.InvalidInput", &["has not ended", &first_run(&pair)]);
        }
        assert_eq!(pair.restore(&first_run(&pair), "t").output()["rows"], ROWS);
    }
}

#[test]
fn a_pattern_leaves_out_the_parts_of_a_killed_run() {
    let (pair, pattern) = (filled(""), "file://files/out/**/*.csv");
    let kill_halfway = || {
        let (lock, earlier) = (pause(&pair.source), pair.stored());
        let rows = query(&format!("SELECT * FROM t WHERE {}", pausing_at(1900)));
        let export =
            pair.sandbox.start_call("SQLExport", &input(rows, json!({"MaxRowsPerFile": 500})));
        wait_until("a part", || {
            pair.stored().iter().any(|path| path.ends_with(".csv") && !earlier.contains(path))
        });
        drop((export, lock));
    };
    kill_halfway();
    pair.restore(pattern, "t").failure().assert("Transload.FileFailed", &["unfinished"]);
    pair.export(json!({"TableName": "t"}), json!({})).output();
    kill_halfway();
    assert_eq!(pair.restore(pattern, "t").output()["rows"], ROWS);
    fs::remove_file(pair.out("_manifest.json")).unwrap();
    assert_eq!(pair.restore(pattern, "t").output()["rows"], ROWS);
}

/// Gives the first run another receipt.
fn replace_receipt(pair: &Pair, receipt: String) {
    let record = pair.out(pair.runs()[0]["name"].as_str().unwrap()).join("_purging.json");
    let mut manifest = pair.manifest();
    manifest["runs"][0]["purge"]["receipt"] = receipt.into();
    fs::write(record, manifest.to_string()).unwrap();
}

#[test]
fn a_run_that_is_published_after_a_rival_purged_its_rows_does_not_count() {
    let mut pair = filled("PRIMARY KEY");
    kill_at_commit(&mut pair, false);
    // Back to where the worker had passed its last check, and then stalled.
    let (stalled, record) = (pair.runs()[0]["name"].as_str().unwrap().to_owned(), pair.manifest());
    let late = [pair.out(&format!("{stalled}/_purging.json")), pair.out("_manifest.json")];
    late.iter().for_each(|path| fs::remove_file(path).unwrap());
    pair.sandbox.file(&format!("out/{stalled}/_publishing"), "");

    assert_eq!(pair.purge("id <= 1000").output()["purged"], 1000);
    late.iter().for_each(|path| fs::write(path, record.to_string()).unwrap());
    assert_eq!(pair.restore(OUT, "t").output()["rows"], 1000);
    pair.export(json!({"TableName": "t"}), json!({})).output();
    assert_eq!(pair.restore(OUT, "t").output()["rows"], ROWS);
    pair.sandbox.call("SQLExport", &job()).output();
    assert_each_row_is_archived_once(&pair, ROWS);
}

#[test]
fn a_server_that_never_saw_the_commit_costs_no_row_whose_key_is_used_again() {
    let mut pair = filled("PRIMARY KEY");
    kill_at_commit(&mut pair, true);
    // As after a dump and its restore, when transactions are counted anew.
    replace_receipt(&pair, "999999999999@0".to_owned());
    pair.source.sql("INSERT INTO t VALUES (1, 'a newer row')");
    pair.purge("false").failure().assert("dFakto.SQL.QueryFailed", &["cannot be known"]);
    assert_eq!(pair.restore(&first_run(&pair), "t").output()["rows"], ROWS);

    let run = pair.out(pair.runs()[0]["name"].as_str().unwrap());
    fs::copy(run.join("_purging.json"), run.join("_purged.json")).unwrap();
    assert_eq!(pair.purge("true").output()["purged"], 1);
    assert_eq!(pair.restore(OUT, "t").output()["rows"], ROWS + 1);
}

#[test]
fn an_outcome_that_the_server_has_forgotten_is_read_from_the_table_or_left_to_the_user() {
    for committed in [true, false] {
        let mut pair = filled("PRIMARY KEY");
        kill_at_commit(&mut pair, committed);
        // A receipt from before a crash of the server, whose id has committed.
        replace_receipt(&pair, pair.source.sql("SELECT txid_current() || '@0'"));
        if committed {
            pair.source.sql("INSERT INTO t VALUES (1, 'a newer row')");
            pair.purge("false").output();
            assert_eq!(pair.states()[0], "purged");
        } else {
            pair.purge("false").failure().assert("dFakto.SQL.QueryFailed", &["cannot be known"]);
        }
        assert_eq!(pair.restore(&first_run(&pair), "t").output()["rows"], ROWS);
        assert_eq!(pair.source.sql("SELECT count(*) FROM t"), if committed { "1" } else { "2000" });
    }
}

#[test]
fn a_commit_whose_answer_is_lost_is_looked_up() {
    let mut pair = filled("PRIMARY KEY");
    let _proxy = relay(&mut pair, AtCommit::LoseReply);
    assert_eq!(pair.sandbox.call("SQLExport", &job()).output()["purged"], ROWS);
    assert_each_row_is_archived_once(&pair, ROWS);
}

#[test]
fn a_retry_takes_over_from_a_frozen_worker() {
    for committed in [false, true] {
        let mut pair = filled("PRIMARY KEY");
        pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1");
        pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "1");
        let proxy = relay(&mut pair, AtCommit::Hold);
        let (_states, mut first) = (pair.sandbox.states(), pair.sandbox.workers());
        let machine = json!({"StartAt": "Archive", "States": {"Archive": {
            "Type": "Task", "Resource": "Production-SQLExport", "Parameters": job(), "End": true, "HeartbeatSeconds": 3,
            "Retry": [{"ErrorEquals": ["States.Timeout"], "MaxAttempts": 5, "BackoffRate": 1}],
        }}});
        let mut sdk = pair.sandbox.sdk();
        let execution = sdk.start(&machine, &json!({}));
        proxy.wait_for_commit();
        first.signal(Signal::SIGSTOP);
        if committed {
            proxy.release();
            pair.source.wait_until("SELECT count(*) = 0 FROM t");
        }
        let _second = pair.sandbox.workers();
        let output = sdk.finish(&execution).unwrap();
        assert_eq!(output["purged"], ROWS, "{output}");
        drop(proxy);
        first.signal(Signal::SIGCONT);
        first.signal(Signal::SIGTERM);
        first.wait();
        assert_each_row_is_archived_once(&pair, ROWS);
    }
}

#[test]
fn killed_at_random_points() {
    const ROUNDS: usize = 25;
    const EACH: usize = 20;
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE t (id int PRIMARY KEY)");
    let add = |round: usize| {
        pair.source
            .sql(&format!("INSERT INTO t SELECT {} + generate_series(1, {EACH})", round * EACH))
    };
    let job = purging("true", json!({"MaxRowsPerFile": 15}));
    add(0);
    let started = Instant::now();
    pair.sandbox.call("SQLExport", &job).output();
    let (whole, mut random) = (started.elapsed(), StdRng::seed_from_u64(6));
    for round in 1..ROUNDS {
        add(round);
        let export = pair.sandbox.start_call("SQLExport", &job);
        // This waits for nothing: it picks the moment. Dropping a process kills it.
        std::thread::sleep(whole.mul_f64(random.random_range(0.2..1.3)));
        drop(export);
        assert_no_row_is_lost(&pair, (round + 1) * EACH);
    }
    pair.sandbox.call("SQLExport", &job).output();
    assert_each_row_is_archived_once(&pair, ROUNDS * EACH);
}
