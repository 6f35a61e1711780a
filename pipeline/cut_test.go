package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid/braid/pipeline"
)

// sevenFails fails at once for 7, takes a second for the items before it, and
// never returns for those after it.
func sevenFails(ctx context.Context, n int) (int, error) {
	if n == 7 {
		return 0, errBoom
	}
	if n > 7 {
		<-ctx.Done()
	}
	return n, pause(ctx, time.Second)
}

func TestFailureBeyondWhatTakeWantsIsIgnored(t *testing.T) {
	for name, failing := range map[string]ints{
		"ordered":    pipeline.Map(count(100), sevenFails, pipeline.Workers(12)),
		"unordered":  pipeline.Map(count(100), sevenFails, pipeline.Workers(12), pipeline.Unordered()),
		"keyed":      pipeline.MapByKey(count(100), func(n int) int { return min(n, 7) / 7 * n }, sevenFails, pipeline.Workers(12)),
		"sequential": pipeline.Map(producing(), sevenFails),
		"source": pipeline.FromSeq2(func(yield func(int, error) bool) {
			for n := 0; yield(n, map[int]error{7: errBoom}[n]); n++ {
			}
		}),
	} {
		for _, after := range []string{"sequential", "ordered", "keyed", "buffer", "merge", "tee", "loop"} {
			synctest.Test(t, func(t *testing.T) {
				s := pipeline.Map(shapes[after].build(failing), taking(time.Minute))
				assert.ElementsMatch(t, upTo(7), collect(t, pipeline.Take(s, 7)), "%s, then %s", name, after)
				got, err := pipeline.Take(s, 8).Collect(t.Context())
				assert.ElementsMatch(t, upTo(7), got, "%s, then %s", name, after)
				require.ErrorIs(t, err, errBoom, "%s, then %s", name, after)
			})
		}
	}
}

func TestFailureBeforeATakeIsNotTheEndOfTheInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failing := pipeline.Map(count(100), sevenFails, pipeline.Workers(8))
		for _, s := range []ints{
			flatten(pipeline.Batch(failing, 50, 0)),
			pipeline.Reduce(failing, 0, func(_ context.Context, sum, n int) (int, error) { return sum + n, nil }),
			pipeline.Through(failing, func(_ context.Context, in <-chan int, out chan<- int) error {
				for range in {
				}
				out <- 1
				return nil
			}),
		} {
			got, err := pipeline.Take(s, 1).Collect(t.Context())
			assert.Empty(t, got)
			require.ErrorIs(t, err, errBoom)
		}
	})
}

func TestZipIgnoresOnlyAFailureBeyondTheShorterStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failing := pipeline.Map(count(100), sevenFails, pipeline.Workers(8))
		assert.Len(t, collect(t, pipeline.Zip(failing, count(3))), 3)
		assert.Len(t, collect(t, pipeline.Zip(count(3), failing)), 3)
		for _, s := range []pipeline.Stream[pipeline.Pair[int, int]]{
			pipeline.Zip(failing, count(9)), pipeline.Zip(count(9), failing), pipeline.Zip(pipeline.Merge(count(7), silent()), failing),
		} {
			got, err := s.Collect(t.Context())
			assert.Len(t, got, 7)
			require.ErrorIs(t, err, errBoom)
		}
	})
}

// stopAfterASecond returns how many pairs of s come out, a millisecond apart.
func stopAfterASecond(t *testing.T, s func(stop <-chan struct{}) pipeline.Stream[pipeline.Pair[int, int]]) (pairs int, err error) {
	stop := make(chan struct{})
	time.AfterFunc(time.Second, func() { close(stop) })
	err = s(stop).Each(t.Context(), func(ctx context.Context, p pipeline.Pair[int, int]) error {
		assert.Equal(t, pipeline.Pair[int, int]{First: pairs, Second: pairs}, p)
		pairs++
		return pause(ctx, time.Millisecond)
	})
	return pairs, err
}

