//! The orchestrator's API, as a client that outlasts its outages.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::loopback;

use super::http::{Keys, Request};
use super::{DEADLINE, patiently, pause};

const ARN: &str = "arn:aws:states:local:000000000000";
const POLL: Duration = Duration::from_millis(150);

/// Orchestrators that share a database.
pub(super) struct Api {
    pub(super) ports: Vec<u16>,
    pub(super) keys: Keys,
}

impl Api {
    /// Chooses the ports and the keys of so many orchestrators.
    pub(super) fn new(orchestrators: usize) -> Result<Self> {
        Ok(Self {
            ports: (0..orchestrators).map(|_| loopback::free_port()).collect::<Result<_>>()?,
            keys: Keys { access: "TRIAL".to_owned(), secret: loopback::password() },
        })
    }

    pub(super) fn create_machine(&self, name: &str, definition: &Value) -> Result<()> {
        let request = json!({"name": name, "definition": definition.to_string()});
        self.call("CreateStateMachine", &request).map(drop)
    }

    /// Gives the execution's ARN.
    pub(super) fn start(&self, machine: &str, name: &str, input: &Value) -> Result<String> {
        let machine_arn = format!("{ARN}:stateMachine:{machine}");
        let request =
            json!({"stateMachineArn": machine_arn, "name": name, "input": input.to_string()});
        let reply = self.ask("StartExecution", &request)?;
        // A call whose answer was lost may have started an execution that has ended since.
        let refusal = reply["__type"].as_str();
        ensure!(refusal.is_none_or(|name| name.ends_with("ExecutionAlreadyExists")), "{reply}");
        Ok(format!("{ARN}:execution:{machine}:{name}"))
    }

    pub(super) fn redrive(&self, execution: &str) -> Result<()> {
        let request = json!({"executionArn": execution, "clientToken": loopback::password()});
        self.call("RedriveExecution", &request).map(drop)
    }

    /// Waits for the end of an execution, and gives the cause if it did not succeed.
    pub(super) fn failure(&self, execution: &str) -> Result<Option<String>> {
        let started = Instant::now();
        loop {
            pause(POLL)?;
            let described = self.call("DescribeExecution", &json!({"executionArn": execution}))?;
            match described["status"].as_str().context("an execution has no status")? {
                "SUCCEEDED" => return Ok(None),
                "RUNNING" => ensure!(
                    started.elapsed() < DEADLINE,
                    "{execution} is stuck at {}",
                    self.history(execution)?.last().unwrap_or_default()
                ),
                other => return Ok(Some(described["cause"].as_str().unwrap_or(other).to_owned())),
            }
        }
    }

    /// Its first 1,000 events.
    pub(super) fn history(&self, execution: &str) -> Result<Vec<Value>> {
        let request =
            json!({"executionArn": execution, "maxResults": 1000, "includeExecutionData": false});
        Ok(serde_json::from_value(self.call("GetExecutionHistory", &request)?["events"].take())?)
    }

    /// How many of a machine's executions are running, up to 100.
    pub(super) fn running(&self, machine: &str) -> Result<usize> {
        let machine_arn = format!("{ARN}:stateMachine:{machine}");
        let request = json!({"stateMachineArn": machine_arn, "statusFilter": "RUNNING"});
        let reply = self.call("ListExecutions", &request)?;
        Ok(reply["executions"].as_array().context("no list of executions")?.len())
    }

    fn call(&self, operation: &str, request: &Value) -> Result<Value> {
        let reply = self.ask(operation, request)?;
        ensure!(reply["__type"].is_null(), "{operation} was refused: {reply}");
        Ok(reply)
    }

    /// Gives the answer or the refusal of whichever orchestrator has one.
    fn ask(&self, operation: &str, request: &Value) -> Result<Value> {
        let (body, mut turn) = (&request.to_string(), 0);
        patiently(|| {
            let port = self.ports[turn % self.ports.len()];
            turn += 1;
            let headers = vec![
                ("content-type", "application/x-amz-json-1.0".to_owned()),
                ("x-amz-target", format!("AWSStepFunctions.{operation}")),
            ];
            let request = Request { port, method: "POST", path: "/", query: "", headers, body };
            let reply = request.send_signed(&self.keys, "states")?;
            ensure!(reply.status < 500, "{}", reply.body);
            Ok(serde_json::from_str(&reply.body)?)
        })
        .with_context(|| format!("no orchestrator answers {operation}"))
    }
}
