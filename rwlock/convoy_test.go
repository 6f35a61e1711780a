package rwlock_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/keyed"
)

// yields hands l to a blocked writer 200 times, gap apart, and counts how often that
// writer ran before the release returned. On one processor that takes a yield, or
// the odd preemption.
func yields(t *testing.T, l blocking, gap time.Duration) (n int) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for range 200 {
		var wrote atomic.Bool
		var others sync.WaitGroup
		assert.NoError(t, l.RLock(t.Context()))
		others.Go(func() {
			assert.NoError(t, l.Lock(t.Context()))
			wrote.Store(true)
			l.Unlock()
		})
		synctest.Wait()
		others.Go(func() { // a writer that a reader waits for is handed the lock at once
			assert.NoError(t, l.RLock(t.Context()))
			l.RUnlock()
		})
		synctest.Wait()
		time.Sleep(gap)
		if l.RUnlock(); wrote.Load() {
			n++
		}
		others.Wait()
	}
	return n
}

func TestReleaseYieldsOnlyInAConvoy(t *testing.T) {
	for name, l := range map[string]blocking{"Fair": new(rwlock.Fair), "keyed": new(oneKey)} {
		synctest.Test(t, func(t *testing.T) {
			assert.Less(t, yields(t, l, 100*time.Microsecond), 50, name)
			assert.Greater(t, yields(t, l, time.Microsecond), 50, name)
		})
	}
}

type oneKey struct{ keys keyed.Lock[int] }

func (l *oneKey) Lock(ctx context.Context) error  { return l.keys.Lock(ctx, 0) }
func (l *oneKey) Unlock()                         { l.keys.Unlock(0) }
func (l *oneKey) RLock(ctx context.Context) error { return l.keys.RLock(ctx, 0) }
func (l *oneKey) RUnlock()                        { l.keys.RUnlock(0) }
