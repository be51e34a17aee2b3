//! A state's input and output processing.

use std::{borrow::Cow, ops::RangeInclusive};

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
    pub(crate) parameters: Option<Template>,
    pub(crate) result_selector: Option<Template>,
    pub(crate) result_path: ResultPath,
    output_path: Filter,
}

impl DataFlow {
    /// Reads `InputPath` and `OutputPath`. Each type of state adds the other fields that it allows.
    pub(crate) fn parse_filters(fields: &mut Fields<'_>) -> Self {
        Self {
            input_path: Filter::parse(fields, "InputPath"),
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
    pub(crate) fn output(
        &self,
        scope: &Scope<'_>,
        input: Value,
        mut result: Value,
    ) -> Result<Value, Halt> {
        if let Some(template) = &self.result_selector {
            result = template.render(scope, &result)?;
        }
        let combined = self.result_path.apply(scope, input, result)?;
        Ok(self.output_path.apply(scope, Cow::Owned(combined))?.into_owned())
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

/// A whole number that is given in the definition or read from the input.
#[derive(Debug)]
pub(crate) enum Amount {
    Fixed(u32),
    At(Path, RangeInclusive<u32>),
}

impl Amount {
    pub(crate) fn parse(
        fields: &mut Fields<'_>,
        [name, path_name]: [&'static str; 2],
        range: RangeInclusive<u32>,
    ) -> Option<Self> {
        fields.exclusive(name, path_name);
        let fixed = fields.whole_number(name, range.clone()).map(Self::Fixed);
        fields.parsed(path_name, Path::parse_reference).map(|path| Self::At(path, range)).or(fixed)
    }

    pub(crate) fn evaluate(
        amount: &Option<Self>,
        scope: &Scope<'_>,
        input: &Value,
    ) -> Result<Option<u32>, Halt> {
        match amount {
            None => Ok(None),
            Some(Self::Fixed(number)) => Ok(Some(*number)),
            Some(Self::At(path, range)) => {
                crate::definition::whole_number(&scope.read(path, input)?, range)
                    .map(Some)
                    .map_err(|problem| scope.error(format!("the value at '{path}' {problem}")))
            }
        }
    }
}
