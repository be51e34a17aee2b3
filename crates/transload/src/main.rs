//! Moves data between databases and files, as activities of a state machine.

mod arguments;
mod commands;
mod exit;
mod json_log;
mod otlp;
mod progress;
mod telemetry;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use crate::arguments::{Arguments, Command};
use crate::exit::Failed;
use crate::telemetry::{LogFormat, Telemetry};

/// Every store type, with the function that opens it.
const DRIVERS: &[stores::Driver] = &[
    ("postgresql", store_postgres::open),
    ("excel", formats::open_excel),
    ("mysql", store_sql::mysql::open),
    ("sqlite", store_sql::sqlite::open),
    ("oracle", store_sql::oracle::open),
    ("sqlserver", store_sql::sqlserver::open),
    ("odbc", store_sql::odbc::open),
    ("ibmdb2", store_sql::odbc::open),
    ("snowflake", store_sql::odbc::open),
    ("ravendb", store_ravendb::open),
    ("file", stores::local::open),
    ("s3", store_files::s3::open),
    ("sftp", store_files::sftp::open),
    ("ftp", store_files::ftp::open),
    ("gitlab", store_files::gitlab::open),
];

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let format = match LogFormat::of(&command) {
        Ok(format) => format,
        Err(failed) => return failed.report(LogFormat::Text),
    };
    match run(command, format) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failed) => failed.report(format),
    }
}

fn run(command: Command, format: LogFormat) -> Result<(), Failed> {
    // It fails only when a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let _telemetry = Telemetry::start(&command, format)?;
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
