package keyed

import (
	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A waiter's value is the number of units that it wants.
type waiter = waitq.Waiter[int64]

// A share is the state of one key of a [Semaphore]. While the semaphore's mutex
// is free:
//
//   - a share is in the table only if it holds units or has waiters;
//   - it is in the rotation exactly if its first waiter is within the key's limit;
//   - the first waiter of the first share there needs more units than are free.
type share struct {
	held       int64
	queue      waitq.Queue[int64]
	prev, next *share // nil unless in the rotation
}

// A rotation is a ring of the shares that wait for a turn.
type rotation struct{ first *share }

func (r *rotation) pushBack(sh *share) {
	if r.first == nil {
		r.first, sh.prev, sh.next = sh, sh, sh
		return
	}
	sh.prev, sh.next = r.first.prev, r.first
	sh.prev.next, sh.next.prev = sh, sh
}

func (r *rotation) remove(sh *share) {
	if sh.next == sh {
		r.first = nil
	} else if r.first == sh {
		r.first = sh.next
	}
	sh.prev.next, sh.next.prev = sh.next, sh.prev
	sh.prev, sh.next = nil, nil
}

// lockKey takes the mutex and returns the entry of a key, which may be new.
func (s *Semaphore[K]) lockKey(key K) *entry[K, share] {
	hash := hashOf(key)
	s.mu.Lock()
	if e := s.keys.find(key, hash); e != nil {
		return e
	}
	return s.keys.add(key, hash, &s.pool)
}

// The methods below need the mutex.

// admit gives a newcomer n units if it need not queue for them.
func (s *Semaphore[K]) admit(sh *share, n int64, trace *locktrace.Entry) bool {
	if sh.queue.Len() > 0 || s.turns.first != nil || n > min(s.free, s.perKey-sh.held) {
		return false
	}
	s.free, sh.held = s.free-n, sh.held+n
	trace.Hold()
	return true
}

// finish is done with w. Unless the caller keeps its units, it gives them back,
// or gives up its place in the queue.
func (s *Semaphore[K]) finish(e *entry[K, share], w *waiter, keep bool) {
	sh, units, granted := &e.state, w.Value, w.Granted()
	if !granted {
		// A turn that ends in a cancellation is used up. Otherwise a key whose large
		// requests keep timing out would hold up the others for ever.
		if s.turns.first == sh && sh.queue.Front() == w {
			s.turns.remove(sh)
		}
		sh.queue.Remove(w)
	} else if !keep {
		w.Trace().End()
	}
	sh.queue.Recycle(&s.mu, w) // while e is still this key's
	if !granted {
		s.update(e)
	} else if !keep {
		s.giveBack(e, units, 0)
	}
}

// giveBack returns n units of e, which may be nil. It passes own on to
// [locktrace.Release].
func (s *Semaphore[K]) giveBack(e *entry[K, share], n, own int64) {
	if e == nil || n > e.state.held {
		panic("keyed: released more than the key holds")
	}
	s.free, e.state.held = s.free+n, e.state.held-n
	locktrace.Release(e, own, e.state.held)
	s.update(e)
}

// update restores the invariants of [share] after a change to e.
func (s *Semaphore[K]) update(e *entry[K, share]) {
	s.place(&e.state)
	s.removeIfIdle(e)
	for sh := s.turns.first; sh != nil; sh = s.turns.first {
		w := sh.queue.Front()
		if w.Value > s.free {
			w.Trace().MakeStrictInParent()
			return
		}
		s.free, sh.held = s.free-w.Value, sh.held+w.Value
		sh.queue.Grant(w)
		s.turns.remove(sh)
		s.place(sh)
	}
}

// place puts sh at the back of the rotation, or takes it out, unless it is
// where it belongs.
func (s *Semaphore[K]) place(sh *share) {
	w := sh.queue.Front()
	switch belongs, present := w != nil && w.Value <= s.perKey-sh.held, sh.next != nil; {
	case belongs && !present:
		s.turns.pushBack(sh)
	case present && !belongs:
		s.turns.remove(sh)
	}
}

func (s *Semaphore[K]) removeIfIdle(e *entry[K, share]) {
	if e.state.held == 0 && e.state.queue.Len() == 0 {
		s.retired = s.retired.Plus(e.state.queue.TakeStats())
		s.keys.remove(e, &s.pool)
	}
}
