package pipeline

import (
	"context"
	"sync/atomic"
	"time"
)

// A Processor is a stage with state and a timer, written as a passive state
// machine. Its methods are called one at a time. An error from any of them
// fails the run.
type Processor[A, B any] interface {
	// Item takes the next item.
	Item(ctx context.Context, a A, emit func(B) error) error

	// Deadline is asked after each call of another method, and says when Expire
	// is next due. The zero time means never.
	Deadline() time.Time

	// Expire is called soon after the deadline has passed, whether the input is
	// busy or silent. Between two calls the stage either delivers an item or
	// takes in those that are waiting, so a deadline may stay in the past.
	Expire(ctx context.Context, now time.Time, emit func(B) error) error

	// Flush emits whatever the processor has kept back, and leaves it with no
	// deadline. It is called when the input has ended. In a loop it is called
	// instead whenever the loop runs dry, and more items may follow.
	Flush(ctx context.Context, emit func(B) error) error
}

// A Previewer is a [Processor] that wants to see waiting items before it is given
// them one by one, so as to fetch what they need together. Preview must neither
// change nor keep the slice.
type Previewer[A any] interface{ Preview(items []A) }

// An absorber is a Processor that can follow a call of Item with the next items in
// bulk: as many as would neither make it emit nor move its deadline. It says how
// many it took.
type absorber[A any] interface{ absorb(items []A) int }

// Process runs a [Processor] as a stage. Each run calls start for a new one.
// The stages before it run on a goroutine of their own, up to 128 items ahead.
func Process[A, B any](s Stream[A], start func() Processor[A, B]) Stream[B] {
	return process(s, calling(declare("Process", s.node), start), start)
}

func process[A, B any](s Stream[A], n *node, start func() Processor[A, B]) Stream[B] {
	n.queued = true
	return newStream(n, func(st *stage, emit func(B) error) {
		in := newLink[A](st, defaultCapacity, 1)
		defer in.abandon()
		d := &driver[A, B]{st: st, in: in, alarm: newAlarm(st.run, in.nudge), emit: lend(st, emit)}
		defer d.alarm.stop()
		if st.circuit != nil {
			d.flushed = true
			d.depot.depth = n.depth
			d.depot.flush = func() {
				d.flushDue.Store(true)
				in.nudge()
			}
			st.circuit.register(&d.depot)
		}
		in.fill(st.scope, s)
		d.machine = start()
		if err := d.run(); err != nil {
			_ = st.fail(err)
		}
	})
}

// A driver calls a Processor.
type driver[A, B any] struct {
	st       *stage
	in       *link[A]
	machine  Processor[A, B]
	emit     func(B) error
	alarm    *alarm
	deadline time.Time // the machine's latest answer

	depot    depot
	flushDue atomic.Bool // the circuit has passed its last hold to the depot
	flushed  bool        // in a loop, no item has come since the last Flush
}

func (d *driver[A, B]) run() error {
	for {
		items, open := d.in.take()
		d.st.meter.enter()
		err := d.advance(items, open)
		d.st.meter.leave()
		if err != nil || !open {
			return err
		}
	}
}

func (d *driver[A, B]) advance(items []A, open bool) error {
	ctx, circuit := d.st.ctx, d.st.circuit
	if len(items) > 0 && circuit != nil {
		d.flushed = false
		d.depot.stocked.Store(true)
	}
	if p, ok := d.machine.(Previewer[A]); ok && len(items) > 1 && ctx.Err() == nil {
		p.Preview(items)
	}
	absorber, _ := d.machine.(absorber[A])
	for i := 0; ; i++ {
		if d.alarm.hasRung() {
			if err := d.expire(); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if i == len(items) {
			break
		}
		d.st.meter.addQueued(-1)
		if err := d.machine.Item(ctx, items[i], d.emit); err != nil {
			return err
		}
		d.follow(d.machine.Deadline())
		if absorber != nil {
			n := absorber.absorb(items[i+1:])
			d.st.meter.addQueued(-n)
			i += n
		}
	}
	asked := d.flushDue.Swap(false)
	if !d.flushed && (asked || !open) {
		if err := d.machine.Flush(ctx, d.emit); err != nil {
			return err
		}
		d.flushed = true
		d.follow(time.Time{})
	}
	if asked {
		circuit.release()
	}
	return nil
}

func (d *driver[A, B]) follow(deadline time.Time) {
	if deadline != d.deadline { // cheaper than Equal, and a false difference is harmless
		if d.deadline = deadline; !deadline.IsZero() {
			d.alarm.set(deadline)
		}
	}
}

func (d *driver[A, B]) expire() error {
	d.alarm.stop()
	due := d.deadline
	d.deadline = time.Time{}
	if now := time.Now(); !due.IsZero() && !now.Before(due) && d.st.ctx.Err() == nil {
		// With a deadline the depot is stocked or being flushed, so the loop is not over.
		d.st.circuit.hold()
		if err := d.machine.Expire(d.st.ctx, now, d.emit); err != nil {
			return err
		}
		d.st.circuit.release()
		due = d.machine.Deadline()
	}
	d.follow(due)
	return nil
}
