package pipeline

import (
	"context"
	"sync/atomic"
)

// A fanOut carries the items of one writer to several readers, through a queue
// for each. When the last reader has left, the writer is aborted.
type fanOut[T any] struct {
	queues  []*queue[T]
	reading atomic.Int64
	abort   context.CancelFunc
}

// addReader must come before start.
func (f *fanOut[T]) addReader(st *stage) *queue[T] {
	q := newQueue[T](st, 1)
	f.queues = append(f.queues, q)
	f.reading.Add(1)
	return q
}

// start calls write on a new goroutine, with a function for each reader. Some
// reader must not have returned yet. The writer may defer its failure only if
// every reader does.
func (f *fanOut[T]) start(st *stage, deferring bool, write func(st *stage, writers []bulkEmit[T]) error) {
	newScope := st.withCancel
	if deferring {
		newScope = st.withDeferral
	}
	var upstream *scope
	upstream, f.abort = newScope()
	writers := make([]bulkEmit[T], len(f.queues))
	for i, q := range f.queues {
		writers[i] = q.writer(st.node.queueSize(), st.meter)
	}
	var failure error
	st.spawn(func() { failure = upstream.deferred.or(write(upstream.stage(st.node), writers)) }, func() {
		for _, q := range f.queues {
			q.closeWriter(failure)
		}
	})
}

func (f *fanOut[T]) read(sc *scope, q *queue[T], emit bulkEmit[T]) error {
	defer sc.watch(sc.ctx, q.abandon)() // a reader can be ended on its own, while the writer is silent
	defer f.leave()
	return q.drain(emit)
}

func (f *fanOut[T]) leave() {
	if f.reading.Add(-1) == 0 {
		f.abort()
	}
}

// toAll gives every item to every writer.
func toAll[T any](st *stage, writers []bulkEmit[T]) bulkEmit[T] {
	room := max(1, st.node.queueSize()/4)
	return func(c chunk[T]) (int, error) {
		for _, r := range c.receipts {
			for range len(writers) - 1 {
				r.Clone()
			}
		}
		for _, write := range writers {
			_, _ = write(c) // fails if that reader has left, which is its right
		}
		return room, st.ctx.Err()
	}
}
