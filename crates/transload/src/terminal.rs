//! Writing to stdout and stderr, around the progress bars and past a closed pipe.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::MultiProgress;
use serde_json::Value;

use crate::exit::Failed;

/// The bars at the bottom of stderr. They are hidden unless it is a terminal.
pub(crate) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Stderr, with the bars lifted for each write.
pub(crate) struct Stderr;

impl Write for Stderr {
    /// Never fails: there is nowhere left to say so, and the work matters more.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = BARS.suspend(|| io::stderr().write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes a line to stderr.
pub(crate) fn note(line: impl Display) {
    let _ = Stderr.write_all(format!("{line}\n").as_bytes());
}

/// Writes a result to stdout. A reader that has seen enough, as `head` does, is no failure.
pub(crate) fn print(text: impl Display) -> Result<(), Failed> {
    match io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failed::unhandled(format!("the work is done, but stdout failed: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &Value) -> Result<(), Failed> {
    print(format_args!("{value:#}"))
}

/// Lines with their cells in columns.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
