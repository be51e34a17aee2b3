//! The types of state, each with its fields and its behaviour in one file.

pub(crate) mod activity;
mod batcher;
pub(crate) mod child;
pub(crate) mod choice;
mod condition;
mod fail;
mod map;
mod parallel;
mod pass;
pub(crate) mod task;
mod wait;

use crate::{
    data::DataFlow,
    definition::{Fields, Graphs, Recovery},
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) enum Kind {
    Choice(choice::ChoiceState),
    Fail(fail::FailState),
    Map(Box<map::MapState>),
    Parallel(parallel::ParallelState),
    Pass(pass::PassState),
    Succeed,
    Task(task::TaskState),
    Wait(wait::WaitState),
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
            "Choice" => Self::Choice(choice::ChoiceState::parse(fields, flow)),
            "Fail" => Self::Fail(fail::FailState::parse(fields)),
            "Map" => Self::Map(Box::new(map::MapState::parse(fields, flow, recovery, graphs))),
            "Parallel" => {
                Self::Parallel(parallel::ParallelState::parse(fields, flow, recovery, graphs))
            }
            "Pass" => Self::Pass(pass::PassState::parse(fields, flow)),
            "Succeed" => {
                *flow = DataFlow::parse_succeed(fields);
                Self::Succeed
            }
            "Task" => Self::Task(task::TaskState::parse(fields, flow, recovery)),
            "Wait" => Self::Wait(wait::WaitState::parse(fields, flow)),
            other => {
                fields.fault(
                    "Type",
                    format!("'{other}' is not a type: use Task, Choice, Wait, Map, Parallel, Pass, Succeed or Fail"),
                );
                return None;
            }
        })
    }

    /// The name that history events start with.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Choice(_) => "Choice",
            Self::Fail(_) => "Fail",
            Self::Map(_) => "Map",
            Self::Parallel(_) => "Parallel",
            Self::Pass(_) => "Pass",
            Self::Succeed => "Succeed",
            Self::Task(_) => "Task",
            Self::Wait(_) => "Wait",
        }
    }

    /// Whether the state takes `Next` or `End`.
    pub(crate) fn takes_next(&self) -> bool {
        !matches!(self, Self::Choice(_) | Self::Fail(_) | Self::Succeed)
    }

    /// Whether the state can outlast the step that enters it.
    pub(crate) fn can_wait(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Parallel(_) | Self::Task(_) | Self::Wait(_))
    }

    /// Makes an attempt at the state: on entering it, and again for each retry.
    pub(crate) fn attempt(&self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        match self {
            Self::Choice(state) => state.attempt(run, thread),
            Self::Fail(state) => state.attempt(run, thread),
            Self::Map(state) => state.attempt(run, thread),
            Self::Parallel(state) => state.attempt(run, thread),
            Self::Pass(state) => state.attempt(run, thread),
            Self::Succeed => pass_through(run, thread),
            Self::Task(state) => state.attempt(run, thread),
            Self::Wait(state) => state.attempt(run, thread),
        }
    }
}

/// Ends a state whose result is its input.
pub(crate) fn pass_through(run: &Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
    let (flow, scope) = (&run.state(thread)?.flow, run.scope(thread)?);
    let input = run.frames.document(&thread.id)?;
    let result = flow.select_input(&scope, &input)?.into_owned();
    flow.exit(&scope, input, result).map(Progress::Done)
}
