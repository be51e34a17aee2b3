//! `SubsetInject`: puts the rows of an archive into a database, all or nothing.

mod bag;
mod create;
mod input;
mod load;
mod order;
mod output;
mod proof;
mod survey;
mod target;
mod untrusted;

use std::time::{Duration, Instant};

use stores::{ErrorKind, Result, Workspace, ddl};
use tracing::{Instrument, debug_span};

use self::input::Input;
use self::load::Loader;
use self::output::Output;
use self::target::Target;
use super::archive::ArchiveReader;
use crate::bulk_insert::once;
use crate::{Activity, Task};

const IF_UNKNOWN: &str = "Inject it again with OnConflict set to Skip";

pub(crate) fn activity() -> Activity {
    Activity::new(
        "SubsetInject",
        "Puts the rows of a subset's archive into a database, all or nothing",
        run,
    )
    .repeatable()
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let started = Instant::now();
    let database = task.stores.database(&input.connection_name)?;
    let archive = ArchiveReader::open(&task, &input.archive).await?;
    task.progress.set_label(format!("subset into {}", input.connection_name));
    task.progress.expect_rows(
        archive.tables().iter().fold(0, |rows, table| table.rows.saturating_add(rows)),
    );
    let injecting = async {
        let lock_timeout = Duration::from_secs(input.timeout.into());
        let transaction = database.connect().await?.begin(lock_timeout).await?;
        let mut workspace = transaction.into_workspace().ok_or_else(|| {
            ErrorKind::InvalidInput.because("it must be of the type postgresql, mysql or sqlite")
        })?;
        // A second run meets the rows of the first, and adds none of them.
        let earlier = once::earlier_attempt::<Output>(&*task.supervisor, &mut *workspace, true);
        if let Some(output) = earlier.await? {
            return Ok(output.of_earlier_attempt());
        }
        let mut output = inject(&task, &input, &archive, &mut *workspace).await?;
        output.seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let output = output.fit(&task);
        // After a lost answer, the commit needs a connection to ask with.
        drop(archive);
        once::commit(&*task.supervisor, workspace, &*database, &output, IF_UNKNOWN)
            .instrument(debug_span!("commit"))
            .await?;
        Ok(output)
    };
    let place = format!("injecting into store '{}'", input.connection_name);
    injecting.await.map_err(|error: stores::Error| error.at(place))
}

async fn inject(
    task: &Task,
    input: &Input,
    archive: &ArchiveReader,
    workspace: &mut dyn Workspace,
) -> Result<Output> {
    let mut notes = Vec::new();
    let places = survey::survey(workspace, input, archive.tables(), &mut notes).await?;
    let created = places.iter().filter(|place| place.found.is_none());
    let created = created.map(|place| place.name.to_string()).collect();
    task.supervisor.check().await?;
    let completion =
        create::create(workspace, &places, &mut notes).instrument(debug_span!("create")).await?;
    let mut targets = Vec::new();
    for place in places {
        targets.push(Target::of(workspace, place).await?);
    }
    let references = target::references(&targets);

    let mut loader = Loader {
        workspace,
        archive,
        progress: &task.progress,
        on_conflict: input.on_conflict,
        notes,
    };
    let fillings = loader.load(&targets, &references).instrument(debug_span!("copy")).await?;
    let mut notes = loader.notes;
    ddl::run_all(workspace, &completion.keys).await?;
    workspace.settle_deferred().await?;
    let proving = proof::prove(workspace, &targets, &fillings, &references, input.allow_orphans);
    notes.extend(proving.instrument(debug_span!("prove")).await?);
    ddl::run_all(workspace, &completion.foreign_keys).await?;
    for (target, filling) in targets.iter().zip(&fillings) {
        if filling.new.is_some() || filling.updated > 0 {
            notes.extend(workspace.advance_counters(&target.table, &target.written()).await?);
        }
    }
    Ok(Output::new(&targets, &fillings, created, notes))
}
