//! What the log says of executions. It never holds an input, an output or a cause.

use protocol::ExecutionStatus;
use tracing::{info, warn};

use super::trace::ExecutionSpan;

/// The most edits by which a registered name counts as near.
const NEAR: usize = 3;

/// Is kept until its transaction is committed, so that the log tells only what happened, and once.
pub(crate) struct Notice {
    pub(super) machine: String,
    pub(super) execution: String,
    pub(super) news: News,
}

pub(super) enum News {
    Started,
    Redriven,
    Skipped { schedule: String, reason: String },
    Ended { status: ExecutionStatus, error: Option<String>, seconds: f64, span: ExecutionSpan },
    Unregistered { activity: String, near: Option<String> },
    TaskLost { state: String, worker: Option<String>, what: String },
}

impl Notice {
    pub(crate) fn log(self) {
        let Self { machine, execution, news } = self;
        match news {
            News::Started => info!(machine, execution, "execution started"),
            News::Skipped { schedule, reason } => {
                warn!(machine, schedule, execution, "a scheduled run was skipped: {reason}");
            }
            News::Redriven => info!(machine, execution, "execution redriven"),
            News::Ended { status, error, seconds, span } => {
                span.export(&machine, &execution, status, error.as_deref());
                info!(machine, execution, ?status, error, seconds, "execution ended");
            }
            News::TaskLost { state, worker, what } => {
                warn!(machine, execution, state, worker, "a task was taken back: {what}");
            }
            News::Unregistered { activity, near } => {
                let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                warn!(
                    machine,
                    execution, "a task waits for {activity}, which no worker has registered{hint}"
                );
            }
        }
    }
}

/// The closest name that is a slip away from `wanted`, or is the same activity in another environment.
pub(super) fn near_name(wanted: &str, names: impl Iterator<Item = String>) -> Option<String> {
    let wanted = wanted.to_lowercase();
    let near = names.filter_map(|name| {
        let folded = name.to_lowercase();
        let distance = strsim::osa_distance(&wanted, &folded);
        let same_activity = folded.rsplit('-').next() == wanted.rsplit('-').next();
        (distance <= NEAR || same_activity).then_some((distance, name))
    });
    near.min().map(|(_, name)| name)
}
