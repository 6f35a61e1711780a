// Package slot provides a one-value buffer between producers and consumers.
//
// Put and Take work like a channel of capacity one that can be cancelled, and
// closed from either side. A [Turn] does what a channel cannot: it lends the
// buffer itself to one side at a time, to fill or read in place.
//
// A value is put only into an empty slot and taken only from a full one, and
// each arrives exactly once. Callers on each side are served in order. Whatever
// one did with the buffer happens before the next one's use of it.
package slot

import (
	"context"
	"errors"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// ErrClosed is the error for putting into a closed slot, and for taking from
// one that is closed and empty.
var ErrClosed = errors.New("slot: closed")

// A side is the producers or the consumers.
type side uint8

const (
	producer side = iota
	consumer
)

func (s side) other() side { return 1 - s }

// A Slot holds at most one value. It must not be copied after first use.
type Slot[T any] struct {
	mu     waitq.Mutex
	next   side // whom the buffer is for: producer while empty, consumer while full
	lent   bool // a Turn has the buffer; otherwise nobody waits on the side that is next
	closed bool

	// The queues are by side. A waiting Put or Take points to a cell for its value.
	// A turn has nil, so that it does not pay for a large T.
	queues [2]waitq.Queue[*T]
	spare  *T // a zeroed cell
	buffer T
}

// New returns an empty slot.
func New[T any]() *Slot[T] { return new(Slot[T]) }

// Put waits until the slot is empty and fills it with v. On an error,
// ctx.Err() or [ErrClosed], v was not delivered. A context that has already
// ended fails even if the slot is empty.
func (s *Slot[T]) Put(ctx context.Context, v T) error { return s.transfer(ctx, producer, &v) }

// Take waits until the slot is full and empties it. On an error, ctx.Err() or
// [ErrClosed], it has taken nothing. A context that has already ended fails
// even if the slot is full.
func (s *Slot[T]) Take(ctx context.Context) (v T, err error) {
	err = s.transfer(ctx, consumer, &v)
	return v, err
}

// Close fails every Put, waiting or future. A value already in the slot can
// still be taken, and after that Take fails too. Further calls do nothing.
func (s *Slot[T]) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.serve()
}

// Stats describes a slot at one instant.
type Stats struct {
	Full bool // whether it has a value

	Waiting int           // producers and consumers in the queue
	Waits   int64         // puts, takes and turns that have ever had to wait, including those waiting now
	Waited  time.Duration // the total time of those waits, so far
}

// Stats returns the slot's current figures.
func (s *Slot[T]) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[producer].Stats().Plus(s.queues[consumer].Stats())
	return Stats{Full: s.next == consumer, Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited}
}

// trace describes a transfer or a turn to sync/inspect.
func (s *Slot[T]) trace(who side, turn bool) *locktrace.Entry {
	if !locktrace.On() {
		return nil
	}
	calls := [...]string{producer: "slot.Put", consumer: "slot.Take"}
	if turn {
		calls = [...]string{producer: "slot.RequestPut", consumer: "slot.RequestTake"}
	}
	return locktrace.Begin(locktrace.Claim{
		Call: calls[who], Primitive: s, Pool: locktrace.Pool{ID: s}, Units: locktrace.Whole, Ticket: turn, NoHold: !turn,
	})
}

// transfer moves *v into the slot for a producer, or out of it for a consumer.
func (s *Slot[T]) transfer(ctx context.Context, who side, v *T) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	switch {
	case s.refuses(who):
		err = ErrClosed
	case s.next == who && !s.lent:
		s.move(v)
		s.serve()
	default:
		err = s.wait(ctx, who, v)
	}
	s.mu.Unlock()
	return err
}

// The methods below need the mutex.

// wait queues a transfer, for serve to carry out.
func (s *Slot[T]) wait(ctx context.Context, who side, v *T) error {
	q, cell := &s.queues[who], s.spare
	if cell == nil {
		cell = new(T)
	}
	s.spare = nil
	w := q.PushBlocking(ctx, &s.mu, cell, s.trace(who, false))
	if who == producer {
		*cell = *v
	}
	err := q.Await(ctx, &s.mu, w)
	q.Recycle(&s.mu, w)
	if who == consumer {
		*v = *cell
	}
	setZero(cell)
	s.spare = cell
	return err
}

// refuses reports whether Close has left nothing for a side to wait for.
func (s *Slot[T]) refuses(who side) bool {
	return s.closed && (who == producer || s.next == producer)
}

// move fills the buffer from v or empties it into v, whichever is next.
func (s *Slot[T]) move(v *T) {
	if s.next == producer {
		s.buffer = *v
	} else {
		*v = s.buffer
		setZero(&s.buffer)
	}
	s.next = s.next.other()
}

// serve answers every waiter that can be answered. It does a blocked caller's Put
// or Take for it, so that the slot does not stand idle until that goroutine runs.
func (s *Slot[T]) serve() {
	for !s.lent && !s.refuses(s.next) {
		q := &s.queues[s.next]
		w := q.Front()
		if w == nil {
			break
		}
		if w.IsBlocking() {
			s.move(w.Value)
		} else {
			s.lent = true
		}
		q.Grant(w)
	}
	for _, who := range [...]side{producer, consumer} {
		if s.refuses(who) {
			s.queues[who].FailAll(ErrClosed)
		}
	}
}

// setZero drops what *v refers to, for the garbage collector.
func setZero[T any](v *T) {
	var zero T
	*v = zero
}
