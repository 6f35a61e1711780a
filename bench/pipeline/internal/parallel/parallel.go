// Package parallel has one job, calling a function for each element of a slice
// on several goroutines, written with Braid and with each of its peers.
package parallel

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/destel/rill"
	"github.com/panjf2000/ants/v2"
	"github.com/sourcegraph/conc/iter"
	"github.com/sourcegraph/conc/pool"
	"github.com/sourcegraph/conc/stream"

	"github.com/braid/braid/pipeline"
)

// A Job calls Work for each of Items on so many Workers.
type Job struct {
	Items   []int
	Work    func(int) int
	Workers int

	// OneByOne makes Braid read the items from an iterator, not a slice.
	OneByOne bool
}

// An Implementation runs a Job, and returns the sum of the results.
type Implementation struct {
	Name string
	Run  func(context.Context, Job) (int, error)
}

// The implementations of each form of the job. Braid's is the first.
var (
	// Unordered hands the results to one goroutine, in any order.
	Unordered = []Implementation{
		{"braid", BraidMap(pipeline.Unordered())}, {"channels", channels}, {"rill", rillMap(rill.Map[int, int])},
		{"conc", concPool}, {"pond", pondPool}, {"ants", antsPool},
	}
	// Ordered hands them over in the order of the items, while the job runs.
	Ordered = []Implementation{{"braid", BraidMap()}, {"rill", rillMap(rill.OrderedMap[int, int])}, {"conc", concStream}}
	// Each stores them in a slice.
	Each = []Implementation{{"braid", braidEach}, {"conc", concIter}}
)

// Durations are the amounts of work an item that are compared.
var Durations = []time.Duration{100 * time.Nanosecond, 300 * time.Nanosecond, time.Microsecond, 3 * time.Microsecond, 20 * time.Microsecond}

// Compute returns a function that computes for about d.
func Compute(d time.Duration) func(int) int {
	rounds := int(float64(d) / nanosecondsPerRound())
	return func(n int) int { return churn(n, rounds) }
}

var nanosecondsPerRound = sync.OnceValue(func() float64 {
	const rounds = 1 << 18
	fastest, n := time.Hour, 0
	for range 20 {
		start := time.Now()
		n = churn(n, rounds)
		fastest = min(fastest, time.Since(start))
	}
	return float64(fastest) / rounds
})

//go:noinline
func churn(n, rounds int) int {
	for range rounds {
		n = n*1103515245 + 12345 ^ n>>7
	}
	return n
}

// BraidMap runs a job as a Map with more options.
func BraidMap(opts ...pipeline.Option) func(context.Context, Job) (int, error) {
	return func(ctx context.Context, job Job) (sum int, err error) {
		source := pipeline.FromSlice(job.Items)
		if job.OneByOne {
			source = pipeline.FromSeq(slices.Values(job.Items))
		}
		results := pipeline.Map(source, func(_ context.Context, n int) (int, error) { return job.Work(n), nil },
			append([]pipeline.Option{pipeline.Workers(job.Workers)}, opts...)...)
		err = results.Each(ctx, func(_ context.Context, n int) error { sum += n; return nil })
		return sum, err
	}
}

// braidEach relies on each item being its own index.
func braidEach(ctx context.Context, job Job) (int, error) {
	results := make([]int, len(job.Items))
	err := pipeline.FromSlice(job.Items).Each(ctx, func(_ context.Context, n int) error {
		results[n] = job.Work(n)
		return nil
	}, pipeline.Workers(job.Workers))
	return total(results), err
}

func channels(_ context.Context, job Job) (sum int, _ error) {
	in, out := make(chan int, 128), make(chan int, 128)
	var workers sync.WaitGroup
	for range job.Workers {
		workers.Go(func() {
			for n := range in {
				out <- job.Work(n)
			}
		})
	}
	go func() {
		for _, n := range job.Items {
			in <- n
		}
		close(in)
		workers.Wait()
		close(out)
	}()
	for n := range out {
		sum += n
	}
	return sum, nil
}

func rillMap(operator func(<-chan rill.Try[int], int, func(int) (int, error)) <-chan rill.Try[int]) func(context.Context, Job) (int, error) {
	return func(_ context.Context, job Job) (sum int, _ error) {
		for result := range operator(rill.FromSlice(job.Items, nil), job.Workers, func(n int) (int, error) { return job.Work(n), nil }) {
			sum += result.Value
		}
		return sum, nil
	}
}

// The three pools store each result at its index, which is quicker than their
// own ways of returning one.

func concPool(_ context.Context, job Job) (int, error) {
	results, p := make([]int, len(job.Items)), pool.New().WithMaxGoroutines(job.Workers)
	for i, n := range job.Items {
		p.Go(func() { results[i] = job.Work(n) })
	}
	p.Wait()
	return total(results), nil
}

func pondPool(_ context.Context, job Job) (int, error) {
	results, p := make([]int, len(job.Items)), pond.NewPool(job.Workers, pond.WithoutPanicRecovery())
	for i, n := range job.Items {
		if err := p.Go(func() { results[i] = job.Work(n) }); err != nil {
			return 0, err
		}
	}
	p.StopAndWait()
	return total(results), nil
}

func antsPool(_ context.Context, job Job) (int, error) {
	results := make([]int, len(job.Items))
	var running sync.WaitGroup
	p, err := ants.NewPoolWithFuncGeneric(job.Workers, func(i int) {
		results[i] = job.Work(job.Items[i])
		running.Done()
	}, ants.WithPreAlloc(true), ants.WithDisablePurge(true))
	if err != nil {
		return 0, err
	}
	defer p.Release()
	running.Add(len(job.Items))
	for i := range job.Items {
		if err := p.Invoke(i); err != nil {
			return 0, err
		}
	}
	running.Wait()
	return total(results), nil
}

func concStream(_ context.Context, job Job) (sum int, _ error) {
	s := stream.New().WithMaxGoroutines(job.Workers)
	for _, n := range job.Items {
		s.Go(func() stream.Callback {
			result := job.Work(n)
			return func() { sum += result }
		})
	}
	s.Wait()
	return sum, nil
}

func concIter(_ context.Context, job Job) (int, error) {
	return total(iter.Mapper[int, int]{MaxGoroutines: job.Workers}.Map(job.Items, func(n *int) int { return job.Work(*n) })), nil
}

func total(results []int) (sum int) {
	for _, n := range results {
		sum += n
	}
	return sum
}
