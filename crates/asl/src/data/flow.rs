//! A state's input and output processing.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Path, Scope, Template, path::Root};
use crate::{
    definition::Fields,
    failure::{self, Halt},
};

/// The fields that shape what goes into a state and what comes out, in the order they apply.
#[derive(Debug, Default)]
pub(crate) struct DataFlow {
    input_path: Filter,
    parameters: Option<Template>,
    result_selector: Option<Template>,
    pub(crate) result_path: ResultPath,
    output_path: Filter,
}

/// What a state ends with.
pub(crate) struct Exit {
    pub(crate) output: Value,
    /// The state that a rule or a catcher names, in place of `Next`.
    pub(crate) next: Option<String>,
}

impl DataFlow {
    /// Reads `InputPath` and `OutputPath`. Each type of state adds the other fields that it allows.
    pub(crate) fn parse(fields: &mut Fields<'_>) -> Self {
        Self {
            input_path: Filter::parse(fields, "InputPath"),
            output_path: Filter::parse(fields, "OutputPath"),
            ..Self::default()
        }
    }

    /// Reads the fields of a state that waits for a result.
    pub(crate) fn parse_work(fields: &mut Fields<'_>) -> Self {
        Self {
            result_selector: Template::parse(fields, "ResultSelector"),
            result_path: ResultPath::parse(fields),
            ..Self::parse(fields)
        }
    }

    /// Adds `Parameters`.
    pub(crate) fn with_arguments(self, fields: &mut Fields<'_>) -> Self {
        Self { parameters: Template::parse(fields, "Parameters"), ..self }
    }

    /// Applies `InputPath`.
    pub(crate) fn select_input<'v>(
        &self,
        scope: &Scope<'_>,
        input: &'v Value,
    ) -> Result<Cow<'v, Value>, Halt> {
        self.input_path.apply(scope, Cow::Borrowed(input))
    }

    /// Applies `Parameters` to what `InputPath` selected.
    pub(crate) fn arguments(
        &self,
        scope: &Scope<'_>,
        selected: Cow<'_, Value>,
    ) -> Result<Value, Halt> {
        match &self.parameters {
            Some(template) => template.render(scope, &selected),
            None => Ok(selected.into_owned()),
        }
    }

    /// Applies `ResultSelector`, `ResultPath` and `OutputPath`.
    pub(crate) fn exit(
        &self,
        scope: &Scope<'_>,
        input: Value,
        mut result: Value,
    ) -> Result<Exit, Halt> {
        if let Some(template) = &self.result_selector {
            result = template.render(scope, &result)?;
        }
        let combined = self.result_path.apply(scope, input, result)?;
        let output = self.output_path.apply(scope, Cow::Owned(combined))?.into_owned();
        Ok(Exit { output, next: None })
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
pub(crate) enum ResultPath {
    #[default]
    Replace,
    Discard,
    At(Path),
}

impl ResultPath {
    pub(crate) fn parse(fields: &mut Fields<'_>) -> Self {
        let writable = |text: &str| match Path::parse_reference(text)? {
            path if path.root == Root::Input => Ok(path),
            _ => Err("the context object cannot be written to".to_owned()),
        };
        match fields.value("ResultPath") {
            Some(Value::Null) => Self::Discard,
            _ => fields.parsed("ResultPath", writable).map_or(Self::Replace, Self::At),
        }
    }

    pub(crate) fn apply(
        &self,
        scope: &Scope<'_>,
        input: Value,
        result: Value,
    ) -> Result<Value, Halt> {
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
