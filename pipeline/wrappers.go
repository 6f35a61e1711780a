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
		timed, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		result, err := f(timed, a)
		if err != nil && !hasRunsDeadline(timed) && isRefusal(err) {
			err = timeoutRefusal{err}
		}
		return result, err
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
// paused item counts only against the stage's [Capacity]. Without [Unordered], they
// leave one worker for the oldest paused item, so a call may wait for that of an
// earlier item. They do so in any stage if your own code or [Weighted] stands between
// it and Retry. That may hold what they need, so new items then leave a second worker
// for the other paused ones.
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
	return onFailure(f, instead, func(context.Context, error) bool { return false })
}

// onFailure is Fallback, but also passes on the errors for which endsRun is true.
func onFailure[A, B any](f Func[A, B], instead func(context.Context, A, error) (B, error), endsRun func(context.Context, error) bool) Func[A, B] {
	return func(ctx context.Context, a A) (B, error) {
		result, err := f(ctx, a)
		if err == nil || isSkip(err) || endsRun(ctx, err) {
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
//
// A rate.Limiter's refusal to wait past the run's deadline fails the run, since it
// would drop every item that is left. One that a [Timeout] caused is the item's failure.
func DeadLetter[A, B any](f Func[A, B], handle func(ctx context.Context, a A, err error) error) Func[A, B] {
	check(f != nil && handle != nil, "DeadLetter", "nil function")
	return onFailure(f, func(ctx context.Context, a A, err error) (none B, _ error) {
		if refused := handle(ctx, a, err); refused != nil && !isSkip(refused) {
			return none, fmt.Errorf("dead letter: %w (the item failed with: %w)", refused, err)
		}
		return none, ErrSkip
	}, refusedForRunsDeadline)
}

// Skip drops an item for which f fails. It is a [DeadLetter] with no handler.
func Skip[A, B any](f Func[A, B]) Func[A, B] {
	check(f != nil, "Skip", "nil function")
	return DeadLetter(f, func(context.Context, A, error) error { return nil })
}

// A retryInterrupted is the error of a Retry whose context ended, and keeps the
// failure that made it try again.
type retryInterrupted struct{ by, last error }

func (e *retryInterrupted) Error() string {
	return fmt.Sprintf("%v, while retrying after: %v", e.by, e.last)
}

func (e *retryInterrupted) Unwrap() []error { return []error{e.by, e.last} }
