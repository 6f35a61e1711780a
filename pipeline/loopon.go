package pipeline

import (
	"context"
	"time"
)

// A Queue is the durable queue of a [LoopOn]. An item that was taken and whose
// result was not committed must be handed out again after a restart.
//
// Take and Wait are called from one goroutine and Commit from another, at the
// same time. After an [Until] has stopped the loop, the context of Take and
// Wait ends but that of Commit does not. It outlasts a failed or cancelled run by
// three seconds, for the results that the sink has had.
type Queue[T, O any] interface {
	// Take hands out the next item, or reports that there is none to give now.
	// It may wait for a turn that is sure to come, but never for a Commit.
	Take(ctx context.Context) (item T, ok bool, err error)

	// Wait is called after Take had nothing. It returns true when Take may have
	// more, and false when nothing is queued, delayed or taken anywhere, which
	// ends the loop. It must notice any Commit made since that Take began.
	Wait(ctx context.Context) (more bool, err error)

	// Commit stores results, queues their follow-ups and marks their items as
	// done, all or nothing. It must not keep the slice.
	//
	// It must fail for a result whose item is not taken, or has a result already. The
	// body has then mixed up its items, and Wait would wait for ever for the other.
	Commit(ctx context.Context, results []O) error
}

// LoopOn is [Loop] on a queue of your own, which derives the follow-ups. For one
// that is ready made, see package durable.
//
// A result is committed once it is finished, in the sense of [Track], so the sink
// sees each at least once. Groups are committed at 256 results, or when their
// first is 100 ms old, and without delay while q has nothing to give. Batches and
// windows then flush, in the body and after the loop. The rules of [Consume] apply.
//
// Only a result tells q that an item is done, so the body must yield exactly one
// for each. Otherwise the run fails in the name of the stage at fault, as soon as
// the item or its batch is through the body. After a [Process], or batches that
// overlap, that may be only when q next runs dry. Results are counted, not compared:
// only Commit can tell that one stands in for another.
func LoopOn[T, O any](q Queue[T, O], body func(Stream[T]) Stream[O]) Stream[O] {
	check(q != nil, "LoopOn", "nil Queue")
	source := declare("Queue")
	source.readAhead.leased = true
	c := declareLoop("LoopOn", source, body)
	c.tail.markLeaseSource().queued = true

	return untilEach(leaveBody(newStream(c.tail, func(st *stage, emit emitFunc[O]) error {
		adapted := &queueConsumer[T, O]{Queue: q}
		s := startSettler(st, adapted, grouping{size: 256, delay: 100 * time.Millisecond})
		defer s.endInput()
		head := c.head(st.scope)
		a := newAudit(head.activity, c.body.node)
		inner := bind(head.scope, c.port, func(src *stage, emit bulkEmit[T]) error {
			a.source = src.until(head.stops...).stage(src.node)
			one := chunksOfOne(emit)
			emitFrom(a.source, adapted, s.settlerControl, func(item T) error { return one(item, a.admit()) })
			return nil
		})
		inner.stops, inner.audit = nil, a // a stop is for the queue alone: whatever was taken must get its result
		return c.body.open(inner, func(result O, r Receipt) error {
			if err := a.checkResult(r); err != nil {
				return err
			}
			return emit(result, s.admit(result, Receipt{}))
		})
	}), nil), c.port.stops)
}

// A queueConsumer gives a Queue the methods of a Consumer.
type queueConsumer[T, O any] struct {
	Queue[T, O]
	results []O
}

func (q *queueConsumer[T, O]) Wait(ctx context.Context, flush func()) (bool, error) {
	flush()
	return q.Queue.Wait(ctx)
}

func (q *queueConsumer[T, O]) Settle(ctx context.Context, outcomes []Outcome[O]) error {
	q.results = q.results[:0]
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			q.results = append(q.results, outcome.Item)
		}
	}
	if len(q.results) == 0 {
		return nil
	}
	defer clear(q.results)
	return q.Commit(ctx, q.results)
}

func (*queueConsumer[T, O]) Close(context.Context) error { return nil }
