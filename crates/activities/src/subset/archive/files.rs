//! An archive in a folder.
//!
//! ```text
//! _subset.json                                   names the run that counts
//! subset-1799070378-5f0c2a9e7b1d4c36/tables.json   the structures and checksums
//! subset-1799070378-5f0c2a9e7b1d4c36/table-0001.csv.zst
//! ```
//!
//! With a password, the files of a run end in `.age`. The password opens `tables.json`, which has the key to the rest.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use formats::export::{Codec, Encoding, FileKey, PartFormat, StoredPart, seal, unseal, write_file};
use formats::{Checksum, FileSource, Files, Format, Part, ReadOptions, Schema};
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use stores::{ErrorKind, FileStore, FileToken, Progress, Result, Source, Structure, Wanted};
use uuid::Uuid;

use super::index::{self, Entry, damaged};
use super::{ArchivedTable, Reading, Writing};
use crate::Task;

const MARK: &str = "_subset.json";
/// CSV holds every value, and is read from front to back with no copy on disk.
const ENCODING: Encoding =
    Encoding { format: PartFormat::Csv, compression: Codec::Zstd, csv: None };
/// A run that began so long ago and is not published was killed.
const LONGEST_RUN_SECONDS: i64 = 24 * 3600;
/// The error of a failed extract must not wait long for a server that may be its cause.
const AFTER_FAILURE: Duration = Duration::from_secs(10);
const FILES_AT_ONCE: usize = 4;

/// The commit mark. It tells nothing about the tables.
#[derive(Serialize, Deserialize)]
struct Mark {
    run: String,
    encrypted: bool,
    /// Of the run's list of tables as it is stored, which tells damage from a wrong password.
    sha256: String,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<FileKey>,
    /// Sizes and checksums are those before encryption.
    tables: Vec<Entry<StoredPart>>,
}

/// The folder that a user means, with or without its slash, or by its mark.
pub(super) fn folder_of(text: &str) -> Result<FileToken> {
    let token: FileToken = text.parse()?;
    match token.name() {
        _ if token.is_pattern() => Err(ErrorKind::InvalidInput
            .because(format!("Archive: {token} is a pattern, and a folder is needed"))),
        MARK => Ok(token.folder()),
        _ => token.join(""),
    }
}

fn contents_name(encrypted: bool) -> &'static str {
    if encrypted { "tables.json.age" } else { "tables.json" }
}

/// When the run of this name began, or `None` if no run has such a name.
fn started(run: &str) -> Option<i64> {
    let (time, unique) = run.strip_prefix("subset-")?.split_once('-')?;
    let is_unique = unique.len() == 16 && unique.bytes().all(|byte| byte.is_ascii_hexdigit());
    time.parse::<u32>().ok().filter(|_| is_unique).map(i64::from)
}

struct Folder {
    store: Arc<dyn FileStore>,
    token: FileToken,
}

impl Folder {
    fn run(&self, run: &str) -> Result<FileToken> {
        self.token.join(&format!("{run}/"))
    }

    async fn mark(&self) -> Result<Option<Mark>> {
        let Some(json) = self.get(&self.token.join(MARK)?).await? else { return Ok(None) };
        let mark: Mark = index::read(&json, MARK)?;
        match started(&mark.run) {
            Some(_) => Ok(Some(mark)),
            None => Err(damaged(format_args!("{MARK} names a folder that no extract writes"))),
        }
    }

    async fn get(&self, token: &FileToken) -> Result<Option<Vec<u8>>> {
        if self.store.stat(token).await?.is_none() {
            return Ok(None);
        }
        let (mut chunks, mut bytes) = (self.store.read(token).await?, Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > index::MAX_BYTES {
                return Err(damaged(format_args!("{token} is larger than 128 MiB")));
            }
        }
        Ok(Some(bytes))
    }

    async fn put(&self, token: &FileToken, bytes: Vec<u8>) -> Result<()> {
        let mut file = self.store.create(token).await?;
        file.write(bytes.into()).await?;
        file.finish().await
    }

    /// The store through which the tables' files go.
    fn through(&self, key: Option<&FileKey>) -> Arc<dyn FileStore> {
        key.map_or_else(|| self.store.clone(), |key| key.guard(self.store.clone()))
    }

    async fn refuse_namesake(&self) -> Result<()> {
        let file = self.token.root().join(self.token.path().trim_end_matches('/'))?;
        match self.store.stat(&file).await {
            Ok(Some(_)) => Err(ErrorKind::InvalidInput
                .because(format!("{file} is a file, and an archive is a folder"))),
            _ => Ok(()),
        }
    }

