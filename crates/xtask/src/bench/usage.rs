//! What a run costs.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use xtask::process;

/// The cost of a tool's own processes. The servers' work shows in the wall time only.
pub(super) struct Usage {
    pub(super) wall_seconds: f64,
    pub(super) cpu_seconds: f64,
    /// Of the largest process.
    pub(super) peak_megabytes: f64,
}

/// Runs a script and prints its usage. The kernel keeps one peak for all children of a process,
/// so each run needs a parent of its own.
pub(crate) fn measure(script: &str) -> Result<()> {
    let started = Instant::now();
    process::capture(Command::new("bash").args(["-e", "-o", "pipefail", "-c", script]))?;
    let wall_seconds = started.elapsed().as_secs_f64();
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu_seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
    let peak_megabytes = usage.max_rss() as f64 * 1024.0 / 1e6;
    println!("[{wall_seconds}, {cpu_seconds}, {peak_megabytes}]");
    Ok(())
}

impl Usage {
    /// Reads what [`measure`] printed.
    pub(super) fn parse(printed: &str) -> Result<Self> {
        let [wall_seconds, cpu_seconds, peak_megabytes] = serde_json::from_str(printed)?;
        Ok(Self { wall_seconds, cpu_seconds, peak_megabytes })
    }

    /// The median of each figure of one or more runs.
    pub(super) fn median(runs: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| median(runs.iter().map(figure).collect());
        Self {
            wall_seconds: median(|run| run.wall_seconds),
            cpu_seconds: median(|run| run.cpu_seconds),
            peak_megabytes: median(|run| run.peak_megabytes),
        }
    }
}

pub(super) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
