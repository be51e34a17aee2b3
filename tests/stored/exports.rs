//! An export's folder, with a purged run in each format.

use std::fs;
use std::path::Path;

use super::{check_samples, copy_folder};
use crate::support::{Pair, Value, json};

const TABLE: &str = "CREATE TABLE t (id bigint PRIMARY KEY, name varchar(9), price numeric(9,2),
                                     day date, at timestamptz, ok boolean, bytes bytea, more jsonb)";

/// The two rows of a run.
fn rows(run: usize) -> String {
    format!(
        r#"INSERT INTO t VALUES ({run}1, 'é,"b"', 1.50, '2024-02-29', '2024-02-29 01:02:03.456789Z',
               true, '\x00ff', '{{"a": [1]}}'), ({run}2, '', NULL, NULL, NULL, NULL, NULL, NULL)"#
    )
}

fn encodings() -> [Value; 4] {
    [
        json!({"Format": "Csv", "Compression": "Gzip", "Separator": ";"}),
        json!({"Format": "JsonLines", "Compression": "Zstd", "PartitionBy": ["ok"]}),
        json!({"Format": "Parquet"}),
        json!({"Format": "Xlsx"}),
    ]
}

fn purge(pair: &Pair, run: usize, mut destination: Value) {
    pair.source.sql(&rows(run));
    destination["FileToken"] = "file://files/archive/".into();
    let source = json!({"ConnectionName": "source", "TableName": "t"});
    let input = json!({"Source": source, "Destination": destination, "Purge": true});
    assert_eq!(pair.sandbox.call("SQLExport", &input).output()["purged"], 2);
}

fn write(sample: &Path) {
    let pair = Pair::create();
    pair.source.sql(TABLE);
    encodings().into_iter().enumerate().for_each(|(run, encoding)| purge(&pair, run, encoding));
    copy_folder(&pair.sandbox.path("files/archive"), sample);
}

fn open(sample: &Path) {
    let pair = Pair::create();
    let folder = pair.sandbox.path("files/archive");
    copy_folder(sample, &folder);
    pair.source.sql(TABLE);
    let runs = encodings().len();
    purge(&pair, runs, json!({}));
    pair.source.sql(&Vec::from_iter((0..=runs).map(rows)).join(";"));
    let restore = || {
        let destination = json!({
            "ConnectionName": "target", "TableName": "t", "CreateTable": true, "TruncateFirst": true,
        });
        let source = json!({"FileToken": "file://files/archive/"});
        let input = json!({"Source": source, "Destination": destination});
        pair.sandbox.call("SQLBulkInsert", &input).output();
        pair.assert_copied("t");
        pair.assert_copied(
            "(SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute
              WHERE attrelid = 't'::regclass AND attnum > 0)",
        );
    };
    restore();
    // Each run's own record of its purge is enough.
    fs::remove_file(folder.join("_manifest.json")).unwrap();
    restore();
}

#[test]
fn an_export_is_added_to_and_restored() {
    check_samples("export", write, open);
}