    async fn file_names(&self, run: &FileToken) -> Result<HashSet<String>> {
        let files = self.store.list(run).await?.files;
        Ok(files.iter().map(|file| file.token.name().to_owned()).collect())
    }

    /// Deletes the run that was replaced, and those that were killed. A recent one may still be at work.
    async fn sweep(&self, replaced: Option<&str>) -> Result<()> {
        let folders = self.store.list(&self.token).await?.folders;
        let current = self.mark().await?.map(|mark| mark.run);
        let long_ago = Timestamp::now().as_second() - LONGEST_RUN_SECONDS;
        for folder in folders.iter().filter(|folder| Some(folder.name()) != current.as_deref()) {
            let name = folder.name();
            if Some(name) == replaced || started(name).is_some_and(|time| time < long_ago) {
                self.remove(folder).await?;
            }
        }
        Ok(())
    }

    /// Leaves what others have put into a run's folder.
    async fn remove(&self, run: &FileToken) -> Result<()> {
        let is_ours = |name: &str| {
            let name = name.strip_suffix(".age").unwrap_or(name);
            let number = name.strip_prefix("table-").and_then(|name| name.strip_suffix(".csv.zst"));
            name == contents_name(false) || number.is_some_and(|text| text.parse::<u32>().is_ok())
        };
        let listing = self.store.list(run).await?;
        let (ours, others): (Vec<_>, Vec<_>) =
            listing.files.iter().partition(|file| is_ours(file.token.name()));
        if others.is_empty() && listing.folders.is_empty() {
            return self.store.delete_folder(run).await;
        }
        for file in ours {
            self.store.delete(&file.token).await?;
        }
        Ok(())
    }
}

struct Writer {
    folder: Folder,
    run: FileToken,
    secrets: Option<(SecretString, FileKey)>,
    parts: BTreeMap<usize, StoredPart>,
    progress: Arc<Progress>,
    may_be_published: bool,
}

pub(super) async fn create(
    task: &Task,
    token: FileToken,
    password: Option<SecretString>,
) -> Result<Box<dyn Writing>> {
    let folder = Folder { store: task.stores.files(&token)?, token };
    folder.refuse_namesake().await?;
    folder.mark().await.map_err(|error| match error.kind() {
        ErrorKind::BadData => error.and(format_args!("Delete {MARK}, or take another folder")),
        _ => error,
    })?;
    let unique = hex::encode(&Uuid::new_v4().as_bytes()[8..]);
    Ok(Box::new(Writer {
        run: folder.run(&format!("subset-{}-{unique}", Timestamp::now().as_second()))?,
        folder,
        secrets: password.map(|password| (password, FileKey::generate())),
        parts: BTreeMap::new(),
        progress: task.progress.clone(),
        may_be_published: false,
    }))
}

#[async_trait]
impl Writing for Writer {
    async fn add(&mut self, index: usize, table: &Structure, rows: &mut dyn Source) -> Result<u64> {
        let key = self.secrets.as_ref().map(|(_, key)| key);
        let ending = if key.is_some() { ".age" } else { "" };
        let token = self.run.join(&format!("table-{:04}.csv.zst{ending}", index + 1))?;
        let (store, columns) = (self.folder.through(key), table.table().columns);
        let chunks = rows.read(&Wanted::all(&columns), &self.progress).await?;
        let part = write_file(&*store, &token, columns, ENCODING, chunks).await?.finish().await?;
        let rows = part.rows;
        self.parts.insert(index, part);
        Ok(rows)
    }

    async fn finish(&mut self, task: &Task, tables: &[Structure]) -> Result<Vec<String>> {
        let entry = |(table, part): (&Structure, &StoredPart)| Entry {
            structure: table.clone(),
            rows: part.rows,
            stored: part.clone(),
        };
        let (password, key) = self.secrets.clone().unzip();
        let tables = tables.iter().zip(self.parts.values()).map(entry).collect();
        let mut bytes = index::write(&Contents { key, tables })?.into_bytes();
        let encrypted = password.is_some();
        if let Some(password) = password {
            bytes = seal(bytes, password).await?;
        }
        let sha256 = hex::encode(Sha256::digest(&bytes));
        self.folder.put(&self.run.join(contents_name(encrypted))?, bytes).await?;

        let present = self.folder.file_names(&self.run).await?;
        if let Some(part) = self.parts.values().find(|part| !present.contains(&part.path)) {
            return Err(ErrorKind::FileFailed
                .because(format!("{}{} was deleted while this extract ran", self.run, part.path)));
        }
        let mark = index::write(&Mark { run: self.run.name().to_owned(), encrypted, sha256 })?;
        let replaced = self.folder.mark().await?.map(|mark| mark.run);
        task.supervisor.check().await?;
        self.may_be_published = true;
        self.folder.put(&self.folder.token.join(MARK)?, mark.into()).await?;
        let failure = self.folder.sweep(replaced.as_deref()).await.err();
        let note =
            |error| format!("Files of an earlier archive are left for a later extract: {error}.");
        Ok(failure.map(note).into_iter().collect())
    }

