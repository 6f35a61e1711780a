package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/internal/pgdb"
)

var errSessionClosed = errors.New("the session is closed")

// read runs statements that change nothing, and so can be repeated on another
// connection if theirs has died. A crawl reads too, so while the store has a session
// they go through that, and outlast whatever its commits would.
func (s *Store) read(ctx context.Context, statements func(context.Context, *pgxpool.Pool) error) error {
	for w := s.sessions.any(); w != nil; w = s.sessions.any() {
		if err := w.read(ctx, statements); !errors.Is(err, errSessionClosed) {
			return err
		}
	}
	return s.explain(pgdb.Retry(ctx, readerPatience, func() error {
		if err := s.prepare(ctx); err != nil {
			return err
		}
		return statements(ctx, s.pool)
	}))
}

// read fails with errSessionClosed if the session is closed before it has succeeded.
func (w *session) read(ctx context.Context, statements func(context.Context, *pgxpool.Pool) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.open, cancel)()
	err := w.pool.reads.Acquire(ctx, 1)
	if err == nil {
		defer w.pool.reads.Release(1)
		err = w.untilAnswered(ctx, func(ctx context.Context) error { return statements(ctx, w.pool.Pool) })
	}
	if err != nil && w.open.Err() != nil {
		return errSessionClosed
	}
	return err
}

// readSnapshot is read in a transaction that sees the crawl as of one moment.
func (s *Store) readSnapshot(ctx context.Context, statements func(context.Context, pgx.Tx) error) error {
	return s.read(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		snapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
		return pgx.BeginTxFunc(ctx, db, snapshot, func(tx pgx.Tx) error { return statements(ctx, tx) })
	})
}

// collect reads all the rows of a query.
func collect[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	err = s.read(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		rows, _ := db.Query(ctx, query, args...) // the rows report any error
		all, err = pgx.CollectRows(rows, scan)
		return err
	})
	return all, err
}

// Pages implements [store.Reader]. It reads a few pages at a time and holds no
// transaction open, so a slow consumer costs the database nothing.
func (s *Store) Pages(ctx context.Context, filter store.Filter) iter.Seq2[store.Page, error] {
	source, condition, args := "pages", "u.listed", []any{int64(0), pageChunk}
	if filter.Queued {
		source, condition = "queue", "true"
	} else if filter.Unlisted {
		condition = "true"
	}
	keys := "SELECT id FROM " + source + " WHERE id > $1"
	if filter.URL != "" {
		args = append(args, filter.URL)
		keys += " AND id = (SELECT id FROM urls WHERE url = $3)"
	}
	if filter.Outcome != "" {
		args = append(args, filter.Outcome)
		match := fmt.Sprint(" AND outcome = $", len(args))
		if filter.Queued {
			match = fmt.Sprint(" AND (SELECT outcome FROM urls WHERE id = queue.id) = $", len(args))
		}
		keys += match
	}
	query := selectEntries(filter, keys) + " WHERE NOT u.excluded AND " + condition + " ORDER BY k.id LIMIT $2"

	return func(yield func(store.Page, error) bool) {
		args := slices.Clone(args)
		for {
			pages, err := collect(ctx, s, scanEntry, query, args...)
			if err != nil {
				yield(store.Page{}, err)
				return
			}
			for _, p := range pages {
				if !yield(p.Page, nil) {
					return
				}
			}
			if len(pages) < pageChunk {
				return
			}
			args[0] = pages[pageChunk-1].id
		}
	}
}

