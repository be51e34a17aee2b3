//! A step of SQL, which is never run a second time unasked.
//!
//! A script commits by itself, so its record cannot commit with it. It is announced instead: in the journal before it
//! starts, and to the orchestrator just before it commits. One that was announced and did not end is in doubt.

use serde::{Deserialize, Serialize};
use stores::{Error, ErrorKind, Result};

use super::journal::Journal;
use super::output::Output;
use super::plan::{Options, SqlStep, Unfinished};
use crate::bulk_insert::stored;
use crate::{Task, script};

/// What later attempts at the task learn, also while there is no journal yet.
#[derive(Serialize, Deserialize)]
struct Note {
    /// Which plan it is, since the file may change between attempts.
    identity: String,
    /// The last script that came to a commit.
    part: usize,
    has_ended: bool,
}

pub(super) async fn run_once(
    task: &Task,
    options: Options,
    (part, step): (usize, &SqlStep),
    journal: &mut Journal,
    output: &Output,
) -> Result<()> {
    let blame = |error: Error| error.at(format_args!("{} on store '{}'", step.label, step.store));
    let earlier: Option<Note> = task.supervisor.earlier_note().map(stored::read).transpose()?;
    let is_in_doubt = match earlier.filter(|note| note.identity == journal.identity()) {
        Some(note) if part < note.part || (part == note.part && note.has_ended) => {
            return journal.mark_done(part, output).await;
        }
        Some(note) if part == note.part => true,
        _ => journal.was_begun_by_another(part),
    };
    match options.unfinished {
        Unfinished::Fail | Unfinished::Resume if is_in_doubt => {
            journal.mark_begun(Some(part)).await?;
            return Err(blame(in_doubt(journal)));
        }
        Unfinished::SkipTask if is_in_doubt => return journal.mark_done(part, output).await,
        _ => {}
    }

    journal.mark_begun(Some(part)).await?;
    let identity = journal.identity().to_owned();
    let note = |has_ended| stored::write(&Note { identity: identity.clone(), part, has_ended });
    let mut unsent = Some(note(false));
    let ran =
        script::run_announced(task, &step.store, &step.script, options.lock_timeout, &mut unsent);
    if let Err(error) = ran.await {
        if unsent.is_some() && !is_in_doubt {
            // If this fails too, the doubt stays, which is safe.
            drop(journal.mark_begun(None).await);
        }
        return Err(blame(error));
    }
    journal.mark_done(part, output).await?;
    task.supervisor.confirm(Some(note(true))).await
}

fn in_doubt(journal: &Journal) -> Error {
    let cause = "an earlier run ended while this was committing, so it may have taken effect";
    ErrorKind::InvalidInput.because(cause).and(match journal.is_kept() {
        true => "Look whether it did, and run the scenario with Unfinished set to SkipTask or RepeatTask",
        false => "Look whether it did. A new execution runs the scenario from the top",
    })
}
