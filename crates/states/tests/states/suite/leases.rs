//! Tasks whose poller or worker goes, and outages that must not be blamed on workers.

use std::time::Duration;

use protocol::*;
use serde_json::{Value, json};
use states::{Options, Server};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

use super::{
    super::Storage,
    orchestrator::{Orchestrator, one_task, options, poll, success},
};

const INTERRUPTED: &str = "Transload.Interrupted";
const LEASE: Duration = Duration::from_secs(2);
/// Makes it look as if the orchestrator had been killed a minute ago.
const MINUTE_OF_OUTAGE: &str = "UPDATE pulse SET time = time - 60000;
    UPDATE tasks SET lease_until = lease_until - 60000; UPDATE timers SET due = due - 60000";
/// What a kill leaves before the reply to a poll is known to have left.
const UNDELIVERED: &str = "UPDATE tasks SET delivered = 0, lease_until = 1";

async fn open(storage: Storage) -> Orchestrator {
    let options = Options { shortest_lease: LEASE, ..options(&storage) };
    Orchestrator::serve(Server::bind(options).await.unwrap(), storage)
}

async fn start(fields: Value) -> (Orchestrator, String) {
    let states = open(Storage::new().await).await;
    states.register().await;
    let execution = states.start(&one_task(fields), "{}").await;
    (states, execution)
}

async fn restart(states: Orchestrator, change: &str) -> Orchestrator {
    let storage = states.stop().await;
    storage.execute(change).await;
    open(storage).await
}

/// A poll as Transload's workers send it.
fn poll_of(worker: &str) -> GetActivityTask {
    let promises =
        PollExtension { worker_id: worker.into(), heartbeat_millis: Some(100), repeatable: true };
    GetActivityTask { worker_name: Some(worker.into()), transload: Some(promises), ..poll() }
}

fn heartbeat(task: &GetActivityTaskOutput, extension: HeartbeatExtension) -> SendTaskHeartbeat {
    SendTaskHeartbeat { task_token: task.task_token.clone().unwrap(), transload: Some(extension) }
}

fn interruption(task: &GetActivityTaskOutput) -> SendTaskFailure {
    let task_token = task.task_token.clone().unwrap();
    SendTaskFailure { task_token, error: Some(INTERRUPTED.into()), cause: Some("stopped".into()) }
}

async fn history(states: &Orchestrator, execution: &str) -> Vec<HistoryEvent> {
    let request = GetExecutionHistory { execution_arn: execution.into(), ..Default::default() };
    states.call(request).await.events
}

