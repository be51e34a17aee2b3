//! The line of each fault in a definition.

use std::collections::HashMap;

use jsonc_parser::{CollectOptions, ParseOptions, ast::Value, common::Ranged};

use crate::api::checks::MAX_DEFINITION_BYTES;

const MAX_FAULTS: usize = 100;

pub(super) struct Fault {
    pub(super) line: usize,
    /// Empty for the whole definition.
    pub(super) place: String,
    pub(super) message: String,
}

/// The first faults, in the order of their lines.
pub(super) fn find(text: &str) -> Vec<Fault> {
    if text.len() > MAX_DEFINITION_BYTES {
        let message =
            format!("it has {} bytes, and the limit is {MAX_DEFINITION_BYTES}", text.len());
        return vec![Fault { line: 1, place: String::new(), message }];
    }
    let Err(asl::InvalidDefinition { mut faults }) = asl::Machine::parse(text) else {
        return Vec::new();
    };
    faults.truncate(MAX_FAULTS);
    let lines = match serde_json::from_str::<serde_json::Value>(text) {
        Ok(_) => lines(text, &faults),
        Err(error) => vec![error.line().max(1); faults.len()],
    };
    let located = faults.into_iter().zip(lines).map(|(asl::Fault { place, message, .. }, line)| {
        Fault { line, place: place.trim_end_matches('/').to_owned(), message }
    });
    let mut faults = Vec::from_iter(located);
    faults.sort_by_key(|fault| fault.line);
    faults
}

/// A member that is missing has the line of the object that lacks it.
fn lines(json: &str, faults: &[asl::Fault]) -> Vec<usize> {
    // A state's name may hold a slash, so a place cannot be split into keys. It can be spelled again.
    fn above(place: &str) -> impl Iterator<Item = &str> {
        place.match_indices('/').map(|(end, _)| &place[..end]).chain([place])
    }
    let places = faults.iter().flat_map(|fault| above(&fault.place));
    let mut offsets: HashMap<_, _> = places.map(|place| (place, 0)).collect();
    let parsed =
        jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default());
    if let Some(root) = parsed.ok().and_then(|parsed| parsed.value) {
        walk("", root.start(), &root, &mut offsets);
    }
    let line = |fault: &asl::Fault| {
        let offset = above(&fault.place).map(|place| offsets[place]).max().unwrap_or(0);
        json.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    };
    faults.iter().map(line).collect()
}

/// Notes where each of the places starts. Of a key that is given twice, the last counts.
fn walk(place: &str, start: usize, value: &Value<'_>, offsets: &mut HashMap<&str, usize>) {
    let Some(offset) = offsets.get_mut(place) else { return };
    *offset = start;
    match value {
        Value::Object(object) => object.properties.iter().for_each(|member| {
            let place = format!("{place}/{}", member.name.as_str());
            walk(&place, member.start(), &member.value, offsets);
        }),
        Value::Array(array) => array.elements.iter().enumerate().for_each(|(index, item)| {
            walk(&format!("{place}/{index}"), item.start(), item, offsets);
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::find;

    fn lines(text: &str) -> Vec<usize> {
        find(text).iter().map(|fault| fault.line).collect()
    }

    #[test]
    fn each_fault_has_the_line_of_its_key_or_of_what_lacks_it() {
        let text = r#"{"Comment": "é",
          "StartAt": "in/out",
          "States": {
            "in/out": {"Type": "Task", "Resource": "a", "End": true,
              "Retry": [{"ErrorEquals": ["A"]},
                {"MaxAttempts": 1}]},
            "B": {"Type": "Pass", "End": true,
              "End": true}}}"#;
        assert_eq!(lines(text), [6, 7, 8]);
        assert_eq!(lines("{\n\"StartAt\": \"A\",\n}"), [3]);
        assert_eq!(lines(""), [1]);
        assert_eq!(lines(&format!("\n{}", "[".repeat(100_000))), [2]);
        assert!(lines(r#"{"StartAt": "A", "States": {"A": {"Type": "Succeed"}}}"#).is_empty());
    }
}
