//! `GZip`.

use std::fs;
use std::os::unix::fs::symlink;

use super::{FAILED, gunzip, gzip, sandbox_with, token, tree};
use crate::support::json;

#[test]
fn a_file_goes_there_and_back_under_bevault_s_names() {
    let (sandbox, content) = (sandbox_with(""), format!("{:?}", Vec::from_iter(0..100_000)));
    let source = sandbox.file("in/a.csv", &content);
    let input = json!({"fileToken": source, "compress": true, "deleteSource": true, "quietSeconds": 0, "bufferSize": 2048});
    assert_eq!(sandbox.call("GZip", &input).output(), token("in/a.csv.gz"));
    sandbox.call("GZip", &input).failure().assert(FAILED, &["does not exist", "an earlier file"]);
    assert_eq!(gunzip(&fs::read(sandbox.path("files/in/a.csv.gz")).unwrap()), content.as_bytes());
    let input = json!({"FileToken": token("in/a.csv.gz"), "DeleteSource": true, "QuietSeconds": 0});
    assert_eq!(sandbox.call("GZip", &input).output(), source);
    assert_eq!(tree(&sandbox), format!("in/a.csv={content}"));
}

#[test]
fn every_member_is_read_into_the_named_place() {
    let sandbox = sandbox_with("");
    let source = sandbox.file("packed", [gzip("a"), gzip(""), gzip("b")].concat());
    let input =
        json!({"FileToken": source, "OutputFileStoreName": "twin", "OutputFileName": "out/x"});
    assert_eq!(sandbox.call("GZip", &input).output(), "file://twin/out/x");
    let unnamed = sandbox.call("GZip", &json!({"FileToken": source})).output();
    assert!(unnamed.as_str().unwrap().starts_with("file://files/packed_6"), "{unnamed}");
    assert!(tree(&sandbox).starts_with("out/x=ab packed="));
}

#[test]
fn a_bad_file_is_a_clear_error_and_changes_nothing() {
    let whole = gzip("0123456789".repeat(100_000));
    let mut damaged = whole.clone();
    damaged[whole.len() - 6] ^= 1;
    for (content, words) in [
        (whole[..whole.len() - 3].to_vec(), "cut off"),
        (damaged, "damaged"),
        (b"plain text".to_vec(), "not a gzip file"),
        (Vec::new(), "not a gzip file"),
        (gzip(vec![0; 1 << 20]).repeat(1000), "MaxCompressionRatio"),
    ] {
        let sandbox = sandbox_with("a=old");
        let input = json!({"FileToken": sandbox.file("a.gz", content), "DeleteSource": true, "QuietSeconds": 0});
        let before = tree(&sandbox);
        let failure = sandbox.call("GZip", &input).failure();
        failure.assert(FAILED, &["file://files/a.gz", words]);
        assert_eq!(failure.name, "dFakto.Worker.UnhandledError");
        assert!(tree(&sandbox) == before);
    }
}

#[test]
fn a_source_that_is_the_result_is_not_deleted() {
    for (store, name) in [("files", "in/a"), ("twin", "in/a"), ("files", "link/a")] {
        let sandbox = sandbox_with("");
        symlink("in", sandbox.path("files/link")).unwrap();
        let source = sandbox.file("in/a", gzip("rows"));
        let input = json!({"FileToken": source, "DeleteSource": true, "QuietSeconds": 0, "OutputFileStoreName": store, "OutputFileName": name});
        sandbox.call("GZip", &input).output();
        assert_eq!(tree(&sandbox), "in/a=rows link=@");
    }
}
