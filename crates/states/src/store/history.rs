//! The events of executions.

use asl::HistoryEvent;

use super::{ExecutionId, Result, Transaction};

#[derive(Clone, Copy)]
pub(crate) struct HistoryPage {
    /// The id of the first event to give.
    pub(crate) from: u32,
    pub(crate) backwards: bool,
    pub(crate) max_events: u32,
    /// The page ends with the event that takes it past this size.
    pub(crate) max_bytes: usize,
}

impl HistoryPage {
    fn select(self, columns: &str) -> String {
        let range =
            if self.backwards { "id <= ?2 ORDER BY id DESC" } else { "id >= ?2 ORDER BY id" };
        format!("SELECT {columns} FROM history WHERE execution = ?1 AND {range} LIMIT ?3")
    }
}

impl Transaction<'_> {
    pub(crate) fn history(
        &self,
        execution: ExecutionId,
        page: HistoryPage,
    ) -> Result<Vec<HistoryEvent>> {
        let (count, _) = self.measure_history(execution, page)?;
        self.all(
            &page.select("id, previous_id, time, kind, details"),
            &[&execution, &page.from, &count],
            |row| {
                Ok(HistoryEvent {
                    id: row.take()?,
                    previous_id: row.take()?,
                    time: row.take()?,
                    kind: row.take()?,
                    details: serde_json::from_str(&row.take::<String>()?)?,
                })
            },
        )
    }

    /// How many events and bytes a page has.
    pub(super) fn measure_history(
        &self,
        execution: ExecutionId,
        page: HistoryPage,
    ) -> Result<(u32, usize)> {
        self.write_pending()?;
        let params = [&execution as _, &page.from as _, &page.max_events as _];
        let (mut count, mut bytes) = (0, 0);
        for size in
            self.all(&page.select("octet_length(details)"), &params, |row| row.take::<u32>())?
        {
            if bytes <= page.max_bytes {
                (count, bytes) = (count + 1, bytes + size as usize);
            }
        }
        Ok((count, bytes))
    }
}
