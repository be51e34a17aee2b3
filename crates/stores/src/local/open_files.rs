//! The files that programs of this machine are writing.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

/// Their real paths, as far as Linux shows them to this user. Elsewhere there are none.
pub(super) fn open_for_writing() -> HashSet<PathBuf> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    entries("/proc".into())
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .flat_map(|process| entries(process.path().join("fd")))
        // The permissions of a descriptor's link are the mode in which the file was opened.
        .filter(|link| link.metadata().is_ok_and(|link| !link.permissions().readonly()))
        .filter_map(|link| fs::read_link(link.path()).ok())
        .collect()
}
