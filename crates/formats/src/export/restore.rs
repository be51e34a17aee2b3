//! An export as a source of rows.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use rows::{Batch, ColumnBuilder};
use stores::{
    Chunk, ChunkStream, Column, DeclaredType, ErrorKind, FileStore, FileToken, Progress, Result,
    Source, Wanted, off_thread,
};

use super::folder::MANIFEST;
use super::{ExportFolder, Purge, Run, RunColumn, State, StoredPart, manifest};
use crate::{Checksum, FileSource, Files, Part, ReadOptions, Schema};

/// The rows of runs, one run after the other. A part that is not as its manifest says is an error.
///
/// It has every column that any run has, in its latest type. A run that lacks one gives NULL.
pub struct Restore {
    runs: Vec<FileSource>,
    columns: Vec<Column>,
    declared: Vec<Option<DeclaredType>>,
    unended: Vec<Unended>,
}

/// A run whose rows are out of their source only if its purge turns out to have committed.
pub struct Unended {
    /// The folder of its export.
    pub folder: FileToken,
    /// Its name.
    pub run: String,
    /// Its purge.
    pub purge: Purge,
}

impl Unended {
    pub(super) fn of(export: &ExportFolder, run: &Run) -> Option<Self> {
        let purge = run.purge.clone().filter(|_| run.state == State::Purging)?;
        Some(Self { folder: export.token.clone(), run: run.name.clone(), purge })
    }
}

impl Restore {
    /// The export whose folder or manifest a token names, or one run of it by its folder.
    /// `None` if the token is for other files.
    pub async fn find(store: &Arc<dyn FileStore>, token: &FileToken) -> Result<Option<Self>> {
        let named = match token.name() {
            _ if token.is_pattern() => return Ok(None),
            MANIFEST => token.folder(),
            _ if !token.is_folder() && store.stat(token).await?.is_some() => return Ok(None),
            _ => token.join("")?,
        };
        let only = manifest::started(named.name()).map(|_| named.name());
        let folder = match only {
            Some(name) => {
                named.root().join(&named.path()[..named.path().len() - name.len() - 1])?
            }
            None => named.clone(),
        };
        let export = ExportFolder::new(store.clone(), folder);
        let mut runs = export.content().await?.runs;
        runs.retain(|run| only.is_none_or(|name| run.name == name));
        match runs.is_empty() {
            false => {
                let unended = runs.iter().filter_map(|run| Unended::of(&export, run));
                let unended = unended.filter(|_| only.is_none()).collect();
                Ok(Some(Self { unended, ..Self::open(&export, &runs).await? }))
            }
            true if token.is_folder() => Err(ErrorKind::FileFailed
                .because(format!("{token} holds no export: no {MANIFEST} names its files"))
                .and("To read other files, give a pattern such as *.csv")),
            true => Ok(None),
        }
    }

    /// Its runs whose purge has not ended, unless one was asked for by name.
    pub fn unended(&self) -> &[Unended] {
        &self.unended
    }

    /// These runs, which need not be published.
    pub async fn open(export: &ExportFolder, runs: &[Run]) -> Result<Self> {
        let mut columns: Vec<RunColumn> = Vec::new();
        for column in runs.iter().rev().flat_map(|run| &run.columns) {
            if columns.iter().all(|known| known.name != column.name) {
                columns.push(column.clone());
            }
        }
        let mut sources = Vec::new();
        for run in runs {
            sources.push(export.open_parts(run, &run.parts).await?);
        }
        let declared = columns.iter().map(|column| column.declared.clone()).collect();
        Ok(Self {
            runs: sources,
            columns: RunColumn::plain(&columns),
            declared,
            unended: Vec::new(),
        })
    }
}

impl ExportFolder {
    pub(super) async fn open_parts(&self, run: &Run, parts: &[StoredPart]) -> Result<FileSource> {
        if !run.encoding.is_exact() {
            return Err(ErrorKind::InvalidInput.because(format!(
                "{} was exported with EscapeFormulas, which changes text, so it cannot be restored. \
                 To load the changed text, give a pattern of its parts",
                self.token
            )));
        }
        let part = |StoredPart { path, rows, sha256, .. }: &StoredPart| {
            let checksum = Some(Checksum { rows: *rows, sha256: sha256.clone() });
            Ok(Part { token: self.token.join(path)?, checksum })
        };
        let schema = Schema {
            columns: RunColumn::plain(&run.columns),
            declared: run.columns.iter().map(|column| column.declared.clone()).collect(),
        };
        let parts = parts.iter().map(part).collect::<Result<_>>()?;
        let options = ReadOptions {
            format: Some(run.encoding.format.into()),
            separator: run.encoding.csv.map(|csv| csv.separator.to_string()),
            headers: Some(true),
            ..ReadOptions::default()
        };
        let files = Files { store: self.store.clone(), parts, schema: Some(schema) };
        FileSource::open(files, options).await
    }
}

/// The rows of one run, with these columns.
async fn read_run<'a>(
    run: &'a mut FileSource,
    columns: Arc<[Column]>,
    progress: &'a Progress,
) -> Result<ChunkStream<'a>> {
    let mut wanted = Vec::new();
    let mut place = |column: &Column| {
        let own = run.columns().iter().position(|own| own.name == column.name)?;
        wanted.push(Wanted { column: own, becomes: run.columns()[own].logical.clone() });
        Some(wanted.len() - 1)
    };
    let places: Arc<[Option<usize>]> = columns.iter().map(&mut place).collect();
    let same = |(wanted, column): (&Wanted, &Column)| wanted.becomes == column.logical;
    let unchanged = wanted.len() == columns.len() && wanted.iter().zip(&*columns).all(same);
    let chunks = run.read(&wanted, progress).await?;
    if unchanged {
        return Ok(chunks);
    }
    let widened = chunks.and_then(move |chunk| {
        let (columns, places) = (columns.clone(), places.clone());
        off_thread(move || widen(chunk, &columns, &places))
    });
    Ok(widened.boxed())
}

/// `places` says where the chunk has each column.
fn widen(mut chunk: Chunk, columns: &[Column], places: &[Option<usize>]) -> Result<Chunk> {
    let rows = chunk.batch.len();
    let values = columns.iter().zip(places).map(|(column, place)| match place {
        Some(place) => chunk.batch.columns()[*place].clone(),
        None => {
            let mut nulls = ColumnBuilder::new(&column.logical, rows, 0);
            (0..rows).for_each(|_| nulls.push(None));
            nulls.finish()
        }
    });
    chunk.batch = Batch::new(rows, values);
    for flaw in &mut chunk.flaws {
        flaw.column = flaw.column.and_then(|own| places.iter().position(|at| *at == Some(own)));
    }
    let types: Vec<_> = columns.iter().map(|column| column.logical.clone()).collect();
    let (batch, flaws) = chunk.cast(&types)?;
    Ok(Chunk { batch, flaws, ..chunk })
}

#[async_trait]
impl Source for Restore {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn allows_position(&self) -> bool {
        false
    }

    fn expected_rows(&self) -> Option<u64> {
        self.runs.iter().map(FileSource::expected_rows).sum()
    }

    async fn declared_types(&mut self) -> Result<Vec<Option<DeclaredType>>> {
        Ok(self.declared.clone())
    }

    async fn read<'a>(
        &'a mut self,
        columns: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let columns: Arc<[Column]> =
            columns.iter().map(|wanted| self.columns[wanted.column].clone()).collect();
        let mut runs = Vec::new();
        for run in &mut self.runs {
            runs.push(read_run(run, columns.clone(), progress).await?);
        }
        Ok(stream::iter(runs).flatten().boxed())
    }
}
