-- Who holds a task, or held it last. Only Transload's workers have an id.
ALTER TABLE tasks ADD COLUMN worker_name TEXT;
ALTER TABLE tasks ADD COLUMN worker_id TEXT;
-- Whether the reply to the poll is known to have left.
ALTER TABLE tasks ADD COLUMN delivered INTEGER NOT NULL DEFAULT 0;
-- A worker that promises no heartbeats has no `lease_millis`, and no lease once it has the task.
ALTER TABLE tasks ADD COLUMN lease_until INTEGER;
ALTER TABLE tasks ADD COLUMN lease_millis INTEGER;
-- Set by an outage and cleared by a heartbeat.
ALTER TABLE tasks ADD COLUMN excused_until INTEGER;
ALTER TABLE tasks ADD COLUMN repeatable INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0;
-- When it was last taken from a worker and offered again.
ALTER TABLE tasks ADD COLUMN returned_at INTEGER;
CREATE INDEX tasks_held ON tasks (lease_until) WHERE secret IS NOT NULL;

-- When an orchestrator last served. It is kept up only while a task is held.
CREATE TABLE pulse (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL
) STRICT;
INSERT INTO pulse (id, time) VALUES (1, 0);
