//! Parallel: runs a thread for each branch, all on the same input.

use serde_json::Value;

use crate::{
    data::DataFlow,
    definition::{Fields, Graphs, Recovery},
    failure::Halt,
    interpreter::{FanOut, Progress, Run, Thread, Weight},
};

#[derive(Debug)]
pub(crate) struct ParallelState {
    /// The first state of each.
    pub(crate) branches: Vec<String>,
}

impl ParallelState {
    pub(super) fn parse(
        fields: &mut Fields<'_>,
        flow: &mut DataFlow,
        recovery: &mut Recovery,
        graphs: &mut Graphs,
    ) -> Self {
        *flow = DataFlow::parse_work(fields).with_arguments(fields);
        *recovery = Recovery::parse(fields);
        let parse = |fields: &mut Fields<'_>, _| Some(graphs.parse(fields, false));
        Self { branches: fields.require_some("Branches").list("Branches", parse) }
    }

    pub(super) fn attempt(&self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        let (state, scope) = (run.state(thread)?, run.scope(thread)?);
        let input = run.frames.document(&thread.id)?;
        let arguments = state.flow.arguments(&scope, state.flow.select_input(&scope, &input)?)?;
        let text = run.payload(state, &arguments)?;
        let mut weight = Weight::default();
        self.branches.iter().try_for_each(|_| weight.add(&text, thread))?;
        run.record(thread, "ParallelStateStarted", Value::Null);
        FanOut::new(0, None).start(run, thread, vec![text; self.branches.len()])
    }
}
