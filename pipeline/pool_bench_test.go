package pipeline

import (
	"context"
	"testing"
	"time"
)

// BenchmarkPoolLock reports, as ns/op, how long one item of a Map with 4 workers
// holds the stage's lock, which limits how far the stage can scale. locks/op is how
// often it is taken. One goroutine plays writer, worker and reader in turn, so the
// figures leave out the cache misses of a contended lock. The workers of a FlatMap,
// or of a stage before Take, claim jobs singly, as those with 20 µs of work do here.
func BenchmarkPoolLock(b *testing.B) {
	for _, c := range []struct {
		name string
		work time.Duration
	}{{"100ns", 100 * time.Nanosecond}, {"1us", time.Microsecond}, {"20us", 20 * time.Microsecond}} {
		b.Run(c.name+"/braid", func(b *testing.B) {
			n := declare("Map", declare("FromSlice"))
			st := (&scope{run: &run{parent: b.Context()}, ctx: b.Context()}).stage(n)
			p := newPool(st, configure(n, []Option{Workers(4)}), func(_ context.Context, item int) (int, error) {
				for start := time.Now(); time.Since(start) < c.work; {
					continue
				}
				return item, nil
			}, nil)
			p.waking = true // so that it starts no goroutine
			w := newWorker(p)
			refill := chunk[int]{items: make([]int, p.cfg.capacity/2)}

			var held time.Duration
			var locks, items int
			turn := func(f func()) {
				t0, t1 := time.Now(), time.Now()
				f()
				held += time.Since(t1) - t1.Sub(t0) // less a reading of the clock
				locks++
			}
			for ; items < b.N; items += refill.len() {
				turn(func() { _, _ = p.submit(refill) })
				for last := -1; p.out.promised > 0; {
					turn(func() {
						p.out.mu.Lock()
						defer p.out.mu.Unlock()
						if last >= 0 {
							w.endClaim(last, nil)
						}
						if p.out.promised > 0 {
							w.awaitJobs()
						}
					})
					if p.running > 0 {
						last, _ = w.runJobs(p.do)
					}
				}
				turn(func() { p.out.take() })
			}
			b.ReportMetric(float64(held)/float64(items), "ns/op")
			b.ReportMetric(float64(locks)/float64(items), "locks/op")
		})
	}
}
