package pgsem_test

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

func TestLimitHoldsAcrossClientsThatStartTogether(t *testing.T) {
	t.Parallel()
	for name, setting := range map[string]string{
		"defaults":        "",
		"serializable":    "&default_transaction_isolation=serializable",
		"lock timeout":    "&lock_timeout=1",
		"simple protocol": "&default_query_exec_mode=simple_protocol",
	} {
		t.Run(name, func(t *testing.T) {
			const units = 5
			url := pgtest.URL(t) + setting
			var held atomic.Int64
			var tokens sync.Map
			var clients errgroup.Group
			for client := range uint64(5) {
				pool := connect(t, url)
				clients.Go(func() error {
					sem, err := pgsem.Open(t.Context(), pool, "test", units)
					if err != nil {
						return err
					}
					defer sem.Close()
					random := rand.New(rand.NewPCG(client, 0))
					for range 30 {
						n := 1 + random.Int64N(units)
						lease, err := sem.Acquire(t.Context(), n)
						if err != nil {
							return err
						}
						assert.LessOrEqual(t, held.Add(n), int64(units))
						_, repeated := tokens.Swap(lease.Token(), true)
						assert.False(t, repeated)
						time.Sleep(time.Millisecond) // long enough for an overlap to show
						held.Add(-n)
						if err := lease.Release(); err != nil {
							return err
						}
					}
					return nil
				})
			}
			require.NoError(t, clients.Wait())
		})
	}
}

func TestRequestsAreServedInOrderWithRisingTokens(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	a, b := open(t, pool, 3, noRenewals), open(t, pool, 3, noRenewals)
	first := acquire(t, a, 2)
	large := request(t.Context(), t, pool, b, 3)
	small := request(t.Context(), t, pool, a, 1) // would fit, but came later
	other := request(t.Context(), t, pool, b, 2)

	require.NoError(t, first.Release())
	second := granted(t, large)
	require.Empty(t, small)
	require.NoError(t, second.Release())
	third, fourth := granted(t, small), granted(t, other)
	assert.IsIncreasing(t, []int64{first.Token(), second.Token(), third.Token(), fourth.Token()})
}

func TestTryAcquireNeitherWaitsNorOvertakes(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, 3, noRenewals)
	first, err := sem.TryAcquire(t.Context(), 2)
	require.NoError(t, err)
	_, err = sem.TryAcquire(t.Context(), 2)
	assert.Equal(t, pgsem.ErrBusy, err)
	large := request(t.Context(), t, pool, sem, 3)
	_, err = sem.TryAcquire(t.Context(), 1)
	assert.Equal(t, pgsem.ErrBusy, err, "it would fit, but came later")
	_, err = sem.TryAcquire(t.Context(), 4)
	assert.Equal(t, pgsem.ErrTooLarge, err)

	require.NoError(t, first.Release())
	second := granted(t, large)
	assert.Equal(t, first.Token()+1, second.Token(), "the refusals left no trace")
	require.NoError(t, second.Release())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = sem.TryAcquire(ended, 1)
	assert.Equal(t, context.Canceled, err)
	assert.Zero(t, queued(t, pool))
}

// The server counts the pages that it visits, which no busy machine can blur.
func TestCycleCostsNoMoreAfterThousandsUnderAnOldSnapshot(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	acquire(t, open(t, pool, 2, noRenewals), 1) // a long lease, from which a scan might start
	_, err := pool.Exec(t.Context(), "ANALYZE")
	require.NoError(t, err)
	keepSnapshot(t, pool)
	conn, err := pool.Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	pagesOf := func(cycles int) int {
		var plans []struct {
			Plan struct {
				Pages int `json:"Shared Hit Blocks"`
			}
		}
		require.NoError(t, conn.QueryRow(t.Context(), `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON)
			SELECT braid_pgsem.release(id, ARRAY[(braid_pgsem.enqueue(id, 2, n % 2 + 1, '1 h')).issued])
			FROM braid_pgsem.semaphores, generate_series(1, $1::int) n`, cycles).Scan(&plans))
		return plans[0].Plan.Pages
	}
	pagesOf(500)
	early := pagesOf(100)
	pagesOf(5000)
	assert.Less(t, pagesOf(100), early*3/2)
}

func TestCancelledWaiterLetsTheNextIn(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, 2, noRenewals)
	acquire(t, sem, 1)
	ctx, cancel := context.WithCancel(t.Context())
	large := request(ctx, t, pool, sem, 2)
	small := request(t.Context(), t, pool, sem, 1)
	cancel()
	assert.Equal(t, context.Canceled, await(t, large).err)
	granted(t, small)
}

