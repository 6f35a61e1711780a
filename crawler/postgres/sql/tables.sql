-- The graph. These tables change only under the lock on crawl's one row, so
-- depths and counts come out as they would with a single worker.

CREATE TABLE crawl (
    queued     bigint NOT NULL DEFAULT 0,
    requested  bigint NOT NULL DEFAULT 0, -- the URLs that are charged
    refreshing boolean NOT NULL DEFAULT false,
    stale      bigint NOT NULL DEFAULT 0, -- the counted records that have a failure
    indexed    boolean NOT NULL DEFAULT true -- false while the pages wait to be indexed again
);
INSERT INTO crawl DEFAULT VALUES;

CREATE TABLE outcomes (
    outcome text PRIMARY KEY,
    pages   bigint NOT NULL
);

-- Text from the web is indexed by hash, because a B-tree refuses long keys.
CREATE TABLE urls (
    id      bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    depth   bigint NOT NULL, -- as in store.Task; -1 for none
    detail  smallint NOT NULL DEFAULT 0,
    sitemap boolean NOT NULL DEFAULT false,
    listed  boolean NOT NULL DEFAULT false, -- counted in outcomes, unless excluded
    charged boolean NOT NULL DEFAULT false, -- counted against a limit on pages, likewise
    follow  boolean NOT NULL DEFAULT false, -- its record offers depths to its links
    outcome text NOT NULL DEFAULT '',
    url     text COLLATE "C" NOT NULL,
    trail   text NOT NULL,

    inspected boolean NOT NULL DEFAULT false,
    excluded  boolean NOT NULL DEFAULT false,
    failure   jsonb, -- a store.Failure, or null
    EXCLUDE USING hash (url WITH =)
) WITH (fillfactor = 85);

CREATE TABLE seeds (
    serial bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    url    text COLLATE "C" NOT NULL,
    source text NOT NULL,
    EXCLUDE USING hash (url WITH =)
);

CREATE TABLE hosts (
    id      bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name    text COLLATE "C" NOT NULL,
    EXCLUDE USING hash (name WITH =)
);

-- Claims step over the deleted rows at the head of a host's queue, so those are
-- vacuumed after a fixed number, however long the queue is.
CREATE TABLE queue (
    id    bigint PRIMARY KEY,
    host  bigint NOT NULL,
    depth bigint NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000, vacuum_index_cleanup = on);
CREATE INDEX ON queue (host, depth, id);

-- The bulk of a crawl. Workers write it side by side, each for its own hosts.

CREATE TABLE pages (
    id            bigint PRIMARY KEY, -- in urls
    checksum      bigint NOT NULL,
    fetched       timestamptz,
    status        int NOT NULL,
    listed        boolean NOT NULL, -- and not excluded
    url           text NOT NULL,
    outcome       text NOT NULL,
    error         text NOT NULL,
    content_type  text NOT NULL,
    canonical     text NOT NULL,
    etag          text NOT NULL,
    last_modified text NOT NULL,
    title         text NOT NULL,
    text          text NOT NULL,
    links         text[] COLLATE "C",
    searchable    boolean NOT NULL DEFAULT false, -- it is in the index, unless excluded
    outline       bytea, -- these three are packed as in store.Page
    refs          bytea,
    anchors       bytea,
    check_only    bytea -- a store.LinkSet
);
CREATE INDEX ON pages (outcome, id);

CREATE TABLE budgets (
    host  bigint NOT NULL,
    spent bigint NOT NULL,
    name  bytea NOT NULL
);
CREATE UNIQUE INDEX ON budgets (host, sha256(name));

-- The search index. Package index gives the format of summaries and blocks.
CREATE TABLE segments (
    id      bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    summary bytea NOT NULL
);

CREATE TABLE blocks (
    segment bigint NOT NULL,
    number  int NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (segment, number)
) WITH (toast_tuple_target = 8160);
ALTER TABLE blocks ALTER data SET STORAGE EXTERNAL;

-- The fleet. A lease lasts as long as its worker's row.

CREATE SEQUENCE worker_ids;

CREATE TABLE workers (
    id        bigint PRIMARY KEY,
    seen      timestamptz NOT NULL,
    expires   timestamptz NOT NULL,
    has_room  boolean NOT NULL,          -- it would take more hosts
    label     text NOT NULL,             -- the application_name of its connections
    requested bigint NOT NULL DEFAULT 0, -- pages since it joined, when it last told
    allowed   bigint NOT NULL DEFAULT 0  -- how far that number may go
);

-- Each worker's latest commit, by which one that is sent again is recognised.
CREATE TABLE receipts (
    worker   bigint PRIMARY KEY,
    serial   bigint NOT NULL,
    recorded bigint NOT NULL DEFAULT 0 -- what all its commits added to crawl.requested
);

-- Whoever waits for several of these rows takes them in order.
CREATE TABLE leases (
    host       bigint PRIMARY KEY,
    worker     bigint,
    not_before timestamptz NOT NULL DEFAULT clock_timestamp(),
    busy       boolean NOT NULL DEFAULT false -- it has queued URLs
);
CREATE INDEX ON leases (not_before, host) WHERE busy AND worker IS NULL;
CREATE INDEX ON leases (worker) WHERE worker IS NOT NULL;
