//! Fail: ends its thread with an error.

use serde_json::Value;

use crate::{
    Failure,
    data::{Expression, Setting},
    definition::Fields,
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) struct FailState {
    error: Option<Setting<String>>,
    cause: Option<Setting<String>>,
}

impl FailState {
    pub(super) fn parse(fields: &mut Fields<'_>) -> Self {
        let text =
            |value: &Value| value.as_str().map(str::to_owned).ok_or("must be a string".into());
        Self {
            error: Setting::parse_with(fields, ["Error", "ErrorPath"], text, Expression::parse),
            cause: Setting::parse_with(fields, ["Cause", "CausePath"], text, Expression::parse),
        }
    }

    pub(super) fn attempt(&self, run: &Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
        let scope = run.scope(thread)?;
        let input = run.frames.document(&thread.id)?;
        let error = Setting::optional(&self.error, &scope, &input)?;
        let cause = Setting::optional(&self.cause, &scope, &input)?;
        Err(Halt::Failed(Failure::new(error, cause)))
    }
}
