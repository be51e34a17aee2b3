//! The workers that have been heard, and what they have said of their activities.

use std::collections::HashMap;

use asl::Millis;
use protocol::{ActivityReference, WorkerDescription};

use super::{Result, Transaction, database::Row};

pub(crate) struct AnnouncedWorker {
    pub(crate) id: String,
    pub(crate) first_seen_at: Millis,
    pub(crate) seen_at: Millis,
    /// `None` once it has stopped.
    pub(crate) description: Option<WorkerDescription>,
}

/// A worker that has polled an activity, or holds tasks of it.
pub(crate) struct Sighting {
    pub(crate) activity: String,
    /// Its id, or else its name.
    pub(crate) worker: String,
    pub(crate) name: String,
    pub(crate) seen_at: Millis,
    pub(crate) tasks: u32,
}

fn read_sighting(row: &mut Row) -> Result<Sighting> {
    Ok(Sighting {
        activity: row.take()?,
        worker: row.take()?,
        name: row.take()?,
        seen_at: row.take()?,
        tasks: row.take()?,
    })
}

impl Transaction<'_> {
    /// An announcement that crosses the worker's stop does not bring it back.
    pub(crate) fn put_worker(&self, id: &str, description: &WorkerDescription) -> Result<()> {
        self.execute(
            "INSERT INTO workers (id, first_seen_at, seen_at, description) VALUES (?1, ?2, ?2, ?3)
             ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, description = excluded.description
             WHERE workers.description IS NOT NULL",
            &[&id, &self.now, &serde_json::to_string(description)?],
        )
    }

    pub(crate) fn mark_stopped(&self, id: &str) -> Result<()> {
        self.execute(
            "INSERT INTO workers (id, first_seen_at, seen_at) VALUES (?1, ?2, ?2)
             ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, description = NULL",
            &[&id, &self.now],
        )?;
        self.execute("DELETE FROM sightings WHERE worker = ?1", &[&id])
    }

    /// It is back with its next poll or announcement.
    pub(crate) fn forget_worker(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM workers WHERE id = ?1", &[&id])?;
        self.execute("DELETE FROM sightings WHERE worker = ?1", &[&id])
    }

    pub(crate) fn forget_workers_before(&self, time: Millis) -> Result<()> {
        self.execute("DELETE FROM workers WHERE seen_at < ?1", &[&time])?;
        self.execute("DELETE FROM sightings WHERE seen_at < ?1", &[&time])
    }

    /// The latest first.
    pub(crate) fn announced_workers(&self, limit: u32) -> Result<Vec<AnnouncedWorker>> {
        let sql = "SELECT id, first_seen_at, seen_at, description FROM workers ORDER BY seen_at DESC LIMIT ?1";
        self.all(sql, &[&limit], |row| {
            Ok(AnnouncedWorker {
                id: row.take()?,
                first_seen_at: row.take()?,
                seen_at: row.take()?,
                description: row
                    .take::<Option<String>>()?
                    .and_then(|text| serde_json::from_str(&text).ok()),
            })
        })
    }

    /// Does nothing for a worker that announces itself or has stopped.
    pub(crate) fn put_sighting(&self, activity: &str, worker: &str, name: &str) -> Result<()> {
        self.execute(
            "INSERT INTO sightings (activity, worker, name, seen_at)
             SELECT name, CAST(?2 AS TEXT), CAST(?3 AS TEXT), CAST(?4 AS BIGINT) FROM activities
             WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM workers WHERE id = ?2)
             ON CONFLICT (worker, activity) DO UPDATE SET name = excluded.name, seen_at = excluded.seen_at",
            &[&activity, &worker, &name, &self.now],
        )
    }

    /// The latest polls, and then the holders of tasks.
    pub(crate) fn sightings(&self, limit: u32) -> Result<Vec<Sighting>> {
        let polls = "SELECT activity, worker, name, seen_at, 0 FROM sightings ORDER BY seen_at DESC LIMIT ?1";
        let holders =
            "SELECT activity, coalesce(worker_id, worker_name, ''), max(coalesce(worker_name, '')),
                              max(coalesce(heard_at, scheduled_at)), count(*)
                       FROM tasks WHERE secret IS NOT NULL GROUP BY 2, 1 LIMIT ?1";
        let mut sightings = self.all(polls, &[&limit], read_sighting)?;
        sightings.extend(self.all(holders, &[&limit], read_sighting)?);
        Ok(sightings)
    }

    pub(crate) fn put_reference(&self, reference: &ActivityReference) -> Result<()> {
        let ActivityReference { name, summary, input, output } = reference;
        self.execute(
            "INSERT INTO activity_references (activity, summary, input, output) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (activity) DO UPDATE
             SET summary = excluded.summary, input = excluded.input, output = excluded.output",
            &[name, summary, &input.to_string(), &output.to_string()],
        )
    }

    pub(crate) fn reference(&self, activity: &str) -> Result<Option<ActivityReference>> {
        let sql =
            "SELECT activity, summary, input, output FROM activity_references WHERE activity = ?1";
        self.optional(sql, &[&activity], |row| {
            Ok(ActivityReference {
                name: row.take()?,
                summary: row.take()?,
                input: serde_json::from_str(&row.take::<String>()?)?,
                output: serde_json::from_str(&row.take::<String>()?)?,
            })
        })
    }

    /// The summary of each activity that has a reference.
    pub(crate) fn summaries(&self) -> Result<HashMap<String, String>> {
        let sql = "SELECT activity, summary FROM activity_references";
        Ok(self.all(sql, &[], |row| Ok((row.take()?, row.take()?)))?.into_iter().collect())
    }
}
