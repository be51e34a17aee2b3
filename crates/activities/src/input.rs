//! Reading a task's input, whose keys ignore case, into an activity's input type.

use schemars::Schema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stores::{Error, ErrorKind, Result};

/// Reads the input by its schema. A near miss of a known key is refused, and other unknown keys are logged.
pub(crate) fn read<T: DeserializeOwned>(input: Value, schema: &Schema) -> Result<T> {
    serde_path_to_error::deserialize(respell(input, schema.as_value(), "")?).map_err(|error| {
        let place = error.path().to_string();
        invalid(if place == "." { "" } else { &place }, error.into_inner().to_string())
    })
}

fn invalid(place: &str, cause: String) -> Error {
    ErrorKind::InvalidInput.because(cause).at(if place.is_empty() { "the input" } else { place })
}

/// Gives keys and choices the spelling that the schema has, and takes null for a key that was left out.
fn respell(value: Value, schema: &Value, place: &str) -> Result<Value> {
    let forms = forms(schema);
    let keyword = |name| forms.iter().find_map(|form| form.get(name));
    match (value, keyword("properties").and_then(Value::as_object)) {
        (Value::Object(given), Some(known)) => respell_keys(given, known, place).map(Value::Object),
        // serde would fill a struct from an array by position.
        (value, Some(known)) if !value.is_null() => {
            let keys: Vec<_> = known.keys().map(String::as_str).collect();
            Err(invalid(place, format!("expected an object with keys such as {}", keys.join(", "))))
        }
        (Value::Array(items), _) if let Some(schema) = keyword("items") => {
            let item = |(index, item)| respell(item, schema, &format!("{place}[{index}]"));
            items.into_iter().enumerate().map(item).collect()
        }
        (Value::String(text), _) => {
            let listed = forms.iter().filter_map(|form| form.get("enum")?.as_array()).flatten();
            let mut choices = listed
                .chain(forms.iter().filter_map(|form| form.get("const")))
                .filter_map(Value::as_str);
            Ok(choices
                .find(|choice| choice.eq_ignore_ascii_case(&text))
                .map_or(text.into(), Value::from))
        }
        (value, _) => Ok(value),
    }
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
) -> Result<Map<String, Value>> {
    let path = |key: &str| if place.is_empty() { key.to_owned() } else { format!("{place}.{key}") };
    let (mut respelled, mut unknown) = (Map::new(), Vec::new());
    for (key, value) in given {
        match known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key)) {
            Some(_) if value.is_null() => {}
            Some((name, schema)) => {
                if respelled.insert(name.clone(), respell(value, schema, &path(name))?).is_some() {
                    return Err(invalid(
                        place,
                        format!("{name} is given twice, in different letter case"),
                    ));
                }
            }
            None => unknown.push(key),
        }
    }
    for key in unknown {
        // A key that is given cannot be the one that was meant.
        match known.keys().find(|name| !respelled.contains_key(*name) && is_near_miss(&key, name)) {
            Some(meant) => {
                return Err(invalid(place, format!("unknown key {key}; did you mean {meant}?")));
            }
            None => tracing::warn!(key = path(&key), "ignoring an unknown input key"),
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
        assert!(cause(json!([true])).starts_with("Items[0]: expected an object"));
    }
}
