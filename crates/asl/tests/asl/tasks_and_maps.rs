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
fn a_map_keeps_its_concurrency_and_its_order() {
    let map = json!({ "Type": "Map", "MaxConcurrency": 2, "ItemProcessor": work("Work") });
    let mut run = Simulation::start(&only("Each", map), "[1, 2, 3, 4]");
    for _ in 0..3 {
        assert_eq!(run.tasks.len(), 2);
        run.echo(1);
    }
    assert_eq!(run.finish(), Ok(json!([1, 2, 3, 4])));
}

#[test]
fn a_failed_item_stops_nested_work_and_a_retry_keeps_every_key() {
    let inner = only("Inner", json!({ "Type": "Map", "ItemProcessor": work("Work") }));
    let outer = json!({ "Type": "Map", "ItemProcessor": inner, "Retry": [{ "ErrorEquals": ["States.ALL"] }] });
    let mut run = Simulation::start(&only("Outer", outer), "[[1, 2], [], [3, 4]]");
    let keys =
        |run: &Simulation| run.tasks.iter().map(|task| task.key.clone()).collect::<BTreeSet<_>>();
    let first = keys(&run);
    assert_eq!(first.len(), 4);
    run.echo(0);
    run.fail(0, "Broken");
    assert!(run.tasks.is_empty());
    run.fire_next_timer();
    assert_eq!(keys(&run), first);
    assert_eq!(run.finish(), Ok(json!([[1, 2], [], [3, 4]])));
}

#[test]
fn a_map_writes_in_proportion_to_its_items() {
    let written = |items: usize| {
        let map = json!({ "Type": "Map", "MaxConcurrency": 5, "ItemProcessor": work("Work") });
        let input = Value::from_iter(0..items);
        let mut run = Simulation::start(&only("Each", map), &input.to_string());
        assert_eq!(run.finish(), Ok(input));
        run.bytes_written
    };
    assert!(written(5_000) < 11 * written(500));
}

#[test]
fn an_endless_loop_yields_and_ends_at_the_history_limit() {
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Map", "End": true, "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": null, "Next": "A" }],
               "ItemProcessor": { "StartAt": "B", "States": { "B": { "Type": "Fail" } } } },
    }});
    let mut run = Simulation::start(&definition, "[1]");
    assert_eq!(run.outcome, None);
    assert_eq!(run.finish(), Err(Some("States.Runtime".into())));
}
