//! Pass: reshapes its input.

use serde_json::Value;

use crate::{
    data::DataFlow,
    definition::Fields,
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) struct PassState {
    result: Option<Value>,
}

impl PassState {
    pub(super) fn parse(fields: &mut Fields<'_>, flow: &mut DataFlow) -> Self {
        *flow = DataFlow::parse_pass(fields);
        Self { result: fields.value("Result").cloned() }
    }

    pub(super) fn attempt(&self, run: &Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
        let (flow, scope) = (&run.state(thread)?.flow, run.scope(thread)?);
        let input = run.frames.document(&thread.id)?;
        let arguments = flow.arguments(&scope, flow.select_input(&scope, &input)?)?;
        flow.exit(&scope, input, self.result.clone().unwrap_or(arguments)).map(Progress::Done)
    }
}
