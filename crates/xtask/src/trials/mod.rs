//! Long runs of the real daemons on servers of their own: under faults, and for very many tasks.

mod api;
pub(crate) mod chaos;
mod daemon;
mod http;
pub(crate) mod soak;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use xtask::process;

use crate::workspace;

/// How long anything may take. It ends a hang, and measures nothing.
const DEADLINE: Duration = Duration::from_secs(600);

/// Set by the first thread that fails, so that the others end.
static FAILED: AtomicBool = AtomicBool::new(false);

/// Where the orchestrator keeps its executions. Every trial runs on both at once.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Sqlite,
    Postgres,
}

impl Display for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
        })
    }
}

/// The binary that was named, or else a release build.
fn binary(named: Option<&Path>) -> Result<PathBuf> {
    let Some(named) = named else { return workspace::build("release") };
    named.canonicalize().with_context(|| format!("cannot find {}", named.display()))
}

/// Runs a trial on each storage, in a folder that is kept if it fails.
fn on_each_storage<T: Send>(trial: impl Fn(Storage, &Path) -> Result<T> + Sync) -> Result<Vec<T>> {
    let scratch = tempfile::Builder::new().prefix("transload-trial-").tempdir()?;
    let outcome = side_by_side([Storage::Sqlite, Storage::Postgres], |storage| {
        trial(storage, &scratch.path().join(storage.to_string()))
            .with_context(|| format!("with the orchestrator on {storage}"))
    });
    process::check_interruption()?;
    outcome
        .map_err(|error| anyhow!("{error:#}\nLogs and files are in {}", scratch.keep().display()))
}

/// The error of a thread that ends because another has failed.
#[derive(Debug)]
struct Stopped;

impl Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("stopped")
    }
}

/// Works on each item in a thread of its own. The first failure stops all threads of the trial.
fn side_by_side<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = |item| work(item).inspect_err(|_| FAILED.store(true, SeqCst));
    let join = |thread: ScopedJoinHandle<_>| thread.join().map_err(|_| anyhow!("a panic"))?;
    let mut outcomes: Vec<Result<T>> = thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(join).collect()
    });
    outcomes.sort_by_key(|outcome| outcome.as_ref().is_err_and(|error| error.is::<Stopped>()));
    outcomes.into_iter().collect()
}

/// Sleeps, and fails if the trial is to stop.
fn pause(time: Duration) -> Result<()> {
    thread::sleep(time);
    process::check_interruption()?;
    ensure!(!FAILED.load(SeqCst), Stopped);
    Ok(())
}

/// Repeats what fails for as long as a server is away.
fn patiently<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < DEADLINE => pause(Duration::from_millis(200))?,
            outcome => return outcome,
        }
    }
}
