//! `DocumentEtl`: turns documents into rows by script, as RavenDB's SQL ETL does.

mod blame;
mod document;
mod entries;
mod gather;
mod host;
mod input;
mod ledger;
mod output;
mod pass;
mod pipeline;
mod plan;
mod preview;
mod rejects;
mod review;
mod run;
mod sieve;
mod sources;
mod state;
mod statements;
mod targets;
mod threads;
mod triage;
mod values;
mod write;

use std::sync::Arc;
use std::time::{Duration, Instant};

use stores::{Database, ErrorKind, Result, off_thread};

use self::input::Input;
use self::output::Output;
use self::pipeline::Stop;
use self::plan::Plan;
use self::rejects::SetAside;
use self::run::Run;
use self::sources::DocumentSource;
use self::targets::Targets;
use self::threads::Work;
use self::write::Writer;
use crate::{Activity, Task};

/// How often a run starts anew from the checkpoint because of what others do.
const MAX_STARTS: u32 = 20;
/// How long another run must have been still before this one goes on. It doubles whenever that was too short.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_PAUSE: Duration = Duration::from_secs(120);

pub(crate) fn activity() -> Activity {
    Activity::new(
        "DocumentEtl",
        "Turns the documents that changed since the last run into rows by script, as RavenDB's SQL ETL does",
        run,
    )
    .repeatable()
}

struct Job {
    task: Task,
    plan: Arc<Plan>,
    database: Arc<dyn Database>,
    source: DocumentSource,
    max_rejects: Option<u64>,
    output: Output,
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let started = Instant::now();
    if input.disabled {
        return Ok(idle("the task is disabled"));
    }
    let (plan, input) = off_thread(move || Ok((Arc::new(Plan::new(&input)?), input))).await?;
    if plan.transforms.is_empty() {
        return Ok(idle("every script is disabled"));
    }
    task.progress.set_label(input.name.clone());
    let mut set_aside = SetAside::new(input.rejects.as_ref(), &task.stores)?;
    let mut job = Job {
        database: task.stores.database(&input.connection_string_name)?,
        source: input.source.resolve(&task.stores, plan.lock_timeout).await?,
        max_rejects: input.rejects.map(|rejects| rejects.max),
        output: Output::default(),
        plan,
        task,
    };
    let done = match input.dry_run {
        true => job.preview().await,
        false => {
            let written = job.write(&mut set_aside, input.reset).await;
            // The batches that a failed run has committed may have set documents aside too.
            let listed = set_aside.finish(&mut job.output).await;
            written.and(listed)
        }
    };
    done.map_err(|error| error.at(format!("task '{}'", input.name)))?;
    job.output.notes.iter().for_each(|note| tracing::info!("{note}"));
    Ok(Output { seconds: started.elapsed().as_millis() as f64 / 1000.0, ..job.output })
}

fn idle(why: &str) -> Output {
    Output { notes: vec![format!("Nothing was done: {why}.")], ..Output::default() }
}

impl Job {
    async fn work(&self) -> Result<Work> {
        let targets = Arc::new(Targets::find(&self.plan, &*self.database).await?);
        Ok(Work { plan: self.plan.clone(), targets, sets_aside: self.max_rejects.is_some() })
    }

    async fn preview(&mut self) -> Result<()> {
        let work = self.work().await?;
        let shown =
            preview::show(&self.task, (&work, &self.source), self.max_rejects, &mut self.output);
        shown.await.map_err(|stop| match stop {
            Stop::Failed(error) | Stop::Refused(error) => error,
            Stop::Overtaken | Stop::TableChanged => unsettled(),
        })
    }

    async fn write(&mut self, set_aside: &mut SetAside, reset: bool) -> Result<()> {
        let (mut pause, mut has_deleted_ahead) = (FIRST_PAUSE, false);
        for start in 0..MAX_STARTS {
            let place = (self.work().await?, self.database.clone());
            let run = Run::open(&self.task, place, reset && start == 0, &mut self.output).await?;
            let mut writer = Writer { run: &run, set_aside, output: &mut self.output };
            let stop = match writer.pass(&self.source, reset).await {
                Ok(()) => return Ok(()),
                Err(Stop::Refused(error)) if !run.is_first && !has_deleted_ahead => {
                    has_deleted_ahead = true;
                    let gone = writer.output.deleted_documents;
                    match writer.delete_ahead(&self.source).await {
                        Ok(()) if writer.output.deleted_documents > gone => continue,
                        Ok(()) | Err(Stop::Failed(_)) => return Err(error),
                        Err(stop) => stop,
                    }
                }
                Err(stop) => stop,
            };
            match stop {
                Stop::Failed(error) | Stop::Refused(error) => return Err(error),
                Stop::TableChanged => {}
                Stop::Overtaken => {
                    tracing::info!("waiting for another run of this task");
                    wait_for_rival(&run, pause).await?;
                    pause = (pause * 2).min(MAX_PAUSE);
                }
            }
        }
        Err(unsettled())
    }
}

/// No lock can keep two runs apart, as one would have to outlast transactions. So the one that was overtaken stands back.
async fn wait_for_rival(run: &Run, pause: Duration) -> Result<()> {
    let mut serial = run.serial().await?;
    loop {
        tokio::time::sleep(pause).await;
        if std::mem::replace(&mut serial, run.serial().await?) == serial {
            return Ok(());
        }
    }
}

fn unsettled() -> stores::Error {
    ErrorKind::QueryFailed.because(format!(
        "it started {MAX_STARTS} times, and each time another run of it came between, or a table was emptied or altered"
    ))
}
