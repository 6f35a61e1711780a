package rwcore

import "github.com/braid/braid/internal/locktrace"

// A Request asks for the lock without waiting. Set Mode, and Trace if there is
// one, call Issue, and later call Release once.
type Request struct {
	Mode  Mode
	Trace *locktrace.Entry

	policy Policy
	core   *Core
	waiter *waiter // nil if the lock was taken on arrival
}

// Issue takes c, or else joins its queue, and reports whether it took it.
//
// If a writer had to queue, and onGrant is not nil, whoever grants it the lock calls
// that while holding c's mutex.
func (r *Request) Issue(c *Core, p Policy, onGrant func()) (held bool) {
	r.core, r.policy = c, p
	if r.Trace == nil && c.try(p, r.Mode) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.takeOrSetWaitBit(p, r.Mode) {
		r.waiter = c.queues[r.Mode].PushTicket(waiterState{onGrant: onGrant}, r.Trace)
		return false
	}
	r.Trace.Hold()
	return true
}

// Ready returns a channel that is closed once the request holds the lock.
func (r *Request) Ready() <-chan struct{} { return r.waiter.Ready() }

// Release unlocks, or leaves the queue.
func (r *Request) Release() {
	if r.waiter == nil || !r.withdraw() {
		r.core.releaseEntry(r.policy, r.Mode, r.Trace)
	}
}

// withdraw leaves the queue, and reports whether it did so before being granted.
func (r *Request) withdraw() bool {
	c := r.core
	c.mu.Lock()
	defer c.mu.Unlock()
	waiting := !r.waiter.Granted()
	if waiting {
		c.leave(r.policy, r.Mode, r.waiter)
	}
	c.queues[r.Mode].Recycle(&c.mu, r.waiter)
	return waiting
}
