//! What goes wrong. A fault waits until a task runs, strikes, lasts for a while, and is mended.

use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use xtask::cluster::Cluster;
use xtask::process::limit_files;
use xtask::relay::{End, Link};

use super::site::{Network, Peer, Site, lock};
use crate::trials::daemon::Daemon;
use crate::trials::{DEADLINE, Storage, patiently, pause, side_by_side};

/// How many faults can overlap at one site.
const AT_ONCE: usize = 2;
/// On a slow machine the faults wait for these, or they would leave no work to check.
const SUCCESSES_A_FAULT: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    KillWorkers,
    FreezeWorkers,
    KillOrchestrator,
    ShutDownDatabase,
    KillDatabase,
    Cut,
    AbandonClient,
    AbandonServer,
    Silence,
    FillWorkersDisk,
    FillOrchestratorsDisk,
    FillDatabasesDisk,
}

/// Each fault, its title, and how often it is in a deck.
pub(super) const KINDS: [(Fault, &str, usize); 12] = [
    (Fault::KillWorkers, "Workers killed", 3),
    (Fault::FreezeWorkers, "Workers frozen", 1),
    (Fault::KillOrchestrator, "Orchestrator killed", 2),
    (Fault::ShutDownDatabase, "Database shut down at once", 1),
    (Fault::KillDatabase, "Database's processes killed", 1),
    (Fault::Cut, "Connections cut", 3),
    (Fault::AbandonClient, "Connections half open, at the client", 1),
    (Fault::AbandonServer, "Connections half open, at the server", 1),
    (Fault::Silence, "Network silent", 1),
    (Fault::FillWorkersDisk, "Workers' disk full", 1),
    (Fault::FillOrchestratorsDisk, "Orchestrator's disk full", 1),
    (Fault::FillDatabasesDisk, "Database's disk full", 1),
];

/// Faults in their order, each with the seed of its own choices. They are dealt from shuffled decks, so a short run has every kind.
pub(super) fn plan(count: usize, random: &mut StdRng) -> Vec<(Fault, u64)> {
    let mut deck: Vec<_> =
        KINDS.iter().flat_map(|&(fault, _, copies)| vec![fault; copies]).collect();
    let mut plan = Vec::new();
    while plan.len() < count {
        deck.shuffle(random);
        plan.extend(deck.iter().map(|&fault| (fault, random.random())));
    }
    plan.truncate(count);
    plan
}

/// Returns when every fault has struck and is mended.
pub(super) fn strike(site: &Site, plan: &[(Fault, u64)]) -> Result<()> {
    let queue = Mutex::new(plan.iter().zip(1..));
    let next = || lock(&queue).next();
    side_by_side(0..AT_ONCE, |_| {
        while let Some((&(fault, seed), number)) = next() {
            let mut blow = Blow { site, fault, random: StdRng::seed_from_u64(seed) };
            pause(blow.time(200, 1800))?;
            await_successes(site, number * SUCCESSES_A_FAULT)?;
            blow.strike().with_context(|| format!("fault {number}, {}", title(fault)))?;
            if number % 25 == 0 {
                eprintln!("{}: {number} faults", site.storage);
            }
        }
        Ok(())
    })
    .map(drop)
}

fn await_successes(site: &Site, count: usize) -> Result<()> {
    patiently(|| {
        ensure!(site.successes.load(SeqCst) >= count, "too few executions succeed");
        Ok(())
    })
}

fn title(fault: Fault) -> &'static str {
    KINDS[fault as usize].1
}

struct Blow<'a> {
    site: &'a Site,
    fault: Fault,
    random: StdRng,
}

impl<'a> Blow<'a> {
    fn strike(&mut self) -> Result<()> {
        let site = self.site;
        let (brief, long) = (self.time(0, 1500), self.time(1000, 4500));
        // Nothing at all, or the start of a file.
        let room = if self.random.random() { "0" } else { "1000" };
        match self.fault {
            Fault::KillWorkers => restart(&mut *self.workers("")?, brief),
            Fault::KillOrchestrator => restart(&mut *self.orchestrator()?, brief),
            Fault::FreezeWorkers => {
                let mut workers = self.workers("")?;
                signal(workers.id()?, Signal::SIGSTOP)?;
                pause(long)?;
                signal(workers.id()?, Signal::SIGCONT)
            }
            Fault::FillWorkersDisk => {
                fill_disk(&mut *self.workers("SQLExport")?, room, brief + brief)
            }
            Fault::FillOrchestratorsDisk if site.storage == Storage::Sqlite => {
                fill_disk(&mut *self.orchestrator()?, room, brief + brief)
            }
            Fault::FillOrchestratorsDisk => self.on_database(&[Peer::StatesDatabase], |cluster| {
                fill_databases_disk(cluster.id(), room, brief)
            }),
            Fault::FillDatabasesDisk => self
                .on_database(&[Peer::Source, Peer::Target], |cluster| {
                    fill_databases_disk(cluster.id(), room, brief)
                }),
            Fault::ShutDownDatabase | Fault::KillDatabase => {
                let peers: Vec<_> = site.servers.iter().map(|server| server.peer).collect();
                let kills = self.fault == Fault::KillDatabase;
                self.on_database(&peers, |cluster| {
                    if kills {
                        for child in children(cluster.id())? {
                            // It may have ended meanwhile.
                            let _ = signal(child, Signal::SIGKILL);
                        }
                    }
                    cluster.stop();
                    pause(brief / 2)?;
                    cluster.restart()
                })
            }
            Fault::Cut => self.on_network(|network| {
                network.relay.set(Link::Dead);
                pause(brief / 2)
            }),
            Fault::Silence => self.on_network(|network| {
                network.relay.set(Link::Silent);
                pause(long)
            }),
            Fault::AbandonClient | Fault::AbandonServer => {
                let end =
                    if self.fault == Fault::AbandonClient { End::Server } else { End::Client };
                self.on_network(|network| {
                    let _half_open = network.relay.close_only(end);
                    pause(long)
                })
            }
        }
    }

