package treesem

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/stabilize/live"
)

func tryError(t *testing.T, n *Node, units int64) error {
	lease, err := n.TryAcquire(t.Context(), units)
	if err == nil {
		return lease.Release()
	}
	assert.Nil(t, lease)
	return err
}

func TestTryAcquireTakesWhatIsFreeAndWaitsForNothing(t *testing.T) {
	for _, size := range []int{1, 4} {
		synctest.Test(t, func(t *testing.T) {
			nodes, _ := chain(t, size, 5)
			assert.Equal(t, ErrBusy, tryError(t, nodes[size-1], 1), "a new root has nothing to grant")
			held := acquire(t, nodes[size/2], 2)
			began := time.Now()
			for _, n := range nodes {
				assert.Equal(t, ErrBusy, tryError(t, n, 4))
				assert.NoError(t, tryError(t, n, 3), "a failed try must keep nothing")
				assert.NoError(t, tryError(t, n, 0))
				assert.ErrorIs(t, tryError(t, n, 6), ErrTooLarge)
			}
			require.NoError(t, held.Release())
			assert.NoError(t, tryError(t, nodes[0], 5))
			assert.Zero(t, time.Since(began))
		})
	}
}

func TestTriesThatComeTogetherShareExactlyWhatIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 3, 50)
		acquire(t, nodes[2], 10)
		var granted atomic.Int64
		var callers sync.WaitGroup
		for i := range 300 {
			callers.Go(func() {
				if _, err := nodes[i%3].TryAcquire(t.Context(), 1); err == nil { //braidvet:ignore held, so that the units run out
					granted.Add(1)
				} else {
					assert.Equal(t, ErrBusy, err)
				}
			})
		}
		callers.Wait()
		assert.EqualValues(t, 40, granted.Load())
	})
}

func TestTryAcquireOvertakesNoWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 3, 3)
		held := acquire(t, nodes[0], 1)
		large := pending(t.Context(), nodes[1], 3)
		for _, n := range nodes {
			assert.Equal(t, ErrBusy, tryError(t, n, 1))
		}
		require.NoError(t, held.Release())
		assert.NoError(t, <-large)
	})
}

func TestTryAcquireTellsAnOutageFromABusySemaphore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, cuts := chain(t, 2, 1)
		require.NoError(t, acquire(t, nodes[1], 1).Release())
		synctest.Wait()
		cuts[0]()
		began := time.Now()
		assert.Equal(t, ErrUnreachable, tryError(t, nodes[1], 1))
		assert.InDelta(t, defaultTTL, time.Since(began), float64(defaultTTL/8))

		ctx, cancel := context.WithTimeout(t.Context(), defaultTTL/2)
		defer cancel()
		_, err := nodes[1].TryAcquire(ctx, 1)
		assert.Equal(t, context.DeadlineExceeded, err)

		time.AfterFunc(defaultTTL/2, func() { live.Connect(nodes[0].runner, nodes[1].runner) })
		assert.NoError(t, tryError(t, nodes[1], 1))
		require.NoError(t, nodes[1].Close())
		assert.Equal(t, ErrClosed, tryError(t, nodes[1], 1))
	})
}

func TestTryAcquireSeesUnitsThatWereReleasedBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := chain(t, 3, 3)
		for _, n := range nodes {
			held := acquire(t, n, 3)
			var waiter sync.WaitGroup
			waiter.Go(func() { assert.NoError(t, acquire(t, n, 1).Release()) })
			time.Sleep(defaultTTL) // for laps to find the waiter blocked
			assert.Equal(t, ErrBusy, tryError(t, n, 1))
			require.NoError(t, held.Release())
			assert.NoError(t, tryError(t, n, 1))
			waiter.Wait()
		}
	})
}
