package keyed

import "sync/atomic"

// A Ticket is a request to a [Lock] or a [Semaphore] that can be waited for in a
// select. It must be released, whether or not it became ready. Use its Release,
// not that of the semaphore, nor the lock's Unlock.
type Ticket struct {
	request  interface{ release() }
	ready    <-chan struct{}
	released atomic.Bool
}

// Ready returns a channel that is closed once the ticket holds all that it asked for.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Release gives up what the ticket holds, and leaves the queue if it is not yet
// ready. Further calls do nothing, nor does a call on the nil ticket of a failed
// [Semaphore.Request].
func (t *Ticket) Release() {
	if t != nil && !t.released.Swap(true) {
		t.request.release()
	}
}
