-- `folded` is a store's name in lower case, by which it is looked up.

CREATE TABLE central_stores (
    folded TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    health_check INTEGER NOT NULL,
    health_check_delay INTEGER,
    updated_at INTEGER NOT NULL,
    sealed_config BLOB NOT NULL
) STRICT;

-- At most one row. It is random, so that no other database's version is taken for this one's.
CREATE TABLE central_stores_version (
    token TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- `stamp` is a time, moved on where needed so that each request has a greater one than the last.
CREATE TABLE store_checks (
    folded TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- `answers` is the stamp of the latest check that the status takes into account.
CREATE TABLE store_statuses (
    folded TEXT NOT NULL,
    is_local INTEGER NOT NULL,
    environment TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    checked_at INTEGER,
    succeeded_at INTEGER,
    reported_at INTEGER NOT NULL,
    answers INTEGER NOT NULL,
    message TEXT,
    PRIMARY KEY (folded, is_local, environment)
) STRICT;

CREATE INDEX store_statuses_by_environment ON store_statuses (environment, reported_at);
CREATE INDEX store_statuses_by_age ON store_statuses (reported_at);
