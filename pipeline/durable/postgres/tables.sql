CREATE TABLE queues (
    id   int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name bytea NOT NULL UNIQUE
);

CREATE SEQUENCE job_seq;

-- A job is running if it has a claim, delayed if it has a due time, and ready otherwise. It is
-- only in the indexes of its state, and there is no primary key to add an entry at every change.
CREATE TABLE jobs (
    seq      bigint NOT NULL DEFAULT nextval('job_seq'),
    claim    bigint,
    worker   bigint,
    due      timestamptz,
    queue    int NOT NULL,
    failures int NOT NULL DEFAULT 0,
    crashes  int NOT NULL DEFAULT 0,
    alone    boolean NOT NULL DEFAULT false,
    id       bytea,
    key      bytea,
    value    bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 2000);
CREATE INDEX jobs_ready ON jobs (queue, seq) WHERE claim IS NULL AND due IS NULL AND key IS NULL;
CREATE INDEX jobs_ready_by_key ON jobs (queue, key, seq) WHERE claim IS NULL AND due IS NULL AND key IS NOT NULL;
CREATE INDEX jobs_delayed ON jobs (queue, due, seq) WHERE due IS NOT NULL;
CREATE INDEX jobs_running ON jobs (queue, claim, seq) WHERE claim IS NOT NULL;
CREATE INDEX jobs_running_by_key ON jobs (queue, key) WHERE worker IS NOT NULL AND key IS NOT NULL;
CREATE UNIQUE INDEX jobs_ids ON jobs (queue, id) WHERE id IS NOT NULL;

-- Without this, a publication FOR ALL TABLES would make every update fail.
ALTER TABLE jobs REPLICA IDENTITY FULL;

CREATE TABLE dead (
    seq   bigint GENERATED ALWAYS AS IDENTITY,
    died  timestamptz NOT NULL DEFAULT clock_timestamp(),
    queue int NOT NULL,
    id    bytea,
    key   bytea,
    cause bytea NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (queue, seq)
);

CREATE TABLE workers (
    id      bigint PRIMARY KEY,
    expires timestamptz NOT NULL
);
