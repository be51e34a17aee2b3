//! Files whose upload has only paused.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

use super::{FAILED, sandbox_with, token, tree};
use crate::support::{SftpFolder, Value, json};

/// The tasks that delete their source, with the default wait.
fn tasks(source: &str) -> [(&'static str, Value); 2] {
    [
        ("FileMove", json!({"FileToken": source, "DestinationFileToken": token("moved")})),
        ("GZip", json!({"FileToken": source, "Compress": true, "DeleteSource": true})),
    ]
}

fn age(file: &File, seconds: u64) {
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

#[test]
fn a_local_file_stays_for_as_long_as_it_is_open_for_writing() {
    let sandbox = sandbox_with("a=half");
    let upload = File::options().append(true).open(sandbox.path("files/a")).unwrap();
    age(&upload, 3600);
    for (activity, input) in tasks(&token("a")) {
        sandbox.call(activity, &input).failure().assert(FAILED, &["still open for writing"]);
        assert_eq!(tree(&sandbox), "a=half");
    }
    drop(upload);
    let _reader = File::open(sandbox.path("files/a")).unwrap();
    let moved = sandbox.call("FileMove", &tasks(&token("a"))[0].1);
    assert_eq!(moved.output()["count"], 1);
    assert!(!moved.stderr.contains("QuietSeconds"), "{}", moved.stderr);
}

#[test]
fn a_new_file_on_a_server_is_given_time_to_go_on() {
    let (mut sandbox, folder) = (sandbox_with(""), SftpFolder::create());
    folder.add_to(&mut sandbox, "partner");
    folder.put("a", "half");
    let mut upload = File::options().append(true).open(folder.path("a")).unwrap();
    age(&upload, 15);
    let running =
        tasks("sftp://partner/a").map(|(activity, input)| sandbox.start_call(activity, &input));
    running.iter().for_each(|task| task.wait_for_log("QuietSeconds"));
    upload.write_all(b" and the rest").unwrap();
    for mut task in running {
        task.wait().failure().assert(FAILED, &["changed while"]);
    }
    assert_eq!((tree(&sandbox), folder.get("a")), (String::new(), b"half and the rest".into()));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn nobody_waits_for_a_file_that_an_earlier_state_wrote() {
    let sandbox = sandbox_with("a=whole");
    let machine = json!({"StartAt": "Copy", "States": {
        "Copy": {"Type": "Task", "Resource": "Production-FileCopy", "Next": "Move",
            "Parameters": {"FileToken": token("a"), "DestinationFileToken": token("b")}},
        "Move": {"Type": "Task", "Resource": "Production-FileMove", "End": true,
            "Parameters": {"FileToken": token("b"), "DestinationFileToken": token("c")}},
    }});
    let ran = sandbox.run(&machine, &json!({}));
    assert_eq!(ran.output()["count"], 1);
    assert!(!ran.stderr.contains("QuietSeconds"), "{}", ran.stderr);
    assert_eq!(tree(&sandbox), "a=whole c=whole");
}
