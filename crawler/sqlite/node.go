package sqlite

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/store"
)

const noDepth = -1

// A node is a row of urls. Its ID is 0 until it has been saved.
type node struct {
	store.Task
	queued, unlisted bool
}

const nodeColumns = `id, url, depth, trail, outcome, detail, etag, modified, checksum, sitemap, queued, unlisted`

func scanNode(row *sqlite3.Stmt) node {
	return node{
		Task: store.Task{
			ID: row.ColumnInt64(0), URL: row.ColumnText(1), Depth: row.ColumnInt(2), Trail: row.ColumnText(3),
			Outcome: store.Outcome(row.ColumnText(4)), Detail: store.Detail(row.ColumnInt(5)),
			Version: store.Version{ETag: row.ColumnText(6), LastModified: row.ColumnText(7), Checksum: row.ColumnInt64(8)},
			Sitemap: row.ColumnBool(9),
		},
		queued: row.ColumnBool(10), unlisted: row.ColumnBool(11),
	}
}

// find returns the node of url, which is an unsaved one if url is new.
func (w *writer) find(url string) (node, error) {
	n := node{Task: store.Task{URL: url, Depth: noDepth}}
	err := w.sql.each(`SELECT `+nodeColumns+` FROM urls WHERE url = ?`, func(row *sqlite3.Stmt) { n = scanNode(row) }, url)
	return n, err
}

func (w *writer) load(id int64) (n node, err error) {
	err = w.sql.each(`SELECT `+nodeColumns+` FROM urls WHERE id = ?`, func(row *sqlite3.Stmt) { n = scanNode(row) }, id)
	return n, err
}

// save replaces old, as it was read, with n, and keeps the counters in step.
func (w *writer) save(old node, n *node) error {
	if n.ID != 0 && *n == old {
		return nil
	}
	w.tally(&old, -1)
	w.tally(n, +1)
	if n.ID != 0 {
		return w.sql.exec(`
			UPDATE urls SET depth = ?, trail = ?, queued = ?, sitemap = ?,
				outcome = ?, detail = ?, unlisted = ?, etag = ?, modified = ?, checksum = ? WHERE id = ?`,
			n.Depth, n.Trail, n.queued, n.Sitemap,
			string(n.Outcome), int(n.Detail), n.unlisted, n.Version.ETag, n.Version.LastModified, n.Version.Checksum, n.ID)
	}
	err := w.sql.exec(`INSERT INTO urls VALUES (NULL, ?, ?, ?, ?, ?, ?, '', 0, 0, '', '', 0)`,
		n.URL, store.HostOf(n.URL), n.Depth, n.Trail, n.queued, n.Sitemap)
	n.ID = w.sql.conn.LastInsertRowID()
	return err
}

func (w *writer) tally(n *node, sign int) {
	if n.queued {
		w.queued[store.HostOf(n.URL)] += sign
	}
	if n.Outcome != "" && !n.unlisted {
		w.counters[string(n.Outcome)] += sign
	}
}
