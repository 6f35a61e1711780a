package sqlite_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
	"github.com/braid/braid/crawler/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		path := filepath.Join(t.TempDir(), "crawl.db")
		return func() store.Store {
			st, err := sqlite.Open(t.Context(), path)
			require.NoError(t, err)
			return st
		}
	})
}

func open(t *testing.T, path string) *sqlite.Store {
	t.Helper()
	st, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	return st
}

func execute(t *testing.T, path, sql string) {
	t.Helper()
	conn, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, conn.Exec(sql))
	require.NoError(t, conn.Close())
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // a folder has none
		files[entry.Name()] = string(data)
	}
	return files
}

func TestFileThatIsNotOursOrIsNewerIsRefusedUntouched(t *testing.T) {
	for name, test := range map[string]struct {
		make func(t *testing.T, path string)
		want error
	}{
		"text":   {func(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, []byte("notes"), 0o600)) }, store.ErrForeign},
		"folder": {func(t *testing.T, path string) { require.NoError(t, os.Mkdir(path, 0o700)) }, store.ErrForeign},
		"other database": {func(t *testing.T, path string) {
			execute(t, path, `PRAGMA journal_mode = WAL; CREATE TABLE pages (x)`)
		}, store.ErrForeign},
		"newer": {func(t *testing.T, path string) {
			require.NoError(t, open(t, path).Close())
			execute(t, path, `PRAGMA user_version = 3`)
		}, store.ErrNewer},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "crawl.db")
			test.make(t, path)
			before := contents(t, dir)
			for _, open := range []func(context.Context, string) (*sqlite.Store, error){sqlite.Open, sqlite.OpenExisting} {
				_, err := open(t.Context(), path)
				require.ErrorIs(t, err, test.want)
				assert.ErrorContains(t, err, path)
			}
			assert.Equal(t, before, contents(t, dir))
		})
	}
}

// SQLite gives a new file its full size before it writes to it.
func TestStoreWhoseCreationWasKilledIsCreatedAgain(t *testing.T) {
	journal := make([]byte, 512) // of a database that had no pages, with sectors of 512 bytes and pages of 8192
	copy(journal, "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7")
	copy(journal[20:], "\x00\x00\x02\x00\x00\x00\x20\x00")
	path := filepath.Join(t.TempDir(), "crawl.db")
	require.NoError(t, os.WriteFile(path, make([]byte, 24*8192), 0o600))
	_, err := sqlite.Open(t.Context(), path)
	require.ErrorIs(t, err, store.ErrForeign, "zeros alone may be anybody's")

	require.NoError(t, os.WriteFile(path+"-journal", journal, 0o600))
	_, err = sqlite.OpenExisting(t.Context(), path)
	require.ErrorIs(t, err, store.ErrNotFound)
	_, err = open(t, path).Counts(t.Context())
	require.NoError(t, err)
}

func TestOpenExistingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := sqlite.OpenExisting(t.Context(), filepath.Join(dir, "crawl.db"))
	require.ErrorIs(t, err, store.ErrNotFound)
	assert.Empty(t, contents(t, dir))
}

func TestOpenNamesAMissingFolder(t *testing.T) {
	_, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "missing", "crawl.db"))
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestNamesThatSQLiteTreatsSpeciallyArePlainFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{":memory:", "file:a?mode=memory", "a b#%é.db"} {
		if os.WriteFile(name, nil, 0o600) == nil { // Windows allows only the last
			require.NoError(t, open(t, name).Close())
			assert.NotEmpty(t, contents(t, ".")[name], name)
		}
	}
}

func TestSecondCrawlIsRefusedUntilTheFirstEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	first, err := open(t, path).Join(t.Context())
	require.NoError(t, err)
	st := open(t, path)
	_, err = st.Join(t.Context())
	require.ErrorIs(t, err, store.ErrBusy)
	_, err = st.Counts(t.Context())
	require.NoError(t, err, "reading is allowed meanwhile")

	require.NoError(t, first.Close())
	second, err := st.Join(t.Context())
	require.NoError(t, err)
	require.NoError(t, second.Close())
}

func TestCommitThatFailsMidwayLeavesNoTrace(t *testing.T) {
	st := open(t, filepath.Join(t.TempDir(), "crawl.db"))
	session, err := st.Join(t.Context())
	require.NoError(t, err)
	defer session.Close()
	_, err = session.Commit(t.Context(), store.Batch{Seeds: []store.Seed{{URL: "http://a.test/"}}})
	require.NoError(t, err)
	supply, err := session.Claim(t.Context(), store.Demand{Hosts: 1, PerHost: 1})
	require.NoError(t, err)
	page := store.Page{Outcome: store.OK}
	for i := range 100 {
		page.Links = append(page.Links, fmt.Sprint("http://a.test/", i))
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batch := store.Batch{Results: []store.Result{{Task: supply.Tasks[0], Page: page}}, Admit: func(url string) bool {
		if url == page.Links[50] {
			cancel()
		}
		return true
	}}
	_, err = session.Commit(ctx, batch)
	require.ErrorIs(t, err, context.Canceled)
	_, err = session.Commit(t.Context(), batch)
	require.NoError(t, err)
	counts, err := st.Counts(t.Context())
	require.NoError(t, err)
	assert.Equal(t, store.Counts{Outcomes: map[store.Outcome]int{store.OK: 1}, Queued: 100}, counts)
}

func TestAskingWhetherACrawlRunsNeverKeepsOneFromStarting(t *testing.T) {
	path := filepath.Join(t.TempDir(), "crawl.db")
	st := open(t, path)
	asker := flock.New(path + "-lock")
	require.NoError(t, asker.RLock())
	defer time.AfterFunc(20*time.Millisecond, func() { assert.NoError(t, asker.Close()) }).Stop()
	session, err := st.Join(t.Context())
	require.NoError(t, err)
	require.NoError(t, session.Close())
}
