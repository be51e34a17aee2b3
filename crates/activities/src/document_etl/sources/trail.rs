//! What a checkpoint remembers of the files that were read, in a size that does not grow with their number.

use std::hash::Hasher;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use stores::{FileEntry, FileStore, Result};
use twox_hash::XxHash64;

/// Some servers give times in minutes, so a younger file can still change without a new time.
const SETTLING: Duration = Duration::from_secs(120);

/// A file as it was listed.
pub(super) struct Listed {
    pub(super) entry: FileEntry,
    /// Its size and time, if a change of the file will show in them.
    stamp: Option<(u64, Duration)>,
}

impl Listed {
    pub(super) fn new(entry: FileEntry, listed_at: SystemTime) -> Self {
        let is_old = |time: &_| listed_at.duration_since(*time).is_ok_and(|age| age > SETTLING);
        let time = entry.modified.filter(is_old).and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Self { stamp: entry.bytes.zip(time), entry }
    }

    fn by_stamp(&self, seed: u64) -> Option<u64> {
        let (bytes, time) = self.stamp?;
        Some(self.digest(seed, &format!("{bytes} {}", time.as_nanos())))
    }

    fn by_content(&self, seed: u64, content: u64) -> u64 {
        self.digest(seed, &content.to_string())
    }

    fn digest(&self, seed: u64, state: &str) -> u64 {
        XxHash64::oneshot(seed, format!("{state}/{}", self.entry.token.path()).as_bytes())
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Trail {
    /// How many files were read to their end, from the first on.
    pub(super) files: usize,
    /// How many of them are known by size and time. The later ones are known by their content.
    stamped: usize,
    digest: u64,
    /// The stamp of the next file, if some of it was read. It is 0 for a file that has none.
    begun: Option<u64>,
}

impl Trail {
    /// Before the first file. `reading` is all else that decides which documents the files give.
    pub(super) fn new(reading: &str) -> Self {
        Self { digest: XxHash64::oneshot(0, reading.as_bytes()), ..Self::default() }
    }

    pub(super) fn begin(&mut self, file: &Listed) {
        self.begun = Some(file.by_stamp(0).unwrap_or(0));
    }

    /// `content` is the hash of the file's bytes.
    pub(super) fn finish(&mut self, file: &Listed, content: u64) {
        match file.by_stamp(self.digest).filter(|_| self.stamped == self.files) {
            Some(digest) => (self.digest, self.stamped) = (digest, self.stamped + 1),
            None => self.digest = file.by_content(self.digest, content),
        }
        (self.files, self.begun) = (self.files + 1, None);
    }

    /// This new trail, moved past the files of an earlier one, unless any of them has changed.
    pub(super) async fn follow(
        mut self,
        earlier: &Self,
        files: &[Listed],
        store: &dyn FileStore,
    ) -> Result<Option<Self>> {
        let next = files.get(earlier.files).and_then(|file| file.by_stamp(0));
        if files.len() < earlier.files || earlier.begun.is_some_and(|begun| Some(begun) != next) {
            return Ok(None);
        }
        let mut digest = self.digest;
        for (index, file) in files[..earlier.files].iter().enumerate() {
            let mut content = 0;
            if index < earlier.stamped {
                let Some(stamped) = file.by_stamp(digest) else { return Ok(None) };
                digest = stamped;
            } else {
                content = hash_content(store, file).await?;
                digest = file.by_content(digest, content);
            }
            self.finish(file, content);
        }
        Ok((digest == earlier.digest).then_some(Self { begun: earlier.begun, ..self }))
    }
}

async fn hash_content(store: &dyn FileStore, file: &Listed) -> Result<u64> {
    let (mut chunks, mut hash) = (store.read(&file.entry.token).await?, XxHash64::default());
    while let Some(chunk) = chunks.try_next().await? {
        hash.write(&chunk);
    }
    Ok(hash.finish())
}
