//! Executions that start others.

use protocol::*;
use serde_json::{Value, json};

use super::{
    catalog::at_once,
    orchestrator::{Orchestrator, one_task, success},
    removal::eventually,
};

/// A machine whose one state starts `machine`. `how` is empty, `.sync` or `.sync:2`.
fn starting(machine: &str, how: &str) -> Value {
    json!({ "StartAt": "Start", "States": { "Start": {
        "Type": "Task", "Resource": format!("arn:aws:states:::states:startExecution{how}"),
        "Parameters": { "StateMachineArn": machine, "Input.$": "$" }, "End": true,
    }}})
}

fn each(processor: &Value, concurrency: u32) -> Value {
    json!({ "StartAt": "Each", "States": { "Each": {
        "Type": "Map", "ItemProcessor": processor, "MaxConcurrency": concurrency,
        "ResultPath": null, "End": true,
    }}})
}

impl Orchestrator {
    async fn executions(&self, machine: &str, status: ExecutionStatus) -> Vec<ExecutionListItem> {
        let request = ListExecutions {
            state_machine_arn: machine.into(),
            status_filter: Some(status),
            max_results: Some(1000),
            next_token: None,
        };
        self.call(request).await.executions
    }
}

#[tokio::test]
async fn a_parent_gets_the_output_of_its_one_child_across_a_crash() {
    let states = Orchestrator::new().await;
    let child = states.create_named("child", &one_task(json!({}))).await;
    let parent = states.start(&starting("child", ".sync:2"), r#"{"n":1}"#).await;
    let states = states.crash().await;
    let task = states.take().await;
    assert_eq!(task.input.as_deref(), Some(r#"{"n":1}"#));
    states.call(success(&task, "[2]")).await;

    let states = states.crash().await;
    let output: Value = serde_json::from_str(&states.ended(&parent).await.output.unwrap()).unwrap();
    assert_eq!(output["Output"], json!([2]));
    assert_eq!(output["Name"], states.names(&child, None).await);
}

#[tokio::test]
async fn stopping_a_parent_stops_the_descendants_that_it_waits_for() {
    let states = Orchestrator::new().await;
    let leaf = states.create_named("leaf", &one_task(json!({}))).await;
    let middle = states.create_named("middle", &starting(&leaf, ".sync")).await;
    let execution_arn = states.start(&each(&starting("middle", ".sync"), 0), "[1, 2]").await;
    let task = states.take().await;
    states.call(StopExecution { execution_arn, error: None, cause: None }).await;
    for machine in [&leaf, &middle] {
        assert_eq!(states.executions(machine, ExecutionStatus::Aborted).await.len(), 2);
    }
    assert_eq!(states.refusal(success(&task, "1")).await, code::TASK_TIMED_OUT);
}

#[tokio::test]
async fn a_child_that_is_not_waited_for_outlives_its_parent() {
    let states = Orchestrator::new().await;
    states.create_named("child", &one_task(json!({}))).await;
    let parent = states.ended(&states.start(&starting("child", ""), "{}").await).await;
    let output: Value = serde_json::from_str(&parent.output.unwrap()).unwrap();
    states.call(success(&states.take().await, "3")).await;
    assert_eq!(states.ended(output["ExecutionArn"].as_str().unwrap()).await.output.unwrap(), "3");
}

#[tokio::test]
async fn deleting_the_machine_of_a_child_fails_its_parent() {
    let states = Orchestrator::new().await;
    let state_machine_arn = states.create_named("child", &one_task(json!({}))).await;
    let definition = starting("child", ".sync");
    let waiting = states.start(&definition, "{}").await;
    states.call(DeleteStateMachine { state_machine_arn }).await;
    let ended = states.ended(&waiting).await;
    assert_eq!(ended.error.unwrap(), "States.TaskFailed");
    assert!(ended.cause.unwrap().contains("The state machine 'child' was deleted"));
    let ended = states.ended(&states.start(&definition, "{}").await).await;
    assert_eq!(ended.error.unwrap(), "StepFunctions.StateMachineDoesNotExistException");
}

#[tokio::test]
async fn a_refused_child_keeps_its_siblings_from_starting() {
    let states = Orchestrator::new().await;
    let child = states.create_named("child", &one_task(json!({}))).await;
    let mut item = starting("child", ".sync");
    item["States"]["Start"]["Parameters"] = json!({ "StateMachineArn": "child", "Name.$": "$" });
    let mut definition = each(&item, 0);
    definition["States"]["Each"]["Catch"] =
        json!([{ "ErrorEquals": ["States.ALL"], "Next": "Done" }]);
    definition["States"]["Done"] = one_task(json!({}))["States"]["Load"].clone();
    states.start(&definition, r#"["a", "a", "b"]"#).await;
    let caught = states.take().await.input.unwrap();
    assert!(caught.contains("StepFunctions.ExecutionAlreadyExistsException"), "{caught}");
    assert_eq!(states.names(&child, None).await, "a");
    assert_eq!(states.names(&child, Some(ExecutionStatus::Aborted)).await, "a");
}

#[tokio::test]
async fn a_machine_that_starts_itself_ends_at_the_depth_limit() {
    let states = Orchestrator::new().await;
    let definition = starting("machine", ".sync");
    let root = states.ended(&states.start(&definition, "{}").await).await;
    let failed = states.executions(&root.state_machine_arn, ExecutionStatus::Failed).await;
    assert_eq!(failed.len(), 101);
    let deepest = states.ended(&failed[0].execution_arn).await;
    assert_eq!(deepest.error.unwrap(), "StepFunctions.ExecutionLimitExceededException");
}

#[tokio::test]
async fn every_item_of_a_map_starts_one_child() {
    for (how, concurrency) in [("", 1), (".sync", 1), (".sync", 0)] {
        let states = Orchestrator::new().await;
        let child = states.create_named("child", &at_once()).await;
        let items = json!(vec![0; 60]).to_string();
        let parent = states.start(&each(&starting("child", how), concurrency), &items).await;
        assert_eq!(states.ended(&parent).await.status, ExecutionStatus::Succeeded);
        eventually(async || states.executions(&child, ExecutionStatus::Running).await.is_empty())
            .await;
        assert_eq!(states.executions(&child, ExecutionStatus::Succeeded).await.len(), 60);
    }
}

#[tokio::test]
async fn a_loop_that_starts_children_without_end_can_be_stopped() {
    let states = Orchestrator::new().await;
    states.create_named("child", &at_once()).await;
    let definition = json!({ "StartAt": "Start", "States": {
        "Start": {
            "Type": "Task", "Resource": "arn:aws:states:::states:startExecution",
            "Parameters": { "StateMachineArn": "child" }, "ResultPath": null, "Next": "Again",
        },
        "Again": {
            "Type": "Choice", "Default": "Start",
            "Choices": [{ "Variable": "$.done", "IsPresent": true, "Next": "Done" }],
        },
        "Done": { "Type": "Succeed" },
    }});
    let execution_arn = states.start(&definition, "{}").await;
    states
        .call(StopExecution { execution_arn: execution_arn.clone(), error: None, cause: None })
        .await;
    assert_eq!(states.ended(&execution_arn).await.status, ExecutionStatus::Aborted);
}
