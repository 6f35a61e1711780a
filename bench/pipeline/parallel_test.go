package pipeline_test

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	work "github.com/braid/braid/bench/pipeline/internal/parallel"
)

// BenchmarkParallelWork maps one element of a slice per op on 4 workers, in any
// order, where each takes a fixed amount of computing. The channels have 128
// places. conc's pool, pond and ants store each result at its index, which is
// their quickest way, and so hand over none until all are done. pond's queue is
// unbounded. In iterator, Braid gets the items one at a time. In busy, a goroutine
// spins on every processor meanwhile.
func BenchmarkParallelWork(b *testing.B) {
	compareWork(b, false, work.Unordered, work.Durations...)
	b.Run("iterator", func(b *testing.B) { compareWork(b, true, work.Unordered[:2], work.Durations[:3]...) })
	b.Run("busy", func(b *testing.B) {
		var stop atomic.Bool
		var spinners sync.WaitGroup
		defer spinners.Wait()
		defer stop.Store(true)
		for range runtime.GOMAXPROCS(0) {
			spinners.Go(func() {
				for !stop.Load() {
					continue
				}
			})
		}
		compareWork(b, false, work.Unordered[:2], time.Microsecond)
	})
}

// BenchmarkOrderedWork is BenchmarkParallelWork with the results handed over in
// order while the job runs. conc uses a stream.
func BenchmarkOrderedWork(b *testing.B) { compareWork(b, false, work.Ordered, work.Durations...) }

// BenchmarkEachWork is BenchmarkParallelWork with the results stored in a slice:
// by the function of Each, and by conc's iter.Map, which cannot be cancelled.
func BenchmarkEachWork(b *testing.B) { compareWork(b, false, work.Each, work.Durations...) }

func compareWork(b *testing.B, oneByOne bool, implementations []work.Implementation, durations ...time.Duration) {
	for _, d := range durations {
		compute := work.Compute(d)
		var peers []peer
		for _, impl := range implementations {
			peers = append(peers, peer{impl.Name, func(ctx context.Context, items []int) (int, error) {
				return impl.Run(ctx, work.Job{Items: items, Work: compute, Workers: workers, OneByOne: oneByOne})
			}})
		}
		b.Run(strings.ReplaceAll(d.String(), "µ", "u"), func(b *testing.B) { compare(b, peers[0].run, peers[1:]...) })
	}
}