func TestStoppedZipPairsEverythingWithAnIterator(t *testing.T) {
	for _, swapped := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var a, b int
			pairs, err := stopAfterASecond(t, func(stop <-chan struct{}) pipeline.Stream[pipeline.Pair[int, int]] {
				first, second := pipeline.Map(endless(&a), same), shapes["ordered"].build(endless(&b))
				if swapped {
					first, second = second, first
				}
				return pipeline.Until(pipeline.Zip(first, second), stop)
			})
			require.NoError(t, err)
			assert.Equal(t, []int{pairs, pairs}, []int{a, b})
		})
	}
}

func TestStoppedZipSaysWhatItCouldNotPair(t *testing.T) {
	for _, inside := range []bool{false, true} {
		for _, tracked := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				taken := 0
				ahead := pipeline.Buffer(endless(&taken), 100)
				reporting, j := track(t, ahead)
				if tracked {
					ahead = reporting
				}
				pairs, err := stopAfterASecond(t, func(stop <-chan struct{}) pipeline.Stream[pipeline.Pair[int, int]] {
					if inside {
						return pipeline.Zip(pipeline.Until(producing(), stop), pipeline.Until(ahead, stop))
					}
					return pipeline.Until(pipeline.Zip(ahead, pipeline.Map(producing(), same)), stop)
				})
				require.Greater(t, taken, pairs)
				if tracked {
					require.NoError(t, err)
					assert.Equal(t, upTo(taken)[pairs:], j.with(pipeline.ErrUnfinished))
				} else {
					require.ErrorIs(t, err, pipeline.ErrUnfinished)
					require.ErrorContains(t, err, fmt.Sprintf("left %d without", taken-pairs))
				}
			})
		}
	}
}

func TestFailureBeyondWhatEveryReaderWantsIsIgnored(t *testing.T) {
	take := func(n int) func(ints) ints { return func(s ints) ints { return pipeline.Take(s, n) } }
	synctest.Test(t, func(t *testing.T) {
		s := pipeline.Map(count(100), sevenFails, pipeline.Workers(8))
		assert.Len(t, collect(t, pipeline.Merge(take(3)(s), take(5)(s))), 8)
		assert.Len(t, collect(t, pipeline.Tee(s, take(3), take(5))), 8)
		require.ErrorIs(t, pipeline.Merge(take(3)(s), take(9)(s)).Drain(t.Context()), errBoom)
		require.ErrorIs(t, pipeline.Tee(s, take(3), unchanged).Drain(t.Context()), errBoom)
	})
}

func TestCutHidesNoErrorThatASourceJoinsWithIt(t *testing.T) {
	source := pipeline.From(func(_ context.Context, emit func(int) error) error { return errors.Join(emit(1), errBoom) })
	got, err := pipeline.Take(source, 1).Collect(t.Context())
	assert.Equal(t, []int{1}, got)
	require.ErrorIs(t, err, errBoom)
}

func TestZipUnderAnUntilStillEndsWithTheShorterStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		short := pipeline.FromSeq(slices.Values(upTo(3)))
		assert.Len(t, collect(t, pipeline.Until(pipeline.Zip(pipeline.Merge(count(3), silent()), short), make(chan struct{}))), 3)
	})
}

func TestStopOfOneInputOfAZip(t *testing.T) {
	type pairs = pipeline.Stream[pipeline.Pair[int, int]]
	synctest.Test(t, func(t *testing.T) {
		_, err := stopAfterASecond(t, func(stop <-chan struct{}) pairs {
			return pipeline.Zip(pipeline.Until(producing(), stop), shapes["ordered"].build(producing()))
		})
		require.ErrorIs(t, err, pipeline.ErrUnfinished, "the other input had read ahead")

		_, err = stopAfterASecond(t, func(stop <-chan struct{}) pairs {
			return pipeline.Zip(endless(new(int)), pipeline.Until(producing(), stop))
		})
		require.NoError(t, err, "an iterator that only numbers the items loses nothing")

		stop, shared := make(chan struct{}), once(1000)
		close(stop)
		got, _ := pipeline.Merge(sums(pipeline.Zip(pipeline.Until(producing(), stop), shared)), shared).Collect(t.Context())
		assert.Equal(t, upTo(1000), got, "a reader that nothing stops gets every item")
	})
}
