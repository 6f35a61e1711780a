package borrow

import (
	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A role is what a caller wants the lock as.
type role uint8

const (
	owner role = iota
	borrower
)

// A waiter's value is the holder that it becomes when it is granted.
type waiter = waitq.Waiter[holder]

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
		m.handOver(w.Value)
	} else {
		m.queues[r].Remove(w)
	}
}

// handOver takes the lock from h and gives it to whoever is next.
func (m *Mutex) handOver(h holder) {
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
