//! One job, run again and again on new rows, and checked whenever an execution ends.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::export::Export;
use super::job::{Job, Kind};
use super::rows::{self, COLUMNS, HEADER, Rows};
use super::site::{Server, Site};
use super::tally::Executions;
use crate::trials::{DEADLINE, pause};

/// How an append without a load id fails for good, after its server has crashed.
const APPEND_IN_DOUBT: &str = "cannot be known whether an earlier attempt committed";
/// How a purge asks for a decision. The run's name follows.
const PURGE_IN_DOUBT: &str = "cannot be known whether the purge of ";
const PANIC: &str = "a bug in Transload";
/// What a table that does not exist holds, to tell it from an empty one.
const NO_TABLE: &str = "(no table)";

pub(super) struct Lane<'a> {
    site: &'a Site,
    pub(super) job: &'a Job,
    pub(super) executions: Executions,
    random: StdRng,
    round: usize,
    /// The source's rows in this round.
    source: Vec<String>,
    /// What the destination held at the last check.
    held: Rows,
}

impl<'a> Lane<'a> {
    pub(super) fn new(site: &'a Site, job: &'a Job, seed: u64) -> Result<Self> {
        let create = format!("CREATE TABLE {} ({COLUMNS})", job.name);
        site.source().sql(&create)?;
        if job.exports_to().is_none() {
            site.target().sql(&create)?;
        }
        Ok(Self {
            site,
            job,
            executions: Executions::default(),
            random: StdRng::seed_from_u64(seed),
            round: 0,
            source: Vec::new(),
            held: Rows::default(),
        })
    }

    pub(super) fn work_until(&mut self, is_calm: &AtomicBool) -> Result<()> {
        while !is_calm.load(SeqCst) {
            self.work()?;
            let longest_rest = if self.job.is_large { 5000 } else { 1500 };
            pause(Duration::from_millis(self.random.random_range(0..longest_rest)))?;
        }
        Ok(())
    }

    /// Once the faults are over, an execution must succeed without help.
    pub(super) fn work_in_peace(&mut self) -> Result<()> {
        self.executions = Executions::default();
        self.work()?;
        ensure!(self.executions.failed == 0, "{} fails without a fault", self.job.name);
        Ok(())
    }

    fn work(&mut self) -> Result<()> {
        // The next round would erase what a stalled attempt has committed late.
        self.check(&self.held, None)
            .with_context(|| format!("{}-{}, a while after its end", self.job.name, self.round))?;
        self.round += 1;
        let name = format!("{}-{}", self.job.name, self.round);
        self.prepare().and_then(|()| self.execute(&name)).with_context(|| name)
    }

    /// Gives the source new rows. The script may run twice.
    fn prepare(&mut self) -> Result<()> {
        let (name, round, random) = (self.job.name, self.round, &mut self.random);
        let (count, width) =
            if self.job.is_large { (700, 10_000) } else { (random.random_range(40..80), 20) };
        if self.job.kind == Kind::Incremental {
            self.source.extend((0..5).map(|_| String::new()));
            for (id, line) in self.source.iter_mut().enumerate() {
                if line.is_empty() || random.random_ratio(1, 10) {
                    *line = rows::line(id, round, width, random);
                }
            }
        } else {
            let first =
                if self.job.accumulates() { round * 100 } else { random.random_range(0..20) };
            self.source =
                (first..first + count).map(|id| rows::line(id, round, width, random)).collect();
        }
        if let Kind::FromFiles(store) = self.job.kind {
            let halves = self.source.chunks(self.source.len().div_ceil(2));
            return halves.enumerate().try_for_each(|(number, lines)| {
                let text = format!("{HEADER}\n{}\n", lines.join("\n"));
                self.site.files(store).write(&format!("{name}/{number}.csv"), &text)
            });
        }
        if self.job.kind == Kind::Create {
            self.site.target().sql(&format!("DROP TABLE IF EXISTS {name}"))?;
            self.held = Rows::from_iter([NO_TABLE]);
        }
        let lines = self.source.join("\n");
        let script = format!(
            "BEGIN; LOCK {name} IN EXCLUSIVE MODE; DELETE FROM {name}; COPY {name} FROM STDIN (FORMAT csv);\n{lines}\n\\.\nCOMMIT"
        );
        self.site.source().sql(&script).map(drop)
    }

