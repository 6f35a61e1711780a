package pipeline

import (
	"context"
	"time"
)

// A Consumer is one run's connection to a queue that lends out its items, and
// must be told what became of them. Package durable has one for SQLite and
// PostgreSQL. An error from any method fails the run.
//
// Take and Wait are called from one goroutine, and their context ends when no
// more items are wanted. Settle and Close are called from another, at the same
// time. Theirs outlasts a failed or cancelled run by three seconds.
type Consumer[T any] interface {
	// Take hands out the next item, or reports that there is none to give now.
	// It may wait for a turn that is sure to come, but never for a Settle.
	Take(ctx context.Context) (item T, ok bool, err error)

	// Wait is called after Take had nothing. It returns true when Take may have
	// more, and false to end the stream. It must notice any Settle since that Take
	// began. If it may wait for one, it first calls flush, which makes the batches
	// and windows downstream flush whenever nothing else is moving, until Wait returns.
	Wait(ctx context.Context, flush func()) (more bool, err error)

	// Settle is given each item once, in groups, unless an earlier call has
	// failed. It must not keep the slice.
	Settle(ctx context.Context, outcomes []Outcome[T]) error

	// Close is the last call.
	Close(ctx context.Context) error
}

// An Outcome is what became of an item.
type Outcome[T any] struct {
	Item T
	Err  error // as for [Track]: nil if the item is finished, or else why it never will be
}

// Consume returns the items of a [Consumer], and tracks them as [Track] does. Each
// run calls start for a new one, with a context that ends when the run does or is aborted.
//
// An item that waits in this pipeline is one that no other process can work on.
// So after Consume, [Capacity] defaults to [Workers], and queues hold one item.
// [Reduce] is refused, since it would hold items until the stream ends, and the
// stream may be waiting for them. So is a [Zip] of two such streams.
func Consume[T any](start func(run context.Context) Consumer[T]) Stream[T] {
	return newStream(withFunc(declare("Consume"), start).markLeaseSource(), func(st *stage, emit emitFunc[T]) error {
		if st.ctx.Err() != nil {
			return nil
		}
		c := start(st.live)
		s := startSettler(st, c, grouping{size: 4096, delay: 2 * time.Millisecond})
		defer s.endInput()
		emitFrom(st, c, s.settlerControl, func(item T) error { return emit(item, s.admit(item, Receipt{})) })
		return nil
	})
}

// A supplier is the half of a Consumer that hands out items.
type supplier[T any] interface {
	Take(ctx context.Context) (T, bool, error)
	Wait(ctx context.Context, flush func()) (bool, error)
}

// emitFrom emits the items of from until it has no more, or none is wanted. Except
// while from asks for a flush, it keeps a hold on the activities downstream, so
// that their batches go on filling.
func emitFrom[T any](st *stage, from supplier[T], settling *settlerControl, emit func(T) error) {
	in := st.watchedIntake()
	defer in.close()
	activities, holding := append([]*activity{st.activity}, st.joinedActivities(st.node)...), false
	flush := func() {
		for i := 0; holding && i < len(activities); i++ {
			activities[i].release()
		}
		holding = false
	}
	defer flush()
	for more := true; more && settling.awaitRoom(in.ctx) && in.isOpen(); {
		for i := 0; !holding && i < len(activities); i++ {
			activities[i].hold()
		}
		holding = true
		item, ok, err := from.Take(in.ctx)
		settling.setUrgent(!ok)
		if err == nil && ok && emit(item) != nil {
			return
		}
		if err == nil && !ok && in.isOpen() {
			more, err = from.Wait(in.ctx, flush)
		}
		if err != nil {
			in.report(st, err)
			return
		}
	}
}
