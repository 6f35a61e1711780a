package pipeline

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
)

// A scope is what a stage inherits from the stages downstream of it.
type scope struct {
	*run
	outer    *scope
	ctx      context.Context   // ends when no more items are wanted
	stops    []<-chan struct{} // of every Until downstream
	circuit  *circuit          // of the innermost loop, or else of the stage's lender, or nil
	audit    *audit            // of the LoopOn whose body this is, or nil
	ties     *ties             // of the outermost loop whose body this is, if it is tracked
	binding  *binding          // of the innermost port, or nil
	cutoff   *cutoff           // the nearest downstream, or nil
	deferred *deferredFailure  // nil if a failure aborts the run at once
}

func (sc *scope) child() *scope {
	inner := *sc
	inner.outer = sc
	return &inner
}

// narrow returns a scope whose stages can be ended without failing the run.
func (sc *scope) narrow() (*scope, context.CancelFunc) {
	inner := sc.child()
	var cancel context.CancelFunc
	inner.ctx, cancel = withStageContext(sc.ctx, sc.parent)
	return inner, cancel
}

// until returns a scope whose sources also heed stops.
func (sc *scope) until(stops ...<-chan struct{}) *scope {
	inner := sc.child()
	inner.stops = union(sc.stops, stops)
	return inner
}

// spawn runs work on a new goroutine, and then after, however work ended. A
// panic has aborted the run by then, so that nobody mistakes it for the end of
// the input.
func (sc *scope) spawn(work, after func()) {
	sc.goroutines.Add(1)
	sc.cutoff.goroutineStarted()
	go func() {
		defer func() {
			after()
			sc.cutoff.goroutineEnded()
			sc.goroutines.Done()
		}()
		sc.protect(work)
	}()
}

// watch calls f, on another goroutine, when ctx ends or the returned function is called.
func (sc *scope) watch(ctx context.Context, f func()) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	sc.spawn(func() { <-ctx.Done() }, f)
	return cancel
}

// A deferredFailure is the failure of a stage upstream of a Take or a Zip. The
// stage may only have been reading ahead, so it must not abort the run. It ends
// that stage and those upstream, and then travels downstream behind the items
// that came before it. If it arrives while items are still wanted, it counts.
type deferredFailure struct {
	cancel context.CancelFunc // of the stage's context
	err    atomic.Pointer[tracedFailure]
}

// A tracedFailure is a deferred failure on its way downstream.
type tracedFailure struct {
	error
	origin *node
}

// trace leaves a failure that comes from upstream as it is.
func trace(failure error, origin *node) *tracedFailure {
	if traced, ok := failure.(*tracedFailure); ok { //nolint:errorlint // it is never wrapped
		return traced
	}
	return &tracedFailure{failure, origin}
}

// deferring is narrow for a scope whose stages defer their failures.
func (sc *scope) deferring() (*scope, context.CancelFunc) {
	inner, cancel := sc.narrow()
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

// A stage is a node in a run.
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
	if sc.leaseCircuits != nil && !n.inLoop() {
		sc = sc.child()
		sc.circuit = sc.leaseCircuits[n.lender]
	}
	if sc.deferred != nil {
		sc, _ = sc.deferring() // it ends with the scope of the Take or Zip
	}
	return sc.stage(n)
}

// fail makes err the stage's failure, and returns the error to pass upstream.
// An error that comes after the stage's context has ended is taken for its echo.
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
