//! Paths, intrinsic calls, JSONata and whole definitions, parsed and then run.

use std::sync::Arc;

use asl::{Event, Execution, Limits, Machine, Outcome, ReadError, Saved};
use proptest::prelude::*;

use super::{damaged, ends, seeded};
use crate::support::{Value, json};

const INPUT: &str = r#"{"n": 2, "text": "é,b", "at": "2026-01-01T00:00:00Z", "tables": [
    {"name": "orders", "rows": 10, "tags": ["big", "hot"]}, {"name": "Log", "rows": 2.5, "key": null}]}"#;

const PATHS: &[&str] = &[
    "$.tables[-2:1].name",
    "$..tags[0, 1]",
    "$.tables[0]['name', 'rows']",
    "$$.Execution.Input.tables[*].tags.length()",
    "$.tables[?(@.rows >= $.n && !(@.name =~ /l.{1,3}/i) || @.tags size 2)]",
    "$.tables[?(@.name in ['a', \"Log\", 1.5] || @.tags[?(@ == 'hot')])]",
    "States.Format('a\\{{}\\'{}', $.text, States.MathAdd($.n, -1))",
    "States.ArrayGetItem(States.ArrayPartition(States.ArrayRange(1, 9, 2), 2), 1)",
    "States.ArrayContains(States.ArrayUnique(States.Array(1, 1.0, null, true)), 1)",
    "States.JsonMerge(States.StringToJson('\\{\"a\": 1\\}'), $.tables[0], false)",
    "States.StringSplit(States.Base64Decode(States.Base64Encode($.text)), ',')",
    "States.Hash(States.JsonToString(States.MathRandom(1, 9, 3)), 'SHA-1')",
];

const JSONATA: &[&str] = &[
    "$states.input.tables[rows > 2]^(>name){name: $sum(rows) * 2 % 7}",
    "$partition($range(1, 9, 2), 2)[-1] ~> $append([1..3])",
    "$map($states.input.tables, function($t, $i) { $pad($substring($t.name, 1, 3), -9, '#') & $i })",
    "$replace($states.input.text, /(b),?/i, '$1', 2) & $join($split('a,b', ',', 1), '-')",
    "$formatNumber($round($power(2.5, 3), 1), '#,##0.00e0') & $formatBase(255, 16)",
    "$fromMillis($toMillis($states.input.at) + 1, '[Y0001]-[MNn,3-3] [D1o] [h]:[m01]', '+0100')",
    "$formatInteger($parseInteger('12', '00'), 'w') & $hash($string($parse('[1]')), 'MD5')",
];

fn definition() -> String {
    let pass = json!({"StartAt": "P", "States": {"P": {"Type": "Pass", "End": true}}});
    let rules = json!([
        {"Variable": "$.at", "TimestampLessThan": "2027-01-01T00:00:00.5+01:00"},
        {"Not": {"Variable": "$.text", "StringMatches": "a\\**"}},
        {"Variable": "$n", "NumericGreaterThan": 1},
    ]);
    let retry = json!([{"ErrorEquals": ["States.ALL"], "IntervalSeconds": 2, "BackoffRate": 1.5}]);
    let task = json!({"Type": "Task", "Resource": "A", "TimeoutSecondsPath": "$.n", "Retry": retry, "End": true});
    let wait = json!({"Type": "Wait", "Seconds": 3, "End": true});
    json!({"StartAt": "A", "TimeoutSeconds": 60, "States": {
        "A": {"Type": "Pass", "Assign": {"n.$": "$.n"}, "ResultPath": "$.tables[1].a", "Next": "B"},
        "B": {"Type": "Choice", "Choices": [{"And": rules, "Next": "C"}]},
        "C": {"Type": "Map", "ItemsPath": "$.tables", "MaxConcurrency": 2, "ItemProcessor": pass,
              "ItemSelector": {"i.$": "$$.Map.Item.Index"}, "ResultPath": "$.all", "Next": "D"},
        "D": {"Type": "Parallel", "End": true, "Branches": [
            {"StartAt": "T", "States": {"T": task}}, {"StartAt": "W", "States": {"W": wait}}]},
    }})
    .to_string()
}

fn with_path(path: &str) -> String {
    let state = json!({"Type": "Pass", "Parameters": {"it.$": path}, "End": true});
    json!({"StartAt": "A", "States": {"A": state}}).to_string()
}

fn with_jsonata(source: &str) -> String {
    let state = json!({"Type": "Succeed", "Output": format!("{{% {source} %}}")});
    json!({"QueryLanguage": "JSONata", "StartAt": "A", "States": {"A": state}}).to_string()
}

struct NothingYet;

impl Saved for NothingYet {
    fn frame(&self, _: &str) -> Result<Option<String>, ReadError> {
        Ok(None)
    }

    fn variable(
        &self,
        _: i64,
        parse: &dyn Fn() -> Result<Value, ReadError>,
    ) -> Result<Arc<Value>, ReadError> {
        parse().map(Arc::new)
    }

    fn input(&self) -> Result<Arc<Value>, ReadError> {
        Ok(Arc::new(serde_json::from_str(INPUT).unwrap()))
    }
}

/// Runs the first step, and says why the definition is refused or fails in it.
fn fault(definition: &str) -> Option<String> {
    let machine = match Machine::parse(definition) {
        Ok(machine) => machine,
        Err(invalid) => return Some(invalid.to_string()),
    };
    let execution = Execution {
        unique_id: "id".into(),
        arn: "arn".into(),
        name: "name".into(),
        role_arn: "role".into(),
        machine_arn: "machine-arn".into(),
        machine_name: "machine".into(),
        started_at: 0,
        must_yield: false,
        history_length: 0,
    };
    let limits = Limits { max_payload_bytes: 262_144, max_history_events: 1000 };
    let step = asl::step(&machine, &execution, &NothingYet, limits, Event::Start(INPUT.into()), 0);
    match step.unwrap().outcome {
        Some(Outcome::Failed(failure)) => Some(failure.cause.unwrap_or_default()),
        _ => None,
    }
}

fn runs_or_says_why_not(definition: String) {
    ends(move || assert_ne!(fault(&definition).as_deref(), Some("")));
}

#[test]
fn the_samples_are_valid() {
    let paths = PATHS.iter().map(|path| with_path(path));
    for sample in paths.chain(JSONATA.iter().map(|text| with_jsonata(text))).chain([definition()]) {
        assert_eq!(fault(&sample), None, "{sample}");
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_path_or_call(text in damaged(PATHS)) {
        runs_or_says_why_not(with_path(&text));
    }

    #[test]
    fn any_jsonata(text in damaged(JSONATA)) {
        runs_or_says_why_not(with_jsonata(&text));
    }

    #[test]
    fn any_definition(text in damaged(&[definition()])) {
        runs_or_says_why_not(text);
    }
}
