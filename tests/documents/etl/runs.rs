//! Runs that are killed, that meet each other, or whose scripts do not end.

use super::*;
use crate::engines::cases::once::strike_task;

on_each_engine!(
    a_killed_run_doubles_no_row,
    a_kill_in_a_transaction_keeps_the_old_rows,
    runs_at_once_write_each_row_once
);

const IDS: [&str; 6] = ["1", "2", "3", "4", "5", "6"];

fn insert_only(etl: Etl, script: &str) -> Etl {
    let mut etl = etl.with_items(NAMES.0, script);
    (etl.task["SqlTables"][0]["InsertOnlyMode"], etl.task["BatchSize"]) = (true.into(), 2.into());
    etl
}

fn a_killed_run_doubles_no_row(etl: Etl) {
    let etl = insert_only(etl, &format!("{}; while (this.Hangs);", NAMES.1));
    let mut documents = IDS.map(|id| (id, named("a")));
    documents[3].1["Hangs"] = true.into();
    etl.documents(&documents);
    let mut run = etl.sandbox.start_call("DocumentEtl", &etl.input(json!({"ScriptTimeout": 600})));
    wait_until("the first batch", || etl.items() == "1|a 2|a");
    run.signal(Signal::SIGKILL);
    run.wait();
    etl.documents(&IDS.map(|id| (id, named("a"))));
    assert_eq!(etl.run(), [4, 4, 0]);
    assert_eq!(etl.items(), "1|a 2|a 3|a 4|a 5|a 6|a");
}

fn runs_at_once_write_each_row_once(etl: Etl) {
    let etl = insert_only(etl, NAMES.1);
    etl.documents(&IDS.map(|id| (id, named("a"))));
    let mut runs = [(); 3].map(|()| etl.sandbox.start_call("DocumentEtl", &etl.task));
    assert_eq!(runs.iter_mut().map(|run| counts(&run.wait().output())[1]).sum::<u64>(), 6);
    assert_eq!(etl.items(), "1|a 2|a 3|a 4|a 5|a 6|a");
}

fn a_kill_in_a_transaction_keeps_the_old_rows(etl: Etl) {
    let mut etl = etl.with_orders();
    etl.documents(&[("1", order(&[("old", 1)]))]);
    etl.run();
    etl.documents(&[("1", order(&[("new", 1)]))]);
    // A batch asks whether the task is still its worker's when all is written and nothing committed.
    let task = ("DocumentEtl", etl.task.clone());
    let output = strike_task(&mut etl.bench, task, "SendTaskHeartbeat", false).unwrap();
    assert_eq!((counts(&output), etl.lines()), ([1, 2, 2], "1|new|1".into()));
}

#[test]
fn a_batch_of_large_rows_takes_several_transactions() {
    let script = "for (const part of [1, 2]) loadToItems({ Name: this.Name.repeat(4 << 20) })";
    let etl = Etl::on_postgresql().with_items("name TEXT CHECK (name NOT LIKE 'x%')", script);
    let ids: Vec<_> = (0..12).map(|id| id.to_string()).collect();
    let mut documents: Vec<_> = ids.iter().map(|id| (id.as_str(), named("a"))).collect();
    documents[11].1 = named("x");
    etl.documents(&documents);
    etl.call(json!({})).failure().assert("Transload.BadData", &["document 11"]);
    let sizes = "SELECT count(DISTINCT id) AS ids, count(*) AS parts FROM items";
    assert_eq!(etl.sql(sizes), "8|16");
    etl.sql("ALTER TABLE items DROP CONSTRAINT items_name_check");
    assert_eq!(etl.run(), [4, 8, 0]);
    assert_eq!(etl.sql(sizes), "12|24");
}

