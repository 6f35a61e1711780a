-- Times are microseconds since 1970.

CREATE TABLE braid_durable_format (version INTEGER NOT NULL);

CREATE TABLE braid_durable_queues (
    id      INTEGER PRIMARY KEY,
    name    BLOB NOT NULL UNIQUE,
    changes INTEGER NOT NULL DEFAULT 0 -- grows with whatever should wake a worker
);

-- A job is running if it has a claim, delayed if it has a due time, and ready otherwise.
-- SQLite may use a seq again once its row is gone, so a running job is found by its claim too.
CREATE TABLE braid_durable_jobs (
    seq      INTEGER PRIMARY KEY,
    queue    INTEGER NOT NULL,
    id       BLOB,
    key      BLOB,
    due      INTEGER,
    claim    INTEGER,
    worker   INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    crashes  INTEGER NOT NULL DEFAULT 0,
    alone    INTEGER NOT NULL DEFAULT 0,
    value    BLOB NOT NULL
);
CREATE INDEX braid_durable_ready ON braid_durable_jobs (queue, key) WHERE claim IS NULL AND due IS NULL;
CREATE INDEX braid_durable_delayed ON braid_durable_jobs (queue, due) WHERE due IS NOT NULL;
CREATE INDEX braid_durable_running ON braid_durable_jobs (queue, key) WHERE claim IS NOT NULL;
CREATE UNIQUE INDEX braid_durable_ids ON braid_durable_jobs (queue, id) WHERE id IS NOT NULL;

CREATE TABLE braid_durable_dead (
    seq   INTEGER PRIMARY KEY AUTOINCREMENT,
    queue INTEGER NOT NULL,
    id    BLOB,
    key   BLOB,
    died  INTEGER NOT NULL,
    cause TEXT NOT NULL,
    value BLOB NOT NULL
);
CREATE INDEX braid_durable_dead_by_queue ON braid_durable_dead (queue);

CREATE TABLE braid_durable_workers (
    id      INTEGER PRIMARY KEY,
    expires INTEGER NOT NULL
);