    async fn discard(&mut self) {
        if !self.may_be_published {
            let _ = tokio::time::timeout(AFTER_FAILURE, self.folder.remove(&self.run)).await;
        }
    }
}

struct Reader {
    store: Arc<dyn FileStore>,
    run: FileToken,
    parts: Vec<StoredPart>,
}

pub(super) async fn open(
    task: &Task,
    token: FileToken,
    password: Option<SecretString>,
) -> Result<(Vec<ArchivedTable>, Box<dyn Reading>)> {
    let folder = Folder { store: task.stores.files(&token)?, token };
    folder.refuse_namesake().await?;
    let Some(mark) = folder.mark().await? else {
        return Err(ErrorKind::FileFailed
            .because(format!("there is no {MARK}, so no extract has finished there")));
    };
    let (run, name) = (folder.run(&mark.run)?, contents_name(mark.encrypted));
    let token = run.join(name)?;
    let bytes = folder.get(&token).await?.ok_or_else(|| missing(&token))?;
    if hex::encode(Sha256::digest(&bytes)) != mark.sha256 {
        return Err(changed(&token));
    }
    let invalid = |cause| Err(ErrorKind::InvalidInput.because(cause));
    let json = match (mark.encrypted, password) {
        (false, None) => bytes,
        (true, Some(password)) => unseal(bytes, password).await?,
        (true, None) => return invalid("it is encrypted: give its Password"),
        (false, Some(_)) => {
            return invalid(
                "it is not encrypted, so it is not the one that the Password is for. \
                 If it is the right one, leave Password out",
            );
        }
    };
    let Contents { key, tables } = index::read(&json, name)?;
    let (tables, parts) = index::split(tables)?;
    let reader = Reader { store: folder.through(key.as_ref()), run, parts };
    let present = folder.file_names(&reader.run).await?;
    let checks: Vec<_> = reader.parts.iter().map(|part| reader.verify(part, &present)).collect();
    stream::iter(checks).buffered(FILES_AT_ONCE).try_collect::<()>().await?;
    Ok((tables, Box::new(reader)))
}

fn missing(token: &FileToken) -> stores::Error {
    damaged(format_args!("{token} is missing"))
}

fn changed(token: &FileToken) -> stores::Error {
    damaged(format_args!("{token} was cut, changed or swapped: it does not match its checksum"))
}

impl Reader {
    async fn verify(&self, part: &StoredPart, present: &HashSet<String>) -> Result<()> {
        let token = self.run.join(&part.path)?;
        if !present.contains(&part.path) {
            return Err(missing(&token));
        }
        let (mut chunks, mut hash) = (self.store.read(&token).await?, Sha256::new());
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(chunk) => hash.update(&chunk),
                Err(error) if error.kind() == ErrorKind::BadData => return Err(changed(&token)),
                Err(error) => return Err(error),
            }
        }
        match hex::encode(hash.finalize()) == part.sha256 {
            true => Ok(()),
            false => Err(changed(&token)),
        }
    }
}

#[async_trait]
impl Reading for Reader {
    async fn source(&self, index: usize, table: &ArchivedTable) -> Result<Box<dyn Source>> {
        let (ArchivedTable { structure, rows }, stored) = (table, &self.parts[index]);
        let checksum = Some(Checksum { rows: *rows, sha256: stored.sha256.clone() });
        let declared = structure.columns.iter().map(|column| Some(structure.declared_type(column)));
        let files = Files {
            store: self.store.clone(),
            parts: vec![Part { token: self.run.join(&stored.path)?, checksum }],
            schema: Some(Schema { columns: table.columns(), declared: declared.collect() }),
        };
        let options =
            ReadOptions { format: Some(Format::Csv), headers: Some(true), ..Default::default() };
        Ok(Box::new(FileSource::open(files, options).await?))
    }
}
