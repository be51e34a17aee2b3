//! The engine's loop: gather, apply, commit, and only then answer.

use std::{
    collections::HashSet,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::Duration,
};

use asl::Millis;
use jiff::Timestamp;

use super::{
    Message,
    job::Job,
    pollers::{Pollers, Served},
};
use crate::{
    service::{Caches, Notice, Service},
    store::{self, Store},
};

const MAX_MESSAGES_PER_BATCH: usize = 512;
/// Timers follow the wall clock, which may jump, so no sleep is longer than this.
const MAX_SLEEP: Millis = 1_000;
/// How long timers rest after a transaction has failed.
const PAUSE_AFTER_ERROR: Millis = 1_000;

pub(super) struct Batcher {
    store: Box<dyn Store>,
    limits: asl::Limits,
    caches: Caches,
    pollers: Pollers,
    stirred: HashSet<String>,
    next_due: Option<Millis>,
}

impl Batcher {
    pub(super) fn new(store: Box<dyn Store>, limits: asl::Limits) -> Self {
        Self {
            store,
            limits,
            caches: Caches::default(),
            pollers: Pollers::default(),
            stirred: HashSet::new(),
            // Timers may have come due while no orchestrator ran.
            next_due: Some(0),
        }
    }

    pub(super) fn run(mut self, inbox: &Receiver<Message>) {
        let mut stopping = false;
        while !stopping {
            let sleep =
                self.next_due.map_or(MAX_SLEEP, |due| (due + 1 - now()).clamp(0, MAX_SLEEP));
            let first = match inbox.recv_timeout(Duration::from_millis(sleep.unsigned_abs())) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let mut jobs = Vec::new();
            for message in first.into_iter().chain(inbox.try_iter()).take(MAX_MESSAGES_PER_BATCH) {
                match message {
                    Message::Job(job) => jobs.push(job),
                    Message::Poll { activity, poller } => {
                        self.stirred.insert(activity.clone());
                        self.pollers.add(activity, poller);
                    }
                    Message::Stop => stopping = true,
                }
            }
            let timers_are_due = self.next_due.is_some_and(|due| due < now());
            if timers_are_due || !jobs.is_empty() || !self.stirred.is_empty() {
                self.run_batch(jobs, timers_are_due);
            }
        }
    }

    fn run_batch(&mut self, mut jobs: Vec<Box<dyn Job>>, timers_are_due: bool) {
        if self.attempt(&mut jobs, timers_are_due) {
            return;
        }
        // One by one, so that only what cannot be stored fails.
        for job in jobs {
            self.attempt(&mut vec![job], false);
        }
        if !self.attempt(&mut Vec::new(), timers_are_due) {
            self.next_due = Some(now() + PAUSE_AFTER_ERROR);
        }
    }

    /// Commits the jobs and answers them, or leaves them as they were and says so.
    fn attempt(&mut self, jobs: &mut Vec<Box<dyn Job>>, timers_are_due: bool) -> bool {
        match self.transact(jobs, timers_are_due) {
            Ok(served) => {
                served.into_iter().for_each(Served::answer);
                jobs.drain(..).for_each(Job::answer);
                true
            }
            Err(error) => {
                tracing::error!(%error, "a transaction of the orchestrator failed");
                self.caches = Caches::default();
                false
            }
        }
    }

    /// Timers come first, so that a report that is too late is refused. Pollers come last, so that
    /// one task's end and the next one's start share a commit.
    fn transact(
        &mut self,
        jobs: &mut [Box<dyn Job>],
        timers_are_due: bool,
    ) -> store::Result<Vec<Served>> {
        let transaction = self.store.begin()?;
        let mut service = Service {
            store: &*transaction,
            caches: &self.caches,
            limits: self.limits,
            now: now(),
            stirred: &mut self.stirred,
            notices: Vec::new(),
        };
        if timers_are_due {
            service.fire_timers()?;
        }
        for job in jobs {
            job.apply(&mut service)?;
        }
        let served = self.pollers.serve(&mut service)?;
        let notices = service.notices;
        let next_due = transaction.next_timer()?.map(|timer| timer.due);
        transaction.commit()?;
        notices.into_iter().for_each(Notice::log);
        self.next_due = next_due;
        Ok(served)
    }
}

fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{engine::job::Call, store::Sqlite};

    const MACHINE: &str = r#"{"StartAt": "A", "States": {"A": {"Type": "Succeed"}}}"#;

    #[test]
    fn a_call_that_cannot_be_stored_fails_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("states.db");
        let store = Box::new(Sqlite::open(&path).unwrap());
        let database = rusqlite::Connection::open(&path).unwrap();
        let refusal = "CREATE TRIGGER refuse BEFORE INSERT ON executions WHEN new.name = 'bad'
                       BEGIN SELECT RAISE(ABORT, 'refused'); END";
        database.execute_batch(refusal).unwrap();

        let (mut jobs, mut answers) = (Vec::<Box<dyn Job>>::new(), Vec::new());
        for name in ["first", "bad", "last"] {
            let (job, answer) = Call::new(move |service: &mut Service<'_>| {
                service.create_machine(name, MACHINE, "")?;
                service.start_execution(name, name, "{}")
            });
            jobs.push(Box::new(job));
            answers.push(answer);
        }
        let limits = asl::Limits { max_payload_bytes: 1_000, max_history_events: 100 };
        Batcher::new(store, limits).run_batch(jobs, false);

        let started = answers.iter_mut().map(|answer| matches!(answer.try_recv(), Ok(Ok(_))));
        assert_eq!(Vec::from_iter(started), [true, false, true]);
        for table in ["machines", "executions"] {
            let names = format!("SELECT group_concat(name ORDER BY name) FROM {table}");
            let names: String = database.query_row(&names, [], |row| row.get(0)).unwrap();
            assert_eq!(names, "first,last", "{table}");
        }
    }
}
