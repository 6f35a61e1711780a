package rwcore

import (
	"context"
	"slices"

	"github.com/braid/braid/internal/waitq"
)

// The explorer compares and copies states, which a Core does not allow. So each step
// builds a real Core from a snapshot, calls one of its methods, and takes another.

const maxCallers = 4

// A caller is a goroutine that uses the lock over and over.
type caller struct {
	mode   Mode
	ticket bool
}

// A snapshot is all that a Core's behaviour depends on.
type snapshot struct {
	state   int64
	waiters [maxCallers]waiterSnapshot // by caller
}

type waiterSnapshot struct {
	exists  bool
	place   int8 // in its queue, from 1; 0 once it is granted
	woken   bool
	waking  bool // it is Core.waking
	started bool
	expired bool // maxPassTime has gone by since its first batch
	issued  int8
}

// A liveLock is a real lock, with each caller's waiter if it has one.
type liveLock struct {
	Core
	waiters [maxCallers]*waiter
}

// restore needs a clock that stands still, as a synctest bubble's does.
func (s snapshot) restore(callers []caller) *liveLock {
	l := new(liveLock)
	l.state.Store(s.state)
	for place := range int8(maxCallers + 1) {
		for i, w := range s.waiters {
			if w.exists && w.place == place {
				l.waiters[i] = l.restoreWaiter(callers[i], w)
			}
		}
	}
	return l
}

func (l *liveLock) restoreWaiter(c caller, s waiterSnapshot) (w *waiter) {
	a := allowance{started: s.started, firstBatch: waitq.Now(), issued: int64(s.issued)}
	if s.expired {
		a.firstBatch -= maxPassTime
	}
	q := &l.queues[c.mode]
	if c.ticket {
		w = q.PushTicket(waiterState{allowance: a}, nil)
	} else {
		w = q.PushBlocking(context.Background(), &l.mu, waiterState{allowance: a}, nil)
	}
	if s.place == 0 {
		q.Grant(w)
	} else if s.woken {
		w.Wake()
	}
	if s.waking {
		l.waking = w
	}
	return w
}

func (l *liveLock) snapshot() snapshot {
	s := snapshot{state: l.state.Load()}
	for i, w := range l.waiters {
		if w != nil {
			s.waiters[i] = waiterSnapshot{exists: true, waking: w == l.waking}
		}
	}
	for m := range l.queues {
		for w, place := l.queues[m].Front(), int8(1); w != nil; w, place = w.Next(), place+1 {
			to, a := &s.waiters[slices.Index(l.waiters[:], w)], w.Value.allowance
			to.place, to.woken, to.started, to.issued = place, w.Woken(), a.started, int8(a.issued)
			to.expired = a.started && waitq.Now()-a.firstBatch >= maxPassTime
		}
	}
	return s
}
