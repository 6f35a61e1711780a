package semaphore

import (
	"sync/atomic"

	"github.com/braid/braid/internal/locktrace"
)

// A Ticket is a request that can be waited for in a select. It must be
// released, whether or not it became ready.
type Ticket struct {
	sem      *Semaphore
	units    int64
	waiter   *waiter // nil if the units were free on arrival
	ready    <-chan struct{}
	trace    *locktrace.Entry
	released atomic.Bool
}

// Request joins the queue for n units without waiting. Its one error is
// [ErrTooLarge]. It panics if n is negative.
func (s *Semaphore) Request(n int64) (*Ticket, error) {
	// Small enough to inline, which keeps the ticket on the caller's stack.
	return s.issue(&Ticket{sem: s, units: n})
}

func (s *Semaphore) issue(t *Ticket) (*Ticket, error) {
	if !s.acquireFast(t.units) {
		checkCount(t.units)
		t.trace = s.trace("semaphore.Request", t.units, true)
		s.lock()
		defer s.unlock()
		mustQueue, err := s.arrive(t.units, t.trace)
		if err != nil {
			return nil, err
		}
		if mustQueue {
			t.waiter = s.waiters.queue.PushTicket(request{}, t.trace)
			s.enqueue(t.waiter, t.units)
		}
	}
	t.ready = t.waiter.Ready()
	return t, nil
}

// Ready returns a channel that is closed once the ticket holds its units.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Release returns the ticket's units, or leaves the queue if it has none yet.
// Further calls do nothing, nor does a call on the nil ticket of a failed Request.
func (t *Ticket) Release() {
	switch {
	case t == nil || t.released.Swap(true):
	case t.waiter == nil:
		if !t.sem.releaseFast(t.units) {
			t.sem.lock()
			defer t.sem.unlock()
			t.sem.releaseEntry(t.units, t.trace)
		}
	default:
		t.sem.lock()
		defer t.sem.unlock()
		t.sem.leave(t.waiter)
		t.sem.waiters.queue.Recycle(&t.sem.mu, t.waiter)
	}
}
