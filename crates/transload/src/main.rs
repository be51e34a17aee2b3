//! Moves data between databases and files, as activities of a state machine.

mod arguments;
mod commands;
mod exit;
mod progress;
mod telemetry;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use crate::arguments::{Arguments, Command};
use crate::exit::Failed;
use crate::telemetry::Telemetry;

/// Every store type, with the function that opens it.
const DRIVERS: &[stores::Driver] =
    &[("postgresql", store_postgres::open), ("file", stores::local::open)];

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failed) => failed.report(),
    }
}

fn run(command: Command) -> Result<(), Failed> {
    // It fails only when a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let _telemetry = Telemetry::start(&command)?;
    let mut builder = match command {
        Command::Workers(_) | Command::States { .. } | Command::Run { .. } => {
            Builder::new_multi_thread()
        }
        _ => Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build().map_err(Failed::unhandled)?;
    let outcome = runtime.block_on(commands::run(command));
    // A name lookup or a file read that hangs must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
