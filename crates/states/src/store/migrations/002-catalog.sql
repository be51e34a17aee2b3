ALTER TABLE definitions ADD COLUMN created_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE machines ADD COLUMN deleting INTEGER NOT NULL DEFAULT 0;
CREATE INDEX machines_being_deleted ON machines (name) WHERE deleting = 1;
CREATE INDEX machines_by_definition ON machines (definition);
CREATE INDEX executions_by_definition ON executions (definition);

-- One narrow row per execution, for lists and retention.
CREATE TABLE statuses (
    execution INTEGER PRIMARY KEY,
    machine TEXT NOT NULL,
    status TEXT NOT NULL,
    stopped_at INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO statuses SELECT id, machine, coalesce(status, 'RUNNING'), stopped_at
    FROM executions LEFT JOIN endings ON execution = id;
CREATE INDEX statuses_by_machine ON statuses (machine, execution);
CREATE INDEX statuses_by_status ON statuses (machine, status, execution);
CREATE INDEX statuses_by_end ON statuses (stopped_at) WHERE stopped_at IS NOT NULL;
CREATE INDEX statuses_by_machine_and_end ON statuses (machine, stopped_at, execution) WHERE stopped_at IS NOT NULL;

CREATE TABLE redrives (
    execution INTEGER NOT NULL,
    number INTEGER NOT NULL,
    time INTEGER NOT NULL,
    client_token TEXT,
    PRIMARY KEY (execution, number)
) STRICT, WITHOUT ROWID;

-- Executions that are gone, but whose history, frames and notes are not yet.
CREATE TABLE discarded (
    execution INTEGER PRIMARY KEY
) STRICT;

CREATE TABLE deleted_activities (
    name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

CREATE TABLE tags (
    resource TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (resource, key)
) STRICT, WITHOUT ROWID;

-- Executions that another one started.
CREATE TABLE children (
    execution INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL,
    -- 1 for the child of an execution that is no child.
    depth INTEGER NOT NULL,
    -- The parent's thread, as long as it waits.
    thread TEXT
) STRICT;
CREATE INDEX children_awaited ON children (parent, thread) WHERE thread IS NOT NULL;
