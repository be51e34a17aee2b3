//! Describing, listing, tagging and deleting.

use protocol::*;
use serde_json::{Value, json};

use super::orchestrator::{Orchestrator, WORK, one_task, poll, success};

pub(super) fn at_once() -> Value {
    json!({ "StartAt": "Done", "States": { "Done": { "Type": "Succeed" } } })
}

impl Orchestrator {
    pub(super) async fn create_named(&self, name: &str, definition: &Value) -> String {
        let (name, definition) = (name.to_owned(), definition.to_string());
        let request = CreateStateMachine { name, definition, ..Default::default() };
        self.call(request).await.state_machine_arn
    }

    pub(super) async fn start_named(&self, machine: &str, name: &str) -> String {
        let (state_machine_arn, name) = (machine.to_owned(), Some(name.to_owned()));
        self.call(StartExecution { state_machine_arn, name, input: None }).await.execution_arn
    }

    /// The names of a machine's executions, read in pages of two.
    pub(super) async fn names(&self, machine: &str, status: Option<ExecutionStatus>) -> String {
        let mut request = ListExecutions {
            state_machine_arn: machine.into(),
            status_filter: status,
            max_results: Some(2),
            next_token: None,
        };
        let mut names = Vec::new();
        loop {
            let page = self.call(request.clone()).await;
            names.extend(page.executions.into_iter().map(|execution| execution.name));
            request.next_token = page.next_token;
            if request.next_token.is_none() {
                return names.join(" ");
            }
        }
    }
}

fn tags(keys: impl IntoIterator<Item: ToString>, value: &str) -> Vec<Tag> {
    keys.into_iter().map(|key| Tag { key: key.to_string(), value: value.into() }).collect()
}

#[tokio::test]
async fn executions_are_listed_newest_first_by_machine_and_status() {
    let states = Orchestrator::new().await;
    let machine = states.create(&one_task(json!({}))).await;
    let other = states.create_named("other", &at_once()).await;
    for name in ["e", "d", "c", "b", "a"] {
        states.start_named(&machine, name).await;
        states.start_named(&other, &name.repeat(2)).await;
    }
    states.call(success(&states.take().await, "1")).await;
    assert_eq!(states.names(&machine, None).await, "a b c d e");
    assert_eq!(states.names(&machine, Some(ExecutionStatus::Running)).await, "a b c d");
    assert_eq!(states.names(&machine, Some(ExecutionStatus::Succeeded)).await, "e");
    assert_eq!(states.names(&machine, Some(ExecutionStatus::Failed)).await, "");

    let list = |arn: &str, max_results, next_token| ListExecutions {
        state_machine_arn: arn.into(),
        status_filter: None,
        max_results: Some(max_results),
        next_token,
    };
    let token = states.call(list(&machine, 1, None)).await.next_token;
    assert_eq!(states.refusal(list(&other, 1, token)).await, code::INVALID_TOKEN);
    assert_eq!(states.refusal(list(&other, 1, Some("7".into()))).await, code::INVALID_TOKEN);
    assert_eq!(states.refusal(list(&other, 1001, None)).await, code::VALIDATION);
}

#[tokio::test]
async fn an_execution_describes_the_definition_that_it_started_with() {
    let states = Orchestrator::new().await;
    let (old, new) = (one_task(json!({})), at_once().to_string());
    let execution_arn = states.start(&old, "{}").await;
    let state_machine_arn = "arn:aws-cn:states:cn-north-1:123:stateMachine:machine".to_owned();
    let update = UpdateStateMachine {
        state_machine_arn: state_machine_arn.clone(),
        definition: Some(new.clone()),
        role_arn: None,
    };
    let updated = states.call(update).await;
    let now = states.call(DescribeStateMachine { state_machine_arn, included_data: None }).await;
    assert_eq!((now.revision.definition, &now.revision.revision_id), (new, &updated.revision_id));

    let mut request = DescribeStateMachineForExecution { execution_arn, included_data: None };
    let then = states.call(request.clone()).await;
    assert_eq!((then.revision.definition, then.update_date), (old.to_string(), now.creation_date));
    assert_ne!(then.revision.revision_id, updated.revision_id);
    request.included_data = Some(IncludedData::MetadataOnly);
    assert_eq!(states.call(request).await.revision.definition, "{}");
}

