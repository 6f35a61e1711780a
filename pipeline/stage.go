package pipeline

import (
	"cmp"
	"errors"
)

// A stage is one run of a node: its scope, and its meter if the run is observed.
type stage struct {
	*scope
	node  *node
	meter *meter
}

// stage returns the stage of n within this very scope.
func (sc *scope) stage(n *node) *stage { return &stage{sc, n, sc.meterOf(n)} }

// begin returns the stage in which the stream of n runs.
func (sc *scope) begin(n *node) *stage {
	if len(n.stops) > 0 {
		sc = sc.until(n.stops...)
	}
	if sc.leaseActivities != nil && !n.inLoop() {
		sc = sc.child()
		sc.activity = sc.leaseActivities[n.leaseSource]
	}
	if sc.deferred != nil {
		sc, _ = sc.withDeferral() // it ends with the scope of the Take or Zip
	}
	return sc.stage(n)
}

// fail makes err the stage's failure, and returns the error to pass upstream.
// An error that comes after the stage's context has ended is taken to be caused by
// that end, and is dropped.
func (st *stage) fail(err error) error {
	if !hasEnded(st.ctx) {
		st.raise(st.blame(err))
	} else if _, ok := errors.AsType[*retryInterrupted](err); ok && st.parent.Err() != nil {
		st.mu.Lock()
		st.interrupted = cmp.Or[error](st.interrupted, &StageError{Stage: st.node.label(), Err: err})
		st.mu.Unlock()
	}
	return st.ctx.Err()
}

// blame counts err against the stage, and puts the stage's name on it.
func (st *stage) blame(err error) error {
	st.meter.countFailure()
	return &StageError{Stage: st.node.label(), Err: err}
}

// raise aborts the run with a failure, or defers it.
func (st *stage) raise(failure error) {
	traced := trace(failure, st.node)
	if st.deferred == nil {
		st.record(traced.error)
		return
	}
	st.deferred.err.CompareAndSwap(nil, traced)
	st.deferred.cancel()
}

// skips reports whether err drops one item on purpose. None does once the run
// has ended, since that may be what went wrong.
func (st *stage) skips(err error) bool {
	if !isSkip(err) || hasEnded(st.ctx) {
		return false
	}
	st.meter.countFailure()
	return true
}
