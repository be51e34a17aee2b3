//! What a schedule says, and whether it makes sense. No I/O.

mod timetable;

use asl::Millis;
use jiff::Timestamp;
use protocol::{MissedRuns, Overlap};
pub(crate) use timetable::Timetable;

/// Leaves room for the time in the 80 characters of an execution's name.
const MAX_NAME_CHARACTERS: usize = 63;
const MAX_INPUT_BYTES: usize = 256 << 10;

/// A schedule as its author gives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    pub(crate) machine: String,
    pub(crate) name: String,
    pub(crate) cron: String,
    pub(crate) time_zone: String,
    pub(crate) input: String,
    pub(crate) enabled: bool,
    pub(crate) overlap: Overlap,
    pub(crate) missed_runs: MissedRuns,
}

impl Plan {
    /// A plan with every default.
    pub(crate) fn new(machine: String, name: String, cron: String) -> Self {
        Self {
            machine,
            name,
            cron,
            time_zone: "UTC".to_owned(),
            input: "{}".to_owned(),
            enabled: true,
            overlap: Overlap::default(),
            missed_runs: MissedRuns::default(),
        }
    }

    pub(crate) fn timetable(&self) -> Result<Timetable, String> {
        Timetable::new(&self.cron, &self.time_zone)
    }

    /// In UTC, so that the names sort by time and none repeats when the clocks go back.
    pub(crate) fn execution_name(&self, scheduled_at: Millis) -> String {
        let time = Timestamp::from_millisecond(scheduled_at).unwrap_or_default();
        format!("{}-{}", self.name, time.strftime("%Y%m%dT%H%M%SZ"))
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    if asl::is_valid_name(name) && name.chars().count() <= MAX_NAME_CHARACTERS {
        return Ok(());
    }
    Err(format!(
        "'{name:.100}' is no name for a schedule: use 1 to {MAX_NAME_CHARACTERS} letters, digits, \
         dashes, underscores or dots"
    ))
}

/// Also refuses an expression that no date has ever matched or will match.
pub(crate) fn check_cron(cron: &str) -> Result<(), String> {
    let first = Timetable::new(cron, "UTC")?.next_after(0);
    first.map(drop).ok_or_else(|| format!("'{cron}' never fires: no date matches it"))
}

pub(crate) fn check_time_zone(name: &str) -> Result<(), String> {
    timetable::zone(name).map(drop)
}

pub(crate) fn check_input(input: &str, max_payload_bytes: usize) -> Result<(), String> {
    let limit = MAX_INPUT_BYTES.min(max_payload_bytes);
    if input.len() > limit {
        return Err(format!("the input has {} bytes, and the limit is {limit}", input.len()));
    }
    serde_json::from_str::<serde_json::Value>(input)
        .map(drop)
        .map_err(|error| format!("the input is not JSON: {error}"))
}
