//! What one file holds.

use super::{Staging, replacing};
use crate::support::*;

const ORDERS: &str =
    "CREATE TABLE t (id int, customer_name text, amount numeric(9,2), ordered date)";

#[test]
fn what_postgresql_writes_is_read_back_in_every_type() {
    let staging = Staging::create(
        r#"CREATE TABLE original AS
           SELECT g id, g::int8 * -999999937 big, (g / 7.0)::numeric(12,4) fixed, g / 3.0 free, 1 / g::float8 ratio,
                  g % 2 = 0 even, date '1999-12-01' + g AS day, timestamp '2024-02-28' + g * interval '61.5 s' AS at,
                  timestamptz '2024-03-30' + g * interval '1 min' instant, md5(g::text)::uuid AS key,
                  CASE WHEN g % 5 > 0 THEN repeat(E'é "a",\n', g % 4) END note, int4send(g) bytes,
                  jsonb_build_object('g', g) doc, ARRAY[g, NULL] list, g * interval '1 h' span
           FROM generate_series(1, 6000) g;
           CREATE TABLE t (LIKE original)"#,
    );
    let file = staging.db.sql("COPY original TO STDOUT (FORMAT csv, HEADER)");
    assert!(file.len() > 1 << 20, "it must span several blocks");
    let output = staging.load_file(&file, json!({})).output();
    assert_eq!((&output["rows"], &output["bytes"]), (&json!(6000), &json!(file.len())));
    assert_eq!(staging.db.checksum("t"), staging.db.checksum("original"));
}

#[test]
fn a_sheet_that_excel_saved_in_belgium_is_loaded() {
    let staging = Staging::create(ORDERS);
    let file = b"Commandes;;;;\r\n;;;;\r\nID;Customer Name;Ordered;Amount;\r\n\
                 1;Zo\xeb;03/04/2025;1.234,50;\r\n;;;;\r\n2;\"a;\nb\";25/12/2025;1.234;\r\n";
    let mut source = json!({"FileToken": staging.sandbox.file("in.csv", file)});
    let fails = |source: &Value, words| {
        staging.load(source.clone(), json!({})).failure().assert("Transload.BadData", words)
    };
    fails(&source, &["file://files/in.csv", "line 4", "Encoding"]);
    source["Encoding"] = "windows-1252".into();
    fails(&source, &["file://files/in.csv, line 4, column ordered", "CultureName"]);
    source["CultureName"] = "fr-BE".into();
    let output = staging.load(source, json!({})).output();
    assert_eq!(staging.rows(), "1|Zoë|1234.50|2025-04-03\n2|a;\nb|1234.00|2025-12-25");
    assert_eq!(
        output["notes"],
        json!([
            "file://files/in.csv: skipped 2 rows above the header.",
            "file://files/in.csv: skipped 1 empty row."
        ])
    );
}

#[test]
fn bevault_s_keys_load_by_position() {
    let staging = Staging::create(ORDERS);
    staging.sandbox.file("in.csv", "Nr;Klant;Bedrag;Datum\n1;Ann;1,234.5;3/4/2025\n");
    let source = json!({
        "FileName": staging.sandbox.path("files/in.csv"), "Separator": ";", "Headers": true, "CultureName": "EN-us"
    });
    assert_eq!(staging.load(source, replacing()).output()["matchedBy"], "Position");
    assert_eq!(
        staging.load_file("2,Bob,7,2025-01-31\n", json!({})).output()["matchedBy"],
        "Position"
    );
    assert_eq!(staging.rows(), "1|Ann|1234.50|2025-03-04\n2|Bob|7.00|2025-01-31");

    let outside = staging.sandbox.path("outside.csv");
    std::fs::write(&outside, "3,Eve,1,2025-01-31\n").unwrap();
    staging
        .load(json!({"FileName": outside}), json!({}))
        .failure()
        .assert("Transload.InvalidInput", &["store"]);
}

#[test]
fn a_header_that_matches_in_part_needs_columns() {
    let staging = Staging::create(ORDERS);
    let file = "id,client,amount,ordered\n1,Ann,2,2025-01-31\n";
    staging
        .load_file(file, json!({}))
        .failure()
        .assert("Transload.InvalidInput", &["no column client"]);
    staging.load_file(file, json!({"Columns": {"id": "id", "customer_name": "Client"}})).output();
    assert_eq!(staging.rows(), "1|Ann|NULL|NULL");
}

#[test]
fn ragged_rows_fail_or_are_set_aside() {
    let staging = Staging::create("CREATE TABLE t (k text, v varchar(3) CHECK (v <> 'no'))");
    let file = "k,v\n\" 007 \",a\n2,b,c\n3\n\n4,long\n5,no\n";
    staging
        .load_file(file, json!({}))
        .failure()
        .assert("Transload.BadData", &["in.csv, line 3", "3 fields"]);
    assert_eq!(staging.rows(), "");

    let output = staging
        .load_file(file, json!({"Rejects": {"FileToken": "file://files/bad.jsonl"}}))
        .output();
    assert_eq!((&output["rows"], &output["rejected"]), (&json!(1), &json!(4)));
    assert_eq!(staging.db.sql("SELECT '[' || k || ']' FROM t"), "[ 007 ]");
    let rejects = std::fs::read_to_string(staging.sandbox.path("files/bad.jsonl")).unwrap();
    let rejects: Vec<Value> =
        rejects.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (reject, (line, key, kept)) in rejects.iter().zip([
        (3, "text", json!("2,b,c")),
        (4, "text", json!("3")),
        (6, "values", json!({"k": "4", "v": "long"})),
        (7, "values", json!({"k": "5", "v": "no"})),
    ]) {
        assert_eq!(reject["place"], format!("file://files/in.csv, line {line}"));
        assert_eq!(reject[key], kept);
    }
}

