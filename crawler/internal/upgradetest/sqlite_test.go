package upgradetest

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/crawler"
	"github.com/braid/braid/crawler/sqlite"
	"github.com/braid/braid/crawler/store"
)

func TestFileThatAnOldCrawlerHoldsIsReadThroughACopy(t *testing.T) {
	path, temporary := oldSQLite(t), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	oldCrawler := flock.New(path + "-lock")
	require.NoError(t, oldCrawler.Lock())
	defer oldCrawler.Close()

	_, err := sqlite.Open(t.Context(), path)
	require.ErrorIs(t, err, store.ErrBusy)
	st := mustOpen(t, path)
	assertWhole(t, st, "sqlite")
	_, err = st.Join(t.Context())
	require.ErrorIs(t, err, store.ErrBusy)
	require.NoError(t, runInSQLite(t, path, "SELECT * FROM twins"), "the file is still of format 1")
	if runtime.GOOS != "windows" {
		left, err := os.ReadDir(temporary)
		require.NoError(t, err)
		assert.Empty(t, left, "a killed reader would leave these")
	}
	for page, err := range st.Pages(t.Context(), store.Filter{}) { // two connections at once
		require.NoError(t, err)
		entry, err := st.Lookup(t.Context(), page.URL)
		require.NoError(t, err)
		assert.True(t, entry.Known)
	}

	// A reader that lives on, as a server does, turns to the file once that is upgraded.
	require.NoError(t, oldCrawler.Unlock())
	c, err := crawler.New(crawler.Config{Transport: new(site)})
	require.NoError(t, err)
	require.NoError(t, c.Run(t.Context(), mustOpen(t, path)))
	assert.Equal(t, 1, find(t, st, "latecomer").Total)
}

func TestCrawlsThatStartDuringAnUpgradeWaitForIt(t *testing.T) {
	path := oldSQLite(t)
	require.NoError(t, runInSQLite(t, path, fmt.Sprintf(enlargeSQLite, 300, strings.Repeat("some filler words ", 500))))
	var openers errgroup.Group
	for i := range 3 {
		openers.Go(func() error {
			st, err := sqlite.Open(t.Context(), path)
			if err != nil {
				return err
			}
			defer st.Close()
			if i > 0 {
				return nil
			}
			session, err := st.Join(t.Context())
			if err != nil {
				return err
			}
			return session.Close()
		})
	}
	require.NoError(t, openers.Wait())
	assert.Equal(t, 300, find(t, mustOpen(t, path), "filler").Total)
}

func TestUpgradedFileIsSound(t *testing.T) {
	path := oldSQLite(t)
	require.NoError(t, mustOpen(t, path).Close())
	require.NoError(t, runInSQLite(t, path, `
		CREATE TEMP TABLE verdict (line CHECK (line = 'ok'));
		INSERT INTO verdict SELECT * FROM pragma_integrity_check;
		INSERT INTO verdict SELECT name FROM sqlite_schema WHERE name LIKE 'index%'`))
}
