package pipeline

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/braid/braid/internal/sleep"
	"github.com/braid/braid/sync/semaphore"
)

// Throttle makes each call of f wait for a token from limiter, which may be
// shared with other stages and pipelines. A limiter whose rate or burst is set to
// zero pauses the calls until it is raised.
func Throttle[A, B any](f Func[A, B], limiter *rate.Limiter) Func[A, B] {
	check(f != nil, "Throttle", "nil function")
	check(limiter != nil, "Throttle", "nil Limiter")
	check(limiter.Burst() > 0 || limiter.Limit() == rate.Inf, "Throttle", "the Limiter's burst is zero")
	return func(ctx context.Context, a A) (none B, _ error) {
		if err := awaitToken(ctx, limiter); err != nil {
			return none, err
		}
		return f(ctx, a)
	}
}

// pausedLimiterPoll is how often to ask a limiter that allows nothing, since it
// cannot say when that changes.
const pausedLimiterPoll = 100 * time.Millisecond

// awaitToken is not limiter.Wait, which fails ahead of ctx's deadline and when the
// limiter is paused. A Skip would then drop every item from a run that reports success.
func awaitToken(ctx context.Context, limiter *rate.Limiter) error {
	for {
		now := time.Now()
		token := limiter.ReserveN(now, 1)
		delay := token.DelayFrom(now)
		if delay == 0 {
			return nil
		}
		if token.OK() && limiter.Limit() > 0 {
			err := sleep.For(ctx, delay)
			if err != nil {
				token.Cancel()
			}
			return err
		}
		token.CancelAt(now)
		if err := sleep.For(ctx, pausedLimiterPoll); err != nil {
			return err
		}
	}
}

// Weighted holds weight(a) units of budget during each call of f. The budget
// may be shared with other stages and pipelines. An item that could never fit
// fails with [semaphore.ErrTooLarge].
func Weighted[A, B any](f Func[A, B], budget *semaphore.Semaphore, weight func(A) int64) Func[A, B] {
	check(f != nil && weight != nil, "Weighted", "nil function")
	check(budget != nil, "Weighted", "nil Semaphore")
	return func(ctx context.Context, a A) (none B, _ error) {
		units := weight(a)
		if err := budget.Acquire(ctx, units); err != nil {
			return none, err
		}
		defer budget.Release(units)
		return f(ctx, a)
	}
}
