package borrow

import "github.com/braid/braid/internal/locktrace"

// While nobody waits, the lock is the one word Mutex.state, which the fast paths
// change without the mutex. Its low two bits are the use: idle, owned or lent. The
// rest is the last loan's number, so that returning a loan twice cannot end another.
const (
	idle  = 0
	owned = 1
	lent  = 2

	useMask  = 3
	loanStep = 4 // between the numbers of loans

	guarded = -1 // the fast paths are off, and Mutex.holder and lastLoan are in force
)

// A holder says who has the lock: nobody, the owner, or the loan of that number.
type holder int64

const (
	nobody   holder = 0
	theOwner holder = -1
)

// swapUseFast is the owner's uncontended path. If it fails, the caller must take the mutex.
func (m *Mutex) swapUseFast(from, to int64) bool {
	s := m.state.Load()
	return s&useMask == from && !locktrace.On() && m.state.CompareAndSwap(s, s-from+to)
}

// borrowFast is a borrower's uncontended path, and returns the loan's number, or nobody.
func (m *Mutex) borrowFast() holder {
	if s := m.state.Load(); s&useMask == idle && !locktrace.On() && m.state.CompareAndSwap(s, s+loanStep+lent) {
		return holder(s + loanStep)
	}
	return nobody
}

// lock takes the mutex, and turns the fast paths off by unpacking the state.
func (m *Mutex) lock() {
	m.mu.Lock()
	if m.state.Load() != guarded {
		s := m.state.Swap(guarded)
		m.lastLoan = holder(s &^ useMask)
		m.holder = [...]holder{idle: nobody, owned: theOwner, lent: m.lastLoan}[s&useMask]
	}
}

// unlock turns the fast paths on again if nobody waits. They stay off during a loan,
// whose Return may have a recall to clear.
func (m *Mutex) unlock() {
	switch {
	case m.holder == nobody:
		m.state.Store(int64(m.lastLoan) + idle)
	case m.holder == theOwner && m.queues[owner].Len()+m.queues[borrower].Len() == 0:
		m.state.Store(int64(m.lastLoan) + owned)
	}
	m.mu.Unlock()
}
