-- What a new crawl and one that comes from format 1 both get.

DO $$ BEGIN
    ALTER TABLE pages ALTER text SET COMPRESSION lz4, ALTER links SET COMPRESSION lz4,
        ALTER outline SET COMPRESSION lz4, ALTER refs SET COMPRESSION lz4, ALTER anchors SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- the server was built with the slower pglz alone
END $$;

CREATE TABLE settings (
    serial bigint NOT NULL DEFAULT 0, -- how often they have changed
    data   bytea
);
INSERT INTO settings DEFAULT VALUES;

-- The latest run, as the last worker to leave has described it.
CREATE TABLE run (
    started timestamptz,
    ended   timestamptz,
    state   text NOT NULL DEFAULT '',
    cause   text NOT NULL DEFAULT ''
);
INSERT INTO run DEFAULT VALUES;
