package inspect_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/sync/inspect"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
)

// twoAtOnce runs f in two goroutines, and lets them take two steps in lockstep.
// It returns the report of the moment when both are blocked.
func twoAtOnce(f func(id int, step <-chan struct{})) inspect.Report {
	steps := [2]chan struct{}{make(chan struct{}), make(chan struct{})}
	for id, step := range steps {
		go f(id, step)
	}
	for range 2 {
		for _, step := range steps {
			step <- struct{}{}
			synctest.Wait()
		}
	}
	return inspect.Snapshot()
}

func TestLoopsThatStartAWorkerForEachHoldAreNotDeadlocked(t *testing.T) {
	type acquire = func(ctx context.Context, key int) error
	for name, newAcquire := range map[string]func() acquire{
		"semaphore": func() acquire {
			s := semaphore.New(2)
			return func(ctx context.Context, _ int) error { return s.Acquire(ctx, 1) }
		},
		"keyed semaphore": func() acquire {
			s := keyed.NewSemaphore[int](2, 2)
			return func(ctx context.Context, key int) error { return s.Acquire(ctx, key, 1) }
		},
		"keyed lock": func() acquire { return new(keyed.Lock[int]).Lock },
	} {
		for way, c := range map[string]struct {
			start     func(work func())
			deadlocks int
		}{
			"go":           {func(work func()) { go work() }, 0},
			"WaitGroup.Go": {func(work func()) { new(sync.WaitGroup).Go(work) }, 0},
			"no worker":    {func(func()) {}, 1},
		} {
			t.Run(name+"/"+way, func(t *testing.T) {
				recorded(t, func(t *testing.T) {
					take := newAcquire()
					report := twoAtOnce(func(key int, step <-chan struct{}) {
						for <-step; take(t.Context(), key) == nil; key = 1 - key {
							c.start(func() { <-t.Context().Done() })
							<-step
						}
					})
					assert.Len(t, report.Waits, 2)
					assert.Len(t, report.Deadlocks, c.deadlocks, report)
				})
			})
		}
	}
}

func TestLoopsThatFeedAPoolAreNotDeadlockedOnceItHasReleased(t *testing.T) {
	recorded(t, func(t *testing.T) {
		s := semaphore.New(2)
		feed := func() {
			for s.Acquire(t.Context(), 1) == nil {
				continue
			}
		}
		for range 2 {
			go feed()
			synctest.Wait()
		}
		for range 4 { // the pool's part
			s.Release(1)
			synctest.Wait()
			if report := inspect.Snapshot(); len(goroutines(report.Holds)) == 2 {
				assert.Empty(t, report.Deadlocks)
				return
			}
		}
		t.Error("the feeders never held a unit each")
	})
}

func idle(ctx context.Context) { <-ctx.Done() }

func startIdle(ctx context.Context) { go idle(ctx) }

func TestOtherGoroutinesOfAHolderHideNoDeadlock(t *testing.T) {
	for name, f := range map[string]func(ctx context.Context, l *keyed.Lock[int], id int, step <-chan struct{}){
		"started elsewhere": func(ctx context.Context, l *keyed.Lock[int], key int, step <-chan struct{}) {
			startIdle(ctx)
			for <-step; l.Lock(ctx, key) == nil; key = 1 - key {
				<-step
			}
		},
		"waiting at another line": func(ctx context.Context, l *keyed.Lock[int], key int, step <-chan struct{}) {
			<-step
			_ = l.Lock(ctx, key)
			go idle(ctx)
			<-step
			_ = l.Lock(ctx, 1-key)
		},
	} {
		t.Run(name, func(t *testing.T) {
			recorded(t, func(t *testing.T) {
				var l keyed.Lock[int]
				report := twoAtOnce(func(id int, step <-chan struct{}) { f(t.Context(), &l, id, step) })
				assert.Len(t, report.Deadlocks, 1, report)
			})
		})
	}
}

func TestKeysOfAnUnfinishedLockAllAreNotHandedOff(t *testing.T) {
	recorded(t, func(t *testing.T) {
		var l keyed.Lock[int]
		// Both keys stay wanted, so LockAll keeps its order, which the probe shows.
		require.NoError(t, l.LockAll(t.Context(), 0, 1))
		probe := l.RequestLockAll(0, 1)
		first, _ := inspect.Snapshot().Waits[0].Key.(int)
		a := newActor(t)
		a.do(key(&l, 1-first))
		go func() {
			go idle(t.Context())
			_ = l.LockAll(t.Context(), 0, 1)
		}()
		synctest.Wait()
		probe.Release()
		l.Unlock(1 - first)
		synctest.Wait()
		l.Unlock(first)
		synctest.Wait()
		a.do(key(&l, first))
		assert.Len(t, inspect.Snapshot().Deadlocks, 1)
	})
}

func TestWorkersReleasesDoNotHideAnotherGoroutinesLeak(t *testing.T) {
	recorded(t, func(t *testing.T) {
		s := semaphore.New(3)
		var leak int
		elsewhere(func() { leak = line(s.TryAcquire(1)) })
		_ = s.TryAcquire(1)
		newer := line(s.TryAcquire(1))
		go s.Release(1)
		synctest.Wait()
		assert.Equal(t, []int{leak, newer}, lines(inspect.Snapshot().Holds))
	})
}
