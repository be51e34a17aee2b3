//! The failed attempts of visits.

use asl::{Failure, Millis, VisitKey};

use super::{ExecutionId, Result, Transaction, database::Row};

/// The most that a worker may send. Only a child execution's report is longer, and the child has all of that.
const MAX_CHARACTERS: usize = 32_768;

pub(crate) struct Setback {
    pub(crate) key: VisitKey,
    pub(crate) time: Millis,
    pub(crate) error: Option<String>,
    pub(crate) cause: Option<String>,
}

impl Transaction<'_> {
    pub(super) fn add_setback(
        &self,
        execution: ExecutionId,
        key: &VisitKey,
        failure: &Failure,
    ) -> Result<()> {
        let [error, cause] = [&failure.error, &failure.cause].map(|text| text.as_deref().map(cut));
        self.execute(
            "INSERT INTO setbacks (execution, key, time, error, cause) VALUES (?1, ?2, ?3, ?4, ?5)",
            &[&execution, &key.0, &self.now, &error, &cause],
        )
    }

    /// An execution's latest, the last first.
    pub(crate) fn latest_setbacks(&self, id: ExecutionId, limit: u32) -> Result<Vec<Setback>> {
        // With an equality, PostgreSQL may walk the primary key through other executions' rows.
        let sql =
            "SELECT key, time, error, cause FROM setbacks WHERE execution >= ?1 AND execution <= ?1
                   ORDER BY execution DESC, id DESC LIMIT ?2";
        self.all(sql, &[&id, &limit], read_setback)
    }

    /// A visit's latest, the last first.
    pub(crate) fn setbacks(
        &self,
        id: ExecutionId,
        key: &VisitKey,
        limit: u32,
    ) -> Result<Vec<Setback>> {
        let sql = "SELECT key, time, error, cause FROM setbacks WHERE execution = ?1 AND key >= ?2 AND key <= ?2
                   ORDER BY key DESC, id DESC LIMIT ?3";
        self.all(sql, &[&id, &key.0, &limit], read_setback)
    }
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn read_setback(row: &mut Row) -> Result<Setback> {
    let key = VisitKey(row.take()?);
    Ok(Setback { key, time: row.take()?, error: row.take()?, cause: row.take()? })
}
