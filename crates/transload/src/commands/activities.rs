//! `transload activities`.

use activities::Activity;
use serde_json::Value;

use crate::exit::Failed;
use crate::terminal;

pub(super) fn show(name: Option<&str>, json: bool) -> Result<(), Failed> {
    let all = activities::all();
    match (name.map(find).transpose()?, json) {
        (None, true) => terminal::print_json(&all.iter().map(workers::describe).collect()),
        (None, false) => {
            let row = |activity: &Activity| [activity.name, activity.summary].map(str::to_owned);
            terminal::print(terminal::table(&all.iter().map(row).collect::<Vec<_>>()))
        }
        (Some(activity), true) => terminal::print_json(&workers::describe(&activity)),
        (Some(activity), false) => terminal::print(format_args!(
            "{}: {}\n\nInput (keys ignore case; * is required)\n{}\n\nOutput\n{}",
            activity.name,
            activity.summary,
            keys(activity.input_schema.as_value(), "*"),
            keys(activity.output_schema.as_value(), ""),
        )),
    }
}

/// The activity of this bare name, ignoring case.
pub(super) fn find(name: &str) -> Result<Activity, Failed> {
    let found = activities::all().into_iter().find(|known| known.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        Failed::usage(format!("there is no activity named '{name}'; {}", suggestion(name)))
    })
}

/// What to try in place of a name that no activity has. It may carry an environment.
pub(super) fn suggestion(name: &str) -> String {
    let bare = name.rsplit('-').next().unwrap_or(name).to_lowercase();
    let distance = |known: &&str| strsim::damerau_levenshtein(&bare, &known.to_lowercase());
    let names: Vec<_> = activities::all().iter().map(|activity| activity.name).collect();
    match names.iter().copied().min_by_key(distance).filter(|known| distance(known) <= 3) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => format!("the activities are {}", names.join(", ")),
    }
}

fn keys(schema: &Value, required_mark: &str) -> String {
    let mut rows = Vec::new();
    add_keys(schema, 1, required_mark, &mut rows);
    terminal::table(&rows)
}

fn add_keys(schema: &Value, depth: usize, required_mark: &str, rows: &mut Vec<[String; 3]>) {
    for (key, member) in schema["properties"].as_object().into_iter().flatten() {
        let required = list(&schema["required"]).iter().any(|name| name == key);
        let mark = if required { required_mark } else { "" };
        let description = member["description"].as_str().unwrap_or_default();
        let name = format!("{}{key}{mark}", "  ".repeat(depth));
        rows.push([name, kind(member), description.replace('\n', " ")]);
        add_keys(member, depth + 1, required_mark, rows);
    }
    for inner in alternatives(schema).chain(schema.get("items")) {
        add_keys(inner, depth, required_mark, rows);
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

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    list(&schema["anyOf"]).iter().chain(list(&schema["oneOf"]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
