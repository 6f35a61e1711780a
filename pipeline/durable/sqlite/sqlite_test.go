package sqlite_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/pipeline/durable"
	"github.com/braid/braid/pipeline/durable/sqlite"
	"github.com/braid/braid/pipeline/durable/store"
	"github.com/braid/braid/pipeline/durable/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newFile(t *testing.T) string {
	return "file:" + filepath.ToSlash(filepath.Join(t.TempDir(), "jobs.db"))
}

func connect(t *testing.T, source string) *sql.DB {
	db, err := sql.Open("sqlite3", source)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func open(t *testing.T, db *sql.DB) *sqlite.Store {
	st, err := sqlite.Open(t.Context(), db)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	return st
}

func TestConformance(t *testing.T) {
	for name, pragmas := range map[string]string{
		"wal":                                  "_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)",
		"rollback journal and no busy timeout": "_pragma=busy_timeout(0)",
	} {
		t.Run(name, func(t *testing.T) {
			source := newFile(t) + "?" + pragmas + "&_pragma=cache_size(100)"
			storetest.Run(t, func(t *testing.T) store.Store { return open(t, connect(t, source)) })
		})
	}
	t.Run("one connection in memory", func(t *testing.T) {
		db := connect(t, ":memory:")
		db.SetMaxOpenConns(1)
		storetest.Run(t, func(t *testing.T) store.Store { return open(t, db) })
	})
}

func TestManyOpenANewFileAtOnce(t *testing.T) {
	source := newFile(t) + "?_pragma=busy_timeout(0)"
	var openers errgroup.Group
	for range 6 {
		db := connect(t, source)
		openers.Go(func() error {
			st, err := sqlite.Open(t.Context(), db)
			if err == nil {
				defer st.Close()
				_, err = st.Queue(t.Context(), "same")
			}
			return err
		})
	}
	require.NoError(t, openers.Wait())
}

func TestOpenLeavesTheUsersTablesAndSettingsAlone(t *testing.T) {
	db := connect(t, newFile(t))
	_, err := db.Exec(`CREATE TABLE jobs (n); INSERT INTO jobs VALUES (7); PRAGMA user_version = 3`)
	require.NoError(t, err)
	open(t, db)
	var state string
	require.NoError(t, db.QueryRow(`SELECT n || user_version || journal_mode FROM jobs, pragma_user_version, pragma_journal_mode`).Scan(&state))
	assert.Equal(t, "73delete", state)
}

func TestOpenRefusesAnotherFormat(t *testing.T) {
	db := connect(t, newFile(t))
	open(t, db)
	_, err := db.Exec(`UPDATE braid_durable_format SET version = 99`)
	require.NoError(t, err)
	_, err = sqlite.Open(t.Context(), db)
	require.ErrorContains(t, err, "format version 99, and this program knows 1")
}

func TestOpenCreatesNothingIfANameIsTaken(t *testing.T) {
	db := connect(t, newFile(t))
	_, err := db.Exec(`CREATE TABLE braid_durable_jobs (n)`)
	require.NoError(t, err)
	_, err = sqlite.Open(t.Context(), db)
	require.ErrorContains(t, err, "braid_durable_jobs already exists")
	var tables int
	require.NoError(t, db.QueryRow(`SELECT count(*) FROM sqlite_master`).Scan(&tables))
	assert.Equal(t, 1, tables)
}

func TestAddWaitsForALockedDatabaseUntilItsContextEnds(t *testing.T) {
	for _, timeout := range []string{"0", "60000"} {
		db := connect(t, newFile(t)+"?_txlock=immediate&_pragma=busy_timeout("+timeout+")")
		q, err := durable.Open[int](t.Context(), open(t, db), "q")
		require.NoError(t, err)
		tx, err := db.Begin()
		require.NoError(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		require.ErrorIs(t, q.Add(ctx, durable.Job[int]{}), context.DeadlineExceeded)
		cancel()
		time.AfterFunc(30*time.Millisecond, func() { _ = tx.Rollback() })
		require.NoError(t, q.Add(t.Context(), durable.Job[int]{}))
		counts, err := q.Counts(t.Context())
		require.NoError(t, err)
		assert.Equal(t, durable.Counts{Queued: 1}, counts)
	}
}
