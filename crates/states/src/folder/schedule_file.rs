//! `NAME.schedules.json`: one schedule or a list of them, with comments and trailing commas.

use std::collections::HashSet;

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Ranged};
use protocol::{MissedRuns, Overlap};
use serde_json::Value;

use crate::schedule::{self, Plan};

const KEYS: [&str; 8] =
    ["Name", "Cron", "TimeZone", "Input", "Enabled", "Overlap", "MissedRuns", "Comment"];
const DEFAULT_NAME: &str = "default";

/// What a file holds and what is wrong with it, each with its line.
#[derive(Default)]
pub(super) struct ScheduleFile {
    pub(super) plans: Vec<(usize, Plan)>,
    pub(super) faults: Vec<(usize, String)>,
}

pub(super) fn read(text: &str, machine: &str, max_payload_bytes: usize) -> ScheduleFile {
    let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let mut reader =
        Reader { machine, max_payload_bytes, line_ends, file: ScheduleFile::default() };
    // These would turn a slip, or a path such as "C:\data", into other input without a word.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        allow_non_finite_numbers: false,
        ..ParseOptions::default()
    };
    match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options) {
        Ok(parsed) => match parsed.value {
            Some(ast::Value::Array(list)) => {
                list.elements.into_iter().for_each(|node| reader.schedule(node));
            }
            Some(node) => reader.schedule(node),
            None => reader.fault(1, "the file is empty; write [] for no schedule".to_owned()),
        },
        Err(error) => {
            let cause = format!("not JSON at column {}: {}", error.column_display(), error.kind());
            reader.fault(error.line_display(), cause);
        }
    }
    reader.file
}

struct Reader<'a> {
    machine: &'a str,
    max_payload_bytes: usize,
    line_ends: Vec<usize>,
    file: ScheduleFile,
}

impl Reader<'_> {
    fn line(&self, node: &impl Ranged) -> usize {
        self.line_ends.partition_point(|&end| end < node.start()) + 1
    }

    fn fault(&mut self, line: usize, cause: String) {
        self.file.faults.push((line, cause));
    }

    fn schedule(&mut self, node: ast::Value<'_>) {
        let line = self.line(&node);
        let ast::Value::Object(object) = node else {
            let cause = r#"a schedule is an object, such as {"Cron": "30 2 * * *"}"#;
            return self.fault(line, cause.to_owned());
        };
        let mut plan = Plan::new(self.machine.to_owned(), DEFAULT_NAME.to_owned(), String::new());
        let mut given = HashSet::new();
        for property in object.properties {
            let (line, written) = (self.line(&property), property.name.as_str());
            let outcome = match KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(written)) {
                None => Err(format!("unknown key; the keys are {}", KEYS.join(", "))),
                Some(_) if property.value.as_null_keyword().is_some() => Ok(()),
                Some(key) if !given.insert(key) => Err("given twice".to_owned()),
                Some(key) => self.set(&mut plan, key, &property.value.into()),
            };
            if let Err(cause) = outcome {
                self.fault(line, format!("{written:.100}: {cause}"));
            }
        }
        if !given.contains("Cron") {
            self.fault(line, "Cron is missing".to_owned());
        }
        if self.file.plans.iter().any(|(_, other)| other.name == plan.name) {
            let cause = format!("two schedules are named '{}'; give each its own Name", plan.name);
            self.fault(line, cause);
        }
        self.file.plans.push((line, plan));
    }

    fn set(&self, plan: &mut Plan, key: &str, value: &Value) -> Result<(), String> {
        match key {
            "Name" => plan.name = text(value, schedule::check_name)?,
            "Cron" => plan.cron = text(value, schedule::check_cron)?,
            "TimeZone" => plan.time_zone = text(value, schedule::check_time_zone)?,
            "Input" => plan.input = self.input(value)?,
            "Enabled" => plan.enabled = choice(value, [("true", true), ("false", false)])?,
            "Overlap" => {
                plan.overlap = choice(value, [("Skip", Overlap::Skip), ("Allow", Overlap::Allow)])?;
            }
            "MissedRuns" => {
                let choices = [("CatchUp", MissedRuns::CatchUp), ("Skip", MissedRuns::Skip)];
                plan.missed_runs = choice(value, choices)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn input(&self, value: &Value) -> Result<String, String> {
        // EventBridge takes JSON inside a string, which here would start a machine with a string.
        if let Some(Ok(Value::Object(_))) = value.as_str().map(serde_json::from_str) {
            return Err("write the object itself, without quotes around it".to_owned());
        }
        let input = value.to_string();
        schedule::check_input(&input, self.max_payload_bytes).map(|()| input)
    }
}

fn text(value: &Value, check: fn(&str) -> Result<(), String>) -> Result<String, String> {
    let text = value.as_str().ok_or("must be text in quotes")?.trim();
    check(text).map(|()| text.to_owned())
}

fn choice<T: Copy>(value: &Value, choices: [(&str, T); 2]) -> Result<T, String> {
    let written = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&written));
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        format!("must be {} or {}, not '{written:.100}'", choices[0].0, choices[1].0)
    })
}
