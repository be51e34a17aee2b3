use asl::{ChildEvent, EndedChild, Event, Failure, Machine, Outcome};
use serde_json::{Value, json};

use crate::simulation::{Simulation, only, work};

fn calling(suffix: &str) -> Value {
    json!({ "Type": "Task", "Resource": format!("arn:aws:states:::states:startExecution{suffix}"),
            "Parameters": { "StateMachineArn": "other", "Input.$": "$" } })
}

fn tell(run: &mut Simulation, event: ChildEvent) {
    run.apply(Event::Child(run.children.last().unwrap().thread.clone(), event));
}

fn started(arn: &str) -> ChildEvent {
    ChildEvent::Started { arn: arn.into(), started_at: 5 }
}

fn ended(arn: &str, outcome: Outcome) -> ChildEvent {
    ChildEvent::Ended(Box::new(EndedChild {
        arn: arn.into(),
        machine_arn: "other".into(),
        name: "child".into(),
        input: r#"{"a":1}"#.into(),
        started_at: 5,
        stopped_at: 9,
        outcome,
    }))
}

#[test]
fn a_plain_start_ends_the_state_at_once() {
    let mut run = Simulation::start(&only("A", calling("")), r#"{"a": 1}"#);
    let child = &run.children[0];
    assert_eq!((&*child.machine_arn, &*child.input, child.waits), ("other", r#"{"a":1}"#, false));
    tell(&mut run, started("c"));
    assert_eq!(run.finish(), Ok(json!({ "ExecutionArn": "c", "StartDate": 5 })));
    assert_eq!(run.kinds(2)[..3], ["TaskScheduled", "TaskStarted", "TaskSucceeded"]);
}

#[test]
fn sync_gives_text_and_sync_2_gives_json() {
    for (suffix, input, output) in
        [(".sync", json!(r#"{"a":1}"#), json!("[2]")), (".sync:2", json!({ "a": 1 }), json!([2]))]
    {
        let mut run = Simulation::start(&only("A", calling(suffix)), "{}");
        tell(&mut run, started("c"));
        tell(&mut run, ended("c", Outcome::Succeeded("[2]".into())));
        let result = run.finish().unwrap();
        assert_eq!((&result["Input"], &result["Output"]), (&input, &output));
        assert_eq!((&result["Status"], &result["StopDate"]), (&json!("SUCCEEDED"), &json!(9)));
        assert_eq!(run.kinds(4)[..2], ["TaskSubmitted", "TaskSucceeded"]);
    }
}

#[test]
fn a_refusal_and_a_failed_child_have_the_error_names_of_aws() {
    let mut run = Simulation::start(&only("A", calling(".sync")), "{}");
    let (code, message) = ("StateMachineDoesNotExist".into(), "no".into());
    tell(&mut run, ChildEvent::Refused { code, message });
    assert_eq!(run.finish(), Err(Some("StepFunctions.StateMachineDoesNotExistException".into())));

    run.apply(Event::Redrive);
    tell(&mut run, started("c"));
    tell(&mut run, ended("c", Outcome::Failed(Failure::new(Some("Broken".into()), None))));
    let Some(Outcome::Failed(failure)) = run.outcome else { panic!("{:?}", run.outcome) };
    let cause: Value = serde_json::from_str(&failure.cause.unwrap()).unwrap();
    assert_eq!(failure.error.unwrap(), "States.TaskFailed");
    assert_eq!((&cause["Error"], &cause["Status"]), (&json!("Broken"), &json!("FAILED")));
}

#[test]
fn a_child_that_timed_out_is_stopped_and_its_end_is_not_taken_for_that_of_the_next() {
    let mut state = calling(".sync");
    state["TimeoutSeconds"] = 5.into();
    state["Retry"] = json!([{ "ErrorEquals": ["States.Timeout"] }]);
    let mut run = Simulation::start(&only("A", state), "{}");
    tell(&mut run, started("first"));
    run.fire_next_timer();
    assert_eq!(run.stopped_children, [run.children[0].thread.clone()]);
    run.fire_next_timer();
    tell(&mut run, started("second"));
    tell(&mut run, ended("first", Outcome::Aborted(Failure::default())));
    tell(&mut run, ended("second", Outcome::Succeeded("1".into())));
    assert_eq!(run.finish().unwrap()["ExecutionArn"], "second");
}

#[test]
fn a_child_is_stopped_when_a_sibling_fails_or_the_execution_is_stopped() {
    let branches = [only("A", calling(".sync")), work("B")];
    let definition = only("Both", json!({ "Type": "Parallel", "Branches": branches }));
    let endings: [fn(&mut Simulation); 2] =
        [|run| run.fail(0, "Broken"), |run| run.apply(Event::Stop(Failure::default()))];
    for end in endings {
        let mut run = Simulation::start(&definition, "{}");
        tell(&mut run, started("c"));
        end(&mut run);
        assert_eq!(run.stopped_children, [run.children[0].thread.clone()]);
    }
}

#[test]
fn wrong_arguments_and_callbacks_are_refused() {
    let mut state = calling("");
    state["Parameters"] = json!({ "StateMachineARN": "other" });
    let faults = |state| Machine::parse(&only("A", state).to_string()).unwrap_err().faults;
    assert_eq!(faults(state).len(), 2);
    assert_eq!(faults(calling(".waitForTaskToken"))[0].code, "INVALID_RESOURCE");
}
