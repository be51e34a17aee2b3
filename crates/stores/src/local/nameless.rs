//! Files without a name, which the system deletes when their process dies.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use nix::fcntl::{AT_FDCWD, AtFlags};

/// `None` where the file system has no such files, as on NFS, or where it could not be given a name later.
#[cfg(target_os = "linux")]
pub(super) fn create(folder: &Dir) -> Option<File> {
    use nix::fcntl::{OFlag, openat};
    use nix::sys::stat::Mode;

    let flags = OFlag::O_TMPFILE | OFlag::O_WRONLY | OFlag::O_CLOEXEC;
    let file = File::from(openat(folder, ".", flags, Mode::from_bits_truncate(0o666)).ok()?);
    handle(&file).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn create(_folder: &Dir) -> Option<File> {
    None
}

/// The name must be free.
pub(super) fn name(file: &File, folder: &Dir, name: &Path) -> io::Result<()> {
    Ok(nix::unistd::linkat(AT_FDCWD, &handle(file), folder, name, AtFlags::AT_SYMLINK_FOLLOW)?)
}

fn handle(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
