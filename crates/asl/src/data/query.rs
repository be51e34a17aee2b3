//! A JSONata expression in a field, and what it sees: `$states` and the variables.

use serde_json::{Map, Value};

use super::{Scope, jsonata::Jsonata};
use crate::{
    Failure,
    definition::{Code, Fields},
    failure::{self, Halt},
};

/// The members of `$states` that only some fields have, with where that is.
const OCCASIONAL: [(&str, &str); 2] = [
    ("result", "the Output and Assign of a Task, Map or Parallel"),
    ("errorOutput", "the Output and Assign of a catcher"),
];

#[derive(Debug)]
pub(crate) struct Query {
    jsonata: Jsonata,
    /// Within its state, such as `Output/total`.
    location: String,
}

impl Query {
    /// Whether a value is meant as an expression.
    pub(crate) fn is_meant(fields: &Fields<'_>, value: &Value) -> bool {
        fields.is_jsonata()
            && value.as_str().is_some_and(|text| text.starts_with("{%") || text.ends_with("%}"))
    }

    /// `offered` is the member that `$states` has here, besides `input` and `context`.
    pub(super) fn parse(
        fields: &Fields<'_>,
        place: &str,
        value: &Value,
        offered: Option<&str>,
    ) -> Option<Self> {
        let parse = || {
            let source =
                value.as_str().and_then(|text| text.strip_prefix("{%")?.strip_suffix("%}"));
            let jsonata = Jsonata::parse(
                source
                    .ok_or("an expression starts with {% and ends with %}, with nothing around")?,
            )?;
            for (member, home) in OCCASIONAL {
                let names_it = |fields: &[String]| fields.first().is_some_and(|it| it == member);
                if offered != Some(member) && jsonata.reads("states").any(names_it) {
                    return Err(format!("$states.{member} exists only in {home}"));
                }
            }
            Ok(Self { jsonata, location: fields.place_in_state(place) })
        };
        parse().map_err(|problem| fields.coded_fault(Code::InvalidJsonata, place, problem)).ok()
    }

    /// Copies only what the expression reads, so that a Map's items do not each pay for a large input.
    pub(super) fn evaluate(&self, scope: &Scope<'_>, input: &Value) -> Result<Value, Halt> {
        let mut visible = Map::new();
        for name in self.jsonata.variables() {
            let mut part = Value::Null;
            if name == "states" {
                for fields in self.jsonata.reads(name) {
                    copy_from_states(&mut part, scope, input, fields)?;
                }
            } else {
                let Some(value) = scope.variable(name)? else { continue };
                self.jsonata.reads(name).for_each(|fields| copy(&mut part, &value, fields));
            }
            visible.insert(name.to_owned(), part);
        }
        match self.jsonata.evaluate(|name| visible.get(name), scope.now, &scope.dice) {
            Ok(Some(value)) => Ok(value),
            Ok(None) => Err(self.error(scope, "gives nothing (undefined)")),
            Err(problem) => Err(self.error(scope, &format!("failed: {problem}"))),
        }
    }

    pub(super) fn error(&self, scope: &Scope<'_>, problem: &str) -> Halt {
        scope.query_error(&self.location, problem)
    }
}

impl Scope<'_> {
    /// A `States.QueryEvaluationError` for the field at `location` in the state.
    pub(crate) fn query_error(&self, location: &str, problem: &str) -> Halt {
        let cause = format!("In the state '{}', {location} {problem}", self.state);
        let failure = Failure::named(failure::QUERY_EVALUATION_ERROR, cause);
        Halt::Failed(Failure { location: Some(location.to_owned()), ..failure })
    }
}

fn copy_from_states(
    states: &mut Value,
    scope: &Scope<'_>,
    input: &Value,
    fields: &[String],
) -> Result<(), Halt> {
    if !states.is_object() {
        *states = Map::new().into();
    }
    for (member, value) in [("input", input)].into_iter().chain(scope.offered) {
        if let Some(rest) = below(fields, &[member]) {
            copy(&mut states[member], value, rest);
        }
    }
    if let Some(rest) = below(fields, &["context"]) {
        copy(&mut states["context"], &scope.context(None), rest);
    }
    if let Some(rest) = below(fields, &["context", "Execution", "Input"]) {
        copy(&mut states["context"]["Execution"]["Input"], &*scope.execution_input()?, rest);
    }
    Ok(())
}

/// The part of `fields` that lies below `place`, or `None` if they lead elsewhere.
fn below<'f>(fields: &'f [String], place: &[&str]) -> Option<&'f [String]> {
    let agrees = fields.iter().zip(place).all(|(field, step)| field == step);
    agrees.then(|| fields.get(place.len()..).unwrap_or_default())
}

/// Copies what lies at `fields` in `source` to the same place in `target`.
fn copy(target: &mut Value, source: &Value, fields: &[String]) {
    let ([field, rest @ ..], Value::Object(members)) = (fields, source) else {
        return target.clone_from(source);
    };
    if !target.is_object() {
        *target = Map::new().into();
    }
    if let Some(member) = members.get(field) {
        copy(&mut target[field], member, rest);
    }
}
