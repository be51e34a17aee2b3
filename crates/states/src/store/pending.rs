//! History events, visits and frames, which are most of what a step writes, gathered into few statements.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    mem,
};

use asl::{HistoryEvent, Visit, VisitKey};

use super::{ExecutionId, Result, Transaction, database::Param};

const MAX_BYTES: usize = 1 << 20;
/// Only these numbers of rows go in one statement, so that few statements need preparing.
const ROWS_PER_STATEMENT: [usize; 6] = [32, 16, 8, 4, 2, 1];

/// What the database has not been given yet.
#[derive(Default)]
pub(super) struct Pending {
    events: BTreeMap<(ExecutionId, u64), Event>,
    /// `None` for a frame to delete.
    frames: BTreeMap<(ExecutionId, String), Option<String>>,
    visits: BTreeMap<(ExecutionId, VisitKey), Visit>,
    bytes: usize,
}

struct Event {
    previous_id: u64,
    time: i64,
    kind: String,
    details: String,
}

impl Pending {
    pub(super) fn last_event(&self, execution: ExecutionId) -> Option<u64> {
        self.events
            .range((execution, 0)..=(execution, u64::MAX))
            .next_back()
            .map(|((_, id), _)| *id)
    }

    pub(super) fn frame(&self, execution: ExecutionId, key: &str) -> Option<&Option<String>> {
        self.frames.get(&(execution, key.to_owned()))
    }

    pub(super) fn forget_frames(&mut self, execution: ExecutionId) {
        self.frames.retain(|(owner, _), _| *owner != execution);
    }
}

impl Transaction<'_> {
    pub(crate) fn add_event(&self, execution: ExecutionId, event: HistoryEvent) -> Result<()> {
        let HistoryEvent { id, previous_id, time, kind, details } = event;
        let details = serde_json::to_string(&details)?;
        let bytes = details.len();
        self.pending
            .borrow_mut()
            .events
            .insert((execution, id), Event { previous_id, time, kind, details });
        self.grow(bytes)
    }

    /// Without a value, the frame is deleted.
    pub(crate) fn set_frame(
        &self,
        execution: ExecutionId,
        key: String,
        value: Option<String>,
    ) -> Result<()> {
        let bytes = value.as_ref().map_or(0, String::len);
        self.pending.borrow_mut().frames.insert((execution, key), value);
        self.grow(bytes)
    }

    pub(super) fn update_visit(
        &self,
        execution: ExecutionId,
        key: VisitKey,
        news: Visit,
    ) -> Result<()> {
        match self.pending.borrow_mut().visits.entry((execution, key)) {
            Entry::Occupied(known) => known.into_mut().update(news),
            Entry::Vacant(place) => drop(place.insert(news)),
        }
        self.grow(size_of::<Visit>())
    }

    fn grow(&self, bytes: usize) -> Result<()> {
        self.pending.borrow_mut().bytes += bytes;
        if self.pending.borrow().bytes > MAX_BYTES { self.write_pending() } else { Ok(()) }
    }

    /// Comes before the commit, and before SQL that reads history, visits or frames and does not ask [`Pending`].
    pub(crate) fn write_pending(&self) -> Result<()> {
        let Pending { events, frames, visits, .. } = mem::take(&mut *self.pending.borrow_mut());
        self.write_visits(&visits)?;
        let events = events.iter().map(|((execution, id), event)| -> [&dyn Param; 6] {
            [execution, id, &event.previous_id, &event.time, &event.kind, &event.details]
        });
        self.insert(
            "history (execution, id, previous_id, time, kind, details)",
            events.collect(),
            "",
        )?;

        let mut kept: Vec<[&dyn Param; 3]> = Vec::new();
        for ((execution, key), value) in &frames {
            match value {
                Some(value) => kept.push([execution, key, value]),
                None => self.execute(
                    "DELETE FROM frames WHERE execution = ?1 AND key = ?2",
                    &[execution, key],
                )?,
            }
        }
        let update = "ON CONFLICT (execution, key) DO UPDATE SET value = excluded.value";
        self.insert("frames (execution, key, value)", kept, update)
    }

    pub(super) fn insert<const N: usize>(
        &self,
        table: &str,
        rows: Vec<[&dyn Param; N]>,
        conflict: &str,
    ) -> Result<()> {
        let mut rest = rows.as_slice();
        while let Some(count) = ROWS_PER_STATEMENT.into_iter().find(|count| *count <= rest.len()) {
            let row = |row: usize| {
                format!(
                    "({})",
                    Vec::from_iter((1..=N).map(|column| format!("?{}", row * N + column)))
                        .join(",")
                )
            };
            let values = Vec::from_iter((0..count).map(row)).join(",");
            self.execute(
                &format!("INSERT INTO {table} VALUES {values} {conflict}"),
                rest[..count].as_flattened(),
            )?;
            rest = &rest[count..];
        }
        Ok(())
    }
}
