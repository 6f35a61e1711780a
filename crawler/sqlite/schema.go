package sqlite

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/ncruces/go-sqlite3"
)

// schema keeps what the loop reads and rewrites, in urls and links, apart from
// the bulk, in pages. Those three, markup and outlines share their IDs.
const schema = `
CREATE TABLE urls (
	id       INTEGER PRIMARY KEY,
	url      TEXT NOT NULL UNIQUE,
	host     TEXT NOT NULL,
	depth    INTEGER NOT NULL, -- -1 for none
	trail    TEXT NOT NULL,
	queued   INTEGER NOT NULL,
	sitemap  INTEGER NOT NULL,
	outcome  TEXT NOT NULL,    -- empty without a record
	detail   INTEGER NOT NULL,
	unlisted INTEGER NOT NULL,
	etag     TEXT NOT NULL,
	modified TEXT NOT NULL,
	checksum INTEGER NOT NULL
) STRICT;
CREATE INDEX frontier ON urls (host, depth) WHERE queued;

CREATE TABLE links (
	id      INTEGER PRIMARY KEY,
	follow  INTEGER NOT NULL,
	targets BLOB NOT NULL -- IDs, each as a signed varint of its difference from the last
) STRICT;

CREATE TABLE pages (
	id           INTEGER PRIMARY KEY,
	status       INTEGER NOT NULL,
	error        TEXT NOT NULL,
	content_type TEXT NOT NULL,
	canonical    TEXT NOT NULL,
	fetched      INTEGER NOT NULL, -- Unix seconds
	url          TEXT NOT NULL,
	title        TEXT NOT NULL,
	text         TEXT NOT NULL
) STRICT;

CREATE TABLE hosts (
	name   TEXT PRIMARY KEY,
	queued INTEGER NOT NULL DEFAULT 0,
	resume INTEGER NOT NULL DEFAULT 0 -- Unix milliseconds
) STRICT, WITHOUT ROWID;
CREATE INDEX hosts_with_work ON hosts (resume) WHERE queued > 0;

CREATE TABLE budgets (
	host  TEXT,
	name  TEXT,
	spent INTEGER NOT NULL,
	PRIMARY KEY (host, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE seeds (
	id         INTEGER PRIMARY KEY AUTOINCREMENT,
	url        TEXT NOT NULL UNIQUE,
	moved_from TEXT NOT NULL
) STRICT;

CREATE TABLE counters ( -- one for each outcome, and those named below
	name TEXT PRIMARY KEY,
	n    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
` + sinceFormat2

// sinceFormat2 is the part of the schema that an upgrade from format 1 adds.
const sinceFormat2 = `
ALTER TABLE urls ADD inspected       INTEGER NOT NULL DEFAULT 0;
ALTER TABLE urls ADD excluded        INTEGER NOT NULL DEFAULT 0;
ALTER TABLE urls ADD failure_outcome TEXT NOT NULL DEFAULT '';
ALTER TABLE urls ADD failure_status  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE urls ADD failure_error   TEXT NOT NULL DEFAULT '';

ALTER TABLE links ADD check_only BLOB NOT NULL DEFAULT x''; -- a store.LinkSet

CREATE TABLE markup (
	id      INTEGER PRIMARY KEY,
	anchors BLOB NOT NULL, -- a store.Anchors
	refs    BLOB NOT NULL  -- a store.References
) STRICT;

CREATE TABLE outlines (
	id         INTEGER PRIMARY KEY,
	searchable INTEGER NOT NULL, -- the page is in the index, unless it is excluded
	outline    BLOB NOT NULL
) STRICT;

-- The search index. Package index gives the format of summaries and blocks.
CREATE TABLE segments (
	id      INTEGER PRIMARY KEY AUTOINCREMENT,
	summary BLOB NOT NULL
) STRICT;

CREATE TABLE blocks (
	id   INTEGER PRIMARY KEY, -- its segment's ID << 24 | its number
	data BLOB NOT NULL
) STRICT;

CREATE TABLE crawl ( -- one row
	serial   INTEGER NOT NULL, -- how often the settings have changed
	settings BLOB NOT NULL
) STRICT;
INSERT INTO crawl VALUES (0, x'');

CREATE TABLE run ( -- the latest, if any
	id      INTEGER PRIMARY KEY,
	state   TEXT NOT NULL,
	cause   TEXT NOT NULL,
	started INTEGER NOT NULL, -- Unix milliseconds
	active  INTEGER NOT NULL  -- when it last wrote
) STRICT;
`

// Rows of counters.
const (
	queuedCounter     = "#queued"
	staleCounter      = "#stale"
	refreshingCounter = "#refreshing" // 1 while a refresh is under way
)

func createSchema(conn *sqlite3.Conn) error {
	return conn.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, formatVersion) + schema)
}

func packTargets(ids []int64) []byte {
	blob := make([]byte, 0, 2*len(ids))
	var last int64
	for _, id := range ids {
		blob, last = binary.AppendVarint(blob, id-last), id
	}
	return blob
}

// targets yields the IDs in the column of that name.
func targets(blob []byte) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for id := int64(0); ; {
			delta, size := binary.Varint(blob)
			if id += delta; size <= 0 || !yield(id) {
				return
			}
			blob = blob[size:]
		}
	}
}
