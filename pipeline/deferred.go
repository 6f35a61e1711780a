package pipeline

import (
	"context"
	"sync/atomic"
)

// A deferredFailure is the failure of a stage upstream of a Take or a Zip. The
// stage may only have been reading ahead, so it must not abort the run. It ends
// that stage and those upstream, and then travels downstream behind the items
// that came before it. If it arrives while items are still wanted, it counts.
type deferredFailure struct {
	cancel context.CancelFunc // of the stage's context
	err    atomic.Pointer[tracedFailure]
}

// A tracedFailure is a deferred failure on its way downstream, with the stage
// where it arose.
type tracedFailure struct {
	error
	origin *node
}

// trace marks a failure with the stage where it arose, unless it has such a mark.
func trace(failure error, origin *node) *tracedFailure {
	if traced, ok := failure.(*tracedFailure); ok { //nolint:errorlint // it is never wrapped
		return traced
	}
	return &tracedFailure{failure, origin}
}

// withDeferral is withCancel for a scope whose stages defer their failures.
func (sc *scope) withDeferral() (*scope, context.CancelFunc) {
	inner, cancel := sc.withCancel()
	inner.deferred = &deferredFailure{cancel: cancel}
	return inner, cancel
}

// or returns the stage's own failure, or else that of its input.
func (d *deferredFailure) or(input error) error {
	if d != nil {
		if own := d.err.Load(); own != nil {
			return own
		}
	}
	return input
}

// passesThrough returns the indexes of the inputs that read from the stage that
// failed. A stage with several inputs must pass on the items of all those first.
func (f *tracedFailure) passesThrough(inputs []*node) (indexes []int) {
	for i, in := range inputs {
		if graphOf(in).has(f.origin) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
