package pipeline

import (
	"context"
	"iter"
)

// From returns the items that produce passes to emit. The stream ends when
// produce returns, which it should do as soon as emit fails or ctx ends.
//
// After an [Until] has stopped the source, ctx ends and emit returns
// [ErrStopped], but goes on delivering, so that nothing already read is lost.
// Any other error that produce returns then is the sink's, once the items on
// their way have been delivered.
func From[T any](produce func(ctx context.Context, emit func(T) error) error) Stream[T] {
	return newStream(withFunc(declare("From"), produce), func(st *stage, emit emitFunc[T]) error {
		in := st.watchedIntake()
		defer in.close()
		if !in.isOpen() {
			return nil
		}
		out := newEmitter(st, func(item T, r Receipt) error {
			if err := emit(item, r); err != nil || in.isOpen() {
				return err
			}
			if err := st.ctx.Err(); err != nil {
				return err
			}
			return ErrStopped
		})
		st.meter.enter()
		defer out.close()
		err := produce(in.ctx, out.open())
		st.meter.leave()
		in.report(st, err)
		return nil
	})
}

// FromSlice returns the elements of items, which must not change during a run.
func FromSlice[T any](items []T) Stream[T] {
	n := declare("FromSlice")
	n.inMemory, n.onDemand = true, true
	s := bulkStream(n, func(st *stage, emit bulkEmit[T]) error {
		in := st.intake()
		defer in.close()
		_, _ = (&bulkWriter[T]{emit: emit}).write(chunk[T]{items: items}, &in, nil)
		return nil
	})
	s.slice = items
	return s
}

// FromChan returns what is received from ch until it is closed. A run that
// ends earlier leaves the rest in the channel.
func FromChan[T any](ch <-chan T) Stream[T] {
	check(ch != nil, "FromChan", "nil channel")
	return Stream[T]{
		node: declare("FromChan"),
		run: func(st *stage, emit emitFunc[T]) error {
			in := st.watchedIntake()
			defer in.close()
			for {
				if item, ok := receive(&in, ch, true); !ok || emit(item, Receipt{}) != nil {
					return nil
				}
			}
		},
		runBulk: func(st *stage, emit bulkEmit[T]) error {
			in := st.watchedIntake()
			defer in.close()
			var items []T
			for room := 1; ; items = items[:0] {
				for len(items) < max(room, 1) {
					item, ok := receive(&in, ch, len(items) == 0)
					if !ok {
						break
					}
					items = append(items, item)
				}
				if len(items) == 0 {
					return nil
				}
				var err error
				if room, err = emit(chunk[T]{items: items}); err != nil {
					return nil
				}
				clear(items)
			}
		},
	}
}

// receive takes an item from ch, unless either of them is closed. It tries
// without blocking first, which costs a fraction of a full select.
func receive[T any](in *intake, ch <-chan T, wait bool) (item T, ok bool) {
	if !in.isOpen() {
		return item, false
	}
	select {
	case item, ok = <-ch:
		return item, ok
	default:
	}
	if wait {
		select {
		case item, ok = <-ch:
		case <-in.ctx.Done():
		}
	}
	return item, ok
}

// FromSeq returns the values of seq. Nothing can interrupt an iterator between
// two values, so use [From] for one that may block.
func FromSeq[T any](seq iter.Seq[T]) Stream[T] {
	check(seq != nil, "FromSeq", "nil iterator")
	return fromSeq("FromSeq", func(yield func(T, error) bool) {
		seq(func(item T) bool { return yield(item, nil) })
	})
}

// FromSeq2 is [FromSeq] for an iterator that can fail. Its first error fails
// the run.
func FromSeq2[T any](seq iter.Seq2[T, error]) Stream[T] {
	check(seq != nil, "FromSeq2", "nil iterator")
	return fromSeq("FromSeq2", seq)
}

func fromSeq[T any](kind string, seq iter.Seq2[T, error]) Stream[T] {
	n := declare(kind)
	n.onDemand = true
	return newStream(n, func(st *stage, emit emitFunc[T]) error {
		in := st.intake()
		defer in.close()
		if !in.isOpen() {
			return nil
		}
		for item, err := range seq {
			if err != nil {
				in.report(st, err)
				break
			}
			if emit(item, Receipt{}) != nil || !in.isOpen() {
				break
			}
		}
		return nil
	})
}
