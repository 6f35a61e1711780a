package pipeline

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// A Queue is the durable queue of a [LoopOn]. An item that was taken and whose
// result was not committed must be handed out again after a restart.
//
// Take and Wait are called from one goroutine and Commit from another, at the
// same time. After an [Until] has stopped the loop, the context of Take and
// Wait ends but that of Commit does not.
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
	Commit(ctx context.Context, results []O) error
}

// A group is committed when it has commitSize results or its first is
// commitDelay old.
const (
	commitSize  = 256
	commitDelay = 100 * time.Millisecond
)

// LoopOn is the durable form of [Loop]: q keeps the queue and derives the
// follow-ups. The body must yield exactly one result for each item, or the run
// fails. Results leave the loop once they are committed.
//
// A group is committed once it has 256 results or more, or its first is 100 ms
// old, and without delay while q has nothing to give.
func LoopOn[T, O any](q Queue[T, O], body func(Stream[T]) Stream[O]) Stream[O] {
	check(q != nil, "LoopOn", "nil Queue")
	c := newCircle("LoopOn", declare("Queue"), body)
	c.tail.queued = true

	return untilAny(enclose(newStream(c.tail, func(st *stage, emit emitFunc[O]) error {
		head := c.head(st.scope)
		d := &durable[T, O]{queue: q, st: st, circuit: head.circuit, results: newQueue[O](st, 1)}
		head.circuit.onQuiet = d.checkBalance
		put := d.results.writer(commitSize, st.meterOf(c.body.node))
		d.results.spawnWriter(st.scope, func() error {
			// A stop is for the queue alone: whatever was taken must get its result.
			body := bind(head.scope, c.port, func(_ *stage, emit bulkEmit[T]) error { d.feed(head, emit); return nil })
			body.stops = nil
			return c.body.openBulk(body, func(results chunk[O]) (int, error) {
				d.owed.Add(-int64(results.len()))
				return put(results)
			})
		})
		d.commitAll(emit)
		return d.results.err()
	}), nil), c.port.stops)
}

// durable is one run of a LoopOn.
type durable[T, O any] struct {
	queue   Queue[T, O]
	st      *stage
	circuit *circuit
	results *queue[O]
	dry     atomic.Bool  // the latest Take had nothing, so follow-ups are urgent
	owed    atomic.Int64 // items taken less results yielded
}

func (d *durable[T, O]) feed(st *stage, to bulkEmit[T]) {
	emit := chunksOfOne(to)
	in := st.watchedIntake()
	defer in.close()
	for more := true; more && in.isOpen(); {
		d.circuit.hold()
		err := d.takeReady(&in, emit)
		d.dry.Store(true)
		d.results.wake()
		d.circuit.release()
		if err == nil && in.isOpen() {
			more, err = d.queue.Wait(in.ctx)
		}
		in.report(st, err)
	}
}

// takeReady emits items until the queue has none to give.
func (d *durable[T, O]) takeReady(in *intake, emit emitFunc[T]) error {
	for in.isOpen() {
		item, ok, err := d.queue.Take(in.ctx)
		if err != nil || !ok {
			return err
		}
		d.dry.Store(false)
		d.owed.Add(1)
		if err := emit(item, Receipt{}); err != nil {
			return err
		}
	}
	return nil
}

// checkBalance turns a lost result, for which the queue would wait forever,
// into an error.
func (d *durable[T, O]) checkBalance() {
	var owed int64
	d.circuit.ifQuiet(func() { owed = d.owed.Load() })
	if owed != 0 {
		_ = d.st.fail(fmt.Errorf("the body must yield one result for each item, and is off by %+d", -owed))
	}
}

func (d *durable[T, O]) commitAll(emit emitFunc[O]) {
	defer d.results.abandon()
	overdue := newAlarm(d.st.run, d.results.wake)
	defer overdue.stop()
	var group []O
	for open := true; open; {
		var arrived chunk[O]
		arrived, open = d.results.take()
		if len(group) == 0 && arrived.len() > 0 {
			overdue.set(time.Now().Add(commitDelay))
		}
		group = append(group, arrived.items...)
		if len(group) == 0 || open && len(group) < commitSize && !d.dry.Load() && !overdue.hasRung() {
			continue
		}
		overdue.stop()
		if d.commit(group, emit) != nil {
			return
		}
		clear(group)
		group = group[:0]
	}
}

func (d *durable[T, O]) commit(group []O, emit emitFunc[O]) error {
	st := d.st
	if err := st.ctx.Err(); err != nil {
		return err
	}
	st.meter.addQueued(-len(group))
	st.meter.enter()
	err := d.queue.Commit(st.ctx, group)
	st.meter.leave()
	if err != nil {
		return st.fail(err)
	}
	for _, result := range group {
		if err := emit(result, Receipt{}); err != nil {
			return err
		}
	}
	return nil
}
