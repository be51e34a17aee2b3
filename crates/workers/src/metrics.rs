//! The daemon's Prometheus metrics.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use activities::Failure;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use protocol::ClientError;
use stores::Progress;

use crate::health::{Contact, Health, locked};
use crate::{Observer, Queue};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// From a small query to a load that takes the night.
const DURATION_BUCKETS: [f64; 12] =
    [0.05, 0.25, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 1800.0, 3600.0, 10800.0, 43200.0];
const SUCCEEDED: &str = "succeeded";
const FAILED: &str = "failed";

/// Only names that the program itself knows, so the number of series is fixed.
type Labels<const N: usize> = [(&'static str, &'static str); N];

/// What the daemon has done since its start.
pub(crate) struct Metrics {
    health: Arc<Health>,
    in_progress: Mutex<Vec<RunningTask>>,
    tasks: Family<Labels<2>, Counter>,
    running: Family<Labels<1>, Gauge>,
    rows: Family<Labels<1>, Counter>,
    bytes: Family<Labels<1>, Counter>,
    durations: Family<Labels<1>, Histogram>,
}

struct RunningTask {
    activity: (&'static str, &'static str),
    since: Instant,
    progress: Arc<Progress>,
    counted_rows: u64,
    counted_bytes: u64,
}

impl Metrics {
    /// Every series starts at zero, so that an alert sees the first failure as a rise.
    pub(crate) fn new(health: Arc<Health>, queues: &[Queue]) -> Self {
        let metrics = Self {
            health,
            in_progress: Mutex::default(),
            tasks: Family::default(),
            running: Family::default(),
            rows: Family::default(),
            bytes: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(DURATION_BUCKETS)),
        };
        for queue in queues {
            let activity = ("activity", queue.activity.name);
            for outcome in [SUCCEEDED, FAILED] {
                drop(metrics.tasks.get_or_create(&[activity, ("outcome", outcome)]));
            }
            drop(metrics.running.get_or_create(&[activity]));
            drop(metrics.rows.get_or_create(&[activity]));
            drop(metrics.bytes.get_or_create(&[activity]));
            drop(metrics.durations.get_or_create(&[activity]));
        }
        metrics
    }

    /// The body of `/metrics`.
    pub(crate) fn text(&self) -> Result<String, fmt::Error> {
        locked(&self.in_progress).iter_mut().for_each(|task| self.count_progress(task));
        // Made anew, so that a removed store leaves no series behind.
        let stores = Family::<[(&str, String); 1], Gauge>::default();
        for (store, up) in self.health.stores() {
            stores.get_or_create(&[("store", store)]).set(up.into());
        }
        let orchestrator: Gauge = Gauge::default();
        orchestrator.set((self.health.contact() == Contact::Accepted).into());

        let mut registry = Registry::with_prefix("transload");
        registry.register("tasks", "Tasks that have ended", self.tasks.clone());
        registry.register("tasks_running", "Tasks in progress", self.running.clone());
        registry.register("rows", "Rows read from sources", self.rows.clone());
        registry.register("bytes", "Bytes read from sources", self.bytes.clone());
        registry.register("task_duration_seconds", "How long tasks took", self.durations.clone());
        registry.register("store_up", "1 if the store's latest check succeeded", stores);
        registry.register("orchestrator_up", "1 if the orchestrator accepts calls", orchestrator);
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }

    /// Adds what a task has read since it was last counted, so that a long load shows its pace.
    fn count_progress(&self, task: &mut RunningTask) {
        let (rows, bytes) = (task.progress.rows(), task.progress.bytes());
        self.rows.get_or_create(&[task.activity]).inc_by(rows - task.counted_rows);
        self.bytes.get_or_create(&[task.activity]).inc_by(bytes - task.counted_bytes);
        (task.counted_rows, task.counted_bytes) = (rows, bytes);
    }
}

impl Observer for Metrics {
    fn started(&self, activity: &'static str, _name: &str, progress: &Arc<Progress>) {
        let activity = ("activity", activity);
        self.running.get_or_create(&[activity]).inc();
        locked(&self.in_progress).push(RunningTask {
            activity,
            since: Instant::now(),
            progress: progress.clone(),
            counted_rows: 0,
            counted_bytes: 0,
        });
    }

    fn ended(&self, progress: &Arc<Progress>, failure: Option<&Failure>) {
        let mut in_progress = locked(&self.in_progress);
        for mut task in in_progress.extract_if(.., |task| Arc::ptr_eq(&task.progress, progress)) {
            self.count_progress(&mut task);
            let outcome = if failure.is_some() { FAILED } else { SUCCEEDED };
            let seconds = task.since.elapsed().as_secs_f64();
            self.tasks.get_or_create(&[task.activity, ("outcome", outcome)]).inc();
            self.durations.get_or_create(&[task.activity]).observe(seconds);
            self.running.get_or_create(&[task.activity]).dec();
        }
    }

    fn registered(&self, fault: Option<&ClientError>) {
        self.health.set_contact(Contact::after(fault));
    }
}
