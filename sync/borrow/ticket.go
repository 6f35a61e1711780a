package borrow

import "sync/atomic"

// A Ticket is a request for the lock that can be waited for in a select. It
// must be released, whether or not it became ready. Use its Release, not
// [Mutex.Unlock].
type Ticket struct {
	mutex    *Mutex
	role     role
	holder   holder  // if the lock was taken on arrival
	waiter   *waiter // if it was not
	released atomic.Bool
}

// A LoanTicket is a borrower's [Ticket]. Once ready it is a loan, and Release
// returns it.
type LoanTicket struct{ Ticket }

// RequestLock asks for the lock as its owner, and recalls the loan in progress,
// without waiting.
func (m *Mutex) RequestLock() *Ticket {
	t := &Ticket{mutex: m, role: owner}
	t.join("borrow.RequestLock")
	return t
}

// RequestBorrow asks for a loan without waiting for it.
func (m *Mutex) RequestBorrow() *LoanTicket {
	t := &LoanTicket{Ticket{mutex: m, role: borrower}}
	t.join("borrow.RequestBorrow")
	return t
}

func (t *Ticket) join(call string) {
	m := t.mutex
	if t.role == borrower {
		t.holder = m.borrowFast()
	} else if m.swapUseFast(idle, owned) {
		t.holder = theOwner
	}
	if t.holder != nobody {
		return
	}
	trace := m.trace(call, true)
	m.lock()
	defer m.unlock()
	if t.holder = m.arrive(t.role, trace); t.holder == nobody {
		t.waiter = m.queues[t.role].PushTicket(nobody, trace)
	}
}

// Ready returns a channel that is closed once the ticket holds the lock.
func (t *Ticket) Ready() <-chan struct{} { return t.waiter.Ready() }

// Release gives up the lock, or leaves the queue if the ticket is not yet
// ready. Further calls do nothing.
func (t *Ticket) Release() {
	switch {
	case t.released.Swap(true):
	case t.holder == theOwner:
		t.mutex.Unlock()
	case t.waiter == nil:
		Loan{t.mutex, t.holder}.Return()
	default:
		t.mutex.lock()
		defer t.mutex.unlock()
		t.mutex.leave(t.role, t.waiter)
	}
}

// Recalled is [Loan.Recalled]. It panics if the ticket has not become ready.
func (t *LoanTicket) Recalled() <-chan struct{} {
	if t.waiter == nil {
		return Loan{t.mutex, t.holder}.Recalled()
	}
	select {
	case <-t.Ready():
		return Loan{t.mutex, t.waiter.Value}.Recalled()
	default:
		panic("borrow: Recalled of a ticket that is not ready")
	}
}
