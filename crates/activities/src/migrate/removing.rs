//! Running a scenario's removals in the transaction of the loads that follow them.

use stores::{Access, ErrorKind, Result, Table, Transaction};

use super::groups::Group;
use super::output::Status;
use super::plan::{Removal, Removed};
use super::route::{Job, Route};

impl Route<'_> {
    /// Leaves the removals that are still to run, or refuses one that this engine cannot run in a transaction.
    pub(super) fn settle_removals(&mut self, jobs: &[Job]) -> Result<()> {
        // They have committed with that table, which would now stay empty.
        if jobs.iter().any(|job| job.status == Some(Status::Unchanged)) {
            self.removals.clear();
        }
        match self.removals.iter().find(|removal| matches!(removal.removed, Removed::Unknown)) {
            Some(removal) if !self.dialect.has_transactional_ddl() => Err(ErrorKind::InvalidInput
                .because("this TRUNCATE would commit before the load that follows it")
                .and("Write it as DELETE")
                .at(&removal.label)),
            _ => Ok(()),
        }
    }

    /// Locks all tables before a row goes, since that refuses those which no rollback would restore.
    pub(super) async fn remove(
        &self,
        transaction: &mut dyn Transaction,
        group: &Group,
        jobs: &[Job],
    ) -> Result<()> {
        for job in group.jobs.iter().map(|index| &jobs[*index]) {
            transaction
                .table(&job.name, Access::Replace)
                .await
                .map_err(|error| job.blame(error))?;
        }
        let mut truncated = Vec::new();
        for removal in &self.removals {
            let table = self.lock_removed(transaction, removal).await;
            truncated.push(table.map_err(|error| error.at(&removal.label))?);
        }
        for (removal, table) in self.removals.iter().zip(truncated) {
            let done = match (&removal.removed, table) {
                (Removed::Truncated(_, written), Some(table)) => {
                    truncate(transaction, &table, written).await
                }
                _ => transaction.execute(&removal.sql).await.map(drop),
            };
            done.map_err(|error| error.at(&removal.label))?;
        }
        Ok(())
    }

    /// Gives the table of a `TRUNCATE` that would commit.
    async fn lock_removed(
        &self,
        transaction: &mut dyn Transaction,
        removal: &Removal,
    ) -> Result<Option<Table>> {
        // Such an engine undoes all that a removal does.
        if self.dialect.has_transactional_ddl() {
            return Ok(None);
        }
        match &removal.removed {
            Removed::Truncated(name, _) => {
                let table = transaction.table(name, Access::Replace).await?;
                table.ok_or_else(|| transaction.missing(name)).map(Some)
            }
            Removed::Deleted(names) => {
                for name in names {
                    transaction.table(name, Access::Replace).await?;
                }
                Ok(None)
            }
            Removed::Unknown => Ok(None),
        }
    }
}

async fn truncate(transaction: &mut dyn Transaction, table: &Table, written: &str) -> Result<()> {
    transaction.delete_as_truncate(table).await?;
    // The server may take the name for another table than we did, whose name differs in case.
    let left = format!("SELECT 1 FROM (SELECT COUNT(*) AS n FROM {written}) counted WHERE n > 0");
    if transaction.execute(&left).await? == 0 {
        return Ok(());
    }
    Err(ErrorKind::QueryFailed
        .because(format!("{written} has rows after those of {} were deleted", table.name))
        .and("Write its name in its exact case, and let nothing else write to it"))
}
