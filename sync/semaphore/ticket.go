package semaphore

import (
	"sync/atomic"

	"github.com/braid/braid/internal/waitq"
)

// A Ticket is a request that can be waited for in a select. It must be
// released, whether or not it became ready.
type Ticket struct {
	sem      *Semaphore
	units    int64
	waiter   *waiter // nil if the units were free on arrival
	released atomic.Bool
}

// Request joins the queue for n units without waiting. Its one error is
// [ErrTooLarge]. It panics if n is negative.
func (s *Semaphore) Request(n int64) (*Ticket, error) {
	w, err := s.join(n, false)
	if err != nil {
		return nil, err
	}
	return &Ticket{sem: s, units: n, waiter: w}, nil
}

// Ready returns a channel that is closed once the ticket holds its units.
func (t *Ticket) Ready() <-chan struct{} {
	if t.waiter == nil {
		return waitq.Closed
	}
	return t.waiter.Ready()
}

// Release returns the ticket's units, or leaves the queue if it has none yet.
// Further calls do nothing.
func (t *Ticket) Release() {
	switch {
	case t.released.Swap(true):
	case t.waiter == nil:
		t.sem.Release(t.units)
	default:
		t.sem.leave(t.waiter)
	}
}
