//! What Transload leaves behind, as earlier versions wrote it. The files in `samples/` never change.

mod data_folder;
mod exports;
mod orchestrator;
mod records;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use xtask::process::capture;

use crate::support::{Db, Process, Sandbox, checkout};

/// Names the folder in `samples/` that gets what this build writes.
const KEEP: &str = "TRANSLOAD_TEST_KEEP_SAMPLES";

/// Opens every kept sample of a format, and one that this build writes.
fn check_samples(format: &str, write: impl Fn(&Path), open: impl Fn(&Path)) {
    let (samples, fresh) = (checkout("tests/stored/samples"), TempDir::new().unwrap());
    write(fresh.path());
    open(fresh.path());
    if let Some(set) = std::env::var_os(KEEP) {
        let kept = samples.join(set).join(format);
        assert!(!kept.exists(), "{} exists: give {KEEP} a new name", kept.display());
        copy_folder(fresh.path(), &kept);
    }
    let sets = fs::read_dir(samples).unwrap().map(|set| set.unwrap().path().join(format));
    let kept = Vec::from_iter(sets.filter(|sample| sample.exists()));
    assert!(!kept.is_empty(), "there is no sample of {format}: set {KEEP}");
    for sample in kept {
        println!("opening {}", sample.display());
        open(&sample);
    }
}

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

fn read(sample: &Path, file: &str) -> String {
    fs::read_to_string(sample.join(file)).unwrap()
}

/// A database that can be kept as the text of its SQL.
#[expect(clippy::large_enum_variant, reason = "a test has one or two")]
enum Dumpable {
    Postgres(Db),
    /// A file of the sandbox.
    Sqlite(&'static str),
}

impl Dumpable {
    /// Runs one statement, and gives its rows as [`Db::sql`] does.
    fn rows(&self, sandbox: &Sandbox, query: &str) -> String {
        let print = "for row in db.execute(text): print(*row, sep='|')";
        match self {
            Self::Postgres(db) => db.sql(query),
            Self::Sqlite(file) => with_sqlite(sandbox, file, print, query).trim_end().to_owned(),
        }
    }

    fn run(&self, sandbox: &Sandbox, script: &str) {
        match self {
            Self::Postgres(db) => db.sql(script),
            Self::Sqlite(file) => with_sqlite(sandbox, file, "db.executescript(text)", script),
        };
    }

    fn dump(&self, sandbox: &Sandbox) -> String {
        let db = match self {
            Self::Postgres(db) => &db.address,
            Self::Sqlite(file) => {
                return with_sqlite(sandbox, file, "print(*db.iterdump(), sep='\\n')", "");
            }
        };
        let mut pg_dump = Command::new(db.psql.with_file_name("pg_dump"));
        let dump = capture(pg_dump.args(["--no-owner", &db.url()])).unwrap();
        // These lines depend on the version of the server.
        let is_kept = |line: &&str| {
            let starts = ["--", "SET ", "\\restrict", "\\unrestrict"];
            !line.is_empty() && !starts.iter().any(|start| line.starts_with(start))
        };
        dump.lines().filter(is_kept).map(|line| format!("{line}\n")).collect()
    }
}

/// Runs Python code that has the file as `db`.
fn with_sqlite(sandbox: &Sandbox, file: &str, code: &str, text: &str) -> String {
    let code = format!(
        "import sqlite3, sys\ndb, text = sqlite3.connect('{file}'), sys.stdin.read()\n{code}"
    );
    let outcome = Process::start(&mut sandbox.python(&["-X", "utf8", "-c", &code]), text).wait();
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    outcome.stdout
}
