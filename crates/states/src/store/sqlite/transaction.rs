//! The store's reads and writes in SQLite's SQL.

use asl::{HistoryEvent, ThreadId};
use protocol::ExecutionStatus;
use rusqlite::{OptionalExtension, Params, Row};

use crate::store::{
    Activity, DefinitionId, Ending, Execution, ExecutionId, HeldTask, HistoryPage, Machine,
    NewExecution, OfferedTask, Result, TaskId, Timer, Transaction, Write,
};

pub(super) struct SqliteTransaction<'a>(pub(super) rusqlite::Transaction<'a>);

impl SqliteTransaction<'_> {
    fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    fn optional<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.0.prepare_cached(sql)?.query_row(parameters, read).optional()?)
    }

    fn one<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Ok(self.0.prepare_cached(sql)?.query_row(parameters, read)?)
    }

    fn end_execution(&self, id: ExecutionId, ending: &Ending) -> Result<()> {
        let status = serde_json::to_value(ending.status)?;
        self.execute(
            "INSERT INTO endings (execution, status, stopped_at, error, cause, output) VALUES (?, ?, ?, ?, ?, ?)",
            (id, status.as_str(), ending.stopped_at, &ending.error, &ending.cause, &ending.output),
        )?;
        self.execute("DELETE FROM tasks WHERE execution = ?", [id])?;
        self.execute("DELETE FROM timers WHERE execution = ?", [id])?;
        if ending.status == ExecutionStatus::Succeeded {
            self.execute("DELETE FROM frames WHERE execution = ?", [id])?;
            self.execute("DELETE FROM notes WHERE execution = ?", [id])?;
        }
        Ok(())
    }
}

