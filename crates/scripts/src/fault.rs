//! Why a script was refused, or gave no rows for a document.

use std::fmt;

/// What went wrong, which decides whether other documents can go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// The script can run for no document.
    Invalid,
    /// The document is no JSON object, or is too large or too deep.
    Document,
    /// The script threw, or made a value that no column can take.
    Thrown,
    /// The script passed one of the [`Limits`](crate::Limits).
    Limit,
    /// The [`Host`](crate::Host) failed, through no fault of the document.
    Host,
    /// The cancel flag was set.
    Cancelled,
}

/// A failure with its place in the script. It names neither the script nor the document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The script's line, counted from 1, if one is to blame.
    pub line: Option<u32>,
    /// The cause, without the line.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, line: None, message: message.into() }
    }

    pub(crate) fn invalid(line: u32, message: impl Into<String>) -> Self {
        Self { kind: FaultKind::Invalid, line: Some(line), message: message.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(formatter, "line {line}: ")?;
        }
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}
