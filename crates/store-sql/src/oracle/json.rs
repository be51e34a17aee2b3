//! JSON text as Oracle's binary JSON.

use std::collections::HashSet;

use oracledb::JsonValue;
use serde_json::Value;

use super::values::{self, Checked};

pub(super) fn document(text: &str) -> Checked<JsonValue> {
    let document =
        serde_json::from_str(text).map_err(|_| "the text is not JSON, or is nested too deep")?;
    match keys_fit(&document) {
        true => encode(document),
        false => Err("the document's different keys take 64 KiB or more; load it into a CLOB"),
    }
}

fn encode(value: Value) -> Checked<JsonValue> {
    Ok(match value {
        Value::Null => JsonValue::Null,
        Value::Bool(value) => JsonValue::Boolean(value),
        Value::Number(number) => JsonValue::Number(values::number(number.as_str(), u8::MAX)?),
        Value::String(text) => JsonValue::String(text),
        Value::Array(items) => {
            JsonValue::JsonArray(items.into_iter().map(encode).collect::<Checked<_>>()?)
        }
        Value::Object(members) => {
            let members = members.into_iter().map(|(key, value)| match key.len() {
                ..=0xffff => Ok((key, encode(value)?)),
                _ => Err("a JSON key has more than 65535 bytes"),
            });
            JsonValue::JsonObject(members.collect::<Checked<_>>()?)
        }
    })
}

/// The driver writes a damaged document once its different keys of up to 255 bytes take 64 KiB.
fn keys_fit(document: &Value) -> bool {
    let (mut keys, mut rest) = (HashSet::new(), vec![document]);
    while let Some(value) = rest.pop() {
        match value {
            Value::Array(items) => rest.extend(items),
            Value::Object(members) => {
                keys.extend(members.keys().filter(|key| key.len() <= 0xff));
                rest.extend(members.values());
            }
            _ => {}
        }
    }
    keys.iter().map(|key| key.len() + 1).sum::<usize>() <= 0xffff
}

/// The server's text with sorted keys, since the driver writes them in any order and a document must have one text.
pub(super) fn sorted(text: &str) -> String {
    let Ok(mut document) = serde_json::from_str::<Value>(text) else { return text.to_owned() };
    document.sort_all_objects();
    document.to_string()
}
