//! Files that change between a task's copying and its deleting.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use super::{FAILED, one_task, order, paths, sandbox_with, token, tree};
use crate::support::{Failure, Sandbox, Value, json};

const URL: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl";

/// Runs a machine on daemons, and calls `meddle` with the store's folder while the first task confirms.
fn execute(
    sandbox: &mut Sandbox,
    machine: &Value,
    input: &Value,
    meddle: fn(&Path),
) -> Result<Value, Failure> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let states = sandbox.states();
    sandbox.set(URL, &format!("http://{}", listener.local_addr().unwrap()));
    let (address, folder) = (states.address.clone(), sandbox.path("files"));
    let folder: Arc<Mutex<Option<PathBuf>>> = Arc::new(Mutex::new(Some(folder)));
    thread::spawn(move || {
        for mut worker in listener.incoming().flatten() {
            let Ok(mut states) = TcpStream::connect(&address) else { break };
            let (mut from, mut to) = (states.try_clone().unwrap(), worker.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            let (folder, mut buffer) = (folder.clone(), vec![0; 65_536]);
            thread::spawn(move || {
                while let Ok(length @ 1..) = worker.read(&mut buffer) {
                    let confirms = String::from_utf8_lossy(&buffer[..length]).contains("\"note\"");
                    if let Some(folder) = folder.lock().unwrap().take_if(|_| confirms) {
                        meddle(&folder);
                    }
                    let _ = states.write_all(&buffer[..length]);
                }
            });
        }
    });
    let _workers = sandbox.workers();
    sandbox.sdk().execute(machine, input)
}

/// Gives a file a time that is whole seconds and not yet old, as SFTP tells that of a new file.
fn round_time(path: &Path) {
    let time = UNIX_EPOCH + Duration::from_secs(u32::MAX.into());
    File::open(path).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_source_stays_if_it_or_its_copy_has_changed() {
    let cases: [(fn(&Path), _, _); 4] = [
        (|folder| fs::write(folder.join("a"), "123").unwrap(), "changed", "a=123 b=12"),
        (
            |folder| {
                fs::write(folder.join("a"), "34").unwrap();
                round_time(&folder.join("a"));
            },
            "changed",
            "a=34 b=12",
        ),
        (|folder| fs::write(folder.join("b"), "1").unwrap(), "now has 1", "a=12 b=1"),
        (|folder| fs::remove_file(folder.join("b")).unwrap(), "is gone", "a=12"),
    ];
    for (meddle, words, left) in cases {
        let mut sandbox = sandbox_with("a=12");
        round_time(&sandbox.path("files/a"));
        let outcome =
            execute(&mut sandbox, &one_task("Production-FileMove"), &order("a", "b"), meddle);
        outcome.unwrap_err().assert(FAILED, &[words]);
        assert_eq!(tree(&sandbox), left);
    }
}

#[test]
fn a_retry_also_lists_what_the_earlier_attempt_moved() {
    let mut sandbox = sandbox_with("in/a=1 in/b=2");
    let mut machine = one_task("Production-FileMove");
    machine["States"]["Do"]["Retry"] = json!([{"ErrorEquals": [FAILED], "MaxAttempts": 1}]);
    let mut input = order("in/*", "out/");
    (input["Overwrite"], input["FilesAtOnce"]) = (true.into(), 1.into());
    let output = execute(&mut sandbox, &machine, &input, |folder| {
        fs::write(folder.join("in/b"), "23").unwrap();
    });
    assert_eq!(paths(&output.unwrap()), "out/a out/b");
    assert_eq!(tree(&sandbox), "out/a=1 out/b=23");
}

#[test]
fn gzip_keeps_a_source_that_has_changed() {
    let mut sandbox = sandbox_with("a=1");
    let input =
        json!({"FileToken": token("a"), "Compress": true, "DeleteSource": true, "QuietSeconds": 0});
    let outcome = execute(&mut sandbox, &one_task("Production-GZip"), &input, |folder| {
        fs::write(folder.join("a"), "12").unwrap();
    });
    outcome.unwrap_err().assert(FAILED, &["changed"]);
    assert_eq!(fs::read(sandbox.path("files/a")).unwrap(), b"12");
}
