package pipeline

import "context"

// Map returns the result of f for each item.
func Map[A, B any](s Stream[A], f func(context.Context, A) (B, error), opts ...Option) Stream[B] {
	n := calling(declare("Map", s.node), f)
	return transform(s, n, configure(n, opts), func(ctx context.Context, a A, _ func(B) error) (B, bool, error) {
		b, err := f(ctx, a)
		return b, true, err
	})
}

// Filter returns the items for which keep is true.
func Filter[T any](s Stream[T], keep func(context.Context, T) (bool, error), opts ...Option) Stream[T] {
	n := calling(declare("Filter", s.node), keep)
	return transform(s, n, configure(n, opts), func(ctx context.Context, item T, _ func(T) error) (T, bool, error) {
		ok, err := keep(ctx, item)
		return item, ok, err
	})
}

// FlatMap returns whatever f passes to emit for each item. With [Workers] the
// results of one item stay together unless [Unordered] is given.
func FlatMap[A, B any](s Stream[A], f func(ctx context.Context, a A, emit func(B) error) error, opts ...Option) Stream[B] {
	n := calling(declare("FlatMap", s.node), f)
	return transform(s, n, configure(n, opts), func(ctx context.Context, a A, emit func(B) error) (none B, _ bool, _ error) {
		return none, false, f(ctx, a, emit)
	})
}

// A step is the work of a stage on one item. It can emit any number of results
// and return a last one, which spares a parallel stage a second lock.
type step[A, B any] func(ctx context.Context, a A, emit func(B) error) (last B, ok bool, err error)

func transform[A, B any](s Stream[A], n *node, cfg config, do step[A, B]) Stream[B] {
	if cfg.workers > 0 {
		return pouring(n, func(st *stage, to inlet[B]) {
			p := newPool(st, cfg, do, nil)
			p.run(s.node, to, func() { s.pourInto(st.scope, p.submit) })
		})
	}
	return newStream(n, func(st *stage, emit func(B) error) { s.open(st.scope, fuse(st, do, emit)) })
}

// fuse returns the function that takes an item through do and on to emit.
func fuse[A, B any](st *stage, do step[A, B], emit func(B) error) func(A) error {
	ctx, do, emitEarly := st.ctx, metered(st.meter, do), lend(st, emit)
	return func(a A) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		b, ok, err := do(ctx, a, emitEarly)
		if err != nil {
			return st.failItem(err)
		}
		if !ok {
			return nil
		}
		return emit(b)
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
	return newStream(n, func(st *stage, emit func(T) error) {
		seen := newSet[K]()
		s.open(st.scope, fuse(st, func(_ context.Context, item T, _ func(T) error) (T, bool, error) {
			return item, seen.add(key(item)), nil
		}, emit))
	})
}

// Reduce folds the items into one, which it emits when s ends. Every run starts
// from a shallow copy of initial, so let f make any map or slice that it fills.
func Reduce[A, B any](s Stream[A], initial B, f func(ctx context.Context, sum B, a A) (B, error)) Stream[B] {
	return newStream(calling(declare("Reduce", s.node).notInLoop(), f), func(st *stage, emit func(B) error) {
		sum := initial
		s.open(st.scope, fuse(st, func(ctx context.Context, a A, _ func(B) error) (none B, _ bool, _ error) {
			next, err := f(ctx, sum, a)
			if err == nil {
				sum = next
			}
			return none, false, err
		}, emit))
		if st.ctx.Err() == nil {
			_ = emit(sum)
		}
	})
}

// Take returns the first n items, and then aborts the stages upstream of it
// without failing the run.
func Take[T any](s Stream[T], n int) Stream[T] {
	insist(n >= 0, "Take", "negative count")
	return newStream(declare("Take", s.node).notInLoop(), func(st *stage, emit func(T) error) {
		upstream, enough := st.narrow()
		defer enough()
		left := n
		if left == 0 {
			enough() // s is still opened: a fork waits for each of its readers
		}
		s.open(upstream, func(item T) error {
			if left > 0 {
				if left--; left == 0 {
					enough()
				}
				if emit(item) != nil {
					enough()
				}
			}
			return upstream.ctx.Err()
		})
	})
}
