//! The harness. Everything panics on failure, and cleans up when dropped.
//!
//! ```ignore
//! let pair = Pair::create();
//! pair.source.sql("CREATE TABLE t AS SELECT generate_series(1, 3) AS id");
//! pair.target.sql("CREATE TABLE t (id integer)");
//! let output = pair.load(json!({"TableName": "t"}), json!({"TableName": "t"})).output();
//! assert_eq!(output["rows"], 3);
//! pair.assert_copied("t");
//! ```

mod api;
mod daemon;
mod database;
mod ftp;
mod gitlab;
mod mysql;
mod outcome;
mod pair;
mod process;
mod proxy;
mod ravendb;
mod s3;
mod sandbox;
mod sdk;
mod session;
mod sftp;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use api::Api;
pub use daemon::{Daemon, get};
pub use database::{Cluster, Db};
pub use ftp::FtpFolder;
pub use gitlab::{GitlabProject, Mishap};
pub use mysql::{MyDb, MyServer};
pub use nix::sys::signal::Signal;
pub use outcome::{Failure, Outcome};
pub use pair::Pair;
pub use process::Process;
pub use proxy::{AtCommit, Proxy};
pub use ravendb::{Raven, ravendb_installation};
pub use s3::S3Bucket;
pub use sandbox::Sandbox;
pub use sdk::Sdk;
pub use serde_json::{Value, json};
pub use session::Session;
pub use sftp::SftpFolder;
pub use xtask::relay::{Link, Relay};

/// How long anything may take. It ends a hang, and measures nothing.
const DEADLINE: Duration = Duration::from_secs(120);

/// Asks until `probe` has an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(started.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Asks until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// A server for one test alone, with files in its data folder.
pub fn own_server(settings: &[&str], files: &[PathBuf]) -> xtask::cluster::Cluster {
    own_server_like(Cluster::Old, settings, files)
}

/// As [`own_server`], in the version of either cluster.
pub fn own_server_like(
    version: Cluster,
    settings: &[&str],
    files: &[PathBuf],
) -> xtask::cluster::Cluster {
    let psql = variable(match version {
        Cluster::Old => "TRANSLOAD_TEST_PSQL",
        Cluster::New => "TRANSLOAD_TEST_PSQL_NEW",
    });
    let bin = Path::new(&psql).parent().unwrap();
    xtask::cluster::Cluster::start_with_files(
        bin,
        &[xtask::cluster::NOT_DURABLE, settings].concat(),
        files,
    )
    .unwrap()
}

/// A path in the checkout.
pub fn checkout(relative: &str) -> PathBuf {
    PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "../..", relative])
}

/// A folder of outside sample data, or `None` after saying that the test is skipped.
pub fn sample_data(name: &str) -> Option<PathBuf> {
    use std::io::Write;
    let folder = std::env::var_os("TRANSLOAD_TEST_DATA");
    if folder.is_none() {
        // Not `eprintln!`, whose output a passing test never shows.
        let _ = writeln!(std::io::stderr(), "skipped: {name} needs TRANSLOAD_TEST_DATA");
    }
    folder.map(|folder| PathBuf::from(folder).join(name))
}

/// One of the variables that `cargo xtask` sets.
pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| {
        panic!(
            "{name} is unset: run `cargo xtask test`, or export what `cargo xtask servers` prints"
        )
    })
}
