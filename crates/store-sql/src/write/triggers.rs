//! Keeping a delete from setting off a trigger, which could remove rows that nobody has asked it to.

use stores::{Error, ErrorKind, Result, TableName};

use super::hidden;
use crate::link::Link;

const UNSEEN: &str = "a trigger or a foreign key that this user cannot see";

/// Words the error, given the table and what would be set off.
type Refusal = fn(&TableName, &str) -> Error;

/// What is left to check after the delete, where the catalog may hide triggers.
pub(super) struct Guard {
    table: TableName,
    changed: Option<&'static str>,
    refusal: Refusal,
}

impl Guard {
    /// Fails if the table is known to have such a trigger, or if nothing can tell.
    pub(super) async fn start(
        link: &mut Link,
        table: &TableName,
        refusal: Refusal,
    ) -> Result<Self> {
        let triggers = link.syntax.delete_triggers(table);
        let triggers = triggers.ok_or_else(|| refusal(table, UNSEEN))?;
        if let Some(sql) = &triggers.listed {
            for row in link.texts(sql).await? {
                let text = |place: usize| row.get(place).and_then(Option::as_deref).unwrap_or("");
                if triggers.is_on_delete.is_none_or(|is_on_delete| is_on_delete(text(1))) {
                    return Err(refusal(table, text(0)));
                }
            }
        }
        if let Some(opened) = triggers.opened
            && hidden::opens_others(link, table, opened).await?
        {
            return Err(refusal(table, UNSEEN));
        }
        Ok(Self { table: table.clone(), changed: triggers.changed, refusal })
    }

    /// What `check` takes, from just before the delete.
    pub(super) async fn count(&self, link: &mut Link) -> Result<u64> {
        let Some(sql) = self.changed else { return Ok(0) };
        link.total(sql).await
    }

    /// Fails if more has changed than the rows that the statement itself deleted.
    pub(super) async fn check(&self, link: &mut Link, before: u64, deleted: u64) -> Result<()> {
        match self.count(link).await? > before + deleted {
            true => Err((self.refusal)(&self.table, UNSEEN)),
            false => Ok(()),
        }
    }
}

pub(super) fn refuse_purge(table: &TableName, what: &str) -> Error {
    ErrorKind::InvalidInput
        .because(format!(
            "purging {table} could also delete or update rows that are not archived, through {what}"
        ))
        .and("Export without Purge, and delete the rows with SQLQuery")
}
