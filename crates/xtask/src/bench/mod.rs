//! Times Transload and its peers in turn, on the same servers and the same rows.

mod documents;
mod files;
mod mariadb;
mod orchestrator;
mod pages;
mod routes;
mod steps;
mod subset;
mod usage;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, value_parser};
use tempfile::TempDir;
use xtask::cluster::Cluster;
use xtask::mysql::MySql;
use xtask::process;

use self::routes::{Contender, Route};
use self::usage::Usage;
pub(crate) use self::usage::measure;
use crate::install::Programs;
use crate::workspace;

const ROWS: u64 = 3_000_000;
const SETTINGS: &[&str] = &["fsync=on", "shared_buffers=2GB", "max_wal_size=16GB"];

#[derive(Args)]
pub(crate) struct Options {
    /// Rows in the source table [default: 3000000, and 500000 orders for `documents`]
    #[arg(long, value_parser = value_parser!(u64).range(1..))]
    rows: Option<u64>,
    /// Runs of each tool
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u16).range(1..))]
    runs: u16,
    /// Measure this binary instead of a release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// For `documents`, this build of the example `row_by_row` instead of a release build
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// The routes to measure; all by default
    #[arg(value_name = "ROUTE", value_parser = PossibleValuesParser::new(routes::all().map(|route| route.name).chain([steps::NAME, pages::NAME, subset::NAME, documents::NAME])))]
    routes: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = match &options.binary {
        Some(path) => path.canonicalize().with_context(|| format!("no {}", path.display()))?,
        None => workspace::build("release")?,
    };
    let is_wanted =
        |route: &str| options.routes.is_empty() || options.routes.iter().any(|name| name == route);
    if is_wanted(steps::NAME) {
        steps::run(&binary, options.runs)?;
    }
    if is_wanted(pages::NAME) {
        pages::run(&binary, options.runs)?;
    }
    if is_wanted(documents::NAME) {
        documents::run(&binary, options)?;
    }
    let rows = options.rows.unwrap_or(ROWS);
    let routes: Vec<_> = routes::all().filter(|route| is_wanted(route.name)).collect();
    if routes.is_empty() && !is_wanted(subset::NAME) {
        return Ok(());
    }
    let bench = Bench::prepare(
        binary,
        if routes.is_empty() { 0 } else { rows },
        is_wanted(mariadb::ROUTE.name),
    )?;
    println!(
        "{rows} rows, PostgreSQL {}, {} cores, medians of {} runs. Ratios are the tool's figure over Transload's.",
        bench.source.version()?,
        std::thread::available_parallelism()?,
        options.runs
    );
    for route in routes {
        print_table(route.title, route.contenders, &bench.compare(route, options.runs)?);
    }
    if is_wanted(subset::NAME) {
        subset::run(&bench, rows, options.runs)?;
    }
    Ok(())
}

struct Bench {
    binary: PathBuf,
    peers: PathBuf,
    source: Cluster,
    target: Cluster,
    mariadb: Option<MySql>,
    checksum: String,
    scratch: TempDir,
}

impl Bench {
    fn prepare(binary: PathBuf, rows: u64, with_mariadb: bool) -> Result<Self> {
        let programs = Programs::open()?;
        let (bin, peers) = (programs.postgres()?, programs.peers()?);
        let (source, target) = (Cluster::start(&bin, SETTINGS)?, Cluster::start(&bin, SETTINGS)?);
        let start_mariadb = || {
            let mut server = MySql::start(&programs.mariadb()?, mariadb::SETTINGS)?;
            server.admin = server.admin.create_database("bench")?;
            anyhow::Ok(server)
        };
        let mariadb = with_mariadb.then(start_mariadb).transpose()?;
        let mut checksum = String::new();
        if rows > 0 {
            eprintln!("Generating {rows} rows");
            source.admin.sql(&format!("\\set rows {rows}\n{}", include_str!("order_lines.sql")))?;
            checksum = source.admin.checksum("order_lines")?;
        }
        Ok(Self { binary, peers, source, target, mariadb, checksum, scratch: tempfile::tempdir()? })
    }

    /// The median usage of each contender.
    fn compare(&self, route: &Route, runs: u16) -> Result<Vec<Usage>> {
        let columns = self.source.admin.sql(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
             WHERE attrelid = 'order_lines'::regclass AND attnum > 0 ORDER BY attnum",
        )?;
        let columns: Vec<_> = columns.lines().filter_map(|line| line.split_once('|')).collect();
        let destination = (route.destination)(&columns);

        if let Some(script) = route.setup {
            self.run_script(script).context("setting the route up")?;
        }
        in_turns(route.name, route.contenders, runs, |contender| {
            self.time(route, contender, &destination)
        })
    }

