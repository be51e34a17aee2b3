//! The trait of stores that hold files.

use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use tokio::io::AsyncWriteExt;

use crate::{Error, ErrorKind, FileToken, Result};

const DRAFT_PREFIX: &str = ".transload-";
const DRAFT_SUFFIX: &str = ".part";
const READY: &str = "ready-";

/// A file's content, in chunks of bounded size. It ends without an error only after the last byte.
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// A store of files. No token reaches anything outside the store's base path, unless a server follows a link.
///
/// Errors are `FileFailed` and name the token. No call waits for ever on a server that has gone silent.
#[async_trait]
pub trait FileStore: Send + Sync {
    /// Streams a file. A missing one is an error.
    async fn read(&self, token: &FileToken) -> Result<ByteStream>;

    /// The file on this machine, for formats that are not read from front to back.
    async fn read_seekable(&self, token: &FileToken) -> Result<File> {
        let failed = |error| spool_error(&error).at(token);
        let mut chunks = self.read(token).await?;
        let mut copy = tokio::fs::File::from_std(tempfile::tempfile().map_err(failed)?);
        while let Some(chunk) = chunks.try_next().await? {
            copy.write_all(&chunk).await.map_err(failed)?;
        }
        copy.flush().await.map_err(failed)?;
        let mut copy = copy.into_std().await;
        copy.rewind().map_err(failed)?;
        Ok(copy)
    }

    /// The file of this name, or `None` if there is none or it is a folder. Any doubt is an error.
    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>>;

    /// All that lies directly in a folder, in any order and without drafts. A missing folder is empty.
    async fn list(&self, folder: &FileToken) -> Result<Listing>;

    /// Starts a file, and the folders above it.
    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>>;

    /// Deletes a file, if it is there.
    async fn delete(&self, token: &FileToken) -> Result<()>;

    /// Deletes a folder, if it is there, with all below it and what killed writers left. It follows no link.
    async fn delete_folder(&self, folder: &FileToken) -> Result<()>;

    /// The files below a folder that were begun and never finished, if they can outlast all that a listing shows.
    async fn uploads(&self, _folder: &FileToken) -> Result<Vec<FileToken>> {
        Ok(Vec::new())
    }

    /// Succeeds when the store can be used now.
    async fn check(&self) -> Result<()>;

    /// Waits, for a bounded time, until what dropped writers left on the server is removed.
    async fn close(&self) {}

    /// Whether a file can show under its name while someone else is still writing it.
    fn shows_unfinished_files(&self) -> bool {
        true
    }

    /// One of these files that a program is seen to hold open for writing.
    async fn held_open(&self, _files: Vec<FileToken>) -> Result<Option<FileToken>> {
        Ok(None)
    }

    /// The path in this store of a path on this machine, if the store holds it.
    fn path_of(&self, _on_disk: &Path) -> Option<String> {
        None
    }
}

/// A file that appears whole when it is finished, in place of any earlier one. Dropped, it leaves nothing.
#[async_trait]
pub trait FileWriter: Send {
    /// Appends bytes.
    async fn write(&mut self, bytes: Bytes) -> Result<()>;

    /// Makes the file visible and durable.
    async fn finish(self: Box<Self>) -> Result<()>;
}

/// A file that exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEntry {
    /// Its name.
    pub token: FileToken,
    /// Its size, where the store tells it.
    pub bytes: Option<u64>,
    /// When it last changed, where the store tells it.
    pub modified: Option<SystemTime>,
}

/// The content of a folder.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Its files, and links to files.
    pub files: Vec<FileEntry>,
    /// Its folders, without links to folders.
    pub folders: Vec<FileToken>,
}

/// A new name for a file that is renamed once it is whole.
pub fn draft_name() -> String {
    format!("{DRAFT_PREFIX}{}{DRAFT_SUFFIX}", uuid::Uuid::new_v4().simple())
}

/// The name of a draft that is whole, and waits to take the place of the file `name`.
pub fn ready_name(name: &str) -> String {
    format!("{DRAFT_PREFIX}{READY}{name}{DRAFT_SUFFIX}")
}

/// The name that [`ready_name`] was given, if it gave this one.
pub fn awaited_name(ready: &str) -> Option<&str> {
    ready.strip_prefix(DRAFT_PREFIX)?.strip_prefix(READY)?.strip_suffix(DRAFT_SUFFIX)
}

/// Whether [`draft_name`] or [`ready_name`] gave this name.
pub fn is_draft(name: &str) -> bool {
    name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX)
}

/// The error for a temporary file that cannot be written.
pub fn spool_error(error: &io::Error) -> Error {
    let folder = std::env::temp_dir();
    ErrorKind::FileFailed
        .because(format!("a temporary copy cannot be kept in {}: {error}", folder.display()))
        .and("Point TMPDIR to a folder with room for it")
}
