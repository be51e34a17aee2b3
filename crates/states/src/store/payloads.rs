//! The large texts of an execution, read only as far as they are wanted.

use serde::Deserialize;

use super::{ExecutionId, Result, Transaction, database::Row};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Part {
    Input,
    Output,
    Error,
    Cause,
}

/// The start of a text.
pub(crate) struct Excerpt {
    pub(crate) text: String,
    /// The size of all of it.
    pub(crate) bytes: u64,
}

impl Transaction<'_> {
    pub(crate) fn excerpt(
        &self,
        id: ExecutionId,
        part: Part,
        characters: u32,
    ) -> Result<Option<Excerpt>> {
        let (column, source) = match part {
            Part::Input => ("input", "executions WHERE id"),
            Part::Output => ("output", "endings WHERE execution"),
            Part::Error => ("error", "endings WHERE execution"),
            Part::Cause => ("cause", "endings WHERE execution"),
        };
        let sql = format!(
            "SELECT substr({column}, 1, ?2), octet_length({column})
             FROM {source} = ?1 AND {column} IS NOT NULL"
        );
        self.optional(&sql, &[&id, &characters], |row| {
            Ok(Excerpt { text: row.take()?, bytes: row.take()? })
        })
    }

    /// An event's details as they are stored, for the caller to parse away from the engine's thread.
    pub(crate) fn event_details(&self, id: ExecutionId, event: u64) -> Result<Option<String>> {
        self.write_pending()?;
        let sql = "SELECT details FROM history WHERE execution = ?1 AND id = ?2";
        self.optional(sql, &[&id, &event], Row::take)
    }
}
