use asl::{Event, Failure};
use serde_json::json;

use crate::simulation::{Simulation, only, work};

#[test]
fn a_failed_task_runs_again_under_its_key_with_new_retries() {
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Task", "Resource": "Work", "Next": "B" },
        "B": { "Type": "Task", "Resource": "Work", "End": true,
               "Parameters": { "redrives.$": "$$.Execution.RedriveCount", "retries.$": "$$.State.RetryCount" },
               "Retry": [{ "ErrorEquals": ["Busy"], "MaxAttempts": 1 }] },
    }});
    let mut run = Simulation::start(&definition, "{}");
    run.echo(0);
    let key = run.tasks[0].key.clone();
    for redrives in 1..=2 {
        run.fail(0, "Busy");
        run.fire_next_timer();
        run.fail(0, "Busy");
        assert_eq!(run.finish(), Err(Some("Busy".into())));
        let length = run.history.len();
        run.apply(Event::Redrive);
        assert_eq!(run.kinds(length), ["ExecutionRedriven", "ActivityScheduled"]);
        assert_eq!(run.task_inputs(), [json!({ "redrives": redrives, "retries": 0 }).to_string()]);
        assert_eq!(run.tasks[0].key, key);
    }
    assert!(run.finish().is_ok());
}

#[test]
fn only_the_branches_and_items_that_did_not_succeed_run_again() {
    let map = json!({ "Type": "Map", "MaxConcurrency": 2, "ItemProcessor": work("Item") });
    let branches = [work("Done"), work("Slow"), only("Each", map)];
    let definition = only("All", json!({ "Type": "Parallel", "Branches": branches }));
    let endings: [fn(&mut Simulation); 3] = [
        |run| run.fail(1, "Broken"),
        |run| run.apply(Event::Stop(Failure::default())),
        Simulation::fire_next_timer,
    ];
    for end in endings {
        let mut definition = definition.clone();
        definition["TimeoutSeconds"] = 60.into();
        let mut run = Simulation::start(&definition, "[1, 2, 3, 4]");
        run.echo(0);
        run.echo(2);
        assert_eq!(run.task_inputs(), ["[1,2,3,4]", "1", "3"]);
        let open = run.tasks.clone();
        end(&mut run);
        assert!(run.finish().is_err());
        run.now += 1_000;
        run.apply(Event::Redrive);
        assert_eq!(run.tasks, open);
        assert_eq!(Vec::from_iter(run.timers.values()), [&(run.now + 60_000)]);
        assert_eq!(run.finish(), Ok(json!([[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4]])));
        assert!(run.frames.is_empty(), "{:?}", run.frames);
    }
}

#[test]
fn tolerated_failures_run_again_within_the_concurrency() {
    let map = json!({ "Type": "Map", "MaxConcurrency": 1, "ToleratedFailureCount": 1, "ItemProcessor": work("Item") });
    let mut run = Simulation::start(&only("Each", map), "[1, 2, 3, 4]");
    run.fail(0, "Broken");
    run.echo(0);
    run.fail(0, "Broken");
    assert_eq!(run.finish(), Err(Some("States.ExceedToleratedFailureThreshold".into())));
    run.apply(Event::Redrive);
    run.apply(Event::Stop(Failure::default()));
    run.apply(Event::Redrive);
    for item in ["1", "3", "4"] {
        assert_eq!(run.task_inputs(), [item]);
        run.echo(0);
    }
    assert_eq!(run.finish(), Ok(json!([1, 2, 3, 4])));
}

#[test]
fn a_stopped_wait_sleeps_for_what_is_left() {
    let mut run = Simulation::start(&only("A", json!({ "Type": "Wait", "Seconds": 60 })), "7");
    run.apply(Event::Stop(Failure::default()));
    run.now = 50_000;
    run.apply(Event::Redrive);
    assert_eq!((run.finish(), run.now), (Ok(json!(7)), 60_000));
}

#[test]
fn a_fail_state_fails_again_and_a_branch_that_had_no_turn_keeps_its_place() {
    let failing = json!({ "StartAt": "Broken", "States": { "Broken": { "Type": "Fail" } } });
    let definition =
        only("All", json!({ "Type": "Parallel", "Branches": [failing, work("Late")] }));
    let mut run = Simulation::start(&definition, "{}");
    let length = run.history.len();
    run.apply(Event::Redrive);
    assert_eq!(run.kinds(length), ["ExecutionRedriven", "ParallelStateFailed", "ExecutionFailed"]);
}
