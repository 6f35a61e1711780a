package cond

import (
	"sync/atomic"

	"github.com/braid/braid/internal/locktrace"
)

// A Ticket is a wait that can be a case of a select. It must be committed or
// released; deferring Release covers both.
type Ticket struct {
	cond   *Cond
	waiter *waiter
	ready  <-chan struct{}
	ended  atomic.Bool
}

// RequestWait joins the waiters without waiting. Call it while holding the lock,
// or before checking the condition, so that no wake-up is missed. Then unlock, and
// select on the ticket.
func (c *Cond) RequestWait() *Ticket {
	// Small enough to inline, which keeps the ticket on the caller's stack.
	return c.issue(&Ticket{cond: c})
}

func (c *Cond) issue(t *Ticket) *Ticket {
	trace := locktrace.Event("cond.RequestWait", c, true)
	c.lockToJoin()
	defer c.mu.Unlock()
	t.waiter = c.queue.PushTicket(request{}, trace)
	t.ready = t.waiter.Ready()
	return t
}

// Ready returns a channel that is closed once the ticket has been woken.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Commit ends the ticket and keeps its wake-up, so the caller must go on to check
// the condition. It panics if the ticket is not ready or has ended.
func (t *Ticket) Commit() {
	select {
	case <-t.ready:
		if !t.ended.Swap(true) {
			t.cond.leave(t.waiter, false)
			return
		}
	default:
	}
	panic("cond: Commit of a ticket that is not ready or has ended")
}

// Release leaves the queue. If a Signal has woken the ticket, as one may have even
// though the select chose another case, that goes to the next waiter. After
// Commit or Release it does nothing.
func (t *Ticket) Release() {
	if !t.ended.Swap(true) {
		t.cond.leave(t.waiter, true)
	}
}
