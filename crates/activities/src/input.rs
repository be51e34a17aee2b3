//! Reading a task's input, whose keys ignore case, into an activity's input type.

use schemars::Schema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stores::{Error, ErrorKind, Result};

/// Words so common in a state that, at the top of an input, they are leftovers. Ignoring them costs no row.
const LEFTOVERS: [&str; 5] = ["Name", "Value", "Type", "Format", "Timeout"];

/// Reads the input by its schema. A near miss of a known key is refused, and so is a key of another level. Other
/// unknown keys are logged, unless the schema lists them under `x-ignored`, or denies them because one
/// that is overlooked would do harm.
pub(crate) fn read<T: DeserializeOwned>(input: Value, schema: &Schema) -> Result<T> {
    let mut unknown = Vec::new();
    let input = respell(input, schema.as_value(), "", &mut unknown)?;
    for Unknown { place, key } in unknown {
        let mut homes = Vec::new();
        find_homes(&key, schema.as_value(), &input, "", &mut homes);
        // Machines often pass their whole state, which may well hold what a key was filled from.
        let filled = homes.iter().any(|(_, object)| member(object, &key).is_some());
        if place.is_empty() {
            let leftover = LEFTOVERS.iter().any(|word| word.eq_ignore_ascii_case(&key));
            homes.retain(|(_, object)| !leftover && object.is_object());
        }
        if !filled && !homes.is_empty() {
            let homes: Vec<_> = homes.iter().map(|(home, _)| named(home)).collect();
            return Err(invalid(&place, format!("{key} belongs in {}", homes.join(" or "))));
        }
        tracing::warn!(key = path(&place, &key), "ignoring an unknown input key");
    }
    serde_path_to_error::deserialize(input).map_err(|error| {
        let place = error.path().to_string();
        invalid(if place == "." { "" } else { &place }, error.into_inner().to_string())
    })
}

/// A key that the object at `place` does not have.
struct Unknown {
    place: String,
    key: String,
}

/// Collects the places, outside arrays, that have this key, each with what the input gives there.
fn find_homes<'a>(
    key: &str,
    schema: &Value,
    given: &'a Value,
    place: &str,
    homes: &mut Vec<(String, &'a Value)>,
) {
    for (name, inner) in
        keyword(schema, "properties").and_then(Value::as_object).into_iter().flatten()
    {
        if name.eq_ignore_ascii_case(key) {
            homes.push((place.to_owned(), given));
        }
        find_homes(key, inner, &given[name], &path(place, name), homes);
    }
}

fn member<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    object
        .as_object()?
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key))
        .map(|(_, value)| value)
}

fn path(place: &str, key: &str) -> String {
    if place.is_empty() { key.to_owned() } else { format!("{place}.{key}") }
}

fn named(place: &str) -> &str {
    if place.is_empty() { "the input" } else { place }
}

fn invalid(place: &str, cause: String) -> Error {
    ErrorKind::InvalidInput.because(cause).at(named(place))
}

/// Gives keys and choices the spelling that the schema has, and takes null for a key that was left out.
fn respell(value: Value, schema: &Value, place: &str, unknown: &mut Vec<Unknown>) -> Result<Value> {
    match (value, keyword(schema, "properties").and_then(Value::as_object)) {
        (Value::Object(mut given), Some(known)) => {
            let ignored: Vec<_> = words(schema, "x-ignored").collect();
            given.retain(|key, value| {
                !value.is_null() && !ignored.iter().any(|name| name.eq_ignore_ascii_case(key))
            });
            let respelled = respell_keys(given, known, place, unknown)?;
            match unknown.iter().find(|unknown| is_closed(schema) && unknown.place == place) {
                Some(Unknown { key, .. }) => {
                    let keys: Vec<_> = known.keys().map(String::as_str).collect();
                    Err(invalid(place, format!("unknown key {key}; it has {}", keys.join(", "))))
                }
                None => Ok(Value::Object(respelled)),
            }
        }
        (Value::String(_), Some(known))
            if let Some(name) =
                place.rsplit('.').next().filter(|name| known.contains_key(*name)) =>
        {
            Err(invalid(place, format!(r#"expected an object: write "{name}": {{"{name}": "…"}}"#)))
        }
        (value @ Value::Bool(_), Some(_))
            if words(schema, "type").any(|word| word == "boolean") =>
        {
            Ok(value)
        }
        (Value::String(text), Some(_)) if let Some(value) = meaning(&text, schema) => Ok(value),
        // serde would fill a struct from an array by position.
        (value, Some(known)) if !value.is_null() => {
            let keys: Vec<_> = known.keys().map(String::as_str).collect();
            Err(invalid(place, format!("expected an object with keys such as {}", keys.join(", "))))
        }
        (Value::Array(items), _) if let Some(schema) = keyword(schema, "items") => {
            let item = |(index, item)| respell(item, schema, &format!("{place}[{index}]"), unknown);
            items.into_iter().enumerate().map(item).collect()
        }
        (Value::String(text), _) => Ok(meaning(&text, schema).unwrap_or(text.into())),
        (value, _) => Ok(value),
    }
}

/// The choice that a string names, or the boolean or integer that `States.Format` has made a string of.
fn meaning(text: &str, schema: &Value) -> Option<Value> {
    let takes = |name| words(schema, "type").any(|word| word == name);
    if takes("string") {
        let mut choices = words(schema, "enum").chain(words(schema, "const"));
        choices.find(|choice| choice.eq_ignore_ascii_case(text)).map(Value::from)
    } else if takes("boolean") {
        text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from)
    } else if takes("integer") || takes("number") {
        text.parse::<i64>().ok().map(Value::from)
    } else {
        None
    }
}

/// Whether an object denies unknown keys. A longer form of its own key, such as `Masking`, is then a near miss.
fn is_closed(schema: &Value) -> bool {
    keyword(schema, "additionalProperties") == Some(&Value::Bool(false))
}

fn keyword<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    forms(schema).into_iter().find_map(|form| form.get(name))
}

/// The strings that a keyword has, alone or in a list, in any form of a schema.
fn words<'a>(schema: &'a Value, name: &'a str) -> impl Iterator<Item = &'a str> {
    let values = forms(schema).into_iter().filter_map(move |form| form.get(name));
    values
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
        .filter_map(Value::as_str)
}

/// A schema and all of its alternatives.
fn forms(schema: &Value) -> Vec<&Value> {
    let alternatives =
        ["anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten();
    std::iter::once(schema).chain(alternatives.flat_map(forms)).collect()
}

fn respell_keys(
    given: Map<String, Value>,
    known: &Map<String, Value>,
    place: &str,
    unknown: &mut Vec<Unknown>,
) -> Result<Map<String, Value>> {
    let (mut respelled, mut others) = (Map::new(), Vec::new());
    for (key, value) in given {
        match known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key)) {
            Some((name, schema)) => {
                let value = respell(value, schema, &path(place, name), unknown)?;
                if respelled.insert(name.clone(), value).is_some() {
                    return Err(invalid(
                        place,
                        format!("{name} is given twice, in different letter case"),
                    ));
                }
            }
            None => others.push(key),
        }
    }
    for key in others {
        // A key that is given cannot be the one that was meant.
        let is_meant = |(name, schema): &(&String, &Value)| {
            let is_longer =
                is_closed(schema) && key.to_lowercase().starts_with(&name.to_lowercase());
            !respelled.contains_key(*name) && (is_longer || is_near_miss(&key, name))
        };
        match known.iter().find(is_meant) {
            Some((meant, _)) => {
                return Err(invalid(place, format!("unknown key {key}; did you mean {meant}?")));
            }
            None => unknown.push(Unknown { place: place.to_owned(), key }),
        }
    }
    Ok(respelled)
}

