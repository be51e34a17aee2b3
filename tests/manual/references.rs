//! The pages that are made from the code. `cargo xtask docs` rewrites them.

use std::fs;

use protocol::SchemaKey;
use settings::{Fallback, Key, Sources, StatesSettings, WorkersSettings};

use crate::support::*;

const NOTICE: &str = "<!-- `cargo xtask docs` makes this page from the code. Edit the code. -->";

/// Each activity with the page that explains it.
const GUIDES: &[(&str, &str)] = &[
    ("SQLBulkInsert", "bulk-insert.md"),
    ("SQLQuery", "sql-query.md"),
    ("sqlInsertFromJson", "json.md#sqlinsertfromjson"),
    ("Migrate", "migrate.md"),
    ("SubsetExtract", "subsets.md"),
    ("SubsetInject", "subset-inject.md"),
    ("DocumentEtl", "document-etl.md"),
    ("Http", "http.md"),
    ("GZip", "file-activities.md#gzip"),
    ("FileList", "file-activities.md"),
    ("FileCopy", "file-activities.md"),
    ("FileMove", "file-activities.md"),
    ("FileDelete", "file-activities.md"),
    ("SQLExport", "export.md"),
    ("exportToCsv", "export.md#exporttocsv"),
];

#[track_caller]
fn assert_current(page: &str, parts: &[String]) {
    let (path, made) = (checkout(page), format!("{NOTICE}\n\n{}\n", parts.join("\n\n")));
    if std::env::var_os("TRANSLOAD_TEST_REWRITE").is_some() {
        fs::write(&path, &made).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap_or_default();
    let change = made.lines().zip(kept.lines()).find(|(made, kept)| made != kept);
    assert!(made == kept, "{page} is not what the code says: run `cargo xtask docs`\n{change:#?}");
}

fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = rows.map(|cells| cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
    let rows = String::from_iter(rows.map(|row| format!("\n| {row} |")));
    format!("| {} |\n|{}{rows}", heading.join(" | "), "---|".repeat(N))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn name(key: &SchemaKey) -> String {
    format!(
        "`{}{}`",
        String::from_iter(key.parents.iter().map(|name| format!("{name}."))),
        key.name
    )
}

/// Fixed values start with a capital, and JSON's types do not.
fn kind(key: &SchemaKey) -> String {
    let spell = |kind: &str| {
        if kind.starts_with(char::is_uppercase) { format!("`{kind}`") } else { kind.to_owned() }
    };
    Vec::from_iter(key.kind.split('|').map(spell)).join(", ")
}

fn meaning(key: &SchemaKey) -> String {
    key.description.trim_end_matches('.').to_owned()
}

fn section(activity: &Value) -> String {
    let title = text(&activity["name"]);
    let guide = GUIDES.iter().find(|(name, _)| *name == title);
    let (_, guide) = guide.unwrap_or_else(|| panic!("GUIDES has no page for {title}"));
    let inputs = SchemaKey::all(&activity["input"]).into_iter().map(|key| {
        let default = match &key.default {
            _ if key.required => "Required".to_owned(),
            Some(value) => format!("`{}`", text(value)),
            None => String::new(),
        };
        [name(&key), kind(&key), default, meaning(&key)]
    });
    let inputs = table(["Input", "Type", "Default", "Meaning"], inputs);
    let outputs = match &SchemaKey::all(&activity["output"])[..] {
        [] => format!("The output is a JSON {}.", text(&activity["output"]["type"])),
        keys => table(
            ["Output", "Type", "Meaning"],
            keys.iter().map(|key| [name(key), kind(key), meaning(key)]),
        ),
    };
    let summary = text(&activity["summary"]);
    format!("## {title}\n\n{summary}. See [its page]({guide}).\n\n{inputs}\n\n{outputs}")
}

#[test]
fn the_activities_are_as_their_types_say() {
    let listing = Sandbox::create().transload(&["activities", "--json"]).output();
    let activities = listing.as_array().unwrap();
    let index = activities.iter().map(|activity| {
        let name = text(&activity["name"]);
        [format!("[`{name}`](#{})", name.to_lowercase()), text(&activity["summary"])]
    });
    let mut parts = vec![
        "# Reference of activities".to_owned(),
        "`transload activities NAME` prints the same keys, and with `--json` their JSON Schemas. Input keys ignore case.\n\
         Where no default stands, the meaning gives it, often in parentheses, or the key adds something optional.\n\
         `A.B` is the key `B` of the object `A`, or of each object in the array `A`. It is required only where `A` is given."
            .to_owned(),
        table(["Activity", "Does"], index),
    ];
    parts.extend(activities.iter().map(section));
    assert_current("docs/activities-reference.md", &parts);
}

/// Sections are in capitals, as beVault writes them.
fn variable_of(key: &Key) -> String {
    match key.path.rsplit_once(':') {
        Some((sections, name)) => format!("{}__{name}", sections.to_uppercase().replace(':', "__")),
        None => key.path.to_owned(),
    }
}

fn settings_table(prefix: &str, keys: &[Key]) -> String {
    let rows = keys.iter().map(|key| {
        let default = match key.default {
            Fallback::Text(value) => format!("`{value}`"),
            Fallback::Words(words) => words.to_owned(),
        };
        [format!("`{}`", variable_of(key)), default, key.meaning.to_owned()]
    });
    table([&format!("After `{prefix}`"), "Default", "Meaning"], rows)
}

#[test]
fn the_settings_are_as_their_keys_say() {
    let parts = [
        "# Reference of settings".to_owned(),
        "[Settings](settings.md) says where these are read from, and has the keys of [stores](settings.md#stores).\n\
         In `appsettings.json`, each `__` is a level of objects. [Observing](observing.md) has the variables of logs and traces."
            .to_owned(),
        "## Workers".to_owned(),
        settings_table(WorkersSettings::PREFIX, Key::OF_WORKERS),
        "## Orchestrator".to_owned(),
        settings_table(StatesSettings::PREFIX, Key::OF_STATES),
    ];
    assert_current("docs/settings-reference.md", &parts);
}

#[test]
fn each_listed_key_is_read_and_has_its_listed_default() {
    let sandbox = Sandbox::create();
    // The keys of a provider count only beside these.
    let provider = [
        ("HTTP__PublicUrl", "http://localhost"),
        ("LOGIN__OIDC__Issuer", "http://localhost"),
        ("LOGIN__OIDC__ClientId", "client"),
        ("LOGIN__OIDC__Viewers", "all"),
    ];
    let load = |given: Option<(String, &str)>| {
        let provider =
            provider.map(|(name, text)| (StatesSettings::PREFIX.to_owned() + name, text));
        let usual = provider.into_iter().chain([("TRANSLOAD_DATA_DIR".to_owned(), "data")]);
        let variables = std::collections::BTreeMap::from_iter(usual.chain(given));
        let variables = variables.into_iter().map(|(name, text)| (name, text.to_owned())).collect();
        let sources = Sources { folder: sandbox.path(""), stores_file: None, variables };
        format!("{:?} {:?}", WorkersSettings::load(&sources), StatesSettings::load(&sources))
    };
    let defaults = load(None);
    assert!(!defaults.contains("Err("), "{defaults}");
    for (prefix, keys) in
        [(WorkersSettings::PREFIX, Key::OF_WORKERS), (StatesSettings::PREFIX, Key::OF_STATES)]
    {
        for key in keys {
            let with = |text| load(Some((format!("{prefix}{}", variable_of(key)), text)));
            assert_ne!(with("321"), defaults, "{} is not read", key.path);
            if let Fallback::Text(value) = key.default {
                assert_eq!(with(value), defaults, "{} has another default", key.path);
            }
        }
    }
}

#[test]
fn each_key_that_the_code_names_is_listed() {
    let files = fs::read_dir(checkout("crates/settings/src")).unwrap();
    let code =
        String::from_iter(files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()));
    let constants =
        code.lines().filter_map(|line| line.split_once(": &str = \"")?.1.strip_suffix("\";"));
    let paths = constants.filter(|text| text.starts_with(char::is_uppercase) && text.contains(':'));
    let paths = Vec::from_iter(paths);
    assert!(!paths.is_empty());
    for path in paths {
        let mut listed = Key::OF_WORKERS.iter().chain(Key::OF_STATES);
        assert!(listed.any(|key| key.path == path), "keys.rs lacks {path}");
    }
}
