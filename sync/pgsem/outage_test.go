package pgsem_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

// assertKept checks that leases outlive their TTL.
func assertKept(t *testing.T, ttl time.Duration, leases ...*pgsem.Lease) {
	t.Helper()
	time.Sleep(ttl + ttl/4)
	for _, lease := range leases {
		require.NoError(t, context.Cause(lease.Context()))
	}
}

func TestEveryCallFailsInAboutATTLOnASilentDatabase(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	network, admin := pgtest.NewProxy(t, url), connect(t, url)
	sem := open(t, connect(t, network.URL), 1, pgsem.TTL(shortTTL))
	defer network.Reset()
	lease := acquire(t, sem, 1)
	waiter := request(t.Context(), t, admin, sem, 1)

	network.Silence()
	start := time.Now()
	calls := []<-chan result{waiter, later(func() (*pgsem.Lease, error) { return nil, lease.Release() })}
	for range 50 { // far more than there are connections
		calls = append(calls,
			later(func() (*pgsem.Lease, error) { return sem.Acquire(t.Context(), 1) }),
			later(func() (*pgsem.Lease, error) { return sem.TryAcquire(t.Context(), 1) }))
	}
	for _, call := range calls {
		err := await(t, call).err
		require.Error(t, err)
		require.NotErrorIs(t, err, pgsem.ErrBusy)
	}
	assert.Less(t, time.Since(start), 2*shortTTL)

	network.Orphan()
	acquire(t, sem, 1)
}

// The server takes connections and answers renewals, so it is not silent to all.
func TestCallsThatTheServerHoldsUpFailInAboutATTL(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	sem := open(t, connect(t, url+"&lock_timeout=20&statement_timeout=400"), 2, pgsem.TTL(shortTTL))
	kept, released := acquire(t, sem, 1), acquire(t, sem, 1)
	tx, err := connect(t, url).Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = tx.Rollback(t.Context()) }()
	_, err = tx.Exec(t.Context(), "SELECT FROM braid_pgsem.queues FOR UPDATE")
	require.NoError(t, err)

	start := time.Now()
	calls := []<-chan result{later(func() (*pgsem.Lease, error) { return nil, released.Release() })}
	for range 100 {
		calls = append(calls, later(func() (*pgsem.Lease, error) { return sem.TryAcquire(t.Context(), 1) }))
	}
	for _, call := range calls {
		err := await(t, call).err
		require.ErrorContains(t, err, "has not answered")
		require.Less(t, time.Since(start), 3*shortTTL)
	}
	assert.NoError(t, context.Cause(kept.Context()))
}

func TestLeasesAndPlacesSurviveAFailoverThatLeavesConnectionsHanging(t *testing.T) {
	t.Parallel()
	const ttl = 2 * shortTTL
	url := pgtest.URL(t)
	network, admin := pgtest.NewProxy(t, url), connect(t, url)
	sem := open(t, connect(t, network.URL), 2, pgsem.TTL(ttl))
	defer network.Reset()
	var burst errgroup.Group // opens every connection that it can
	for range 20 {
		burst.Go(func() error { return cycle(t, sem) })
	}
	require.NoError(t, burst.Wait())
	kept, foreign := acquire(t, sem, 1), acquire(t, open(t, admin, 2), 1)
	waiter := request(t.Context(), t, admin, sem, 1)

	network.Orphan()
	start := time.Now()
	require.NoError(t, foreign.Release())
	next := granted(t, waiter)
	assert.Equal(t, foreign.Token()+1, next.Token())
	require.NoError(t, next.Release())
	acquire(t, sem, 1)
	assert.Less(t, time.Since(start), ttl)
	assertKept(t, ttl-time.Since(start), kept)
}

func TestRequestWhoseAnswerWasLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	network, admin := pgtest.NewProxy(t, url), connect(t, url)
	sem := open(t, connect(t, network.URL), 1, noRenewals)
	require.NoError(t, cycle(t, sem)) // prepares the statement

	network.DropAnswers()
	try := later(func() (*pgsem.Lease, error) { return sem.TryAcquire(t.Context(), 1) })
	eventually(t, func() bool { return queued(t, admin) == 1 })
	network.Reset()
	require.NoError(t, granted(t, try).Release())
	assert.Zero(t, queued(t, admin))
}

