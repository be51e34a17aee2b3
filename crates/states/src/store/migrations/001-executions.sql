-- Times are milliseconds since 1970. Large columns come last, so that reading the others skips them.
-- This is SQLite's spelling, with types in capitals. `database/postgres.rs` respells those.

CREATE TABLE activities (
    name TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE definitions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE machines (
    name TEXT PRIMARY KEY,
    definition INTEGER NOT NULL,
    role_arn TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE executions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    unique_id TEXT NOT NULL,
    definition INTEGER NOT NULL,
    role_arn TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    input TEXT NOT NULL,
    UNIQUE (machine, name)
) STRICT;

-- An execution runs until it has a row here.
CREATE TABLE endings (
    execution INTEGER PRIMARY KEY,
    status TEXT NOT NULL,
    stopped_at INTEGER NOT NULL,
    error TEXT,
    cause TEXT,
    output TEXT
) STRICT;

CREATE TABLE frames (
    execution INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (execution, key)
) STRICT;

CREATE TABLE history (
    execution INTEGER NOT NULL,
    id INTEGER NOT NULL,
    previous_id INTEGER NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    details TEXT NOT NULL,
    UNIQUE (execution, id)
) STRICT;

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    execution INTEGER NOT NULL,
    thread TEXT NOT NULL,
    activity TEXT NOT NULL,
    key TEXT NOT NULL,
    state TEXT NOT NULL,
    secret BLOB,
    input TEXT NOT NULL,
    UNIQUE (execution, thread)
) STRICT;
CREATE INDEX tasks_on_offer ON tasks (activity, id) WHERE secret IS NULL;

CREATE TABLE notes (
    execution INTEGER NOT NULL,
    task_key TEXT NOT NULL,
    note TEXT NOT NULL,
    UNIQUE (execution, task_key)
) STRICT;

CREATE TABLE timers (
    execution INTEGER NOT NULL,
    name TEXT NOT NULL,
    due INTEGER NOT NULL,
    PRIMARY KEY (execution, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX timers_by_due ON timers (due);
