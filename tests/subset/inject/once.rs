//! One copy of the rows, whatever becomes of a commit's answer.

use super::{FLEET, FLEET_ROWS, extract, inject, input};
use crate::support::{AtCommit, Pair, Proxy, Signal, json};

fn fleet() -> Pair {
    let pair = Pair::create();
    pair.both(FLEET);
    pair.source.sql(FLEET_ROWS);
    extract(&pair.sandbox, &["ship"], json!({}));
    pair
}

#[test]
fn a_lost_answer_is_asked_for() {
    let mut pair = fleet();
    let proxy = Proxy::start(&pair.target.address, AtCommit::LoseReply);
    pair.sandbox.store(
        "relayed",
        "postgresql",
        &[("Config__ConnectionString", &proxy.connection_string)],
    );
    assert_eq!(inject(&pair.sandbox, json!({"ConnectionName": "relayed"})).output()["rows"], 4);
    pair.assert_copied("ship");
}

#[test]
fn a_task_that_is_handed_out_again_after_its_commit_does_not_fail() {
    let mut pair = fleet();
    let proxy = Proxy::start(&pair.target.address, AtCommit::Hold);
    pair.sandbox.store(
        "relayed",
        "postgresql",
        &[("Config__ConnectionString", &proxy.connection_string)],
    );
    pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "1");
    pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "1");
    let machine = json!({"StartAt": "Inject", "States": {"Inject": {
        "Type": "Task", "Resource": "Production-SubsetInject", "End": true,
        "Parameters": input(json!({"ConnectionName": "relayed"})),
        "HeartbeatSeconds": 3, "Retry": [{"ErrorEquals": ["States.Timeout"], "MaxAttempts": 5, "BackoffRate": 1}]
    }}});
    let (_states, mut first) = (pair.sandbox.states(), pair.sandbox.workers());
    let mut sdk = pair.sandbox.sdk();
    let execution = sdk.start(&machine, &json!({}));
    proxy.wait_for_commit();
    first.signal(Signal::SIGSTOP);
    proxy.release();
    pair.target.wait_until("SELECT count(*) > 0 FROM ship");
    first.signal(Signal::SIGKILL);

    let _second = pair.sandbox.workers();
    let output = sdk.finish(&execution).unwrap();
    assert_eq!((&output["rows"], &output["skipped"]), (&json!(4), &json!(true)));
    pair.assert_copied("ship");
}
