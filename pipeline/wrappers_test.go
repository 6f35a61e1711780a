package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"os"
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

// lateContext has a deadline that passes a moment before it ends, as that of any
// context does for a socket that was given it.
type lateContext struct {
	context.Context
	deadline time.Time
}

func (c lateContext) Deadline() (time.Time, bool) { return c.deadline, true }

func TestDeadlineOfTheRunIsNoItemsFailure(t *testing.T) {
	socket := func(ctx context.Context, n int) (int, error) {
		deadline, _ := ctx.Deadline()
		time.Sleep(time.Until(deadline))
		return 0, os.ErrDeadlineExceeded
	}
	skipping := func(ctx context.Context, n int) (int, error) {
		_, _ = socket(ctx, n)
		return 0, pipeline.ErrSkip
	}
	for _, f := range []pipeline.Func[int, int]{
		socket, skipping, pipeline.Skip(socket), pipeline.Skip(pipeline.Timeout(socket, time.Hour)), pipeline.Timeout(pipeline.Skip(socket), time.Hour),
	} {
		for _, opts := range [][]pipeline.Option{nil, {pipeline.Workers(2)}} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second+time.Millisecond)
				defer cancel()
				tracked, j := track(t, count(100))
				err := pipeline.Map(tracked, f, opts...).Drain(lateContext{ctx, time.Now().Add(time.Second)})
				assert.Equal(t, context.DeadlineExceeded, err)
				assert.Empty(t, j.with(nil))
			})
		}
	}
}

func TestLimiterThatRefusesAheadOfTheRunsDeadlineDropsNoItem(t *testing.T) {
	type wrapper = func(pipeline.Func[int, int]) pipeline.Func[int, int]
	run := func(wrap wrapper) (finished []int, err error) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
			defer cancel()
			limiter := rate.NewLimiter(rate.Every(time.Minute), 1)
			tracked, j := track(t, count(5))
			err = pipeline.Map(tracked, wrap(func(ctx context.Context, n int) (int, error) { return n, limiter.Wait(ctx) })).Drain(ctx)
			finished = j.with(nil)
		})
		return finished, err
	}
	for _, timed := range []func(time.Duration) wrapper{
		func(d time.Duration) wrapper {
			return func(f pipeline.Func[int, int]) pipeline.Func[int, int] { return pipeline.Skip(pipeline.Timeout(f, d)) }
		},
		func(d time.Duration) wrapper {
			return func(f pipeline.Func[int, int]) pipeline.Func[int, int] { return pipeline.Timeout(pipeline.Skip(f), d) }
		},
	} {
		for _, wrap := range []wrapper{pipeline.Skip[int, int], timed(time.Hour)} {
			finished, err := run(wrap)
			require.ErrorContains(t, err, "deadline")
			assert.Equal(t, []int{0, 1}, finished)
		}
		finished, err := run(timed(time.Second))
		require.NoError(t, err, "a Timeout's deadline is the item's own")
		assert.Equal(t, upTo(5), finished)
	}
}

func TestTimeoutAroundAHandlerIsTheItemsFailure(t *testing.T) {
	type key struct{}
	handled := pipeline.Fallback(firstIsSlow, func(ctx context.Context, _ int, err error) (int, error) {
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, "value", ctx.Value(key{}))
		return -1, pause(ctx, time.Minute)
	})
	valued := func(ctx context.Context, n int) (int, error) {
		return handled(context.WithValue(ctx, key{}, "value"), n)
	}
	synctest.Test(t, func(t *testing.T) {
		timed := pipeline.Timeout(pipeline.Timeout(valued, time.Second), 2*time.Second)
		assert.Equal(t, []int{-1, 1}, collect(t, pipeline.Map(count(2), timed)))
		assert.Equal(t, []int{-1, 1}, collect(t, pipeline.Take(pipeline.Map(count(2), timed, pipeline.Workers(2)), 2)))
		got, err := timed(t.Context(), 0)
		require.NoError(t, err)
		assert.Equal(t, -1, got, "outside a run")

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start := time.Now()
		assert.Equal(t, context.DeadlineExceeded, pipeline.Map(count(2), timed).Drain(ctx))
		assert.Equal(t, 5*time.Second, time.Since(start), "the handler ends with the run")
	})
}

