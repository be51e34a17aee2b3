use asl::Machine;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::simulation::Simulation;

fn choosing(mut rule: Value) -> Value {
    rule["Next"] = "Yes".into();
    json!({ "StartAt": "A", "States": { "A": { "Type": "Choice", "Choices": [rule] }, "Yes": { "Type": "Succeed" } } })
}

fn holds(rule: Value, input: &str) -> Result<bool, Option<String>> {
    match Simulation::start(&choosing(rule), input).finish() {
        Err(Some(error)) if error == "States.NoChoiceMatched" => Ok(false),
        result => result.map(|_| true),
    }
}

#[test]
fn operators_give_their_verdicts() {
    let long_id: Value = serde_json::from_str("12345678901234567891").unwrap();
    for (operator, operand, input, verdict) in [
        ("StringMatches", json!("log-*.txt"), r#""log-.txt""#, true),
        ("StringMatches", json!("*a*b*"), r#""ba""#, false),
        ("StringMatches", json!("ab*ba"), r#""aba""#, false),
        ("StringMatches", json!(r"a\*\\*"), r#""a*\\z""#, true),
        ("StringMatches", json!(r"a\*"), r#""ab""#, false),
        ("StringMatches", json!("*"), "1", false),
        ("IsTimestamp", json!(true), r#""2024-03-14T01:59:00.5+01:00""#, true),
        ("IsTimestamp", json!(true), r#""2024-03-14t01:59:00z""#, false),
        ("IsTimestamp", json!(true), r#""2024-02-30T01:59:00Z""#, false),
        ("IsTimestamp", json!(false), "20240314", true),
        ("TimestampEquals", json!("2024-03-14T00:00:00Z"), r#""2024-03-14T01:00:00+01:00""#, true),
        ("NumericEquals", long_id.clone(), "12345678901234567890", false),
        ("NumericLessThan", long_id, "12345678901234567890", true),
        ("NumericEquals", json!(100), "1.0e2", true),
    ] {
        let rule = json!({ "Variable": "$", operator: operand });
        assert_eq!(holds(rule.clone(), input), Ok(verdict), "{rule} on {input}");
    }
}

#[test]
fn and_and_or_stop_before_a_value_that_is_missing() {
    let present = json!({ "Variable": "$.n", "IsPresent": true });
    let big = json!({ "Variable": "$.n", "NumericGreaterThan": 5 });
    let either = json!({ "Or": [{ "Not": present }, big] });
    assert_eq!(holds(json!({ "And": [present, big] }), "{}"), Ok(false));
    for (input, verdict) in [("{}", true), (r#"{"n": 5}"#, false), (r#"{"n": 6}"#, true)] {
        assert_eq!(holds(either.clone(), input), Ok(verdict), "{input}");
    }
    assert_eq!(holds(json!({ "Or": [big, present] }), "{}"), Err(Some("States.Runtime".into())));
}

#[test]
fn malformed_rules_are_refused() {
    for rule in [
        json!({ "Variable": "$" }),
        json!({ "IsNull": true }),
        json!({ "Variable": "$", "IsNull": true, "IsString": true }),
        json!({ "Variable": "$", "BooleanLessThan": true }),
        json!({ "Variable": "$", "NumericEquals": "1" }),
        json!({ "Variable": "$", "StringMatches": r"a\b" }),
        json!({ "And": [] }),
        json!({ "Not": { "Variable": "$", "IsNull": true, "Next": "Yes" } }),
        json!({ "Condition": true }),
    ] {
        assert!(Machine::parse(&choosing(rule.clone()).to_string()).is_err(), "{rule}");
    }
}

fn matches_by_trying_everything(pattern: &[u8], text: &[u8]) -> bool {
    match pattern {
        [] => text.is_empty(),
        [b'*', rest @ ..] => {
            (0..=text.len()).any(|at| matches_by_trying_everything(rest, &text[at..]))
        }
        [first, rest @ ..] => {
            text.first() == Some(first) && matches_by_trying_everything(rest, &text[1..])
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn patterns_match_as_a_full_search_does(pattern in "[aé*]{0,6}", text in "[aé]{0,6}") {
        let verdict = holds(json!({ "Variable": "$", "StringMatches": pattern }), &json!(text).to_string());
        prop_assert_eq!(verdict, Ok(matches_by_trying_everything(pattern.as_bytes(), text.as_bytes())));
    }
}
