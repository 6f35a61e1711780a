package rwlock

import "sync/atomic"

// A Ticket is a request for a lock that can be waited for in a select. It must
// be released, whether or not it became ready. Use its Release, not the lock's
// Unlock or RUnlock.
type Ticket struct {
	core     *core
	waiter   *waiter // nil if the lock was taken on arrival
	policy   policy
	mode     mode
	ready    <-chan struct{}
	released atomic.Bool
}

func (l *lock[P]) issue(t *Ticket) *Ticket {
	t.core, t.policy = &l.core, l.favour.policy()
	if c := &l.core; !c.try(t.policy, t.mode) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.mustQueue(t.policy, t.mode) {
			t.waiter = c.queues[t.mode].PushTicket(request{})
		}
	}
	t.ready = t.waiter.Ready()
	return t
}

// Ready returns a channel that is closed once the ticket holds the lock.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Release unlocks, or leaves the queue if the ticket is not yet ready. Further
// calls do nothing.
func (t *Ticket) Release() {
	if !t.released.Swap(true) && (t.waiter == nil || !t.core.withdraw(t.policy, t.mode, t.waiter)) {
		t.core.release(t.policy, t.mode)
	}
}
