package pipeline

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A bulkHolder is a Holder that can take many items in one call. After a call of
// Item, takeMore is offered the items that follow. It takes as many as would neither
// make it emit nor move its deadline, and returns how many that is.
type bulkHolder[A any] interface{ takeMore(c chunk[A]) int }

func hold[A, B any](s Stream[A], n *node, start func() Holder[A, B]) Stream[B] {
	return holdMerged([]Stream[A]{s}, n, func(*InputQueue[A]) Holder[A, B] { return start() })
}

func holdMerged[A, B any](streams []Stream[A], n *node, start func(*InputQueue[A]) Holder[A, B]) Stream[B] {
	n.queued = true
	return newStream(n, func(st *stage, emit emitFunc[B]) error {
		in := newQueue[A](st, len(streams))
		defer in.abandon()
		d := &driver[A, B]{st: st, in: in, alarm: newAlarm(st.run, in.wake), out: newEmitter(st, emit)}
		d.emit = func(b B, r Receipt) error { return d.out.send(firstToken, b, st.receiptSets.flatten(r)) }
		defer d.alarm.stop()
		if st.activity != nil {
			d.flushed = true
			d.flusher.depth = n.depth
			d.flusher.flush = func() {
				d.flushDue.Store(true)
				in.wake()
			}
			st.activity.register(&d.flusher)
		}
		in.fill(st.scope, 0, streams)
		d.view = newInputQueue(st, in, streams)
		if st.ctx.Err() != nil {
			return nil
		}
		d.holder = start(&d.view)
		return d.run()
	})
}

// A driver is the goroutine of a Hold stage. It gives its Holder the items of a
// queue, calls Expire when the deadline has passed, and Flush when the input has
// ended or the loop is otherwise idle.
type driver[A, B any] struct {
	st       *stage
	in       *queue[A]
	view     InputQueue[A]
	holder   Holder[A, B]
	out      *emitter[B]
	emit     emitFunc[B]
	alarm    *alarm
	deadline time.Time // the holder's latest answer

	flusher  flusher
	flushDue atomic.Bool // the activity has passed its last hold to the flusher
	flushed  bool        // in a loop, no item has come since the last Flush
}

// run returns the deferred failure of the input, which is no reason to flush.
func (d *driver[A, B]) run() error {
	for open := true; open; {
		var c chunk[A]
		if c, open = d.in.take(); !open && d.in.err() != nil {
			return d.in.err()
		}
		d.st.meter.enter()
		d.out.openAs(firstToken)
		err := d.advance(c, open)
		d.out.close()
		d.st.meter.leave()
		if err != nil {
			_ = d.st.fail(err)
			break
		}
		if len(d.st.node.inputs) > 1 && c.len() >= d.view.capacity {
			// The scheduler would run this goroutine and one writer in turn for a whole
			// time slice, and so let that stream get far ahead of the others.
			runtime.Gosched()
		}
	}
	return nil
}

// advance gives the holder the items of one take, and then any flush that is due.
// open is false at the end of the input.
func (d *driver[A, B]) advance(c chunk[A], open bool) error {
	ctx, activity := d.st.ctx, d.st.activity
	if c.len() > 0 && activity != nil {
		d.flushed = false
		d.flusher.pending.Store(true)
	}
	d.view.took(c.items)
	if p, ok := d.holder.(Previewer[A]); ok && c.len() > 1 && ctx.Err() == nil {
		p.Preview(c.items)
	}
	bulk, _ := d.holder.(bulkHolder[A])
	for i := 0; ; i++ {
		d.view.given = i
		if d.alarm.hasRung() {
			if err := d.expire(); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if i == c.len() {
			break
		}
		d.view.given++
		d.st.meter.addQueued(-1)
		if err := d.holder.Item(ctx, c.items[i], c.receipt(i), d.emit); err != nil {
			return err
		}
		d.setDeadline(d.holder.Deadline())
		if bulk != nil && i+1 < c.len() {
			n := bulk.takeMore(c.slice(i+1, c.len()))
			d.st.meter.addQueued(-n)
			i += n
		}
	}
	asked := d.flushDue.Swap(false)
	if !d.flushed && (asked || !open) {
		if err := d.holder.Flush(ctx, d.emit); err != nil {
			return err
		}
		d.flushed = true
		d.setDeadline(time.Time{})
	}
	if asked {
		activity.release()
	}
	return nil
}

// setDeadline has the alarm ring by the holder's new deadline.
func (d *driver[A, B]) setDeadline(deadline time.Time) {
	if deadline != d.deadline { // cheaper than Equal, and a false difference is harmless
		if d.deadline = deadline; !deadline.IsZero() {
			d.alarm.set(deadline)
		}
	}
}

// expire answers the alarm, which may have rung early.
func (d *driver[A, B]) expire() error {
	d.alarm.stop()
	due := d.deadline
	d.deadline = time.Time{}
	if now := time.Now(); !due.IsZero() && !now.Before(due) && d.st.ctx.Err() == nil {
		// With a deadline the flusher is pending or flushing, so the loop is not over.
		d.st.activity.hold()
		if err := d.holder.Expire(d.st.ctx, now, d.emit); err != nil {
			return err
		}
		d.st.activity.release()
		due = d.holder.Deadline()
	}
	d.setDeadline(due)
	return nil
}
