//! Archives on a real S3 server.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use super::*;
use crate::pagila;

#[test]
fn every_pagila_table_goes_there_and_back_in_every_format() {
    let Some((mut pair, tables)) = pagila::load() else { return };
    let bucket = S3Bucket::create();
    bucket.add_to(&mut pair.sandbox, "lake");
    for table in &tables {
        for (format, compression) in [("Csv", "Gzip"), ("JsonLines", "Zstd"), ("Parquet", "Snappy")]
        {
            let token = format!("s3://lake/{format}/{table}/");
            let to = json!({"FileToken": token, "Format": format, "Compression": compression, "MaxRowsPerFile": 10_000});
            pair.export(json!({"TableName": table}), to).output();
            pair.target.sql(&format!("TRUNCATE {table}"));
            pair.restore(&token, table).output();
            assert_eq!(pair.source.checksum(table), pair.target.checksum(table), "{token}");
        }
    }
}

#[test]
fn partitions_are_replaced_purged_and_restored() {
    let (mut pair, bucket) = (Pair::create(), S3Bucket::create());
    bucket.add_to(&mut pair.sandbox, "lake");
    pair.both("CREATE TABLE t (id int PRIMARY KEY, land text)");
    pair.source
        .sql("INSERT INTO t VALUES (1, 'a/b %41'), (2, 'Été'), (3, NULL), (4, ''), (5, 'Été')");
    let original = pair.source.checksum("t");
    let to = json!({"FileToken": "s3://lake/t/", "Format": "Parquet", "PartitionBy": ["land"]});
    pair.export(json!({"TableName": "t"}), to.clone()).output();
    pair.export(query("SELECT * FROM t WHERE id = 1"), to.clone()).output();
    let keys = bucket.keys();
    assert!(
        keys.len() == 2 && keys[1].ends_with("/land=a%2Fb%20%2541/part-000001.parquet"),
        "{keys:?}"
    );

    for condition in ["id < 3", "true"] {
        pair.sandbox.call("SQLExport", &purging(condition, to.clone())).output();
    }
    assert_eq!(pair.remaining("id"), "");
    pair.restore("s3://lake/t", "t").output();
    assert_eq!(pair.target.checksum("t"), original);

    let part = bucket.keys().into_iter().find(|key| key.ends_with(".parquet")).unwrap();
    bucket.delete(&part);
    pair.restore("s3://lake/t", "t").failure().assert("Transload.FileFailed", &[&part]);
    assert_eq!(pair.target.checksum("t"), original);
}

/// A port that leads to the server until one connection has sent a megabyte. From then on the server is gone.
fn dying(server: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, dead) = (listener.local_addr().unwrap().port(), Arc::new(AtomicBool::new(false)));
    thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok).take_while(|_| !dead.load(SeqCst)) {
            let mut server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            let dead = dead.clone();
            thread::spawn(move || {
                let sent = io::copy(&mut client.take(1 << 20), &mut server);
                dead.fetch_or(sent.is_ok_and(|bytes| bytes == 1 << 20), SeqCst);
                server.shutdown(Shutdown::Both)
            });
        }
    });
    port
}

#[test]
fn a_server_that_dies_during_an_upload_purges_nothing_and_leaves_the_earlier_export() {
    let (mut pair, bucket) = (Pair::create(), S3Bucket::create());
    bucket.add_to(&mut pair.sandbox, "lake");
    let mut config = bucket.config();
    config[0].1 = format!("http://127.0.0.1:{}", dying(bucket.port));
    config.push(("Timeout", "2".into()));
    pair.sandbox.store_with_config("dying", "s3", &config);
    pair.source.sql(
        "CREATE TABLE t AS SELECT id, repeat('x', 10000) AS pad FROM generate_series(1, 2000) id",
    );
    let to = |store| json!({"FileToken": format!("s3://{store}/t/")});
    pair.export(query("SELECT * FROM t WHERE id = 1"), to("lake")).output();

    let failure = pair.sandbox.call("SQLExport", &purging("true", to("dying"))).failure();
    failure.assert("Transload.FileFailed", &["part-000001.csv", "purged nothing"]);
    assert_eq!(pair.source.sql("SELECT count(*) FROM t"), "2000");
    assert_eq!(pair.restore("s3://lake/t/", "t").output()["rows"], 1);

    assert_eq!(
        pair.sandbox.call("SQLExport", &purging("true", to("lake"))).output()["purged"],
        2000
    );
    assert_eq!(pair.restore("s3://lake/t/", "t").output()["rows"], 2000);
    assert_eq!((bucket.keys().len(), bucket.uploads().len()), (4, 0), "{:?}", bucket.keys());
}

#[test]
fn the_upload_of_a_run_without_files_is_aborted_by_the_next() {
    let (mut pair, bucket) = (Pair::create(), S3Bucket::create());
    bucket.add_to(&mut pair.sandbox, "lake");
    // A name of its own, since MinIO lists the uploads of all buckets together.
    let folder = &bucket.name;
    let foreign = format!("{folder}/other/file.csv");
    let stray = format!("{folder}/run-20240101T000000Z-0123456789abcdef/part-000001.csv");
    bucket.begin_upload(&foreign);
    bucket.begin_upload(&stray);
    pair.export(query("SELECT 1"), json!({"FileToken": format!("s3://lake/{folder}/")})).output();
    assert_eq!(bucket.uploads(), [foreign]);
}

#[test]
fn a_forgotten_slash_puts_no_file_beside_a_folder_of_its_name() {
    let (mut pair, bucket) = (Pair::create(), S3Bucket::create());
    bucket.add_to(&mut pair.sandbox, "lake");
    let export =
        |path| pair.export(query("SELECT 1"), json!({"FileToken": format!("s3://lake/{path}")}));
    for (first, second, words) in [("a/", "a", "write s3://lake/a/"), ("b", "b/", "is a file")] {
        export(first).output();
        export(second).failure().assert("Transload.InvalidInput", &[words]);
    }
}
