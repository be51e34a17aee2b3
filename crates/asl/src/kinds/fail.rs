//! Fail: ends its thread with an error.

use serde_json::Value;

use crate::{
    Failure,
    data::Expression,
    definition::Fields,
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) struct FailState {
    error: Option<Expression>,
    cause: Option<Expression>,
}

impl FailState {
    pub(super) fn parse(fields: &mut Fields<'_>) -> Self {
        let mut text = |name, path_name| {
            fields.exclusive(name, path_name);
            let fixed = fields.text(name).map(|text| Expression::Literal(text.into()));
            fields.parsed(path_name, Expression::parse).or(fixed)
        };
        Self { error: text("Error", "ErrorPath"), cause: text("Cause", "CausePath") }
    }

    pub(super) fn attempt(&self, run: &Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
        let scope = run.scope(thread)?;
        let input = run.frames.document(&thread.id)?;
        let text = |expression: &Expression| match expression.evaluate(&scope, &input)? {
            Value::String(text) => Ok(text),
            _ => Err(scope.error("ErrorPath and CausePath must give strings")),
        };
        let error = self.error.as_ref().map(text).transpose()?;
        let cause = self.cause.as_ref().map(text).transpose()?;
        Err(Halt::Failed(Failure::new(error, cause)))
    }
}
