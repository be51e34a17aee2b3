//! Retention, and the deletion of machines.

use std::time::Duration;

use futures_util::future::join_all;
use protocol::*;
use serde_json::json;
use states::{Options, Retention, Server};

use super::{
    super::Storage,
    catalog::at_once,
    orchestrator::{Orchestrator, one_task, options, success},
};

pub(super) async fn eventually(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

async fn keeping(days: Option<u32>, executions_per_machine: Option<u32>) -> Orchestrator {
    let (storage, retention) = (Storage::new().await, Retention { days, executions_per_machine });
    let server = Server::bind(Options { retention, ..options(&storage) }).await.unwrap();
    Orchestrator::serve(server, storage)
}

#[tokio::test]
async fn a_deleted_machine_leaves_no_task_and_no_row() {
    let states = Orchestrator::new().await;
    let map = json!({ "Type": "Map", "ItemProcessor": one_task(json!({})), "End": true });
    let definition = json!({ "StartAt": "Each", "States": { "Each": map } });
    // More events and frames than one portion holds, and more executions.
    states.start(&definition, &json!(vec![0; 1_200]).to_string()).await;
    join_all((0..100).map(|_| states.start(&definition, "[1]"))).await;
    let machine = states.create(&definition).await;
    let tags = vec![Tag { key: "team".into(), value: "data".into() }];
    states.call(TagResource { resource_arn: machine.clone(), tags }).await;
    states.call(super::schedules::put("daily", "cron(0 0 * * ? 2999)")).await;
    let task = states.take().await;

    let delete = DeleteStateMachine { state_machine_arn: machine.clone() };
    states.call(delete.clone()).await;
    let start = StartExecution { state_machine_arn: machine, ..Default::default() };
    let refusal = states.refusal(start.clone()).await;
    assert!(
        [code::STATE_MACHINE_DELETING, code::STATE_MACHINE_DOES_NOT_EXIST].contains(&&*refusal)
    );
    eventually(async || states.refusal(start.clone()).await != code::STATE_MACHINE_DELETING).await;
    assert_eq!(states.refusal(success(&task, "1")).await, code::TASK_TIMED_OUT);
    states.call(delete).await;

    eventually(async || states.storage.count("discarded").await == 0).await;
    let tables = "machines definitions executions statuses ended_counts endings history visits frames tasks timers tags schedules";
    for table in tables.split(' ') {
        assert_eq!(states.storage.count(table).await, 0, "{table}");
    }
}

#[tokio::test]
async fn old_executions_go_with_their_definition_and_running_ones_stay() {
    let states = keeping(Some(2), None).await;
    let machine = states.create(&one_task(json!({}))).await;
    states.start_named(&machine, "running").await;
    for name in ["old", "recent"] {
        let mut definition = at_once();
        definition["Comment"] = name.into();
        let update = UpdateStateMachine {
            state_machine_arn: machine.clone(),
            definition: Some(definition.to_string()),
            role_arn: None,
        };
        states.call(update).await;
        states.start_named(&machine, name).await;
    }
    assert_eq!(states.storage.count("definitions").await, 3);
    let age = "UPDATE executions SET started_at = 0;
               UPDATE statuses SET stopped_at = stopped_at - 47 * 3600000;
               UPDATE statuses SET stopped_at = stopped_at - 2 * 3600000
               WHERE execution = (SELECT id FROM executions WHERE name = 'old')";
    states.storage.execute(age).await;
    eventually(async || states.names(&machine, None).await == "recent running").await;
    assert_eq!(states.storage.count("definitions").await, 2);
    states.start_named(&machine, "old").await;
}

#[tokio::test]
async fn each_machine_keeps_the_executions_that_ended_last() {
    let states = keeping(None, Some(2)).await;
    for number in 0..10 {
        states.create_named(&format!("idle-{number}"), &at_once()).await;
    }
    let machine = states.create(&one_task(json!({}))).await;
    let other = states.create_named("other", &at_once()).await;
    for name in ["long", "a", "b", "c", "running"] {
        states.start_named(&machine, name).await;
    }
    let long = states.take().await;
    for _ in 0..3 {
        states.call(success(&states.take().await, "1")).await;
    }
    for number in 0..40 {
        states.start_named(&other, &number.to_string()).await;
    }
    states.call(success(&long, "1")).await;
    let listed = async |machine: &str| {
        let request = ListExecutions { state_machine_arn: machine.into(), ..Default::default() };
        Vec::from_iter(states.call(request).await.executions.into_iter().map(|item| item.name))
    };
    eventually(async || listed(&machine).await == ["running", "c", "long"]).await;
    eventually(async || listed(&other).await == ["39", "38"]).await;
}
