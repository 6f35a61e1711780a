package rwlock_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rwlock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type lock interface {
	blocking
	TryLock() bool
	TryRLock() bool
	RequestLock() *rwlock.Ticket
	RequestRLock() *rwlock.Ticket
	Locker() sync.Locker
	RLocker() sync.Locker
	Stats() rwlock.Stats
}

func eachLock(t *testing.T, test func(t *testing.T, policy string, newLock func() lock)) {
	for policy, newLock := range map[string]func() lock{
		"ReaderFirst": func() lock { return new(rwlock.ReaderFirst) },
		"WriterFirst": func() lock { return new(rwlock.WriterFirst) },
		"Fair":        func() lock { return new(rwlock.Fair) },
	} {
		t.Run(policy, func(t *testing.T) { test(t, policy, newLock) })
	}
}

func eachInBubble(t *testing.T, test func(*testing.T, lock)) {
	eachLock(t, func(t *testing.T, _ string, newLock func() lock) {
		synctest.Test(t, func(t *testing.T) { test(t, newLock()) })
	})
}

func TestEndedContextTakesNothing(t *testing.T) {
	eachInBubble(t, func(t *testing.T, l lock) {
		require.ErrorIs(t, l.Lock(modeltest.Ended()), context.Canceled)
		require.ErrorIs(t, l.RLock(modeltest.Ended()), context.Canceled)
		assert.True(t, l.TryLock())
	})
}

func TestMisusePanicsAndLeavesTheLockUsable(t *testing.T) {
	const unlock, runlock = "rwlock: Unlock of a lock not held for writing", "rwlock: RUnlock of a lock not held for reading"
	eachInBubble(t, func(t *testing.T, l lock) {
		assert.PanicsWithValue(t, unlock, l.Unlock)
		assert.PanicsWithValue(t, runlock, l.RUnlock)
		require.True(t, l.TryRLock())
		assert.PanicsWithValue(t, unlock, l.Unlock)
		l.RUnlock()
		require.True(t, l.TryLock())
		assert.PanicsWithValue(t, runlock, l.RUnlock)
		l.Unlock()
	})
}

func TestTicketReleasedTwiceUnlocksOnce(t *testing.T) {
	eachInBubble(t, func(t *testing.T, l lock) {
		first, second := l.RequestLock(), l.RequestLock()
		first.Release()
		first.Release()
		assert.False(t, l.TryRLock())
		second.Release()
		second.Release()
		assert.True(t, l.TryRLock())
	})
}

func TestLockersTakeTheirOwnSide(t *testing.T) {
	eachInBubble(t, func(t *testing.T, l lock) {
		l.RLocker().Lock()
		l.RLocker().Lock()
		assert.False(t, l.TryLock())
		l.RLocker().Unlock()
		time.AfterFunc(time.Hour, l.RLocker().Unlock)
		start := time.Now()
		l.Locker().Lock()
		assert.Equal(t, time.Hour, time.Since(start))
		assert.False(t, l.TryRLock())
		l.Locker().Unlock()
		assert.True(t, l.TryLock())
	})
}

func TestUncontendedUseDoesNotAllocate(t *testing.T) {
	eachInBubble(t, func(t *testing.T, l lock) {
		ctx := t.Context()
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			_ = l.Lock(ctx) // or Unlock panics
			l.Unlock()
			_ = l.RLock(ctx)
			l.RUnlock()
		}))
	})
}

func TestWriterFirstAdmitsNoReaderPastAWakingWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l rwlock.WriterFirst
		require.True(t, l.TryLock())
		writer := modeltest.Start(t.Context(), l.Lock)
		l.Unlock()
		assert.False(t, l.TryRLock())
		<-writer.Done()
	})
}

func TestFairServesBothSidesPromptlyUnderLongHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writers, hold = 4, time.Second
		var l rwlock.Fair
		var running sync.WaitGroup
		loop := func(side sync.Locker, longestWait time.Duration) {
			for range 50 {
				start := time.Now()
				side.Lock()
				assert.LessOrEqual(t, time.Since(start), longestWait)
				time.Sleep(hold)
				side.Unlock()
			}
		}
		for range writers {
			// A writer's turn follows one group of readers, and may be passed by
			// one more group and one more writer while it wakes.
			running.Go(func() { loop(l.Locker(), writers*4*hold) })
			running.Go(func() { loop(l.RLocker(), 2*hold) })
		}
		running.Wait()
	})
}

func TestOneLockServesSeveralBubbles(t *testing.T) {
	eachLock(t, func(t *testing.T, _ string, newLock func() lock) {
		l := newLock()
		for range 3 {
			synctest.Test(t, func(t *testing.T) {
				var running sync.WaitGroup
				for _, side := range []sync.Locker{l.Locker(), l.RLocker(), l.Locker()} {
					running.Go(func() {
						for range 3 {
							side.Lock()
							time.Sleep(time.Second)
							side.Unlock()
						}
					})
				}
				running.Wait()
			})
		}
		assert.True(t, l.TryLock())
	})
}

// take locks one side of l, in a form chosen at random.
func take(ctx context.Context, l lock, write bool, r *rand.Rand) (release func(), ok bool) {
	acquire, try, release, request := l.RLock, l.TryRLock, l.RUnlock, l.RequestRLock
	if write {
		acquire, try, release, request = l.Lock, l.TryLock, l.Unlock, l.RequestLock
	}
	switch r.IntN(8) {
	case 0:
		return release, try()
	case 1, 2:
		return modeltest.Hold(ctx, request())
	}
	return release, acquire(ctx) == nil
}

func TestRacingBurstsLoseNoWakeUp(t *testing.T) {
	eachLock(t, func(t *testing.T, _ string, newLock func() lock) {
		l := newLock()
		modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) {
			if release, ok := take(ctx, l, r.IntN(2) == 0, r); ok {
				modeltest.Linger(r)
				release()
			}
		})
		assert.True(t, l.TryLock())
	})
}

func TestCancellationRacingGrantsKeepsExclusion(t *testing.T) {
	eachLock(t, func(t *testing.T, _ string, newLock func() lock) {
		l := newLock()
		var writes atomic.Int64
		guarded := 0 // the only shared variable that a reader touches, so the lock alone orders it
		modeltest.Stress(6, func(ctx context.Context, _ int, r *rand.Rand) {
			write := r.IntN(3) == 0
			release, ok := take(ctx, l, write, r)
			if !ok {
				return
			}
			defer release()
			before := guarded
			modeltest.Dawdle(r)
			if guarded != before {
				t.Error("a writer got in")
			}
			if write {
				guarded++
				writes.Add(1)
			}
		})
		assert.EqualValues(t, writes.Load(), guarded)
		assert.True(t, l.TryLock())
	})
}
