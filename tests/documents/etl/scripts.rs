//! The usual scripts, and how their values become those of columns.

use super::*;

on_each_engine!(
    an_order_gives_its_total_and_its_lines,
    a_filter_removes_what_no_longer_passes,
    a_loaded_document_that_changes_runs_its_readers_again,
    varchar_never_cuts,
    a_column_that_a_row_does_not_name_takes_its_default,
    large_integers_are_exact_or_refused,
);

fn an_order_gives_its_total_and_its_lines(etl: Etl) {
    let etl = etl.with_orders();
    etl.documents(&[("o/1", order(&[("tea", 3), ("jam", 1)])), ("o/2", order(&[("tea", 2)]))]);
    assert_eq!(etl.run(), [2, 5, 0]);
    assert_eq!(etl.totals(), "o/1|440 o/2|220");
    assert_eq!(etl.lines(), "o/1|jam|1 o/1|tea|3 o/2|tea|2");
    assert_eq!(etl.run(), [0, 0, 0]);

    etl.documents(&[("o/1", order(&[("oil", 1)])), ("o/3", order(&[]))]);
    let output = etl.call(json!({})).output();
    assert_eq!((counts(&output), &output["deletedDocuments"]), ([2, 3, 5], &json!(1)));
    assert_eq!(etl.totals(), "o/1|110 o/3|0");
    assert_eq!(etl.lines(), "o/1|oil|1");
}

#[test]
fn orders_reach_mysql() {
    let etl = Etl::on(engines::mysql::engine(MyServer::MySql, ";AllowLoadLocalInfile=false"));
    let etl = etl.with_orders();
    etl.documents(&[("o/1", order(&[("tea", 3)])), ("o/2", order(&[("tea", 2)]))]);
    assert_eq!(etl.run(), [2, 4, 0]);
    etl.documents(&[("o/1", order(&[("oil", 1)]))]);
    assert_eq!(etl.run(), [1, 2, 4]);
    assert_eq!(etl.lines(), "o/1|oil|1");
}

fn a_filter_removes_what_no_longer_passes(etl: Etl) {
    let script = "if (this.Country !== 'France') return;\nloadToItems({ Country: this.Country });";
    let etl = etl.with_items("country VARCHAR(20)", script);
    let of = |country| json!({"Country": country});
    etl.documents(&[("a", of("France")), ("b", of("Peru"))]);
    assert_eq!(etl.run(), [2, 1, 0]);
    assert_eq!(etl.items(), "a|France");
    etl.documents(&[("a", of("Chile")), ("b", of("France"))]);
    assert_eq!(etl.run(), [2, 1, 1]);
    assert_eq!(etl.items(), "b|France");
}

fn a_loaded_document_that_changes_runs_its_readers_again(etl: Etl) {
    let etl = etl.with_items("name VARCHAR(20)", "loadToItems({ Name: load(this.Company).Name })");
    let company = |name| json!({"Name": name, "@metadata": {"@collection": "Companies"}});
    let orders = ["1", "2", "3"].map(|id| (id, json!({"Company": format!("c/{id}")})));
    let with = |companies: &[(&str, Value)]| etl.documents(&[&orders, companies].concat());
    with(&[("c/1", company("Oak")), ("c/2", company("Elm"))]);
    assert_eq!(etl.run(), [3, 3, 0]);
    assert_eq!(etl.items(), "1|Oak 2|Elm 3|null");
    with(&[("c/1", company("Ash")), ("c/2", company("Elm")), ("c/3", company("Fir"))]);
    assert_eq!(etl.run(), [2, 2, 2]);
    assert_eq!(etl.items(), "1|Ash 2|Elm 3|Fir");
    assert_eq!(etl.run(), [0, 0, 0]);
    with(&[("c/1", company("Ash")), ("c/3", company("Fir"))]);
    assert_eq!(etl.run(), [1, 1, 1]);
    assert_eq!(etl.items(), "1|Ash 2|null 3|Fir");
}

fn varchar_never_cuts(etl: Etl) {
    let script = "loadToItems({ A: varchar(this.Name, 5), B: nvarchar(this.Name) })";
    let etl = etl.with_items("a VARCHAR(20), b VARCHAR(20)", script);
    etl.documents(&[("1", named("crème"))]);
    etl.run();
    etl.documents(&[("1", named("crèmes"))]);
    etl.call(json!({})).failure().assert("Transload.BadData", &["document 1", "line 1"]);
    assert_eq!(etl.items(), "1|crème|crème");
}

