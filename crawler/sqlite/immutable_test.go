package sqlite

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/store"
)

func TestReadWithoutLocksFailsIfACrawlChangesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	crawl := func(seed string) error {
		st, err := Open(t.Context(), path)
		require.NoError(t, err)
		session, err := st.Join(t.Context())
		require.NoError(t, err)
		_, err = session.Commit(t.Context(), store.Batch{Seeds: []store.Seed{{URL: seed}}})
		require.NoError(t, err)
		require.NoError(t, session.Close())
		return st.Close()
	}
	require.NoError(t, crawl("http://a.test/"))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))

	readers := readerPool{connect: func() (*reader, error) { return connectReadOnly(path) }}
	require.ErrorIs(t, readers.read(t.Context(), func(*statements) error { return crawl("http://b.test/") }), errChanged)
	require.NoError(t, readers.read(t.Context(), func(sql *statements) error {
		counts, _, err := readCounts(sql)
		require.Equal(t, 2, counts.Queued)
		return err
	}))
}
