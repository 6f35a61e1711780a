-- A semaphore's requests form a queue in token order, and are granted in that
-- order while they fit. Its row here says how far that has got.
--
-- While any session keeps an old snapshot, as pg_dump does, the server can remove
-- no dead row. So nothing may be found by stepping over many: this row's key rises
-- as it changes, which puts it last in the index, and every scan of requests
-- starts from granted or from lapse.
CREATE TABLE queues (
    semaphore  uuid REFERENCES semaphores ON DELETE CASCADE,
    generation bigint DEFAULT 0,          -- changes / 16, since an update that keeps the key is cheaper
    changes    bigint NOT NULL DEFAULT 0,
    last_token bigint NOT NULL DEFAULT 0,
    granted    bigint NOT NULL DEFAULT 0, -- the requests up to this token are granted or gone, and the next waits
    held       bigint NOT NULL DEFAULT 0, -- the units of the granted ones
    lapse      timestamptz NOT NULL DEFAULT 'infinity', -- no request expires before this
    PRIMARY KEY (semaphore, generation)
);

-- The condition is always true. It keeps the planner, whose statistics are of a
-- nearly empty table, from choosing this index for a query that does not state it.
CREATE INDEX ON requests (semaphore, expires) WHERE units >= 0;
