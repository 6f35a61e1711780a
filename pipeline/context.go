package pipeline

import (
	"context"
	"time"
)

// A stageContext marks the context that a stage gives to its function. Through
// it, a wrapper such as Fallback tells the end of the run from that of some
// narrower context, such as a Timeout's, which concerns only one item.
//
// It is the parent of the context that it marks, not a wrapper around it, which
// keeps that context's Err method a direct call.
type stageContext struct {
	context.Context
	marked context.Context
	sink   context.Context // ends a moment before marked does
	pool   pauser          // nil unless the stage has Workers, each of which has a stageContext of its own
	seq    uint            // the number of the job that this worker is running
}

type stageContextKey struct{}

func (c *stageContext) Value(key any) any {
	if key == (stageContextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func withStageContext(parent, sink context.Context) (context.Context, context.CancelFunc) {
	c := &stageContext{Context: parent, sink: sink}
	ctx, cancel := context.WithCancel(c)
	c.marked = ctx
	return ctx, cancel
}

// stageContextOf returns nil outside a run, or if ctx has been detached from it.
func stageContextOf(ctx context.Context) *stageContext {
	if ctx.Done() == nil {
		return nil
	}
	c, _ := ctx.Value(stageContextKey{}).(*stageContext)
	return c
}

// hasEnded is ctx.Err() != nil, for code that has just seen an error and must
// know whether ctx caused it. A socket that was given the deadline of ctx, or a
// client that was given the sink's context, can fail before ctx has heard. In
// that case hasEnded waits the moment until it has.
func hasEnded(ctx context.Context) bool {
	if ctx.Done() == nil {
		return false
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	} else if c := stageContextOf(ctx); c != nil && c.marked == ctx && c.sink.Err() != nil {
		<-ctx.Done()
	}
	return ctx.Err() != nil
}

// hasRunsDeadline reports whether ctx has a deadline, and no earlier one than the
// run's. Outside a run, ctx takes the place of the run's context.
func hasRunsDeadline(ctx context.Context) bool {
	own, ok := ctx.Deadline()
	if c := stageContextOf(ctx); ok && c != nil {
		runs, _ := c.marked.Deadline()
		return own.Equal(runs)
	}
	return ok
}

// handlerContext returns the context for dealing with the failure of a call that
// was given ctx: it has the values of ctx, and lasts as long as the run. It
// reports false if the run has ended, which is never an item's failure.
func handlerContext(ctx context.Context) (context.Context, bool) {
	c := stageContextOf(ctx)
	switch {
	case c == nil:
		return ctx, !hasEnded(ctx)
	case hasEnded(c.marked):
		return nil, false
	}
	if _, timed := ctx.Deadline(); (!timed || hasRunsDeadline(ctx)) && ctx.Err() == nil {
		return ctx, true
	}
	return withValues{c.marked, context.WithoutCancel(ctx)}, true
}

// withValues is one context with the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any { return c.values.Value(key) }
