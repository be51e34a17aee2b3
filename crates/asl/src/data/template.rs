//! Payload templates: JSON with expressions in it, as in `Parameters`, `Arguments` or `Assign`.

use serde_json::Value;

use super::{Expression, Query, Scope, path::weight};
use crate::{
    definition::Fields,
    failure::{self, Halt},
};

const MAX_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub(crate) enum Template {
    Leaf(Expression),
    Query(Box<Query>),
    Array(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    /// Reads the template in the field `name`, if there is one.
    pub(crate) fn parse(fields: &mut Fields<'_>, name: &'static str) -> Option<Self> {
        Self::parse_offering(fields, name, None)
    }

    /// The same, for a field where `$states` also has the member `offered`.
    pub(super) fn parse_offering(
        fields: &mut Fields<'_>,
        name: &'static str,
        offered: Option<&str>,
    ) -> Option<Self> {
        let value = fields.value(name)?;
        Some(Self::compile(value, name, fields, offered))
    }

    fn compile(value: &Value, place: &str, fields: &Fields<'_>, offered: Option<&str>) -> Self {
        if Query::is_meant(fields, value)
            && let Some(query) = Query::parse(fields, place, value, offered)
        {
            return Self::Query(Box::new(query));
        }
        match value {
            Value::Array(items) => {
                let compile = |(index, item)| {
                    Self::compile(item, &format!("{place}/{index}"), fields, offered)
                };
                Self::Array(items.iter().enumerate().map(compile).collect())
            }
            Value::Object(members) => {
                let compile = |(key, value): (&String, &Value)| {
                    let place = format!("{place}/{key}");
                    let Some(name) = key.strip_suffix(".$").filter(|_| !fields.is_jsonata()) else {
                        return Some((key.clone(), Self::compile(value, &place, fields, offered)));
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
        self.fill(scope, input, &mut Tally::default())
    }

    fn fill(&self, scope: &Scope<'_>, input: &Value, tally: &mut Tally) -> Result<Value, Halt> {
        match self {
            Self::Leaf(expression) => tally.add(scope, expression.evaluate(scope, input)?),
            Self::Query(query) => tally.add(scope, query.evaluate(scope, input)?),
            Self::Array(items) => items.iter().map(|item| item.fill(scope, input, tally)).collect(),
            Self::Object(members) => members
                .iter()
                .map(|(key, member)| Ok((key.clone(), member.fill(scope, input, tally)?)))
                .collect(),
        }
    }
}

/// What a template has been filled with. Many fields can each copy a large input.
#[derive(Default)]
struct Tally {
    total: usize,
    /// It does not count, so that any payload can be passed on.
    largest: usize,
}

impl Tally {
    fn add(&mut self, scope: &Scope<'_>, value: Value) -> Result<Value, Halt> {
        let bytes = weight(&value);
        (self.total, self.largest) = (self.total + bytes, self.largest.max(bytes));
        if self.total - self.largest <= MAX_BYTES {
            return Ok(value);
        }
        let (state, limit) = (scope.state, MAX_BYTES >> 20);
        let cause =
            format!("In the state '{state}', the fields of a template take over {limit} MiB");
        Err(Halt::named(failure::DATA_LIMIT_EXCEEDED, cause))
    }
}
