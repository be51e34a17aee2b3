-- One row for each visit to a state, as `asl::Visit` describes it. Earlier executions have none.
CREATE TABLE visits (
    execution INTEGER NOT NULL,
    key TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT NOT NULL,
    status INTEGER NOT NULL,
    entered_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    started_at INTEGER,
    due_at INTEGER,
    input_event INTEGER,
    task_event INTEGER,
    result_event INTEGER,
    output_event INTEGER,
    threads INTEGER,
    ended_threads INTEGER,
    child TEXT,
    input_start TEXT,
    output_start TEXT,
    PRIMARY KEY (execution, key)
) STRICT, WITHOUT ROWID;
-- It has every row. Only queries that repeat its condition can use it, or PostgreSQL would seek single keys in it.
CREATE INDEX visits_by_status ON visits (execution, status, state, key) WHERE key <> '';

-- The failed attempts of visits.
CREATE TABLE setbacks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    execution INTEGER NOT NULL,
    key TEXT NOT NULL,
    time INTEGER NOT NULL,
    error TEXT,
    cause TEXT
) STRICT;
CREATE INDEX setbacks_by_execution ON setbacks (execution, id);
CREATE INDEX setbacks_by_visit ON setbacks (execution, key, id);
