//! A Task state that starts an execution of another machine, and may wait for its end.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Child, ChildEvent, Effect, EndedChild, Failure, Millis, Outcome, VisitStatus,
    definition::Fields,
    failure::{self, Halt},
    interpreter::{Phase, Progress, Run, Thread, failure_details, parse_payload},
};

const ARGUMENTS: [&str; 4] = ["StateMachineArn", "Name", "Input", "TraceHeader"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ChildCall {
    Start,
    /// Waits, and gives the child's input and output as text.
    Sync,
    /// Waits, and gives them as JSON.
    SyncJson,
}

/// A child that has been asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct OpenChild {
    call: ChildCall,
    timeout_seconds: Option<u32>,
    /// Known once it has started.
    arn: Option<String>,
}

impl ChildCall {
    pub(super) fn of_resource(resource: &str) -> Option<Self> {
        let (_partition, rest) = resource.strip_prefix("arn:")?.split_once(':')?;
        let name = rest.strip_prefix("states:::states:")?;
        [Self::Start, Self::Sync, Self::SyncJson].into_iter().find(|call| call.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Start => "startExecution",
            Self::Sync => "startExecution.sync",
            Self::SyncJson => "startExecution.sync:2",
        }
    }

    /// Checks the keys of the arguments, where the definition spells them out.
    pub(super) fn check_arguments(fields: &mut Fields<'_>) {
        let field = fields.arguments_field();
        let Some(Value::Object(arguments)) = fields.require(field).value(field) else { return };
        let name = |key: &'_ String| key.strip_suffix(".$").unwrap_or(key).to_owned();
        for key in arguments.keys().filter(|key| !ARGUMENTS.contains(&name(key).as_str())) {
            let message = format!("is not one of {}", ARGUMENTS.join(", "));
            fields.fault(&format!("{field}/{key}"), message);
        }
        if !arguments.keys().any(|key| name(key) == "StateMachineArn") {
            fields.fault(field, "StateMachineArn is required");
        }
    }

    pub(super) fn schedule(
        self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        arguments: &Value,
        timeout_seconds: Option<u32>,
    ) -> Result<Progress, Halt> {
        let scope = run.scope(thread)?;
        let text = |name| match &arguments[name] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone())),
            _ => Err(scope.error(format!("{name} must be a string"))),
        };
        let child = Child {
            thread: thread.id.clone(),
            machine_arn: text("StateMachineArn")?
                .ok_or_else(|| scope.error("StateMachineArn is missing"))?,
            name: text("Name")?,
            input: match &arguments["Input"] {
                Value::Null => "{}".to_owned(),
                Value::String(text) => text.clone(),
                input => input.to_string(),
            },
            waits: self != Self::Start,
        };
        let details = json!({
            "region": run.execution.arn.split(':').nth(3).unwrap_or_default(),
            "parameters": run.payload(run.state(thread)?, arguments)?,
            "timeoutInSeconds": timeout_seconds,
        });
        self.record(run, thread, "TaskScheduled", details);
        let event = run.recorded(thread);
        run.note(thread, VisitStatus::Running, |visit| visit.task_event = event);
        self.record(run, thread, "TaskStarted", json!({}));
        run.children.push(child);
        if let Some(seconds) = timeout_seconds {
            run.set_timer(&thread.id, run.now + Millis::from(seconds) * 1000);
        }
        Ok(Progress::Waiting(Phase::Child(OpenChild { call: self, timeout_seconds, arn: None })))
    }

    fn record(self, run: &mut Run<'_>, thread: &mut Thread, kind: &str, mut details: Value) {
        details["resourceType"] = "states".into();
        details["resource"] = self.name().into();
        run.record(thread, kind, details);
    }

    /// The child as `DescribeExecution` tells of it, in the spelling of a service integration.
    fn describe(self, child: &EndedChild) -> Result<Value, Halt> {
        let payload = |text: &str| match self {
            Self::SyncJson if matches!(child.outcome, Outcome::Succeeded(_)) => parse_payload(text),
            _ => Ok(text.into()),
        };
        let mut description = json!({
            "ExecutionArn": child.arn,
            "Input": payload(&child.input)?,
            "InputDetails": { "Included": true },
            "Name": child.name,
            "StartDate": child.started_at,
            "StateMachineArn": child.machine_arn,
            "StopDate": child.stopped_at,
        });
        let (status, failure) = match &child.outcome {
            Outcome::Succeeded(output) => {
                description["Output"] = payload(output)?;
                description["OutputDetails"] = json!({ "Included": true });
                ("SUCCEEDED", &Failure::default())
            }
            Outcome::Failed(failure) => ("FAILED", failure),
            Outcome::TimedOut(failure) => ("TIMED_OUT", failure),
            Outcome::Aborted(failure) => ("ABORTED", failure),
        };
        description["Status"] = status.into();
        for (key, text) in [("Error", &failure.error), ("Cause", &failure.cause)] {
            if let Some(text) = text {
                description[key] = text.as_str().into();
            }
        }
        Ok(description)
    }
}

