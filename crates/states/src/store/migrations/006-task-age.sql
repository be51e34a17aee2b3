-- When a task was scheduled. One that is already open gets the time of its execution's last event.
ALTER TABLE tasks ADD COLUMN scheduled_at INTEGER NOT NULL DEFAULT 0;
UPDATE tasks SET scheduled_at = coalesce((SELECT max(time) FROM history WHERE history.execution = tasks.execution), 0);
