-- When a task's worker took it or last sent a heartbeat, and how far it had come, as JSON.
ALTER TABLE tasks ADD COLUMN heard_at INTEGER;
ALTER TABLE tasks ADD COLUMN progress TEXT;

-- Workers that announce themselves. `description` is JSON, and null once a worker has stopped.
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    first_seen_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    description TEXT
) STRICT;
CREATE INDEX workers_by_age ON workers (seen_at);

-- Who has polled what. `worker` is a worker's id, or else its name.
CREATE TABLE sightings (
    activity TEXT NOT NULL,
    worker TEXT NOT NULL,
    name TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (worker, activity)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_by_age ON sightings (seen_at);

-- `input` and `output` are JSON Schemas.
CREATE TABLE activity_references (
    activity TEXT PRIMARY KEY,
    summary TEXT NOT NULL,
    input TEXT NOT NULL,
    output TEXT NOT NULL
) STRICT;

-- The rows that each task has counted, for as long as it may run again, and their sum.
CREATE TABLE task_rows (
    execution INTEGER NOT NULL,
    task_key TEXT NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (execution, task_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE run_rows (
    execution INTEGER PRIMARY KEY,
    total INTEGER NOT NULL
) STRICT;
