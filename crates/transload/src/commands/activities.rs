//! `transload activities`.

use activities::Activity;
use protocol::SchemaKey;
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
    let row = |key: SchemaKey| {
        let mark = if key.required { required_mark } else { "" };
        let name = format!("{}{}{mark}", "  ".repeat(key.parents.len() + 1), key.name);
        [name, key.kind, key.description]
    };
    terminal::table(&Vec::from_iter(SchemaKey::all(schema).into_iter().map(row)))
}
