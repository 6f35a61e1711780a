package pipeline

import (
	"context"
	"errors"
	"iter"
	"slices"
)

// From returns the items that produce passes to emit. The stream ends when
// produce returns, which it should do as soon as emit fails or ctx ends.
//
// After an [Until] has stopped the source, ctx ends and emit returns
// [ErrStopped], but goes on delivering, so that nothing already read is lost.
func From[T any](produce func(ctx context.Context, emit func(T) error) error) Stream[T] {
	return newStream(calling(declare("From"), produce), func(st *stage, emit func(T) error) {
		in := st.watchedIntake()
		defer in.close()
		if !in.isOpen() {
			return
		}
		emit = lend(st, emit)
		st.meter.enter()
		err := produce(in.ctx, func(item T) error {
			if err := emit(item); err != nil || in.isOpen() {
				return err
			}
			if err := st.ctx.Err(); err != nil {
				return err
			}
			return ErrStopped
		})
		st.meter.leave()
		in.report(st, err)
	})
}

// FromSlice returns the elements of items, which must not change during a run.
func FromSlice[T any](items []T) Stream[T] {
	n := declare("FromSlice")
	n.listed = true
	return pouring(n, func(st *stage, to inlet[T]) {
		in := st.intake()
		defer in.close()
		_, _ = (&spout[T]{to: to}).pour(items, &in, nil)
	})
}

// FromChan returns what is received from ch until it is closed. A run that
// ends earlier leaves the rest in the channel.
func FromChan[T any](ch <-chan T) Stream[T] {
	insist(ch != nil, "FromChan", "nil channel")
	return newStream(declare("FromChan"), func(st *stage, emit func(T) error) {
		in := st.watchedIntake()
		defer in.close()
		done := in.ctx.Done()
		for in.isOpen() {
			var item T
			var ok bool
			select {
			case item, ok = <-ch:
			default:
				select {
				case item, ok = <-ch:
				case <-done:
				}
			}
			if !ok || emit(item) != nil {
				return
			}
		}
	})
}

// FromSeq returns the values of seq. Nothing can interrupt an iterator between
// two values, so use [From] for one that may block.
func FromSeq[T any](seq iter.Seq[T]) Stream[T] {
	insist(seq != nil, "FromSeq", "nil iterator")
	return fromSeq("FromSeq", func(yield func(T, error) bool) {
		seq(func(item T) bool { return yield(item, nil) })
	})
}

// FromSeq2 is [FromSeq] for an iterator that can fail. Its first error fails
// the run.
func FromSeq2[T any](seq iter.Seq2[T, error]) Stream[T] {
	insist(seq != nil, "FromSeq2", "nil iterator")
	return fromSeq("FromSeq2", seq)
}

func fromSeq[T any](kind string, seq iter.Seq2[T, error]) Stream[T] {
	return newStream(declare(kind), func(st *stage, emit func(T) error) {
		in := st.intake()
		defer in.close()
		if !in.isOpen() {
			return
		}
		for item, err := range seq {
			if err != nil {
				_ = st.fail(err)
				return
			}
			if emit(item) != nil || !in.isOpen() {
				return
			}
		}
	})
}

// Until stops every source upstream of it, the queue of a loop included, once
// stop is closed. Every item already taken from a source is still delivered,
// partial batches too, and the sink returns nil. To abort instead, cancel the
// sink's context.
func Until[T any](s Stream[T], stop <-chan struct{}) Stream[T] {
	insist(s.node != nil, "Until", "zero Stream")
	if p := s.node.within; p != nil {
		// The loop or fork that is being declared runs the sources behind the port.
		p.stops = append(p.stops, stop)
	}
	return newStream(s.node, func(st *stage, emit func(T) error) {
		upstream := *st.scope
		upstream.stops = append(slices.Clip(upstream.stops), stop)
		s.run(upstream.stage(st.node), emit)
	})
}

// An intake tells a source whether to take another item.
type intake struct {
	ctx    context.Context // ends on an abort or a stop
	cancel context.CancelFunc
	stops  []<-chan struct{}
}

func (sc *scope) intake() intake {
	if len(sc.stops) == 0 {
		return intake{ctx: sc.ctx}
	}
	ctx, cancel := context.WithCancel(sc.ctx)
	return intake{ctx, cancel, sc.stops}
}

// watchedIntake is the intake of a source that blocks: a stop ends its context
// without waiting for a call of isOpen.
func (sc *scope) watchedIntake() intake {
	in := sc.intake()
	for _, stop := range in.stops {
		sc.spawn(func() {
			select {
			case <-stop:
			case <-in.ctx.Done():
			}
		}, in.cancel)
	}
	return in
}

// isOpen polls the stops itself, so that no item is taken after one has closed.
func (in *intake) isOpen() bool {
	for _, stop := range in.stops {
		select {
		case <-stop:
			in.cancel()
		default:
		}
	}
	return in.ctx.Err() == nil
}

func (in *intake) close() {
	if in.cancel != nil {
		in.cancel()
	}
}

// report fails the run with a source's error, unless that only echoes a stop.
func (in *intake) report(st *stage, err error) {
	if err == nil || !in.isOpen() && (errors.Is(err, ErrStopped) || errors.Is(err, context.Canceled)) {
		return
	}
	_ = st.fail(err)
}