    fn time(&mut self, least: u64, most: u64) -> Duration {
        Duration::from_millis(self.random.random_range(least..most))
    }

    /// Asks for a victim until one is at work and no other fault has it.
    fn find<T>(&mut self, victim: impl Fn(&mut StdRng) -> Option<(String, T)>) -> Result<T> {
        let started = Instant::now();
        loop {
            // Long enough not to meet every task at its start.
            pause(self.time(0, 200))?;
            if let Some((name, victim)) = victim(&mut self.random) {
                self.site.note(&format!("{}: {name}", title(self.fault)))?;
                return Ok(victim);
            }
            ensure!(started.elapsed() < DEADLINE, "no work is in flight");
        }
    }

    /// Workers that run a task of an activity whose name starts so.
    fn workers(&mut self, activity: &str) -> Result<MutexGuard<'a, Daemon>> {
        let site = self.site;
        self.find(|random| {
            let mut workers = site.workers.choose(random)?.try_lock().ok()?;
            // Workers that have ended are struck too, which reports it.
            let is_victim = workers.id().is_err() || workers.running_tasks(activity).ok()? > 0;
            is_victim.then(|| (workers.name.clone(), workers))
        })
    }

    /// An orchestrator, while a task runs.
    fn orchestrator(&mut self) -> Result<MutexGuard<'a, Daemon>> {
        let site = self.site;
        self.find(|random| {
            let states = site.orchestrators.choose(random)?.try_lock().ok()?;
            runs_task(site, None).then(|| (states.name.clone(), states))
        })
    }

    /// Harms a server that owes an answer, while a task runs.
    fn on_database(
        &mut self,
        peers: &[Peer],
        harm: impl FnOnce(&mut Cluster) -> Result<()>,
    ) -> Result<()> {
        let (site, peer) = (self.site, *peers.choose(&mut self.random).context("no server")?);
        let (server, mut cluster) = self.find(|_| {
            let server = site.servers.iter().find(|server| server.peer == peer)?;
            let cluster = server.cluster.try_lock().ok()?;
            let mut networks = site.networks.iter().filter(|network| network.peer == peer);
            networks
                .any(|network| is_at_work(site, network))
                .then(|| (format!("{peer:?}"), (server, cluster)))
        })?;
        server.faults_begun.fetch_add(1, SeqCst);
        harm(&mut cluster)?;
        server.faults_mended.fetch_add(1, SeqCst);
        Ok(())
    }

    fn on_network(&mut self, harm: impl FnOnce(&Network) -> Result<()>) -> Result<()> {
        let site = self.site;
        let peer = site.networks.choose(&mut self.random).context("no network")?.peer;
        let networks: Vec<_> =
            site.networks.iter().filter(|network| network.peer == peer).collect();
        let (network, _turn) = self.find(|random| {
            let network = *networks.choose(random)?;
            let turn = network.turn.try_lock().ok()?;
            is_at_work(site, network).then(|| {
                (
                    format!(
                        "{} to {peer:?}",
                        network
                            .workers
                            .map_or("states".to_owned(), |index| format!("workers-{index}"))
                    ),
                    (network, turn),
                )
            })
        })?;
        harm(network)?;
        network.relay.set(network.usual);
        Ok(())
    }
}

/// Whether these workers, or any, run a task.
fn runs_task(site: &Site, index: Option<usize>) -> bool {
    let candidates = index.map_or(&site.workers[..], |index| &site.workers[index..=index]);
    let mut free = candidates.iter().filter_map(|workers| workers.try_lock().ok());
    free.any(|workers| workers.running_tasks("").is_ok_and(|tasks| tasks > 0))
}

/// Open polls keep a relay to the orchestrator busy, so there only the running task counts.
fn is_at_work(site: &Site, network: &Network) -> bool {
    runs_task(site, network.workers) && network.relay.is_busy()
}

fn restart(daemon: &mut Daemon, outage: Duration) -> Result<()> {
    daemon.id()?;
    daemon.kill();
    pause(outage)?;
    // An orchestrator does not start while another fault has its database.
    patiently(|| daemon.start())
}

fn signal(process: u32, signal: Signal) -> Result<()> {
    Ok(kill(Pid::from_raw(process.cast_signed()), signal)?)
}

fn fill_disk(daemon: &mut Daemon, room: &str, time: Duration) -> Result<()> {
    limit_files(daemon.id()?, room)?;
    pause(time)?;
    limit_files(daemon.id()?, "unlimited")
}

/// Spares the postmaster, so that the server recovers by itself from a log that it could not write.
fn fill_databases_disk(postmaster: u32, room: &str, time: Duration) -> Result<()> {
    let limit = |room| -> Result<usize> {
        Ok(children(postmaster)?
            .into_iter()
            .filter(|&child| limit_files(child, room).is_ok())
            .count())
    };
    patiently(|| limit(room).and_then(|count| (count > 0).then_some(()).context("prlimit fails")))?;
    pause(time)?;
    limit("unlimited").map(drop)
}

/// The youngest first, which are those that serve clients.
fn children(process: u32) -> Result<Vec<u32>> {
    let list = fs::read_to_string(format!("/proc/{process}/task/{process}/children"))?;
    list.split_whitespace().rev().map(|child| Ok(child.parse()?)).collect()
}
