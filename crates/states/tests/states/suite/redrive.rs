//! Resuming executions.

use protocol::*;
use serde_json::json;
use states::{Options, Server};

use super::{
    super::Storage,
    orchestrator::{Orchestrator, one_task, options, success},
};

fn redrive(execution: &str, token: &str) -> RedriveExecution {
    RedriveExecution { execution_arn: execution.into(), client_token: Some(token.into()) }
}

fn failure(task: &GetActivityTaskOutput) -> SendTaskFailure {
    SendTaskFailure {
        task_token: task.task_token.clone().unwrap(),
        error: Some("E".into()),
        cause: None,
    }
}

#[tokio::test]
async fn a_redrive_repeats_only_what_failed_and_hands_on_its_note() {
    let states = Orchestrator::new().await;
    let map = json!({ "Type": "Map", "ItemProcessor": one_task(json!({})), "End": true });
    let execution =
        states.start(&json!({ "StartAt": "Each", "States": { "Each": map } }), "[1, 2]").await;
    assert_eq!(states.refusal(redrive(&execution, "a")).await, code::EXECUTION_NOT_REDRIVABLE);
    states.call(success(&states.take().await, "10")).await;
    let first = states.take().await;
    let transload =
        Some(HeartbeatExtension { note: Some("committing".into()), ..Default::default() });
    states
        .call(SendTaskHeartbeat { task_token: first.task_token.clone().unwrap(), transload })
        .await;
    states.call(failure(&first)).await;
    let failed = states.ended(&execution).await;
    assert_eq!((failed.redrive_status.unwrap().as_str(), failed.redrive_count), ("REDRIVABLE", 0));

    let date = states.call(redrive(&execution, "a")).await.redrive_date;
    assert_eq!(
        states.names(&failed.state_machine_arn, Some(ExecutionStatus::Running)).await,
        failed.name
    );
    let states = states.crash().await;
    let second = states.take().await;
    states.call(success(&second, "20")).await;
    let (first, second) = (first.transload.unwrap(), second.transload.unwrap());
    assert_eq!((second.task_key, second.note.unwrap().as_str()), (first.task_key, "committing"));
    let ended = states.ended(&execution).await;
    assert_eq!((ended.output.unwrap().as_str(), ended.error), ("[10,20]", None));
    assert_eq!((ended.redrive_count, ended.redrive_date), (1, Some(date)));

    assert_eq!(states.call(redrive(&execution, "a")).await.redrive_date, date);
    assert_eq!(states.refusal(redrive(&execution, "b")).await, code::EXECUTION_NOT_REDRIVABLE);
}

#[tokio::test]
async fn a_repeated_call_does_not_redrive_an_execution_that_failed_again() {
    let states = Orchestrator::new().await;
    let fail = json!({ "StartAt": "No", "States": { "No": { "Type": "Fail" } } });
    let execution = states.start(&fail, "{}").await;
    for (token, count) in [("a", 1), ("a", 1), ("b", 2), ("a", 2)] {
        states.call(redrive(&execution, token)).await;
        assert_eq!(states.ended(&execution).await.redrive_count, count);
    }
}

#[tokio::test]
async fn an_execution_that_filled_its_history_fails_and_is_not_redrivable() {
    let storage = Storage::new().await;
    let server =
        Server::bind(Options { max_history_events: 10, ..options(&storage) }).await.unwrap();
    let states = Orchestrator::serve(server, storage);
    let map = json!({ "Type": "Map", "ItemProcessor": one_task(json!({})), "End": true });
    let definition = json!({ "StartAt": "Each", "States": { "Each": map } });
    let execution = states.start(&definition, "[1, 2, 3, 4, 5, 6]").await;
    let ended = states.ended(&execution).await;
    assert!(ended.cause.unwrap().contains("10 history events"));
    assert_eq!(ended.redrive_status_reason.unwrap(), "Execution history event limit exceeded");
    assert_eq!(states.refusal(redrive(&execution, "a")).await, code::EXECUTION_NOT_REDRIVABLE);
}
