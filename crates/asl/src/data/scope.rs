//! What paths can see besides a state's input: the context object and the variables.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::path::{Path, Root, Segment, select};
use crate::{
    Execution, Millis, ThreadId,
    failure::{self, Halt},
    interpreter::{Frames, Redrive},
};

#[derive(Clone)]
pub(crate) struct Scope<'a> {
    pub(crate) dice: super::Dice,
    pub(crate) now: Millis,
    pub(crate) execution: &'a Execution,
    pub(crate) frames: &'a Frames<'a>,
    pub(crate) thread: ThreadId,
    pub(crate) state: &'a str,
    pub(crate) entered_at: Millis,
    pub(crate) retry_count: u32,
    pub(crate) redrive: Option<Redrive>,
    /// The index and value of a Map item, inside `ItemSelector`.
    pub(crate) item: Option<(usize, &'a Value)>,
    /// The name and value of `$states.result` or `$states.errorOutput`, where there is one.
    pub(crate) offered: Option<(&'static str, &'a Value)>,
}

impl Scope<'_> {
    pub(crate) fn read(&self, path: &Path, input: &Value) -> Result<Value, Halt> {
        self.find(path, input)?
            .ok_or_else(|| self.error(format!("the path '{path}' matches nothing")))
    }

    pub(crate) fn find(&self, path: &Path, input: &Value) -> Result<Option<Value>, Halt> {
        match &path.root {
            Root::Input => self.select(&path.segments, input),
            Root::Context => self.read_context(&path.segments),
            Root::Variable(name) => {
                self.variable(name)?.map_or(Ok(None), |value| self.select(&path.segments, &value))
            }
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Result<Option<Arc<Value>>, Halt> {
        self.frames.variable(&self.thread, name)
    }

    pub(super) fn execution_input(&self) -> Result<Arc<Value>, Halt> {
        self.frames.saved.input().map_err(Halt::Unreadable)
    }

    fn select(&self, segments: &[Segment], document: &Value) -> Result<Option<Value>, Halt> {
        select(segments, document).map_err(|problem| self.error(format!("a path {problem}")))
    }

    /// A `States.Runtime` error that names the state.
    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Halt {
        Halt::named(failure::RUNTIME, format!("In the state '{}', {problem}", self.state))
    }

    /// The execution's input may be large, so it is fetched and copied only for paths that need it.
    fn read_context(&self, segments: &[Segment]) -> Result<Option<Value>, Halt> {
        let field = |index| match segments.get(index) {
            Some(Segment::Field(name)) => Some(name.as_str()),
            _ => None,
        };
        let input = || self.execution_input();
        match (field(0), field(1)) {
            (Some("Execution"), Some("Input")) => self.select(&segments[2..], &*input()?),
            (None, _) | (Some("Execution"), None) => {
                self.select(segments, &self.context(Some(&*input()?)))
            }
            _ => self.select(segments, &self.context(None)),
        }
    }

    pub(super) fn context(&self, input: Option<&Value>) -> Value {
        let execution = self.execution;
        let mut context = json!({
            "Execution": {
                "Id": execution.arn,
                "Name": execution.name,
                "RoleArn": execution.role_arn,
                "StartTime": iso_time(execution.started_at),
                "RedriveCount": self.redrive.map_or(0, |redrive| redrive.count),
            },
            "StateMachine": { "Id": execution.machine_arn, "Name": execution.machine_name },
            "State": {
                "Name": self.state,
                "EnteredTime": iso_time(self.entered_at),
                "RetryCount": self.retry_count,
            },
        });
        if let Some(input) = input {
            context["Execution"]["Input"] = input.clone();
        }
        if let Some(redrive) = self.redrive {
            context["Execution"]["RedriveTime"] = iso_time(redrive.time).into();
        }
        if let Some((index, value)) = self.item {
            context["Map"] =
                json!({ "Item": { "Index": index, "Value": value, "Source": "STATE_DATA" } });
        }
        context
    }
}

fn iso_time(time: Millis) -> Option<String> {
    Timestamp::from_millisecond(time).ok().map(|time| format!("{time:.3}"))
}
