package pipeline_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	xsemaphore "golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/sync/semaphore"
)

// The comparisons with rill and conc are in the bench module.

const peerBuffer = 128

var numbers = upTo(1 << 16)

// perItem gives run b.N items in all, in runs of up to 65,536.
func perItem(b *testing.B, name string, run func(ctx context.Context, items []int) error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for left := b.N; left > 0; left -= len(numbers) {
			require.NoError(b, run(b.Context(), numbers[:min(left, len(numbers))]))
		}
	})
}

// versus times an operator beside the same job written with channels, after
// checking that they put out as many items.
func versus[T any](b *testing.B, name string, ours func(ints) pipeline.Stream[T], theirs func(context.Context, <-chan int) <-chan T) {
	consume := func(ctx context.Context, items []int) (n int) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for range theirs(ctx, produce(ctx, items)) {
			n++
		}
		return n
	}
	got, err := ours(count(500)).Collect(b.Context())
	require.NoError(b, err)
	require.Len(b, got, consume(b.Context(), upTo(500)))
	perItem(b, name+"/braid", func(ctx context.Context, items []int) error { return ours(pipeline.FromSlice(items)).Drain(ctx) })
	perItem(b, name+"/channel", func(ctx context.Context, items []int) error { consume(ctx, items); return nil })
}

func produce(ctx context.Context, items []int) <-chan int {
	return goroutines(1, func(out chan<- int) {
		for _, n := range items {
			if ctx.Err() != nil {
				return
			}
			out <- n
		}
	})
}

// goroutines runs n copies of work, and closes their channel when all are done.
func goroutines[T any](n int, work func(out chan<- T)) <-chan T {
	out := make(chan T, peerBuffer)
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() { work(out) })
	}
	go func() { wg.Wait(); close(out) }()
	return out
}

func channelMap(workers int, f pipeline.Func[int, int]) func(context.Context, <-chan int) <-chan int {
	return func(ctx context.Context, in <-chan int) <-chan int {
		return goroutines(workers, func(out chan<- int) {
			for n := range in {
				if result, err := f(ctx, n); err == nil {
					out <- result
				}
			}
		})
	}
}

// spin returns a function that computes for about d.
func spin(d time.Duration) pipeline.Func[int, int] {
	churn := func(n, rounds int) int {
		for range rounds {
			n = n*1103515245 + 12345 ^ n>>7
		}
		return n
	}
	const sample = 1 << 22
	start := time.Now()
	salt := churn(1, sample)
	rounds := int(sample * d / max(time.Since(start), 1))
	return func(_ context.Context, n int) (int, error) { return churn(n+salt, rounds), nil }
}

// BenchmarkOperator passes one item per op through each operator that rill has
// no counterpart for. The peer is the same stage written by hand as goroutines
// between channels with 128 places, using plain sends, which are the fastest
// and cannot be cancelled. Parallel stages have 4 workers.
func BenchmarkOperator(b *testing.B) {
	versus(b, "zip", func(s ints) pipeline.Stream[pipeline.Pair[int, int]] {
		return pipeline.Zip(s, pipeline.FromSlice(numbers))
	},
		func(ctx context.Context, in <-chan int) <-chan pipeline.Pair[int, int] {
			return goroutines(1, func(out chan<- pipeline.Pair[int, int]) {
				ctx, enough := context.WithCancel(ctx)
				seconds := produce(ctx, numbers)
				for n := range in {
					out <- pipeline.Pair[int, int]{First: n, Second: <-seconds}
				}
				enough()
				for range seconds {
				}
			})
		})
	versus(b, "take", func(s ints) ints { return pipeline.Take(s, len(numbers)) },
		func(_ context.Context, in <-chan int) <-chan int {
			return goroutines(1, func(out chan<- int) {
				left := len(numbers)
				for n := range in {
					out <- n
					if left--; left == 0 {
						return
					}
				}
			})
		})
	versus(b, "distinct", func(s ints) ints { return pipeline.DistinctBy(s, func(n int) int { return n / 16 }) },
		func(_ context.Context, in <-chan int) <-chan int {
			return goroutines(1, func(out chan<- int) {
				seen := map[int]bool{}
				for n := range in {
					if !seen[n/16] {
						seen[n/16] = true
						out <- n
					}
				}
			})
		})
	versus(b, "map-by-key", func(s ints) ints {
		return pipeline.MapByKey(s, func(n int) int { return n % 1000 }, same, pipeline.Workers(4), pipeline.Unordered())
	}, func(_ context.Context, in <-chan int) <-chan int {
		var lanes [4]chan int
		unclaimed := make(chan chan int, len(lanes))
		for i := range lanes {
			lanes[i] = make(chan int, peerBuffer)
			unclaimed <- lanes[i]
		}
		go func() {
			for n := range in {
				lanes[n%1000%len(lanes)] <- n
			}
			for _, lane := range lanes {
				close(lane)
			}
		}()
		return goroutines(len(lanes), func(out chan<- int) {
			for n := range <-unclaimed {
				out <- n
			}
		})
	})
	versus(b, "count-windows", func(s ints) pipeline.Stream[[]int] { return pipeline.CountWindows(s, 8, 1) },
		func(_ context.Context, in <-chan int) <-chan []int {
			return goroutines(1, func(out chan<- []int) {
				var window []int
				for n := range in {
					if window = append(window, n); len(window) == 8 {
						out <- slices.Clone(window)
						window = slices.Delete(window, 0, 1)
					}
				}
			})
		})
	versus(b, "time-windows", func(s ints) pipeline.Stream[[]int] { return pipeline.TimeWindows(s, time.Second, time.Second) },
		func(_ context.Context, in <-chan int) <-chan []int {
			return goroutines(1, func(out chan<- []int) {
				tick := time.NewTicker(time.Second)
				defer tick.Stop()
				var window []int
				for {
					select {
					case n, ok := <-in:
						if !ok {
							out <- window
							return
						}
						window = append(window, n)
					case <-tick.C:
						out <- window
						window = nil
					}
				}
			})
		})
	versus(b, "through", func(s ints) ints { return pipeline.Through(s, relay) }, channelMap(1, same))
	versus(b, "until", func(s ints) ints { return pipeline.Until(s, make(chan struct{})) }, channelMap(1, same))
}

