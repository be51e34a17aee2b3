//! A JSON Schema as the list of keys that people read.

use serde_json::{Map, Value};

/// A key of an activity's input or output.
#[derive(Debug, Clone)]
pub struct SchemaKey {
    /// The keys that lead to it, the outermost first.
    pub parents: Vec<String>,
    /// Its own name.
    pub name: String,
    /// Whether its object must have it.
    pub required: bool,
    /// Its types or fixed values, with `|` between them.
    pub kind: String,
    /// What it is when left out, unless that is nothing or empty.
    pub default: Option<Value>,
    /// What it means, in one line.
    pub description: String,
}

impl SchemaKey {
    /// Every key of a schema, each followed by those within it.
    pub fn all(schema: &Value) -> Vec<Self> {
        let mut keys = Vec::new();
        add_keys(schema, &[], &mut keys);
        keys
    }
}

fn add_keys(schema: &Value, parents: &[String], keys: &mut Vec<SchemaKey>) {
    for (key, member) in schema["properties"].as_object().into_iter().flatten() {
        keys.push(SchemaKey {
            parents: parents.to_vec(),
            name: key.clone(),
            required: list(&schema["required"]).iter().any(|name| name == key),
            kind: kind(member),
            default: member.get("default").filter(|value| !is_empty(value)).cloned(),
            description: member["description"].as_str().unwrap_or_default().replace('\n', " "),
        });
        add_keys(member, &[parents, std::slice::from_ref(key)].concat(), keys);
    }
    for inner in alternatives(schema).chain(schema.get("items")) {
        add_keys(inner, parents, keys);
    }
}

/// The types or the fixed values that a schema allows. Null only marks a key as optional.
fn kind(schema: &Value) -> String {
    let constants: Vec<_> = list(&schema["enum"]).iter().chain(schema.get("const")).collect();
    let own = if constants.is_empty() {
        list(&schema["type"]).iter().chain(schema.get("type")).collect()
    } else {
        constants
    };
    let own = own.into_iter().filter_map(Value::as_str).map(str::to_owned);
    let mut kinds: Vec<_> = own.chain(alternatives(schema).map(kind)).collect();
    if kinds.is_empty() {
        return "any".to_owned();
    }
    kinds.retain(|kind| !matches!(kind.as_str(), "null" | ""));
    kinds.dedup();
    kinds.join("|")
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    list(&schema["anyOf"]).iter().chain(list(&schema["oneOf"]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
