package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Func is the function of a [Map], [MapByKey] or [Filter]. Timeout, Retry,
// Fallback, Skip, DeadLetter, Throttle and Weighted each wrap one, and compose:
// the outermost acts last on an error. None of them hides the end of the run.
type Func[A, B any] = func(context.Context, A) (B, error)

// Timeout ends the context of each call of f after d. It waits for f to return.
// A [Fallback], [Skip] or [DeadLetter], around Timeout or within f, treats the
// resulting error as the item's failure and not as the end of the run.
func Timeout[A, B any](f Func[A, B], d time.Duration) Func[A, B] {
	check(f != nil, "Timeout", "nil function")
	check(d > 0, "Timeout", "duration must be positive")
	return func(ctx context.Context, a A) (B, error) {
		if stageContextOf(ctx) == nil { // outside a run, ctx takes the place of the stage's
			ctx = &stageContext{Context: ctx, marked: ctx, sink: ctx}
		}
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		return f(ctx, a)
	}
}

// Backoff says how often [Retry] calls its function, and how long it pauses.
type Backoff struct {
	Attempts int              // calls in all, at least 1
	First    time.Duration    // limit of the first pause, which then doubles; default 100 ms
	Max      time.Duration    // limit of any pause; default 30 s, or First if that is more
	If       func(error) bool // which errors to retry; default all
}

// Retry calls f again after an error. Each pause is random, between half its
// limit and all of it. When the attempts run out it returns the last error.
// If its context ends first, the error wraps both the context's and the last.
//
// In a stage with [Workers], other items use the worker during a pause, and the
// paused item counts only against the stage's [Capacity]. A single worker without
// [Unordered] waits, to keep its calls in order. If your own code or
// [Weighted] stands between the stage and Retry, it may hold what those items
// need, so the paused items keep one worker between them to resume on.
func Retry[A, B any](f Func[A, B], b Backoff) Func[A, B] {
	check(f != nil, "Retry", "nil function")
	check(b.Attempts > 0, "Retry", "need at least one attempt")
	check(b.First >= 0 && b.Max >= 0, "Retry", "negative pause")
	b.First = cmp.Or(b.First, 100*time.Millisecond)
	b.Max = cmp.Or(b.Max, max(30*time.Second, b.First))
	return func(ctx context.Context, a A) (B, error) {
		limit := min(b.First, b.Max)
		var last error
		for attempt := 1; ; attempt++ {
			result, err := f(ctx, a)
			if err == nil || isSkip(err) {
				return result, err
			}
			if hasEnded(ctx) {
				if last != nil {
					err = &retryInterrupted{ctx.Err(), last}
				}
				return result, err
			}
			if b.If != nil && !b.If(err) {
				return result, err
			}
			if last = err; attempt == b.Attempts {
				return result, fmt.Errorf("attempt %d of %d: %w", attempt, b.Attempts, err)
			}
			if ended := pauseFor(ctx, limit-rand.N(limit/2+1)); ended != nil {
				return result, &retryInterrupted{ended, last}
			}
			limit += min(limit, b.Max-limit)
		}
	}
}

// Fallback lets instead decide the result of an item for which f fails. The
// context of instead lasts as long as the run: no [Timeout] around it applies.
func Fallback[A, B any](f Func[A, B], instead func(ctx context.Context, a A, err error) (B, error)) Func[A, B] {
	check(f != nil && instead != nil, "Fallback", "nil function")
	return func(ctx context.Context, a A) (B, error) {
		result, err := f(ctx, a)
		if err == nil || isSkip(err) {
			return result, err
		}
		if ctx, live := handlerContext(ctx); live {
			return instead(ctx, a, err)
		}
		return result, err
	}
}

// DeadLetter drops an item for which f fails, after giving it and its error to
// handle. If handle fails too, the run does. With [Workers], handle is called
// concurrently. Its context is as for [Fallback].
func DeadLetter[A, B any](f Func[A, B], handle func(ctx context.Context, a A, err error) error) Func[A, B] {
	check(f != nil && handle != nil, "DeadLetter", "nil function")
	return Fallback(f, func(ctx context.Context, a A, err error) (none B, _ error) {
		if refused := handle(ctx, a, err); refused != nil && !isSkip(refused) {
			return none, fmt.Errorf("dead letter: %w (the item failed with: %w)", refused, err)
		}
		return none, ErrSkip
	})
}

// Skip drops an item for which f fails.
func Skip[A, B any](f Func[A, B]) Func[A, B] {
	check(f != nil, "Skip", "nil function")
	return Fallback(f, func(context.Context, A, error) (none B, _ error) { return none, ErrSkip })
}

// A retryInterrupted is the error of a Retry whose context ended, and keeps the
// failure that made it try again.
type retryInterrupted struct{ by, last error }

func (e *retryInterrupted) Error() string {
	return fmt.Sprintf("%v, while retrying after: %v", e.by, e.last)
}

func (e *retryInterrupted) Unwrap() []error { return []error{e.by, e.last} }
