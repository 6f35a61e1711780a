package sqlite

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/ncruces/go-sqlite3"
)

// schema keeps what the loop reads and rewrites, in urls and links, apart from
// the bulk, in pages. The tables up to hosts share the id of urls.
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
	checksum INTEGER NOT NULL,

	inspected       INTEGER NOT NULL DEFAULT 0,
	excluded        INTEGER NOT NULL DEFAULT 0,
	failure_outcome TEXT NOT NULL DEFAULT '',
	failure_status  INTEGER NOT NULL DEFAULT 0,
	failure_error   TEXT NOT NULL DEFAULT ''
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

CREATE TABLE markup (
	id      INTEGER PRIMARY KEY,
	anchors BLOB NOT NULL, -- a store.Anchors
	refs    BLOB NOT NULL  -- a store.References
) STRICT;

CREATE TABLE twins ( -- the pages that may be indexed
	id       INTEGER PRIMARY KEY,
	content  INTEGER NOT NULL,
	identity INTEGER NOT NULL,
	alias    INTEGER NOT NULL,
	shown    INTEGER NOT NULL -- it is in the index
) STRICT;
CREATE INDEX twins_by_content ON twins (content, alias);
CREATE INDEX twins_by_identity ON twins (identity, alias);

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

CREATE TABLE crawl ( -- one row
	analyzer INTEGER NOT NULL, -- the version that made the index
	serial   INTEGER NOT NULL, -- how often the settings have changed
	settings BLOB NOT NULL
) STRICT;
INSERT INTO crawl VALUES (0, 0, x'');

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
	return conn.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, formatVersion) +
		schema + indexSchema)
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
