package pipeline

import (
	"context"
	"sync/atomic"
)

// FlatMap returns whatever f passes to emit for each item. With [Workers] the
// results of one item stay together unless [Unordered] is given. Errors are as
// for [Map]. If emit fails, no more items are wanted, and f should return that error.
func FlatMap[A, B any](s Stream[A], f func(ctx context.Context, a A, emit func(B) error) error, opts ...Option) Stream[B] {
	n := withFunc(declare("FlatMap", s.node), f).resetReadAhead()
	if cfg := configure(n, opts); cfg.workers > 0 {
		return bulkStream(n, func(st *stage, emit bulkEmit[B]) error {
			p := newPool[A, B](st, cfg, nil, nil)
			p.flatMap = f
			return p.run(emit, func() error { return s.openBulk(st.scope, p.submit) })
		})
	}
	return newStream(n, func(st *stage, emit emitFunc[B]) error {
		out := newEmitter(st, emit)
		watched := watchedContext{Context: st.ctx}
		call := fuse(st, func(_ context.Context, a A) (none B, _ error) {
			err := expand(&watched, f, a, out.receipt, out.open())
			out.close()
			return none, orNoResult(err)
		}, emit)
		return s.open(st.scope, func(a A, r Receipt) error {
			out.receipt = r
			return call(a, r)
		})
	})
}

// expand calls the function of a FlatMap. One that may have seen its context end
// may have stopped short and yet returned nil, so its item is left unfinished.
func expand[A, B any](ctx *watchedContext, f func(context.Context, A, func(B) error) error, a A, r Receipt, emit func(B) error) error {
	if r.isZero() {
		return f(ctx.Context, a, emit)
	}
	err := f(ctx, a, emit)
	if ctx.watched.Load() && ctx.Context.Err() != nil {
		r.leaveUnfinished()
	}
	return err
}

// A watchedContext notes whether anybody has had the means to see it end.
type watchedContext struct {
	context.Context
	watched atomic.Bool
}

func (c *watchedContext) Done() <-chan struct{} {
	c.watch()
	return c.Context.Done()
}

func (c *watchedContext) Err() error {
	err := c.Context.Err()
	if err != nil {
		c.watch()
	}
	return err
}

func (c *watchedContext) watch() {
	if !c.watched.Load() {
		c.watched.Store(true)
	}
}
