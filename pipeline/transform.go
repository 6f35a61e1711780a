package pipeline

import "context"

// Map returns the result of f for each item.
func Map[A, B any](s Stream[A], f func(context.Context, A) (B, error), opts ...Option) Stream[B] {
	n := calling(declare("Map", s.node), f)
	cfg := configure(n, opts)
	n.onDemand = s.node.onDemand && cfg.workers == 0
	return transform(s, n, cfg, f)
}

// Filter returns the items for which keep is true.
func Filter[T any](s Stream[T], keep func(context.Context, T) (bool, error), opts ...Option) Stream[T] {
	n := calling(declare("Filter", s.node), keep)
	return transform(s, n, configure(n, opts), func(ctx context.Context, item T) (T, error) {
		ok, err := keep(ctx, item)
		if err == nil && !ok {
			err = errNoResult
		}
		return item, err
	})
}

// errNoResult is how a stage's work on an item ends well without a result to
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

// fuse returns the function that takes an item through do and on to emit.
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

// Distinct drops every item that equals an earlier one. It remembers them all.
func Distinct[T comparable](s Stream[T]) Stream[T] {
	return distinct(s, declare("Distinct", s.node), func(item T) T { return item })
}

// DistinctBy drops every item with the key of an earlier one. It remembers
// every key.
func DistinctBy[T any, K comparable](s Stream[T], key func(T) K) Stream[T] {
	return distinct(s, calling(declare("DistinctBy", s.node), key), key)
}

func distinct[T any, K comparable](s Stream[T], n *node, key func(T) K) Stream[T] {
	return newStream(n, func(st *stage, emit emitFunc[T]) error {
		seen := newSet[K]()
		return s.open(st.scope, fuse(st, func(_ context.Context, item T) (T, error) {
			if !seen.add(key(item)) {
				return item, errNoResult
			}
			return item, nil
		}, emit))
	})
}

// Reduce folds the items into one, which it emits when s ends. Every run starts
// from a shallow copy of initial, so let f make any map or slice that it fills.
// The items stay unfinished until the result is.
func Reduce[A, B any](s Stream[A], initial B, f func(ctx context.Context, sum B, a A) (B, error)) Stream[B] {
	n := calling(declare("Reduce", s.node).notInLoop().unleased(), f).unbounded()
	return newStream(n, func(st *stage, emit emitFunc[B]) error {
		ctx, sum := st.ctx, initial
		var held []Receipt
		fold := metered(st.meter, func(ctx context.Context, a A) (B, error) { return f(ctx, sum, a) })
		failure := s.open(st.scope, func(a A, r Receipt) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			switch next, err := fold(ctx, a); {
			case err == nil:
				if sum = next; !r.isZero() {
					held = append(held, r)
				}
			case st.skips(err):
				r.Release()
			default:
				return st.fail(err)
			}
			return nil
		})
		if failure == nil && st.ctx.Err() == nil {
			_ = emit(sum, Join(held...))
		}
		return failure
	})
}

// Take returns the first n items, and then aborts the stages upstream of it
// without failing the run. A failure upstream counts only if it comes before the
// n'th item, however far the stages there have read ahead.
func Take[T any](s Stream[T], n int) Stream[T] {
	check(n >= 0, "Take", "negative count")
	return newStream(declare("Take", s.node).cutting(), func(st *stage, emit emitFunc[T]) error {
		sc, cutoff := st.withCutoff()
		upstream, enough := sc.deferring()
		defer enough()
		left := n
		if left == 0 {
			enough() // s is still opened: a shared stream waits for each of its readers
		}
		failure := s.open(upstream, func(item T, r Receipt) error {
			if left == 0 {
				return context.Canceled
			}
			if left--; left == 0 {
				enough()
			}
			// The last item gets no error from here, so that a FlatMap that has no
			// more to emit finishes its own item.
			err := emit(item, cutoff.pass(r))
			if err != nil {
				enough()
			}
			return err
		})
		if failure != nil && upstream.ctx.Err() == nil {
			st.raise(failure)
		}
		cutoff.stageEnded(st)
		return nil
	})
}
