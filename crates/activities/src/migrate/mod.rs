//! `Migrate`: creates tables, loads them from one snapshot, checks them, and gives them their keys.

mod define;
mod design;
mod drafts;
mod groups;
mod input;
mod journal;
mod load;
mod output;
mod plan;
mod removing;
mod renewal;
mod route;
mod scenario;
mod script;
mod survey;

use std::collections::HashMap;
use std::time::Instant;

use stores::Result;

use self::input::Input;
use self::journal::Journal;
use self::output::Output;
use self::plan::{Options, Plan, SqlStep, Stage, Step, TableStep};
use self::route::{Lot, Route};
use crate::{Activity, Task};

pub(crate) fn activity() -> Activity {
    Activity::new(
        "Migrate",
        "Copies tables with their keys and indexes from one database to another, and checks them",
        run,
    )
    .repeatable()
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let started = Instant::now();
    let options = input.options()?;
    let plan = input.plan(&task.stores, options).await?;
    let mut output = execute(&task, plan, options).await?;
    output.seconds = started.elapsed().as_millis() as f64 / 1000.0;
    output.fit(&task)
}

/// Runs what an earlier run of the plan has not finished, or else all of it.
async fn execute(task: &Task, plan: Plan, options: Options) -> Result<Output> {
    let mut journal = Journal::open(task, &plan, options).await?;
    if let Some(output) = journal.earlier_output() {
        return Ok(output);
    }
    let mut output = journal.output_so_far();
    let (mut next, mut removals) = (0, Vec::new());
    for stage in plan.stages {
        let (scripts, routes) = divide(stage);
        for step in scripts {
            match &step.removals {
                _ if journal.has_done(next) => {}
                _ if options.dry_run => output.ddl.push(step.script.text),
                Some(own) => removals.extend_from_slice(own),
                None => {
                    script::run_once(task, options, (next, &step), &mut journal, &output).await?
                }
            }
            next += 1;
        }
        for steps in routes {
            let lot = Lot { part: next, steps, removals: std::mem::take(&mut removals) };
            if !journal.has_done(next) {
                Route::run(task, options, lot, &mut journal, &mut output).await?;
                journal.mark_done(next, &output).await?;
            }
            next += 1;
        }
    }
    output.notes.splice(0..0, plan.notes);
    journal.finish(&output).await?;
    Ok(output)
}

/// A stage's scripts, and its tables by their pair of stores. A table that is named again comes in a later lot.
fn divide(stage: Stage) -> (Vec<SqlStep>, Vec<Vec<TableStep>>) {
    let (mut scripts, mut routes) = (Vec::new(), Vec::<(_, Vec<_>)>::new());
    let mut mentions = HashMap::new();
    for step in stage {
        let step = match step {
            Step::Table(step) => *step,
            Step::Sql(script) => {
                scripts.push(script);
                continue;
            }
        };
        let stores = [&step.source, &step.destination].map(|store| store.to_lowercase());
        let mention = mentions.entry((stores.clone(), step.table.to_string())).or_insert(0);
        *mention += 1;
        let key = (stores, *mention);
        match routes.iter_mut().find(|(other, _)| *other == key) {
            Some((_, steps)) => steps.push(step),
            None => routes.push((key, vec![step])),
        }
    }
    (scripts, routes.into_iter().map(|(_, steps)| steps).collect())
}
