//! A large load has its long values compressed with LZ4, unless that was decided otherwise or could break an index.

use crate::support::*;

const ROWS: &str = "CREATE TABLE t AS
    SELECT g AS id, 'a'::varchar(20) AS code, repeat(md5(g::text), 200) AS body FROM generate_series(1, 1000) g";
const TABLE: &str = "CREATE TABLE t (id int PRIMARY KEY, code varchar(20), body text)";

fn pair() -> Pair {
    let pair = Pair::of(Db::create(Cluster::New), Db::create(Cluster::Old));
    pair.source.sql(ROWS);
    pair
}

fn method(pair: &Pair) -> String {
    pair.assert_copied("t");
    pair.target.sql("SELECT DISTINCT pg_column_compression(body) FROM t")
}

#[test]
fn a_table_gets_lz4_unless_something_speaks_against_it() {
    let configured = "DO $$ BEGIN EXECUTE format(
        'ALTER DATABASE %I SET default_toast_compression = pglz', current_database()); END $$";
    for (change, expected) in [
        ("CREATE INDEX ON t (code)", "lz4"),
        ("CREATE INDEX ON t (body)", "pglz"),
        ("CREATE INDEX ON t ((code::varchar(300)), (code::varchar(301)))", "pglz"),
        ("CREATE INDEX ON t ((ARRAY[code]::varchar(20)[]))", "pglz"),
        (configured, "pglz"),
    ] {
        let pair = pair();
        pair.target.sql(&format!("{TABLE}; {change}"));
        pair.replace("t").output();
        assert_eq!(method(&pair), expected, "{change}");
    }
}

#[test]
fn a_columns_own_method_holds_through_a_stage() {
    let pair = pair();
    pair.target.sql(&format!("{TABLE}; ALTER TABLE t ALTER body SET COMPRESSION pglz"));
    pair.load(json!({"TableName": "t"}), json!({"TableName": "t", "MergeKeys": ["id"]})).output();
    assert_eq!(method(&pair), "pglz");
}

#[test]
fn a_new_table_gets_lz4_unless_indexes_follow() {
    let created = pair();
    created
        .load(json!({"TableName": "t"}), json!({"TableName": "t", "CreateTable": true}))
        .output();
    assert_eq!(method(&created), "lz4");

    let migrated = pair();
    let input = json!({"Source": {"ConnectionName": "source"}, "Destination": {"ConnectionName": "target"}});
    migrated.sandbox.call("Migrate", &input).output();
    assert_eq!(method(&migrated), "pglz");
}
