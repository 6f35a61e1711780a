package postgres

import (
	"context"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgdb"
)

// read runs statements that change nothing, and so can be repeated on another
// connection if theirs has died.
func (s *Store) read(ctx context.Context, statements func() error) error {
	return s.explain(pgdb.Retry(ctx, readerPatience, func() error {
		if err := s.prepare(ctx, s.pool); err != nil {
			return err
		}
		return statements()
	}))
}

// collect reads all the rows of a query.
func collect[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	err = s.read(ctx, func() error {
		rows, _ := s.pool.Query(ctx, query, args...) // the rows report any error
		all, err = pgx.CollectRows(rows, scan)
		return err
	})
	return all, err
}

// Pages implements [store.Reader]. It reads a few pages at a time and holds no
// transaction open, so a slow consumer costs the database nothing.
func (s *Store) Pages(ctx context.Context, filter store.Filter) iter.Seq2[store.Page, error] {
	const chunk = 128
	condition, args := "", []any{int64(0), filter.Brief, chunk}
	switch {
	case filter.URL != "":
		condition = "AND id = (SELECT id FROM urls WHERE url = $4) AND $5 IN ('', outcome)"
		args = append(args, filter.URL, filter.Outcome)
	case filter.Outcome != "":
		condition = "AND outcome = $4"
		args = append(args, filter.Outcome)
	}
	query := `
		SELECT id, url, (SELECT depth FROM urls WHERE id = p.id), outcome, status, error, content_type, title,
			CASE WHEN $2 THEN '' ELSE text END, CASE WHEN NOT $2 THEN links END, canonical, fetched,
			(SELECT sitemap FROM urls WHERE id = p.id)
		FROM pages p WHERE id > $1 AND listed ` + condition + ` ORDER BY id LIMIT $3`

	return func(yield func(store.Page, error) bool) {
		args := slices.Clone(args)
		for {
			pages, err := collect(ctx, s, scanPage, query, args...)
			if err != nil {
				yield(store.Page{}, err)
				return
			}
			for _, p := range pages {
				if !yield(p.Page, nil) {
					return
				}
			}
			if len(pages) < chunk {
				return
			}
			args[0] = pages[chunk-1].id
		}
	}
}

type numberedPage struct {
	id int64
	store.Page
}

func scanPage(row pgx.CollectableRow) (p numberedPage, err error) {
	var fetched pgtype.Timestamptz
	err = row.Scan(&p.id, &p.URL, &p.Depth, &p.Outcome, &p.Status, &p.Error, &p.ContentType, &p.Title,
		&p.Text, &p.Links, &p.Canonical, &fetched, &p.Sitemap)
	p.Fetched = fetched.Time.UTC()
	return p, err
}

// Referrers implements [store.Reader], by one pass over all links.
func (s *Store) Referrers(ctx context.Context, urls []string) (map[string][]store.Referrer, error) {
	type link struct {
		To string
		store.Referrer
	}
	// IS TRUE makes the list a hash table, where a join might be a nested loop.
	links, err := collect(ctx, s, pgx.RowToStructByPos[link], `
		SELECT link, url, outcome = 'redirect' FROM pages, unnest(links) link
		WHERE (link IN (SELECT unnest($1::text[]))) IS TRUE`, urls)
	if err != nil {
		return nil, err
	}
	referrers := make(map[string][]store.Referrer)
	for _, l := range links {
		referrers[l.To] = append(referrers[l.To], l.Referrer)
	}
	return referrers, nil
}

// Hosts implements [store.Reader].
func (s *Store) Hosts(ctx context.Context) ([]search.Host, error) {
	return collect(ctx, s, pgx.RowToStructByPos[search.Host],
		"SELECT name, visible FROM hosts WHERE visible > 0 ORDER BY visible DESC, name")
}

// countsColumns, selected from crawl, are the fields of a [store.Counts].
const countsColumns = "(SELECT coalesce(json_object_agg(outcome, pages), '{}') FROM outcomes WHERE pages > 0), queued"

// Counts implements [store.Reader].
func (s *Store) Counts(ctx context.Context) (counts store.Counts, err error) {
	err = s.read(ctx, func() error {
		return s.pool.QueryRow(ctx, "SELECT "+countsColumns+" FROM crawl").Scan(&counts.Outcomes, &counts.Queued)
	})
	return counts, err
}
