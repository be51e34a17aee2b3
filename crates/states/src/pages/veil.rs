//! What viewers see of inputs, outputs and definitions.
//!
//! A secret can travel under any name, so all text is hidden that is not known to be harmless, as in a store's `Config`.
//! The JSON may be cut off anywhere, so it is scanned and not parsed.

use serde_json::Value;

use super::Visitor;
use crate::secrets::{MASK, is_secret_key};

/// Keys whose text names a thing or says what happened.
const HARMLESS: &[&str] = &[
    // The States Language, and the history.
    "comment",
    "default",
    "error",
    "errorequals",
    "executionarn",
    "inputpath",
    "itemspath",
    "mode",
    "name",
    "next",
    "outputpath",
    "querylanguage",
    "resource",
    "resultpath",
    "startat",
    "statemachinearn",
    "status",
    "type",
    "variable",
    "workername",
    "errormessage",
    "errortype",
    "message",
    // Activities' inputs.
    "column",
    "columns",
    "connectionname",
    "destinationfiletoken",
    "filetoken",
    "format",
    "ifexists",
    "mergekeys",
    "method",
    "queryfiletoken",
    "rule",
    "scenariofiletoken",
    "schema",
    "schemaname",
    "table",
    "tablename",
    "tables",
    // Their outputs.
    "checksum",
    "defaultedcolumns",
    "manifesttoken",
    "matchedby",
    "notes",
    "rejectstoken",
    "route",
    "watermark",
];
/// Keys whose text can be JSON in turn.
const NESTING: &[&str] = &["input", "output", "parameters"];

impl Visitor {
    /// Hides the values of a JSON text from a viewer.
    pub(super) fn veil(&self, text: &mut String) {
        if !self.may_operate() {
            *text = json(text);
        }
    }

    /// The same for the cause of a failure.
    pub(super) fn veil_cause(&self, text: &mut String) {
        if !self.may_operate() {
            *text = cause(text);
        }
    }
}

/// A cause is words, or else the report of a child execution, which has the child's input.
pub(super) fn cause(text: &str) -> String {
    if text.trim_start().starts_with('{') { json(text) } else { text.to_owned() }
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

fn json(mut rest: &str) -> String {
    let mut shown = String::new();
    // The key that values now belong to, and those of the objects and arrays around them.
    let (mut key, mut outer) = (String::new(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let token;
        (token, rest) = rest.split_at(token_length(rest, first));
        match first {
            '{' => outer.push(std::mem::take(&mut key)),
            '[' => outer.push(key.clone()),
            '}' | ']' => key = outer.pop().unwrap_or_default(),
            '"' if rest.trim_start().starts_with(':') => {
                key = token.trim_matches('"').to_lowercase()
            }
            '"' => {
                shown += &string(&key, token);
                continue;
            }
            _ if is_sign(first) || matches!(token, "true" | "false" | "null") => {}
            _ if token.parse::<serde_json::Number>().is_ok() && !is_secret_key(&key) => {}
            _ => {
                shown += MASK;
                continue;
            }
        }
        shown += token;
    }
    shown
}

fn is_sign(sign: char) -> bool {
    sign.is_whitespace() || "{}[],:…".contains(sign)
}

fn token_length(text: &str, first: char) -> usize {
    let mut is_escaped = true;
    let ends_string = |&(_, sign): &(usize, char)| {
        let ends = sign == '"' && !is_escaped;
        is_escaped = sign == '\\' && !is_escaped;
        ends
    };
    match first {
        '"' => text.char_indices().find(ends_string).map_or(text.len(), |(at, _)| at + 1),
        _ if is_sign(first) => first.len_utf8(),
        _ => text.find(|sign| sign == '"' || is_sign(sign)).unwrap_or(text.len()),
    }
}

fn string(key: &str, token: &str) -> String {
    let is_path = |text: &str| text.starts_with('$') && !text.contains(['\'', '"']);
    let shown = match serde_json::from_str::<String>(token) {
        Ok(text) if key == "cause" => cause(&text),
        Ok(text) if NESTING.contains(&key) && is_json(&text) => json(&text),
        Ok(text) if key.ends_with(".$") && is_path(&text) => text,
        Ok(text) if HARMLESS.contains(&key) => text,
        _ => MASK.to_owned(),
    };
    Value::from(shown).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_start_of_a_text_shows_a_secret() {
        let inner = json!({"pw": "hunter2", "Input": "{hunter2", "Password": 271828});
        let whole = json!({
            "TableName": "orders", "rows": 3, "a\"b": ["\\", "x\": hunter2"], "Tables": ["t", {"x": "hunter2"}, "u"],
            "Cause": json!({"Input": inner.to_string(), "Cause": "no table"}).to_string(),
            "x.$": "States.Format('hunter2')", "y.$": "$.pw",
        });
        let whole = whole.to_string();
        for end in 0..=whole.len() {
            let shown = json(&whole[..end]);
            assert!(!shown.contains("hun") && !shown.contains("27"), "{shown}");
        }
        let shown: Value = serde_json::from_str(&json(&whole)).unwrap();
        assert_eq!(
            [&shown["TableName"], &shown["Tables"][2], &shown["y.$"]],
            ["orders", "u", "$.pw"]
        );
        assert!(shown["rows"] == 3 && shown["Cause"].as_str().unwrap().contains("no table"));
    }
}
