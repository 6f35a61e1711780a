package sqlite

import (
	"context"
	"runtime"

	"github.com/ncruces/go-sqlite3"

	"github.com/braid/braid/crawler/search"
)

// maxSearches returns how many searches may run at a time. Searching is all
// CPU, and the spares let quick searches past a few slow ones.
func maxSearches() int { return runtime.GOMAXPROCS(0) + 2 }

// readIndex is read, for at most maxSearches callers at a time.
func (s *Store) readIndex(ctx context.Context, f func(indexRows) error) error {
	if err := s.searches.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.searches.Release(1)
	return s.read(ctx, func(sql *statements) error { return f(indexRows{sql}) })
}

// Hosts implements [store.Reader]. The largest come first.
func (s *Store) Hosts(ctx context.Context) (hosts []search.Host, err error) {
	err = s.readIndex(ctx, func(rows indexRows) (err error) {
		hosts, err = s.index.Hosts(ctx, rows)
		return err
	})
	return hosts, err
}

// Search implements [store.Reader].
func (s *Store) Search(ctx context.Context, req search.Request) (results search.Results, err error) {
	if _, err := req.Parse(); err != nil { // the file has no part in that
		return search.Results{}, err
	}
	err = s.readIndex(ctx, func(rows indexRows) (err error) {
		results, err = s.index.Search(ctx, rows, req)
		return err
	})
	return results, err
}

// indexedAs returns [store.Entry.IndexedAs].
func (s *Store) indexedAs(ctx context.Context, sql *statements, page int64) (url string, err error) {
	shown, ok, err := s.index.ShownFor(ctx, indexRows{sql}, page)
	if err != nil || !ok {
		return "", err
	}
	err = sql.each(`SELECT url FROM urls WHERE id = ?`, func(row *sqlite3.Stmt) { url = row.ColumnText(0) }, shown)
	return url, err
}
