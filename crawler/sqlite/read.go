package sqlite

import (
	"context"
	"iter"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/internal/cache"
	"github.com/braid/braid/crawler/store"
)

// Pages implements [store.Reader]. It sees the crawl as of one commit.
func (s *Store) Pages(ctx context.Context, filter store.Filter) iter.Seq2[store.Page, error] {
	return func(yield func(store.Page, error) bool) {
		wanted := true
		err := s.read(ctx, func(sql *statements) error {
			return readPages(sql, filter, func(page store.Page) bool {
				wanted = yield(page, nil)
				return wanted
			})
		})
		if err != nil && wanted {
			yield(store.Page{}, err)
		}
	}
}

func readPages(sql *statements, filter store.Filter, yield func(store.Page) bool) error {
	bulk, match := `p.text, (SELECT targets FROM links WHERE id = u.id)`, `?2 = ''`
	if filter.Brief {
		bulk = `'', NULL`
	}
	if filter.URL != "" {
		match = `u.url = ?2`
	}
	query := `
		SELECT u.url, u.depth, u.outcome, p.status, p.error, p.content_type, p.canonical, p.fetched, p.title, ` + bulk + `, u.sitemap
		FROM urls u CROSS JOIN pages p USING (id)
		WHERE u.outcome != '' AND NOT u.unlisted AND ?1 IN ('', u.outcome) AND ` + match + ` ORDER BY u.id`
	names := cache.Cache[int64, string]{Size: urlCacheSize}
	var failure error
	err := sql.while(query, func(row *sqlite3.Stmt) bool {
		page := store.Page{
			URL: row.ColumnText(0), Depth: row.ColumnInt(1), Outcome: store.Outcome(row.ColumnText(2)),
			Status: row.ColumnInt(3), Error: row.ColumnText(4), ContentType: row.ColumnText(5), Canonical: row.ColumnText(6),
			Fetched: time.Unix(row.ColumnInt64(7), 0), Title: row.ColumnText(8), Text: row.ColumnText(9),
			Sitemap: row.ColumnBool(11),
		}
		page.Links, failure = linkURLs(sql, &names, row.ColumnBlob(10, nil))
		return failure == nil && yield(page)
	}, string(filter.Outcome), filter.URL)
	if err != nil {
		return err
	}
	return failure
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
		return sql.each(`SELECT l.targets, u.url, u.outcome FROM links l CROSS JOIN urls u USING (id)`,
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
		case refreshingCounter:
			refreshing = true
		default:
			counts.Outcomes[store.Outcome(name)] = n
		}
	})
	return counts, refreshing, err
}
