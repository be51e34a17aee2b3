//! Home, the lists, and a machine's own pages.

mod editor;
mod executions;
mod home;
mod roles;
mod schedules;
mod upgrade;

use super::login::{DATABASE, PASSWORD};
use super::{PageClient, Reply};
use crate::support::{Api, Cluster, Daemon, Db, Sandbox, Value, json};

/// Text that would break out of an element, an attribute or a `textarea`.
const HOSTILE: &str = "\"'></textarea><script>alert(1)</script>";
const ESCAPED: &str = "&lt;/textarea&gt;&lt;script&gt;alert(1)";

/// An orchestrator, with an operator logged in.
struct Site {
    client: PageClient,
    api: Api,
    _states: Daemon,
    sandbox: Sandbox,
}

fn on_both_databases(test: impl Fn(&mut Site)) {
    test(&mut Site::start(Sandbox::create()));
    let (mut sandbox, database) = (Sandbox::create(), Db::create(Cluster::Old));
    sandbox.set(DATABASE, &database.address.connection_string());
    test(&mut Site::start(sandbox));
}

fn machine_arn(name: &str) -> String {
    format!("arn:aws:states:local:000000000000:stateMachine:{name}")
}

/// A machine of one task.
fn task(activity: &str) -> Value {
    json!({"StartAt": "Load", "States": {"Load": {"Type": "Task", "Resource": activity, "End": true}}})
}

/// A machine that fails with its input's `cause`, if that has one.
fn fallible() -> Value {
    let failing = json!({"Variable": "$.cause", "IsPresent": true, "Next": "Fail"});
    json!({"StartAt": "Which", "States": {
        "Which": {"Type": "Choice", "Choices": [failing], "Default": "Done"},
        "Fail": {"Type": "Fail", "Error": "Load.Broke", "CausePath": "$.cause"},
        "Done": {"Type": "Succeed"},
    }})
}

/// What follows a heading, up to the next. It is empty without that heading.
fn section<'a>(page: &'a str, heading: &str) -> &'a str {
    let mut sections = page.split("<h2").skip(1);
    let found = sections.find(|rest| rest.split_once('>').unwrap().1.starts_with(heading));
    found.unwrap_or_default()
}

/// The last part of the address that each row of a list leads with.
fn listed(page: &str) -> Vec<&str> {
    let addresses = page.split("<a class=\"name\" href=\"").skip(1);
    addresses.map(|rest| rest.split('"').next().unwrap().rsplit('/').next().unwrap()).collect()
}

fn next_page(reply: &Reply) -> String {
    reply.after("rel=\"next\" href=\"").replace("&amp;", "&")
}

impl Site {
    fn start(mut sandbox: Sandbox) -> Self {
        let password = "the password of this site";
        let states = sandbox.set(PASSWORD, password).set("TZ", "Asia/Tokyo").states();
        let client = PageClient::with_password(&states, password);
        Self { client, api: Api::of(&sandbox), _states: states, sandbox }
    }

    #[track_caller]
    fn page(&mut self, path: &str) -> String {
        self.client.get(path).ok()
    }

    #[track_caller]
    fn create(&self, name: &str, definition: &Value) {
        let request = json!({"name": name, "definition": definition.to_string()});
        self.api.call::<protocol::CreateStateMachine>(request);
    }

    #[track_caller]
    fn run(&self, machine: &str, name: &str, input: &str) {
        let request =
            json!({"stateMachineArn": machine_arn(machine), "name": name, "input": input});
        self.api.call::<protocol::StartExecution>(request);
    }

    /// Takes a task, and answers it with an output or a failure's cause.
    #[track_caller]
    fn work(&self, activity: &str, result: Result<Value, &str>) {
        let arn = self.api.call::<protocol::CreateActivity>(json!({"name": activity})).activity_arn;
        let token =
            self.api.call::<protocol::GetActivityTask>(json!({"activityArn": arn})).task_token;
        match result {
            Ok(output) => self.api.call::<protocol::SendTaskSuccess>(
                json!({"taskToken": token, "output": output.to_string()}),
            ),
            Err(cause) => self.api.call::<protocol::SendTaskFailure>(
                json!({"taskToken": token, "error": "Load.Broke", "cause": cause}),
            ),
        };
    }
}
