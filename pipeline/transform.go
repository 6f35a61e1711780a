package pipeline

import "context"

// Map returns the result of f for each item. It makes one call at a time, unless
// [Workers] is given. An error from f fails the run, except that [ErrSkip] drops
// the item. To survive other errors, wrap f: see [Func].
func Map[A, B any](s Stream[A], f func(context.Context, A) (B, error), opts ...Option) Stream[B] {
	n := withFunc(declare("Map", s.node), f)
	cfg := configure(n, opts)
	n.onDemand = s.node.onDemand && cfg.workers == 0
	return transform(s, n, cfg, f)
}

// Filter returns the items for which keep is true. Options and errors are as for [Map].
func Filter[T any](s Stream[T], keep func(context.Context, T) (bool, error), opts ...Option) Stream[T] {
	n := withFunc(declare("Filter", s.node), keep)
	return transform(s, n, configure(n, opts), func(ctx context.Context, item T) (T, error) {
		ok, err := keep(ctx, item)
		if err == nil && !ok {
			err = errNoResult
		}
		return item, err
	})
}

// errNoResult is returned by a stage's work that succeeded and has no result to
// pass on. Comparing with it is quicker than a third return value would be, which
// Map could only supply through a wrapper.
var errNoResult error = new(noResult)

type noResult struct{ _ byte }

func (*noResult) Error() string { return "pipeline: no result" }

func isNoResult(err error) bool {
	_, ok := err.(*noResult) //nolint:errorlint // it is never wrapped
	return ok
}

func orNoResult(err error) error {
	if err == nil {
		return errNoResult
	}
	return err
}

// transform returns the stream of a stage that calls do for each item. A result
// takes over the item's receipt.
func transform[A, B any](s Stream[A], n *node, cfg config, do Func[A, B]) Stream[B] {
	if cfg.workers > 0 {
		return bulkStream(n, func(st *stage, emit bulkEmit[B]) error {
			p := newPool(st, cfg, do, nil)
			return p.run(emit, func() error { return s.openBulk(st.scope, p.submit) })
		})
	}
	return newStream(n, func(st *stage, emit emitFunc[B]) error { return s.open(st.scope, fuse(st, do, emit)) })
}

// fuse returns the emit of a sequential stage: it calls do, and passes the result
// straight to the next stage's emit, on the same goroutine.
func fuse[A, B any](st *stage, do Func[A, B], emit emitFunc[B]) emitFunc[A] {
	ctx, do := st.ctx, metered(st.meter, do)
	return func(a A, r Receipt) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		b, err := do(ctx, a)
		if err == nil {
			return emit(b, r)
		}
		if !isNoResult(err) && !st.skips(err) {
			return st.fail(err)
		}
		r.Release()
		return nil
	}
}