/// Whether a key is a known one with a slip of the hand, other separators, or its last word left out.
fn is_near_miss(key: &str, known: &str) -> bool {
    let key: String =
        key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    let slips = if known.len() >= 8 { 2 } else { 1 };
    let without_last_word = &known[..known.rfind(char::is_uppercase).unwrap_or(0)];
    (key.len().abs_diff(known.len()) <= slips
        && strsim::osa_distance(&key, &known.to_lowercase()) <= slips)
        || (without_last_word.len() > 3 && key.eq_ignore_ascii_case(without_last_word))
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use schemars::generate::SchemaSettings;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    #[serde(rename_all = "PascalCase")]
    struct Outer {
        items: Option<Vec<Inner>>,
    }

    #[derive(Debug, Default, Deserialize, JsonSchema, PartialEq)]
    #[serde(rename_all = "PascalCase", default)]
    struct Inner {
        truncate_first: bool,
        mode: Option<Mode>,
        free: Value,
    }

    #[derive(Debug, Deserialize, JsonSchema, PartialEq)]
    enum Mode {
        /// Documented, which gives it a schema of its own.
        NonQuery,
        Reader,
    }

    fn read_item(item: Value) -> Result<Inner> {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let outer: Outer = read(
            json!({"ITEMS": [item]}),
            &settings.into_generator().into_root_schema_for::<Outer>(),
        )?;
        Ok(outer.items.unwrap().remove(0))
    }

    #[test]
    fn keys_and_choices_ignore_case_and_data_keeps_it() {
        let item = read_item(
            json!({"truncatefirst": true, "mode": "nonquery", "free": {"MODE": 1}, "taskResult": 1}),
        );
        assert_eq!(
            item,
            Ok(Inner {
                truncate_first: true,
                mode: Some(Mode::NonQuery),
                free: json!({"MODE": 1})
            })
        );
        assert_eq!(
            read_item(json!({"TruncateFirst": null, "Mode": "READER"})).unwrap().mode,
            Some(Mode::Reader)
        );
    }

    #[test]
    fn a_string_becomes_a_boolean_only_where_one_is_expected() {
        let item = read_item(json!({"TruncateFirst": "TRUE", "Free": "true"})).unwrap();
        assert_eq!((item.truncate_first, item.free), (true, json!("true")));
    }

    #[test]
    fn near_misses_are_refused() {
        for key in ["TruncateFrist", "truncate_first", "Truncate"] {
            let cause = read_item(json!({key: true})).unwrap_err().to_string();
            assert_eq!(cause, format!("Items[0]: unknown key {key}; did you mean TruncateFirst?"));
        }
    }

    #[test]
    fn faults_are_placed() {
        let cause = |item| read_item(item).unwrap_err().to_string();
        assert!(
            cause(json!({"TruncateFirst": 3})).starts_with("Items[0].TruncateFirst: invalid type")
        );
        assert!(cause(json!({"mode": "Reader", "MODE": "Reader"})).contains("Mode is given twice"));
        assert!(cause(json!({"TruncateFirst": "yes"})).contains("expected a boolean"));
        assert!(cause(json!([true])).starts_with("Items[0]: expected an object"));
    }
}
