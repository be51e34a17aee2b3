use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};
use scripts::{Engine, Fault, Host, Limits, NoHost, Script, Value};

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Config::default()
    }
}

pub(crate) fn engine_with(script: &str, limits: Limits, host: impl Host + 'static) -> Engine {
    let script = Script::compile(script).unwrap_or_else(|fault| panic!("{script}: {fault}"));
    Engine::new(&[script], limits, Arc::default(), Box::new(host)).unwrap()
}

pub(crate) fn engine(script: &str) -> Engine {
    engine_with(script, Limits::default(), NoHost)
}

/// Each row as `table: name=value …`.
pub(crate) fn rows(engine: &mut Engine, document: &str) -> Result<Vec<String>, Fault> {
    let rows = engine.run(0, "orders/1", document.as_bytes())?.iter().map(|row| {
        let cells = row.cells().map(|cell| format!(" {}={:?}", cell.name, cell.value));
        format!("{}:{}", row.table(), cells.collect::<String>())
    });
    Ok(rows.collect())
}

pub(crate) fn fault(script: &str, document: &str) -> Fault {
    rows(&mut engine(script), document).expect_err(script)
}

/// The text in the first column of the first row.
pub(crate) fn first_text(engine: &mut Engine, document: &str) -> Result<String, Fault> {
    let rows = engine.run(0, "orders/1", document.as_bytes())?;
    match rows.iter().next().unwrap().cells().next().unwrap().value {
        Value::Text(text) | Value::Json(text) | Value::Number(text) => Ok(text.into()),
        Value::Integer(integer) => Ok(integer.to_string()),
        Value::Float(float) => Ok(float.to_string()),
        other => Ok(format!("{other:?}")),
    }
}

/// Takes lines of `expression -> JSON`, where the JSON may also be `undefined`, or `throws` and a part of the message.
pub(crate) fn check_with<H: Host + 'static>(host: impl Fn() -> H, document: &str, cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let (expression, expected) = case.rsplit_once(" -> ").unwrap();
        let script = format!("loadToT({{ V: JSON.stringify({expression}) ?? 'undefined' }})");
        let got = first_text(&mut engine_with(&script, Limits::default(), host()), document);
        let is_right = match (&got, expected.strip_prefix("throws ")) {
            (Err(fault), Some(part)) => fault.message.contains(part) && fault.line == Some(1),
            (got, _) => got.as_deref() == Ok(expected),
        };
        if !is_right {
            wrong.push(format!("{case}, but got {got:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub(crate) fn check(document: &str, cases: &str) {
    check_with(|| NoHost, document, cases);
}
