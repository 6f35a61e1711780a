package rendezvous

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/braid/braid/internal/waitq"
)

// A Barrier holds each party until all have arrived, and then starts afresh.
// Create one with [NewBarrier].
type Barrier struct {
	parties int

	// The parties of a round all leave together, so they need no queue: they
	// sleep on one channel.
	mu      sync.Mutex
	round   uint64        // how many are complete
	arrived int           // in this one; fewer than parties
	done    chan struct{} // nil while arrived is 0, so that it outlives no synctest bubble
	closed  atomic.Bool   // set under mu
}

// NewBarrier returns a barrier for a number of parties. It panics if that is
// less than 1.
func NewBarrier(parties int) *Barrier {
	if parties < 1 {
		panic("rendezvous: barrier for fewer than 1 party")
	}
	return &Barrier{parties: parties}
}

// Wait arrives, and waits for the other parties. On an error, ctx.Err() or
// [ErrClosed], the arrival is withdrawn, so that a retry counts once. A context
// that has already ended fails even if all the others are waiting.
func (b *Barrier) Wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	a := b.Arrive()
	if a.settled {
		return a.err
	}
	select {
	case <-a.done:
		if !b.closed.Load() {
			return nil
		}
	case <-ctx.Done():
	}
	return a.settle(ctx.Err())
}

// Close leaves for good: every wait, now or later, fails with [ErrClosed].
// Rounds that are complete stand. Further calls do nothing.
func (b *Barrier) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed.Store(true)
	if b.done != nil {
		close(b.done)
		b.done = nil
	}
}

// An Arrival is a [Barrier.Wait] that can be waited for in a select. It must be
// settled, whichever case of the select won.
type Arrival struct {
	barrier *Barrier
	round   uint64
	done    <-chan struct{}

	// Guarded by the barrier's mutex.
	settled bool
	err     error
}

// Arrive counts the caller as arrived, without waiting.
func (b *Barrier) Arrive() *Arrival { return b.issue(&Arrival{barrier: b}) }

func (b *Barrier) issue(a *Arrival) *Arrival {
	var complete chan struct{}
	b.mu.Lock()
	switch {
	case b.closed.Load():
		a.done, a.settled, a.err = waitq.Closed, true, ErrClosed
	case b.arrived+1 == b.parties:
		a.done, a.settled = waitq.Closed, true
		complete, b.done, b.arrived = b.done, nil, 0
		b.round++
	default:
		if b.arrived++; b.arrived == 1 {
			b.done = make(chan struct{})
		}
		a.done, a.round = b.done, b.round
	}
	b.mu.Unlock()
	if complete != nil {
		close(complete) // outside the mutex, which the woken parties soon want
	}
	return a
}

// Done returns a channel that is closed once all the parties have arrived, or
// one has left for good. It means nothing after Settle has withdrawn.
func (a *Arrival) Done() <-chan struct{} { return a.done }

// Settle returns nil if all the parties have arrived, which they may have even
// though the select chose another case. Otherwise it returns [ErrClosed], or
// withdraws the arrival and returns [ErrWithdrawn]. It never waits, and further
// calls return the same.
func (a *Arrival) Settle() error { return a.settle(ErrWithdrawn) }

// settle returns the outcome. If there is none yet, it withdraws with the reason.
func (a *Arrival) settle(reason error) error {
	b := a.barrier
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case a.settled || a.round < b.round:
	case b.closed.Load():
		a.err = ErrClosed
	default:
		a.err = reason
		if b.arrived--; b.arrived == 0 {
			b.done = nil
		}
	}
	a.settled = true
	return a.err
}