#[test]
fn null_and_empty_text_stay_apart() {
    let staging = Staging::create("CREATE TABLE t (id int, v text, n int)");
    staging.load_file("id,v,n\n1,\"\",\"\"\n2,,\n3,NULL,007\n4,\\N, \n5, ,0\n", json!({})).output();
    assert_eq!(
        staging.db.sql("SELECT quote_nullable(v), n FROM t ORDER BY id"),
        "''|NULL\nNULL|NULL\n'NULL'|7\nE'\\\\N'|NULL\n' '|0"
    );
}

#[test]
fn a_file_is_merged() {
    let staging = Staging::create(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')",
    );
    let output = staging
        .load_file("V,Id\nc,2\nd,3\n", json!({"MergeKeys": ["id"], "DeleteMissing": true}))
        .output();
    assert_eq!([&output["inserted"], &output["updated"], &output["deleted"]], [1, 1, 1]);
    assert_eq!(staging.rows(), "2|c\n3|d");
}

#[test]
fn a_created_table_has_text_columns_with_names_that_fit() {
    let staging = Staging::create("");
    let create = |content: &str| {
        let source = json!({"FileToken": staging.sandbox.file("in.csv", content), "Headers": true});
        staging.load(source, json!({"CreateTable": true}))
    };
    let long = "é".repeat(32);
    create(&format!("{long}1,{long}2\nx,y\n"))
        .failure()
        .assert("Transload.InvalidInput", &[&long, "63"]);
    assert_eq!(staging.db.sql("SELECT to_regclass('t')"), "NULL");

    for _ in 0..2 {
        create("Zip Code,,\"a\"\"b\",Zip Code\n007,1.50,x,\n").output();
    }
    let columns = "SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum)
                   FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0";
    assert_eq!(staging.db.sql(columns), "Zip Code text, column2 text, a\"b text, Zip Code_4 text");
    assert_eq!(staging.rows(), "007|1.50|x|NULL\n007|1.50|x|NULL");
}

#[test]
fn a_file_that_ends_in_totals_has_to_say_what_they_are() {
    let staging = Staging::create("CREATE TABLE t (name text, city text, amount text)");
    let file = "name,city,amount\na,x,1\nSubtotal,,1\nTotal,Paris,2\n\"Grand Total:\",,3\n,,\n";
    staging
        .load_file(file, json!({}))
        .failure()
        .assert("Transload.BadData", &["line 5", "SkipTotals"]);
    let load = |skips: bool| {
        staging
            .load(json!({"FileToken": "file://files/in.csv", "SkipTotals": skips}), replacing())
            .output()
    };
    assert_eq!(load(false)["rows"], 4);
    assert!(load(true)["notes"].to_string().contains("skipped 2 totals rows"));
    assert_eq!(staging.db.sql("SELECT name FROM t ORDER BY amount"), "a\nTotal");
    assert_eq!(
        staging.load_file("name,city,amount\nTotal,,1\nTotal,Paris,2\n", json!({})).output()["rows"],
        2
    );
}

#[test]
fn a_subtotal_is_refused_wherever_it_stands() {
    let staging = Staging::create("CREATE TABLE t (name text, amount text)");
    for label in ["Subtotal", "SUB-TOTAL:", "Grand total", "Zwischensumme"] {
        staging
            .load_file(format!("name,amount\na,1\n{label},1\nb,2\n").as_str(), json!({}))
            .failure()
            .assert("Transload.BadData", &["line 3", "SkipTotals"]);
    }
    assert_eq!(staging.db.sql("SELECT count(*) FROM t"), "0");
    let source = json!({"FileToken": "file://files/in.csv", "SkipTotals": true});
    assert_eq!(staging.load(source, replacing()).output()["rows"], 2);
}

#[test]
fn a_subtotal_is_known_in_any_column_and_beside_exponents() {
    let staging = Staging::create("CREATE TABLE t (name text, amount text)");
    for file in [
        "amount,name\n1,a\n1,Subtotal\n2,Total\n",
        "name,amount\na,1E+00\nSubtotal,1.5E-03\nb,2E+00\n",
    ] {
        let failure = staging.load_file(file, json!({})).failure();
        failure.assert("Transload.BadData", &["line 3", "SkipTotals"]);
        let source = json!({"FileToken": "file://files/in.csv", "SkipTotals": true});
        assert_eq!(staging.load(source, replacing()).output()["rows"], 2);
    }
}

#[test]
fn of_two_sources_the_one_wins_that_does_in_bevault() {
    let staging = Staging::create("CREATE TABLE t (id int)");
    let (file, query) = (staging.sandbox.file("in.csv", "id\n1\n"), json!({"Query": "SELECT 2"}));
    for (source, id) in [
        (json!({"FileToken": file, "ConnectionName": "target", "Query": query}), "2"),
        (json!({"FileToken": file, "FileName": "other.csv"}), "1"),
        (json!({"FileToken": file, "ConnectionName": "", "Query": query}), "1"),
    ] {
        staging.load(source, replacing()).output();
        assert_eq!(staging.rows(), id);
    }
}
