//! Where a subset is kept between its extract and its injects: in files, or in a database schema.
//!
//! Either kind has an index with the tables' structure. It is written last, and what it does not name does not count.

mod files;
mod index;
mod schema;

use std::fmt;

use async_trait::async_trait;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use stores::{Column, Error, ErrorKind, FileToken, Result, Source, Structure};

use super::secret::Secret;
use crate::Task;

/// Where the archive is: `FileToken`, or else `ConnectionName` with `SchemaName`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", default, deny_unknown_fields)]
pub(crate) struct Archive {
    /// The archive's folder in a file store.
    file_token: Option<String>,
    /// Encrypts the files, with the names and the structure of the tables.
    password: Option<Secret>,
    /// A file that holds the password, which keeps it out of the execution's history.
    password_file_token: Option<String>,
    /// The database store that holds the archive.
    connection_name: Option<String>,
    /// The archive's schema in that store.
    schema_name: Option<String>,
}

enum Place<'a> {
    Files(FileToken),
    Schema(&'a str, Option<&'a str>),
}

impl Archive {
    /// Refuses input that names no usable store. It does no I/O.
    pub(crate) fn check(&self, task: &Task) -> Result<()> {
        match self.place()? {
            Place::Files(folder) => task.stores.files(&folder).map(drop),
            Place::Schema(store, _) => task.stores.database(store).map(drop),
        }
    }

    fn place(&self) -> Result<Place<'_>> {
        let invalid = |cause: &str| Err(ErrorKind::InvalidInput.because(cause).at("Archive"));
        let has_password = self.password.is_some() || self.password_file_token.is_some();
        match (&self.file_token, &self.connection_name) {
            (Some(_), Some(_)) => invalid("give FileToken or ConnectionName, not both"),
            (None, None) => invalid("give FileToken, or ConnectionName with SchemaName"),
            (Some(_), None) if self.schema_name.is_some() => {
                invalid("SchemaName goes with ConnectionName, not with FileToken")
            }
            (Some(token), None) => Ok(Place::Files(files::folder_of(token)?)),
            (None, Some(_)) if has_password => {
                invalid("Password encrypts only files, and cannot protect a schema")
            }
            (None, Some(store)) => Ok(Place::Schema(store, self.schema_name.as_deref())),
        }
    }

    async fn password(&self, task: &Task) -> Result<Option<SecretString>> {
        let given =
            Secret::given(&task.stores, "Password", &self.password, &self.password_file_token);
        given.await.map_err(|error| error.at("Archive"))
    }

    fn blame(&self, error: Error) -> Error {
        error.at(format_args!("the archive {self}"))
    }
}

impl fmt::Display for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Ok(Place::Files(folder)) => write!(f, "{folder}"),
            Ok(Place::Schema(store, Some(schema))) => write!(f, "{schema} of {store}"),
            Ok(Place::Schema(store, None)) => f.write_str(store),
            Err(_) => f.write_str("(none)"),
        }
    }
}

/// A table of an archive.
#[derive(Clone, Debug)]
pub(crate) struct ArchivedTable {
    /// Its keys name columns that exist, and may name a parent that the archive lacks.
    /// Its SQL is whatever the archive's author wrote.
    pub(crate) structure: Structure,
    pub(crate) rows: u64,
}

/// What a structure's `left_out` says of a key that may not hold for all of its rows. Archives store these words.
pub(crate) fn partial_key(name: &str) -> String {
    format!("foreign key {name} of one of its partitions")
}

impl ArchivedTable {
    fn columns(&self) -> Vec<Column> {
        let columns = self.structure.columns.iter();
        columns.map(|column| Column::new(&column.name, column.logical.clone())).collect()
    }
}

/// The writing of one kind of archive.
#[async_trait]
trait Writing: Send {
    async fn add(&mut self, index: usize, table: &Structure, rows: &mut dyn Source) -> Result<u64>;

    /// Every table has been added. Gives notes for the user.
    async fn finish(&mut self, task: &Task, tables: &[Structure]) -> Result<Vec<String>>;

    /// Removes what was written, unless it may have been published.
    async fn discard(&mut self);
}

