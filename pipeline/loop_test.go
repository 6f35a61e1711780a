package pipeline_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// tree gives the children of each of the nodes 0..size-1.
func tree(size, fanOut int) func(int) []int {
	all := upTo(size)
	return func(n int) []int { return all[min(size, n*fanOut+1):min(size, (n+1)*fanOut+1)] }
}

func TestLoopEndsExactlyWhenWorkRunsOut(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		for fanOut, size := range map[int]int{1: 50, 10: 1111, 5000: 5001} {
			start := time.Now()
			got := collect(t, pipeline.Loop(count(1), func(in ints) ints { return s.build(s.build(in)) }, tree(size, fanOut)))
			slices.Sort(got)
			assert.Equal(t, upTo(size), got)
			assert.Zero(t, time.Since(start), "no timer was waited for")
		}
	})
}

func TestSequentialWalkIsBreadthFirstAndAdmitsOnce(t *testing.T) {
	edges := map[int][]int{0: {2, 1}, 1: {3, 0}, 2: {4, 2}, 4: {1}}
	got := collect(t, pipeline.Walk(pipeline.FromSlice([]int{0, 1, 0}), unchanged, func(n int) []int { return edges[n] }))
	assert.Equal(t, []int{0, 1, 2, 3, 4}, got)
}

func TestLoopEndsWhenItsBodyDropsItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := collect(t, pipeline.Loop(count(1), func(in ints) ints {
			return pipeline.Filter(pipeline.Map(in, taking(time.Second)), even, pipeline.Workers(3))
		}, tree(16, 2)))
		assert.Equal(t, []int{0, 2, 6, 14}, got)
	})
}

func TestBatchesFlushUpstreamFirstAndOnlyWhenNothingRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		children := tree(13, 3)
		got := collect(t, pipeline.Loop(count(1), func(in ints) pipeline.Stream[[]int] {
			slow := pipeline.Map(flatten(pipeline.Batch(in, 2, 0)), taking(time.Second), pipeline.Workers(2))
			return pipeline.Batch(slow, 100, 0)
		}, func(level []int) (next []int) {
			for _, n := range level {
				next = append(next, children(n)...)
			}
			return next
		}))
		assert.Equal(t, [][]int{{0}, {1, 2, 3}, upTo(13)[4:]}, got)
	})
}

func TestBodyThatReadsItsInputTwiceGetsEveryItemTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := collect(t, pipeline.Walk(count(1), func(in ints) ints {
			return pipeline.Merge(pipeline.Filter(in, even), flatten(pipeline.TimeWindows(in.Named("again"), time.Hour, time.Hour)))
		}, tree(1000, 4)))
		assert.Len(t, got, 1500)
	})
}

func TestLoopWaitsForLateSeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := collect(t, pipeline.Loop(paced(3, time.Hour), shapes["batch"].build, func(n int) []int { return upTo(n) }))
		assert.Equal(t, []int{0, 1, 0, 2, 0, 1, 0}, got)
	})
}

func TestMaxQueueFailsOnlyPastTheCap(t *testing.T) {
	run := func(seeds ints, next func(int) []int) error {
		return pipeline.Loop(seeds, unchanged, next, pipeline.MaxQueue(10)).Drain(t.Context())
	}
	require.NoError(t, run(count(1), tree(11, 10)))
	require.NoError(t, run(count(1), tree(1000, 1)))
	require.NoError(t, run(count(1000), tree(0, 1)), "seeds do not count")
	err := run(count(1), tree(12, 11))
	require.ErrorIs(t, err, pipeline.ErrQueueFull)
	require.ErrorContains(t, err, "more than 10 items")
}

func TestUntilStopsALoopAndDeliversWhatItBegan(t *testing.T) {
	forEachShape(t, func(t *testing.T, s shape) {
		if s.notInLoop {
			return
		}
		for _, inside := range []bool{false, true} {
			stop, began, got := make(chan struct{}), 0, 0
			loop := pipeline.Loop(count(1), func(in ints) ints {
				if inside {
					in = pipeline.Until(in, stop)
				}
				return s.build(pipeline.Map(in, func(_ context.Context, n int) (int, error) { began++; return n, nil }))
			}, func(n int) []int { return []int{n, n + 1} })
			if !inside {
				loop = pipeline.Until(loop, stop)
			}
			require.NoError(t, loop.Each(t.Context(), func(context.Context, int) error {
				if got++; got == 1000 {
					close(stop)
				}
				return nil
			}))
			assert.Equal(t, began, got)
		}
	})
}

func TestUntilOnTheSeedsLetsALoopFinishItsFollowUps(t *testing.T) {
	stop, seeds := make(chan struct{}), make(chan int, 1)
	seeds <- 0
	got := collect(t, pipeline.Loop(pipeline.Until(pipeline.FromChan(seeds), stop), unchanged, func(n int) []int {
		if n == 0 {
			close(stop)
		}
		return tree(100, 3)(n)
	}))
	assert.ElementsMatch(t, upTo(100), got)
}

func TestStoppedWalkDeliversASeedWhoseTwinWasQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seeds, stop := make(chan int, 1), make(chan struct{})
		seeds <- 0
		walk := pipeline.Walk(pipeline.FromChan(seeds), unchanged, func(int) []int { return []int{6, 7} })
		got := collect(t, pipeline.Until(pipeline.Map(walk, func(_ context.Context, n int) (int, error) {
			if n == 0 {
				seeds <- 7
				synctest.Wait()
				close(stop)
			}
			return n, nil
		}), stop))
		assert.Equal(t, []int{0, 7}, got)
	})
}
