//! What must be gone when all is over: temporary tables, files, uploads and connections.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::export::Export;
use super::job::{self, ACTIVITIES, Store};
use super::site::{SLOTS, Site, lock};
use crate::trials::{patiently, pause};

/// For a stalled attempt to end and clear up.
const GRACE: Duration = Duration::from_secs(30);
/// A task takes two connections to a store, and large loads add up to eight readers and eight writers.
const LARGEST_POOL: usize = 2 * SLOTS * ACTIVITIES.len() + 16;

#[derive(Default)]
struct Findings {
    leftovers: Vec<String>,
    /// Runs that were stopped during their switch. Nothing tells them from slow ones, so an export deletes them a day later.
    switching_runs: usize,
}

/// Gives the number of runs that are left for a day.
pub(super) fn require_none(site: &Site) -> Result<usize> {
    let started = Instant::now();
    loop {
        let Findings { leftovers, switching_runs } = search(site)?;
        if leftovers.is_empty() {
            return Ok(switching_runs);
        }
        ensure!(started.elapsed() < GRACE, "these are left:\n  {}", leftovers.join("\n  "));
        pause(Duration::from_millis(500))?;
    }
}

/// Plants one leftover of each kind, which the search must find.
pub(super) fn prove_check(site: &Site) -> Result<()> {
    site.target().sql("CREATE TABLE planted_table ()")?;
    site.files(Store::Folder).write("to_folder/planted_file", "")?;
    site.files(Store::S3).write("to_s3/planted_object", "")?;
    site.bucket.begin_upload("planted_upload")?;
    let mut psql = site.source().database().command();
    psql.env("PGAPPNAME", "workers-planted").args(["-c", "BEGIN", "-f", "-"]);
    let mut session = psql.stdin(Stdio::piped()).spawn()?;
    let found = patiently(|| {
        let leftovers = search(site)?.leftovers;
        let planted = leftovers.iter().filter(|leftover| leftover.contains("planted"));
        ensure!(planted.count() == 5, "of five planted leftovers, the search finds {leftovers:?}");
        Ok(())
    });
    // That closes its input.
    session.wait()?;
    found
}

fn search(site: &Site) -> Result<Findings> {
    let mut findings = Findings::default();
    let tables = job::ALL.map(|job| job.name).join(",");
    for server in [site.source(), site.target()] {
        let found = server.sql(&format!(
            "SELECT 'the table ' || oid::regclass FROM pg_class
             WHERE relkind = 'r' AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
               AND relname <> ALL ('{{{tables},_transload_records}}');
             SELECT format('a connection of %s that is %s: %s', application_name, state, left(query, 80))
             FROM pg_stat_activity WHERE application_name LIKE 'workers%' AND state <> 'idle';
             SELECT format('%s connections of %s', count(*), application_name) FROM pg_stat_activity
             WHERE application_name LIKE 'workers%' GROUP BY application_name HAVING count(*) > {LARGEST_POOL};
             SELECT 'an advisory lock of process ' || pid FROM pg_locks WHERE locktype = 'advisory'"
        ))?;
        findings.leftovers.extend(found.lines().map(str::to_owned));
    }
    if let Some(server) = site.servers.get(2) {
        let found = server.sql(
            "SELECT format('%s connections of %s', count(*), application_name) FROM pg_stat_activity
             WHERE application_name LIKE 'states%' GROUP BY application_name HAVING count(*) > 2",
        )?;
        findings.leftovers.extend(found.lines().map(str::to_owned));
    }
    for daemon in site.workers.iter().chain(&site.orchestrators) {
        for entry in fs::read_dir(lock(daemon).temporary_folder())? {
            findings.leftovers.push(format!("the file {}", entry?.path().display()));
        }
    }
    findings
        .leftovers
        .extend(site.bucket.uploads()?.iter().map(|key| format!("an upload to {key}")));
    for job in &job::ALL {
        if let Some(store) = job.exports_to() {
            search_export(&Export { files: site.files(store), folder: job.name }, &mut findings)?;
        }
    }
    Ok(findings)
}

fn search_export(export: &Export, findings: &mut Findings) -> Result<()> {
    let mut files = BTreeSet::from_iter(export.files.list(export.folder)?);
    files.remove(&export.manifest_path());
    for (part, _) in export.parts(&export.manifest()?) {
        let run = part.rsplit_once('/').map_or("", |(run, _)| run);
        for file in [format!("{run}/_purging.json"), format!("{run}/_purged.json"), part.clone()] {
            files.remove(&file);
        }
    }
    let switching: Vec<_> = files
        .iter()
        .filter_map(|file| file.strip_suffix("_publishing"))
        .map(str::to_owned)
        .collect();
    files.retain(|file| !switching.iter().any(|run| file.starts_with(run)));
    findings.switching_runs += switching.len();
    findings.leftovers.extend(files.iter().map(|file| format!("the file {file}")));
    Ok(())
}
