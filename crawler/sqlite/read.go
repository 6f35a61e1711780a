package sqlite

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/internal/graph"
	"github.com/braid/braid/crawler/store"
)

// Pages implements [store.Reader]. It sees the crawl as of one commit.
func (s *Store) Pages(ctx context.Context, filter store.Filter) iter.Seq2[store.Page, error] {
	return func(yield func(store.Page, error) bool) {
		wanted := true
		err := s.read(ctx, func(sql *statements) error {
			return readPages(sql, filter, shownBy(filter), func(_ *graph.Node, page store.Page) bool {
				wanted = yield(page, nil)
				return wanted
			})
		})
		if err != nil && wanted {
			yield(store.Page{}, err)
		}
	}
}

// Lookup implements [store.Reader].
func (s *Store) Lookup(ctx context.Context, url string) (entry store.Entry, err error) {
	err = s.read(ctx, func(sql *statements) error {
		n, err := findNode(sql, url)
		if entry = n.Entry(n.Page()); err != nil || n.Outcome == "" {
			return err
		}
		if entry.IndexedAs, err = s.indexedAs(ctx, sql, n.ID); err != nil {
			return err
		}
		return readPages(sql, store.Filter{Brief: true, URL: url}, `true`, func(_ *graph.Node, page store.Page) bool {
			entry.Page = page
			return false
		})
	})
	return entry, err
}

// shownBy returns the SQL condition for the URLs that filter lets through,
// whatever their outcome.
func shownBy(filter store.Filter) string {
	switch {
	case filter.Queued:
		return `NOT excluded AND queued`
	case filter.Unlisted:
		return `NOT excluded AND outcome != ''`
	}
	return `NOT excluded AND outcome != '' AND NOT unlisted`
}

// readPages yields the URLs that have filter's URL and outcome and meet an SQL condition.
func readPages(sql *statements, filter store.Filter, condition string, yield func(*graph.Node, store.Page) bool) error {
	part := func(part store.Parts, column, otherwise string) string {
		if filter.Wants(part) {
			return ", " + column
		}
		return ", " + otherwise
	}
	const links = `(SELECT targets FROM links WHERE id = urls.id)`
	match := `?2 = ''`
	if filter.URL != "" {
		match = `urls.url = ?2`
	}
	query := `SELECT ` + nodeColumns + `, status, error, content_type, canonical, fetched, title` +
		part(store.WithText, `text`, `NULL`) +
		part(store.WithLinks, links, `iif(outcome = 'redirect', `+links+`, NULL)`) +
		part(store.WithReferences, `(SELECT refs FROM markup WHERE id = urls.id)`, `NULL`) +
		part(store.WithAnchors, `(SELECT anchors FROM markup WHERE id = urls.id)`, `NULL`) +
		part(store.WithOutline, `(SELECT outline FROM outlines WHERE id = urls.id)`, `NULL`) + `
		FROM urls LEFT JOIN pages USING (id) WHERE ` + condition + ` AND ?1 IN ('', outcome) AND ` + match + ` ORDER BY urls.id`
	names := cache.Cache[int64, string]{Size: urlCacheSize}
	var failure error
	err := sql.while(query, func(row *sqlite3.Stmt) bool {
		const at = nodeColumnCount
		n := scanNode(row)
		p := n.Page()
		if n.Outcome != "" {
			p.Status, p.Error, p.ContentType = row.ColumnInt(at), row.ColumnText(at+1), row.ColumnText(at+2)
			p.Canonical, p.Fetched = row.ColumnText(at+3), time.Unix(row.ColumnInt64(at+4), 0)
			p.Title, p.Text = row.ColumnText(at+5), row.ColumnText(at+6)
			p.References, p.Anchors, p.Outline = row.ColumnBlob(at+8, nil), row.ColumnBlob(at+9, nil), row.ColumnBlob(at+10, nil)
			p.Links, failure = linkURLs(sql, &names, row.ColumnBlob(at+7, nil))
		}
		return failure == nil && yield(&n, p)
	}, string(filter.Outcome), filter.URL)
	return cmp.Or(err, failure)
}

func linkURLs(sql *statements, names *cache.Cache[int64, string], blob []byte) ([]string, error) {
	var urls []string
	for id := range targets(blob) {
		url, ok := names.Get(id)
		if !ok {
			if err := sql.each(`SELECT url FROM urls WHERE id = ?`, func(row *sqlite3.Stmt) { url = row.ColumnText(0) }, id); err != nil {
				return nil, err
			}
			names.Put(id, url, len(url))
		}
		urls = append(urls, url)
	}
	return urls, nil
}

// Referrers implements [store.Reader]. It reads every page's links, which take
// a byte or two each.
func (s *Store) Referrers(ctx context.Context, urls []string) (map[string][]store.Referrer, error) {
	found := map[string][]store.Referrer{}
	err := s.read(ctx, func(sql *statements) error {
		wanted := make(map[int64]string, len(urls))
		for _, url := range urls {
			if err := sql.each(`SELECT id FROM urls WHERE url = ?`, func(row *sqlite3.Stmt) { wanted[row.ColumnInt64(0)] = url }, url); err != nil {
				return err
			}
		}
		return sql.each(`SELECT l.targets, u.url, u.outcome FROM links l CROSS JOIN urls u USING (id) WHERE NOT u.excluded`,
			func(row *sqlite3.Stmt) {
				var from store.Referrer
				for id := range targets(row.ColumnBlob(0, nil)) {
					if url, ok := wanted[id]; ok {
						if from.URL == "" {
							from = store.Referrer{URL: row.ColumnText(1), Redirect: row.ColumnText(2) == string(store.Redirect)}
						}
						found[url] = append(found[url], from)
					}
				}
			})
	})
	return found, err
}

// Counts implements [store.Reader].
func (s *Store) Counts(ctx context.Context) (counts store.Counts, err error) {
	err = s.read(ctx, func(sql *statements) (err error) {
		counts, _, err = readCounts(sql)
		return err
	})
	return counts, err
}

func readCounts(sql *statements) (counts store.Counts, refreshing bool, err error) {
	counts.Outcomes = map[store.Outcome]int{}
	err = sql.each(`SELECT name, n FROM counters WHERE n != 0`, func(row *sqlite3.Stmt) {
		switch name, n := row.ColumnText(0), row.ColumnInt(1); name {
		case queuedCounter:
			counts.Queued = n
		case staleCounter:
			counts.Stale = n
		case refreshingCounter:
			refreshing = true
		default:
			counts.Outcomes[store.Outcome(name)] = n
		}
	})
	return counts, refreshing, err
}
