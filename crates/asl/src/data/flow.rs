//! A state's input and output processing.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{Handover, Path, Scope, Template, path::Root};
use crate::{
    definition::Fields,
    failure::{self, Halt},
};

/// The fields that shape what goes into a state and what comes out, in the order they apply.
/// Those of the query language that the state does not use stay at their defaults.
#[derive(Debug, Default)]
pub(crate) struct DataFlow {
    input_path: Filter,
    arguments: Option<Template>,
    result_selector: Option<Template>,
    pub(crate) handover: Handover,
    result_path: ResultPath,
    output_path: Filter,
}

/// What a state ends with.
pub(crate) struct Exit {
    pub(crate) output: Value,
    pub(crate) assigned: Map<String, Value>,
    /// The state that a rule or a catcher names, in place of `Next`.
    pub(crate) next: Option<String>,
}

impl DataFlow {
    /// Reads the fields of a state whose result is its input.
    pub(crate) fn parse(fields: &mut Fields<'_>) -> Self {
        Self::filtered(Handover::parse(fields, None), fields)
    }

    pub(crate) fn parse_succeed(fields: &mut Fields<'_>) -> Self {
        Self::filtered(Handover::parse_output(fields, None), fields)
    }

    pub(crate) fn parse_pass(fields: &mut Fields<'_>) -> Self {
        Self {
            arguments: Template::parse(fields, "Parameters"),
            result_path: ResultPath::parse(fields),
            ..Self::parse(fields)
        }
    }

    /// Reads the fields of a state that waits for a result.
    pub(crate) fn parse_work(fields: &mut Fields<'_>) -> Self {
        Self {
            result_selector: Template::parse(fields, "ResultSelector"),
            result_path: ResultPath::parse(fields),
            ..Self::filtered(Handover::parse(fields, Some("result")), fields)
        }
    }

    /// Reads the fields of a catcher, whose result is the error output.
    pub(crate) fn parse_catcher(fields: &mut Fields<'_>) -> Self {
        let handover = Handover::parse(fields, Some("errorOutput"));
        Self { handover, result_path: ResultPath::parse(fields), ..Self::default() }
    }

    /// Adds `Parameters` or `Arguments`.
    pub(crate) fn with_arguments(self, fields: &mut Fields<'_>) -> Self {
        Self { arguments: Template::parse(fields, fields.arguments_field()), ..self }
    }

    fn filtered(handover: Handover, fields: &mut Fields<'_>) -> Self {
        Self {
            input_path: Filter::parse(fields, "InputPath"),
            handover,
            output_path: Filter::parse(fields, "OutputPath"),
            ..Self::default()
        }
    }

    /// Applies `InputPath`.
    pub(crate) fn select_input<'v>(
        &self,
        scope: &Scope<'_>,
        input: &'v Value,
    ) -> Result<Cow<'v, Value>, Halt> {
        self.input_path.apply(scope, Cow::Borrowed(input))
    }

    /// Applies `Parameters` or `Arguments` to what `InputPath` selected.
    pub(crate) fn arguments(
        &self,
        scope: &Scope<'_>,
        selected: Cow<'_, Value>,
    ) -> Result<Value, Halt> {
        match &self.arguments {
            Some(template) => template.render(scope, &selected),
            None => Ok(selected.into_owned()),
        }
    }

    /// Applies the fields that follow the state's own work.
    pub(crate) fn exit(
        &self,
        scope: &Scope<'_>,
        input: Value,
        result: Value,
    ) -> Result<Exit, Halt> {
        self.exit_with(&self.handover, scope, input, result)
    }

    /// The same, with the `Assign` and `Output` of a Choice rule.
    pub(crate) fn exit_with(
        &self,
        handover: &Handover,
        scope: &Scope<'_>,
        input: Value,
        mut result: Value,
    ) -> Result<Exit, Halt> {
        if let Some(template) = &self.result_selector {
            result = template.render(scope, &result)?;
        }
        let (assigned, output) = handover.evaluate(scope, &input, &result)?;
        let combined = self.result_path.apply(scope, input, output.unwrap_or(result))?;
        let output = self.output_path.apply(scope, Cow::Owned(combined))?.into_owned();
        Ok(Exit { output, assigned, next: None })
    }
}

#[derive(Debug, Default)]
enum Filter {
    #[default]
    Everything,
    Nothing,
    At(Path),
}

impl Filter {
    fn parse(fields: &mut Fields<'_>, name: &'static str) -> Self {
        match fields.value(name) {
            Some(Value::Null) => Self::Nothing,
            _ => fields.parsed(name, Path::parse).map_or(Self::Everything, Self::At),
        }
    }

    fn apply<'v>(&self, scope: &Scope<'_>, value: Cow<'v, Value>) -> Result<Cow<'v, Value>, Halt> {
        match self {
            Self::Everything => Ok(value),
            Self::Nothing => Ok(Cow::Owned(json!({}))),
            Self::At(path) => scope.read(path, &value).map(Cow::Owned),
        }
    }
}

/// Where a result goes in the state's input.
#[derive(Debug, Default)]
enum ResultPath {
    #[default]
    Replace,
    Discard,
    At(Path),
}

impl ResultPath {
    fn parse(fields: &mut Fields<'_>) -> Self {
        let writable = |text: &str| match Path::parse_reference(text)? {
            path if path.root == Root::Input => Ok(path),
            _ => Err("the context object cannot be written to".to_owned()),
        };
        match fields.value("ResultPath") {
            Some(Value::Null) => Self::Discard,
            _ => fields.parsed("ResultPath", writable).map_or(Self::Replace, Self::At),
        }
    }

    fn apply(&self, scope: &Scope<'_>, input: Value, result: Value) -> Result<Value, Halt> {
        match self {
            Self::Replace => Ok(result),
            Self::Discard => Ok(input),
            Self::At(path) => path.write(input, result).ok_or_else(|| {
                let cause = format!(
                    "In the state '{}', the input has no room for ResultPath '{path}'",
                    scope.state
                );
                Halt::named(failure::RESULT_PATH_MATCH_FAILURE, cause)
            }),
        }
    }
}
