-- `id` is a hash of the cookie, so that a copy of the database lets nobody in.
-- `basis` is a keyed hash of the settings that let the visitor in.
CREATE TABLE sessions (
    id BLOB PRIMARY KEY,
    basis BLOB NOT NULL,
    name TEXT NOT NULL,
    may_operate INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX sessions_by_expiry ON sessions (expires_at);
