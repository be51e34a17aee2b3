//! Which workers there are, how they are, and why a task waits.

use std::collections::{BTreeMap, BTreeSet};

use asl::Millis;
use protocol::{AnnounceWorker, AnnounceWorkerOutput, WorkerDescription};

use super::{Service, notice::near_name};
use crate::store::{Result, Sighting};

/// Workers announce themselves every 15 s.
const ANNOUNCEMENTS_MISSED: Millis = 60_000;
/// A poll lasts up to 55 s, and not every one is stored.
const POLLS_MISSED: Millis = 120_000;
const FORGOTTEN_AFTER: Millis = 24 * 60 * 60_000;
const MAX_ANNOUNCED: u32 = 1_000;
const MAX_SIGHTINGS: u32 = 2_000;
const MAX_NAMES_COMPARED: u32 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Condition {
    /// It has gone without saying so.
    Silent,
    /// It takes tasks, but one of its stores is down.
    Unhealthy,
    Connected,
}

/// A worker that has been heard within a day, by any orchestrator, and has not stopped.
#[derive(Clone)]
pub(crate) struct Worker {
    pub(crate) id: String,
    /// Its host, or else the name in its polls.
    pub(crate) name: String,
    pub(crate) condition: Condition,
    pub(crate) seen_at: Millis,
    /// What it serves, with the number of tasks that it holds of each.
    pub(crate) activities: BTreeMap<String, u32>,
    /// Only from a worker that announces itself, as Transload's do.
    pub(crate) description: Option<WorkerDescription>,
}

/// Why a task that is on offer has not been taken.
#[derive(Clone)]
pub(crate) enum Waiting {
    /// So many workers serve its activity.
    ForItsTurn(usize),
    Unserved {
        /// When the last of its workers was heard, if that was within a day.
        last_seen_at: Option<Millis>,
        /// The name that was probably meant.
        near: Option<String>,
    },
}

/// The workers of one moment.
pub(crate) struct Workforce {
    /// Those in trouble first, and then by name.
    pub(crate) workers: Vec<Worker>,
    registered: Vec<String>,
}

impl Worker {
    pub(crate) fn is_connected(&self) -> bool {
        self.condition != Condition::Silent
    }
}

impl Workforce {
    /// The workers of an activity, silent ones too.
    pub(crate) fn of<'a>(&'a self, activity: &'a str) -> impl Iterator<Item = &'a Worker> {
        self.workers.iter().filter(move |worker| worker.activities.contains_key(activity))
    }

    /// The unhealthy and the silent. One that only polls cannot say that it stops, so its silence
    /// counts only if it leaves an activity without workers.
    pub(crate) fn troubled(&self) -> Vec<Worker> {
        let served = self.served();
        let is_troubled = |worker: &&Worker| {
            worker.condition != Condition::Connected
                && (worker.description.is_some()
                    || worker.activities.keys().any(|name| !served.contains(name)))
        };
        self.workers.iter().filter(is_troubled).cloned().collect()
    }

    pub(crate) fn why_waiting(&self, activity: &str) -> Waiting {
        let connected = self.of(activity).filter(|worker| worker.is_connected()).count();
        if connected > 0 {
            return Waiting::ForItsTurn(connected);
        }
        let last_seen_at = self.of(activity).map(|worker| worker.seen_at).max();
        let is_known = self.registered.iter().any(|name| name == activity);
        // A name that has had workers of its own is no slip.
        let near = last_seen_at.is_none().then(|| {
            near_name(activity, self.served().into_iter().cloned()).or_else(|| {
                near_name(activity, self.registered.iter().filter(|_| !is_known).cloned())
            })
        });
        Waiting::Unserved { last_seen_at, near: near.flatten() }
    }

    fn served(&self) -> BTreeSet<&String> {
        let connected = self.workers.iter().filter(|worker| worker.is_connected());
        connected.flat_map(|worker| worker.activities.keys()).collect()
    }
}

impl Service<'_> {
    pub(crate) fn announce_worker(&self, news: &AnnounceWorker) -> Result<AnnounceWorkerOutput> {
        self.forget_old_workers()?;
        self.store.put_worker(&news.worker_id, &news.worker)?;
        news.references.iter().try_for_each(|reference| self.store.put_reference(reference))?;
        let known = self.store.summaries()?;
        let wants_references = news.worker.activities.iter().any(|name| !known.contains_key(name));
        Ok(AnnounceWorkerOutput { wants_references })
    }

    pub(super) fn forget_old_workers(&self) -> Result<()> {
        self.store.forget_workers_before(self.now - FORGOTTEN_AFTER)
    }

    pub(crate) fn workforce(&self) -> Result<Workforce> {
        let announced = self.store.announced_workers(MAX_ANNOUNCED)?;
        let mut last_start = BTreeMap::new();
        for row in &announced {
            if let Some(WorkerDescription { host, environment, .. }) = &row.description {
                let start = last_start.entry((host, environment)).or_insert(row.first_seen_at);
                *start = row.first_seen_at.max(*start);
            }
        }
        // `None` for a worker that has stopped, or that a new one on its host has replaced.
        let mut workers = BTreeMap::new();
        for row in &announced {
            let is_silent = row.seen_at < self.now - ANNOUNCEMENTS_MISSED;
            let stands = row.description.as_ref().filter(|worker| {
                !is_silent || last_start[&(&worker.host, &worker.environment)] <= row.seen_at
            });
            let worker = stands.map(|worker| Worker {
                id: row.id.clone(),
                name: worker.host.clone(),
                condition: match (is_silent, worker.down_stores.is_empty()) {
                    (true, _) => Condition::Silent,
                    (false, false) => Condition::Unhealthy,
                    (false, true) => Condition::Connected,
                },
                seen_at: row.seen_at,
                activities: worker.activities.iter().map(|name| (name.clone(), 0)).collect(),
                description: Some(worker.clone()),
            });
            workers.insert(row.id.clone(), worker);
        }
        for sighting in self.store.sightings(MAX_SIGHTINGS)? {
            let known = workers.entry(sighting.worker.clone());
            if let Some(worker) = known.or_insert_with(|| Some(unannounced(&sighting))) {
                self.add_sighting(worker, sighting);
            }
        }
        let mut workers = Vec::from_iter(workers.into_values().flatten());
        workers
            .retain(|worker| worker.is_connected() || worker.seen_at >= self.now - FORGOTTEN_AFTER);
        workers
            .sort_by(|one, other| (one.condition, &one.name).cmp(&(other.condition, &other.name)));
        let registered = self.store.activities("", MAX_NAMES_COMPARED)?;
        Ok(Workforce { workers, registered: registered.into_iter().map(|row| row.name).collect() })
    }

    /// A worker that holds a task does not poll, and need not send heartbeats.
    fn add_sighting(&self, worker: &mut Worker, sighting: Sighting) {
        *worker.activities.entry(sighting.activity).or_default() += sighting.tasks;
        worker.seen_at = worker.seen_at.max(sighting.seen_at);
        let is_there = sighting.tasks > 0 || sighting.seen_at >= self.now - POLLS_MISSED;
        if worker.description.is_none() && is_there {
            worker.condition = Condition::Connected;
        }
    }
}

fn unannounced(sighting: &Sighting) -> Worker {
    let name = if sighting.name.is_empty() { "(no name)" } else { &sighting.name };
    Worker {
        id: sighting.worker.clone(),
        name: name.to_owned(),
        condition: Condition::Silent,
        seen_at: sighting.seen_at,
        activities: BTreeMap::new(),
        description: None,
    }
}
