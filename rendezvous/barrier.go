package rendezvous

import (
	"context"

	"github.com/braid/braid/internal/waitq"
)

// A Barrier holds each party until all have arrived, and then starts afresh.
// Create one with [NewBarrier]: waiting at the zero value panics.
type Barrier struct {
	parties int

	mu      waitq.Mutex
	waiting waitq.Queue[error] // fewer than parties; the value is the outcome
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
	if answered, err := b.answer(); answered {
		b.mu.Unlock()
		return err
	}
	w := b.waiting.PushSleeper(ctx, &b.mu, nil)
	b.mu.Unlock()

	err := w.Sleep(ctx)

	b.mu.Lock()
	err = b.settle(w, err)
	b.waiting.Retire(&b.mu, w)
	b.mu.Unlock()
	return err
}

// Close leaves for good: every wait, now or later, fails with [ErrClosed].
// Rounds that are complete stand. Further calls do nothing.
func (b *Barrier) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.releaseAll(ErrClosed)
}

// An Arrival is a [Barrier.Wait] that can be waited for in a select. It must be
// settled, whichever case of the select won.
type Arrival struct {
	barrier *Barrier
	waiter  *waitq.Waiter[error] // nil if answered on arrival
	err     error
}

// Arrive counts the caller as arrived, without waiting.
func (b *Barrier) Arrive() *Arrival { return b.issue(&Arrival{barrier: b}) }

func (b *Barrier) issue(a *Arrival) *Arrival {
	b.lockToArrive()
	defer b.mu.Unlock()
	var answered bool
	if answered, a.err = b.answer(); !answered {
		a.waiter = b.waiting.PushTicket(nil)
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
	return a.barrier.settle(a.waiter, ErrWithdrawn)
}

func (b *Barrier) lockToArrive() {
	if b.parties == 0 { // it would let everyone through
		panic("rendezvous: Barrier not made by NewBarrier")
	}
	b.mu.Lock()
}

// The methods below need the mutex.

// answer deals with a newcomer that need not wait, and reports whether it did.
func (b *Barrier) answer() (answered bool, err error) {
	if b.closed {
		return true, ErrClosed
	}
	if b.waiting.Len()+1 < b.parties {
		return false, nil
	}
	b.releaseAll(nil)
	return true, nil
}

func (b *Barrier) releaseAll(outcome error) {
	for w := b.waiting.Front(); w != nil; w = b.waiting.Front() {
		w.Value = outcome
		b.waiting.Grant(w)
	}
}

// settle returns w's outcome. If it has none yet, it withdraws with the reason.
func (b *Barrier) settle(w *waitq.Waiter[error], reason error) error {
	if !w.Granted() && w.Value == nil {
		w.Value = reason
		b.waiting.Remove(w)
	}
	return w.Value
}
