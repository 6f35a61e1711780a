package pipeline

import (
	"context"
	"iter"
)

// Each runs the stream and calls f for every item: on the caller's goroutine
// and in order, or with [Workers] concurrently. It returns when the run is over:
// with nil, a [*StageError] for the first function that failed, or the error of
// ctx. The other sinks return the same errors.
func (s Stream[T]) Each(ctx context.Context, f func(context.Context, T) error, opts ...Option) error {
	n := withFunc(declare("Each", s.node), f)
	return s.each(n, configure(n, opts), f).Drain(ctx)
}

func (s Stream[T]) each(n *node, cfg config, f func(context.Context, T) error) Stream[struct{}] {
	cfg.unordered = true // nothing comes out, so there is no order to keep
	// A Monitor and an Until both need to see each item leave the source.
	if cfg.workers > 0 && s.slice != nil && s.node.monitor == nil && len(s.node.stops) == 0 {
		return bulkStream(n, func(st *stage, emit bulkEmit[struct{}]) error { return eachOfSlice(st, cfg, s.slice, f, emit) })
	}
	return transform(s, n, cfg, func(ctx context.Context, item T) (struct{}, error) {
		return struct{}{}, orNoResult(f(ctx, item))
	})
}

// Drain runs the stream for the effects of its stages, and discards the items.
func (s Stream[T]) Drain(ctx context.Context) error { return s.execute(ctx, nil, func(T) {}) }

// Collect runs the stream and returns its items. With an error it returns
// those that had arrived.
func (s Stream[T]) Collect(ctx context.Context) ([]T, error) {
	var items []T
	err := s.execute(ctx, nil, func(item T) { items = append(items, item) })
	return items, err
}

// ToChan runs the stream and sends its items to ch, which it does not close.
// An item is finished once it is in the channel.
func (s Stream[T]) ToChan(ctx context.Context, ch chan<- T) error {
	check(ch != nil, "ToChan", "nil channel")
	return s.each(declare("ToChan", s.node), config{}, func(ctx context.Context, item T) error { return send(ctx, ch, item) }).Drain(ctx)
}

// All returns an iterator that runs the stream each time it is ranged over,
// and a function that reports the error of the latest such run. Breaking out
// of the range aborts the run and is no error. An item is finished when the
// loop goes on to the next, so the one in hand at a break or a return is not.
func (s Stream[T]) All(ctx context.Context) (items iter.Seq[T], err func() error) {
	n := declare("All", s.node)
	var latest error
	items = func(yield func(T) bool) {
		var loop rangeLoop
		latest = s.each(n, config{}, func(_ context.Context, item T) error {
			loop.inBody = true
			loop.broke = !yield(item)
			loop.inBody = false
			if loop.broke {
				return ErrUnfinished
			}
			return nil
		}).execute(ctx, &loop, func(struct{}) {})
	}
	return items, func() error { return latest }
}

// send tries without blocking first, which costs a fraction of a full select.
func send[T any](ctx context.Context, ch chan<- T, item T) error {
	select {
	case ch <- item:
		return nil
	default:
	}
	select {
	case ch <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
