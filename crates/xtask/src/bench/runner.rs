//! Takes a route through its set-up, its contenders' turns and the check of each.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use xtask::cluster::Cluster;
use xtask::psql::Database;

use super::delay::Relay;
use super::results::{Comparison, Contender, Kind};
use super::routes::{Peer, Route, Source};
use super::shapes::Shape;
use super::shell::Shell;
use super::usage::Usage;
use super::{Options, SETTINGS, turns};
use crate::install::Programs;
use crate::workspace;

/// The source is only read, so generating it need not be logged.
const SOURCE_SETTINGS: &[&str] = &["timezone=UTC", "wal_level=minimal", "max_wal_senders=0"];
/// It keeps its WAL files, so that no contender pays for new ones.
const TARGET_SETTINGS: &[&str] = &["timezone=UTC", "min_wal_size=4GB"];

pub(super) struct Servers {
    bin: PathBuf,
    source: Cluster,
    target: Cluster,
    is_warm: Cell<bool>,
}

impl Servers {
    pub(super) fn start() -> Result<Self> {
        let bin = Programs::open()?.postgres()?;
        let start = |more| Cluster::start(&bin, &[SETTINGS, more].concat());
        let (source, target) = (start(SOURCE_SETTINGS)?, start(TARGET_SETTINGS)?);
        Ok(Self { bin, source, target, is_warm: Cell::new(false) })
    }

    pub(super) fn version(&self) -> Result<String> {
        self.source.version()
    }

    pub(super) fn runner<'a>(
        &'a self,
        binary: &'a Path,
        shape: &'a Shape,
        options: &'a Options,
    ) -> Result<Runner<'a>> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("shape.sql"), shape.script)?;
        Ok(Runner { servers: self, binary, shape, options, folder, generated: None })
    }
}

/// Runs routes on one shape. They share its table and its files.
pub(super) struct Runner<'a> {
    servers: &'a Servers,
    binary: &'a Path,
    shape: &'a Shape,
    options: &'a Options,
    folder: TempDir,
    generated: Option<Database>,
}