func TestCancellationAtAnyMomentLeavesNothingHeld(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, 1, noRenewals)
	for i := range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*5*time.Microsecond)
		lease, err := sem.Acquire(ctx, 1)
		cancel()
		if err == nil {
			require.Positive(t, i, "the context had already ended")
			require.NoError(t, lease.Context().Err(), "the lease must outlive the context")
			require.NoError(t, lease.Release())
		} else {
			require.Equal(t, context.DeadlineExceeded, err)
		}
	}
	acquire(t, sem, 1)
}

func TestReleaseEndsTheContextAndIsHarmlessTwice(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, math.MaxInt64)
	lease := acquire(t, sem, math.MaxInt64)
	next := request(t.Context(), t, pool, sem, math.MaxInt64)
	require.NoError(t, lease.Release())
	assert.Equal(t, context.Canceled, context.Cause(lease.Context()))
	granted(t, next)
	require.NoError(t, lease.Release())
	assert.EqualValues(t, 1, queued(t, pool))
}

func TestCloseFailsWaitersAndReturnsUnits(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, 1, noRenewals)
	lease := acquire(t, sem, 1)
	own := request(t.Context(), t, pool, sem, 1)
	foreign := request(t.Context(), t, pool, open(t, pool, 1, noRenewals), 1)

	require.NoError(t, sem.Close())
	assert.ErrorIs(t, await(t, own).err, pgsem.ErrClosed)
	assert.ErrorIs(t, context.Cause(lease.Context()), pgsem.ErrClosed)
	granted(t, foreign)
	_, err := sem.Acquire(t.Context(), 1)
	assert.ErrorIs(t, err, pgsem.ErrClosed)
	assert.NoError(t, lease.Release())
	assert.NoError(t, sem.Close())
}

func TestClientsThatDisagreeOnUnitsGetAnError(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, 3)
	_, err := pgsem.Open(t.Context(), pool, "test", 4)
	require.ErrorIs(t, err, pgsem.ErrUnitsMismatch)
	assert.ErrorContains(t, err, `"test" has 3, not 4`)

	_, err = pool.Exec(t.Context(), "UPDATE braid_pgsem.semaphores SET units = 4 WHERE name = 'test'")
	require.NoError(t, err)
	acquire(t, open(t, pool, 4), 4)
	_, err = sem.Acquire(t.Context(), 1)
	assert.ErrorIs(t, err, pgsem.ErrUnitsMismatch)
}

func TestNamesAreIndependentText(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	for _, name := range []string{"a", "A", `it's "名前"; --`} {
		sem, err := pgsem.Open(t.Context(), pool, name, 1)
		require.NoError(t, err)
		defer sem.Close()
		acquire(t, sem, 1)
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	sem := open(t, pool, 2)
	_, err := sem.Acquire(t.Context(), 3)
	assert.ErrorIs(t, err, pgsem.ErrTooLarge)
	assert.PanicsWithValue(t, "pgsem: negative units", func() { _, _ = sem.Acquire(t.Context(), -1) })
	assert.PanicsWithValue(t, "pgsem: units must be positive", func() { open(t, pool, 0) })
	assert.PanicsWithValue(t, "pgsem: TTL under 10 ms", func() { pgsem.TTL(5) })
}

func TestFailedOpenHidesThePassword(t *testing.T) {
	t.Parallel()
	config, err := pgxpool.ParseConfig(pgtest.URL(t))
	require.NoError(t, err)
	config.ConnConfig.Database = "absent"
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	defer pool.Close()
	_, err = pgsem.Open(t.Context(), pool, "test", 1)
	require.ErrorContains(t, err, `"absent" does not exist`)
	assert.NotContains(t, err.Error(), pgtest.Password)
}

func TestAnotherRoleNeedsOnlyRightsToTheTables(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	owner := connect(t, url)
	open(t, owner, 1)
	role := pgtest.NewRole(t, url)
	guest := connect(t, role.URL)
	_, err := pgsem.Open(t.Context(), guest, "test", 1)
	require.ErrorContains(t, err, "permission denied")

	admit(t, owner, role)
	assert.NoError(t, acquire(t, open(t, guest, 1), 1).Release())
}

func TestSchemaOfAnotherVersionOrProgramIsRefused(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	open(t, pool, 1)
	for _, c := range []struct{ change, want string }{
		{"UPDATE braid_pgsem.braid_format SET version = 99", "another format version: 99"},
		{"DROP TABLE braid_pgsem.braid_format", "belongs to another program"},
	} {
		_, err := pool.Exec(t.Context(), c.change)
		require.NoError(t, err)
		_, err = pgsem.Open(t.Context(), pool, "test", 1)
		assert.ErrorContains(t, err, c.want)
	}
}
