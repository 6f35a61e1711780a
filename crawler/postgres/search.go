package postgres

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/braid/braid/crawler/search"
)

// Search implements [store.Reader].
//
// The index is not a tsvector, which keeps 255 places of a word, none past
// 16,383 and 1 MB in all, and has to be read whole to rank a page. It is a
// table of posting lists, which workers build and searches read directly.
func (s *Store) Search(ctx context.Context, req search.Request) (results search.Results, err error) {
	if _, err := req.Parse(); err != nil { // the database has no part in that
		return search.Results{}, err
	}
	err = s.readSnapshot(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		results, err = s.index.Search(ctx, indexRows{tx}, req)
		return err
	})
	return results, err
}

// Hosts implements [store.Reader].
func (s *Store) Hosts(ctx context.Context) (hosts []search.Host, err error) {
	err = s.readSnapshot(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		hosts, err = s.index.Hosts(ctx, indexRows{tx})
		return err
	})
	return hosts, err
}

// isText reports whether PostgreSQL can take s as text.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
