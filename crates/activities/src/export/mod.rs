//! `SQLExport`: writes the rows of a query, a table or files into files, and can then delete them from their source.

mod fingerprint;
mod input;
mod purge;
pub(crate) mod to_csv;

use std::ops::Add;
use std::time::Duration;

use formats::export::{Content, Encoding, ExportFolder, Run, RunColumn, write_lone_file};
use rows::Cast;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stores::{Column, FileToken, Result, Source, Wanted};

use self::input::{Destination, Input, invalid};
use self::purge::Purger;
pub(crate) use self::purge::require_committed;
use crate::files::{Place, note_own_file};
use crate::source::Supply;
use crate::{Activity, Task};

const LOCK_TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) fn activity() -> Activity {
    Activity::new(
        "SQLExport",
        "Writes the rows of a query, a table or files into files, and can purge them from the source",
        run,
    )
    .repeatable()
}

/// Also stored in a task's note, so every field has a default.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
struct Output {
    /// The rows in the files of this run, and of one whose purge it resumed.
    rows: u64,
    /// The number of those files.
    files: usize,
    /// Their size.
    bytes: u64,
    /// The file, when there is one and no manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    file_token: Option<String>,
    /// The manifest of a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest_token: Option<String>,
    /// The folder of this run's parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_token: Option<String>,
    /// With `Purge`: the rows deleted from the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    purged: Option<u64>,
    /// With `Purge`: the rows that changed meanwhile. They are neither deleted nor in the archive.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<u64>,
    /// What a user should know.
    notes: Vec<String>,
}

impl Output {
    fn of(run: &Run, folder: &ExportFolder) -> Result<Self> {
        Ok(Self {
            rows: run.rows,
            files: run.parts.len(),
            bytes: run.parts.iter().map(|part| part.bytes).sum(),
            manifest_token: Some(folder.manifest_token()?.to_string()),
            run_token: Some(format!("{}{}/", folder.token(), run.name)),
            ..Self::default()
        })
    }

    /// Adds what the same task did for an earlier run.
    fn after(self, earlier: Self) -> Self {
        Self {
            rows: self.rows + earlier.rows,
            files: self.files + earlier.files,
            bytes: self.bytes + earlier.bytes,
            purged: [self.purged, earlier.purged].into_iter().flatten().reduce(u64::add),
            changed: [self.changed, earlier.changed].into_iter().flatten().reduce(u64::add),
            notes: [earlier.notes, self.notes].concat(),
            ..self
        }
    }
}

/// A task's input, checked.
struct Job {
    task: Task,
    to: Destination,
    token: FileToken,
    encoding: Encoding,
    lock_timeout: Duration,
}

async fn run(task: Task, Input { source, destination: to, purge }: Input) -> Result<Output> {
    if source.incremental.is_some() {
        return Err(invalid("an export cannot be Incremental: choose its rows in a Query"));
    }
    let token = to.token()?;
    task.progress.set_label(token.to_string());
    let supply = source.resolve(&task.stores).await?;
    let lock_timeout = to.timeout.map_or(LOCK_TIMEOUT, |limit| Duration::from_secs(limit.into()));
    let job = Job { encoding: to.encoding(&token)?, task, to, token, lock_timeout };
    let purger = Purger::new(&job, &supply, purge)?;
    job.refuse_namesake().await?;
    let output = if let Some(purger) = purger {
        purger.run().await
    } else if job.token.is_folder() {
        job.to_folder(supply).await
    } else {
        job.to_file(supply).await
    };
    let output = output.map_err(|error| error.at(format_args!("exporting to {}", job.token)))?;
    for note in &output.notes {
        tracing::info!("{note}");
    }
    Ok(output)
}

impl Job {
    fn folder(&self) -> Result<ExportFolder> {
        Ok(ExportFolder::new(self.task.stores.files(&self.token)?, self.token.clone()))
    }

    /// S3 takes a file and a folder of one name, and a restore without the slash would then read the wrong one.
    /// A store that cannot tell is left to refuse the writing.
    async fn refuse_namesake(&self) -> Result<()> {
        let (store, token) = (self.task.stores.files(&self.token)?, &self.token);
        if token.is_folder() {
            let file = token.root().join(token.path().trim_end_matches('/'))?;
            if let Ok(Some(_)) = store.stat(&file).await {
                return Err(invalid(format!(
                    "{file} is a file: delete it, or take another folder"
                )));
            }
        } else if ExportFolder::new(store, token.join("")?).has_manifest().await == Ok(true) {
            return Err(invalid(format!("{token} is the folder of an export: write {token}/")));
        }
        Ok(())
    }

