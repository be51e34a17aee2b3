//! `FileCopy` and `FileMove` in local folders.

use std::fs;
use std::os::unix::fs::symlink;

use super::{FAILED, INVALID, carry, one_task, order, overwrite, paths, sandbox_with, token, tree};
use crate::support::json;

#[test]
fn paths_below_the_fixed_folder_are_kept() {
    let sandbox = sandbox_with("in/2025/a.csv=1 in/2026/x/a.csv=22 in/2026/b.txt= in/c.csv=");
    let output = carry(&sandbox, "FileCopy", "in/202*/**/*.csv", "file://twin/copy/").output();
    assert_eq!(
        output["files"][1],
        json!({"fileToken": "file://twin/copy/2026/x/a.csv", "sourceFileToken": token("in/2026/x/a.csv"), "bytes": 2})
    );
    carry(&sandbox, "FileMove", "in/2026/b.txt", "out/").output();
    carry(&sandbox, "FileMove", "in/*.csv", "out/renamed").output();
    assert_eq!(
        paths(&carry(&sandbox, "FileMove", "in/**", "out/").output()),
        "out/2025/a.csv out/2026/x/a.csv"
    );
    assert_eq!(
        tree(&sandbox),
        "copy/2025/a.csv=1 copy/2026/x/a.csv=22 out/2025/a.csv=1 out/2026/x/a.csv=22 out/b.txt= out/renamed="
    );
}

#[test]
fn a_destination_with_other_content_is_replaced_only_on_request() {
    let before = "in/a=1 in/b=2 in/c=3 out/b=2 out/c=4";
    let sandbox = sandbox_with(before);
    for activity in ["FileCopy", "FileMove"] {
        carry(&sandbox, activity, "in/*", "out/")
            .failure()
            .assert(FAILED, &["out/c exists", "Overwrite"]);
        assert_eq!(tree(&sandbox), before);
    }
    assert_eq!(paths(&carry(&sandbox, "FileCopy", "in/b", "out/").output()), "out/b");
    carry(&sandbox, "FileMove", "in/b", "out/").output();
    overwrite(&sandbox, "FileMove", "in/*", "out/").output();
    assert_eq!(tree(&sandbox), "out/a=1 out/b=2 out/c=3");
}

#[test]
fn unclear_orders_are_refused_whole() {
    let before = "case/A=1 case/a=2 in/a=1 in/b=2 out/c=3";
    let sandbox = sandbox_with(before);
    for (from, to, words) in [
        ("in/*", "one", "would both become"),
        ("case/*", "out/", "ignore case"),
        ("in/a", "out", "Write file://files/out/"),
        ("in/", "out/", "Write file://files/in/*"),
        ("in/*", "out/*", "wildcard"),
        ("in/a", "file://nowhere/", "no store named"),
    ] {
        overwrite(&sandbox, "FileMove", from, to).failure().assert(INVALID, &[words]);
    }
    assert_eq!(tree(&sandbox), before);
}

#[test]
fn a_move_onto_itself_loses_nothing() {
    let sandbox = sandbox_with("in/a=1 in/x/a=2");
    symlink("in", sandbox.path("files/link")).unwrap();
    for (from, to) in [
        ("in/a", "file://FILES/in/x/../a"),
        ("in/*", "in/"),
        ("in/a", "file://twin/in/"),
        ("in/a", "link/"),
        ("link/*", "file://twin/in/"),
        ("in/**", "link/x/"),
    ] {
        for run in [carry, overwrite] {
            run(&sandbox, "FileMove", from, to).failure().assert(INVALID, &["the same file"]);
            assert_eq!(tree(&sandbox), "in/a=1 in/x/a=2 link=@");
        }
    }
}

#[test]
fn a_link_to_a_file_never_stands_in_for_its_copy() {
    let sandbox = sandbox_with("a=1 b=2");
    symlink("a", sandbox.path("files/to-a")).unwrap();
    symlink("b", sandbox.path("files/to-b")).unwrap();
    carry(&sandbox, "FileMove", "a", "to-a").output();
    // This succeeds only if the clock has not ticked since `b` was written.
    carry(&sandbox, "FileMove", "to-b", "b");
    assert_eq!(tree(&sandbox).replace(" to-b=@", ""), "b=2 to-a=1");
}

#[test]
fn an_earlier_file_at_the_destination_never_passes_for_one_that_did_not_come() {
    let sandbox = sandbox_with("a=1 in/b=2 in/x/c=3");
    carry(&sandbox, "FileMove", "a", "out/").output();
    carry(&sandbox, "FileMove", "a", "out/")
        .failure()
        .assert(FAILED, &["a does not exist", "an earlier file"]);
    assert_eq!(carry(&sandbox, "FileMove", "in/**", "in/done/").output()["count"], 2);
    assert_eq!(carry(&sandbox, "FileMove", "in/**", "in/done/").output()["count"], 0);
    assert_eq!(tree(&sandbox), "in/done/b=2 in/done/x/c=3 out/a=1");

    carry(&sandbox, "FileMove", "z", "out/").failure().assert(FAILED, &["z does not exist"]);
    carry(&sandbox, "FileCopy", "a", "out/").failure().assert(FAILED, &["a does not exist"]);
    // The orchestrator knows that this is no retry.
    sandbox
        .run(&one_task("FileMove"), &order("a", "out/"))
        .failure()
        .assert(FAILED, &["does not exist"]);
}

#[test]
fn no_source_is_deleted_until_every_copy_is_whole() {
    let sandbox = sandbox_with("in/a=1 in/x/b=2 out/x=blocks");
    carry(&sandbox, "FileMove", "in/**", "out/").failure().assert(FAILED, &["out/x/b"]);
    assert!(tree(&sandbox).starts_with("in/a=1 in/x/b=2 out/"));
    fs::remove_file(sandbox.path("files/out/x")).unwrap();
    assert_eq!(paths(&carry(&sandbox, "FileMove", "in/**", "out/").output()), "out/a out/x/b");
    assert_eq!(tree(&sandbox), "out/a=1 out/x/b=2");
}
