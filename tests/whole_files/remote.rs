//! Moves among stores of different types.

use std::fs;

use super::{FAILED, INVALID, carry, gunzip, overwrite, paths, sandbox_with, tree};
use crate::support::{FtpFolder, GitlabProject, S3Bucket, Sandbox, SftpFolder, json};

fn listed(sandbox: &Sandbox, pattern: &str) -> String {
    paths(&sandbox.call("FileList", &json!({"FileToken": pattern})).output())
}

#[test]
fn files_travel_through_s3_and_every_other_store_and_arrive_the_same() {
    let mut sandbox = sandbox_with("in/empty= in/x/y/été#1%.csv=1 in/x/a=2 in/x/b=3 in/x/c=4");
    // Large enough for an upload in parts.
    sandbox.file("in/large file", format!("{:?}", Vec::from_iter(0..1_300_000)));
    let before = tree(&sandbox);
    let (bucket, sftp, ftp) = (S3Bucket::create(), SftpFolder::create(), FtpFolder::create());
    bucket.add_to(&mut sandbox, "s3");
    sftp.add_to(&mut sandbox, "sftp");
    ftp.add_to(&mut sandbox, "ftp");
    let stops =
        ["file://files/in/", "s3://s3/a/", "sftp://sftp/b/", "ftp://ftp/c/", "file://files/in/"];
    for [from, to] in stops.array_windows() {
        let output = carry(&sandbox, "FileMove", &format!("{from}**"), to).output();
        assert_eq!(output["count"], 6);
        assert_eq!(listed(&sandbox, &format!("{to}**")), paths(&output));
        assert_eq!(listed(&sandbox, &format!("{from}**")), "");
    }
    assert!(tree(&sandbox) == before);
    assert!(bucket.keys().is_empty() && bucket.uploads().is_empty());
}

#[test]
fn two_stores_on_one_s3_or_sftp_folder_lose_nothing() {
    let (mut sandbox, bucket, sftp) = (sandbox_with(""), S3Bucket::create(), SftpFolder::create());
    bucket.put("a", "1");
    sftp.put("a", "2");
    for name in ["s3", "s3-twin"] {
        bucket.add_to(&mut sandbox, name);
    }
    sftp.add_to(&mut sandbox, "sftp");
    sandbox.store("mounted", "file", &[("Config__BasePath", sftp.path("").to_str().unwrap())]);
    for (from, to) in [
        ("s3://s3/a", "s3://s3-twin/"),
        ("sftp://sftp/*", "file://mounted/"),
        ("file://mounted/a", "sftp://sftp/"),
    ] {
        overwrite(&sandbox, "FileMove", from, to).failure().assert(INVALID, &["the same file"]);
    }
    assert_eq!(
        (bucket.keys(), bucket.get("a"), sftp.get("a")),
        (vec!["a".into()], b"1".into(), b"2".into())
    );
    assert_eq!(fs::read_dir(sftp.path("")).unwrap().count(), 1);

    carry(&sandbox, "FileMove", "sftp://sftp/a", "s3://s3/").failure().assert(FAILED, &["differs"]);
    overwrite(&sandbox, "FileMove", "sftp://sftp/a", "s3://s3/").output();
    assert_eq!((bucket.keys(), bucket.get("a")), (vec!["a".into()], b"2".into()));
    assert!(!sftp.path("a").exists());
}

#[test]
fn a_file_is_compressed_between_s3_and_sftp_and_deleted_there() {
    let (mut sandbox, bucket, sftp) = (sandbox_with(""), S3Bucket::create(), SftpFolder::create());
    bucket.add_to(&mut sandbox, "s3");
    sftp.add_to(&mut sandbox, "sftp");
    sftp.put("in/a", "rows");
    let input = json!({"FileToken": "sftp://sftp/in/a", "Compress": true, "DeleteSource": true, "QuietSeconds": 0, "OutputFileStoreName": "s3"});
    assert_eq!(sandbox.call("GZip", &input).output(), "s3://s3/in/a.gz");
    assert_eq!(
        (gunzip(&bucket.get("in/a.gz")), sftp.path("in/a").exists()),
        (b"rows".into(), false)
    );
    let delete = |token: &str| sandbox.call("FileDelete", &json!({"FileToken": token}));
    delete("s3://s3/in").failure().assert(INVALID, &["is a folder"]);
    assert_eq!(paths(&delete("s3://s3/in/*.gz").output()), "in/a.gz");
    assert!(bucket.keys().is_empty());
}

#[test]
fn files_move_into_a_gitlab_branch_and_back() {
    let (mut sandbox, project) = (sandbox_with("a=1 b=2 x/c=3"), GitlabProject::create());
    project.add_to(&mut sandbox, "git");
    project.push("main", "in/a", "1");
    assert_eq!(carry(&sandbox, "FileMove", "**", "gitlab://git/main/in/").output()["count"], 3);
    assert_eq!(project.file("main", "in/x/c").unwrap(), "3");
    carry(&sandbox, "FileMove", "gitlab://git/main/in/**", "back/").output();
    assert_eq!(tree(&sandbox), "back/a=1 back/b=2 back/x/c=3");
    assert_eq!(project.file("main", "in/a"), None);
}