impl Runner<'_> {
    pub(super) fn compare(&mut self, route: &Route) -> Result<Comparison> {
        let rows = (route.rows)(self.shape, self.options.size());
        eprintln!("{}, {}, {rows} rows", route.name, self.shape.name);
        let mut shell = self.shell(rows)?;
        let databases = self.databases(route.source, &mut shell)?;
        let _servers =
            route.needs.iter().map(|need| need.provide(&mut shell)).collect::<Result<Vec<_>>>()?;

        let task = (route.task)(self.shape);
        let interfaces = task.interfaces(&self.options.through);
        let ours = interfaces.iter().map(|one| Contender::new(one.name(), Kind::Transload, None));
        let mut contenders = Vec::from_iter(ours);
        let peers = if self.options.no_peers { &[] } else { route.peers };
        for peer in peers {
            contenders.push(install(peer, &mut shell)?);
        }

        let (mut timed, mut relays) = (shell.clone(), Vec::new());
        if let Some(round_trip) = route.round_trip {
            for (name, database) in databases {
                let relay = Relay::start(database.port, round_trip)?;
                timed.set_database(name, &Database { port: relay.port, ..database });
                relays.push(relay);
            }
        }
        let ready = interfaces.iter().map(|one| one.prepare(self.binary, &task, &timed));
        let ready = ready.collect::<Result<Vec<_>>>()?;
        shell.run(&format!("rm -f expected\n{}\nsync -- *", route.setup)).context("the set-up")?;

        turns::take(&mut contenders, self.options.runs, |place, ours| {
            let peer = place.checked_sub(ready.len()).map(|place| &peers[place]);
            shell.set("CONTENDER", if peer.is_some() { "peer" } else { "transload" });
            checked(route, &shell, || match peer {
                // One that hangs must not hold up the other routes.
                Some(peer) => timed.measure(peer.script, 60.0 + 30.0 * ours.unwrap_or_default()),
                None => ready[place].measure(&timed),
            })
        })?;
        Ok(Comparison {
            route: route.name.to_owned(),
            title: route.title.to_owned(),
            shape: self.shape.name.to_owned(),
            size: self.options.size().to_string(),
            rows,
            peak_goal: route.peak_goal,
            contenders,
        })
    }

    fn shell(&self, rows: u64) -> Result<Shell> {
        let mut shell = Shell::new(self.folder.path(), self.binary);
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = [self.servers.bin.clone()].into_iter().chain(std::env::split_paths(&path));
        shell.set("PATH", std::env::join_paths(folders)?);
        shell.set("SCRIPTS", workspace::path("crates/xtask/src/bench/routes"));
        shell.set("ROWS", rows.to_string());
        shell.set("CORES", std::thread::available_parallelism()?.to_string());
        shell.set("KEY", self.shape.key.join(","));
        shell.set("INDEXES", self.shape.indexes.join(" "));
        shell.set("CHANGE", self.shape.change);
        shell.set("VARCHAR", self.shape.varchar);
        Ok(shell)
    }

    /// The source and an empty target, by their names as stores.
    fn databases(
        &mut self,
        source: Source,
        shell: &mut Shell,
    ) -> Result<[(&'static str, Database); 2]> {
        let target = recreate(&self.servers.target, "target")?;
        shell.set_database("target", &target);
        let mut database = recreate(&self.servers.source, "own")?;
        if source != Source::Empty {
            let generated = self.generated(shell)?;
            shell.set("GENERATED", generated.url());
            if source == Source::Generated {
                database = generated;
            }
        }
        shell.set_database("source", &database);
        Ok([("source", database), ("target", target)])
    }

    fn generated(&mut self, shell: &Shell) -> Result<Database> {
        if let Some(database) = &self.generated {
            return Ok(database.clone());
        }
        let (database, mut shell) = (recreate(&self.servers.source, "generated")?, shell.clone());
        shell.set_database("source", &database);
        shell.run(r#"generate "$ROWS""#).context("generating the source")?;
        if !self.servers.is_warm.replace(true) {
            shell.run("warm_up").context("warming up")?;
        }
        Ok(self.generated.insert(database).clone())
    }
}

fn recreate(cluster: &Cluster, name: &str) -> Result<Database> {
    cluster.admin.sql(&format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)"))?;
    cluster.admin.create_database(name, "")
}

fn install(peer: &Peer, shell: &mut Shell) -> Result<Contender> {
    let kind = if peer.needs.is_some() { Kind::Tool } else { Kind::Script };
    let mut contender = Contender::new(peer.name, kind, peer.goal);
    if let Some(Err(error)) = peer.needs.map(|need| need.provide(shell)) {
        turns::give_up(&mut contender, &error.context("cannot be installed"))?;
    }
    Ok(contender)
}

/// One run, from a clean start to the check of what arrived.
fn checked(route: &Route, shell: &Shell, measure: impl Fn() -> Result<Usage>) -> Result<Usage> {
    shell.run(&format!("rm -rf out.*\n{}\ncheckpoint", route.before)).context("the preparation")?;
    let usage = measure().context("failed")?;
    let unlogged = r#"sql "$TARGET" "SELECT relname FROM pg_class WHERE relpersistence = 'u'""#;
    ensure!(shell.run(unlogged)?.is_empty(), "it left an unlogged table");
    let expected = fs::read_to_string(shell.folder.join("expected"))?;
    let arrived = shell.run(route.arrived);
    arrived.and_then(|arrived| compare(&arrived, expected.trim_end())).context("wrong data")?;
    Ok(usage)
}

fn compare(arrived: &str, expected: &str) -> Result<()> {
    match arrived.lines().zip(expected.lines()).find(|(arrived, expected)| arrived != expected) {
        Some((arrived, expected)) => bail!("{arrived}, but the source has {expected}"),
        None if expected.is_empty() => bail!("the set-up expects nothing"),
        None if arrived != expected => bail!("a table is missing, or one too many"),
        None => Ok(()),
    }
}
