package upgradetest

import (
	"os"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	require.NoError(t, st.Close())

	require.NoError(t, runInSQLite(t, path, "SELECT * FROM twins"), "the file is still of format 1")
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestUpgradedFileIsSound(t *testing.T) {
	path := oldSQLite(t)
	require.NoError(t, mustOpen(t, path).Close())
	require.NoError(t, runInSQLite(t, path, `
		CREATE TEMP TABLE verdict (line CHECK (line = 'ok'));
		INSERT INTO verdict SELECT * FROM pragma_integrity_check;
		INSERT INTO verdict SELECT name FROM sqlite_schema WHERE name LIKE 'index%'`))
}
