//! Databases that are not in UTF-8.

use super::*;

fn encoded(source: &str, target: &str) -> [Pair; 2] {
    let options = |encoding| format!("TEMPLATE template0 ENCODING {encoding} LOCALE 'C'");
    both_ways_with(&options(source), &options(target))
}

#[test]
fn characters_survive_a_change_of_encoding() {
    for (source, target) in
        [("LATIN1", "UTF8"), ("WIN1252", "LATIN1"), ("SQL_ASCII", "WIN1252"), ("UTF8", "SQL_ASCII")]
    {
        for pair in encoded(source, target) {
            pair.both("CREATE TABLE t (v text, j jsonb, a text[], n name)");
            pair.source.sql(r#"INSERT INTO t VALUES ('déjà ÿ', '{"é": "ß"}', '{ñ}', 'ø')"#);
            assert_exact(&pair, "t", "binary");
            pair.both("ALTER TABLE t DROP a, DROP n");
            assert_exact(&pair, "t", "binary");
        }
    }
}

#[test]
fn a_character_that_the_destination_lacks_fails_with_its_row() {
    for pair in encoded("WIN1252", "LATIN1") {
        pair.target.sql("CREATE TABLE t (v text)");
        for route in ROUTES {
            let failure = load(&pair, route, "VALUES ('é'), ('€')", "t").failure();
            failure.assert("Transload.BadData", &["row 2", "no equivalent", "LATIN1"]);
        }
    }
}

#[test]
fn bytes_without_an_encoding_must_be_utf8() {
    for pair in encoded("SQL_ASCII", "UTF8") {
        pair.target.sql("CREATE TABLE t (v text)");
        for route in ROUTES {
            let failure = load(&pair, route, "SELECT 'caf' || chr(233)", "t").failure();
            assert!(failure.cause.contains("invalid byte sequence"), "{failure:?}");
        }
    }
}

#[test]
fn lengths_are_counted_as_the_destination_counts_them() {
    for pair in encoded("SQL_ASCII", "UTF8") {
        pair.target.sql("CREATE TABLE t (v varchar(3))");
        load(&pair, Route::Fastest, "VALUES ('éé'), ('ééé')", "t").output();
        assert_eq!(pair.target.sql("TABLE t"), "éé\nééé");
    }
    for pair in encoded("UTF8", "SQL_ASCII") {
        pair.target.sql("CREATE TABLE t (v varchar(3))");
        let failure = load(&pair, Route::Fastest, "VALUES ('é '), ('é  ')", "t").failure();
        failure.assert("Transload.BadData", &["row 2", "column v", "too long"]);
    }
}
