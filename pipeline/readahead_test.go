package pipeline_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// takenBeforeAStall returns how many items a source gives while the sink takes none.
func takenBeforeAStall[T any](t *testing.T, build func(ints) pipeline.Stream[T]) int {
	taken := 0
	items, failure := build(endless(&taken)).All(t.Context())
	for range items {
		time.Sleep(time.Minute)
		break
	}
	require.NoError(t, failure())
	return taken
}

func TestOneSmallCapacityBoundsEveryLaterQueue(t *testing.T) {
	for _, name := range []string{"ordered", "unordered", "keyed", "merge", "windows", "tee", "through"} {
		synctest.Test(t, func(t *testing.T) {
			for _, bound := range []func(ints) ints{shapes["tight"].build, func(s ints) ints { return pipeline.Buffer(s, 1) }} {
				assert.Less(t, takenBeforeAStall(t, func(in ints) ints {
					// Paced, since results that overtake a descheduled worker are not held to the bound.
					return shapes[name].build(bound(pipeline.Map(in, taking(time.Millisecond))))
				}), 20, name)
			}
		})
	}
}

func TestBoundSlowsNeitherOtherInputsNorWhatIsMadeFromAnItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Greater(t, takenBeforeAStall(t, func(s ints) ints {
			return pipeline.Merge(pipeline.Merge(pipeline.Buffer(silent(), 1), s))
		}), 200)
		assert.Greater(t, takenBeforeAStall(t, func(s ints) ints {
			return pipeline.Merge(flatten(pipeline.CountWindows(pipeline.Buffer(s, 1), 1, 1)))
		}), 100)
	})
}

func TestOnlyAFewBatchesAreReadAhead(t *testing.T) {
	type batches = pipeline.Stream[[]int]
	keep := func(_ context.Context, batch []int) ([]int, error) { return batch, nil }
	for name, after := range map[string]func(batches) batches{
		"workers": func(s batches) batches { return pipeline.Map(pipeline.Map(s, keep), keep, pipeline.Workers(4)) },
		"merge":   func(s batches) batches { return pipeline.Merge(s) },
		"tee":     func(s batches) batches { return pipeline.Tee(s, func(s batches) batches { return s }) },
	} {
		synctest.Test(t, func(t *testing.T) {
			for _, wait := range []time.Duration{0, time.Second} {
				taken := takenBeforeAStall(t, func(s ints) batches {
					paced := pipeline.Map(s, taking(time.Microsecond)) // so that no batch overtakes a descheduled worker
					return after(pipeline.Batch(paced, 500, wait))
				})
				assert.Less(t, taken, 20*500, name)
			}
		})
	}
}

func TestMoreWorkersNeverDelayTimedBatches(t *testing.T) {
	median := func(batch func(ints) pipeline.Stream[[]int], opts ...pipeline.Option) (middle time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var latencies []time.Duration
			start := time.Now()
			require.NoError(t, batch(at(upTo(3001)...)).Each(t.Context(), func(_ context.Context, batch []int) error {
				time.Sleep(50 * time.Millisecond)
				mu.Lock()
				defer mu.Unlock()
				for _, ms := range batch {
					latencies = append(latencies, time.Since(start)-time.Duration(ms)*time.Millisecond)
				}
				return nil
			}, opts...))
			slices.Sort(latencies)
			middle = latencies[len(latencies)/2]
		})
		return middle
	}
	for name, batch := range map[string]func(ints) pipeline.Stream[[]int]{
		"Batch": func(s ints) pipeline.Stream[[]int] { return pipeline.Batch(s, 500, 5*time.Millisecond) },
		"BatchBy": func(s ints) pipeline.Stream[[]int] {
			return pipeline.BatchBy(s, parity, pipeline.Batching[int]{Size: 500, Wait: 5 * time.Millisecond})
		},
		"TimeWindows": func(s ints) pipeline.Stream[[]int] {
			return pipeline.TimeWindows(s, 5*time.Millisecond, 5*time.Millisecond)
		},
	} {
		alone := median(batch)
		for _, workers := range []int{2, 4, 16} {
			assert.LessOrEqual(t, median(batch, pipeline.Workers(workers)), alone, "%s on %d workers", name, workers)
		}
	}
}

func TestSlowBatchLeavesNoOrderedWorkerIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		collect(t, pipeline.Map(pipeline.Batch(count(200), 2, time.Second), func(ctx context.Context, batch []int) (int, error) {
			time.Sleep(time.Second)
			return firstIsSlow(ctx, batch[0])
		}, pipeline.Workers(2)))
		assert.Equal(t, time.Hour+time.Second, time.Since(start))
	})
}
