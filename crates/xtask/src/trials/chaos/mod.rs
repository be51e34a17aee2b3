//! Loads and exports of every kind while servers die, connections break and disks fill.
//!
//! A `site` has the servers. Each `job` has a `lane` that runs it again and again, and compares its destination with
//! the `rows` that it should hold whenever an execution ends. Meanwhile `faults` strike. `leftovers` are sought last.

mod export;
mod faults;
mod files;
mod job;
mod lane;
mod leftovers;
mod rows;
mod site;
mod tally;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use self::lane::Lane;
use self::site::Site;
use self::tally::Tally;
use super::{on_each_storage, side_by_side};
use crate::install::Programs;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many faults to make while tasks run, half of them on each of the orchestrator's databases
    #[arg(long, default_value_t = 500)]
    faults: usize,
    /// Decides the rows and the order of the faults, though not their timing [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Run this binary in place of a release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = super::binary(options.binary.as_deref())?;
    let programs = Programs::open()?;
    let postgres = programs.postgres()?;
    let minio = programs.minio()?.context("MinIO is needed, and takes micromamba on the PATH")?;
    drop(programs);
    // The relays hold two sockets for every open poll.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;

    let seed = options.seed.unwrap_or_else(|| rand::random::<u32>().into());
    println!("Seed {seed}");
    let started = Instant::now();
    let tallies = on_each_storage(|storage, folder| {
        let site = Site::start(&binary, &postgres, &minio, storage, folder)?;
        let half = storage as usize;
        let mut random = StdRng::seed_from_u64(seed.wrapping_mul(2) + half as u64);
        trial(&site, (options.faults + half) / 2, &mut random).inspect_err(|_| site.save_logs())
    })?;
    tally::print(&tallies);
    tally::require_meaning(&tallies)?;
    println!(
        "\nNo row was lost, doubled or altered, and no execution stuck. Seed {seed}, {:.0?}",
        started.elapsed()
    );
    Ok(())
}

fn trial(site: &Site, faults: usize, random: &mut StdRng) -> Result<Tally> {
    let lanes = job::ALL.iter().map(|job| Lane::new(site, job, random.random()));
    let mut lanes = lanes.collect::<Result<Vec<_>>>()?;
    let (plan, is_calm) = (faults::plan(faults, random), AtomicBool::new(false));
    side_by_side(lanes.iter_mut().map(Some).chain([None]), |lane| match lane {
        Some(lane) => lane.work_until(&is_calm),
        None => faults::strike(site, &plan).map(|()| is_calm.store(true, SeqCst)),
    })?;
    let mut tally = Tally::new(site.storage, &plan, &lanes);

    // What a killed worker has left goes with the next run.
    side_by_side(&mut lanes, Lane::work_in_peace)?;
    site.check_health()?;
    tally.runs_left_for_a_day = leftovers::require_none(site)?;

    lanes.iter().try_for_each(Lane::prove_check)?;
    leftovers::prove_check(site)?;
    Ok(tally)
}
