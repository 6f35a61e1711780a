package pipeline_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// After this many quick jobs, workers claim them from lists.
const warmUp = 2000

func forEachOrder(t *testing.T, test func(t *testing.T, opts ...pipeline.Option)) {
	t.Run("ordered", func(t *testing.T) { test(t) })
	t.Run("unordered", func(t *testing.T) { test(t, pipeline.Unordered()) })
}

func TestSlowItemAmongQuickOnesHoldsBackNoEarlierResult(t *testing.T) {
	forEachOrder(t, func(t *testing.T, opts ...pipeline.Option) {
		for slow := warmUp; slow < warmUp+40; slow++ {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				require.NoError(t, pipeline.Map(count(warmUp+200), func(ctx context.Context, n int) (int, error) {
					return firstIsSlow(ctx, n-slow)
				}, append(opts, pipeline.Workers(1+slow%3))...).Each(t.Context(), func(_ context.Context, n int) error {
					if n < 0 {
						assert.Zero(t, time.Since(start), "%d before the slow item", -n)
					}
					return nil
				}))
			})
		}
	})
}

func TestSlowItemAmongQuickOnesStrandsNoLaterItem(t *testing.T) {
	for slow := warmUp; slow < warmUp+40; slow++ {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			require.NoError(t, pipeline.Buffer(count(2*warmUp), 128).Each(t.Context(), func(ctx context.Context, n int) error {
				assert.Zero(t, time.Since(start), "item %d started late", n)
				_, err := firstIsSlow(ctx, n-slow)
				return err
			}, pipeline.Workers(2)))
		})
	}
}

func TestWorkersShareSlowItemsThatFollowQuickOnes(t *testing.T) {
	forEachOrder(t, func(t *testing.T, opts ...pipeline.Option) {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			got := collect(t, pipeline.Map(count(warmUp+64), func(ctx context.Context, n int) (int, error) {
				if n < warmUp {
					return n, nil
				}
				return n, pause(ctx, time.Second)
			}, append(opts, pipeline.Workers(4))...))
			assert.Len(t, got, warmUp+64)
			assert.Equal(t, 16*time.Second, time.Since(start))
		})
	})
}

// forEachParallelStage runs test with each way of calling a function for the numbers up to n.
func forEachParallelStage(t *testing.T, n int, test func(t *testing.T, run func(pipeline.Func[int, int], ...pipeline.Option) error)) {
	type stage = func(context.Context, pipeline.Func[int, int], []pipeline.Option) error
	slice, seq := count(n), pipeline.FromSeq(slices.Values(upTo(n)))
	each := func(s pipeline.Stream[int]) stage {
		return func(ctx context.Context, f pipeline.Func[int, int], opts []pipeline.Option) error {
			return s.Each(ctx, func(ctx context.Context, n int) error { _, err := f(ctx, n); return err }, opts...)
		}
	}
	for name, run := range map[string]stage{
		"Each of a slice":     each(slice),
		"Each of an iterator": each(seq),
		"Map": func(ctx context.Context, f pipeline.Func[int, int], opts []pipeline.Option) error {
			return pipeline.Map(slice, f, opts...).Drain(ctx)
		},
		"MapByKey": func(ctx context.Context, f pipeline.Func[int, int], opts []pipeline.Option) error {
			return pipeline.MapByKey(slice, func(n int) int { return n }, f, append(opts, pipeline.Unordered())...).Drain(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(f pipeline.Func[int, int], opts ...pipeline.Option) error { return run(t.Context(), f, opts) })
			})
		})
	}
}

func TestNeighboursMayWaitForEachOther(t *testing.T) {
	const items = 2 * warmUp
	forEachParallelStage(t, items, func(t *testing.T, run func(pipeline.Func[int, int], ...pipeline.Option) error) {
		for _, workers := range []int{2, 8} {
			groups := make([]sync.WaitGroup, items/workers)
			for i := range groups {
				groups[i].Add(workers)
			}
			require.NoError(t, run(func(_ context.Context, n int) (int, error) {
				if n >= warmUp {
					groups[n/workers].Done()
					groups[n/workers].Wait()
				}
				return n, nil
			}, pipeline.Workers(workers)))
		}
	})
}

