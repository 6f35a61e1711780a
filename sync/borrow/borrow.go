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
	if m.swapUseFast(idle, owned) {
		return nil
	}
	_, err := m.wait(ctx, "borrow.Lock", owner)
	return err
}

// TryLock takes the lock as its owner if nobody holds it, and reports whether it
// did. It recalls no loan.
func (m *Mutex) TryLock() bool {
	if m.swapUseFast(idle, owned) {
		return true
	}
	trace := m.trace("borrow.TryLock", false)
	m.lock()
	defer m.unlock()
	return m.holder == nobody && m.arrive(owner, trace) == theOwner
}

// Unlock ends the owner's use. It panics if the owner does not hold the lock.
func (m *Mutex) Unlock() {
	if !m.swapUseFast(owned, idle) {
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
	if number := m.borrowFast(); number != nobody {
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
	Waits   int64         // requests that have ever had to wait, including those waiting now
	Waited  time.Duration // the total time of those waits, so far
}

// Stats returns the mutex's current figures.
func (m *Mutex) Stats() Stats {
	m.lock()
	defer m.unlock()
	q := m.queues[owner].Stats().Plus(m.queues[borrower].Stats())
	return Stats{Owned: m.holder == theOwner, Lent: m.holder > nobody, Waiting: q.Waiting, Waits: q.Waits, Waited: q.Waited}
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
	m.handOver(h)
}

// trace describes a request to sync/inspect.
func (m *Mutex) trace(call string, ticket bool) *locktrace.Entry {
	if !locktrace.On() {
		return nil
	}
	return locktrace.Begin(locktrace.Claim{Call: call, Primitive: m, Pool: locktrace.Pool{ID: m}, Units: locktrace.Whole, Ticket: ticket})
}
