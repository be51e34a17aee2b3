//! Times the orchestrator on each of its databases, beside DBOS.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xtask::cluster::Cluster;
use xtask::psql::Database;
use xtask::{loopback, process};

use super::SETTINGS;
use super::usage::median;
use crate::install::Programs;
use crate::workspace;

pub(super) const NAME: &str = "steps";

/// Steps a second, the median and the 99th percentile of the gap between tasks, and the times of the two Maps.
type Figures = [f64; 5];

pub(super) fn run(binary: &Path, runs: u16) -> Result<()> {
    let driver = workspace::build_target("release", &["--package", "protocol", "--example", NAME])?;
    let programs = Programs::open()?;
    let (python, cluster) = (programs.python()?, Cluster::start(&programs.postgres()?, SETTINGS)?);
    let (mut sqlite, mut postgres, mut dbos) = (Vec::new(), Vec::new(), Vec::new());
    for run in 0..runs {
        let database = |owner: &str| cluster.admin.create_database(&format!("{owner}_{run}"), "");
        sqlite.push(time(binary, &driver, None)?);
        postgres.push(time(binary, &driver, Some(&database("states")?))?);
        let scratch = tempfile::tempdir()?;
        let mut script = workspace::isolated(&python, scratch.path());
        script
            .arg(workspace::path("crates/xtask/src/bench/dbos_steps.py"))
            .env("DATABASE_URL", database("dbos")?.url());
        dbos.push(
            process::capture(&mut script)?.trim().parse::<f64>().context("DBOS printed no rate")?,
        );
    }

    let dbos = median(dbos);
    println!(
        "\n| Durable no-op steps | A second | Over DBOS | Gap (ms) | 99% (ms) | Map of 500 (s) | Of 5,000 (s) |"
    );
    println!("|---|---:|---:|---:|---:|---:|---:|");
    for (name, runs) in [("transload on SQLite", sqlite), ("transload on PostgreSQL", postgres)] {
        let [rate, gap, slow, small, large] =
            std::array::from_fn(|figure| median(runs.iter().map(|run| run[figure]).collect()));
        println!(
            "| {name} | {rate:.0} | {:.2} | {gap:.2} | {slow:.2} | {small:.2} | {large:.2} |",
            rate / dbos
        );
    }
    println!("| DBOS on PostgreSQL | {dbos:.0} | 1.00 | | | | |");
    Ok(())
}

struct Orchestrator(Child);

impl Drop for Orchestrator {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn time(binary: &Path, driver: &Path, database: Option<&Database>) -> Result<Figures> {
    let (scratch, secret) = (tempfile::tempdir()?, loopback::password());
    let address = format!("127.0.0.1:{}", loopback::free_port()?);
    let mut states = workspace::isolated(binary, scratch.path());
    states
        .arg("states")
        .env("DFAKTO_STATES_HTTP__Listen", &address)
        .env("DFAKTO_STATES_STATECORE__AwsAccessKey", "BENCH")
        .env("DFAKTO_STATES_STATECORE__AwsSecretKey", &secret)
        .envs(database.map(|database| ("DFAKTO_STATES_STATECORE__Database", database.url())))
        .stderr(Stdio::null());
    let mut states = Orchestrator(states.spawn()?);
    while TcpStream::connect(&address).is_err() {
        process::check_interruption()?;
        ensure!(states.0.try_wait()?.is_none(), "the orchestrator did not start");
        std::thread::sleep(Duration::from_millis(20));
    }
    let mut driver = workspace::isolated(driver, scratch.path());
    driver
        .env("ENDPOINT", format!("http://{address}"))
        .env("ACCESS_KEY", "BENCH")
        .env("SECRET_KEY", secret);
    Ok(serde_json::from_str(&process::capture(&mut driver)?)?)
}