func TestTimeoutAroundANestedRunIsTheEndOfThatRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nested := func(ctx context.Context, _ int) ([]int, error) {
			return pipeline.Map(count(2), pipeline.DeadLetter(firstIsSlow, func(context.Context, int, error) error {
				t.Error("a healthy item was given up")
				return nil
			})).Collect(ctx)
		}
		require.ErrorIs(t, pipeline.Map(count(1), pipeline.Timeout(nested, time.Second)).Drain(t.Context()), context.DeadlineExceeded)
	})
}

func TestSkipHidesNoRealError(t *testing.T) {
	nested := pipeline.From(func(context.Context, func(int) error) error { return pipeline.ErrSkip }).Drain(t.Context())
	for err, skips := range map[error]bool{
		fmt.Errorf("too old: %w", pipeline.ErrSkip):                      true,
		errors.Join(pipeline.ErrSkip, nil, pipeline.ErrSkip):             true,
		errors.Join(pipeline.ErrSkip, errBoom):                           false,
		fmt.Errorf("%w", fmt.Errorf("%w %w", errBoom, pipeline.ErrSkip)): false,
		nested: false,
	} {
		failing := func(context.Context, int) (int, error) { return 0, err }
		for _, opts := range [][]pipeline.Option{nil, {pipeline.Workers(2)}} {
			assert.Equal(t, skips, pipeline.Map(count(1), failing, opts...).Drain(t.Context()) == nil, err)
		}
		dead := false
		collect(t, pipeline.Map(count(1), pipeline.DeadLetter(failing, func(context.Context, int, error) error { dead = true; return pipeline.ErrSkip })))
		assert.Equal(t, !skips, dead, err)
	}
}

func TestInterruptedRetryKeepsItsLastCause(t *testing.T) {
	for name, first := range map[string]time.Duration{"in a pause": time.Hour, "in an attempt": time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			var tried atomic.Bool
			err := pipeline.Map(count(1), pipeline.Skip(pipeline.Retry(func(ctx context.Context, n int) (int, error) {
				if tried.Swap(true) {
					return firstIsSlow(ctx, n)
				}
				return 0, errBoom
			}, pipeline.Backoff{Attempts: 3, First: first})), pipeline.Workers(2)).Drain(ctx)
			require.ErrorIs(t, err, context.DeadlineExceeded, name)
			require.ErrorIs(t, err, errBoom, name)
		})
	}
}

func TestBudgetOfZeroPausesAStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := semaphore.New(4)
		budget.Resize(0)
		time.AfterFunc(time.Hour, func() { budget.Resize(4) })
		work := pipeline.Skip(pipeline.Weighted(same, budget, func(int) int64 { return 1 }))
		assert.Equal(t, upTo(9), collect(t, pipeline.Map(count(9), work, pipeline.Workers(2))))
	})
}

func TestLimiterThatAllowsNothingPausesAStage(t *testing.T) {
	for _, set := range []func(*rate.Limiter, int){(*rate.Limiter).SetBurst, func(l *rate.Limiter, n int) { l.SetLimit(rate.Limit(n)) }} {
		synctest.Test(t, func(t *testing.T) {
			limiter, start := rate.NewLimiter(1, 1), time.Now()
			work := pipeline.Skip(pipeline.Throttle(same, limiter))
			set(limiter, 0)
			time.AfterFunc(time.Minute, func() { set(limiter, 1) })
			assert.Equal(t, upTo(9), collect(t, pipeline.Map(count(9), work)))
			assert.InDelta(t, 69, time.Since(start).Seconds(), 2)
		})
	}
}
