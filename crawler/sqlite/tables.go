package sqlite

import (
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/store"
)

// A writer is the graph's tables.
var _ graph.Tables = (*writer)(nil)

// nodeColumns, selected from urls, are what scanNode reads.
const (
	nodeColumns = `urls.id, urls.url, depth, trail, outcome, detail, etag, modified, checksum, sitemap, inspected,
		queued, unlisted, excluded, failure_outcome, failure_status, failure_error`
	nodeColumnCount = 17
	depthColumn     = 2
)

func scanNode(row *sqlite3.Stmt) graph.Node {
	n := graph.Node{
		Task: store.Task{
			ID: row.ColumnInt64(0), URL: row.ColumnText(1), Depth: row.ColumnInt(depthColumn), Trail: row.ColumnText(3),
			Outcome: store.Outcome(row.ColumnText(4)), Detail: store.Detail(row.ColumnInt(5)),
			Version: store.Version{ETag: row.ColumnText(6), LastModified: row.ColumnText(7), Checksum: row.ColumnInt64(8)},
			Sitemap: row.ColumnBool(9), Inspected: row.ColumnBool(10),
		},
		Queued: row.ColumnBool(11), Unlisted: row.ColumnBool(12), Excluded: row.ColumnBool(13),
	}
	if outcome := row.ColumnText(14); outcome != "" {
		n.Failure = store.Failure{Outcome: store.Outcome(outcome), Status: row.ColumnInt(15), Error: row.ColumnText(16)}
	}
	return n
}

func findNode(sql *statements, url string) (graph.Node, error) {
	n := graph.NewNode(url)
	err := sql.each(`SELECT `+nodeColumns+` FROM urls WHERE url = ?`, func(row *sqlite3.Stmt) { n = scanNode(row) }, url)
	return n, err
}

func (w *writer) Peek(url string) (id int64, depth int, ok bool) {
	known, ok := w.known.Get(url)
	return known.id, known.depth, ok
}

func (w *writer) Find(url string) (graph.Node, error) { return findNode(w.sql, url) }

func (w *writer) Load(id int64) (n graph.Node, err error) {
	err = w.sql.each(`SELECT `+nodeColumns+` FROM urls WHERE id = ?`, func(row *sqlite3.Stmt) { n = scanNode(row) }, id)
	return n, err
}

// Save also keeps the counters and the cache in step.
func (w *writer) Save(old graph.Node, n *graph.Node) (err error) {
	switch {
	case n.ID == 0:
		err = w.sql.exec(`
			INSERT INTO urls (url, host, depth, trail, queued, sitemap, outcome, detail, unlisted, etag, modified, checksum)
			VALUES (?, ?, ?, ?, ?, ?, '', 0, 0, '', '', 0)`,
			n.URL, store.HostOf(n.URL), n.Depth, n.Trail, n.Queued, n.Sitemap)
		n.ID = w.sql.conn.LastInsertRowID()
	case *n != old:
		err = w.sql.exec(`
			UPDATE urls SET depth = ?, trail = ?, queued = ?, sitemap = ?, outcome = ?, detail = ?, unlisted = ?,
				etag = ?, modified = ?, checksum = ?, inspected = ?, excluded = ?,
				failure_outcome = ?, failure_status = ?, failure_error = ? WHERE id = ?`,
			n.Depth, n.Trail, n.Queued, n.Sitemap, string(n.Outcome), int(n.Detail), n.Unlisted,
			n.Version.ETag, n.Version.LastModified, n.Version.Checksum, n.Inspected, n.Excluded,
			string(n.Failure.Outcome), n.Failure.Status, n.Failure.Error, n.ID)
	}
	if *n != old {
		w.tally(&old, -1)
		w.tally(n, +1)
	}
	w.known.Put(n.URL, place{n.ID, n.Depth}, len(n.URL))
	return err
}

func (w *writer) tally(n *graph.Node, sign int) {
	if n.Queued {
		w.queued[store.HostOf(n.URL)] += sign
	}
	n.Tally(&w.counts, sign)
}

func (w *writer) SaveRecord(n *graph.Node, r *store.Result, links []int64) error {
	p := &r.Page
	err := w.sql.exec(`REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		n.ID, p.Status, p.Error, p.ContentType, p.Canonical, p.Fetched.Unix(), n.URL, p.Title, p.Text)
	if err == nil && r.Budget != "" {
		err = w.sql.exec(`INSERT INTO budgets VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET spent = spent + 1`, store.HostOf(n.URL), r.Budget)
	}
	if err == nil {
		err = w.replaceRow("links", n.ID, len(links) > 0, `(?, ?, ?, ?)`, !r.NoFollow, packTargets(links), []byte(r.CheckOnly))
	}
	if err == nil {
		err = w.replaceRow("markup", n.ID, len(p.References)+len(p.Anchors) > 0, `(?, ?, ?)`, []byte(p.Anchors), []byte(p.References))
	}
	if err != nil {
		return err
	}
	return w.replaceRow("outlines", n.ID, r.Index != nil || len(p.Outline) > 0, `(?, ?, ?)`, r.Index != nil, p.Outline)
}

// replaceRow writes the row of a table that has an ID, or else deletes it.
func (w *writer) replaceRow(table string, id int64, present bool, placeholders string, values ...any) error {
	if !present {
		return w.sql.exec(`DELETE FROM `+table+` WHERE id = ?`, id)
	}
	return w.sql.exec(`REPLACE INTO `+table+` VALUES `+placeholders, append([]any{id}, values...)...)
}

func (w *writer) FollowedLinks(id int64) (links []int64, checkOnly store.LinkSet, err error) {
	err = w.sql.each(`SELECT targets, check_only FROM links WHERE id = ? AND follow`, func(row *sqlite3.Stmt) {
		links, checkOnly = slices.Collect(targets(row.ColumnRawBlob(0))), row.ColumnBlob(1, nil)
	}, id)
	return links, checkOnly, err
}

func (w *writer) AddSeed(seed store.Seed) error {
	return w.sql.exec(`INSERT OR IGNORE INTO seeds (url, moved_from) VALUES (?, ?)`, seed.URL, seed.From)
}

func (w *writer) Forget(n *graph.Node) error {
	for _, table := range []string{"pages", "links", "markup", "outlines"} {
		if err := w.replaceRow(table, n.ID, false, ""); err != nil {
			return err
		}
	}
	if n.Outcome != "" {
		w.index.Put(n.ID, nil)
	}
	return w.sql.exec(`DELETE FROM seeds WHERE url = ?`, n.URL)
}