#[tokio::test]
async fn tags_are_set_at_creation_changed_limited_and_deleted_with_their_resource() {
    let states = Orchestrator::new().await;
    let create = |tags| CreateActivity { name: "Work".into(), tags };
    let tag = |tags| TagResource { resource_arn: WORK.into(), tags };
    let list = ListTagsForResource { resource_arn: WORK.into() };
    let read = async || {
        let tags = states.call(list.clone()).await.tags;
        tags.into_iter().map(|tag| tag.key + &tag.value).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(states.refusal(create(Some(tags(0..51, "")))).await, code::TOO_MANY_TAGS);
    assert_eq!(states.refusal(list.clone()).await, code::RESOURCE_NOT_FOUND);
    states.call(create(Some(tags(["a", "b", "c"], "1")))).await;
    states.call(create(Some(tags(["ignored"], "1")))).await;
    states.call(tag(tags(["b", "d"], "2"))).await;
    states.call(UntagResource { resource_arn: WORK.into(), tag_keys: vec!["c".into()] }).await;
    assert_eq!(states.refusal(tag(tags(0..48, ""))).await, code::TOO_MANY_TAGS);
    assert_eq!(states.refusal(tag(tags(["a*"], ""))).await, code::VALIDATION);
    assert_eq!(read().await, "a1 b2 d2");

    states.call(DeleteActivity { activity_arn: WORK.into() }).await;
    states.register().await;
    assert_eq!(read().await, "");
}

#[tokio::test]
async fn deleting_an_activity_ends_its_polls() {
    let states = Orchestrator::new().await;
    states.register().await;
    let delete = async {
        states.call(DescribeActivity { activity_arn: WORK.into() }).await;
        states.call(DeleteActivity { activity_arn: WORK.into() }).await
    };
    assert_eq!(tokio::join!(states.refusal(poll()), delete).0, code::ACTIVITY_DOES_NOT_EXIST);
    states.call(DeleteActivity { activity_arn: WORK.into() }).await;
}

#[tokio::test]
async fn tasks_that_wait_for_a_deleted_activity_fail_and_held_ones_may_end() {
    let states = Orchestrator::new().await;
    let definition = one_task(json!({ "Retry": [{ "ErrorEquals": ["States.ALL"] }] }));
    let held = states.start(&definition, "{}").await;
    let task = states.take().await;
    let waiting = states.start(&definition, "{}").await;
    states.call(DeleteActivity { activity_arn: WORK.into() }).await;
    for execution in [waiting, states.start(&definition, "{}").await] {
        let ended = states.ended(&execution).await;
        assert_eq!(ended.error.unwrap(), "States.Runtime");
        assert_eq!(ended.cause.unwrap(), "The activity 'Work' was deleted");
    }
    states.call(success(&task, "1")).await;
    assert_eq!(states.ended(&held).await.output.unwrap(), "1");
}

#[tokio::test]
async fn validation_gives_each_fault_with_its_place() {
    let states = Orchestrator::new().await;
    let validate = async |definition: &Value, max_results| {
        let definition = definition.to_string();
        states.call(ValidateStateMachineDefinition { definition, kind: None, max_results }).await
    };
    assert_eq!(validate(&at_once(), None).await.result, "OK");
    let wrong = one_task(json!({ "TimeoutSeconds": 0, "InputPath": "x" }));
    let all = validate(&wrong, None).await;
    let mut places = Vec::from_iter(all.diagnostics.into_iter().flat_map(|fault| fault.location));
    places.sort();
    assert_eq!(places, ["/States/Load/InputPath", "/States/Load/TimeoutSeconds"]);
    let first = validate(&wrong, Some(1)).await;
    assert_eq!((all.result.as_str(), all.truncated), ("FAIL", false));
    assert_eq!((first.diagnostics.len(), first.truncated), (1, true));
}
