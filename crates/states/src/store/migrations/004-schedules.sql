-- `next_at` is null when a schedule will not fire. `file` is null when the API made it.

CREATE TABLE schedules (
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    cron TEXT NOT NULL,
    time_zone TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    allows_overlap INTEGER NOT NULL,
    catches_up INTEGER NOT NULL,
    file TEXT,
    next_at INTEGER,
    last_at INTEGER,
    skip_reason TEXT,
    input TEXT NOT NULL,
    UNIQUE (machine, name)
) STRICT;
CREATE INDEX schedules_by_next ON schedules (next_at) WHERE next_at IS NOT NULL;
