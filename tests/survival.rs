//! A thousand executions in flight while orchestrators are killed.
//!
//! The machine has no `Retry` and no time-out, and the workers are anybody's: they send no heartbeat.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use protocol::{
    Client, ClientError, CreateActivity, CreateStateMachine, DescribeExecution, ExecutionStatus,
    GetActivityTask, GetExecutionHistory, Operation, SendTaskSuccess, StartExecution,
};

use crate::support::*;

const EXECUTIONS: usize = 1000;
const TASKS_EACH: usize = 4;
const KILLS: usize = 8;
const POLLERS: usize = 16;

/// Adds one, waits, doubles the number in a Map of two, and adds one to each.
fn machine() -> Value {
    let task = |mut state: Value| {
        (state["Type"], state["Resource"]) = ("Task".into(), "AddOne".into());
        state
    };
    json!({"StartAt": "First", "States": {
        "First": task(json!({"Next": "Rest"})),
        "Rest": {"Type": "Wait", "Seconds": 1, "Next": "Second"},
        "Second": task(json!({"Next": "Pair"})),
        "Pair": {"Type": "Pass", "Parameters": {"items.$": "States.Array($, $)"}, "Next": "Each"},
        "Each": {"Type": "Map", "ItemsPath": "$.items", "End": true,
                 "ItemProcessor": {"StartAt": "Item", "States": {"Item": task(json!({"End": true}))}}}
    }})
}

/// Spreads calls over the orchestrators, and repeats one that gets no answer, as an SDK does.
struct Fleet {
    clients: Vec<Client>,
    turn: AtomicUsize,
    reports: AtomicUsize,
}

impl Fleet {
    async fn call<O: Operation>(&self, request: &O) -> Result<O::Output, ClientError> {
        loop {
            match self.clients[self.turn.fetch_add(1, Relaxed) % self.clients.len()]
                .call(request)
                .await
            {
                Err(ClientError::Transient(_)) => {
                    tokio::time::sleep(Duration::from_millis(20)).await
                }
                answered => return answered,
            }
        }
    }

    async fn work(self: Arc<Self>, activity_arn: String) {
        let poll = GetActivityTask { activity_arn, ..Default::default() };
        loop {
            let task = self.call(&poll).await.unwrap();
            let (Some(task_token), Some(input)) = (task.task_token, task.input) else { continue };
            let output = (input.parse::<usize>().unwrap() + 1).to_string();
            // A report whose answer was lost is refused the second time.
            let _ = self.call(&SendTaskSuccess { task_token, output }).await;
            self.reports.fetch_add(1, Relaxed);
        }
    }

    async fn start_all(&self) -> (String, Vec<String>) {
        let activity = self
            .call(&CreateActivity { name: "AddOne".into(), ..Default::default() })
            .await
            .unwrap();
        let machine = CreateStateMachine {
            name: "m".into(),
            definition: machine().to_string(),
            ..Default::default()
        };
        let state_machine_arn = self.call(&machine).await.unwrap().state_machine_arn;
        let mut start = StartExecution { state_machine_arn, ..Default::default() };
        let mut executions = Vec::new();
        for number in 0..EXECUTIONS {
            (start.name, start.input) = (Some(format!("e{number}")), Some(number.to_string()));
            executions.push(self.call(&start).await.unwrap().execution_arn);
        }
        (activity.activity_arn, executions)
    }

    async fn check(&self, number: usize, execution_arn: String) {
        let describe =
            DescribeExecution { execution_arn: execution_arn.clone(), ..Default::default() };
        let ended = loop {
            match self.call(&describe).await.unwrap() {
                described if described.status != ExecutionStatus::Running => break described,
                _ => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        };
        assert_eq!(ended.output, Some(format!("[{0},{0}]", number + 3)), "{ended:?}");
        let events = self
            .call(&GetExecutionHistory { execution_arn, ..Default::default() })
            .await
            .unwrap()
            .events;
        let count = |kind: &str| events.iter().filter(|event| event.kind == kind).count();
        let counts =
            ["ExecutionStarted", "ActivitySucceeded", "WaitStateExited", "ExecutionSucceeded"]
                .map(count);
        assert_eq!(counts, [1, TASKS_EACH, 1, 1], "execution {number}");
    }
}

fn survive(nodes: &[Sandbox]) {
    let mut daemons: Vec<_> = nodes.iter().map(Sandbox::states).collect();
    let clients = nodes.iter().map(Sandbox::client).collect();
    let fleet = Arc::new(Fleet { clients, turn: 0.into(), reports: 0.into() });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (activity, executions) = runtime.block_on(fleet.start_all());
    for _ in 0..POLLERS {
        runtime.spawn(fleet.clone().work(activity.clone()));
    }

    let stride = EXECUTIONS * TASKS_EACH / (KILLS + 2);
    let reach = |reports| wait_until("progress", || fleet.reports.load(Relaxed) >= reports);
    for kill in 1..=KILLS {
        let node = kill % nodes.len();
        reach(kill * stride);
        daemons[node].signal(Signal::SIGKILL);
        daemons[node].wait();
        if nodes.len() > 1 {
            // The other one carries on alone.
            reach(kill * stride + stride / 2);
        }
        daemons[node] = nodes[node].states();
    }

    let checks = async {
        for (number, execution) in executions.into_iter().enumerate() {
            fleet.check(number, execution).await;
        }
    };
    runtime
        .block_on(async { tokio::time::timeout(Duration::from_secs(300), checks).await })
        .unwrap();
}

#[test]
fn one_orchestrator_on_sqlite() {
    survive(&[Sandbox::create()]);
}

#[test]
fn two_orchestrators_on_postgresql() {
    let database = Db::create(Cluster::New);
    let mut first = Sandbox::create();
    first.set("DFAKTO_STATES_STATECORE__Database", &database.address.connection_string());
    let second = first.neighbour();
    survive(&[first, second]);
}

#[test]
fn a_crash_of_the_database_loses_nothing() {
    let mut server = own_server(&[], &[]);
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_STATES_STATECORE__Database", &server.admin.connection_string());
    let states = sandbox.states();
    let mut sdk = sandbox.sdk();
    let machine =
        json!({"StartAt": "W", "States": {"W": {"Type": "Wait", "Seconds": 2, "End": true}}});
    let execution = sdk.start(&machine, &json!(7));
    server.restart().unwrap();
    wait_until("health", || states.get("/health").0 == 200);
    assert_eq!(sdk.finish(&execution).unwrap(), 7);
    assert!(!states.log().contains("no answer"), "the broken connection was waited for");
}

#[test]
fn a_frozen_orchestrator_loses_its_turn() {
    let database = Db::create(Cluster::New);
    let mut first = Sandbox::create();
    first.set("DFAKTO_STATES_STATECORE__Database", &database.address.connection_string());
    let mut frozen = first.states();
    let mut holder = database.session();
    holder.sql("BEGIN; LOCK transload_states.timers");
    database.wait_for_backend("wait_event = 'relation'");
    frozen.signal(Signal::SIGSTOP);
    drop(holder);

    let second = first.neighbour();
    let _states = second.states();
    let machine = json!({"StartAt": "S", "States": {"S": {"Type": "Succeed"}}});
    assert_eq!(second.sdk().execute(&machine, &json!(7)).unwrap(), 7);
    frozen.signal(Signal::SIGCONT);
    wait_until("health", || frozen.get("/health").0 == 200);
}
