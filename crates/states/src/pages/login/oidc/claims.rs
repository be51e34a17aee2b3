//! What a provider says of an account, and the role that follows from it.

use serde::Deserialize;
use serde_json::{Map, Value};
use settings::OidcSettings;

const EVERY_ACCOUNT: &str = "*";
const MAX_NAME_CHARACTERS: usize = 200;

#[derive(Deserialize)]
pub(super) struct Claims(Map<String, Value>);

impl Claims {
    /// A claim by its name, or else by a path such as `realm_access.roles`. Names may hold dots too.
    pub(super) fn find(&self, name: &str) -> Option<&Value> {
        find(&self.0, name)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.find(name)?.as_str()
    }

    /// The text of a claim, the texts of an array, or the keys of an object.
    pub(super) fn values(&self, name: &str) -> Vec<&str> {
        match self.find(name) {
            Some(Value::String(text)) => vec![text],
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            Some(Value::Object(members)) => members.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    /// Takes what the user info has beyond the ID token.
    pub(super) fn add(&mut self, mut more: Self) -> Result<(), String> {
        if more.text("sub") != self.text("sub") {
            return Err("its user info is about another account".to_owned());
        }
        more.0.append(&mut self.0);
        *self = more;
        Ok(())
    }

    pub(super) fn name(&self) -> String {
        let names = ["preferred_username", "email", "name", "sub"].map(|claim| self.text(claim));
        let name = names.into_iter().flatten().find(|name| !name.trim().is_empty());
        let characters = name.unwrap_or_default().chars();
        characters.filter(|character| !character.is_control()).take(MAX_NAME_CHARACTERS).collect()
    }

    /// `None` for an account that has no role.
    pub(super) fn may_operate(&self, settings: &OidcSettings) -> Option<bool> {
        let mut values = self.values(&settings.roles_claim);
        // At many providers anybody can type any address into a profile.
        let is_verified =
            self.find("email_verified").is_some_and(|flag| flag == true || flag == "true");
        if settings.roles_claim == "email" && !is_verified {
            values.clear();
        }
        let is_among = |role: &[String]| {
            role.iter().any(|value| value == EVERY_ACCOUNT || values.contains(&value.as_str()))
        };
        let is_operator = is_among(&settings.operators);
        (is_operator || is_among(&settings.viewers)).then_some(is_operator)
    }
}

fn find<'a>(members: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    members.get(path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        find(members.get(first)?.as_object()?, rest)
    })
}
