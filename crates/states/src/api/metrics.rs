//! `GET /metrics`, read from the database at each scrape.

use std::{
    sync::{Arc, Once, atomic::AtomicU64},
    time::Duration,
};

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use secrecy::ExposeSecret;
use settings::MetricsAccess;
use subtle::ConstantTimeEq;
use tokio::sync::Mutex;

use crate::{
    engine::Engine,
    store::{self, Backlog, ExecutionCount, Transaction},
};

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const TIMEOUT: Duration = Duration::from_secs(5);
/// How many machines, and how many activities, get series.
const MAX_NAMES: u32 = 1000;
const ENDINGS: [&str; 4] = ["SUCCEEDED", "FAILED", "TIMED_OUT", "ABORTED"];
const REFUSAL: &str = "/metrics needs the bearer token of DFAKTO_STATES_METRICS__Token, or DFAKTO_STATES_METRICS__Public=true";

type Gauges<G = Gauge> = Family<Vec<(&'static str, String)>, G>;

/// Answers scrapes.
#[derive(Clone)]
pub(super) struct Metrics {
    engine: Engine,
    access: MetricsAccess,
    first_refusal: Arc<Once>,
    /// Goes with a read into the engine, so that scrapes cannot pile up there, even abandoned ones.
    turn: Arc<Mutex<()>>,
}

impl Metrics {
    pub(super) fn new(engine: Engine, access: MetricsAccess) -> Self {
        Self { engine, access, first_refusal: Arc::new(Once::new()), turn: Arc::default() }
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(header::AUTHORIZATION).and_then(|line| {
            let (scheme, token) = line.as_bytes().split_at_checked("Bearer ".len())?;
            scheme.eq_ignore_ascii_case(b"Bearer ").then_some(token.trim_ascii())
        });
        match (&self.access, given) {
            (MetricsAccess::Public, _) => true,
            (MetricsAccess::Token(token), Some(given)) => {
                given.ct_eq(token.expose_secret().as_bytes()).into()
            }
            _ => false,
        }
    }

    pub(super) async fn scrape(self, headers: HeaderMap) -> Response {
        if !self.admits(&headers) {
            self.first_refusal.call_once(|| tracing::warn!("a scrape was refused: {REFUSAL}"));
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            return (StatusCode::UNAUTHORIZED, challenge, format!("{REFUSAL}\n")).into_response();
        }
        let read = async {
            let turn = self.turn.lock_owned().await;
            let census = self.engine.call(move |service| {
                let _held = &turn;
                Ok(Census::take(service.store)?)
            });
            census.await
        };
        let Ok(Ok(census)) = tokio::time::timeout(TIMEOUT, read).await else {
            return (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n")
                .into_response();
        };
        let mut text = String::new();
        match encode(&mut text, &census.registry()) {
            Ok(()) => {
                ([(header::CONTENT_TYPE, CONTENT_TYPE), (header::CACHE_CONTROL, "no-store")], text)
                    .into_response()
            }
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

struct Census {
    executions: Vec<ExecutionCount>,
    backlogs: Vec<Backlog>,
    truncated: bool,
}

impl Census {
    fn take(store: &Transaction<'_>) -> store::Result<Self> {
        Ok(Self {
            executions: store.execution_counts(MAX_NAMES)?,
            backlogs: store.backlogs(MAX_NAMES)?,
            truncated: store.most_names()? > MAX_NAMES.into(),
        })
    }

    fn registry(self) -> Registry {
        let (running, ended, depths) = <(Gauges, Gauges, Gauges)>::default();
        for ExecutionCount { machine, status, count } in self.executions {
            // Every series exists from the start, so that an alert sees the first failure as a rise.
            let count_of = |wanted| if status == wanted { count } else { 0 };
            let machine = ("machine", machine);
            running.get_or_create(&vec![machine.clone()]).inc_by(count_of("RUNNING"));
            for ending in ENDINGS {
                let labels = vec![machine.clone(), ("status", ending.to_owned())];
                ended.get_or_create(&labels).inc_by(count_of(ending));
            }
        }
        let ages = Gauges::<Gauge<f64, AtomicU64>>::default();
        for Backlog { activity, depth, oldest_age } in self.backlogs {
            let labels = vec![("activity", activity)];
            depths.get_or_create(&labels).set(depth);
            ages.get_or_create(&labels).set(oldest_age as f64 / 1000.0);
        }
        let truncated: Gauge = Gauge::default();
        truncated.set(self.truncated.into());

        let mut registry = Registry::with_prefix("transload");
        registry.register("executions_running", "Executions that have not ended", running);
        registry.register("executions_ended", "Ended executions that are still stored", ended);
        registry.register("queue_depth", "Tasks that wait for a worker", depths);
        registry.register("queue_age_seconds", "The age of the oldest waiting task", ages);
        registry.register(
            "metrics_truncated",
            "1 if machines or activities are left out",
            truncated,
        );
        registry
    }
}
