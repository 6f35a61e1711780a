package rwlock

import (
	"sync/atomic"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/rwcore"
)

// A Ticket is a request for a lock that can be waited for in a select. It must
// be released, whether or not it became ready. Use its Release, not the lock's
// Unlock or RUnlock.
type Ticket struct {
	request  rwcore.Request
	ready    <-chan struct{}
	released atomic.Bool
}

var requestCalls = [...]string{rwcore.Read: "rwlock.RequestRLock", rwcore.Write: "rwlock.RequestLock"}

func (l *lock[P]) issue(t *Ticket, m rwcore.Mode) *Ticket {
	p := l.favour.policy()
	t.request.Mode = m
	if locktrace.On() {
		t.request.Trace = l.trace(requestCalls[m], p, m, true)
	}
	t.request.Issue(&l.core, p, nil)
	t.ready = t.request.Ready()
	return t
}

// Ready returns a channel that is closed once the ticket holds the lock.
func (t *Ticket) Ready() <-chan struct{} { return t.ready }

// Release unlocks, or leaves the queue if the ticket is not yet ready. Further
// calls do nothing.
func (t *Ticket) Release() {
	if !t.released.Swap(true) {
		t.request.Release()
	}
}