fn a_column_that_a_row_does_not_name_takes_its_default(etl: Etl) {
    let columns = "a INTEGER DEFAULT 7, b INTEGER DEFAULT 8, c INTEGER";
    let etl = etl.with_items(columns, "for (const row of this.Rows) loadToItems(row)");
    let rows = |rows| json!({"Rows": rows});
    etl.documents(&[
        ("1", rows(json!([{"a": 1}, {}, {"c": 3, "A": 2, "ID": "overridden"}]))),
        ("2", rows(json!([{"b": null, "c": 4}]))),
    ]);
    etl.run();
    assert_eq!(etl.items(), "1|1|8|null 1|2|8|3 1|7|8|null 2|7|null|4");
}

fn large_integers_are_exact_or_refused(etl: Etl) {
    let mut etl = etl.with_items("n BIGINT", "loadToItems({ N: this.N })");
    etl.documents(&[("1", json!({"N": 9_007_199_254_740_993_i64}))]);
    etl.run();
    etl.script("loadToItems({ N: 2 ** 53 + 1 })");
    etl.call(json!({})).failure().assert("Transload.BadData", &["column n", "2^53"]);
    assert_eq!(etl.items(), "1|9007199254740993");
}

#[test]
fn values_become_what_their_columns_hold() {
    let date = "'2020-01-02T03:04:05.1234567Z'";
    let cases = [
        ("timestamp", date, "2020-01-02 03:04:05.123456"),
        ("timestamptz", "'2020-01-02T03:04:05+02:00'", "2020-01-02 01:04:05+00"),
        ("timestamptz", "new Date(86400000)", "1970-01-02 00:00:00+00"),
        ("date", "'2020-01-02T00:00:00.0000000'", "2020-01-02"),
        ("text", date, "2020-01-02T03:04:05.1234567Z"),
        ("text", "{ a: [1, 'é'] }", r#"{"a":[1,"é"]}"#),
        ("text", "true", "true"),
        ("integer", "true", "1"),
        ("integer", "'12'", "12"),
        ("boolean", "0", "f"),
        ("numeric(6,2)", "0.1 + 0.2", "0.30"),
        ("numeric", "10n ** 25n + 1n", "10000000000000000000000001"),
        ("real", "0.1 + 0.2", "0.3"),
        ("float8", "NaN", "NaN"),
        ("jsonb", "[1, null]", "[1, null]"),
        ("jsonb", "JSON.stringify({ a: 1 })", r#"{"a": 1}"#),
        ("jsonb", "'12'", r#""12""#),
        ("text[]", "{ Type: 'Array | Text', Value: ['a b', null] }", r#"{"a b",NULL}"#),
        ("uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("timestamp", "'9999-12-31T23:59:59.9999999'", "9999-12-31 23:59:59.999999"),
        ("timestamptz", "'2020-01-02T23:59:59.9999999+02:00'", "2020-01-02 21:59:59.999999+00"),
        ("interval", "'1.02:03:04.5000000'", "1 day 02:03:04.5"),
        ("interval", "'-3.02:03:04'", "-3 days -02:03:04"),
        ("interval", "'02:03:04.5000000'", "02:03:04.5"),
        ("interval", "'1.5 days'", "1 day 12:00:00"),
    ];
    let mut etl = Etl::with_sessions();
    let numbered = || cases.iter().enumerate();
    let columns = Vec::from_iter(numbered().map(|(at, case)| format!("c{at} {}", case.0)));
    let values = Vec::from_iter(numbered().map(|(at, case)| format!("c{at}: {}", case.1)));
    etl.reference.sql(&format!("CREATE TABLE items (id text, {})", columns.join(", ")));
    etl.task["SqlTables"] = json!([{"TableName": "items", "DocumentIdColumn": "id"}]);
    etl.script(&format!("loadToItems({{ {} }})", values.join(", ")));
    etl.documents(&[("1", json!({}))]);
    etl.run();
    let expected = format!("1|{}", cases.map(|case| case.2).join("|"));
    assert_eq!(etl.reference.sql("TABLE items"), expected);

    for (value, words) in [
        ("c7: NaN", "column c7: the value is out of range"),
        ("c7: 1.5", "column c7: the fraction would be lost"),
        ("c0: '2020-01-02T03:04:05+02:00'", "column c0: the UTC offset would be lost"),
        ("c17: { a: 1 }", "cannot become text[]"),
        ("c7: 1, C7: 2", "names it twice"),
        ("colour: 1", "colour is not one column"),
    ] {
        etl.script(&format!("loadToItems({{ {value} }})"));
        etl.call(json!({})).failure().assert("Transload.BadData", &["document 1", words]);
    }
    assert_eq!(etl.reference.sql("TABLE items"), expected);
}