// selectEntries returns a query for what scanEntry reads, with the parts that filter
// wants. keys selects the IDs.
func selectEntries(filter store.Filter, keys string) string {
	part := func(part store.Parts, column, otherwise string) string {
		if filter.Wants(part) {
			return ", " + column
		}
		return ", " + otherwise
	}
	return `
		SELECT u.id, u.url, u.depth, u.sitemap, u.outcome, u.inspected, u.outcome <> '' AND NOT u.listed, coalesce(u.failure, '{}'),
			u.excluded, u.detail, coalesce(p.status, 0), coalesce(p.error, ''),
			coalesce(p.content_type, ''), coalesce(p.title, ''), coalesce(p.canonical, ''), p.fetched` +
		part(store.WithText, "coalesce(p.text, '')", "''") +
		part(store.WithLinks, "p.links", "CASE u.outcome WHEN 'redirect' THEN p.links END") +
		part(store.WithOutline, "p.outline", "NULL::bytea") +
		part(store.WithReferences, "p.refs", "NULL::bytea") +
		part(store.WithAnchors, "p.anchors", "NULL::bytea") + `
		FROM (` + keys + `) k CROSS JOIN LATERAL (SELECT * FROM urls WHERE id = k.id LIMIT 1) u
		LEFT JOIN LATERAL (SELECT * FROM pages WHERE id = k.id LIMIT 1) p ON true`
}

// An entry is a known URL. Its Queued and IndexedAs are not set.
type entry struct {
	store.Entry
	id int64
}

func scanEntry(row pgx.CollectableRow) (e entry, err error) {
	var fetched pgtype.Timestamptz
	err = row.Scan(&e.id, &e.URL, &e.Depth, &e.Sitemap, &e.Outcome, &e.Inspected, &e.Unlisted, &e.Failure,
		&e.Excluded, &e.Detail, &e.Status, &e.Error, &e.ContentType, &e.Title, &e.Canonical, &fetched,
		&e.Text, &e.Links, &e.Outline, (*[]byte)(&e.References), (*[]byte)(&e.Anchors))
	e.Depth, e.CheckOnly = store.SplitDepth(e.Depth)
	e.Known, e.Fetched = true, fetched.Time.UTC()
	return e, err
}

// Lookup implements [store.Reader].
func (s *Store) Lookup(ctx context.Context, url string) (found store.Entry, err error) {
	found.URL, found.Depth = url, store.NoDepth
	if !isText(url) {
		return found, nil
	}
	err = s.readSnapshot(ctx, func(ctx context.Context, tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, selectEntries(store.Filter{Brief: true}, "SELECT id FROM urls WHERE url = $1"), url)
		entries, err := pgx.CollectRows(rows, scanEntry)
		if err != nil || len(entries) == 0 {
			return err
		}
		found = entries[0].Entry
		shown, _, err := s.index.ShownFor(ctx, indexRows{tx}, entries[0].id)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM queue WHERE id = $1), coalesce((SELECT url FROM urls WHERE id = $2), '')",
			entries[0].id, shown).Scan(&found.Queued, &found.IndexedAs)
	})
	return found, err
}

// Referrers implements [store.Reader], by one pass over all links.
func (s *Store) Referrers(ctx context.Context, urls []string) (map[string][]store.Referrer, error) {
	type link struct {
		To string
		store.Referrer
	}
	// IS TRUE makes the list a hash table, where a join might be a nested loop.
	links, err := collect(ctx, s, pgx.RowToStructByPos[link], `
		SELECT link, url, outcome = 'redirect' FROM pages p, unnest(links) link
		WHERE (link IN (SELECT unnest($1::text[]))) IS TRUE AND (listed OR NOT (SELECT excluded FROM urls WHERE id = p.id))`, urls)
	if err != nil {
		return nil, err
	}
	referrers := make(map[string][]store.Referrer)
	for _, l := range links {
		referrers[l.To] = append(referrers[l.To], l.Referrer)
	}
	return referrers, nil
}

// countsColumns, selected from crawl, are the fields of a [store.Counts].
const countsColumns = "(SELECT coalesce(json_object_agg(outcome, pages), '{}') FROM outcomes WHERE pages > 0), queued, stale"

// Counts implements [store.Reader].
func (s *Store) Counts(ctx context.Context) (counts store.Counts, err error) {
	err = s.read(ctx, func(ctx context.Context, db *pgxpool.Pool) error {
		return db.QueryRow(ctx, "SELECT "+countsColumns+" FROM crawl").Scan(&counts.Outcomes, &counts.Queued, &counts.Stale)
	})
	return counts, err
}
