use std::time::Duration;

use protocol::*;
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::timeout};

use super::orchestrator::{Orchestrator, one_task, poll, success};

#[tokio::test]
async fn waiting_workers_share_a_map_and_get_each_item_once() {
    let states = Orchestrator::new().await;
    states.register().await;
    let mut workers = JoinSet::new();
    for _ in 0..8 {
        let client = states.client.clone();
        workers.spawn(async move {
            let mut keys = Vec::new();
            for _ in 0..25 {
                let task = client.call(&poll()).await.unwrap();
                client.call(&success(&task, task.input.as_ref().unwrap())).await.unwrap();
                keys.push(task.transload.unwrap().task_key);
            }
            keys
        });
    }
    let map = json!({ "Type": "Map", "MaxConcurrency": 5, "ItemProcessor": one_task(json!({})), "End": true });
    let items = Value::from_iter((0..200).map(|index| u64::MAX - index)).to_string();
    let execution =
        states.start(&json!({ "StartAt": "Each", "States": { "Each": map } }), &items).await;
    assert_eq!(states.ended(&execution).await.output, Some(items));
    let keys: std::collections::HashSet<_> =
        workers.join_all().await.into_iter().flatten().collect();
    assert_eq!(keys.len(), 200);
}

#[tokio::test]
async fn a_token_of_an_earlier_attempt_changes_nothing() {
    let states = Orchestrator::new().await;
    let execution =
        states.start(&one_task(json!({ "Retry": [{ "ErrorEquals": ["Busy"] }] })), "{}").await;
    let first = states.take().await;
    let task_token = first.task_token.clone().unwrap();
    states.call(SendTaskFailure { task_token, error: Some("Busy".into()), cause: None }).await;
    let second = states.take().await;
    assert_eq!(states.refusal(success(&first, "1")).await, code::TASK_TIMED_OUT);
    assert_eq!(states.refusal(success(&second, "{")).await, code::INVALID_OUTPUT);
    states.call(success(&second, "2")).await;
    assert_eq!(states.refusal(success(&second, "3")).await, code::TASK_TIMED_OUT);
    assert_eq!(states.ended(&execution).await.output.unwrap(), "2");
}

#[tokio::test]
async fn a_poller_that_has_gone_takes_no_task_with_it() {
    let states = Orchestrator::new().await;
    states.register().await;
    assert!(timeout(Duration::from_millis(200), states.client.call(&poll())).await.is_err());
    states.start(&one_task(json!({})), "7").await;
    assert_eq!(states.take().await.input.unwrap(), "7");
}

#[tokio::test]
async fn a_shutdown_ends_open_polls_with_no_task() {
    let states = Orchestrator::new().await;
    states.register().await;
    let mut open = Box::pin(states.call(poll()));
    assert!(timeout(Duration::from_millis(500), &mut open).await.is_err());
    states.shutdown.cancel();
    assert_eq!(timeout(Duration::from_secs(30), open).await.unwrap().task_token, None);
    states.running.await.unwrap().unwrap();
}

#[tokio::test]
async fn ending_a_workers_polls_empties_the_open_and_the_late_ones_and_no_others() {
    let states = Orchestrator::new().await;
    states.register().await;
    let poll_of = |id: &str| {
        let transload = Some(PollExtension { worker_id: id.into(), ..Default::default() });
        Box::pin(states.call(GetActivityTask { transload, ..poll() }))
    };
    let (mut leaving, mut staying) = (poll_of("leaving"), poll_of("staying"));
    for open in [&mut leaving, &mut staying] {
        assert!(timeout(Duration::from_millis(200), open).await.is_err());
    }
    states.call(EndPolls { worker_id: "leaving".into() }).await;
    assert_eq!(timeout(Duration::from_secs(30), leaving).await.unwrap().task_token, None);
    states.start(&one_task(json!({})), "1").await;
    assert_eq!(staying.await.input.unwrap(), "1");

    states.start(&one_task(json!({})), "2").await;
    assert_eq!(poll_of("leaving").await.task_token, None);
    assert_eq!(poll_of("staying").await.input.unwrap(), "2");
}
