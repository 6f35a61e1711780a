package pipeline

import (
	"context"
	"errors"
	"strings"
)

// isRefusal reports whether a rate.Limiter has refused to wait past a deadline,
// which is still ahead. Only the text of its error tells.
func isRefusal(err error) bool { return strings.Contains(err.Error(), "would exceed context deadline") }

// A timeoutRefusal is a refusal that concerns one item, since the deadline was a Timeout's.
type timeoutRefusal struct{ error }

func (e timeoutRefusal) Unwrap() error { return e.error }

// refusedForRunsDeadline reports whether a call that was given ctx failed only
// because the run is about to end.
func refusedForRunsDeadline(ctx context.Context, err error) bool {
	if !hasRunsDeadline(ctx) || !isRefusal(err) {
		return false
	}
	_, timedOut := errors.AsType[timeoutRefusal](err)
	return !timedOut
}
