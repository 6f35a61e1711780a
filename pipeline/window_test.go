package pipeline_test

import (
	"context"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestBatchNeverExceedsItsSize(t *testing.T) {
	for _, size := range []int{1, 2, 7, 100, 1 << 30} {
		want := slices.Collect(slices.Chunk(upTo(1000), size))
		assert.Equal(t, want, collect(t, pipeline.Batch(count(1000), size, time.Hour)))
	}
}

func TestReceiverOwnsEachBatch(t *testing.T) {
	batches := collect(t, pipeline.Batch(count(4), 2, 0))
	batches[0] = append(batches[0], -1)
	assert.Equal(t, [][]int{{0, 1, -1}, {2, 3}}, batches)
}

// at emits each number at that many milliseconds, and ends at the last without
// emitting it.
func at(times ...int) ints {
	return pipeline.From(func(ctx context.Context, emit func(int) error) error {
		start := time.Now()
		for i, ms := range times {
			err := pause(ctx, time.Duration(ms)*time.Millisecond-time.Since(start))
			if err == nil && i < len(times)-1 {
				err = emit(ms)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// timeline returns the slices of s by the millisecond at which they came.
func timeline(t *testing.T, s pipeline.Stream[[]int]) map[int64][]int {
	got := map[int64][]int{}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		require.NoError(t, s.Each(t.Context(), func(_ context.Context, items []int) error {
			got[time.Since(start).Milliseconds()] = items
			return nil
		}))
	})
	return got
}

func TestBatchTimerFiresUnderSteadyInput(t *testing.T) {
	assert.Equal(t, map[int64][]int{25: {0, 10, 20}, 55: {30, 40, 50}, 65: {60}},
		timeline(t, pipeline.Batch(at(0, 10, 20, 30, 40, 50, 60, 65), 100, 25*time.Millisecond)))
}

func TestFullBatchRestartsTheTimer(t *testing.T) {
	assert.Equal(t, map[int64][]int{10: {0, 10}, 45: {20}},
		timeline(t, pipeline.Batch(at(0, 10, 20, 999), 2, 25*time.Millisecond)))
}

func TestCountWindows(t *testing.T) {
	windows := func(n, size, step int) [][]int { return collect(t, pipeline.CountWindows(count(n), size, step)) }
	assert.Equal(t, [][]int{{0, 1, 2}, {1, 2, 3}, {2, 3, 4}}, windows(5, 3, 1))
	assert.Equal(t, [][]int{{0, 1, 2}, {2, 3, 4}, {4, 5}}, windows(6, 3, 2))
	assert.Equal(t, [][]int{{0, 1}}, windows(2, 3, 1))
}

func TestTimeWindows(t *testing.T) {
	const ms = time.Millisecond
	source := at(0, 5, 12, 103, 115, 117)
	assert.Equal(t, map[int64][]int{10: {0, 5}, 20: {12}, 113: {103}, 117: {115}},
		timeline(t, pipeline.TimeWindows(source, 10*ms, 10*ms)))
	assert.Equal(t, map[int64][]int{10: {0, 5}, 20: {0, 5, 12}, 30: {12}, 113: {103}, 117: {103, 115}},
		timeline(t, pipeline.TimeWindows(source, 20*ms, 10*ms)))
}

func TestBatchKeepsOnlyItsOwnItemsAlive(t *testing.T) {
	var c census
	var kept [][]*blob
	for i, batch := range collect(t, pipeline.Batch(pipeline.Map(count(640), c.make), 2, 0)) {
		if i%32 == 0 {
			kept = append(kept, batch)
		}
	}
	assert.Equal(t, 20, c.alive())
	assert.Len(t, slices.Concat(kept...), 20)
}

func TestEachKeyOfBatchByHasItsOwnClock(t *testing.T) {
	assert.Equal(t, map[int64][]int{20: {0, 10, 20}, 30: {5}, 65: {40}, 70: {51}},
		timeline(t, pipeline.BatchBy(at(0, 5, 10, 20, 40, 51, 70), parity, pipeline.Batching[int]{Size: 3, Wait: 25 * time.Millisecond})))
}

func TestBatchByWeight(t *testing.T) {
	batches := func(weights ...int) pipeline.Stream[[]int] {
		return pipeline.BatchBy(pipeline.FromSlice(weights), func(int) bool { return true },
			pipeline.Batching[int]{Size: 9, MaxWeight: 10, Weight: func(n int) int64 { return int64(n) }})
	}
	assert.Equal(t, [][]int{{4, 5}, {2}, {11}, {3, 7}, {0}, {math.MaxInt}, {1}}, collect(t, batches(4, 5, 2, 11, 3, 7, 0, math.MaxInt, 1)))
	require.ErrorContains(t, batches(-1).Drain(t.Context()), "negative weight -1")
}
