package pgdb

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/braid/braid/internal/sleep"
)

// Retry calls try until it succeeds, fails for good, has been failing for longer
// than patience, or ctx ends. try must be safe to repeat after a commit whose
// answer was lost.
func Retry(ctx context.Context, patience time.Duration, try func() error) error {
	failingSince := time.Now()
	err := RetryConflicts(try)
	if quiet, ok := errors.AsType[silence](err); ok {
		failingSince = time.Now().Add(-time.Duration(quiet))
	} else if !isTimeout(err) { // it may have been working well until now
		failingSince = time.Now()
	}
	for backoff := 2 * time.Millisecond; IsTransient(err) && ctx.Err() == nil && time.Since(failingSince) <= patience; {
		if sleep.For(ctx, backoff/2+rand.N(backoff/2)) != nil {
			break
		}
		err, backoff = RetryConflicts(try), min(2*backoff, 500*time.Millisecond)
	}
	if IsTransient(err) && ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%w, after: %w", ctx.Err(), err)
	}
	return err
}

// RetryConflicts calls try again for as long as the server rolls it back in
// favour of another transaction.
func RetryConflicts(try func() error) error {
	for {
		if err := try(); !isConflict(err) {
			return err
		}
	}
}
