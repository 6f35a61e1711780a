// Package borrow provides a lock that has an owner, and that others may borrow
// while the owner is not using it.
//
// It suits a resource with urgent work and background work: requests and
// compaction, say. The owner goes before every waiting borrower. It waits only
// for the loan in progress, which is told at once to finish. Borrowers are
// served in order, but starve if the owner always wants the lock.
//
// Each Unlock or Return happens before the next use of the lock begins.
package borrow

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A role is what a caller wants the lock as.
type role uint8

const (
	owner role = iota
	borrower
)

// While nobody waits, Mutex.state is the last loan's number plus one of these.
// Loans are numbered so that returning one twice cannot end another.
const (
	idle  = 0
	owned = 1
	lent  = 2

	useMask  = 3
	loanStep = 4

	guarded = -1 // the whole state, while Mutex.holder and lastLoan have the facts
)

// A holder says who has the lock: nobody, the owner, or the loan of that number.
type holder int64

const (
	nobody   holder = 0
	theOwner holder = -1
)

// A waiter's value is set when it is granted.
type waiter = waitq.Waiter[holder]

// A Mutex has one user at a time: its owner or a borrower. Several goroutines
// may act as the owner, and take turns in order of arrival.
//
// The zero value is unlocked. A Mutex must not be copied after first use.
type Mutex struct {
	state atomic.Int64

	mu       waitq.Mutex
	holder   holder // nobody only while both queues are empty
	lastLoan holder
	queues   [2]waitq.Queue[holder] // by role
	recall   recall                 // of the loan in progress
}

// Lock takes the lock as its owner. It recalls the loan in progress, and waits
// until that is returned or ctx ends. On an error, which is ctx.Err(), it holds
// nothing, though a recalled loan stays recalled. A context that has already
// ended fails even if the lock is free.
func (m *Mutex) Lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if m.flip(idle, owned) {
		return nil
	}
	_, err := m.wait(ctx, "borrow.Lock", owner)
	return err
}

// TryLock takes the lock as its owner if nobody holds it, and reports whether it
// did. It recalls no loan.
func (m *Mutex) TryLock() bool {
	if m.flip(idle, owned) {
		return true
	}
	trace := m.trace("borrow.TryLock", false)
	m.lock()
	defer m.unlock()
	return m.holder == nobody && m.arrive(owner, trace) == theOwner
}

// Unlock ends the owner's use. It panics if the owner does not hold the lock.
func (m *Mutex) Unlock() {
	if !m.flip(owned, idle) {
		m.release(theOwner)
	}
}

// Borrow waits until the owner neither holds nor wants the lock and earlier
// borrowers are done, or until ctx ends. On an error, which is ctx.Err(), it
// holds nothing. A context that has already ended fails even if the lock is
// free.
func (m *Mutex) Borrow(ctx context.Context) (Loan, error) {
	if err := ctx.Err(); err != nil {
		return Loan{}, err
	}
	if number := m.lendIdle(); number != nobody {
		return Loan{m, number}, nil
	}
	number, err := m.wait(ctx, "borrow.Borrow", borrower)
	if err != nil {
		return Loan{}, err
	}
	return Loan{m, number}, nil
}

// Stats describes a mutex at one instant.
type Stats struct {
	Owned bool // whether the owner holds the lock
	Lent  bool // whether a borrower does

	Waiting int           // owners and borrowers in the queue
	Waits   int64         // requests that have had to wait, those included
	Waited  time.Duration // the time that all of them have waited so far
}

// Stats returns the mutex's current figures.
func (m *Mutex) Stats() Stats {
	m.lock()
	defer m.unlock()
	q := m.queues[owner].Stats().Plus(m.queues[borrower].Stats())
	return Stats{Owned: m.holder == theOwner, Lent: m.holder > nobody, Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited}
}

// trace describes a request to sync/inspect.
func (m *Mutex) trace(call string, ticket bool) *locktrace.Entry {
	if !locktrace.On() {
		return nil
	}
	return locktrace.Begin(locktrace.Claim{Call: call, Primitive: m, Pool: locktrace.Pool{ID: m}, Units: locktrace.Whole, Ticket: ticket})
}

// flip is the owner's uncontended path. False means "ask under the mutex".
func (m *Mutex) flip(from, to int64) bool {
	s := m.state.Load()
	return s&useMask == from && !locktrace.On() && m.state.CompareAndSwap(s, s-from+to)
}

// lendIdle is a borrower's uncontended path, and returns the loan's number.
func (m *Mutex) lendIdle() holder {
	if s := m.state.Load(); s&useMask == idle && !locktrace.On() && m.state.CompareAndSwap(s, s+loanStep+lent) {
		return holder(s + loanStep)
	}
	return nobody
}

// lock takes the mutex and moves the state under it.
func (m *Mutex) lock() {
	m.mu.Lock()
	if m.state.Load() != guarded {
		s := m.state.Swap(guarded)
		m.lastLoan = holder(s &^ useMask)
		m.holder = [...]holder{idle: nobody, owned: theOwner, lent: m.lastLoan}[s&useMask]
	}
}

// unlock leaves a loan guarded, since it may have a recall to clear.
func (m *Mutex) unlock() {
	switch {
	case m.holder == nobody:
		m.state.Store(int64(m.lastLoan) + idle)
	case m.holder == theOwner && m.queues[owner].Len()+m.queues[borrower].Len() == 0:
		m.state.Store(int64(m.lastLoan) + owned)
	}
	m.mu.Unlock()
}

func (m *Mutex) wait(ctx context.Context, call string, r role) (holder, error) {
	trace := m.trace(call, false)
	m.lock()
	if h := m.arrive(r, trace); h != nobody {
		m.unlock()
		return h, nil
	}
	w := m.queues[r].PushBlocking(ctx, &m.mu, nobody, trace)
	m.unlock()

	err := w.Park(ctx)

	m.lock()
	defer m.unlock()
	if err != nil {
		m.leave(r, w)
	}
	h := w.Value
	m.queues[r].Recycle(&m.mu, w)
	return h, err
}

func (m *Mutex) release(h holder) {
	m.lock()
	defer m.unlock()
	m.passOn(h)
}

// The methods below need the mutex.

// arrive gives a newcomer the lock, or returns nobody if it must queue.
func (m *Mutex) arrive(r role, trace *locktrace.Entry) holder {
	if m.holder == nobody {
		trace.Hold()
		return m.giveTo(r)
	}
	if r == owner && m.holder != theOwner {
		m.recall.fire()
	}
	return nobody
}

// leave gives up w's place in the queue, or the lock if it was granted.
func (m *Mutex) leave(r role, w *waiter) {
	if w.Granted() {
		m.passOn(w.Value)
	} else {
		m.queues[r].Remove(w)
	}
}

// passOn takes the lock from h and gives it to whoever is next.
func (m *Mutex) passOn(h holder) {
	switch h {
	case m.holder:
	case theOwner:
		panic("borrow: Unlock of a mutex that its owner does not hold")
	default:
		panic(notOnLoan)
	}
	m.holder, m.recall = nobody, recall{}
	locktrace.ReleaseAll(m)
	for _, r := range [...]role{owner, borrower} {
		if w := m.queues[r].Front(); w != nil {
			w.Value = m.giveTo(r)
			m.queues[r].Grant(w)
			return
		}
	}
}

func (m *Mutex) giveTo(r role) holder {
	m.holder = theOwner
	if r == borrower {
		m.lastLoan += loanStep
		m.holder = m.lastLoan
	}
	return m.holder
}