func TestQuickItemsAreRetriedOnTimeAndWithinBounds(t *testing.T) {
	const items, workers, capacity = warmUp + 400, 3, 40
	forEachParallelStage(t, items, func(t *testing.T, run func(pipeline.Func[int, int], ...pipeline.Option) error) {
		var running, unfinished atomic.Int64
		calls, start := make([]int, items), time.Now()
		require.NoError(t, run(pipeline.Retry(func(_ context.Context, n int) (int, error) {
			defer running.Add(-1)
			assert.LessOrEqual(t, running.Add(1), int64(workers))
			if calls[n]++; calls[n] == 1 {
				assert.LessOrEqual(t, unfinished.Add(1), int64(capacity))
				if n >= warmUp {
					return 0, errBoom
				}
			}
			unfinished.Add(-1)
			return n, nil
		}, pipeline.Backoff{Attempts: 2, First: time.Second}), pipeline.Workers(workers), pipeline.Capacity(capacity)))
		assert.Equal(t, slices.Concat(slices.Repeat([]int{1}, warmUp), slices.Repeat([]int{2}, items-warmUp)), calls)
		assert.LessOrEqual(t, time.Since(start), (items-warmUp)/capacity*time.Second, "paused items kept their workers")
	})
}

func TestRetriedItemResumesBeforeLaterOnesStart(t *testing.T) {
	forEachParallelStage(t, warmUp+100, func(t *testing.T, run func(pipeline.Func[int, int], ...pipeline.Option) error) {
		var failed [2]bool
		var resumed atomic.Int32
		start := time.Now()
		require.NoError(t, run(pipeline.Retry(func(ctx context.Context, n int) (int, error) {
			switch i := n - warmUp; {
			case i < 0:
				return n, nil
			case i >= len(failed):
				return n, pause(ctx, time.Minute)
			case !failed[i]:
				failed[i] = true
				return 0, errBoom
			case resumed.Add(1) == 1: // it takes the worker that may have been kept for both
				return n, pause(ctx, time.Hour)
			}
			assert.LessOrEqual(t, time.Since(start), time.Minute)
			return n, nil
		}, pipeline.Backoff{Attempts: 2}), pipeline.Workers(2)))
	})
}

func TestNoQuickItemStartsAfterAFailure(t *testing.T) {
	const workers = 4
	forEachParallelStage(t, 2*warmUp, func(t *testing.T, run func(pipeline.Func[int, int], ...pipeline.Option) error) {
		assert.ErrorIs(t, run(func(ctx context.Context, n int) (int, error) {
			switch {
			case n < warmUp && n%7 == 0:
				return 0, pipeline.ErrSkip
			case n == warmUp:
				time.Sleep(time.Second)
				return 0, errBoom
			case n > warmUp:
				assert.Less(t, n, warmUp+workers)
				<-ctx.Done()
			}
			return n, nil
		}, pipeline.Workers(workers)), errBoom)
	})
}

func TestEachOfASliceIsObservedAndStopped(t *testing.T) {
	var monitor pipeline.Monitor
	slice, stop := count(warmUp), make(chan struct{})
	require.NoError(t, slice.Observe(&monitor).Each(t.Context(), func(context.Context, int) error { return nil }, pipeline.Workers(2)))
	assert.EqualValues(t, warmUp, monitor.Snapshot().Stages[1].In)

	close(stop)
	assert.NoError(t, pipeline.Until(slice, stop).Each(t.Context(), func(context.Context, int) error { return errBoom }, pipeline.Workers(2)))
}

func TestItemsMayWaitForEarlierOnes(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			done, slow := make([]chan struct{}, warmUp), make([]bool, warmUp)
			for n := range done {
				done[n], slow[n] = make(chan struct{}), rng.IntN(300) == 0
			}
			require.NoError(t, pipeline.Buffer(count(warmUp), 128).Each(t.Context(), func(_ context.Context, n int) error {
				if n > 0 {
					<-done[n-1]
				}
				if slow[n] {
					time.Sleep(time.Second)
				}
				close(done[n])
				return nil
			}, pipeline.Workers(4)))
		})
	}
}

// In real time, so that finished jobs are collected and lists closed while their workers run.
func TestQuickItemsKeepTheirOrderKeysAndBounds(t *testing.T) {
	const items, workers, keys = 50_000, 5, 200
	var running atomic.Int64
	var last [keys]int
	got := collect(t, pipeline.MapByKey(count(items), func(n int) int { return n % keys }, func(_ context.Context, n int) (int, error) {
		defer running.Add(-1)
		if running.Add(1) > workers || n >= keys && last[n%keys] != n-keys {
			return 0, errBoom
		}
		if last[n%keys] = n; n%5003 == 0 {
			time.Sleep(2 * time.Millisecond)
		}
		if n%3 == 0 {
			return 0, pipeline.ErrSkip
		}
		return n, nil
	}, pipeline.Workers(workers)))
	assert.True(t, slices.Equal(slices.DeleteFunc(upTo(items), func(n int) bool { return n%3 == 0 }), got))
}
