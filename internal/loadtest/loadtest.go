// Package loadtest runs the primitives' contended benchmarks, so that every
// implementation gets the same load and reports its waits in the same way.
package loadtest

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Load is the shape of a benchmark.
type Load struct {
	Goroutines int
	Busy       bool     // run beside one spinning goroutine for each processor
	Lockstep   bool     // every goroutine does b.N ops; otherwise they share b.N
	Sides      []string // prefixes of the wait metrics, if there are several kinds of wait
}

// BothWays runs f as the sub-benchmarks "idle" and "busy".
func BothWays(b *testing.B, load Load, f func(*testing.B, Load)) {
	b.Run("idle", func(b *testing.B) { f(b, load) })
	load.Busy = true
	b.Run("busy", func(b *testing.B) { f(b, load) })
}

// A Worker is one goroutine of a Load.
type Worker struct {
	ID  int
	Ctx context.Context // live and cancellable, and this worker's own

	ops    int64
	random uint64
	began  time.Duration  // zero unless this wait is sampled
	latest *time.Duration // the sample of this op's wait, until its release is added
	waits  [2][]time.Duration
	_      [128]byte // keeps workers off one another's cache lines
}

var epoch = time.Now()

// Begin marks the start of a wait. One in 32 is timed, since reading the clock
// costs more than most of them.
func (w *Worker) Begin() {
	if w.Intn(32) == 0 {
		w.began = time.Since(epoch)
	}
}

// End marks the end of a wait on a side, which is an index into Load.Sides.
func (w *Worker) End(side int, err error) {
	Check(err)
	if w.began != 0 {
		w.waits[side] = append(w.waits[side], time.Since(epoch)-w.began)
		w.began, w.latest = 0, &w.waits[side][len(w.waits[side])-1]
	}
}

// BeginRelease marks the start of the release of what the latest wait took.
func (w *Worker) BeginRelease() {
	if w.latest != nil {
		*w.latest -= time.Since(epoch)
	}
}

// EndRelease adds the release to the latest wait, since it delays the same caller.
func (w *Worker) EndRelease() {
	if w.latest != nil {
		*w.latest += time.Since(epoch)
		w.latest = nil
	}
}

// Intn returns a pseudo-random number below n.
func (w *Worker) Intn(n uint64) uint64 {
	w.random = w.random*6364136223846793005 + 1442695040888963407
	return w.random >> 32 * n >> 32
}

// Work computes for roughly 20 ns.
func (w *Worker) Work() {
	x := w.random
	for range 20 {
		x = (x ^ x>>29) * 0x9E3779B97F4A7C15
	}
	w.random = x | 1
}

// Run times op under the load, and reports the p99 and p99.9 wait of each side.
//
// Beside busy goroutines, ops come in bursts between pauses of a time slice or
// more, and b.N can be over in either. So such a run lasts three times the
// -benchtime whatever b.N is, and its figures are of the ops that were done.
func (l Load) Run(b *testing.B, op func(*Worker)) {
	var r run
	r.left.Store(int64(b.N))
	if l.Busy {
		defer spin()()
		if benchtime, err := time.ParseDuration(flag.Lookup("test.benchtime").Value.String()); err == nil {
			r.left.Store(math.MaxInt64)
			defer time.AfterFunc(3*benchtime, func() { r.late.Store(true) }).Stop()
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	workers := make([]Worker, l.Goroutines)
	var running sync.WaitGroup
	b.ResetTimer()
	for i := range workers {
		running.Go(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			w := &workers[i]
			w.ID, w.Ctx, w.random = i, ctx, rand.NewPCG(uint64(i), 1).Uint64()
			if l.Lockstep {
				r.inStep(w, op)
			} else {
				r.share(w, op)
			}
		})
	}
	running.Wait()
	b.StopTimer()

	ops := workers[0].ops
	for i := 1; i < len(workers) && !l.Lockstep; i++ {
		ops += workers[i].ops
	}
	runtime.ReadMemStats(&after)
	done := uint64(max(ops, 1))
	b.ReportMetric(float64(b.Elapsed())/float64(done), "ns/op")
	b.ReportMetric(float64((after.TotalAlloc-before.TotalAlloc)/done), "B/op")
	b.ReportMetric(float64((after.Mallocs-before.Mallocs)/done), "allocs/op")
	l.report(b, workers)
}

type run struct {
	late atomic.Bool
	_    [128]byte
	left atomic.Int64 // ops to share out; in lockstep, the number that each does
}

func (r *run) share(w *Worker, op func(*Worker)) {
	const chunk = 64
	for !r.late.Load() {
		n := min(r.left.Add(-chunk)+chunk, chunk)
		if n <= 0 {
			return
		}
		for ; n > 0 && !r.late.Load(); n-- {
			op(w)
			w.ops++
		}
	}
}

func (r *run) inStep(w *Worker, op func(*Worker)) {
	const lead = 3 // no worker gets this far ahead of another
	for ; w.ops < r.left.Load(); w.ops++ {
		if w.ID == 0 && r.late.Load() {
			r.left.Store(min(r.left.Load(), w.ops+lead))
		}
		op(w)
	}
}

func (l Load) report(b *testing.B, workers []Worker) {
	for side := range max(len(l.Sides), 1) {
		var waits []time.Duration
		for i := range workers {
			waits = append(waits, workers[i].waits[side]...)
		}
		if len(waits) == 0 {
			continue
		}
		slices.Sort(waits)
		prefix := ""
		if l.Sides != nil {
			prefix = l.Sides[side] + "-"
		}
		b.ReportMetric(float64(waits[len(waits)*99/100]), prefix+"p99-ns")
		b.ReportMetric(float64(waits[len(waits)*999/1000]), prefix+"p99.9-ns")
	}
}

// spin keeps every processor busy until stop is called.
func spin() (stop func()) {
	var stopped atomic.Bool
	var spinning sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		spinning.Go(func() {
			for !stopped.Load() {
			}
		})
	}
	return func() {
		stopped.Store(true)
		spinning.Wait()
	}
}
