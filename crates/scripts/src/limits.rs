//! What one document may cost.

use std::time::Duration;

/// The most levels of objects and arrays in a document, or in a value for a column.
pub(crate) const NESTING: usize = 256;
/// The stack that scripts may use. A thread of Rust's default 2 MiB has room for it.
pub(crate) const STACK_BYTES: usize = 1 << 20;
/// The longest script.
pub(crate) const SCRIPT_BYTES: usize = 1 << 20;
/// The most levels of a script's syntax tree.
pub(crate) const SCRIPT_NESTING: usize = 1000;
/// The most different column names that one engine numbers.
pub(crate) const COLUMN_NAMES: usize = 65_536;
/// The longest name of a column.
pub(crate) const COLUMN_NAME_BYTES: usize = 1024;
/// The most text of `output()` that is kept for one document.
pub(crate) const OUTPUT_BYTES: usize = 64 << 10;

/// What one run of one script on one document may cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Its time, without the waits for the host.
    pub time: Duration,
    /// The JavaScript heap, which holds the document too.
    pub memory_bytes: usize,
    /// Its rows, in all tables.
    pub rows: usize,
    /// The size of its rows, with their attachments.
    pub row_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory_bytes: 256 << 20,
            rows: 1_000_000,
            row_bytes: 256 << 20,
        }
    }
}
