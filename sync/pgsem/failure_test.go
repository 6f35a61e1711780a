package pgsem_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/braid/braid/internal/pgtest"
	"github.com/braid/braid/sync/pgsem"
)

func TestCutOffHolderStopsBeforeItsUnitsPassOn(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	network := pgtest.NewProxy(t, url)
	holder := open(t, connect(t, network.URL), 1, pgsem.TTL(shortTTL))
	defer network.Reset()
	rival := open(t, connect(t, url), 1, noRenewals)
	lease := acquire(t, holder, 1)
	ctx := lease.Context()

	network.Silence()
	next := acquire(t, rival, 1)
	assert.ErrorIs(t, context.Cause(ctx), pgsem.ErrLeaseLost)
	assert.Greater(t, next.Token(), lease.Token())

	network.Reset()
	assert.ErrorIs(t, lease.Release(), pgsem.ErrLeaseLost)
	require.NoError(t, next.Release())
	acquire(t, holder, 1)
}

func TestDeadWaiterBlocksNobodyForLongerThanALease(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool, network := connect(t, url), pgtest.NewProxy(t, url)
	sem := open(t, pool, 2, noRenewals)
	acquire(t, sem, 1)
	dead := request(t.Context(), t, pool, open(t, connect(t, network.URL), 2, pgsem.TTL(shortTTL)), 2)
	network.Close()

	start := time.Now()
	acquire(t, sem, 1)
	assert.Less(t, time.Since(start), 2*shortTTL, "one lease, and as much again for a busy machine")
	assert.Error(t, await(t, dead).err)
}

func TestWaiterThatMissedItsNotificationIsStillServed(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	network, pool := pgtest.NewProxy(t, url), connect(t, url)
	lease := acquire(t, open(t, pool, 1), 1)
	waiter := open(t, connect(t, network.URL), 1)
	next := request(t.Context(), t, pool, waiter, 1)
	time.Sleep(100 * time.Millisecond) // for the answer to reach the waiter

	network.Silence()
	require.NoError(t, lease.Release())
	network.Reset()
	granted(t, next)
}

func TestLeasesAndTokensSurviveACrashOfTheDatabase(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	pool := connect(t, cluster.URL(t)+"&synchronous_commit=off")
	sem := open(t, pool, 1, pgsem.TTL(time.Minute))
	lease := acquire(t, sem, 1)

	cluster.Crash(t)
	next := later(func() (*pgsem.Lease, error) { return sem.Acquire(t.Context(), 1) })
	cluster.Resume(t)

	fresh := connect(t, pool.Config().ConnString())
	eventually(t, func() bool { return queued(t, fresh) == 2 })
	require.Empty(t, next)
	require.NoError(t, lease.Release())
	assert.Greater(t, granted(t, next).Token(), lease.Token())
	require.NoError(t, sem.Close())

	impatient := open(t, fresh, 1, pgsem.TTL(200*time.Millisecond))
	cluster.Stop(t)
	_, err := impatient.Acquire(t.Context(), 1)
	require.ErrorContains(t, err, `pgsem: acquire "test"`)
	assert.NotContains(t, err.Error(), pgtest.Password)
}

// A primary that has lost its standby can announce a grant that the standby never
// learns of. Once promoted, that issues the same token to another request.
func TestGrantFromBeforeAFailoverAdmitsNoLaterRequest(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin := connect(t, url)
	sem := open(t, connect(t, url), 2, noRenewals)
	holder := acquire(t, sem, 1)
	require.NoError(t, cycle(t, sem))
	_, err := admin.Exec(t.Context(), "UPDATE braid_pgsem.queues SET last_token = $1, granted = $1", holder.Token())
	require.NoError(t, err)

	large := request(t.Context(), t, admin, sem, 2)
	time.Sleep(200 * time.Millisecond) // for the answer to reach the waiter
	require.Empty(t, large, "three units of two are in use")
	require.NoError(t, holder.Release())
	granted(t, large)
}

func TestLeasesLapseAndWaitersFailOnceThePoolIsClosed(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pool, admin := connect(t, url), connect(t, url)
	sem := open(t, pool, 1, pgsem.TTL(shortTTL))
	lease := acquire(t, sem, 1)
	time.Sleep(shortTTL / 8) // so that the waiter's place outlasts the lease
	waiter := request(t.Context(), t, admin, sem, 1)

	pool.Close()
	acquire(t, open(t, admin, 1, noRenewals), 1)
	assert.ErrorIs(t, context.Cause(lease.Context()), pgsem.ErrLeaseLost)
	assert.ErrorContains(t, await(t, waiter).err, "closed pool")
	assert.ErrorContains(t, cycle(t, sem), "closed pool")
}

// Two releases wait for the queue's row together. With a snapshot from
// before that wait, each would see the other's units as held, and wake nobody.
func TestWaiterIsWokenWhateverTheServersIsolationLevel(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	admin, pool := connect(t, url), connect(t, url+"&default_transaction_isolation=repeatable%20read")
	sem := open(t, pool, 2, noRenewals)
	leases := []*pgsem.Lease{acquire(t, sem, 1), acquire(t, sem, 1)}
	next := request(t.Context(), t, admin, sem, 2)

	tx, err := admin.Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), "SELECT FROM braid_pgsem.queues FOR UPDATE")
	require.NoError(t, err)
	var releases errgroup.Group
	for _, lease := range leases {
		releases.Go(lease.Release)
	}
	eventually(t, func() bool { return blocked(t, admin) == 2 })
	require.NoError(t, tx.Rollback(t.Context()))
	require.NoError(t, releases.Wait())
	granted(t, next)
}

func TestWaiterThatNoLongerFitsAfterAResizeFails(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgtest.URL(t))
	acquire(t, open(t, pool, 3, noRenewals), 1)
	large := request(t.Context(), t, pool, open(t, pool, 3, pgsem.TTL(shortTTL)), 3)
	_, err := pool.Exec(t.Context(), "UPDATE braid_pgsem.semaphores SET units = 2")
	require.NoError(t, err)
	assert.ErrorIs(t, await(t, large).err, pgsem.ErrUnitsMismatch)
	acquire(t, open(t, pool, 2), 1)
}

func TestManyWaitersOfOneClientAreServedInOrder(t *testing.T) {
	t.Parallel()
	sem := open(t, connect(t, pgtest.URL(t)), 1, noRenewals)
	var (
		waiters errgroup.Group
		mu      sync.Mutex // the race detector cannot see the database's ordering
		tokens  []int64
	)
	for range 100 {
		waiters.Go(func() error {
			lease, err := sem.Acquire(t.Context(), 1)
			if err != nil {
				return err
			}
			mu.Lock()
			tokens = append(tokens, lease.Token())
			mu.Unlock()
			return lease.Release()
		})
	}
	require.NoError(t, waiters.Wait())
	assert.IsIncreasing(t, tokens)
}
