//! Waiting until files have come to rest, since deleting one whose upload is only paused would lose the rest of it.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use stores::{ErrorKind, Result};

use super::{Original, Place};

const QUIET_SECONDS: u32 = 30;

/// The files that this process has written lately, the oldest first. They appeared whole, so nobody need wait for them.
static OWN_FILES: Mutex<VecDeque<(Instant, OwnFile)>> = Mutex::new(VecDeque::new());

/// A place's key, and a size.
type OwnFile = ((String, String), Option<u64>);

fn own_files() -> MutexGuard<'static, VecDeque<(Instant, OwnFile)>> {
    let mut files = OWN_FILES.lock().unwrap_or_else(PoisonError::into_inner);
    let old = files.partition_point(|(time, _)| time.elapsed().as_secs() > QUIET_SECONDS.into());
    files.drain(..old);
    files
}

/// Notes that a file of this size is our own work.
pub(crate) fn note_own_file(place: &Place, bytes: u64) {
    own_files().push_back((Instant::now(), (place.key(), Some(bytes))));
}

fn of_others<'a>(files: &[&'a Original]) -> Vec<&'a Original> {
    let own_files = own_files();
    let own: HashSet<_> = own_files.iter().map(|(_, file)| file).collect();
    files
        .iter()
        .copied()
        .filter(|file| !own.contains(&(file.place.key(), file.entry.bytes)))
        .collect()
}

/// Waits until these files of one store have had `quiet_seconds` in which to change. Reading them then shows if one has.
pub(crate) async fn await_rest(files: &[&Original], quiet_seconds: Option<u32>) -> Result<()> {
    let files = of_others(files);
    let Some(store) = files.first().map(|file| &file.place.store) else { return Ok(()) };
    if !store.shows_unfinished_files() {
        return Ok(());
    }
    let tokens = files.iter().map(|file| file.place.token.clone()).collect();
    if let Some(token) = store.held_open(tokens).await? {
        return Err(ErrorKind::FileFailed
            .because(format!("{token} is still open for writing, and is left as it is"))
            .and("Run the task again once its writer has closed it"));
    }
    // A time that is unknown or ahead of our clock counts as now.
    let age =
        |time: Option<SystemTime>| time.and_then(|time| time.elapsed().ok()).unwrap_or_default();
    let youngest = files.iter().map(|file| age(file.entry.modified)).min().unwrap_or_default();
    let wait =
        Duration::from_secs(quiet_seconds.unwrap_or(QUIET_SECONDS).into()).saturating_sub(youngest);
    if !wait.is_zero() {
        tracing::warn!(
            "waiting {wait:.0?}, as a file is new and its upload may go on. QuietSeconds sets that time"
        );
        tokio::time::sleep(wait).await;
    }
    Ok(())
}
