package pipeline_test

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func TestWorkersShareSlowItemsEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, opts := range [][]pipeline.Option{nil, {pipeline.Unordered()}, {pipeline.Capacity(4)}} {
			start := time.Now()
			got := collect(t, pipeline.Map(count(64), taking(10*time.Millisecond), append(opts, pipeline.Workers(4))...))
			assert.Len(t, got, 64)
			assert.Equal(t, 160*time.Millisecond, time.Since(start))
		}
	})
}

func firstIsSlow(ctx context.Context, n int) (int, error) {
	if n == 0 {
		return n, pause(ctx, time.Hour)
	}
	return n, nil
}

func TestSlowItemHoldsUpOnlyAnOrderedStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, upTo(1000), collect(t, pipeline.Map(count(1000), firstIsSlow, pipeline.Workers(2))))
		got := collect(t, pipeline.Map(count(1000), firstIsSlow, pipeline.Workers(2), pipeline.Unordered()))
		assert.Equal(t, append(upTo(1000)[1:], 0), got)
	})
}

func TestCapacityBoundsReadAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taken := 0
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.Error(t, pipeline.Map(endless(&taken), firstIsSlow, pipeline.Workers(3), pipeline.Capacity(5)).Drain(ctx))
		assert.Equal(t, 5, taken)
	})
}

func TestEndlessParallelFlatMapIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, opts := range [][]pipeline.Option{nil, {pipeline.Unordered()}} {
			var emitted atomic.Int64
			items, _ := pipeline.FlatMap(count(100), func(_ context.Context, n int, emit func(int) error) error { //braidvet:ignore the loop breaks at once
				for emit(n) == nil {
					emitted.Add(1)
				}
				return nil
			}, append(opts, pipeline.Workers(8))...).All(t.Context())
			for range items {
				synctest.Wait()
				assert.Less(t, emitted.Load(), int64(500))
				break
			}
		}
	})
}

func TestMapByKeyIsSerialWithinAKeyOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running [4]atomic.Int64
		key := func(n int) int { return n / 10 } // runs of one key, which would stall workers that just wait their turn
		start := time.Now()
		got := collect(t, pipeline.MapByKey(count(40), key, func(ctx context.Context, n int) (int, error) {
			assert.EqualValues(t, 1, running[key(n)].Add(1))
			defer running[key(n)].Add(-1)
			return n, pause(ctx, time.Second)
		}, pipeline.Workers(4), pipeline.Unordered()))
		assert.Equal(t, 10*time.Second, time.Since(start))
		next := [4]int{0, 10, 20, 30}
		for _, n := range got {
			require.Equal(t, next[key(n)], n)
			next[key(n)]++
		}
		assert.Len(t, got, 40)
	})
}

func TestMapByKeyPanicsOnAnUnusableKey(t *testing.T) {
	for _, key := range []any{math.NaN(), []int{1}} {
		assert.Panics(t, func() {
			_ = pipeline.MapByKey(count(3), func(int) any { return key }, same, pipeline.Workers(2)).Drain(t.Context())
		})
	}
}
