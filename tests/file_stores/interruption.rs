//! The binary, copying between servers that die and while it is told to stop.

use std::fs::{self, File};
use std::time::Duration;

use xtask::minio::Minio;

use super::conformance::{LARGE, drafts_below, noise};
use crate::support::{
    Link, Process, Relay, S3Bucket, Sandbox, SftpFolder, Signal, json, variable, wait_until,
};

fn start_copy(sandbox: &Sandbox, from: &str, to: &str) -> Process {
    sandbox.start_call("FileCopy", &json!({"FileToken": from, "DestinationFileToken": to}))
}

/// A file without blocks on the disk, which no copy gets through before the test has acted.
fn endless(sandbox: &Sandbox) -> String {
    let token = sandbox.file("endless.bin", "");
    File::create(sandbox.path("files/endless.bin")).unwrap().set_len(100 << 30).unwrap();
    token
}

#[test]
fn a_stopped_copy_to_s3_or_sftp_removes_what_it_began_before_the_process_ends() {
    let (mut sandbox, bucket, folder) =
        (Sandbox::create(), S3Bucket::create(), SftpFolder::create());
    bucket.add_to(&mut sandbox, "lake");
    folder.add_to(&mut sandbox, "drop");
    let unfinished = || bucket.uploads().len() + drafts_below(&folder.path(""));
    for destination in ["s3://lake/", "sftp://drop/"] {
        let mut copy = start_copy(&sandbox, &endless(&sandbox), destination);
        wait_until("the upload", || unfinished() == 1);
        copy.signal(Signal::SIGINT);
        assert_eq!(copy.wait().failure().name, "Transload.Interrupted");
        assert_eq!(unfinished(), 0, "{destination}");
    }
    assert!(bucket.keys().is_empty() && !folder.path("endless.bin").exists());
}

#[test]
fn a_killed_copy_leaves_nothing_in_a_local_folder() {
    let sandbox = Sandbox::create();
    let source = endless(&sandbox);
    let mut copy = start_copy(&sandbox, &source, &source.replace("endless", "out/copy"));
    let (out, descriptors) = (sandbox.path("files/out"), format!("/proc/{}/fd", copy.id()));
    wait_until("the copy's first bytes", || {
        let mut open = fs::read_dir(&descriptors).unwrap().flatten().map(|entry| entry.path());
        open.any(|link| {
            link.read_link().is_ok_and(|file| file.starts_with(&out))
                && link.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
        })
    });
    copy.signal(Signal::SIGKILL);
    copy.wait();
    assert_eq!(fs::read_dir(out).unwrap().count(), 0);
}

#[test]
fn a_move_to_an_s3_server_that_is_killed_keeps_the_source() {
    let server = Minio::start(variable("TRANSLOAD_TEST_MINIO").as_ref(), None).unwrap();
    let (mut sandbox, bucket) = (Sandbox::create(), S3Bucket::create_on(&server.url));
    bucket.add_to(&mut sandbox, "lake");
    let input = json!({"FileToken": endless(&sandbox), "DestinationFileToken": "s3://lake/", "QuietSeconds": 0});
    let mut moving = sandbox.start_call("FileMove", &input);
    wait_until("the upload", || !bucket.uploads().is_empty());
    drop(server);
    let failure = moving.wait().failure();
    failure.assert("Transload.FileFailed", &["s3://lake/endless.bin cannot be written"]);
    assert!(sandbox.path("files/endless.bin").exists());
}

#[test]
fn a_download_that_breaks_off_completes_no_s3_object() {
    let (mut sandbox, bucket, folder) =
        (Sandbox::create(), S3Bucket::create(), SftpFolder::create());
    let relay = Relay::start(folder.server.port);
    let config = [folder.config(), vec![("port", relay.port.to_string())]].concat();
    bucket.add_to(sandbox.store_with_config("drop", "sftp", &config), "lake");
    let content = noise(LARGE);
    folder.put("whole.bin", &content);
    start_copy(&sandbox, "sftp://drop/whole.bin", "s3://lake/").wait().output();
    assert!(bucket.get("whole.bin") == content);

    File::create(folder.path("endless.bin")).unwrap().set_len(100 << 30).unwrap();
    relay.set(Link::Slow(Duration::from_millis(1)));
    let mut copy = start_copy(&sandbox, "sftp://drop/endless.bin", "s3://lake/");
    wait_until("the upload", || !bucket.uploads().is_empty());
    relay.set(Link::Dead);
    copy.wait().failure().assert("Transload.FileFailed", &["endless.bin cannot be read", "lost"]);
    assert_eq!((bucket.keys(), bucket.uploads()), (vec!["whole.bin".to_owned()], vec![]));
}
