//! The servers, daemons and networks of one trial.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use xtask::cluster::{Cluster, NOT_DURABLE};
use xtask::minio::Minio;
use xtask::psql::Database;
use xtask::relay::{Link, Relay};

use super::files::{Bucket, Files};
use super::job::{ACTIVITIES, Store};
use crate::trials::api::Api;
use crate::trials::daemon::{Daemon, Fleet};
use crate::trials::{Storage, patiently};

const WORKERS: usize = 2;
pub(super) const SLOTS: usize = 4;
/// Stretches every step of a small task, so that faults can fall between any two.
const LATENCY: Link = Link::Late(Duration::from_millis(10));

/// A fault holds the lock of what it strikes until that is mended.
pub(super) struct Site {
    pub(super) storage: Storage,
    pub(super) api: Api,
    pub(super) workers: Vec<Mutex<Daemon>>,
    pub(super) orchestrators: Vec<Mutex<Daemon>>,
    pub(super) networks: Vec<Network>,
    /// The source, the target, and the orchestrators' own if they have one.
    pub(super) servers: Vec<Server>,
    pub(super) bucket: Bucket,
    /// How many executions have succeeded without a redrive.
    pub(super) successes: AtomicUsize,
    journal: File,
    files: PathBuf,
    folder: PathBuf,
    _minio: Minio,
}

/// What a network leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Peer {
    Source,
    Target,
    StatesDatabase,
    S3,
    Orchestrator,
}

/// The way from one daemon to one peer.
pub(super) struct Network {
    pub(super) peer: Peer,
    /// The index of the workers that use it. Without one it is an orchestrator's.
    pub(super) workers: Option<usize>,
    pub(super) relay: Relay,
    pub(super) usual: Link,
    pub(super) turn: Mutex<()>,
}

pub(super) struct Server {
    pub(super) peer: Peer,
    pub(super) cluster: Mutex<Cluster>,
    /// How many faults have struck the server itself, and how many of those are over.
    pub(super) faults_begun: AtomicUsize,
    pub(super) faults_mended: AtomicUsize,
    /// Reached without a relay.
    database: Database,
}

impl Server {
    /// Repeats the script until it has run to its end.
    pub(super) fn sql(&self, script: &str) -> Result<String> {
        patiently(|| self.database.sql(script))
    }

    pub(super) fn database(&self) -> &Database {
        &self.database
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Site {
    pub(super) fn start(
        binary: &Path,
        postgres: &Path,
        minio: &Path,
        storage: Storage,
        folder: &Path,
    ) -> Result<Self> {
        let (api, peers) = match storage {
            Storage::Sqlite => (Api::new(1)?, &[Peer::Source, Peer::Target][..]),
            Storage::Postgres => {
                (Api::new(2)?, &[Peer::Source, Peer::Target, Peer::StatesDatabase][..])
            }
        };
        let minio = Minio::start(minio, None)?;
        let servers = peers.iter().map(|&peer| {
            let cluster = Cluster::start(postgres, NOT_DURABLE)?;
            Ok(Server {
                peer,
                database: cluster.admin.clone(),
                cluster: Mutex::new(cluster),
                faults_begun: 0.into(),
                faults_mended: 0.into(),
            })
        });
        let (servers, bucket) = (servers.collect::<Result<Vec<_>>>()?, Bucket::create(&minio.url)?);
        let fleet = Fleet { binary, folder, keys: &api.keys };

        let mut networks = Vec::new();
        let mut connect = |workers: Option<usize>, peer, ports| {
            let usual = if workers.is_some() { LATENCY } else { Link::Up };
            let relay = Relay::to_first_of(ports);
            relay.set(usual);
            let port = relay.port;
            networks.push(Network { peer, workers, relay, usual, turn: Mutex::default() });
            port
        };
        let mut orchestrators = Vec::new();
        for (index, &port) in api.ports.iter().enumerate() {
            let database = servers.get(2).map(|Server { peer, database, .. }| Database {
                port: connect(None, *peer, vec![database.port]),
                ..database.clone()
            });
            let mut states = fleet.states(&format!("states-{index}"), port, database.as_ref())?;
            states.set("LeaseSeconds", "2").start()?;
            orchestrators.push(Mutex::new(states));
        }
        let mut workers = Vec::new();
        for index in 0..WORKERS {
            let [source, target] =
                [&servers[0], &servers[1]].map(|Server { peer, database, .. }| Database {
                    port: connect(Some(index), *peer, vec![database.port]),
                    ..database.clone()
                });
            let s3 = bucket.store(connect(Some(index), Peer::S3, vec![bucket.port]));
            let mut ports = api.ports.clone();
            ports.rotate_left(index % api.ports.len());
            let states = connect(Some(index), Peer::Orchestrator, ports);
            let mut daemon =
                fleet.workers(&format!("workers-{index}"), states, [&source, &target], &[s3])?;
            daemon.set("DefaultHeartbeatDelay", "0.4").set("RegisterRetryDelay", "0.5");
            daemon.set("DefaultMaxConcurrency", &SLOTS.to_string()).start()?;
            workers.push(Mutex::new(daemon));
        }

        // Without a time-out, so that nothing hides a task that is stuck.
        for activity in ACTIVITIES {
            let retry = json!({"ErrorEquals": ["States.ALL"], "MaxAttempts": 2, "BackoffRate": 1});
            let task = json!({"Type": "Task", "Resource": format!("Production-{activity}"), "Retry": [retry], "End": true});
            api.create_machine(activity, &json!({"StartAt": "Task", "States": {"Task": task}}))?;
        }
        Ok(Self {
            storage,
            successes: 0.into(),
            journal: File::create(folder.join("journal.log"))?,
            files: fleet.files(),
            folder: folder.to_owned(),
            api,
            workers,
            orchestrators,
            networks,
            servers,
            bucket,
            _minio: minio,
        })
    }

    pub(super) fn source(&self) -> &Server {
        &self.servers[0]
    }

    pub(super) fn target(&self) -> &Server {
        &self.servers[1]
    }

    pub(super) fn files(&self, store: Store) -> &dyn Files {
        match store {
            Store::Folder => &self.files,
            Store::S3 => &self.bucket,
        }
    }

    /// Fails if a daemon has ended or panicked, or an execution has not ended.
    pub(super) fn check_health(&self) -> Result<()> {
        for daemon in self.workers.iter().chain(&self.orchestrators) {
            lock(daemon).check_health()?;
        }
        for activity in ACTIVITIES {
            let running = self.api.running(activity)?;
            ensure!(running == 0, "{running} executions of {activity} have not ended");
        }
        Ok(())
    }

    /// Puts the databases' logs beside those of the daemons.
    pub(super) fn save_logs(&self) {
        for (server, name) in self.servers.iter().zip(["source.log", "target.log", "states.log"]) {
            let _ = lock(&server.cluster).log().map(|log| fs::write(self.folder.join(name), log));
        }
    }

    /// Adds a line to the journal, for whoever looks into a failure.
    pub(super) fn note(&self, event: &str) -> Result<()> {
        let line = format!("{:.3} {event}\n", jiff::Timestamp::now());
        Ok((&self.journal).write_all(line.as_bytes())?)
    }
}
