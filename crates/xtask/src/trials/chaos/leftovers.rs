//! What must be gone when all is over: temporary tables, files, uploads, locks and connections.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::export::Export;
use super::job::{self, ACTIVITIES, Store};
use super::site::{SLOTS, Server, Site, lock};
use crate::trials::{patiently, pause};

/// For a stalled attempt to end and clear up.
const GRACE: Duration = Duration::from_secs(30);
/// A task takes two connections to a store, and large loads add up to eight readers and eight writers.
const LARGEST_POOL: usize = 2 * SLOTS * ACTIVITIES.len() + 16;
const LARGEST_STATES_POOL: usize = 2;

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
    fs::write(lock(&site.workers[0]).temporary_folder().join("planted_temporary"), "")?;
    let mut planted = vec![
        "planted_table",
        "planted_file",
        "planted_object",
        "planted_upload",
        "planted_temporary",
        "a connection of workers-planted",
        "an advisory lock of workers-planted",
        "connections of workers-planted",
    ];
    let busy = "BEGIN; SELECT pg_advisory_xact_lock(1)";
    let mut sessions = vec![open_session(site.source(), "workers-planted", busy)?];
    for _ in 0..LARGEST_POOL {
        sessions.push(open_session(site.source(), "workers-planted", "SELECT")?);
    }
    if let Some(server) = site.servers.get(2) {
        planted.push("connections of states-planted");
        for _ in 0..=LARGEST_STATES_POOL {
            sessions.push(open_session(server, "states-planted", "SELECT")?);
        }
    }
    let found = patiently(|| {
        let leftovers = search(site)?.leftovers.join("\n");
        for leftover in &planted {
            ensure!(leftovers.contains(leftover), "the search misses `{leftover}`:\n{leftovers}");
        }
        Ok(())
    });
    for mut session in sessions {
        // That closes its input.
        session.wait()?;
    }
    found
}

/// Runs `sql`, and stays connected until its input is closed.
fn open_session(server: &Server, application: &str, sql: &str) -> Result<Child> {
    let mut psql = server.database().command();
    psql.env("PGAPPNAME", application).args(["-c", sql, "-f", "-"]);
    Ok(psql.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?)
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
             SELECT format('an advisory lock of %s, process %s', application_name, pid)
             FROM pg_locks LEFT JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory'"
        ))?;
        findings.leftovers.extend(found.lines().map(str::to_owned));
    }
    if let Some(server) = site.servers.get(2) {
        let found = server.sql(&format!(
            "SELECT format('%s connections of %s', count(*), application_name) FROM pg_stat_activity
             WHERE application_name LIKE 'states%' GROUP BY application_name HAVING count(*) > {LARGEST_STATES_POOL}"
        ))?;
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