    async fn open(&self, supply: Supply) -> Result<Box<dyn Source>> {
        let stores = &self.task.stores;
        let source = match supply {
            Supply::Database(from) => {
                from.open(stores.database(&from.store)?.connect().await?, self.lock_timeout).await?
            }
            Supply::Files(from) => from.open(stores).await?,
        };
        self.accept(&*source).map(|()| source)
    }

    /// Refuses columns that could not be told apart when the files are read.
    fn accept(&self, source: &dyn Source) -> Result<()> {
        let columns = source.columns();
        if columns.is_empty() {
            return Err(invalid("the source has no columns"));
        }
        for (index, Column { name, .. }) in columns.iter().enumerate() {
            if columns[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(invalid(format!("the source has the column {name} twice: rename one")));
            }
        }
        if let Some(expected) = source.expected_rows() {
            self.task.progress.expect_rows(expected);
        }
        Ok(())
    }

    async fn to_file(&self, supply: Supply) -> Result<Output> {
        let source = self.open(supply).await?;
        into_file(&self.task, source, &self.token, self.encoding).await
    }

    async fn to_folder(&self, supply: Supply) -> Result<Output> {
        let folder = self.folder()?;
        let mut before = purge::settled_content(self, &folder).await?;
        if let Supply::Files(from) = &supply
            && before.kept().next().is_some()
            && from.token.store().eq_ignore_ascii_case(self.token.store())
            && format!("{}/", from.token.path()).starts_with(self.token.path())
        {
            return Err(invalid(
                "an archive that is exported into itself would hold its rows twice",
            ));
        }
        let mut source = self.open(supply).await?;
        let mut run = self.new_run(&mut *source, &before).await?;
        let published = async {
            self.write(&folder, &mut run, &mut *source).await?;
            self.task.supervisor.confirm(None).await?;
            folder.publish(&run, &mut before).await
        };
        if let Err(error) = published.await {
            folder.discard(&run).await;
            return Err(error);
        }
        let mut output = Output { notes: finish(source).await, ..Output::of(&run, &folder)? };
        output.notes.extend(folder.sweep(&before).await);
        Ok(output)
    }

    /// Refuses a run that could not be restored together with those that are kept.
    async fn new_run(&self, source: &mut dyn Source, before: &Content) -> Result<Run> {
        for RunColumn { name, logical, .. } in before.kept().flat_map(|run| &run.columns) {
            let why = match source.columns().iter().find(|column| column.name == *name) {
                _ if !self.encoding.is_exact() => "EscapeFormulas would change text".to_owned(),
                None => format!("the source lacks their column {name}"),
                Some(now) => match Cast::new(logical, &now.logical) {
                    Ok(_) => continue,
                    Err(impossible) => format!("in their column {name}, {impossible}"),
                },
            };
            return Err(invalid(format!(
                "the folder holds purged rows, to which an export adds, and {why}. Take another folder"
            )));
        }
        Ok(Run::new(self.encoding, RunColumn::of(source).await?))
    }

    async fn write(
        &self,
        folder: &ExportFolder,
        run: &mut Run,
        source: &mut dyn Source,
    ) -> Result<()> {
        let (split, wanted) = (self.to.split(source.columns())?, Wanted::all(source.columns()));
        folder.write(run, &split, source.read(&wanted, &self.task.progress).await?).await
    }
}

/// Writes all rows into one file, which appears only if the task is still ours.
async fn into_file(
    task: &Task,
    mut source: Box<dyn Source>,
    token: &FileToken,
    encoding: Encoding,
) -> Result<Output> {
    let (store, columns) = (task.stores.files(token)?, source.columns().to_vec());
    let rows = source.read(&Wanted::all(&columns), &task.progress).await?;
    let file = write_lone_file(&*store, token, columns, encoding, rows).await?;
    task.supervisor.confirm(None).await?;
    let part = file.finish().await?;
    note_own_file(&Place { store, token: token.clone() }, part.bytes);
    Ok(Output {
        rows: part.rows,
        files: 1,
        bytes: part.bytes,
        file_token: Some(token.to_string()),
        notes: finish(source).await,
        ..Output::default()
    })
}

/// Ends a source whose rows are safe, and gives its notes.
async fn finish(source: Box<dyn Source>) -> Vec<String> {
    let mut notes = source.notes();
    if let Err(error) = source.finish().await {
        notes.push(format!("The rows are exported, but the source could not commit: {error}."));
    }
    notes
}
