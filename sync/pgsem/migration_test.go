package pgsem_test

import (
	_ "embed"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgdb"
	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

//go:embed testdata/format1.sql
var format1DDL string

var format1 = pgdb.Schema{Name: "braid_pgsem", Version: 1, DDL: format1DDL}

// An oldClient sends the statements of a client of format 1, prepared as it does.
type oldClient struct {
	t     *testing.T
	pool  *pgxpool.Pool
	id    string
	units int64
}

func openOld(t *testing.T, url string, units int64) oldClient {
	c := oldClient{t: t, pool: connect(t, url+"&pool_max_conns=1"), units: units}
	require.NoError(t, format1.Ensure(t.Context(), c.pool))
	require.NoError(t, c.pool.QueryRow(t.Context(), `INSERT INTO braid_pgsem.semaphores (name, units) VALUES ('test', $1)
		ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id::text`, units).Scan(&c.id))
	return c
}

func (c oldClient) enqueue(n int64, ttl string) (token int64) {
	require.NoError(c.t, c.pool.QueryRow(c.t.Context(), "SELECT * FROM braid_pgsem.enqueue($1, $2, $3, $4)", c.id, c.units, n, ttl).
		Scan(&token, nil, nil))
	return token
}

func (c oldClient) renew(tokens ...int64) (renewed []int64, granted int64) {
	require.NoError(c.t, c.pool.QueryRow(c.t.Context(), "SELECT * FROM braid_pgsem.renew($1, $2, $3)", c.id, tokens, "1 h").
		Scan(&renewed, &granted, nil))
	return renewed, granted
}

func (c oldClient) release(tokens ...int64) error {
	return c.pool.QueryRow(c.t.Context(), "SELECT braid_pgsem.release($1, $2)", c.id, tokens).Scan(nil)
}

func TestFormat1MigratesWithItsLeasesPlacesAndTokens(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	old, pool := openOld(t, url, 3), connect(t, url)
	holder, waiter := old.enqueue(2, "1 h"), old.enqueue(2, "1 h")
	old.enqueue(3, "0") // dead
	last := old.enqueue(1, "1 h")
	require.NoError(t, old.release(last))
	old.renew(holder, waiter)

	sem := open(t, pool, 3, noRenewals)
	_, err := sem.TryAcquire(t.Context(), 1)
	require.ErrorIs(t, err, pgsem.ErrBusy, "one unit is free, but the old waiter is first")
	next := request(t.Context(), t, pool, sem, 1)

	renewed, upTo := old.renew(holder, waiter)
	assert.Equal(t, []int64{holder, waiter}, renewed)
	assert.Equal(t, holder, upTo)
	require.NoError(t, old.release(holder))
	lease := granted(t, next)
	assert.Equal(t, last+1, lease.Token())
	assert.Equal(t, last+2, old.enqueue(1, "1 h"))
	_, upTo = old.renew(waiter)
	assert.Equal(t, lease.Token(), upTo)
	assert.ErrorIs(t, format1.Ensure(t.Context(), pool), pgdb.ErrVersion, "no old client can open it now")
}

func TestMigratedSchemaIsLikeANewOne(t *testing.T) {
	t.Parallel()
	describe := func(url string) (description string) {
		pool := connect(t, url)
		open(t, pool, 1)
		require.NoError(t, pool.QueryRow(t.Context(), `SELECT string_agg(line, E'\n' ORDER BY line) FROM (
			SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default)
			FROM information_schema.columns WHERE table_schema = 'braid_pgsem'
			UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'braid_pgsem'
			UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'braid_pgsem'::regnamespace
			UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'braid_pgsem'::regnamespace) l (line)`,
		).Scan(&description))
		return description
	}
	migrated := pgtest.URL(t)
	openOld(t, migrated, 1)
	assert.Equal(t, describe(pgtest.URL(t)), describe(migrated))
}

func TestMigrationNeedsTheOwnerAndKeepsEveryRolesRights(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner, guest := pgtest.NewRole(t, url), pgtest.NewRole(t, url)
	admit(t, openOld(t, owner.URL, 1).pool, guest)
	_, err := pgsem.Open(t.Context(), connect(t, guest.URL), "test", 1)
	require.ErrorContains(t, err, "a client with the role "+owner.Name+" must open it once")

	superuser := connect(t, url)
	open(t, superuser, 1)
	assert.EqualValues(t, 1, number(t, superuser, "SELECT count(DISTINCT tableowner) FROM pg_tables WHERE schemaname = 'braid_pgsem'"))
	for _, role := range []pgtest.Role{owner, guest} {
		assert.NoError(t, cycle(t, open(t, connect(t, role.URL), 1)))
	}
}

func TestOldCallThatSpansTheMigrationChangesNothing(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	old, pool := openOld(t, url, 1), connect(t, url)
	holder := old.enqueue(1, "1 h")
	tx, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = tx.Rollback(t.Context()) }()
	_, err = tx.Exec(t.Context(), "LOCK braid_pgsem.semaphores")
	require.NoError(t, err)
	var call errgroup.Group
	call.Go(func() error { return old.release(holder) })
	eventually(t, func() bool { return blocked(t, pool) == 1 })
	_, err = tx.Exec(t.Context(), "SET LOCAL search_path = braid_pgsem; UPDATE braid_format SET version = 2;"+pgsem.MigrationFrom1)
	require.NoError(t, err)
	require.NoError(t, tx.Commit(t.Context()))

	require.Error(t, call.Wait())
	sem := open(t, pool, 1)
	_, err = sem.TryAcquire(t.Context(), 1)
	require.ErrorIs(t, err, pgsem.ErrBusy)
	require.NoError(t, old.release(holder))
	assert.NoError(t, cycle(t, sem))
}
