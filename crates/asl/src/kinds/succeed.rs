//! Succeed: ends its thread with its input.

use crate::{
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

pub(super) fn attempt(run: &Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
    let (flow, scope) = (&run.state(thread)?.flow, run.scope(thread)?);
    let input = run.frames.document(&thread.id)?;
    let result = flow.select_input(&scope, &input)?.into_owned();
    flow.output(&scope, input, result).map(Progress::Done)
}
