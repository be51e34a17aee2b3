//! The orchestrator as users reach it: through AWS's own Python SDK.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{Failure, checkout, variable, wait_for};

/// A boto3 client in a Python process.
pub struct Sdk {
    python: Child,
    replies: BufReader<ChildStdout>,
}

/// The tests' Python, cut off from the developer's AWS settings.
pub(super) fn python() -> Command {
    let mut python = Command::new(variable("TRANSLOAD_TEST_PYTHON"));
    python
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"))
        .envs([("AWS_CONFIG_FILE", "/dev/null"), ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null")])
        .env("AWS_EC2_METADATA_DISABLED", "true");
    python
}

impl Sdk {
    pub(super) fn connect(address: &str, access_key: &str, secret_key: &str) -> Self {
        let mut python = python()
            .arg(checkout("tests/support/sdk.py"))
            .env("ENDPOINT", format!("http://{address}"))
            .envs([("ACCESS_KEY", access_key), ("SECRET_KEY", secret_key)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(python.stdout.take().unwrap());
        Self { python, replies }
    }

    /// Calls an operation such as `ListActivities`. A refusal gives its error code.
    #[track_caller]
    pub fn call(&mut self, operation: &str, parameters: Value) -> Result<Value, String> {
        writeln!(self.python.stdin.as_ref().unwrap(), "{}", json!([operation, parameters]))
            .unwrap();
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        let reply: Value =
            serde_json::from_str(&reply).expect("boto3 ended with the error printed above");
        reply.get("reply").cloned().ok_or_else(|| text(&reply["refusal"]))
    }

    /// The names of the registered activities.
    pub fn activities(&mut self) -> Vec<String> {
        let reply = self.call("ListActivities", json!({})).unwrap();
        reply["activities"]
            .as_array()
            .unwrap()
            .iter()
            .map(|activity| text(&activity["name"]))
            .collect()
    }

    /// Creates a state machine and starts it. Returns the execution's ARN.
    #[track_caller]
    pub fn start(&mut self, machine: &Value, input: &Value) -> String {
        let request = json!({
            "name": format!("test-{:08x}", rand::random::<u32>()),
            "definition": machine.to_string(),
            "roleArn": "arn:aws:iam::000000000000:role/test",
        });
        let created = self.call("CreateStateMachine", request).unwrap();
        let request =
            json!({"stateMachineArn": created["stateMachineArn"], "input": input.to_string()});
        text(&self.call("StartExecution", request).unwrap()["executionArn"])
    }

    /// Waits for the end of an execution, and returns its output or its error.
    #[track_caller]
    pub fn finish(&mut self, execution: &str) -> Result<Value, Failure> {
        let ended = wait_for("the end of the execution", || {
            let reply = self.call("DescribeExecution", json!({"executionArn": execution})).unwrap();
            (reply["status"] != "RUNNING").then_some(reply)
        });
        if ended["status"] == "SUCCEEDED" {
            return Ok(serde_json::from_str(&text(&ended["output"])).unwrap());
        }
        Err(Failure { name: text(&ended["error"]), cause: text(&ended["cause"]) })
    }

    /// [`Sdk::start`], then [`Sdk::finish`].
    #[track_caller]
    pub fn execute(&mut self, machine: &Value, input: &Value) -> Result<Value, Failure> {
        let execution = self.start(machine, input);
        self.finish(&execution)
    }
}

impl Drop for Sdk {
    fn drop(&mut self) {
        let _ = self.python.kill();
        let _ = self.python.wait();
    }
}

/// A string member, which is empty when absent.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
