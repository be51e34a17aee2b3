//! Exports: rows as parts in a folder, with a manifest that tells which parts count.
//!
//! ```text
//! _manifest.json
//! run-20270104T104941Z-5f0c2a9e7b1d4c36/country=BE/part-000001.csv.gz
//! ```

mod encoding;
mod encryption;
mod folder;
mod manifest;
mod matched;
mod partitions;
mod restore;
mod rewrite;
mod rolling;
mod sweep;
mod writing;

pub use encoding::{Codec, CsvDialect, Encoding, PartFormat};
pub use encryption::{FileKey, seal, unseal};
pub use folder::{Content, ExportFolder};
pub use manifest::{Purge, Run, RunColumn, State, StoredPart};
pub use matched::published;
pub use restore::{Restore, Unended};
pub use writing::{Size, Split, Unfinished, write_file, write_lone_file};
