package pipeline_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

func ExampleMergeSorted() {
	odd, even := pipeline.FromSlice([]int{1, 3, 7}), pipeline.FromSlice([]int{2, 4})
	fmt.Println(pipeline.MergeSorted(cmp.Compare, 0, odd, even).Collect(context.Background()))
	// Output: [1 2 3 4 7] <nil>
}

func TestMergeSortedIsAStableSortAtAnySpeedAndKeepsReceipts(t *testing.T) {
	byTens := func(a, b int) int { return a/10 - b/10 }
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			var streams []ints
			var want, finished []int
			for i := range rng.IntN(5) {
				items := make([]int, rng.IntN(600))
				for j := range items {
					items[j] = rng.IntN(200)*10 + i
				}
				slices.Sort(items)
				want = append(want, items...)
				s := pipeline.FromSlice(items)
				if rng.IntN(2) == 0 {
					s = pipeline.Map(s, taking(time.Duration(rng.IntN(9))))
				}
				if i == 1 {
					s = pipeline.Track(s, func(item int, err error) {
						assert.NoError(t, err)
						finished = append(finished, item)
					})
				}
				streams = append(streams, s)
			}
			slices.Sort(want)
			assert.True(t, slices.Equal(want, collect(t, pipeline.MergeSorted(byTens, 0, streams...))), "seed %d", seed)
			assert.True(t, slices.Equal(slices.DeleteFunc(want, func(n int) bool { return n%10 != 1 }), finished), "seed %d", seed)
		})
	}
}

func TestMergeSortedHoldsUpAStreamThatIsAheadUntilTheOtherIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		taken, start := 0, time.Now()
		merged := pipeline.MergeSorted(cmp.Compare, time.Minute, endless(&taken), silent())
		items, err := merged.All(t.Context())
		for n := range items {
			assert.Equal(t, time.Minute, time.Since(start))
			if synctest.Wait(); n == 1000 {
				break
			}
		}
		require.NoError(t, err())
		assert.Less(t, taken, 1500)
	})
}

func TestMergeSortedDoesNotDeadlockOnPartsOfOneStream(t *testing.T) {
	const n = 5000
	merge := func(s ints) ints {
		part := func(rare bool) ints {
			return pipeline.Filter(s, func(_ context.Context, i int) (bool, error) { return (i%2000 == 1999) == rare, nil })
		}
		return pipeline.MergeSorted(cmp.Compare, 0, part(true), part(false))
	}
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, upTo(n), collect(t, merge(paced(n, 0))))
		assert.Equal(t, upTo(n), collect(t, pipeline.Tee(count(n), merge)))
	})
}

func TestMergeSortedEndsOnAFailureOrAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := errors.New("broken")
		failing := pipeline.From(func(_ context.Context, emit func(int) error) error { return errors.Join(emit(3), broken) })
		merged := pipeline.MergeSorted(cmp.Compare, time.Hour, count(1000), failing)
		require.ErrorIs(t, merged.Drain(t.Context()), broken)
		require.ErrorIs(t, pipeline.Take(merged, 500).Drain(t.Context()), broken)
		assert.Equal(t, []int{0, 1, 2}, collect(t, pipeline.Take(merged, 3)))

		assert.Panics(t, func() {
			_ = pipeline.MergeSorted(func(int, int) int { panic("no order") }, 0, count(1000), count(1000)).Drain(t.Context())
		})
		assert.PanicsWithValue(t, "pipeline: MergeSorted: negative idle time", func() { pipeline.MergeSorted(cmp.Compare, -1, silent()) })
	})
}

func TestMergeSortedPutsAFailureAfterTheItemsOfEveryInputThatSharesIt(t *testing.T) {
	broken := errors.New("broken")
	for _, pause := range []time.Duration{0, time.Second} {
		synctest.Test(t, func(t *testing.T) {
			shared := pipeline.Map(count(20), func(_ context.Context, n int) (int, error) {
				if n == 10 {
					return 0, broken
				}
				return n, nil
			})
			part := func(low bool) ints {
				return pipeline.Filter(shared, func(_ context.Context, n int) (bool, error) { return (n < 3) == low, nil })
			}
			merged := pipeline.MergeSorted(cmp.Compare, 0, part(true), pipeline.Map(part(false), taking(pause)), pipeline.FromSlice([]int{99}))
			assert.Equal(t, upTo(10), collect(t, pipeline.Take(merged, 10)))
			require.ErrorIs(t, pipeline.Take(merged, 11).Drain(t.Context()), broken)
		})
	}
}
