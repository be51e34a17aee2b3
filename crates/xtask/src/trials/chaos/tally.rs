//! What happened at a site, and whether that was enough to mean anything.

use anyhow::{Result, ensure};

use super::faults::{Fault, KINDS};
use super::lane::Lane;
use crate::trials::Storage;

/// How the system words a write past the file size limit.
const FULL_DISK: &str = "File too large";
/// A run with fewer faults may lack an effect by chance.
const LONG_RUN: usize = 200;

/// How the executions of a job went.
#[derive(Clone, Copy, Default)]
pub(super) struct Executions {
    at_once: usize,
    retried: usize,
    pub(super) failed: usize,
    /// Of those that failed.
    in_doubt: usize,
    failed_attempts: usize,
    /// Of those attempts.
    on_full_disk: usize,
}

impl Executions {
    /// Takes the cause of each attempt that failed.
    pub(super) fn count(&mut self, causes: &[&str], has_failed: bool, is_in_doubt: bool) {
        match (has_failed, causes.len()) {
            (true, _) => self.failed += 1,
            (false, 0) => self.at_once += 1,
            (false, _) => self.retried += 1,
        }
        self.in_doubt += usize::from(is_in_doubt);
        self.failed_attempts += causes.len();
        self.on_full_disk += causes.iter().filter(|cause| cause.contains(FULL_DISK)).count();
    }

    fn succeeded(&self) -> usize {
        self.at_once + self.retried
    }
}

pub(super) struct Tally {
    storage: Storage,
    faults: Vec<Fault>,
    jobs: Vec<(&'static str, Executions)>,
    pub(super) runs_left_for_a_day: usize,
}

impl Tally {
    /// Once every fault of the plan has struck.
    pub(super) fn new(storage: Storage, plan: &[(Fault, u64)], lanes: &[Lane]) -> Self {
        Self {
            storage,
            faults: plan.iter().map(|(fault, _)| *fault).collect(),
            jobs: lanes.iter().map(|lane| (lane.job.name, lane.executions)).collect(),
            runs_left_for_a_day: 0,
        }
    }

    fn sum(&self, figure: impl Fn(&Executions) -> usize) -> usize {
        self.jobs.iter().map(|(_, executions)| figure(executions)).sum()
    }

    fn require_meaning(&self) -> Result<()> {
        let (storage, faults) = (self.storage, self.faults.len());
        for (job, executions) in &self.jobs {
            // A large job is struck so often that it may owe every success to a redrive.
            let succeeded = executions.succeeded() + executions.failed - executions.in_doubt;
            ensure!(
                succeeded >= faults / 50,
                "on {storage}, {job} succeeded only {succeeded} times"
            );
        }
        let (succeeded, failed) = (self.sum(Executions::succeeded), self.sum(|job| job.failed));
        ensure!(
            succeeded >= faults.max(failed),
            "on {storage}, only {succeeded} executions succeeded, beside {failed} failures and {faults} faults"
        );
        let disturbed = self.sum(|job| job.failed_attempts);
        ensure!(
            disturbed >= faults / 2,
            "on {storage}, {faults} faults left only {disturbed} failed attempts"
        );
        Ok(())
    }
}

/// A run in which little succeeded, or which the faults did not disturb, proves nothing.
pub(super) fn require_meaning(tallies: &[Tally]) -> Result<()> {
    tallies.iter().try_for_each(Tally::require_meaning)?;
    let faults: usize = tallies.iter().map(|tally| tally.faults.len()).sum();
    ensure!(
        faults < LONG_RUN || tallies.iter().any(|tally| tally.sum(|job| job.on_full_disk) > 0),
        "in {faults} faults, no attempt failed on a full disk"
    );
    Ok(())
}

pub(super) fn print(tallies: &[Tally]) {
    let row = |title: &str, figure: &dyn Fn(&Tally) -> usize| {
        let cells: String =
            tallies.iter().map(|tally| format!(" {:>10} |", figure(tally))).collect();
        println!("| {title:<44} |{cells} {:>10} |", tallies.iter().map(figure).sum::<usize>());
    };
    let head = |title: &str| {
        let cells: String =
            tallies.iter().map(|tally| format!(" {:>10} |", tally.storage)).collect();
        println!("\n| {title:<44} |{cells} {:>10} |", "Both");
        println!("|{:-<46}|{}", "", "-----------:|".repeat(tallies.len() + 1));
    };
    head("Faults made, whether or not they did harm");
    for (kind, title, _) in KINDS {
        row(title, &|tally| tally.faults.iter().filter(|fault| **fault == kind).count());
    }
    row("All", &|tally| tally.faults.len());
    head("Executions");
    row("Succeeded at once", &|tally| tally.sum(|job| job.at_once));
    row("Succeeded after retries", &|tally| tally.sum(|job| job.retried));
    row("Failed, and were checked and redriven", &|tally| tally.sum(|job| job.failed));
    row("Of those, in doubt after a database's fault", &|tally| tally.sum(|job| job.in_doubt));
    row("Attempts that failed, of any cause", &|tally| tally.sum(|job| job.failed_attempts));
    row("Of those, naming a full disk", &|tally| tally.sum(|job| job.on_full_disk));
    row("Exports' runs left for a day", &|tally| tally.runs_left_for_a_day);
}
