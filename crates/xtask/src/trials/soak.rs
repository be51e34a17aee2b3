//! Very many small tasks, after which the daemons must hold no more than they did when they were warm.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use xtask::cluster::{Cluster, NOT_DURABLE};
use xtask::psql::Database;

use super::api::Api;
use super::daemon::{Daemon, Fleet};
use super::{Storage, on_each_storage};
use crate::install::Programs;

/// An execution runs each of the six kinds of task so often.
const COPIES: u32 = 20;
const TASKS_EACH: u32 = 6 * COPIES;
const ROWS: u32 = 10;

/// What is sampled, and by how much it may grow: a share of the warm figure, and an amount.
const GAUGES: [(&str, f64, f64); 4] = [
    ("Memory (MB)", 0.05, 2.0),
    ("File descriptors", 0.0, 4.0),
    ("Threads", 0.0, 4.0),
    ("Database connections", 0.0, 3.0),
];

type Sample = [f64; GAUGES.len()];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many tasks to run, half of them on each of the orchestrator's databases
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(800..))]
    tasks: u32,
    /// Run this binary in place of a release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (binary, postgres) =
        (super::binary(options.binary.as_deref())?, Programs::open()?.postgres()?);
    let (executions, started) = (options.tasks.div_ceil(2 * TASKS_EACH), Instant::now());
    let daemons =
        on_each_storage(|storage, folder| soak(&binary, &postgres, storage, folder, executions))?;
    println!("\n{} tasks in {:.0?}\n", 2 * executions * TASKS_EACH, started.elapsed());
    println!("| Daemon | Median of | First quarter | Second | Third | Last | Flat |");
    println!("|---|---|---:|---:|---:|---:|---|");
    let mut all_are_flat = true;
    for (daemon, samples) in daemons.iter().flatten() {
        for (index, (gauge, share, amount)) in GAUGES.into_iter().enumerate() {
            let quarters =
                quarters(&samples.iter().map(|sample| sample[index]).collect::<Vec<_>>());
            let is_flat = is_flat(quarters, share, amount);
            let figures = quarters.map(|figure| ((figure * 10.0).round() / 10.0).to_string());
            let verdict = if is_flat { "Yes" } else { "NO" };
            println!("| {daemon} | {gauge} | {} | {verdict} |", figures.join(" | "));
            all_are_flat &= is_flat;
        }
    }
    ensure!(all_are_flat, "a daemon has grown after its warm-up");
    Ok(())
}

/// The median of each quarter of a series.
fn quarters(series: &[f64]) -> [f64; 4] {
    std::array::from_fn(|quarter| {
        let mut part =
            series[series.len() * quarter / 4..series.len() * (quarter + 1) / 4].to_vec();
        part.sort_by(f64::total_cmp);
        part[part.len() / 2]
    })
}

/// The first quarter is the warm-up.
fn is_flat([_, warm, _, last]: [f64; 4], share: f64, amount: f64) -> bool {
    last <= warm * (1.0 + share) + amount
}

/// Gives each daemon's title, and its sample after every execution.
fn soak(
    binary: &Path,
    postgres: &Path,
    storage: Storage,
    folder: &Path,
    executions: u32,
) -> Result<[(String, Vec<Sample>); 2]> {
    let cluster = Cluster::start(postgres, NOT_DURABLE)?;
    let database = |name| cluster.admin.create_database(name, "");
    let (source, target) = (database("source")?, database("target")?);
    let own_database = (storage == Storage::Postgres).then(|| database("states")).transpose()?;
    let api = Api::new(1)?;
    let fleet = Fleet { binary, folder, keys: &api.keys };
    let mut states = fleet.states("states", api.ports[0], own_database.as_ref())?;
    // So that the removal of executions is part of the work.
    states.set("ExecutionsCountLimit", "20").start()?;
    let mut workers = fleet.workers("workers", api.ports[0], [&source, &target], &[])?;
    workers.start()?;
    prepare(&source, &target, &fleet.files())?;
    api.create_machine("soak", &machine())?;

    let mut samples = [Vec::new(), Vec::new()];
    for number in 1..=executions {
        if let Some(cause) =
            api.failure(&api.start("soak", &format!("e{number}"), &json!({}))?)?
        {
            bail!("execution {number} failed: {cause}");
        }
        for (daemon, samples) in [&mut states, &mut workers].into_iter().zip(&mut samples) {
            samples.push(sample(daemon, &cluster.admin)?);
        }
        if number % executions.div_ceil(10) == 0 {
            eprintln!("{storage}: {} tasks", number * TASKS_EACH);
        }
    }
    let appended: u32 = target.sql("SELECT count(*) FROM appended")?.parse()?;
    ensure!(appended == executions * COPIES * ROWS, "the appends left {appended} rows");
    states.check_health()?;
    workers.check_health()?;
    let [of_states, of_workers] = samples;
    Ok([(format!("Orchestrator on {storage}"), of_states), ("Its workers".to_owned(), of_workers)])
}

