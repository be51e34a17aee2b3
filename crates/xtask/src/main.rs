//! Project tasks, run as `cargo xtask`. Each does its own set-up and cleans up after itself.

mod bench;
mod demo;
mod install;
mod servers;
mod trials;
mod workspace;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use nix::sys::stat::{Mode, umask};
use xtask::{dist, process};

/// Project tasks. Each installs what it needs and cleans up after itself.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Extract a sample database into staging tables, and serve the pages
    Demo {
        /// Serve until stopped, also without a terminal
        #[arg(long)]
        stay: bool,
    },
    /// Start scratch servers and run all tests
    Test {
        /// Passed on to `cargo test --workspace`
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Install and start a real RavenDB too, and run the tests that need it
    Ravendb,
    /// Start the tests' servers, print their variables and stay until stopped
    Servers,
    /// Time loads beside other tools
    Bench(bench::Options),
    /// Run loads and exports while servers die, connections break and disks fill, and check every row
    Chaos(trials::chaos::Options),
    /// Run many small tasks, and check that the daemons do not grow
    Soak(trials::soak::Options),
    /// Rewrite the references in docs/ from the code
    Docs,
    /// Pack a release archive into target/dist
    Dist {
        /// Pack this binary in place of a release build
        #[arg(long, value_name = "PATH")]
        binary: Option<PathBuf>,
    },
    /// Run the Python that has boto3, ruff and mypy
    Python {
        /// Passed on to the interpreter
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Run Cargo with unixODBC, which the feature `odbc` links with
    Cargo {
        /// Passed on to Cargo
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Run a shell script and print what it used
    #[command(hide = true)]
    Measure { script: String, seconds: f64 },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").trim_end());
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    if !matches!(task, Task::Measure { .. }) {
        restart_with_library_path()?;
    }
    // What root installs must be readable by the user who runs PostgreSQL.
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    process::catch_interruptions()?;
    match task {
        Task::Demo { stay } => demo::run(stay),
        // Taken as typed, because clap drops a leading `--`, which `cargo test` needs.
        Task::Test { .. } => servers::test(&std::env::args().skip(2).collect::<Vec<_>>(), &[]),
        Task::Ravendb => servers::test_with_ravendb(),
        Task::Cargo { .. } => {
            install::Programs::open()?.odbc_drivers()?;
            process::run(workspace::cargo_with_odbc()?.args(std::env::args().skip(2)))
        }
        Task::Servers => servers::serve(),
        Task::Bench(options) => bench::run(&options),
        Task::Chaos(options) => trials::chaos::run(&options),
        Task::Soak(options) => trials::soak::run(&options),
        Task::Docs => {
            install::Programs::open()?.odbc_drivers()?;
            let test = "test --workspace --features odbc --test end_to_end manual::references";
            let mut cargo = workspace::cargo_with_odbc()?;
            process::run(cargo.args(test.split(' ')).env("TRANSLOAD_TEST_REWRITE", "1"))
        }
        Task::Dist { binary } => {
            install::Programs::open()?.git()?;
            let binary = binary.map_or_else(|| workspace::build("release"), Ok)?;
            let archive =
                dist::pack(&workspace::path(""), &binary, &workspace::path("target/dist"))?;
            println!("{}", archive.canonicalize()?.display());
            Ok(())
        }
        Task::Python { arguments } => {
            let python = install::Programs::open()?.python()?;
            process::run(Command::new(python).args(arguments))
        }
        Task::Measure { script, seconds } => bench::measure(&script, seconds),
    }
}

/// Every program started from here must inherit the path, and safe Rust cannot set its own variables.
fn restart_with_library_path() -> Result<()> {
    let path = install::library_path()?;
    if std::env::var_os("LD_LIBRARY_PATH").as_ref() == Some(&path) {
        return Ok(());
    }
    let mut again = Command::new(std::env::current_exe()?);
    Err(again.args(std::env::args_os().skip(1)).env("LD_LIBRARY_PATH", path).exec().into())
}
