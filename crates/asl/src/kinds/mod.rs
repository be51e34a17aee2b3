//! The types of state, each with its fields and its behaviour in one file.

mod fail;
pub(crate) mod map;
mod pass;
mod succeed;
pub(crate) mod task;

use crate::{
    data::DataFlow,
    definition::{Fields, Graphs, Recovery},
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) enum Kind {
    Fail(fail::FailState),
    Map(map::MapState),
    Pass(pass::PassState),
    Succeed,
    Task(task::TaskState),
}

impl Kind {
    /// Reads a state, filling in the parts of `flow` and `recovery` that its type allows.
    pub(crate) fn parse(
        fields: &mut Fields<'_>,
        flow: &mut DataFlow,
        recovery: &mut Recovery,
        graphs: &mut Graphs,
    ) -> Option<Self> {
        Some(match fields.require("Type").text("Type")? {
            "Fail" => Self::Fail(fail::FailState::parse(fields)),
            "Map" => Self::Map(map::MapState::parse(fields, flow, recovery, graphs)),
            "Pass" => Self::Pass(pass::PassState::parse(fields, flow)),
            "Succeed" => {
                *flow = DataFlow::parse_filters(fields);
                Self::Succeed
            }
            "Task" => Self::Task(task::TaskState::parse(fields, flow, recovery)),
            other => {
                fields.fault(
                    "Type",
                    format!("'{other}' is not supported: use Task, Pass, Map, Succeed or Fail"),
                );
                return None;
            }
        })
    }

    /// The name that history events start with.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Fail(_) => "Fail",
            Self::Map(_) => "Map",
            Self::Pass(_) => "Pass",
            Self::Succeed => "Succeed",
            Self::Task(_) => "Task",
        }
    }

    /// Whether the state takes neither `Next` nor `End`.
    pub(crate) fn is_terminal(&self) -> bool {
        matches!(self, Self::Fail(_) | Self::Succeed)
    }

    /// Makes an attempt at the state: on entering it, and again for each retry.
    pub(crate) fn attempt(&self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        match self {
            Self::Fail(state) => state.attempt(run, thread),
            Self::Map(state) => state.attempt(run, thread),
            Self::Pass(state) => state.attempt(run, thread),
            Self::Succeed => succeed::attempt(run, thread),
            Self::Task(state) => state.attempt(run, thread),
        }
    }
}
