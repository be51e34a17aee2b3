//! Files of the data folder that only their owner may read.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use serde::Serialize;

use crate::Error;

/// The bytes of the file, if it exists.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::new(path.display(), format!("cannot be read: {error}"))),
    }
}

/// The bytes of the file, which gets `content` if it is missing. Processes that start at once all get the same.
pub(crate) fn read_or_create(path: &Path, content: &impl Serialize) -> Result<Vec<u8>, Error> {
    if let Some(bytes) = read(path)? {
        return Ok(bytes);
    }
    let written = match write_new(path, content) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => std::fs::read(path),
    };
    written.map_err(|error| {
        let advice = "set TRANSLOAD_DATA_DIR to a folder that this user owns";
        Error::new(path.display(), format!("cannot be written: {error}; {advice}"))
    })
}

/// Makes the whole file appear at once and for good, unless it exists.
fn write_new(path: &Path, content: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;

    // A temporary file is readable by its owner only.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", serde_json::to_string_pretty(content)?)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(())
}
