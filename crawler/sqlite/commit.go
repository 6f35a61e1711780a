package sqlite

import (
	"encoding/binary"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/store"
)

// A commit is the writing of one batch, by the rules of [store.Result].
type commit struct {
	*writer
	admit   func(url string) bool
	lowered []int64 // records whose links have yet to hear of their lesser depth
}

func (w *writer) commit(batch store.Batch) error {
	c := commit{writer: w, admit: batch.Admit}
	for _, url := range batch.Forget {
		if err := c.forget(url); err != nil {
			return err
		}
	}
	for _, seed := range batch.Seeds {
		if err := c.addSeed(seed); err != nil {
			return err
		}
	}
	for _, sitemap := range batch.Sitemaps {
		if err := c.addSitemap(sitemap); err != nil {
			return err
		}
	}
	for i := range batch.Results {
		if err := c.finish(&batch.Results[i]); err != nil {
			return err
		}
	}
	if err := c.spreadDepths(); err != nil {
		return err
	}
	return w.pause(batch.Pauses)
}

// forget keeps the URL's row, as the links of other pages may hold its ID.
func (c *commit) forget(url string) error {
	old, err := c.find(url)
	if err != nil || old.ID == 0 || old.queued {
		return err
	}
	c.known.Clear()
	for _, statement := range []string{
		`DELETE FROM seeds WHERE url = (SELECT url FROM urls WHERE id = ?)`,
		`DELETE FROM pages WHERE id = ?`,
		`DELETE FROM links WHERE id = ?`,
	} {
		if err := c.sql.exec(statement, old.ID); err != nil {
			return err
		}
	}
	return c.save(old, &node{Task: store.Task{ID: old.ID, URL: url, Depth: noDepth}})
}

func (c *commit) addSeed(seed store.Seed) error {
	if err := c.sql.exec(`INSERT OR IGNORE INTO seeds (url, moved_from) VALUES (?, ?)`, seed.URL, seed.From); err != nil {
		return err
	}
	old, err := c.find(seed.URL)
	if err != nil {
		return err
	}
	n := old
	c.lower(&n, 0, "")
	n.queued = n.queued || n.Detail == store.Unsettled
	return c.save(old, &n)
}

func (c *commit) addSitemap(sitemap store.Sitemap) error {
	old, err := c.find(sitemap.URL)
	if err != nil {
		return err
	}
	n := old
	c.lower(&n, 0, sitemap.Trail)
	if !n.Sitemap || n.Outcome == "" {
		n.Sitemap, n.queued, n.Detail = true, true, store.Unsettled
	}
	return c.save(old, &n)
}

func (c *commit) finish(r *store.Result) error {
	old, err := c.load(r.Task.ID)
	if err != nil {
		return err
	}
	n := old
	n.queued = n.Sitemap && !r.Task.Sitemap // it has yet to be read as one
	if r.Keep {
		return c.save(old, &n)
	}
	skipped := r.Page.Outcome == store.Skipped
	n.Outcome, n.Version, n.unlisted = r.Page.Outcome, r.Version, r.Unlisted
	if !n.queued {
		n.Detail, n.queued = r.Detail, skipped && n.Depth < r.Task.Depth
	}
	if !skipped {
		n.Trail = ""
	}
	if err := c.save(old, &n); err != nil {
		return err
	}
	p := &r.Page
	err = c.sql.exec(`REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		n.ID, p.Status, p.Error, p.ContentType, p.Canonical, p.Fetched.Unix(), n.URL, p.Title, p.Text)
	if err != nil {
		return err
	}
	if r.Budget != "" {
		err := c.sql.exec(`INSERT INTO budgets VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET spent = spent + 1`, store.HostOf(n.URL), r.Budget)
		if err != nil {
			return err
		}
	}
	if err := c.saveLinks(&n, r); err != nil {
		return err
	}
	return c.saveTwin(&n, r.Index, old.Outcome != "")
}

func (c *commit) saveLinks(from *node, r *store.Result) error {
	if len(r.Page.Links) == 0 {
		return c.sql.exec(`DELETE FROM links WHERE id = ?`, from.ID)
	}
	depth := from.linkDepth()
	if r.NoFollow {
		depth = noDepth
	}
	blob := make([]byte, 0, 2*len(r.Page.Links))
	var last int64
	for _, url := range r.Page.Links {
		id, err := c.link(url, depth, r)
		if err != nil {
			return err
		}
		blob, last = binary.AppendVarint(blob, id-last), id
	}
	return c.sql.exec(`REPLACE INTO links VALUES (?, ?, ?)`, from.ID, !r.NoFollow, blob)
}

func (n *node) linkDepth() int {
	if n.Outcome == store.Redirect {
		return n.Depth
	}
	return n.Depth + 1
}

// link offers depth to url, a link of r, and returns its ID.
func (c *commit) link(url string, depth int, r *store.Result) (int64, error) {
	hop := r.Page.Outcome == store.Redirect && depth != noDepth
	if known, ok := c.known.Get(url); ok && !hop && !improves(depth, known.depth) {
		return known.id, nil
	}
	old, err := c.find(url)
	if err != nil {
		return 0, err
	}
	n := old
	c.offer(&n, depth, r.LinkTrail)
	if hop && n.Outcome == store.Redirect && !n.queued {
		n.queued, n.Trail = true, r.LinkTrail
	}
	err = c.save(old, &n)
	c.known.Put(url, place{n.ID, n.Depth}, len(url))
	return n.ID, err
}

func improves(offer, depth int) bool { return offer != noDepth && (depth == noDepth || offer < depth) }

// offer is lower, and queues n if this is its first depth and it is admitted.
func (c *commit) offer(n *node, depth int, trail string) {
	if n.Depth == noDepth && depth != noDepth {
		n.queued = c.admit != nil && c.admit(n.URL)
	}
	c.lower(n, depth, trail)
}

// lower gives n the depth, if that is an improvement.
func (c *commit) lower(n *node, depth int, trail string) {
	switch {
	case !improves(depth, n.Depth):
		return
	case n.Depth == noDepth:
		n.Trail = trail
	case n.Outcome == store.Skipped:
		n.queued = true
	case n.Outcome != "":
		c.lowered = append(c.lowered, n.ID)
	}
	n.Depth = depth
}

// spreadDepths has each lowered record make its offers again.
func (c *commit) spreadDepths() error {
	for ; len(c.lowered) > 0; c.lowered = c.lowered[1:] {
		from, err := c.load(c.lowered[0])
		if err != nil {
			return err
		}
		var blob []byte
		err = c.sql.each(`SELECT targets FROM links WHERE id = ? AND follow`, func(row *sqlite3.Stmt) { blob = row.ColumnBlob(0, nil) }, from.ID)
		if err != nil {
			return err
		}
		for id := range targets(blob) {
			old, err := c.load(id)
			if err != nil {
				return err
			}
			n := old
			c.offer(&n, from.linkDepth(), "")
			if err := c.save(old, &n); err != nil {
				return err
			}
		}
	}
	return nil
}