fn prepare(source: &Database, target: &Database, files: &Path) -> Result<()> {
    source.sql(&format!(
        "CREATE TABLE t AS SELECT id, md5(id::text) AS note FROM generate_series(1, {ROWS}) AS id"
    ))?;
    let rows = source.sql("COPY t TO STDOUT (FORMAT csv, HEADER)")?;
    fs::write(files.join("t.csv"), &rows)?;
    fs::write(files.join("bad.csv"), format!("{rows}\nno number,note"))?;
    let tables =
        (0..COPIES).flat_map(|copy| [format!("replaced_{copy}"), format!("merged_{copy}")]);
    let create = |table| format!("CREATE TABLE {table} (id integer, note text);");
    target.sql(&tables.chain(["appended".to_owned()]).map(create).collect::<String>()).map(drop)
}

/// A Map for each kind of task, side by side.
fn machine() -> Value {
    let map_over = |name: &str, processor: Value, input: &dyn Fn(u32) -> Value| {
        let [list, map] = ["List", "Each"].map(|state| format!("{state} {name}"));
        json!({"StartAt": list, "States": {
            &list: {"Type": "Pass", "Result": (0..COPIES).map(input).collect::<Vec<_>>(), "Next": map},
            &map: {"Type": "Map", "End": true, "ItemProcessor": processor}
        }})
    };
    let each = |name: &str, activity: &str, input: &dyn Fn(u32) -> Value| {
        let task =
            json!({"Type": "Task", "Resource": format!("Production-{activity}"), "End": true});
        map_over(name, json!({"StartAt": name, "States": {name: task}}), input)
    };
    let append = |file: &str| {
        json!({"Source": {"FileToken": format!("file://folder/{file}")},
               "Destination": {"ConnectionName": "target", "TableName": "appended"}})
    };
    let table = json!({"ConnectionName": "source", "TableName": "t"});
    let branches = [
        each("replace", "SQLBulkInsert", &|copy| {
            json!({"Source": table, "Destination":
                {"ConnectionName": "target", "TableName": format!("replaced_{copy}"), "TruncateFirst": true}})
        }),
        each("merge", "SQLBulkInsert", &|copy| {
            json!({"Source": table, "Destination":
                {"ConnectionName": "target", "TableName": format!("merged_{copy}"), "MergeKeys": ["id"]}})
        }),
        each("append", "SQLBulkInsert", &|_| append("t.csv")),
        map_over("failure", caught_failure(), &|_| append("bad.csv")),
        each(
            "export",
            "SQLExport",
            &|copy| json!({"Source": table, "Destination": {"FileToken": format!("file://folder/{copy}.jsonl")}}),
        ),
        each(
            "query",
            "SQLQuery",
            &|copy| json!({"ConnectionName": "source", "Query": format!("SELECT * FROM t WHERE id = {copy}")}),
        ),
    ];
    json!({"StartAt": "All", "States": {"All": {"Type": "Parallel", "Branches": branches, "End": true}}})
}

/// Succeeds only if its load fails on the bad row.
fn caught_failure() -> Value {
    json!({"StartAt": "Bad load", "States": {
        "Bad load": {"Type": "Task", "Resource": "Production-SQLBulkInsert", "Next": "Loaded",
                     "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Why"}]},
        "Why": {"Type": "Choice", "Default": "Other cause", "Choices": [
            {"Variable": "$.Cause", "StringMatches": "Transload.BadData: *", "Next": "Caught"}]},
        "Caught": {"Type": "Succeed"},
        "Other cause": {"Type": "Fail", "CausePath": "$.Cause"},
        "Loaded": {"Type": "Fail", "Cause": "a file with a bad row was loaded"}
    }})
}

fn sample(daemon: &mut Daemon, admin: &Database) -> Result<Sample> {
    let process = PathBuf::from(format!("/proc/{}", daemon.id()?));
    let status = fs::read_to_string(process.join("status"))?;
    let field = |name: &str| -> Result<f64> {
        let value = status.split_whitespace().skip_while(|word| *word != name).nth(1);
        Ok(value.with_context(|| format!("no {name} in /proc"))?.parse()?)
    };
    let connections =
        format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{}'", daemon.name);
    Ok([
        // Pages of the program itself come and go with the kernel's cache.
        (field("RssAnon:")? + field("VmSwap:")?) * 1024.0 / 1e6,
        fs::read_dir(process.join("fd"))?.count() as f64,
        field("Threads:")?,
        admin.sql(&connections)?.parse()?,
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(figure: impl Fn(u32) -> u32) -> bool {
        let series: Vec<_> = (0..400).map(|number| f64::from(figure(number))).collect();
        is_flat(quarters(&series), 0.0, 4.0)
    }

    #[test]
    fn a_slow_leak_is_told_from_a_warm_up_and_from_spikes() {
        assert!(!verdict(|number| 50 + number / 20));
        assert!(verdict(|number| number.min(90)));
        assert!(verdict(|number| if number % 7 == 0 { 50 + number } else { 50 }));
    }
}
