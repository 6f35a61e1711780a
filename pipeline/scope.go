package pipeline

import "context"

// A scope is what a stage inherits from the stages downstream of it.
type scope struct {
	*run
	outer       *scope
	ctx         context.Context   // ends when no more items are wanted
	stops       []<-chan struct{} // of every Until downstream
	activity    *activity         // of the innermost loop, or else of the stage's lease source, or nil
	audit       *audit            // of the LoopOn whose body this is, or nil
	receiptSets *receiptSets      // of the outermost loop whose body this is, if it is tracked
	binding     *binding          // of the innermost port, or nil
	cutoff      *cutoff           // the nearest downstream, or nil
	deferred    *deferredFailure  // nil if a failure aborts the run at once
}

func (sc *scope) child() *scope {
	inner := *sc
	inner.outer = sc
	return &inner
}

// withCancel returns a scope whose stages can be ended without failing the run.
func (sc *scope) withCancel() (*scope, context.CancelFunc) {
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