/// Starts a run over new orders, and gives it once its second batch has deleted and waits in its last insert.
fn stuck_in_a_batch(etl: &mut Etl) -> (Process, Session) {
    etl.task["BatchSize"] = 2.into();
    etl.reference.sql(
        "ALTER TABLE order_lines ADD CHECK (
             product = 'old' OR order_id <> '4' OR pg_advisory_xact_lock(1)::text = '')",
    );
    etl.documents(&IDS.map(|id| (id, order(&[("old", 1)]))));
    etl.run();
    etl.documents(&IDS.map(|id| (id, order(&[("new", 1)]))));
    let mut session = etl.reference.session();
    session.sql("SELECT pg_advisory_lock(1)");
    let run = etl.sandbox.start_call("DocumentEtl", &etl.task);
    etl.reference.wait_for_backend("wait_event = 'advisory' AND query LIKE 'COPY%'");
    (run, session)
}

fn products(etl: &Etl) -> String {
    etl.reference.sql("SELECT string_agg(product, ' ' ORDER BY order_id) FROM order_lines")
}

#[test]
fn a_kill_in_a_batch_keeps_its_old_rows_and_the_next_run_goes_on() {
    let mut etl = Etl::with_sessions().with_orders();
    let (mut run, session) = stuck_in_a_batch(&mut etl);
    run.signal(Signal::SIGKILL);
    drop(session);
    etl.reference.wait_for_no_backend("true");
    assert_eq!(products(&etl), "new new old old old old");
    assert_eq!(etl.run(), [4, 8, 8]);
    assert_eq!(products(&etl), "new new new new new new");
}

#[test]
fn a_table_that_is_truncated_between_two_batches_is_filled_whole() {
    let mut etl = Etl::with_sessions().with_orders();
    let (mut run, session) = stuck_in_a_batch(&mut etl);
    let mut truncating = etl.reference.session();
    truncating.send("TRUNCATE order_lines");
    etl.reference.wait_for_backend("wait_event = 'relation'");
    drop(session);
    truncating.answer();
    run.wait().output();
    assert_eq!(products(&etl), "new new new new new new");
}

#[test]
fn a_run_that_was_overtaken_reads_the_source_anew() {
    let mut etl = Etl::with_sessions().with_orders();
    let (mut first, session) = stuck_in_a_batch(&mut etl);
    first.signal(Signal::SIGSTOP);
    etl.documents(&IDS.map(|id| (id, order(&[("newer", 1)]))));
    let mut second = etl.sandbox.start_call("DocumentEtl", &etl.task);
    etl.reference.wait_for_backend("wait_event = 'advisory' AND query NOT LIKE 'COPY%'");
    drop(session);
    first.signal(Signal::SIGCONT);
    first.wait().output();
    second.wait().output();
    assert_eq!(products(&etl), ["newer"; 6].join(" "));
}

#[test]
fn the_daemon_outlives_an_endless_loop_and_a_runaway_allocation() {
    let etl = Etl::on_postgresql().with_items(NAMES.0, NAMES.1);
    etl.documents(&[("1", named("a"))]);
    let (_states, mut workers) = (etl.sandbox.states(), etl.sandbox.workers());
    let machine = json!({"StartAt": "Run", "States": {"Run": {
        "Type": "Task", "Resource": "Production-DocumentEtl", "End": true
    }}});
    let mut sdk = etl.sandbox.sdk();
    for (script, seconds, words) in [
        ("for (;;) {}", 1, "more than 1 s"),
        ("for (var all = [];;) all.push(Array(1 << 16).fill(0))", 100, "memory"),
    ] {
        let input = etl.input(json!({
            "Transforms": [transform("Wild", &format!("loadToItems({{}});\n{script}"))],
            "Rejects": {"FileToken": "file://files/rejects.jsonl"}, "ScriptTimeout": seconds
        }));
        let failure = sdk.execute(&machine, &input).unwrap_err();
        failure.assert("Transload.BadData", &["document 1, script 'Wild'", words]);
    }
    assert_eq!(counts(&sdk.execute(&machine, &etl.task).unwrap()), [1, 1, 0]);
    assert!(workers.is_running());
    assert_eq!(etl.items(), "1|a");
}
