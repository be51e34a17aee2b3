//! A name in a store, which a file may or may not have.

use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};
use stores::{
    ByteStream, Error, ErrorKind, FileEntry, FileStore, FileToken, FileWriter, Result, Stores,
};

/// A token with its store.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) store: Arc<dyn FileStore>,
    pub(crate) token: FileToken,
}

impl Place {
    pub(crate) fn new(stores: &Stores, token: FileToken) -> Result<Self> {
        Ok(Self { store: stores.files(&token)?, token })
    }

    /// Another name in the same store.
    pub(crate) fn at(&self, token: FileToken) -> Self {
        Self { store: self.store.clone(), token }
    }

    pub(crate) fn join(&self, below: &str) -> Result<Self> {
        Ok(self.at(self.token.join(below)?))
    }

    pub(crate) fn folder(&self) -> Self {
        self.at(self.token.folder())
    }

    /// Equal for tokens that spell the same store and path.
    pub(crate) fn key(&self) -> (String, String) {
        (self.token.store().to_lowercase(), self.token.path().to_owned())
    }

    pub(crate) async fn stat(&self) -> Result<Option<FileEntry>> {
        self.store.stat(&self.token).await
    }

    /// The file that a user means by this token, who may have escaped it as a URL.
    pub(crate) async fn find(&self) -> Result<Option<FileEntry>> {
        match (self.stat().await?, self.token.unescaped_path()) {
            (None, Some(path)) => self.store.stat(&self.token.root().join(&path)?).await,
            (found, _) => Ok(found),
        }
    }

    pub(crate) fn missing(&self) -> Error {
        ErrorKind::FileFailed.because(format!("{self} does not exist"))
    }

    /// Whether files lie below this name, which was given without a closing slash.
    pub(crate) async fn is_filled_folder(&self) -> Result<bool> {
        let listing = self.store.list(&format!("{self}/").parse()?).await?;
        Ok(!listing.files.is_empty() || !listing.folders.is_empty())
    }

    pub(crate) async fn sha256(&self) -> Result<[u8; 32]> {
        let (mut chunks, mut digest) = (self.store.read(&self.token).await?, Sha256::new());
        while let Some(chunk) = chunks.try_next().await? {
            digest.update(&chunk);
        }
        Ok(digest.finalize().into())
    }

    /// Writes all of a stream, and gives its size. The file appears once the writer is finished.
    pub(crate) async fn fill(&self, mut chunks: ByteStream) -> Result<(Box<dyn FileWriter>, u64)> {
        // A stream that is bad from the start must not even leave a new folder.
        let mut next = chunks.try_next().await?;
        let (mut writer, mut bytes) = (self.store.create(&self.token).await?, 0);
        while let Some(chunk) = next {
            bytes += chunk.len() as u64;
            writer.write(chunk).await?;
            next = chunks.try_next().await?;
        }
        super::note_own_file(self, bytes);
        Ok((writer, bytes))
    }

    /// Fails unless the store has this file, with the size that was written to it.
    pub(crate) async fn require_size(&self, written: u64) -> Result<()> {
        let fault = match self.stat().await?.map(|file| file.bytes) {
            None => "is gone".to_owned(),
            Some(Some(bytes)) if bytes != written => format!("has {bytes}"),
            Some(_) => return Ok(()),
        };
        Err(ErrorKind::FileFailed.because(format!(
            "{self} was written with {written} bytes and now {fault}, so its source is kept"
        )))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.token.fmt(f)
    }
}

/// The time as beVault puts it into names that it makes up: tenths of a microsecond since the year 1.
pub(crate) fn dotnet_ticks() -> u128 {
    const UNIX_EPOCH_TICKS: u128 = 621_355_968_000_000_000;
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    UNIX_EPOCH_TICKS + since_epoch.as_nanos() / 100
}
