use rows::LogicalType;
use stores::{Dialect, ErrorKind, Param, TableName};

use super::super::syntax::{Effect, readable};
use super::super::types::Type;
use super::super::{fault, insert};
use super::{column, logical, syntax};
use crate::engine::{Insertion, Syntax};

#[test]
fn literals_have_their_documented_forms() {
    use LogicalType as T;
    for (text, logical, expected) in [
        ("it's", T::TEXT, "'it''s'"),
        ("true", T::Boolean, "1"),
        ("-1.50", T::decimal(5, 2), "-1.5"),
        ("1e+300", T::Float64, "1e+300d"),
        ("-Infinity", T::Float32, "-BINARY_FLOAT_INFINITY"),
        ("\\x00ff", T::Binary, "HEXTORAW('00ff')"),
        ("2024-05-06", T::Date, "DATE '2024-05-06'"),
        ("07:08:09", T::Time { precision: 0 }, "'07:08:09'"),
        ("2024-05-06 07:08:09.5", logical("TIMESTAMP"), "TIMESTAMP '2024-05-06 07:08:09.5'"),
        (
            "2024-05-06 07:08+02",
            T::Instant { precision: 6 },
            "TIMESTAMP '2024-05-06 05:08:00 +00:00'",
        ),
        ("-2 mons", logical("INTERVAL YEAR TO MONTH"), "INTERVAL '-0-2' YEAR(9) TO MONTH"),
    ] {
        assert_eq!(syntax(19).literal(text, &logical).unwrap(), expected);
    }
    assert_eq!(syntax(23).literal("true", &T::Boolean).unwrap(), "TRUE");
    for (text, logical) in [("", T::TEXT), ("1 OR 1=1", T::Int32), ("infinity", T::Date)] {
        assert!(syntax(23).literal(text, &logical).is_err(), "{text}");
    }
}

#[test]
fn parameters_stay_values() {
    let spell = |value| syntax(19).parameter(&value);
    assert_eq!(spell(Param::Number((-2).into())).unwrap(), " -2 ");
    assert_eq!(spell(Param::Text("[']".into())).unwrap(), " '['']' ");
    assert_eq!(spell(Param::Text(String::new())).unwrap_err().kind(), ErrorKind::InvalidInput);
    let piece = format!("TO_CLOB('{}')", "🦀".repeat(1000));
    let long = spell(Param::Text("🦀".repeat(2000))).unwrap();
    assert_eq!(long, format!(" ({piece} || {piece}) "));
}

#[test]
fn a_schema_is_in_upper_case_unless_it_exists_otherwise() {
    let table = |schema: &str| TableName { schema: Some(schema.into()), table: "t".into() };
    assert_eq!(syntax(19).table(&table("stg")), r#""STG"."t""#);
    assert_eq!(syntax(19).table(&table("odd")), r#""odd"."t""#);
}

#[test]
fn an_insert_binds_large_values_last_and_instants_in_utc() {
    let columns = [("c", "CLOB"), ("z", "TIMESTAMP(6) WITH TIME ZONE"), ("n", "NUMBER")];
    let into = Insertion { table: "T".into(), columns: columns.map(|(n, t)| column(n, t)).into() };
    let (sql, order) = insert::statement(&syntax(19), &into);
    assert_eq!(sql, r#"INSERT INTO T ("z", "n", "c") VALUES (FROM_TZ(:1, '+00:00'), :2, :3)"#);
    assert_eq!(order.iter().map(|(at, _)| *at).collect::<Vec<_>>(), [1, 2, 0]);
}

#[test]
fn an_update_joins_by_rowid() {
    assert_eq!(
        syntax(19).update_from("T", "S", &["v".into()], "t.k = s.k"),
        r#"MERGE INTO T u USING (SELECT t.ROWID AS transload_rowid, s."v" FROM T t, S s WHERE t.k = s.k) n ON (u.ROWID = n.transload_rowid) WHEN MATCHED THEN UPDATE SET u."v" = n."v""#
    );
}

#[test]
fn only_a_query_with_lobs_or_json_is_wrapped() {
    let columns = [("A", Type::Date), ("B", Type::Json), ("C", Type::Clob)];
    let columns = columns.map(|(name, kind)| (name.to_owned(), kind));
    assert_eq!(readable("SELECT a FROM t", &columns[..1]), "SELECT a FROM t");
    assert!(readable("SELECT c FROM t", &columns[2..]).starts_with("SELECT q.*, LENGTH(q.C)"));
    assert!(readable("SELECT a, b FROM t", &columns[..2]).contains("JSON_SERIALIZE"));
    assert_eq!(
        readable("SELECT * FROM t -- all", &columns),
        "SELECT q.A, JSON_SERIALIZE(q.B RETURNING CLOB) AS B, q.C, LENGTH(q.C) AS length_1 \
         FROM (SELECT * FROM t -- all\n) q"
    );
}

#[test]
fn definitions_commit_but_a_stage_does_not() {
    for (sql, effect) in [
        ("/* go */ Truncate TABLE t", Effect::Commits),
        ("ALTER TABLE t ADD a DATE", Effect::Commits),
        ("ALTER SESSION SET TIME_ZONE = 'UTC'", Effect::Joins),
        ("DELETE FROM t", Effect::Joins),
        ("CREATE PRIVATE TEMPORARY TABLE ora$ptt_a (a DATE)", Effect::Stages),
    ] {
        assert_eq!(Effect::of(syntax(19).lexicon(), sql), effect, "{sql}");
    }
}

#[test]
fn an_error_has_its_kind_and_no_value_of_a_row() {
    let message = "ORA-00001: unique constraint (A.B) violated on table A.T columns (ID)\n\
                   ORA-03301: (ORA-00001 details) row with column values (ID:'x\ny') already exists";
    let (refused, _) = message.split_once('\n').unwrap();
    assert_eq!(fault::of_server(1, message), ErrorKind::BadData.because(refused));
    assert_eq!(fault::of_server(28, "killed").kind(), ErrorKind::ConnectionFailed);
    assert_eq!(fault::of_server(942, "no table").kind(), ErrorKind::QueryFailed);
}
