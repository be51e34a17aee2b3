//! Deleting runs that were replaced, failed or killed.
//!
//! Nothing tells a killed run from a slow one, so a sweep makes sure that the run cannot publish. It deletes `STARTED`
//! and then looks for `PUBLISHING`, while a run writes `PUBLISHING` and then looks for `STARTED`. At least one of them
//! sees what the other did.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, SystemTime};

use stores::{FileToken, Listing, Result};

use super::folder::{AFTER_FAILURE, PUBLISHING, PURGED, PURGING, STARTED};
use super::{Content, ExportFolder, Run, manifest};

/// A run that has been starting or publishing for so long was killed at it.
const LONGEST_STEP: Duration = Duration::from_secs(24 * 3600);

/// The files in a run's folder.
#[derive(Default)]
struct Inventory {
    parts: Vec<FileToken>,
    has_marks: bool,
    has_strays: bool,
}

impl ExportFolder {
    /// Deletes the runs that were there `before` and count no more. One that began later is left to go on.
    /// Gives a note for each that could not be deleted.
    pub async fn sweep(&self, before: &Content) -> Vec<String> {
        let published: BTreeSet<_> = before.listed.iter().map(|run| &run.name).collect();
        let mut names: BTreeSet<_> = before.folders.iter().chain(published.clone()).collect();
        for run in before.kept() {
            names.remove(&run.name);
        }
        let mut notes = Vec::new();
        for name in names {
            if let Err(error) = self.remove(name, published.contains(name)).await {
                notes.push(format!("The old run {name} is left for the next export: {error}."));
            }
        }
        // The right to list uploads is one that many keys lack.
        if let Err(error) = self.abort_strays(before).await {
            tracing::debug!("{error}");
        }
        notes
    }

    /// Aborts the uploads of runs that have no file left, as when their removal broke off. No listing names those.
    async fn abort_strays(&self, before: &Content) -> Result<()> {
        let uploads = self.store.uploads(&self.token).await?;
        let names: BTreeSet<_> = (uploads.iter())
            .filter_map(|upload| {
                upload
                    .path()
                    .strip_prefix(self.token.path())?
                    .split('/')
                    .find(|name| !name.is_empty())
            })
            .filter(|name| manifest::started(name).is_some() && !before.folders.contains(*name))
            .collect();
        for name in names {
            // A run that is at work has written `STARTED` before its first upload.
            let folder = self.mark(name, "")?;
            let Listing { files, folders } = self.store.list(&folder).await?;
            if files.is_empty() && folders.is_empty() {
                self.store.delete_folder(&folder).await?;
            }
        }
        Ok(())
    }

    /// Deletes a run that failed, unless it may have been published. What stays is swept later.
    pub async fn discard(&self, run: &Run) {
        let _ = tokio::time::timeout(AFTER_FAILURE, self.remove(&run.name, false)).await;
    }

    /// The order of these steps is what makes it safe.
    async fn remove(&self, name: &str, has_published: bool) -> Result<()> {
        let folder = self.mark(name, "")?;
        let Inventory { parts, has_marks, has_strays } = self.inventory(&folder).await?;
        // A run whose folder is still empty would write `STARTED` after it was taken away.
        let may_be_starting = parts.is_empty() && !has_marks && !has_published;
        if may_be_starting && is_recent(manifest::started(name)) {
            return Ok(());
        }
        self.store.delete(&self.mark(name, STARTED)?).await?;
        let publishing = self.mark(name, PUBLISHING)?;
        if !has_published
            && self.store.stat(&publishing).await?.is_some_and(|mark| is_recent(mark.modified))
        {
            return Ok(());
        }
        for record in [PURGING, PURGED] {
            if self.store.stat(&self.mark(name, record)?).await?.is_some() {
                return Ok(());
            }
        }
        if self.listed().await?.iter().any(|run| run.name == name) {
            return Ok(());
        }
        if !has_strays {
            return self.store.delete_folder(&folder).await;
        }
        for file in parts.iter().chain([&publishing]) {
            self.store.delete(file).await?;
        }
        Ok(())
    }

    /// Deletes the parts of a purged run that were written anew, and the marks that a crash left.
    pub(super) async fn tidy(&self, run: &Run) -> Result<()> {
        let used: HashSet<_> =
            run.parts.iter().filter_map(|part| part.path.rsplit('/').next()).collect();
        let mut unused = self.inventory(&self.mark(&run.name, "")?).await?.parts;
        unused.retain(|part| !used.contains(part.name()));
        for file in unused
            .into_iter()
            .chain([self.mark(&run.name, STARTED)?, self.mark(&run.name, PUBLISHING)?])
        {
            self.store.delete(&file).await?;
        }
        Ok(())
    }

    async fn inventory(&self, run: &FileToken) -> Result<Inventory> {
        let (mut inventory, mut open) = (Inventory::default(), vec![run.clone()]);
        while let Some(folder) = open.pop() {
            let listing = self.store.list(&folder).await?;
            for file in listing.files {
                match file.token.name() {
                    name if is_part(name) => inventory.parts.push(file.token),
                    STARTED | PUBLISHING => inventory.has_marks = true,
                    _ => inventory.has_strays = true,
                }
            }
            for below in listing.folders {
                match below.name().contains('=') {
                    true => open.push(below),
                    false => inventory.has_strays = true,
                }
            }
        }
        Ok(inventory)
    }
}

/// Any doubt says yes.
fn is_recent(time: Option<SystemTime>) -> bool {
    time.and_then(|time| time.elapsed().ok()).is_none_or(|age| age < LONGEST_STEP)
}

/// Whether it is `part-000001.csv`, or `part-000001-<16 hex digits>.csv` for one that was written anew.
pub(super) fn is_part(name: &str) -> bool {
    let Some((stem, extension)) = name.strip_prefix("part-").and_then(|name| name.split_once('.'))
    else {
        return false;
    };
    let digits =
        |text: &str, count| text.len() == count && text.bytes().all(|b| b.is_ascii_hexdigit());
    let format = extension.trim_end_matches(".gz").trim_end_matches(".zst");
    ["csv", "jsonl", "parquet", "xlsx"].contains(&format)
        && match stem.split_once('-') {
            Some((number, unique)) => digits(number, 6) && digits(unique, 16),
            None => digits(stem, 6),
        }
}