    fn time(&self, route: &Route, contender: &Contender, destination: &str) -> Result<Usage> {
        let (source, target) = (&self.source.admin, &self.target.admin);
        target.sql(&format!("DROP TABLE IF EXISTS order_lines; {destination}"))?;
        let expected = match route.history {
            Some(script) => {
                self.run_script(&script()).context("preparing the run")?;
                source.checksum("tracked_lines")?
            }
            None => self.checksum.clone(),
        };
        source.sql("CHECKPOINT")?;
        target.sql("CHECKPOINT")?;

        let usage = self.run_script(contender.script)?;

        if let Some(script) = route.read_back {
            self.run_script(&format!("{script}; rm lines.*")).context("reading the export")?;
        }
        let arrived = target.checksum("order_lines")?;
        ensure!(arrived == expected, "wrong data: {arrived}, but the source has {expected}");
        Ok(usage)
    }

    fn run_script(&self, script: &str) -> Result<Usage> {
        let (source, target) = (&self.source.admin, &self.target.admin);
        let script = format!("{}\n{script}", include_str!("peers.sh"));
        measured(self.scratch.path(), &script, |command| {
            command
                .env("TRANSLOAD", &self.binary)
                .env("PSQL", &source.psql)
                .env("PEERS", &self.peers);
            for (number, (name, database)) in
                [("source", source), ("target", target)].into_iter().enumerate()
            {
                command.env(name.to_uppercase(), database.url());
                add_store(command, number, name, "postgresql", &database.url());
            }
            if let Some(MySql { admin, .. }) = &self.mariadb {
                command.env("MARIADB", admin.url()).env("MARIADB_CLIENT", &admin.client);
                command
                    .env("MYSQL_TCP_PORT", admin.port.to_string())
                    .env("MYSQL_PWD", &admin.password);
                add_store(command, 8, "mariadb", "mysql", &admin.connection_string());
            }
        })
    }
}

/// Runs a Bash script in a folder that Transload knows as the store `files`.
fn measured(folder: &Path, script: &str, set_up: impl FnOnce(&mut Command)) -> Result<Usage> {
    // This path stays valid when a build replaces the file of the running program.
    let mut command = workspace::isolated("/proc/self/exe".as_ref(), folder);
    command.arg("measure").arg(script);
    for (key, value) in [("Name", "files"), ("Type", "file"), ("Config__BasePath", ".")] {
        command.env(format!("DFAKTO_WORKERS_STORES__STORES__9__{key}"), value);
    }
    set_up(&mut command);
    Usage::parse(&process::capture(&mut command)?)
}

fn add_store(command: &mut Command, number: usize, name: &str, kind: &str, connection: &str) {
    for (key, value) in [("Name", name), ("Type", kind), ("Config__ConnectionString", connection)] {
        command.env(format!("DFAKTO_WORKERS_STORES__STORES__{number}__{key}"), value);
    }
}

/// The median usage of each contender.
fn in_turns(
    route: &str,
    contenders: &[Contender],
    runs: u16,
    time: impl Fn(&Contender) -> Result<Usage>,
) -> Result<Vec<Usage>> {
    // The first runs on a new cluster also pay for creating its WAL files and filling its cache.
    for contender in contenders {
        time(contender).context(contender.name)?;
    }
    let mut results: Vec<Vec<Usage>> = contenders.iter().map(|_| Vec::new()).collect();
    for run in 0..usize::from(runs) {
        for turn in 0..results.len() {
            // Another tool goes first in each round.
            let index = (run + turn) % results.len();
            let contender = &contenders[index];
            let usage = time(contender).context(contender.name)?;
            eprintln!("{route}: {} took {:.2} s", contender.name, usage.wall_seconds);
            results[index].push(usage);
        }
    }
    Ok(results.iter().map(|runs| Usage::median(runs)).collect())
}

fn print_table(title: &str, contenders: &[Contender], medians: &[Usage]) {
    println!("\n| {title:<36} | Wall (s) | Ratio | CPU (s) | Ratio | Peak (MB) |");
    println!("|{:-<38}|---------:|------:|--------:|------:|----------:|", "");
    for (contender, usage) in contenders.iter().zip(medians) {
        println!(
            "| {:<36} | {:>8.2} | {:>5.2} | {:>7.2} | {:>5.2} | {:>9.0} |",
            contender.name,
            usage.wall_seconds,
            usage.wall_seconds / medians[0].wall_seconds,
            usage.cpu_seconds,
            usage.cpu_seconds / medians[0].cpu_seconds,
            usage.peak_megabytes
        );
    }
}
