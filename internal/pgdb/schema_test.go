package pgdb

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
)

var (
	first = Schema{Name: "s", Version: 1, DDL: "CREATE TABLE t (n int); INSERT INTO t VALUES (1)"}
	third = Schema{Name: "s", Version: 3, DDL: "CREATE TABLE t (m int)", Migrations: map[int]string{
		1: "LOCK t; UPDATE t SET n = n * 10 -- shows if it runs twice",
		2: "ALTER TABLE t RENAME n TO m;",
	}}
)

func TestClientsThatStartTogetherCreateAndMigrateOnce(t *testing.T) {
	pool := newPool(t, pgtest.URL(t)+"&pool_max_conns=6&default_transaction_isolation=serializable")
	for _, schema := range []Schema{first, third} {
		var clients errgroup.Group
		for range 6 {
			clients.Go(func() error { return schema.Ensure(t.Context(), pool) })
		}
		require.NoError(t, clients.Wait())
	}
	assert.Equal(t, 10, number(t, pool, "SELECT sum(m) FROM s.t"))
	assert.ErrorIs(t, first.Ensure(t.Context(), pool), ErrVersion)
}

func TestSchemaThatCannotBeMigratedIsLeftAsItWas(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))
	require.NoError(t, first.Ensure(t.Context(), pool))
	assert.ErrorIs(t, third.Check(t.Context(), pool), ErrVersion)

	broken := third
	broken.Migrations = map[int]string{1: third.Migrations[1]}
	assert.ErrorIs(t, broken.Ensure(t.Context(), pool), ErrVersion)
	broken.Migrations[2] = "SELECT 1/0"
	assert.ErrorContains(t, broken.Ensure(t.Context(), pool), "migrate schema s: ERROR: division by zero")

	assert.NoError(t, first.Check(t.Context(), pool))
	assert.Equal(t, 1, number(t, pool, "SELECT n FROM s.t"))
}

func TestMigrationWaitsForALongReaderAndLetsOthersWork(t *testing.T) {
	pool := newPool(t, pgtest.URL(t))
	require.NoError(t, first.Ensure(t.Context(), pool))
	backup, err := pool.Begin(t.Context())
	require.NoError(t, err)
	exec(t, backup, "SELECT FROM s.t")

	var migration errgroup.Group
	migration.Go(func() error { return third.Ensure(t.Context(), pool) })
	require.Eventually(t, func() bool {
		return number(t, pool, "SELECT count(*) FROM pg_locks WHERE relation = 's.t'::regclass AND NOT granted") > 0
	}, time.Minute, time.Millisecond)
	exec(t, pool, "INSERT INTO s.t VALUES (2)")

	require.NoError(t, backup.Rollback(t.Context()))
	require.NoError(t, migration.Wait())
	assert.Equal(t, 30, number(t, pool, "SELECT sum(m) FROM s.t"))
}
