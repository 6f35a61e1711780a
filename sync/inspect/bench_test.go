package inspect_test

import (
	"fmt"
	"testing"

	"github.com/braid/braid/internal/loadtest"
	"github.com/braid/braid/rwlock"
	"github.com/braid/braid/sync/inspect"
	"github.com/braid/braid/sync/keyed"
	"github.com/braid/braid/sync/semaphore"
)

// One op takes and releases something while recording, and in ref-off while not.
// In "shared" another read lock is held throughout, so the release too has to find
// out which goroutine makes it. Most of the cost is that, and grows with the depth
// of the stack.
func BenchmarkInspect(b *testing.B) {
	ctx, sem, rw, keys := b.Context(), semaphore.New(1), new(rwlock.Fair), new(keyed.Lock[int])
	_ = rw.TryRLock()
	for _, c := range []struct {
		name string
		op   func()
	}{
		{"semaphore", func() { loadtest.Check(sem.Acquire(ctx, 1)); sem.Release(1) }},
		{"keyed", func() { loadtest.Check(keys.Lock(ctx, 1)); keys.Unlock(1) }},
		{"shared", func() { loadtest.Check(rw.RLock(ctx)); rw.RUnlock() }},
	} {
		loop := func(b *testing.B) {
			for b.Loop() {
				c.op()
			}
		}
		b.Run(c.name+"/braid", func(b *testing.B) {
			defer inspect.Start()()
			loop(b)
		})
		b.Run(c.name+"/ref-off", loop)
	}
}

// One op takes a snapshot of a semaphore with so many holds, and as many waits.
func BenchmarkSnapshot(b *testing.B) {
	for _, holds := range []int64{1000, 10_000} {
		b.Run(fmt.Sprintf("holds=%d/braid", holds), func(b *testing.B) {
			defer inspect.Start()()
			sem := semaphore.New(holds)
			for range 2 * holds {
				elsewhere(func() { must(sem.Request(1)) })
			}
			for b.Loop() {
				inspect.Snapshot()
			}
		})
	}
}