impl Transaction for SqliteTransaction<'_> {
    fn write(&self, write: Write<'_>) -> Result<()> {
        match write {
            Write::AddActivity(activity) => self.execute(
                "INSERT INTO activities (name, created_at) VALUES (?, ?)",
                (&activity.name, activity.created_at),
            ),
            Write::PutMachine(machine) => self.execute(
                "REPLACE INTO machines (name, definition, role_arn, created_at) VALUES (?, ?, ?, ?)",
                (&machine.name, machine.definition, &machine.role_arn, machine.created_at),
            ),
            Write::EndExecution(id, ending) => self.end_execution(id, ending),
            Write::PutFrame { execution, key, value } => self.execute(
                "INSERT INTO frames (execution, key, value) VALUES (?, ?, ?)
                 ON CONFLICT DO UPDATE SET value = excluded.value",
                (execution, key, value),
            ),
            Write::DeleteFrame { execution, key } => {
                self.execute("DELETE FROM frames WHERE execution = ? AND key = ?", (execution, key))
            }
            Write::AddEvent(execution, event) => self.execute(
                "INSERT INTO history (execution, id, previous_id, time, kind, details) VALUES (?, ?, ?, ?, ?, ?)",
                (
                    execution,
                    i64::try_from(event.id)?,
                    i64::try_from(event.previous_id)?,
                    event.time,
                    &event.kind,
                    serde_json::to_string(&event.details)?,
                ),
            ),
            Write::AddTask(execution, task) => self.execute(
                "INSERT INTO tasks (execution, thread, activity, key, state, input) VALUES (?, ?, ?, ?, ?, ?)",
                (execution, &task.thread.0, &task.activity, &task.key, &task.state, &task.input),
            ),
            Write::SetTaskSecret(id, secret) => self.execute("UPDATE tasks SET secret = ? WHERE id = ?", (secret, id)),
            Write::DeleteTask(execution, thread) => {
                self.execute("DELETE FROM tasks WHERE execution = ? AND thread = ?", (execution, &thread.0))
            }
            Write::PutNote { execution, task_key, note } => self.execute(
                "REPLACE INTO notes (execution, task_key, note) VALUES (?, ?, ?)",
                (execution, task_key, note),
            ),
            Write::PutTimer { execution, name, due } => {
                self.execute("REPLACE INTO timers (execution, name, due) VALUES (?, ?, ?)", (execution, name, due))
            }
            Write::DeleteTimer { execution, name } => {
                self.execute("DELETE FROM timers WHERE execution = ? AND name = ?", (execution, name))
            }
        }
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(self.0.commit()?)
    }

    fn activity(&self, name: &str) -> Result<Option<Activity>> {
        self.optional(
            "SELECT name, created_at FROM activities WHERE name = ?",
            [name],
            read_activity,
        )
    }

    fn activities(&self, after: &str, limit: u32) -> Result<Vec<Activity>> {
        let sql = "SELECT name, created_at FROM activities WHERE name > ? ORDER BY name LIMIT ?";
        Ok(self
            .0
            .prepare_cached(sql)?
            .query_map((after, limit), read_activity)?
            .collect::<rusqlite::Result<_>>()?)
    }

    fn machine(&self, name: &str) -> Result<Option<Machine>> {
        self.optional(
            "SELECT name, definition, role_arn, created_at FROM machines WHERE name = ?",
            [name],
            |row| {
                Ok(Machine {
                    name: row.get(0)?,
                    definition: row.get(1)?,
                    role_arn: row.get(2)?,
                    created_at: row.get(3)?,
                })
            },
        )
    }

    fn add_definition(&self, text: &str) -> Result<DefinitionId> {
        self.execute("INSERT INTO definitions (text) VALUES (?)", [text])?;
        Ok(self.0.last_insert_rowid())
    }

    fn definition(&self, id: DefinitionId) -> Result<String> {
        self.one("SELECT text FROM definitions WHERE id = ?", [id], |row| row.get(0))
    }

    fn add_execution(&self, new: &NewExecution<'_>) -> Result<ExecutionId> {
        let Machine { name: machine, definition, role_arn, .. } = new.machine;
        self.execute(
            "INSERT INTO executions (machine, name, unique_id, definition, role_arn, started_at, input)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            (machine, new.name, new.unique_id, definition, role_arn, new.started_at, new.input),
        )?;
        Ok(self.0.last_insert_rowid())
    }

    fn find_execution(&self, machine: &str, name: &str) -> Result<Option<ExecutionId>> {
        self.optional(
            "SELECT id FROM executions WHERE machine = ? AND name = ?",
            [machine, name],
            |row| row.get(0),
        )
    }

    fn execution(&self, id: ExecutionId) -> Result<Execution> {
        let sql = "SELECT machine, name, unique_id, definition, role_arn, started_at,
                          coalesce((SELECT max(id) FROM history WHERE execution = ?1), 0)
                   FROM executions WHERE id = ?1";
        self.one(sql, [id], |row| {
            Ok(Execution {
                machine: row.get(0)?,
                name: row.get(1)?,
                unique_id: row.get(2)?,
                definition: row.get(3)?,
                role_arn: row.get(4)?,
                started_at: row.get(5)?,
                history_length: row.get::<_, u32>(6)?.into(),
            })
        })
    }

    fn execution_input(&self, id: ExecutionId) -> Result<String> {
        self.one("SELECT input FROM executions WHERE id = ?", [id], |row| row.get(0))
    }

    fn ending(&self, id: ExecutionId) -> Result<Option<Ending>> {
        let sql =
            "SELECT status, stopped_at, error, cause, output FROM endings WHERE execution = ?";
        let row = self.optional(sql, [id], |row| <(String, _, _, _, _)>::try_from(row))?;
        let Some((status, stopped_at, error, cause, output)) = row else { return Ok(None) };
        Ok(Some(Ending {
            status: serde_json::from_value(status.into())?,
            stopped_at,
            error,
            cause,
            output,
        }))
    }

    fn frame(&self, execution: ExecutionId, key: &str) -> Result<Option<String>> {
        self.optional(
            "SELECT value FROM frames WHERE execution = ? AND key = ?",
            (execution, key),
            |row| row.get(0),
        )
    }

    fn history(&self, execution: ExecutionId, page: HistoryPage) -> Result<Vec<HistoryEvent>> {
        let range = if page.backwards { "id <= ? ORDER BY id DESC" } else { "id >= ? ORDER BY id" };
        let mut statement = self.0.prepare_cached(&format!(
            "SELECT id, previous_id, time, kind, details FROM history WHERE execution = ? AND {range} LIMIT ?"
        ))?;
        let mut rows = statement.query((execution, page.from, page.max_events))?;
        let (mut events, mut bytes) = (Vec::new(), 0);
        while bytes <= page.max_bytes
            && let Some(row) = rows.next()?
        {
            let (id, previous_id, time, kind, details): (u32, u32, _, _, String) =
                row.try_into()?;
            bytes += details.len();
            let details = serde_json::from_str(&details)?;
            events.push(HistoryEvent {
                id: id.into(),
                previous_id: previous_id.into(),
                time,
                kind,
                details,
            });
        }
        Ok(events)
    }

    fn next_task(&self, activity: &str) -> Result<Option<OfferedTask>> {
        let sql = "SELECT t.id, t.execution, e.name, t.thread, t.key, t.state, t.input, n.note
                   FROM tasks t
                   JOIN executions e ON e.id = t.execution
                   LEFT JOIN notes n ON n.execution = t.execution AND n.task_key = t.key
                   WHERE t.activity = ? AND t.secret IS NULL
                   ORDER BY t.id LIMIT 1";
        self.optional(sql, [activity], |row| {
            Ok(OfferedTask {
                id: row.get(0)?,
                execution: row.get(1)?,
                execution_name: row.get(2)?,
                thread: ThreadId(row.get(3)?),
                key: row.get(4)?,
                state: row.get(5)?,
                input: row.get(6)?,
                note: row.get(7)?,
            })
        })
    }

    fn held_task(&self, id: TaskId) -> Result<Option<HeldTask>> {
        let sql = "SELECT execution, thread, key, activity, secret FROM tasks WHERE id = ? AND secret IS NOT NULL";
        self.optional(sql, [id], |row| {
            Ok(HeldTask {
                execution: row.get(0)?,
                thread: ThreadId(row.get(1)?),
                key: row.get(2)?,
                activity: row.get(3)?,
                secret: row.get(4)?,
            })
        })
    }

    fn next_timer(&self) -> Result<Option<Timer>> {
        self.optional("SELECT execution, name, due FROM timers ORDER BY due LIMIT 1", [], |row| {
            Ok(Timer { execution: row.get(0)?, name: row.get(1)?, due: row.get(2)? })
        })
    }
}

fn read_activity(row: &Row<'_>) -> rusqlite::Result<Activity> {
    Ok(Activity { name: row.get(0)?, created_at: row.get(1)? })
}
