package rwlock_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/internal/modeltest"
	"github.com/braid/braid/rwlock"
)

// passWriter queues a writer and takes the lock before it for as long as it can.
// It calls hold each time with the count so far, and returns the total. On one
// processor, the writer cannot wake until hold blocks.
func passWriter(t *testing.T, l lock, hold func(passed int)) (passed int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	require.True(t, l.TryLock())
	writer := modeltest.Start(t.Context(), l.Lock)
	for l.Unlock(); passed < 50_000 && l.TryLock(); l.Unlock() {
		passed++
		hold(passed)
	}
	<-writer.Done()
	l.Unlock()
	return passed
}

func TestWakingWriterIsPassedAtMost64TimesIfTheClockStands(t *testing.T) {
	eachInBubble(t, func(t *testing.T, l lock) {
		for _, wakeEvery := range []int{1, 3, 10, 50_000} {
			assert.LessOrEqual(t, passWriter(t, l, func(passed int) {
				if passed%wakeEvery == 0 {
					synctest.Wait() // it wakes, and finds the lock taken
				}
			}), 64)
		}
	})
}

func TestWakingWriterIsPassedByOneSlowHoldAmongQuickOnes(t *testing.T) {
	eachInBubble(t, func(t *testing.T, l lock) {
		for _, slowEvery := range []int{1, 5, 40} {
			start := time.Now()
			passWriter(t, l, func(passed int) {
				if passed%slowEvery == 0 {
					time.Sleep(time.Second)
				}
			})
			assert.LessOrEqual(t, time.Since(start), time.Second)
		}
	})
}

// A loaded machine makes the holds longer, and so the count only smaller.
func TestWriterWithNoProcessorIsPassedOnlyBriefly(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, side := range map[string]func(lock) (unlock func()){
		"by writers": func(l lock) func() { l.Locker().Lock(); return l.Unlock },
		"by readers": func(l lock) func() { l.RLocker().Lock(); return l.RUnlock },
	} {
		l, served := new(rwlock.Fair), false
		require.True(t, l.TryRLock())
		go func() {
			l.Locker().Lock()
			served = true
			l.Unlock()
		}()
		for l.TryRLock() { // until the writer has queued
			l.RUnlock()
			runtime.Gosched()
		}
		l.RUnlock()
		passed := 0
		for done := false; !done; passed++ {
			unlock := side(l)
			for start := time.Now(); time.Since(start) < 100*time.Microsecond; {
			}
			done = served
			unlock()
		}
		assert.LessOrEqual(t, passed, 8, name)
	}
}

func TestFairReaderRacingWritersWaitsForOneAtMost(t *testing.T) {
	var l rwlock.Fair
	var turns atomic.Int64
	modeltest.Bursts(t, func(ctx context.Context, r *rand.Rand) {
		if r.IntN(3) == 0 {
			ticket := l.RequestRLock()
			defer ticket.Release()
			before := turns.Load()
			<-ticket.Ready()
			assert.LessOrEqual(t, turns.Load()-before, int64(1))
			modeltest.Linger(r)
		} else if release, ok := take(ctx, &l, true, r); ok {
			modeltest.Linger(r)
			turns.Add(1)
			release()
		}
	})
}

func TestWriterCancelledWhileWakingStrandsNobody(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	eachInBubble(t, func(t *testing.T, l lock) {
		require.True(t, l.TryLock())
		first, second := modeltest.Start(t.Context(), l.Lock), modeltest.Start(t.Context(), l.Lock)
		l.Unlock()
		if first.Settle() == nil { // it woke before it was cancelled
			l.Unlock()
		}
		<-second.Done()
		assert.NoError(t, second.Settle())
	})
}
