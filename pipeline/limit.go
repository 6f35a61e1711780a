package pipeline

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"github.com/braid/braid/sync/semaphore"
)

// Throttle makes each call of f wait for a token from limiter, which may be
// shared with other stages and pipelines.
func Throttle[A, B any](f Func[A, B], limiter *rate.Limiter) Func[A, B] {
	check(f != nil, "Throttle", "nil function")
	check(limiter != nil, "Throttle", "nil Limiter")
	check(limiter.Burst() > 0 || limiter.Limit() == rate.Inf, "Throttle", "the Limiter's burst is zero")
	return func(ctx context.Context, a A) (none B, _ error) {
		// Not limiter.Wait: it fails ahead of ctx's deadline, and a Skip around it
		// would then drop the remaining items from a run that reports success.
		now := time.Now()
		token := limiter.ReserveN(now, 1)
		if !token.OK() {
			return none, errors.New("the rate limiter allows nothing")
		}
		if delay := token.DelayFrom(now); delay > 0 {
			if err := sleep(ctx, delay); err != nil {
				token.Cancel()
				return none, err
			}
		}
		return f(ctx, a)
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
