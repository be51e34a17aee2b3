//! Payload templates: `Parameters`, `ItemSelector` and `ResultSelector`.

use serde_json::Value;

use super::{Expression, Scope};
use crate::{definition::Fields, failure::Halt};

#[derive(Debug)]
pub(crate) enum Template {
    Leaf(Expression),
    Array(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    /// Reads the template in the field `name`, if there is one.
    pub(crate) fn parse(fields: &mut Fields<'_>, name: &'static str) -> Option<Self> {
        let value = fields.value(name)?;
        Some(Self::compile(value, name, fields))
    }

    fn compile(value: &Value, place: &str, fields: &Fields<'_>) -> Self {
        match value {
            Value::Array(items) => {
                let compile =
                    |(index, item)| Self::compile(item, &format!("{place}/{index}"), fields);
                Self::Array(items.iter().enumerate().map(compile).collect())
            }
            Value::Object(members) => {
                let compile = |(key, value): (&String, &Value)| {
                    let place = format!("{place}/{key}");
                    let Some(name) = key.strip_suffix(".$") else {
                        return Some((key.clone(), Self::compile(value, &place, fields)));
                    };
                    let expression = match value.as_str() {
                        _ if members.contains_key(name) => Err(format!("'{name}' is also given")),
                        Some(text) => Expression::parse(text),
                        None => Err("must be a path or a function call, in a string".to_owned()),
                    };
                    Some((name.to_owned(), Self::Leaf(fields.accept(&place, expression)?)))
                };
                Self::Object(members.iter().filter_map(compile).collect())
            }
            scalar => Self::Leaf(Expression::Literal(scalar.clone())),
        }
    }

    pub(crate) fn render(&self, scope: &Scope<'_>, input: &Value) -> Result<Value, Halt> {
        match self {
            Self::Leaf(expression) => expression.evaluate(scope, input),
            Self::Array(items) => items.iter().map(|item| item.render(scope, input)).collect(),
            Self::Object(members) => members
                .iter()
                .map(|(key, member)| Ok((key.clone(), member.render(scope, input)?)))
                .collect(),
        }
    }
}
