//! Project tasks, run as `cargo xtask`. Each does its own set-up and cleans up after itself.

mod cluster;
mod install;
mod servers;
mod workspace;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use nix::sys::stat::{Mode, umask};
use xtask::process;

/// Project tasks. Each installs what it needs and cleans up after itself.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Start scratch servers and run all tests
    Test {
        /// Passed on to `cargo test --workspace`
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Start the tests' servers, print their variables and stay until stopped
    Servers,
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
    restart_with_library_path()?;
    // What root installs must be readable by the user who runs PostgreSQL.
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    process::catch_interruptions()?;
    match task {
        // Taken as typed, because clap drops a leading `--`, which `cargo test` needs.
        Task::Test { .. } => servers::test(&std::env::args().skip(2).collect::<Vec<_>>()),
        Task::Servers => servers::serve(),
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
