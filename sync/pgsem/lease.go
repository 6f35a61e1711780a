package pgsem

import (
	"context"
	"errors"
	"time"
)

// A Lease is a hold on some units. It renews itself until it is released or lost.
type Lease struct {
	sem     *Semaphore
	token   int64
	granted chan struct{} // closed when the wait is over
	ctx     context.Context
	cancel  context.CancelCauseFunc

	// Guarded by the ledger's mutex.
	deadline time.Time // before the database's expiry, whatever its clock reads
	timer    *time.Timer
}

// Token returns the fencing token, which rises with each request to the
// semaphore from any client. A process can be paused between checking its
// context and writing, so a resource that must be safe from a former holder of
// all the units refuses tokens below the highest that it has seen.
func (l *Lease) Token() int64 { return l.token }

// Context returns a context that ends when the lease does, before its units can
// be issued again. Its [context.Cause] is [ErrLeaseLost], [ErrClosed], or
// [context.Canceled] after Release.
func (l *Lease) Context() context.Context {
	l.sem.ledger.expire(l) // in a process that was paused, the timer may be late
	return l.ctx
}

// Release ends the lease and returns its units. It is harmless twice. The error
// is [ErrLeaseLost] if the lease was lost before. After any other error the
// units pass on when the lease lapses.
func (l *Lease) Release() error {
	l.sem.ledger.expire(l)
	if l.sem.ledger.end(l, context.Canceled) {
		return l.sem.release(l.token)
	}
	if cause := context.Cause(l.ctx); errors.Is(cause, ErrLeaseLost) {
		return cause
	}
	return nil
}