/// The reading of one kind of archive.
#[async_trait]
trait Reading: Send + Sync {
    async fn source(&self, index: usize, table: &ArchivedTable) -> Result<Box<dyn Source>>;
}

/// An archive that nobody sees before `finish`. If it fails or is dropped, an earlier one stays whole.
pub(crate) struct ArchiveWriter {
    task: Task,
    archive: Archive,
    tables: Vec<Structure>,
    added: Vec<bool>,
    writing: Box<dyn Writing>,
}

impl ArchiveWriter {
    /// Refuses a place that holds something else. One in a schema holds a connection from here on.
    pub(crate) async fn create(
        task: &Task,
        archive: &Archive,
        tables: &[Structure],
    ) -> Result<Self> {
        let writing = match archive.place()? {
            Place::Files(folder) => {
                files::create(task, folder, archive.password(task).await?).await
            }
            Place::Schema(store, name) => schema::create(task, store, name, tables).await,
        };
        Ok(Self {
            writing: writing.map_err(|error| archive.blame(error))?,
            task: task.clone(),
            archive: archive.clone(),
            tables: tables.to_vec(),
            added: vec![false; tables.len()],
        })
    }

    /// Stores a table's rows, and gives their number. Each table is added once, in any order, also if it is empty.
    ///
    /// The source has all columns of the structure, in order, generated ones too. It raises the task's progress.
    pub(crate) async fn add(&mut self, index: usize, source: &mut dyn Source) -> Result<u64> {
        let table = &self.tables[index];
        let names = source.columns().iter().map(|column| &column.name);
        let fits = names.eq(table.columns.iter().map(|column| &column.name));
        let added = match fits && !self.added[index] {
            true => self.writing.add(index, table, source).await,
            false => {
                Err(ErrorKind::Unhandled.because("its rows came twice, or with other columns"))
            }
        };
        match added {
            Ok(_) => self.added[index] = true,
            Err(_) => self.writing.discard().await,
        }
        added.map_err(|error| error.at(format_args!("archiving {}", table.name)))
    }

    /// Checks that the task is still ours, and puts the archive in the place of an earlier one. Gives notes for the
    /// user. The source's snapshot should have been dropped, since the archive may lie in the same database.
    pub(crate) async fn finish(mut self) -> Result<Vec<String>> {
        let finished = match self.added.iter().position(|added| !added) {
            None => self.writing.finish(&self.task, &self.tables).await,
            Some(index) => Err(ErrorKind::Unhandled
                .because(format!("the rows of {} never came", self.tables[index].name))),
        };
        if finished.is_err() {
            self.writing.discard().await;
        }
        finished.map_err(|error| self.archive.blame(error))
    }

    /// Removes what was written, after a failure elsewhere. What a dropped writer leaves, a later one removes.
    pub(crate) async fn discard(mut self) {
        self.writing.discard().await;
    }
}

/// An archive that was found whole. One in a schema holds a snapshot, so open it before the target's transaction.
pub(crate) struct ArchiveReader {
    archive: Archive,
    tables: Vec<ArchivedTable>,
    reading: Box<dyn Reading>,
}

impl ArchiveReader {
    /// Reads all of it once, so that damage shows before anything is changed.
    pub(crate) async fn open(task: &Task, archive: &Archive) -> Result<Self> {
        let opened = match archive.place()? {
            Place::Files(folder) => files::open(task, folder, archive.password(task).await?).await,
            Place::Schema(store, name) => schema::open(task, store, name).await,
        };
        let (tables, reading) = opened.map_err(|error| archive.blame(error))?;
        Ok(Self { archive: archive.clone(), tables, reading })
    }

    pub(crate) fn tables(&self) -> &[ArchivedTable] {
        &self.tables
    }

    /// A table's rows, with all columns of its structure in their logical types.
    /// It can be asked for again. Its stream fails if the archive has changed since it was opened.
    pub(crate) async fn source(&self, index: usize) -> Result<Box<dyn Source>> {
        let source = self.reading.source(index, &self.tables[index]).await;
        source.map_err(|error| self.archive.blame(error))
    }
}
