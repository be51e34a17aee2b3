//! Typed sources into text columns.

use crate::support::*;

/// Each value as SQL, and as it is staged.
const SPELLINGS: &[(&str, &str)] = &[
    ("date '2024-05-06'", "2024-05-06"),
    ("timestamp '2024-05-06 07:08:09.01'", "2024-05-06 07:08:09.01"),
    ("timestamptz '2025-03-30 02:30+05:45'", "2025-03-29 20:45:00+00"),
    ("timestamptz '0044-03-15 12:00+00 BC'", "0044-03-15 12:00:00+00 BC"),
    ("timestamptz '-infinity'", "-infinity"),
    ("timestamptz 'infinity'", "infinity"),
    ("interval '1 year -2 days 03:04:05'", "1 year -2 days +03:04:05"),
    ("true", "true"),
    ("inet '127.0.0.1'", "127.0.0.1/32"),
    ("E'a\\tb\\\\N'", "a\tb\\N"),
    ("1.50::numeric(8,3)", "1.500"),
    ("0.1::float8 + 0.2", "0.30000000000000004"),
    ("1234.5::money", "1234.50"),
    ("'\\x00ff'::bytea", "\\x00ff"),
    ("'a'::char(3)", "a"),
    ("''::text", ""),
    ("NULL::int", "NULL"),
    ("'{\"b\": 1,  \"a\": 2}'::jsonb", "{\"a\": 2, \"b\": 1}"),
    ("ARRAY[date '2024-05-06', NULL]", "{2024-05-06,NULL}"),
];

fn stage(pair: &Pair, values: &[&str]) -> (Value, String) {
    let columns: Vec<_> = (0..values.len()).map(|index| format!("v{index} varchar(255)")).collect();
    pair.target.sql(&format!("CREATE TABLE t ({})", columns.join(", ")));
    let query = json!({"Query": {"Query": format!("SELECT {}", values.join(", "))}});
    (pair.load(query, json!({"TableName": "t"})).output(), pair.target.sql("TABLE t"))
}

#[test]
fn values_have_one_spelling_whatever_the_servers_settings() {
    let (values, staged): (Vec<_>, Vec<_>) = SPELLINGS.iter().copied().unzip();
    for (from, to) in [(Cluster::Old, Cluster::New), (Cluster::New, Cluster::Old)] {
        let pair = Pair::of(Db::create(from), Db::create(to));
        for setting in
            ["IntervalStyle = sql_standard", "extra_float_digits = -3", "bytea_output = escape"]
        {
            pair.source.sql(&format!("ALTER DATABASE {} SET {setting}", pair.source.address.name));
        }
        let (output, row) = stage(&pair, &values);
        assert_eq!(row, staged.join("|"));
        assert_eq!((&output["route"], &output["rows"]), (&json!("text"), &json!(1)));

        // Beside enough typed columns the same values go by binary COPY.
        let numbers: Vec<_> = (0..values.len()).map(|index| format!("ADD n{index} int")).collect();
        pair.target.sql(&format!("TRUNCATE t; ALTER TABLE t {}", numbers.join(", ")));
        let query = format!("SELECT {}{}", values.join(", "), ", 1".repeat(values.len()));
        let output =
            pair.load(json!({"Query": {"Query": query}}), json!({"TableName": "t"})).output();
        assert_eq!(pair.target.sql("TABLE t"), staged.join("|") + &"|1".repeat(values.len()));
        assert_eq!(output["route"], "binary");
    }
}

#[test]
fn the_query_keeps_its_time_zone_while_instants_are_staged_in_utc() {
    let pair = Pair::create();
    pair.source
        .sql(&format!("ALTER DATABASE {} SET TimeZone = 'Asia/Tokyo'", pair.source.address.name));
    pair.source.sql("CREATE TABLE events AS SELECT timestamptz '2024-05-06 20:00+00' AS at");
    let (_, row) = stage(&pair, &["at::date", "ARRAY[at]", "tstzrange(at, NULL) FROM events"]);
    assert_eq!(row, r#"2024-05-07|{"2024-05-06 20:00:00+00"}|["2024-05-06 20:00:00+00",)"#);
}

#[test]
fn a_value_that_is_too_long_fails_with_its_row_and_column() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE t (v varchar(4)); INSERT INTO t VALUES ('old')");
    for long in ["abcde", "abc   "] {
        let query = json!({"Query": {"Query": format!("VALUES ('éééé'), ('{long}')")}});
        let failure = pair.load(query, json!({"TableName": "t", "TruncateFirst": true})).failure();
        failure.assert("Transload.BadData", &["row 2", "column v", "too long"]);
        assert_eq!(pair.target.sql("TABLE t"), "old");
    }
}

#[test]
fn a_value_larger_than_a_block_passes_whole() {
    let pair = Pair::create();
    pair.both("CREATE TABLE t (id int, v text)");
    pair.source.sql(
        "INSERT INTO t SELECT g, repeat(md5(g::text), 100000 / g) FROM generate_series(1, 50) g",
    );
    assert_eq!(pair.replace("t").output()["rows"], 50);
    pair.assert_copied("t");
}
