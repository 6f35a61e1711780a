package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Func is the function of a [Map], [MapByKey] or [Filter]. Timeout, Retry,
// Fallback, Skip, DeadLetter, Throttle and Weighted each wrap one, and compose:
// the outermost acts last on an error. None of them hides the end of the run.
type Func[A, B any] = func(context.Context, A) (B, error)

// Timeout ends the context of each call of f after d. It waits for f to return.
func Timeout[A, B any](f Func[A, B], d time.Duration) Func[A, B] {
	insist(f != nil, "Timeout", "nil function")
	insist(d > 0, "Timeout", "duration must be positive")
	return func(ctx context.Context, a A) (B, error) {
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		return f(ctx, a)
	}
}

// Backoff says how [Retry] goes about it.
type Backoff struct {
	Attempts int              // calls in all, at least 1
	First    time.Duration    // limit of the first pause, which then doubles; default 100 ms
	Max      time.Duration    // limit of any pause; default 30 s, or First if that is more
	If       func(error) bool // which errors to retry; default all
}

// Retry calls f again after an error. Each pause is random, between half its
// limit and all of it. When the attempts run out it returns the last error.
func Retry[A, B any](f Func[A, B], b Backoff) Func[A, B] {
	insist(f != nil, "Retry", "nil function")
	insist(b.Attempts > 0, "Retry", "need at least one attempt")
	insist(b.First >= 0 && b.Max >= 0, "Retry", "negative pause")
	b.First = cmp.Or(b.First, 100*time.Millisecond)
	b.Max = cmp.Or(b.Max, max(30*time.Second, b.First))
	return func(ctx context.Context, a A) (B, error) {
		limit := min(b.First, b.Max)
		for attempt := 1; ; attempt++ {
			result, err := f(ctx, a)
			if !failedAlone(ctx, err) || b.If != nil && !b.If(err) {
				return result, err
			}
			if attempt == b.Attempts {
				return result, fmt.Errorf("attempt %d of %d: %w", attempt, b.Attempts, err)
			}
			if interrupted := sleep(ctx, limit-rand.N(limit/2+1)); interrupted != nil {
				return result, fmt.Errorf("%w, while waiting to retry after: %w", interrupted, err)
			}
			limit += min(limit, b.Max-limit)
		}
	}
}

// Fallback lets instead decide the result of an item for which f fails.
func Fallback[A, B any](f Func[A, B], instead func(ctx context.Context, a A, err error) (B, error)) Func[A, B] {
	insist(f != nil && instead != nil, "Fallback", "nil function")
	return func(ctx context.Context, a A) (B, error) {
		result, err := f(ctx, a)
		if failedAlone(ctx, err) {
			return instead(ctx, a, err)
		}
		return result, err
	}
}

// DeadLetter drops an item for which f fails, after giving it and its error to
// handle. If handle fails too, the run does. With [Workers], handle is called
// concurrently.
func DeadLetter[A, B any](f Func[A, B], handle func(ctx context.Context, a A, err error) error) Func[A, B] {
	insist(f != nil && handle != nil, "DeadLetter", "nil function")
	return Fallback(f, func(ctx context.Context, a A, err error) (none B, _ error) {
		if refused := handle(ctx, a, err); refused != nil {
			return none, fmt.Errorf("dead letter: %w (the item failed with: %w)", refused, err)
		}
		return none, ErrSkip
	})
}

// Skip drops an item for which f fails.
func Skip[A, B any](f Func[A, B]) Func[A, B] {
	insist(f != nil, "Skip", "nil function")
	return Fallback(f, func(context.Context, A, error) (none B, _ error) { return none, ErrSkip })
}

// failedAlone reports whether err is the failure of one item, rather than a
// decision to skip it or the end of the run.
func failedAlone(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil && !errors.Is(err, ErrSkip)
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