func TestAcquireWaitsForAStandbyToBePromoted(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	url := cluster.URL(t)
	plain := open(t, connect(t, url), 3, pgsem.TTL(time.Minute))
	choosy := open(t, connect(t, url+"&target_session_attrs=read-write"), 3, pgsem.TTL(time.Minute))
	lease := acquire(t, plain, 1)

	cluster.Stop(t)
	cluster.ResumeAsStandby(t)
	a := later(func() (*pgsem.Lease, error) { return plain.Acquire(t.Context(), 1) })
	b := later(func() (*pgsem.Lease, error) { return choosy.Acquire(t.Context(), 1) })
	time.Sleep(300 * time.Millisecond) // for them to meet the standby
	cluster.Promote(t)
	granted(t, a)
	granted(t, b)
	assert.NoError(t, lease.Release())
}

func TestLaterOpenWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	role := pgtest.NewRole(t, url)
	network := pgtest.NewProxy(t, role.URL)
	pool := connect(t, network.URL)
	open(t, pool, 1, noRenewals)
	role.Alter(t, "CONNECTION LIMIT 0")
	network.Reset()

	opening := later(func() (*pgsem.Lease, error) {
		sem, err := pgsem.Open(t.Context(), pool, "new tenant", 1, noRenewals)
		if err != nil {
			return nil, err
		}
		return nil, sem.Close()
	})
	time.Sleep(500 * time.Millisecond) // for it to be refused
	role.Alter(t, "CONNECTION LIMIT -1")
	assert.NoError(t, await(t, opening).err)
}

func TestSemaphoreWorksOnWhenItsPoolIsEmptyAndTheServerFull(t *testing.T) {
	t.Parallel()
	role := pgtest.NewRole(t, pgtest.URL(t))
	pool := connect(t, role.URL)
	sem := open(t, pool, 2, pgsem.TTL(shortTTL))
	lease := acquire(t, sem, 1)
	role.Alter(t, "CONNECTION LIMIT 0")
	pool.Reset()
	require.ErrorContains(t, pool.Ping(t.Context()), "too many connections")

	assertKept(t, shortTTL, lease)
	var callers errgroup.Group
	for range 5 {
		callers.Go(func() error { return cycle(t, sem) })
	}
	assert.NoError(t, callers.Wait())
	assert.NoError(t, lease.Release())
}

func TestSemaphoreNeedsNoConnectionFromAnExhaustedPool(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t)+"&pool_max_conns=1")
	conn, err := pool.Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	sem := open(t, pool, 1, pgsem.TTL(shortTTL))
	lease := acquire(t, sem, 1)
	next := later(func() (*pgsem.Lease, error) { return sem.Acquire(t.Context(), 1) })

	assertKept(t, shortTTL, lease)
	require.Empty(t, next)
	require.NoError(t, lease.Release())
	assert.Equal(t, lease.Token()+1, granted(t, next).Token(), "the waiter kept its place")
	assert.NoError(t, sem.Close())
}

func TestTenantsShareAHandfulOfConnectionsAndNoFate(t *testing.T) {
	t.Parallel()
	const tenants, ttl = 300, 2 * shortTTL
	url := pgtest.URL(t)
	pool, admin := connect(t, url+"&application_name=tenants"), connect(t, url)
	sems, leases := make([]*pgsem.Semaphore, tenants), make([]*pgsem.Lease, tenants)
	var opening errgroup.Group
	for i := range sems {
		opening.Go(func() (err error) {
			if sems[i], err = pgsem.Open(t.Context(), pool, fmt.Sprint(i), 1, pgsem.TTL(ttl+time.Duration(i%3))); err != nil {
				return err
			}
			t.Cleanup(func() { assert.NoError(t, sems[i].Close()) })
			leases[i], err = sems[i].Acquire(t.Context(), 1)
			return err
		})
	}
	require.NoError(t, opening.Wait())
	require.NoError(t, sems[0].Close())
	waiter := request(t.Context(), t, admin, sems[1], 1)

	// An administrator forgets to commit, and callers pile up behind that.
	tx, err := admin.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = tx.Rollback(t.Context()) }()
	_, err = tx.Exec(t.Context(), `UPDATE braid_pgsem.semaphores SET units = 2;
		SELECT FROM braid_pgsem.queues JOIN braid_pgsem.semaphores ON id = semaphore WHERE name = '1' FOR UPDATE OF queues`)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	for range 10 {
		later(func() (*pgsem.Lease, error) { return sems[1].TryAcquire(ctx, 1) })
	}
	assertKept(t, ttl, leases[1:]...)
	cancel()
	require.NoError(t, tx.Rollback(t.Context()))

	require.NoError(t, leases[1].Release())
	assert.Equal(t, leases[1].Token()+1, granted(t, waiter).Token())
	eventually(t, func() bool {
		return number(t, admin, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'tenants'") <= 5+int64(pool.Stat().TotalConns())
	})
}
