//! `transload completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;
use crate::exit::Failed;
use crate::terminal;

pub(super) fn print(shell: Shell) -> Result<(), Failed> {
    // Given stdout itself, the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "transload", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())
}
