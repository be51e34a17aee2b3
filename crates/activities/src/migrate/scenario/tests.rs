use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use stores::Param;

use super::*;
use crate::migrate::plan::Step;

const WHOLE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<scenario parallel="true"><name>é</name><driver>auto</driver>
<variables><A value="x"/><B/></variables>
<beforetasks><task><name>t</name><sql>a '{A}' {B} {C}</sql><using>B</using></task></beforetasks>
<sources><source><name>a</name><tablename>[s].é</tablename><extract><sql><![CDATA[{A}]]><!-- b --></sql></extract></source></sources>
<destinations><destination parallel="true"><name>A</name><metadata indexes="true" suffix="_t"/><load key="a,b" action="merge"/>
<tasks><task scope="after"><name>u</name><sql>b</sql></task></tasks></destination></destinations></scenario>"#;

fn compile(xml: &[u8], variables: Value) -> Result<Plan> {
    let connections = [("source", "from"), ("dest", "to")];
    Request {
        token: "file://f/s.xml".to_owned(),
        connections: connections.map(|(name, store)| (name.to_owned(), store.to_owned())).into(),
        variables: serde_json::from_value(variables).unwrap(),
        databases: Default::default(),
    }
    .compile(xml)
}

/// A task's SQL, with the file's value of `V` and the input's.
fn fill(sql: &str, own: &str, given: Value, using: &str) -> Result<stores::Query> {
    let xml = format!(
        r#"<scenario><variables><V value="{own}"/></variables><tasks><task><name>t</name>
           <sql><![CDATA[{sql}]]></sql><using>{using}</using></task></tasks></scenario>"#
    );
    match compile(xml.as_bytes(), json!({"v": given}))?.stages.remove(0).remove(0) {
        Step::Sql(step) => Ok(step.script),
        Step::Table(_) => unreachable!(),
    }
}

#[test]
fn the_input_gives_values_and_never_sql() {
    for (sql, own, given, filled) in [
        ("a = {V}", "1", json!(-2.5), Some("a = -2.5")),
        ("a = {V}", "1", json!("007"), Some("a = 007")),
        ("a = {V}", "1", json!(null), Some("a = null")),
        ("FROM {V}.t", "hr", json!("sales"), Some("FROM sales.t")),
        (
            "[a] LIKE N'%{V}%' -- it's",
            "",
            json!("a; b -- {V}"),
            Some("[a] LIKE N'%a; b -- {V}%' -- it's"),
        ),
        ("a = '{V}'", "x", json!(""), Some("a = ''")),
        ("a = {V}", "1", json!("a"), None),
        ("a = {V}", "1", json!("1 OR 1=1"), None),
        ("a = {V}", "1", json!("2024-01-01"), None),
        ("a = 1 {V}", "", json!(""), None),
        ("{V}'a'", "", json!(""), None),
        ("a = 1-{V}", "1", json!(-1), None),
        ("FROM {V}", "t", json!("t, u"), None),
        ("a = '{V}'", "x", json!("O'Brien"), None),
        ("a = '{V}'", "x", json!("a\\"), None),
        ("/* '{V}' */", "x", json!("*/ b"), None),
        ("\"{V}\"", "x", json!("a\" b"), None),
        ("'\\'' {V} ''", "", json!("a b"), None),
        ("[it's] {V} [it's]", "", json!("a b"), None),
        ("DO $$ '{V}' $$", "", json!("$$ b"), None),
    ] {
        let result = fill(sql, own, given, "");
        assert_eq!(result.as_ref().ok().map(|query| query.text.as_str()), filled, "{sql}");
        assert!(result.err().is_none_or(|error| error.to_string().contains("List V in <using>")));
    }
    let bound = fill("a={V}", "", json!("O'Brien"), "v").unwrap();
    assert_eq!(bound.text, "a= @using_V ");
    assert_eq!(bound.param("using_V"), Some(&Param::Text("O'Brien".to_owned())));
    for (sql, using, words) in
        [("'{V}'", "V", "without quotes"), ("?", "V", "write {V}"), ("{v}", "", "declared as V")]
    {
        assert!(fill(sql, "", json!(1), using).unwrap_err().to_string().contains(words));
    }
}

#[test]
fn only_neighbours_that_are_parallel_share_a_turn() {
    let destinations = [false, true, true, false, true].iter().enumerate().map(|(n, parallel)| {
        format!(r#"<destination parallel="{parallel}"><name>t{n}</name><source>a</source></destination>"#)
    });
    let xml = format!(
        "<scenario><sources><source><name>a</name><tablename>a</tablename></source></sources>
         <destinations>{}</destinations></scenario>",
        destinations.collect::<String>()
    );
    let turns = compile(xml.as_bytes(), json!({})).unwrap().stages.remove(0).into_iter();
    let turns = turns.map(|step| if let Step::Table(step) = step { step.turn } else { 9 });
    assert_eq!(turns.collect::<Vec<_>>(), [0, 1, 1, 2, 3]);
}

#[test]
fn limits_are_named() {
    let task = |sql: &str| format!("<task><name>t</name><sql>{sql}</sql></task>");
    let large = format!(r#"<variables><A value="{}"/></variables>"#, "a".repeat(1 << 16));
    for (inside, words) in [
        ("<a>".repeat(100_000) + &"</a>".repeat(100_000), "32 levels"),
        ("<a/>".repeat(500_000), "500000 elements"),
        (format!("<tasks>{}</tasks>", task("a").repeat(5_001)), "5000 sources"),
        (format!("{large}<tasks>{}</tasks>", task(&"{A}".repeat(257))), "16 MiB"),
    ] {
        let error = compile(format!("<scenario>{inside}</scenario>").as_bytes(), json!({}));
        assert!(error.unwrap_err().to_string().contains(words), "{words}");
    }
}

#[test]
fn the_sample_that_is_mangled_compiles() {
    assert_eq!(compile(WHOLE.as_bytes(), json!({"A": "y"})).unwrap().stages.len(), 3);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_bytes_make_it_panic(edits in prop::collection::vec((0..WHOLE.len(), 0..4usize, prop::collection::vec(any::<u8>(), 0..3)), 1..4)) {
        let mut xml = WHOLE.as_bytes().to_vec();
        for (at, length, new) in edits {
            xml.splice(at.min(xml.len())..(at + length).min(xml.len()), new);
        }
        if let Err(error) = compile(&xml, json!({})) {
            prop_assert!(error.to_string().starts_with("line "), "{}", error);
        }
    }

    /// These edits leave the XML well formed, and so reach past the parser.
    #[test]
    fn no_values_make_it_panic(
        old in prop::sample::select(vec!["[s].é", "a '{A}' {B} {C}", "a,b", "_t", "merge", "<B/>", "<sql>b</sql>", "<name>A</name>"]),
        new in r"(\{A\}|\{B\}|[-{}'`.,;\\$#/*\[\]qé \n]){0,10}",
        given in "[-'$1a.é ]{0,4}",
    ) {
        if let Err(error) = compile(WHOLE.replace(old, &new).as_bytes(), json!({"A": given})) {
            prop_assert!(error.to_string().starts_with("line "), "{}", error);
        }
    }
}
