//! `Assign` and `Output`: what a state, a Choice rule or a catcher hands to the states after it.

use serde_json::{Map, Value};

use super::{Scope, Template};
use crate::{
    definition::{Code, Fields},
    failure::Halt,
};

#[derive(Debug, Default)]
pub(crate) struct Handover {
    assign: Option<Template>,
    /// The names in `Assign`, each with its place in the definition.
    pub(crate) variables: Vec<(String, String)>,
    output: Option<Template>,
    is_jsonata: bool,
    /// The member of `$states` that holds the result.
    offered: Option<&'static str>,
}

impl Handover {
    pub(crate) fn parse(fields: &mut Fields<'_>, offered: Option<&'static str>) -> Self {
        let members = fields.typed("Assign", "an object", Value::as_object);
        let variable = |key: &String| {
            let name = key.strip_suffix(".$").filter(|_| !fields.is_jsonata()).unwrap_or(key);
            let place = format!("Assign/{key}");
            if !is_variable_name(name) {
                let message = "a variable's name is a letter, then up to 79 letters, digits or _, \
                               and is not 'states'";
                fields.coded_fault(Code::InvalidVariable, &place, message);
            }
            (name.to_owned(), fields.place_of(&place))
        };
        Self {
            variables: members.into_iter().flat_map(Map::keys).map(variable).collect(),
            assign: Template::parse_offering(fields, "Assign", offered),
            ..Self::parse_output(fields, offered)
        }
    }

    /// For a state that cannot assign.
    pub(crate) fn parse_output(fields: &mut Fields<'_>, offered: Option<&'static str>) -> Self {
        let output = Template::parse_offering(fields, "Output", offered);
        Self { output, is_jsonata: fields.is_jsonata(), offered, ..Self::default() }
    }

    /// The new variables, and the value of `Output`. Both see the variables as they were on entry.
    pub(super) fn evaluate(
        &self,
        scope: &Scope<'_>,
        input: &Value,
        result: &Value,
    ) -> Result<(Map<String, Value>, Option<Value>), Halt> {
        let render = |template: &Template| {
            let scope = Scope { offered: self.offered.map(|name| (name, result)), ..scope.clone() };
            template.render(&scope, if self.is_jsonata { input } else { result })
        };
        let assigned = match self.assign.as_ref().map(render).transpose()? {
            Some(Value::Object(assigned)) => assigned,
            _ => Map::new(),
        };
        Ok((assigned, self.output.as_ref().map(render).transpose()?))
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && name.chars().count() <= 80
        && name != "states"
}
