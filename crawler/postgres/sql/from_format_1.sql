-- Takes a crawl from format 1 to what tables.sql makes. The other scripts follow,
-- and the client then indexes the pages again.

-- Workers of format 1 cannot write format 2, so none may be alive. One that comes
-- back from a pause finds its functions gone, and can lease and commit nothing.
-- One that froze inside a transaction would keep its locks, so it is disconnected.
DO $$ BEGIN
    PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name IN (SELECT label FROM workers WHERE expires < clock_timestamp())
        AND datname = current_database() AND state <> 'idle';
EXCEPTION WHEN insufficient_privilege THEN
    NULL; -- it uses another role
END $$;
LOCK TABLE workers;
DO $$ BEGIN
    IF EXISTS (SELECT FROM workers WHERE expires > clock_timestamp()) THEN
        RAISE 'workers of format 1 are alive' USING ERRCODE = 'BR003';
    END IF;
END $$;
LOCK TABLE crawl, urls, pages, documents, hosts, leases;
DELETE FROM workers;
DELETE FROM receipts;
UPDATE leases SET worker = NULL WHERE worker IS NOT NULL;

DROP FUNCTION comes_first, review_successors, replace_document, count_documents,
    lock_graph, host_id, enqueue, set_depth, spread, offer, forget_seeds, add_roots, add_seeds, add_sitemaps,
    finish, requeue, refresh, free_hosts, heartbeat, lease_hosts, fence, reserve, leave;
DROP TYPE document_change, result;
DROP TABLE hidden;
DROP SEQUENCE document_ids;
ALTER TABLE hosts DROP visible;
ALTER TABLE workers RENAME hungry TO has_room;

ALTER TABLE crawl DROP documents, DROP visible, DROP words,
    ADD stale bigint NOT NULL DEFAULT 0, ADD indexed boolean NOT NULL DEFAULT true;
UPDATE crawl SET indexed = false;

ALTER TABLE urls ADD inspected boolean NOT NULL DEFAULT false, ADD excluded boolean NOT NULL DEFAULT false, ADD failure jsonb;
ALTER TABLE pages ADD searchable boolean NOT NULL DEFAULT false, ADD outline bytea, ADD refs bytea, ADD anchors bytea, ADD check_only bytea;

-- No record has its outline or references, so each gets a version that no response will match.
UPDATE pages p SET searchable = (SELECT id FROM documents WHERE page = p.id) IS NOT NULL,
    etag = '', last_modified = '', checksum = ((etag, last_modified, checksum) <> ('', '', 0))::int;
DROP TABLE documents;

-- Format 1 had no row for a URL that only links which were not followed lead to.
INSERT INTO urls (url, depth, trail)
SELECT DISTINCT link, -1, '' FROM urls u, unnest((SELECT links FROM pages WHERE id = u.id)) link
WHERE NOT u.follow AND (SELECT id FROM urls WHERE url = link) IS NULL;

-- These two tables are altered, and not made anew, to keep the rights granted on them.
TRUNCATE segments, blocks;
ALTER TABLE segments DROP bytes, DROP size, DROP documents, ADD summary bytea NOT NULL;
ALTER TABLE blocks DROP last_word, DROP data, ADD number int NOT NULL, ADD data bytea NOT NULL, ADD PRIMARY KEY (segment, number);
ALTER TABLE blocks ALTER data SET STORAGE EXTERNAL;