async fn failures(states: &Orchestrator, execution: &str) -> Vec<String> {
    let events = history(states, execution).await;
    let failed = events.iter().filter(|event| event.kind == "ActivityFailed");
    failed.map(|event| event.detail("cause").unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_silent_workers_task_goes_to_another_with_its_key_and_note() {
    let (states, execution) = start(json!({})).await;
    let first = states.call(poll_of("frozen")).await;
    let note = HeartbeatExtension { note: Some("receipt".into()), ..Default::default() };
    states.call(heartbeat(&first, note)).await;
    // Its other slot has been polling all along.
    assert_eq!(states.call(poll_of("frozen")).await.task_token, None);

    let second = states.call(poll_of("healthy")).await;
    let (before, after) = (first.transload.as_ref().unwrap(), second.transload.as_ref().unwrap());
    assert_eq!((&after.task_key, after.note.as_deref()), (&before.task_key, Some("receipt")));
    assert_eq!(states.refusal(success(&first, "1")).await, code::TASK_TIMED_OUT);
    states.call(success(&second, "2")).await;
    assert_eq!(states.ended(&execution).await.output.unwrap(), "2");
    let failures = failures(&states, &execution).await;
    assert!(
        matches!(&failures[..], [cause] if cause.contains("'frozen' vanished")),
        "{failures:?}"
    );
}

#[tokio::test]
async fn heartbeats_keep_a_task_and_a_worker_that_promised_none_needs_none() {
    let (states, _) = start(json!({})).await;
    states.start(&one_task(json!({})), "{}").await;
    let (ours, anybodys) = (states.call(poll_of("steady")).await, states.take().await);
    let beating = async {
        loop {
            states.call(heartbeat(&ours, HeartbeatExtension::default())).await;
            sleep(Duration::from_millis(100)).await;
        }
    };
    assert!(timeout(LEASE * 2, beating).await.is_err());
    states.call(success(&ours, "1")).await;
    states.call(success(&anybodys, "1")).await;
}

#[tokio::test]
async fn repeats_are_bounded_and_then_retry_sees_the_error() {
    let retry = json!([{ "ErrorEquals": [INTERRUPTED], "MaxAttempts": 1 }]);
    let (states, execution) = start(json!({ "Retry": retry })).await;
    for worker in 0..8 {
        let task = states.call(poll_of(&worker.to_string())).await;
        states.call(interruption(&task)).await;
        assert_eq!(states.refusal(interruption(&task)).await, code::TASK_TIMED_OUT);
    }
    let ended = states.ended(&execution).await;
    assert_eq!(ended.error.unwrap(), INTERRUPTED);
    assert!(ended.cause.unwrap().contains("repeated 3 times"));
}

#[tokio::test]
async fn a_task_that_may_have_taken_effect_is_not_repeated() {
    let (states, execution) = start(json!({})).await;
    let task = states.call(poll_of("committing")).await;
    states
        .call(heartbeat(&task, HeartbeatExtension { unrepeatable: true, ..Default::default() }))
        .await;
    states.call(heartbeat(&task, HeartbeatExtension::default())).await;
    let ended = states.ended(&execution).await;
    assert_eq!(ended.error.unwrap(), INTERRUPTED);
    let cause = ended.cause.unwrap();
    assert!(cause.contains("'committing' vanished") && cause.contains("not repeated"), "{cause}");

    let execution = states.start(&one_task(json!({})), "{}").await;
    states.call(interruption(&states.take().await)).await;
    assert_eq!(states.ended(&execution).await.cause.unwrap(), "stopped");
}

#[tokio::test]
async fn a_repeat_does_not_restart_the_timeout() {
    let (states, execution) = start(json!({ "TimeoutSeconds": 3 })).await;
    states.call(interruption(&states.call(poll_of("stopping")).await)).await;
    assert_eq!(states.ended(&execution).await.error.unwrap(), "States.Timeout");
}

#[tokio::test]
async fn a_task_whose_reply_never_left_is_offered_again_without_failing() {
    for fields in [json!({}), json!({ "HeartbeatSeconds": 1 }), json!({ "TimeoutSeconds": 30 })] {
        let (states, execution) = start(fields).await;
        let lost = states.take().await;
        let states = restart(states, &format!("{UNDELIVERED}; {MINUTE_OF_OUTAGE}")).await;
        states.call(success(&states.take().await, "2")).await;
        assert_eq!(states.refusal(success(&lost, "1")).await, code::TASK_TIMED_OUT);
        assert_eq!(states.ended(&execution).await.output.unwrap(), "2");
        assert_eq!(failures(&states, &execution).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_heartbeat_proves_a_delivery_that_was_not_recorded() {
    let (states, _) = start(json!({})).await;
    let task = states.take().await;
    let states = restart(states, &format!("{UNDELIVERED}; {MINUTE_OF_OUTAGE}")).await;
    states.call(heartbeat(&task, HeartbeatExtension::default())).await;
    assert!(timeout(LEASE * 2, states.take()).await.is_err());
    states.call(success(&task, "1")).await;
}

#[tokio::test]
async fn an_outage_is_not_held_against_a_worker_but_silence_after_it_is() {
    let (states, healthy) = start(json!({ "HeartbeatSeconds": 3 })).await;
    let reporting = states.call(poll_of("healthy")).await;
    let silent = states.start(&one_task(json!({ "HeartbeatSeconds": 3 })), "{}").await;
    states.take().await;
    let states = restart(states, MINUTE_OF_OUTAGE).await;
    states.call(success(&reporting, "1")).await;
    assert_eq!(states.ended(&healthy).await.output.unwrap(), "1");
    assert_eq!(states.ended(&silent).await.error.unwrap(), "States.Timeout");
}

#[tokio::test]
async fn a_success_that_is_sent_again_changes_nothing() {
    let (states, execution) = start(json!({})).await;
    let task = states.take().await;
    states.call(success(&task, "1")).await;
    let events = history(&states, &execution).await.len();
    states.start(&one_task(json!({})), "{}").await;
    let next = states.take().await;
    assert_eq!(states.refusal(success(&task, "1")).await, code::TASK_TIMED_OUT);
    assert_eq!(history(&states, &execution).await.len(), events);
    states.call(success(&next, "2")).await;
}

#[tokio::test]
async fn a_token_with_any_character_changed_is_refused() {
    let (states, _) = start(json!({})).await;
    let task = states.take().await;
    let token = task.task_token.as_ref().unwrap();
    for (index, character) in token.char_indices() {
        let mut task_token = token.clone();
        task_token.replace_range(index..=index, if character == 'A' { "Q" } else { "A" });
        let refusal = states.refusal(SendTaskSuccess { task_token, output: "1".into() }).await;
        assert_eq!(refusal, code::TASK_TIMED_OUT);
    }
    states.call(success(&task, "1")).await;
}

#[tokio::test]
async fn a_connection_that_breaks_under_the_reply_takes_no_task_with_it() {
    // More than the sockets' buffers hold.
    let input = format!("\"{}\"", "a".repeat(8 << 20));
    let storage = Storage::new().await;
    let shortest_lease = Duration::from_secs(600);
    let options = Options { max_payload_bytes: 16 << 20, shortest_lease, ..options(&storage) };
    let states = Orchestrator::serve(Server::bind(options).await.unwrap(), storage);
    states.register().await;
    states.start(&one_task(json!({})), &input).await;

    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", relay.local_addr().unwrap());
    let client = Client::new(ClientOptions { endpoint, ..states.access.clone() }).unwrap();
    let break_at_reply = async {
        let (mut poller, _) = relay.accept().await.unwrap();
        let address = states.access.endpoint.trim_start_matches("http://");
        let mut server = TcpStream::connect(address).await.unwrap();
        let (mut reply, mut request) = server.split();
        tokio::select! {
            _ = tokio::io::copy(&mut poller, &mut request) => panic!("the poller hung up"),
            first = reply.read_u8() => assert_eq!(first.unwrap(), b'H'),
        }
    };
    let request = poll();
    assert!(tokio::join!(client.call(&request), break_at_reply).0.is_err());
    assert!(states.take().await.input == Some(input));
}