    /// Runs an execution, and redrives it until it has succeeded or is in doubt for good.
    fn execute(&mut self, name: &str) -> Result<()> {
        let (api, started) = (&self.site.api, Instant::now());
        let earlier = self.held.clone();
        let mut wanted = if self.job.accumulates() { earlier.clone() } else { Rows::default() };
        wanted.extend(&self.source);

        // Only a crash of the server that commits excuses a doubt.
        let server =
            if self.job.exports_to().is_some() { self.site.source() } else { self.site.target() };
        let earlier_faults = server.faults_mended.load(SeqCst);

        self.site.note(&format!("{name} starts"))?;
        let execution = api.start(self.job.activity(), name, &self.job.input(name))?;
        let (mut has_failed, mut is_in_doubt) = (false, false);
        loop {
            let Some(cause) = api.failure(&execution)? else {
                self.held = self.check(&wanted, None).context("after its success")?;
                break;
            };
            has_failed = true;
            self.site.note(&format!("{name} fails: {cause}"))?;
            self.held = self
                .check(&wanted, Some(&earlier))
                .with_context(|| format!("after \"{cause}\""))?;
            ensure!(started.elapsed() < 2 * DEADLINE, "it fails again and again: {cause}");
            if cause.contains(APPEND_IN_DOUBT) || cause.contains(PURGE_IN_DOUBT) {
                ensure!(
                    server.faults_begun.load(SeqCst) > earlier_faults,
                    "it is in doubt, though no fault has struck its database: {cause}"
                );
            }
            if cause.contains(APPEND_IN_DOUBT) {
                ensure!(matches!(self.job.kind, Kind::Append | Kind::Create), "{cause}");
                is_in_doubt = true;
                break;
            }
            if let (Some((_, rest)), Some(export)) =
                (cause.split_once(PURGE_IN_DOUBT), self.export())
            {
                ensure!(!read(self.site.source(), self.job.name)?.is_empty(), "{cause}");
                export.give_up(rest.split(' ').next().unwrap_or(rest))?;
                is_in_doubt = true;
            }
            api.redrive(&execution)?;
        }

        let history = api.history(&execution)?;
        let causes = history
            .iter()
            .filter_map(|event| event["activityFailedEventDetails"]["cause"].as_str());
        let causes: Vec<_> = causes.collect();
        if let Some(cause) = causes.iter().find(|cause| cause.contains(PANIC)) {
            bail!("{cause}");
        }
        self.site.note(&format!("{name} ends, after these failed attempts: {causes:?}"))?;
        self.site.successes.fetch_add(usize::from(!has_failed), SeqCst);
        self.executions.count(&causes, has_failed, is_in_doubt);
        Ok(())
    }

    /// Gives the destination's rows, which must be those `wanted`. After a failure they may be the `earlier` ones.
    fn check(&self, wanted: &Rows, earlier: Option<&Rows>) -> Result<Rows> {
        let mut earlier = earlier;
        // The source is read first, since rows reach the archive before they leave it.
        if let Kind::Purge(_) = self.job.kind {
            let left = read(self.site.source(), self.job.name)?;
            let all = Rows::from_iter(&self.source);
            match earlier {
                _ if left.is_empty() => earlier = None,
                Some(_) => ensure!(left == all, "the source has {}", left.difference(&all)),
                None => bail!("{} rows are still in the source", left.lines().count()),
            }
        }
        let found = match self.export() {
            Some(export) => export.rows()?,
            None => read(self.site.target(), self.job.name)?,
        };
        ensure!(
            found == *wanted || earlier == Some(&found),
            "of the destination's rows are {}",
            found.difference(wanted)
        );
        Ok(found)
    }

    /// Doubles some of the destination's rows, which the check must notice.
    pub(super) fn prove_check(&self) -> Result<()> {
        let name = self.job.name;
        self.check(&self.held, None).with_context(|| format!("{name}, at the end"))?;
        match self.export() {
            Some(export) => export.edit(|runs| runs.extend(runs.last().cloned()))?,
            None => drop(
                self.site
                    .target()
                    .sql(&format!("INSERT INTO {name} SELECT * FROM {name} LIMIT 1"))?,
            ),
        }
        let verdict = self.check(&self.held, None);
        ensure!(
            verdict.is_err_and(|error| error.to_string().contains("doubled")),
            "the check of {name} misses a doubled row"
        );
        Ok(())
    }

    fn export(&self) -> Option<Export<'a>> {
        Some(Export { files: self.site.files(self.job.exports_to()?), folder: self.job.name })
    }
}

fn read(server: &Server, table: &str) -> Result<Rows> {
    let text = server.sql(&format!(
        "SELECT to_regclass('{table}') IS NOT NULL AS found \\gset
         \\if :found
         COPY {table} TO STDOUT (FORMAT csv);
         \\else
         \\echo '{NO_TABLE}'
         \\endif"
    ))?;
    Ok(text.lines().collect())
}
