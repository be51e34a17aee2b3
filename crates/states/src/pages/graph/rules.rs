//! A Choice rule in a few words.

use serde_json::Value;

/// By the ending of an operator's name. Longer endings come first.
const COMPARISONS: [(&str, &str); 6] = [
    ("GreaterThanEquals", "≥"),
    ("LessThanEquals", "≤"),
    ("GreaterThan", ">"),
    ("LessThan", "<"),
    ("Equals", "="),
    ("Matches", "matches"),
];

pub(super) fn describe(rule: &Value) -> String {
    if let Some(condition) = rule.get("Condition") {
        let text = plain(condition);
        let expression = text.strip_prefix("{%").and_then(|text| text.strip_suffix("%}"));
        return expression.unwrap_or(&text).trim().to_owned();
    }
    if let Some(negated) = rule.get("Not") {
        return format!("not ({})", describe(negated));
    }
    for (key, word) in [("And", " and "), ("Or", " or ")] {
        if let Some(rules) = rule[key].as_array() {
            return Vec::from_iter(rules.iter().map(operand)).join(word);
        }
    }
    let mut members = rule.as_object().into_iter().flatten();
    let test = members.find_map(|(operator, value)| test(operator, value));
    format!("{} {}", plain(&rule["Variable"]), test.unwrap_or_default())
}

fn operand(rule: &Value) -> String {
    if rule.get("And").or(rule.get("Or")).is_some() {
        format!("({})", describe(rule))
    } else {
        describe(rule)
    }
}

fn test(operator: &str, value: &Value) -> Option<String> {
    if let Some(quality) = operator.strip_prefix("Is") {
        let verb = if *value == false { "is not" } else { "is" };
        return Some(format!("{verb} {}", quality.to_lowercase()));
    }
    let (operator, value) = match operator.strip_suffix("Path") {
        Some(operator) => (operator, plain(value)),
        None => (operator, value.to_string()),
    };
    let (_, sign) = COMPARISONS.iter().find(|(ending, _)| operator.ends_with(ending))?;
    Some(format!("{sign} {value}"))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
