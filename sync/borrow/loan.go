package borrow

import (
	"context"
	"errors"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// ErrRecalled is the [context.Cause] of a [Mutex.WithLoan] context that ended
// because the owner wants the lock.
var ErrRecalled = errors.New("borrow: loan recalled")

const notOnLoan = "borrow: Return of a loan that is not held"

// A Loan is one borrower's hold on a [Mutex].
type Loan struct {
	mutex  *Mutex
	number holder
}

// Recalled returns a channel that is closed as soon as the owner wants the
// lock. The borrower still holds it, and the owner waits, until Return. Called
// on a loan that is not held, it returns a closed channel.
func (l Loan) Recalled() <-chan struct{} {
	m := l.mutex
	if m == nil {
		return waitq.Closed()
	}
	m.lock()
	defer m.unlock()
	if m.holder != l.number || m.recall.fired {
		return waitq.Closed()
	}
	if m.recall.signal == nil {
		m.recall.signal = make(chan struct{})
	}
	return m.recall.signal
}

// Return ends the loan. It panics if the loan was already returned.
func (l Loan) Return() {
	if l.mutex == nil {
		panic(notOnLoan)
	}
	if n := int64(l.number); locktrace.On() || !l.mutex.state.CompareAndSwap(n+lent, n+idle) {
		l.mutex.release(l.number)
	}
}

// WithLoan borrows the lock, calls f, and returns the loan, even if f panics.
// The context of f ends with ctx, or with the cause [ErrRecalled] when the
// owner wants the lock. The error is that of [Mutex.Borrow] or of f.
func (m *Mutex) WithLoan(ctx context.Context, f func(context.Context) error) error {
	loan, err := m.Borrow(ctx)
	if err != nil {
		return err
	}
	defer loan.Return()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	m.lock()
	if m.recall.fired {
		cancel(ErrRecalled)
	}
	m.recall.cancel = cancel
	m.unlock()
	return f(ctx)
}

// A recall tells a borrower to finish, in whichever ways it has asked to hear.
type recall struct {
	fired  bool
	signal chan struct{}
	cancel context.CancelCauseFunc
}

func (r *recall) fire() {
	if r.signal != nil {
		close(r.signal)
	}
	if r.cancel != nil {
		r.cancel(ErrRecalled)
	}
	*r = recall{fired: true}
}
