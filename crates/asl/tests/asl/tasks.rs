use std::collections::BTreeSet;

use asl::{Outcome, TaskEvent};
use serde_json::{Value, json};

use crate::simulation::{Simulation, only, work};

const STARTED: TaskEvent = TaskEvent::Started { worker: None };

#[test]
fn retries_back_off_under_one_key_and_then_the_catcher_applies() {
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Task", "Resource": "Work", "End": true,
               "Retry": [{ "ErrorEquals": ["Busy"], "IntervalSeconds": 2, "MaxDelaySeconds": 5 }],
               "Catch": [{ "ErrorEquals": ["States.TaskFailed"], "ResultPath": "$.error", "Next": "A" }] },
    }});
    let mut run = Simulation::start(&definition, "{}");
    let key = run.tasks[0].key.clone();
    for time in [2_000, 6_000, 11_000] {
        run.fail(0, "Busy");
        run.fire_next_timer();
        assert_eq!((run.now, &run.tasks[0].key), (time, &key));
    }
    run.fail(0, "Busy");
    assert_ne!(run.tasks[0].key, key, "entering the state again is new work");
    assert_eq!(run.finish(), Ok(json!({ "error": { "Error": "Busy", "Cause": "why" } })));
}

#[test]
fn clocks_run_from_the_start_and_heartbeats_reset_only_their_own() {
    let task = json!({ "Type": "Task", "Resource": "Work", "TimeoutSeconds": 10, "HeartbeatSeconds": 6,
                       "Retry": [{ "ErrorEquals": ["States.HeartbeatTimeout"] }] });
    let mut run = Simulation::start(&only("A", task), "{}");
    assert!(run.timers.is_empty());
    run.tell(0, STARTED);
    run.tell(0, TaskEvent::Undelivered);
    assert!(run.timers.is_empty());
    run.tell(0, STARTED);
    run.fire_next_timer();
    assert_eq!((run.now, run.tasks.len()), (6_000, 0));
    run.fire_next_timer();
    run.tell(0, STARTED);
    run.now = 12_000;
    run.tell(0, TaskEvent::Heartbeat);
    run.fire_next_timer();
    assert_eq!((run.now, run.finish()), (17_000, Err(Some("States.Timeout".into()))));
}

#[test]
fn the_machine_times_out_while_no_worker_comes() {
    let mut definition = work("Work");
    definition["TimeoutSeconds"] = 3.into();
    let mut run = Simulation::start(&definition, "{}");
    run.fire_next_timer();
    assert!(matches!((run.now, run.outcome), (3_000, Some(Outcome::TimedOut(_)))));
}

#[test]
fn clocks_can_come_from_the_input() {
    let task = json!({ "Type": "Task", "Resource": "Work", "TimeoutSecondsPath": "$.total", "HeartbeatSecondsPath": "$.beat" });
    let mut run = Simulation::start(&only("A", task.clone()), r#"{"total": 5, "beat": 4}"#);
    run.tell(0, STARTED);
    assert_eq!(Vec::from_iter(run.timers.values()), [&4_000]);
    run.now = 3_000;
    run.tell(0, TaskEvent::Heartbeat);
    assert_eq!(Vec::from_iter(run.timers.values()), [&5_000]);
    let mut run = Simulation::start(&only("A", task), r#"{"total": 0, "beat": 4}"#);
    assert_eq!(run.finish(), Err(Some("States.Runtime".into())));
}

#[test]
fn jitter_scatters_delays_below_their_bound_and_is_the_same_on_a_replay() {
    let retry = json!([{ "ErrorEquals": ["Busy"], "IntervalSeconds": 100, "MaxDelaySeconds": 10, "JitterStrategy": "FULL" }]);
    let task = only("A", json!({ "Type": "Task", "Resource": "Work", "Retry": retry }));
    let definition = only("Each", json!({ "Type": "Map", "ItemProcessor": task }));
    let delays = || {
        let mut run = Simulation::start(&definition, &Value::from_iter(0..50).to_string());
        (0..50).for_each(|_| run.fail(0, "Busy"));
        BTreeSet::from_iter(run.timers.into_values())
    };
    let first = delays();
    assert!(first.len() > 45 && first.first() < Some(&2_000), "{first:?}");
    assert!((8_000..=10_000).contains(first.last().unwrap()), "{first:?}");
    assert_eq!(delays(), first);
}

#[test]
fn each_retrier_counts_for_itself_and_the_first_match_decides() {
    let task = json!({ "Type": "Task", "Resource": "Work", "Parameters": { "n.$": "$$.State.RetryCount" }, "Retry": [
        { "ErrorEquals": ["A", "B"], "MaxAttempts": 2 }, { "ErrorEquals": ["States.ALL"], "IntervalSeconds": 5 }] });
    let mut run = Simulation::start(&only("A", task), "{}");
    for (error, time) in [("A", 1_000), ("C", 6_000), ("B", 8_000)] {
        run.fail(0, error);
        run.fire_next_timer();
        assert_eq!(run.now, time);
    }
    assert_eq!(run.task_inputs(), [r#"{"n":3}"#]);
    run.fail(0, "A");
    assert_eq!(run.finish(), Err(Some("A".into())));
}

#[test]
fn wildcards_leave_out_runtime_errors_and_time_outs() {
    let catching = |error: &str, parameters: Value| {
        json!({ "StartAt": "A", "States": { "Caught": { "Type": "Succeed" },
            "A": { "Type": "Task", "Resource": "Work", "TimeoutSeconds": 1, "Parameters": parameters, "End": true,
                   "Catch": [{ "ErrorEquals": [error], "Next": "Caught" }] } } })
    };
    let mut run = Simulation::start(&catching("States.ALL", json!({ "a.$": "$.none" })), "{}");
    assert_eq!(run.finish(), Err(Some("States.Runtime".into())));
    for (error, is_caught) in [("States.TaskFailed", false), ("States.ALL", true)] {
        let mut run = Simulation::start(&catching(error, json!({})), "{}");
        run.tell(0, STARTED);
        run.fire_next_timer();
        assert_eq!(run.finish().is_ok(), is_caught, "{error}");
    }
}

#[test]
fn a_caught_branch_stops_the_tasks_and_waits_of_the_others() {
    let branches = [work("A"), work("B"), only("C", json!({ "Type": "Wait", "Seconds": 9 }))];
    let definition = json!({ "StartAt": "All", "States": {
        "All": { "Type": "Parallel", "Branches": branches, "End": true,
                 "Catch": [{ "ErrorEquals": ["Broken"], "Next": "After" }] },
        "After": { "Type": "Task", "Resource": "Work", "End": true } } });
    let mut run = Simulation::start(&definition, "{}");
    let length = run.history.len();
    run.fail(0, "Broken");
    let aborted = ["ActivityFailed", "TaskStateAborted", "WaitStateAborted", "ParallelStateFailed"];
    assert_eq!(run.kinds(length)[..4], aborted);
    assert_eq!(run.task_inputs(), [r#"{"Error":"Broken","Cause":"why"}"#]);
    assert!(run.timers.is_empty() && run.finish().is_ok() && run.frames.is_empty());
}
