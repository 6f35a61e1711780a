package pipeline_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/braid/braid/pipeline"
	"github.com/braid/braid/sync/semaphore"
)

func TestRetryBacksOffWithJitterUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []time.Time
		_, err := pipeline.Retry(func(context.Context, int) (int, error) {
			calls = append(calls, time.Now())
			return 0, errBoom
		}, pipeline.Backoff{Attempts: 6, First: time.Second, Max: 5 * time.Second})(t.Context(), 0)
		require.ErrorIs(t, err, errBoom)
		require.Len(t, calls, 6)
		for i, limit := range []float64{1, 2, 4, 5, 5} {
			assert.InDelta(t, 0.75*limit, calls[i+1].Sub(calls[i]).Seconds(), 0.25*limit)
		}
		assert.NotEqual(t, calls[5].Sub(calls[4]), calls[4].Sub(calls[3]))
	})
}

func TestRetryStopsAtSuccessOrALastingError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, last := range []error{nil, errors.New("lasting"), pipeline.ErrSkip} {
			results := []error{errBoom, errBoom, last}
			_, err := pipeline.Retry(func(context.Context, int) (_ int, err error) {
				err, results = results[0], results[1:]
				return 0, err
			}, pipeline.Backoff{Attempts: 9, If: func(err error) bool { return err.Error() != "lasting" }})(t.Context(), 0)
			assert.Equal(t, last, err)
			assert.Empty(t, results)
		}
	})
}

func TestTimeoutFailsOneItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timed := pipeline.Timeout(firstIsSlow, time.Second)
		require.ErrorIs(t, pipeline.Map(count(3), timed).Drain(t.Context()), context.DeadlineExceeded)
		assert.Equal(t, []int{1, 2}, collect(t, pipeline.Map(count(3), pipeline.Skip(timed), pipeline.Workers(2))))
		minusOne := func(context.Context, int, error) (int, error) { return -1, nil }
		assert.Equal(t, []int{-1, 1, 2}, collect(t, pipeline.Map(count(3), pipeline.Fallback(timed, minusOne))))
	})
}

func TestDeadLetterGetsTheItemAndItsError(t *testing.T) {
	dead := map[int]error{}
	var refusal error
	stream := pipeline.Map(count(5), pipeline.DeadLetter(failOnThree, func(_ context.Context, n int, err error) error {
		dead[n] = err
		return refusal
	}))
	assert.Equal(t, []int{0, 1, 2, 4}, collect(t, stream))
	assert.Equal(t, map[int]error{3: errBoom}, dead)

	refusal = errors.New("full")
	err := stream.Drain(t.Context())
	require.ErrorIs(t, err, refusal)
	require.ErrorIs(t, err, errBoom)
}

func TestWrappersDoNotHideTheEndOfTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, f := range []pipeline.Func[int, int]{
			taking(time.Hour),
			pipeline.Retry(failOnThree, pipeline.Backoff{Attempts: 2, First: time.Hour}),
			pipeline.Throttle(same, rate.NewLimiter(rate.Every(time.Hour), 1)),
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			err := pipeline.Map(count(5), pipeline.DeadLetter(f, func(_ context.Context, n int, err error) error {
				t.Errorf("item %d was given up: %v", n, err)
				return nil
			})).Drain(ctx)
			cancel()
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
	})
}

func TestThrottleIsSharedBetweenStages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttled := pipeline.Throttle(same, rate.NewLimiter(10, 1))
		start := time.Now()
		collect(t, pipeline.Map(pipeline.Map(count(10), throttled, pipeline.Workers(4)), throttled))
		assert.InDelta(t, 1.9, time.Since(start).Seconds(), 0.001)
	})
}

func TestWeightedKeepsPipelinesWithinOneBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := semaphore.New(10)
		var used atomic.Int64
		work := pipeline.Weighted(func(ctx context.Context, n int) (int, error) {
			assert.LessOrEqual(t, used.Add(int64(n)), int64(10))
			defer used.Add(-int64(n))
			return n, pause(ctx, time.Second)
		}, budget, func(n int) int64 { return int64(n) })
		stream := pipeline.Map(count(11), work, pipeline.Workers(8))
		assert.Len(t, collect(t, pipeline.Merge(stream, stream)), 22)
		require.ErrorIs(t, pipeline.Map(count(12), work).Drain(t.Context()), semaphore.ErrTooLarge)
		assert.True(t, budget.TryAcquire(10))
	})
}
