//! Who keeps a connection waiting for a lock.
//!
//! The server's time-out names nobody, and after it nobody is in the way any more. So a second connection looks
//! during the wait.

use std::sync::Arc;
use std::time::Duration;

use stores::Result;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::connection::Connection;
use crate::fault::Fault;
use crate::socket::{Endpoint, Server};

const LOCK_NOT_AVAILABLE: &str = "55P03";
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MAX_NAMED: usize = 3;

/// Those in the way, and those in their way in turn. The ones who wait for nobody come first: they are the cause.
/// Their SQL is left out, as it can hold values and passwords.
const BLOCKERS: &str = "
    WITH RECURSIVE blockers(pid) AS (
        SELECT unnest(pg_blocking_pids($1)) UNION SELECT unnest(pg_blocking_pids(pid)) FROM blockers)
    SELECT pid, a.usename::text, nullif(a.application_name, ''), host(a.client_addr), a.state,
           extract(epoch FROM now() - coalesce(a.xact_start, a.state_change))::bigint,
           cardinality(pg_blocking_pids(pid)) > 0 AS waits
    FROM blockers LEFT JOIN pg_stat_activity a USING (pid)
    WHERE pid <> $1 ORDER BY waits, a.xact_start, pid";

/// Looks for one server process's blockers until it is dropped.
pub(crate) struct LockWatch {
    seen: watch::Receiver<Seen>,
    _task: AbortOnDropHandle<()>,
}

enum Seen {
    Nothing,
    Blockers(String),
    Failure(String),
}

impl LockWatch {
    pub(crate) fn start(
        server: Arc<Server>,
        endpoint: Endpoint,
        pid: i32,
        lock_timeout: Duration,
    ) -> Self {
        let pause = match lock_timeout {
            Duration::ZERO => LONGEST_PAUSE,
            limit => LONGEST_PAUSE.min(limit / 2),
        };
        let (tell, seen) = watch::channel(Seen::Nothing);
        let task = tokio::spawn(keep_looking(server, endpoint, pid, pause, tell).in_current_span());
        Self { seen, _task: AbortOnDropHandle::new(task) }
    }

    /// Adds what was seen to an error about a lock.
    pub(crate) fn explain(&self, fault: &mut Fault) {
        let Fault::Server(error) = fault else { return };
        if error.code != LOCK_NOT_AVAILABLE {
            return;
        }
        error.detail = match &*self.seen.borrow() {
            Seen::Nothing => return,
            Seen::Blockers(blockers) => Some(format!("Blocked by {blockers}")),
            Seen::Failure(why) => Some(format!("Could not look who holds the lock: {why}")),
        };
        error.hint = Some("Have the lock released, or raise Timeout. If Transload holds it, a source may be using its own destination, \
             or two loads each other's".to_owned());
    }
}

async fn keep_looking(
    server: Arc<Server>,
    endpoint: Endpoint,
    pid: i32,
    pause: Duration,
    tell: watch::Sender<Seen>,
) {
    let mut ticks = interval(pause);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks.reset();
    loop {
        ticks.tick().await;
        let failure = match timeout(LONGEST_PAUSE, look(&server, &endpoint, pid)).await {
            // The wait may have just timed out, with the error still on its way. So the last answer stays.
            Ok(Ok(None)) => continue,
            Ok(Ok(Some(blockers))) => {
                tracing::warn!(store = server.store, "waiting for a lock, blocked by {blockers}");
                tell.send_replace(Seen::Blockers(blockers));
                continue;
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => "a second connection got no answer".to_owned(),
        };
        if !matches!(*tell.borrow(), Seen::Blockers(_)) {
            tell.send_replace(Seen::Failure(failure));
        }
    }
}

/// Connects outside the pool, which may be in full use by those who wait.
async fn look(server: &Arc<Server>, endpoint: &Endpoint, pid: i32) -> Result<Option<String>> {
    let mut connection = Connection::log_in(server, endpoint.clone()).await?;
    let rows = connection.query(BLOCKERS, &[(&pid, Type::INT4)]).await?;
    connection.close().await;
    let named = rows.iter().take(MAX_NAMED).map(describe).collect::<Vec<_>>().join(" and ");
    Ok(match rows.len() {
        0 => None,
        1..=MAX_NAMED => Some(named),
        count => Some(format!("{count} processes, among them {named}")),
    })
}

fn describe(blocker: &Row) -> String {
    let pid: i32 = blocker.get(0);
    if pid == 0 {
        return "a prepared transaction (see pg_prepared_xacts)".to_owned();
    }
    let text = |column| blocker.get::<_, Option<&str>>(column);
    let state = match (text(4), blocker.get::<_, Option<i64>>(5)) {
        (Some(state), Some(seconds)) => format!("{state}, for {} s", seconds.max(0)),
        (Some(state), None) => state.to_owned(),
        (None, _) => "pg_read_all_stats would show more".to_owned(),
    };
    let facts = [
        text(1).map(|role| format!("role {role}")),
        text(2).map(|application| format!("application '{application}'")),
        text(3).map(|address| format!("from {address}")),
        blocker.get::<_, bool>(6).then(|| "itself waiting".to_owned()),
        Some(state),
    ];
    format!("process {pid} ({})", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
