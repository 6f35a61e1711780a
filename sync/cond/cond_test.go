package cond_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/cond"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// waitOnce crashes if Wait returns without the lock.
func waitOnce(ctx context.Context, c *cond.Cond, l sync.Locker) error {
	l.Lock()
	defer l.Unlock()
	return c.Wait(ctx, l)
}

func TestEndedContextFailsWithoutUnlocking(t *testing.T) {
	var c cond.Cond
	var unlocked rwlock.Fair // whose Unlock would panic
	require.ErrorIs(t, c.Wait(modeltest.Ended(), unlocked.Locker()), context.Canceled)
	assert.Zero(t, c.Stats())
}

func TestCancelledWaitReturnsOnlyWithTheLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cond.Cond
		var l rwlock.Fair
		ctx, cancel := context.WithCancel(t.Context())
		call := modeltest.Start(ctx, func(ctx context.Context) error { return waitOnce(ctx, &c, l.RLocker()) })
		require.True(t, l.TryLock())
		cancel()
		synctest.Wait()
		assert.False(t, modeltest.IsClosed(call.Done()))
		l.Unlock()
		assert.ErrorIs(t, call.Settle(), context.Canceled)
	})
}

func TestSignalIsNotLostToACancellation(t *testing.T) {
	for _, cancelFirst := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var c cond.Cond
			var mu sync.Mutex
			wait := func(ctx context.Context) error { return waitOnce(ctx, &c, &mu) }
			ctx, cancel := context.WithCancel(t.Context())
			oldest, next := modeltest.Start(ctx, wait), modeltest.Start(t.Context(), wait)
			if cancelFirst {
				cancel()
			}
			c.Signal()
			cancel()
			synctest.Wait()
			assert.Equal(t, cancelFirst, oldest.Settle() != nil)
			assert.Equal(t, cancelFirst, next.Settle() == nil)
		})
	}
}

func TestWaitWithoutTheLockLeavesNoWaiter(t *testing.T) {
	var c cond.Cond
	var l rwlock.Fair
	assert.Panics(t, func() { _ = c.Wait(t.Context(), l.Locker()) })
	assert.Zero(t, c.Stats().Waiting)
}

func TestCommitPanicsUnlessTheTicketIsReady(t *testing.T) {
	const want = "cond: Commit of a ticket that is not ready or has ended"
	var c cond.Cond
	ticket := c.RequestWait()
	assert.PanicsWithValue(t, want, ticket.Commit)
	c.Signal()
	ticket.Commit()
	assert.PanicsWithValue(t, want, ticket.Commit)
}

// A pool hands on its one token with Signal alone, so a lost signal hangs it.
type pool struct {
	mu       sync.Mutex
	returned cond.Cond
	taken    bool
}

func (p *pool) wait(ctx context.Context, r *rand.Rand) bool {
	if r.IntN(3) > 0 {
		return p.returned.Wait(ctx, &p.mu) == nil
	}
	ticket := p.returned.RequestWait()
	defer ticket.Release()
	p.mu.Unlock()
	defer p.mu.Lock()
	woken := modeltest.Await(ctx, ticket.Ready())
	if woken {
		ticket.Commit()
	}
	return woken
}

func (p *pool) use(ctx context.Context, r *rand.Rand, hold func(*rand.Rand)) {
	p.mu.Lock()
	for p.taken {
		if !p.wait(ctx, r) {
			p.mu.Unlock()
			return
		}
	}
	p.taken = true
	p.mu.Unlock()
	hold(r)
	p.mu.Lock()
	p.taken = false
	p.mu.Unlock()
	p.returned.Signal()
}

func TestRacingBurstsLoseNoSignal(t *testing.T) {
	var p pool
	modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) { p.use(ctx, r, modeltest.Linger) })
	assert.Zero(t, p.returned.Stats().Waiting)
}

func TestCancellationRacingSignalsLosesNone(t *testing.T) {
	var p pool
	modeltest.Stress(6, func(ctx context.Context, _ int, r *rand.Rand) { p.use(ctx, r, modeltest.Dawdle) })
	assert.Zero(t, p.returned.Stats().Waiting)
}
