package sqlite

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/search"
	"github.com/braid/braid/crawler/store"
)

// A testStore has a writer, and one page with the text "word".
type testStore struct {
	*Store
	t      *testing.T
	writer *writer
}

func newTestStore(t *testing.T) testStore {
	t.Helper()
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "crawl.db"))
	require.NoError(t, err)
	w, err := newWriter(s.connect)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, w.close())
		assert.NoError(t, s.Close())
	})
	page := store.Page{URL: "http://a.test/", Outcome: store.OK, Text: "word"}
	require.NoError(t, w.write(t.Context(), func() error {
		return w.commit(store.Batch{
			Seeds:   []store.Seed{{URL: page.URL}},
			Results: []store.Result{{Task: store.Task{ID: 1}, Page: page, Index: store.Analyze(&page)}},
		})
	}))
	return testStore{s, t, w}
}

func TestSearchStopsWhenItsContextEnds(t *testing.T) {
	x := newTestStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.NoError(t, x.read(ctx, func(sql *statements) error { // the next search gets this connection
		return sql.conn.Trace(sqlite3.TRACE_STMT, func(_ sqlite3.TraceEvent, stmt, _ any) error {
			if stmt, ok := stmt.(*sqlite3.Stmt); ok && strings.Contains(stmt.SQL(), "FROM blocks") {
				cancel()
			}
			return nil
		})
	}))
	_, err := x.Search(ctx, search.Request{Query: "word"})
	require.ErrorIs(t, err, context.Canceled)
	results, err := x.Search(t.Context(), search.Request{Query: "word"})
	require.NoError(t, err, "the connection is fit for use")
	assert.Equal(t, 1, results.Total)
}