// BenchmarkWrapper passes one item per op through a sequential Map whose
// function is wrapped and never fails or waits. The peer is a goroutine between
// channels with 128 places that makes the equivalent calls itself.
func BenchmarkWrapper(b *testing.B) {
	wrapped := func(name string, ours, theirs pipeline.Func[int, int]) {
		versus(b, name, func(s ints) ints { return pipeline.Map(s, ours) }, channelMap(1, theirs))
	}
	wrapped("retry-skip", pipeline.Skip(pipeline.Retry(same, pipeline.Backoff{Attempts: 3})), same)
	wrapped("timeout", pipeline.Timeout(same, time.Minute), func(ctx context.Context, n int) (int, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return same(ctx, n)
	})
	limiter := rate.NewLimiter(1e12, 1e9)
	wrapped("throttle", pipeline.Throttle(same, limiter), func(ctx context.Context, n int) (int, error) { return n, limiter.Wait(ctx) })
	budget := xsemaphore.NewWeighted(8)
	wrapped("weighted", pipeline.Weighted(same, semaphore.New(8), func(int) int64 { return 2 }), func(ctx context.Context, n int) (int, error) {
		if err := budget.Acquire(ctx, 2); err != nil {
			return 0, err
		}
		defer budget.Release(2)
		return n, nil
	})
}

// BenchmarkEach calls a trivial function for one item per op on 4 workers. The
// peer is an errgroup with SetLimit(4).
func BenchmarkEach(b *testing.B) {
	perItem(b, "braid", func(ctx context.Context, items []int) error {
		return pipeline.FromSlice(items).Each(ctx, func(context.Context, int) error { return nil }, pipeline.Workers(4))
	})
	perItem(b, "errgroup", func(ctx context.Context, items []int) error {
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(4)
		for range items {
			g.Go(ctx.Err)
		}
		return g.Wait()
	})
}

// BenchmarkObserved maps one item per op, at 1 µs of computing each, with a
// Monitor attached. The reference is the same pipeline without it.
func BenchmarkObserved(b *testing.B) {
	work := spin(time.Microsecond)
	run := func(name string, opts ...pipeline.Option) {
		perItem(b, name+"/braid", func(ctx context.Context, items []int) error {
			return pipeline.Map(pipeline.FromSlice(items), work, opts...).Observe(new(pipeline.Monitor)).Drain(ctx)
		})
		perItem(b, name+"/ref-unobserved", func(ctx context.Context, items []int) error {
			return pipeline.Map(pipeline.FromSlice(items), work, opts...).Drain(ctx)
		})
	}
	run("sequential")
	run("parallel", pipeline.Workers(4))
}
