// Package lease is the holder's side of leases that a store expires by its own
// clock. A [Keeper] renews them, and ends each before the store could give it to
// someone else.
//
// The store counts the TTL from when it runs a statement. The holder counts nine
// tenths of it from when it sent that statement, which is no later. So the two
// clocks need not agree on the time, and the last tenth covers a difference in
// their rates, a late timer, and the holder's work coming to a stop.
package lease

import (
	"context"
	"errors"
	"time"
)

// ErrLost is the default of [Config.Lost].
var ErrLost = errors.New("lease lost")

// A Lease is a hold on one key. Once it has ended, no renewal revives it.
type Lease[K comparable] struct {
	keeper *Keeper[K]
	key    K
	ctx    context.Context
	cancel context.CancelCauseFunc

	// Guarded by the keeper's mutex.
	deadline time.Time
	timer    Timer
}

// Key returns the key that was given to [Keeper.Hold].
func (l *Lease[K]) Key() K { return l.key }

// Context returns a context that ends when the lease does, with the reason as
// its cause. It looks at the clock first, because the timers of a process that
// was paused are late.
func (l *Lease[K]) Context() context.Context {
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	l.checkDeadline(l.keeper.Now())
	return l.ctx
}

// Err returns nil while the lease is live, and then the reason why it ended.
func (l *Lease[K]) Err() error { return context.Cause(l.Context()) }

// End ends the lease with a cause, and reports whether it was live until now.
// Telling the store is up to the caller.
func (l *Lease[K]) End(cause error) bool {
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	return l.checkDeadline(l.keeper.Now()) && l.end(cause)
}

// checkDeadline ends l if it is overdue, and reports whether it is still live.
func (l *Lease[K]) checkDeadline(now time.Time) bool {
	if !now.Before(l.deadline) {
		l.end(l.keeper.config.Lost)
	}
	return l.keeper.live[l.key] == l
}

func (l *Lease[K]) end(cause error) bool {
	if l.keeper.live[l.key] != l {
		return false
	}
	delete(l.keeper.live, l.key)
	l.timer.Stop()
	l.cancel(cause)
	return true
}
