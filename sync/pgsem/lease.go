package pgsem

import (
	"context"
	"errors"

	"github.com/braid/braid/internal/lease"
)

// A Lease is a hold on some units. It renews itself until it is released or lost.
type Lease struct {
	request
	kept    *lease.Lease[request]
	granted chan struct{} // closed when the wait is over
	unwatch func() bool   // stops watching for the loss of kept
}

// Token returns the fencing token, which rises with each request to the
// semaphore from any client. A process can be paused between checking its
// context and writing, so a resource that must be safe from a former holder of
// all the units refuses tokens below the highest that it has seen.
func (l *Lease) Token() int64 { return l.token }

// Context returns a context that ends when the lease does, before its units can
// be issued again. Its [context.Cause] is [ErrLeaseLost], [ErrClosed], or
// [context.Canceled] after Release.
func (l *Lease) Context() context.Context { return l.kept.Context() }

// Release ends the lease and returns its units. It is harmless twice. The error
// is [ErrLeaseLost] if the lease was lost before. After any other error the
// units pass on when the lease lapses.
func (l *Lease) Release() error {
	l.unwatch()
	if !l.kept.End(context.Canceled) {
		if cause := l.kept.Err(); errors.Is(cause, ErrLeaseLost) {
			l.sem.requests.remove(l)
			return cause
		}
		return nil
	}
	if !l.sem.beginCall() {
		return nil // Close returns the units
	}
	defer l.sem.calls.Done()
	l.sem.requests.remove(l)
	return l.sem.release(l.token)
}
