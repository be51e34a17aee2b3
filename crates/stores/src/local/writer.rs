//! Writing a local file so that it appears whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use cap_std::fs::{Dir, OpenOptions};
use tokio::task::{JoinHandle, spawn_blocking};

use super::nameless;
use crate::{Error, ErrorKind, FileToken, FileWriter, Result, draft_name, off_thread};

/// The disk gets what is written in steps of this size, so that little is left to wait for at the end.
const SAVING_BYTES: usize = 16 * 1024 * 1024;

/// A hidden file beside the real one, renamed at the end and removed if that never comes.
pub(super) struct LocalWriter {
    file: Arc<File>,
    /// Whether the file gets the draft's name only at the end, so that a killed process leaves nothing.
    is_nameless: bool,
    writing: Background,
    saving: Background,
    unsaved_bytes: usize,
    folder: Dir,
    draft: PathBuf,
    name: PathBuf,
    token: FileToken,
}

impl LocalWriter {
    pub(super) fn create(base: &Dir, token: &FileToken) -> io::Result<Self> {
        let path = Path::new(".").join(token.path());
        let (Some(parent), Some(name), false) =
            (path.parent(), path.file_name(), token.path().ends_with('/'))
        else {
            return Err(io::Error::other("it names a folder, not a file"));
        };
        if !base.is_dir(parent) {
            base.create_dir_all(parent)?;
            // A file is only as durable as the entries of the folders above it.
            for above in parent.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
                base.open(above)?.sync_all()?;
            }
        }
        let folder = base.open_dir(parent)?;
        let draft = PathBuf::from(draft_name());
        let (file, is_nameless) = match nameless::create(&folder) {
            Some(file) => (file, true),
            None => {
                let file =
                    folder.open_with(&draft, OpenOptions::new().write(true).create_new(true));
                (file?.into_std(), false)
            }
        };
        Ok(Self {
            file: Arc::new(file),
            is_nameless,
            writing: Background::default(),
            saving: Background::default(),
            unsaved_bytes: 0,
            folder,
            draft,
            name: name.into(),
            token: token.clone(),
        })
    }

    fn put_in_place(&self) -> io::Result<()> {
        if self.is_nameless {
            nameless::name(&self.file, &self.folder, &self.draft)?;
        }
        self.folder.rename(&self.draft, &self.folder, &self.name)?;
        self.folder.open(".")?.sync_all()
    }

    fn failed(&self, error: &io::Error) -> Error {
        write_error(&self.token, error)
    }
}

/// Lets the system use the pages of what is saved again. New ones cost several times the writing, most of all on a
/// virtual machine, and would push a database's own files out of the cache.
fn leave_cache(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ =
        nix::fcntl::posix_fadvise(_file, 0, 0, nix::fcntl::PosixFadviseAdvice::POSIX_FADV_DONTNEED);
}

pub(super) fn write_error(token: &FileToken, error: &io::Error) -> Error {
    ErrorKind::FileFailed.because(format!("{token} cannot be written: {error}"))
}

#[async_trait]
impl FileWriter for LocalWriter {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.writing.wait().await.map_err(|error| self.failed(&error))?;
        if self.unsaved_bytes >= SAVING_BYTES && !self.saving.is_busy() {
            self.saving.wait().await.map_err(|error| self.failed(&error))?;
            let file = self.file.clone();
            self.saving.start(move || file.sync_data().map(|()| leave_cache(&file)));
            self.unsaved_bytes = 0;
        }
        self.unsaved_bytes += bytes.len();
        let file = self.file.clone();
        self.writing.start(move || (&*file).write_all(&bytes));
        Ok(())
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        self.writing.wait().await.map_err(|error| self.failed(&error))?;
        // The system tells of a failure to save only once, and may have told it there.
        self.saving.wait().await.map_err(|error| self.failed(&error))?;
        self.writing.start({
            let file = self.file.clone();
            move || file.sync_all()
        });
        self.writing.wait().await.map_err(|error| self.failed(&error))?;
        off_thread(move || self.put_in_place().map_err(|error| self.failed(&error))).await
    }
}

impl Drop for LocalWriter {
    fn drop(&mut self) {
        let _ = self.folder.remove_file(&self.draft);
    }
}

/// One call at a time on a blocking thread. A failure stays, so that a file with a gap is never finished.
#[derive(Default)]
struct Background {
    call: Option<JoinHandle<io::Result<()>>>,
    failure: Option<Arc<io::Error>>,
}

impl Background {
    fn start(&mut self, call: impl FnOnce() -> io::Result<()> + Send + 'static) {
        self.call = Some(spawn_blocking(call));
    }

    fn is_busy(&self) -> bool {
        self.call.as_ref().is_some_and(|call| !call.is_finished())
    }

    async fn wait(&mut self) -> std::result::Result<(), Arc<io::Error>> {
        if let Some(call) = &mut self.call {
            self.failure = call.await.unwrap_or_else(|error| Err(error.into())).err().map(Arc::new);
            self.call = None;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }
}