impl OpenChild {
    pub(crate) fn handle(
        mut self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        event: ChildEvent,
    ) -> Result<Progress, Halt> {
        let result = match (event, &self.arn) {
            (ChildEvent::Started { arn, started_at }, None) => {
                run.note(thread, VisitStatus::Running, |visit| visit.child = Some(arn.clone()));
                let reply = json!({ "ExecutionArn": arn, "StartDate": started_at });
                if self.call != ChildCall::Start {
                    let details = json!({ "output": reply.to_string() });
                    self.call.record(run, thread, "TaskSubmitted", details);
                    self.arn = Some(arn);
                    return Ok(Progress::Waiting(Phase::Child(self)));
                }
                Ok(reply)
            }
            (ChildEvent::Refused { code, message }, None) => {
                let code = code.trim_end_matches("Exception");
                Err(Halt::named(&format!("StepFunctions.{code}Exception"), message))
            }
            (ChildEvent::Ended(child), Some(arn)) if child.arn == *arn => {
                self.call.describe(&child).and_then(|description| match child.outcome {
                    Outcome::Succeeded(_) => Ok(description),
                    _ => Err(Halt::named(failure::TASK_FAILED, description.to_string())),
                })
            }
            _ => return Ok(Progress::Unchanged),
        };
        self.clear_timer(run, thread);
        if let Err(Halt::Failed(failure)) = &result {
            self.call.record(run, thread, "TaskFailed", failure_details(failure));
        }
        let result = result?;
        self.call.record(run, thread, "TaskSucceeded", json!({ "output": result.to_string() }));
        let event = run.recorded(thread);
        run.note(thread, VisitStatus::Running, |visit| visit.result_event = event);
        run.conclude(thread, result)
    }

    /// Gives the child up because the state's timer fired.
    pub(crate) fn time_out(&self, run: &mut Run<'_>, thread: &mut Thread) -> Halt {
        let cause = format!(
            "The execution that the state '{}' started did not end within {} s",
            thread.state,
            self.timeout_seconds.unwrap_or_default()
        );
        let failure = Failure::named(failure::TIMEOUT, cause);
        self.stop(run, thread);
        self.call.record(run, thread, "TaskTimedOut", failure_details(&failure));
        Halt::Failed(failure)
    }

    pub(crate) fn stop(&self, run: &mut Run<'_>, thread: &Thread) {
        self.clear_timer(run, thread);
        if !run.withdraw_child(&thread.id) && self.call != ChildCall::Start {
            run.effect(Effect::StopChild(thread.id.clone()));
        }
    }

    fn clear_timer(&self, run: &mut Run<'_>, thread: &Thread) {
        if self.timeout_seconds.is_some() {
            run.clear_timer(&thread.id);
        }
    }
}
