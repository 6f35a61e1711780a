package rendezvous

import (
	"context"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A Barrier holds each party until all have arrived, and then starts afresh.
// Create one with [NewBarrier]: waiting at the zero value panics.
type Barrier struct {
	parties int

	mu      waitq.Mutex
	waiting waitq.Queue[struct{}] // fewer than parties
	closed  bool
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
	b.lockToArrive()
	defer b.mu.Unlock()
	done, err := b.tryPass()
	if !done {
		w := b.waiting.PushBlocking(ctx, &b.mu, struct{}{}, locktrace.Event("rendezvous.Wait", b, false))
		err = b.waiting.Await(ctx, &b.mu, w)
		b.waiting.Recycle(&b.mu, w)
	}
	return err
}

// Close leaves for good: every wait, now or later, fails with [ErrClosed].
// Rounds that are complete stand. Further calls do nothing.
func (b *Barrier) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.waiting.FailAll(ErrClosed)
}

// Stats returns the barrier's current figures. The last party of a round does
// not wait.
func (b *Barrier) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Stats(b.waiting.Stats())
}

// An Arrival is a [Barrier.Wait] that can be waited for in a select. It must be
// settled, whichever case of the select won.
type Arrival struct {
	barrier *Barrier
	waiter  *waitq.Waiter[struct{}] // nil if answered on arrival
	err     error
}

// Arrive counts the caller as arrived, without waiting. Select on the arrival's Done,
// and then call its Settle.
func (b *Barrier) Arrive() *Arrival { return b.issue(&Arrival{barrier: b}) }

func (b *Barrier) issue(a *Arrival) *Arrival {
	b.lockToArrive()
	defer b.mu.Unlock()
	var done bool
	if done, a.err = b.tryPass(); !done {
		a.waiter = b.waiting.PushTicket(struct{}{}, locktrace.Event("rendezvous.Arrive", b, true))
	}
	return a
}

// Done returns a channel that is closed once all the parties have arrived, or
// one has left for good.
func (a *Arrival) Done() <-chan struct{} { return a.waiter.Ready() }

// Settle returns nil if all the parties have arrived, which they may have even
// though the select chose another case. Otherwise it returns [ErrClosed], or
// withdraws the arrival and returns [ErrWithdrawn]. It never waits, and further
// calls return the same.
func (a *Arrival) Settle() error {
	if a.waiter == nil {
		return a.err
	}
	a.barrier.mu.Lock()
	defer a.barrier.mu.Unlock()
	return a.barrier.waiting.Settle(a.waiter, ErrWithdrawn)
}

func (b *Barrier) lockToArrive() {
	if b.parties == 0 { // it would let everyone through
		panic("rendezvous: Barrier not made by NewBarrier")
	}
	b.mu.Lock()
}

// tryPass reports whether a newcomer need not wait, because the barrier is closed or
// because it is the last party, and then lets the others go. It needs the mutex.
func (b *Barrier) tryPass() (done bool, err error) {
	if b.closed {
		return true, ErrClosed
	}
	if b.waiting.Len()+1 < b.parties {
		return false, nil
	}
	b.waiting.GrantAll()
	return true, nil
}
