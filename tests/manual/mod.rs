//! The manual: its examples run, and its references say what the code says.

mod references;

use std::fs;
use std::io::Write;

use xtask::loopback;

use crate::connections::certificates::Certificates;
use crate::support::*;

/// For the daemons of all pages.
const PORTS: usize = 200;

#[test]
fn the_examples_run_on_the_pages_that_name_s3() {
    run_examples(Some(S3Bucket::create()));
}

#[test]
fn the_examples_run_on_all_other_pages() {
    run_examples(None);
}

/// `examples.py` finds the blocks and their fixtures. It gets the servers that only this harness can start.
fn run_examples(bucket: Option<S3Bucket>) {
    let certificates = Certificates::create();
    certificates.signed("server", "subjectAltName=IP:127.0.0.1");
    let read = |file| fs::read_to_string(certificates.path(file)).unwrap();
    let ftp = FtpFolder::with(&[], Some(&(read("server.crt") + &read("server.key"))));
    let sftp = SftpFolder::create();
    let (gitlab, raven, mysql) =
        (GitlabProject::create(), Raven::stand_in(), MyDb::create(MyServer::MySql));
    let object = |keys: Vec<(&str, String)>| Value::from_iter(keys);
    let servers = json!({
        "binary": env!("CARGO_BIN_EXE_transload"),
        "odbc": cfg!(feature = "odbc"),
        "tests": std::env::current_exe().unwrap(),
        "ports": Vec::from_iter((0..PORTS).map(|_| loopback::free_port().unwrap())),
        "certificates": certificates.path(""),
        "s3": bucket.as_ref().map(|bucket| object(bucket.config())),
        "sftp": object(sftp.config()),
        "ftp": object(ftp.config(&[])),
        "gitlab": object(gitlab.config(&[])),
        "ravendb": object(raven.config()),
        "mysql": mysql.address.connection_string(),
    });
    let file = certificates.path("servers.json");
    fs::write(&file, servers.to_string()).unwrap();

    let sandbox = Sandbox::create();
    let mut python = sandbox.python(&["-B", "-X", "utf8"]);
    let is_passed_on = |name: &str| name == "PATH" || name.starts_with("TRANSLOAD_TEST_");
    python.envs(std::env::vars().filter(|(name, _)| is_passed_on(name)));
    // Each program that it starts has a deadline.
    let output = python.arg(checkout("tests/manual/examples.py")).arg(file).output().unwrap();
    // Not `eprintln!`, whose output a passing test never shows.
    std::io::stderr().write_all(&output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_test_that_the_development_page_shows_passes() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE t AS SELECT generate_series(1, 3) AS id");
    pair.target.sql("CREATE TABLE t (id integer)");
    assert_eq!(pair.replace("t").output()["rows"], 3);
    pair.assert_copied("t");
}
