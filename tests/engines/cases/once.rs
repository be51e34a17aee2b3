//! One copy of the rows, however often a load is started.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use super::*;

const TABLE: &str = r#"CREATE TABLE $t ("id" INTEGER)"#;
const SERVICE_URL: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl";

pub(crate) fn a_load_id_is_taken_once(bench: Bench) {
    bench.sql(r#"CREATE TABLE $t ("id" INTEGER NOT NULL, "name" VARCHAR(20))"#);
    let load = |rows, id: &str| bench.load_values(rows, json!({"LoadId": id}));
    load("(NULL, 'a')", "run").failure();
    let long = "é".repeat(300);
    for (id, skipped) in
        [("run", false), ("run", true), ("RUN", false), (&long, false), (&long, true)]
    {
        assert_eq!(load("(1, 'a')", id).output()["skipped"], skipped, "{id}");
    }
    let input = json!({"Source": Bench::of_reference("SELECT 2 AS id"), "Destination": bench.table("t", json!({"LoadId": "race"}))});
    let mut rivals = [(); 3].map(|()| bench.sandbox.start_call("SQLBulkInsert", &input));
    assert_eq!(
        rivals
            .iter_mut()
            .map(Process::wait)
            .filter(|outcome| outcome.output()["skipped"] == false)
            .count(),
        1
    );
    assert_eq!(bench.rows(), "1|a 1|a 1|a 2|null");
}

pub(crate) fn a_worker_killed_before_its_commit_loads_once(mut bench: Bench) {
    bench.sql(TABLE);
    assert_eq!(strike(&mut bench, "receipt", true).unwrap()["skipped"], false);
    assert_eq!(bench.rows(), "1 2 3");
}

pub(crate) fn a_worker_killed_after_its_commit_loads_once(mut bench: Bench) {
    bench.sql(TABLE);
    assert_eq!(strike(&mut bench, "SendTaskSuccess", false).unwrap()["skipped"], true);
    assert_eq!(bench.rows(), "1 2 3");
}

/// Kills a worker that waits for the answer to its call with these words. Gives the output of the next one.
pub(crate) fn strike(
    bench: &mut Bench,
    words: &'static str,
    delivered: bool,
) -> Result<Value, Failure> {
    let source = Bench::of_reference("SELECT generate_series(1, 3) AS id");
    let input = json!({"Source": source, "Destination": bench.table("t", json!({}))});
    strike_task(bench, ("SQLBulkInsert", input), words, delivered)
}

/// The same for any activity and its input.
pub(crate) fn strike_task(
    bench: &mut Bench,
    (activity, input): (&str, Value),
    words: &'static str,
    delivered: bool,
) -> Result<Value, Failure> {
    let machine = json!({"StartAt": "Load", "States": {"Load": {
        "Type": "Task", "Resource": format!("Production-{activity}"), "End": true, "Parameters": input,
        "HeartbeatSeconds": 3, "Retry": [{"ErrorEquals": ["States.Timeout"], "MaxAttempts": 5, "BackoffRate": 1}]
    }}});
    let sandbox = &mut bench.sandbox;
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1");
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "1");
    let states = sandbox.states();
    let (address, struck) = trap(states.address.clone(), words, delivered);
    let mut first = sandbox.set(SERVICE_URL, &format!("http://{address}")).workers();
    let mut sdk = sandbox.sdk();
    let execution = sdk.start(&machine, &json!({}));
    wait_until(words, || struck.load(SeqCst));
    first.signal(Signal::SIGKILL);

    let _second = sandbox.set(SERVICE_URL, &format!("http://{}", states.address)).workers();
    sdk.finish(&execution)
}

/// A relay to the orchestrator that never answers a call with these words. Its flag rises once that call has been
/// dropped, or `delivered` and answered.
fn trap(server: String, words: &'static str, delivered: bool) -> (String, Arc<AtomicBool>) {
    let (listener, struck) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let handles = (listener.local_addr().unwrap().to_string(), struck.clone());
    thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok) {
            let Ok(server) = TcpStream::connect(&server) else { return };
            let (seen, from, to) = (
                Arc::new(AtomicBool::new(false)),
                client.try_clone().unwrap(),
                server.try_clone().unwrap(),
            );
            let (asked, dropped, answered) = (seen.clone(), struck.clone(), struck.clone());
            carry(from, to, move |bytes| {
                asked.fetch_or(String::from_utf8_lossy(bytes).contains(words), SeqCst);
                let drops = asked.load(SeqCst) && !delivered;
                dropped.fetch_or(drops, SeqCst);
                !drops
            });
            carry(server, client, move |_| {
                let drops = seen.load(SeqCst);
                answered.fetch_or(drops, SeqCst);
                !drops
            });
        }
    });
    handles
}

fn carry(mut from: TcpStream, mut to: TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = vec![0; 65536];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if passes(&buffer[..length]) && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
