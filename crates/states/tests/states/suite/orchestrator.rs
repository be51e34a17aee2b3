//! A real orchestrator on a loopback port, and shorthands for calling it.

use std::{sync::LazyLock, time::Duration};

use protocol::*;
use serde_json::{Value, json};
use states::{Options, Server};
use tokio::{runtime::Runtime, task::JoinHandle};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::super::Storage;

pub(crate) const WORK: &str = "arn:aws:states:local:000000000000:activity:Work";

/// Dropping a database blocks the test's own runtime, and waits for any login that is half done.
static SERVERS: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) struct Orchestrator {
    _stop_on_drop: DropGuard,
    pub(crate) client: Client,
    pub(crate) access: ClientOptions,
    pub(crate) storage: Storage,
    pub(crate) shutdown: CancellationToken,
    pub(crate) running: JoinHandle<Result<(), states::Error>>,
}

pub(crate) fn options(storage: &Storage) -> Options {
    Options {
        tls: None,
        listen: ([127, 0, 0, 1], 0).into(),
        database: storage.database(),
        access_key: "key".into(),
        secret_key: "secret".into(),
        stores_key: vec![1; 32].into(),
        login: None,
        metrics: settings::MetricsAccess::Public,
        max_payload_bytes: 10_000,
        max_history_events: 100_000,
        retention: Default::default(),
        shortest_lease: Duration::from_secs(5),
    }
}

/// A machine of one Task for the activity `Work`, with further fields.
pub(crate) fn one_task(mut fields: Value) -> Value {
    fields["Type"] = "Task".into();
    fields["Resource"] = "Work".into();
    fields["End"] = true.into();
    json!({ "StartAt": "Load", "States": { "Load": fields } })
}

pub(crate) fn success(task: &GetActivityTaskOutput, output: &str) -> SendTaskSuccess {
    SendTaskSuccess { task_token: task.task_token.clone().unwrap(), output: output.into() }
}

pub(crate) fn poll() -> GetActivityTask {
    GetActivityTask {
        activity_arn: WORK.into(),
        worker_name: Some("tester".into()),
        transload: None,
    }
}

impl Orchestrator {
    pub(crate) async fn new() -> Self {
        Self::open(Storage::new().await).await
    }

    pub(crate) async fn open(storage: Storage) -> Self {
        Self::serve(Server::bind(options(&storage)).await.unwrap(), storage)
    }

    pub(crate) fn serve(server: Server, storage: Storage) -> Self {
        let access = ClientOptions {
            endpoint: format!("http://{}", server.address()),
            region: "any-region".into(),
            keys: protocol::KeySource::given("key".into(), "secret".into(), None),
            accept_invalid_certificates: false,
            authorities: None,
        };
        let shutdown = CancellationToken::new();
        let running = SERVERS.spawn(server.run(shutdown.clone()));
        let (client, _stop_on_drop) =
            (Client::new(access.clone()).unwrap(), shutdown.clone().drop_guard());
        Self { _stop_on_drop, client, access, storage, shutdown, running }
    }

    /// Starts again from what a kill would leave.
    pub(crate) async fn crash(self) -> Self {
        let storage = self.storage.after_crash().await;
        self.shutdown.cancel();
        self.running.await.unwrap().unwrap();
        Self::open(storage).await
    }

    pub(crate) async fn stop(self) -> Storage {
        self.shutdown.cancel();
        self.running.await.unwrap().unwrap();
        self.storage
    }

    pub(crate) async fn call<O: Operation>(&self, request: O) -> O::Output {
        self.client.call(&request).await.unwrap()
    }

    /// The code with which a call is refused.
    pub(crate) async fn refusal<O: Operation>(&self, request: O) -> String {
        match self.client.call(&request).await.map(drop) {
            Err(ClientError::Api(error) | ClientError::TaskGone(error)) => error.code,
            other => panic!("{} was not refused: {other:?}", O::NAME),
        }
    }

    pub(crate) async fn create(&self, definition: &Value) -> String {
        let request = CreateStateMachine {
            name: "machine".into(),
            definition: definition.to_string(),
            ..Default::default()
        };
        self.call(request).await.state_machine_arn
    }

    pub(crate) async fn start(&self, definition: &Value, input: &str) -> String {
        let state_machine_arn = self.create(definition).await;
        self.call(StartExecution { state_machine_arn, name: None, input: Some(input.into()) })
            .await
            .execution_arn
    }

    pub(crate) async fn register(&self) {
        self.call(CreateActivity { name: "Work".into(), tags: None }).await;
    }

    pub(crate) async fn take(&self) -> GetActivityTaskOutput {
        self.register().await;
        self.call(poll()).await
    }

    pub(crate) async fn ended(&self, execution: &str) -> DescribeExecutionOutput {
        let wait = async {
            loop {
                let described = self
                    .call(DescribeExecution {
                        execution_arn: execution.into(),
                        included_data: None,
                    })
                    .await;
                if described.status != ExecutionStatus::Running {
                    return described;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap()
    }
}
