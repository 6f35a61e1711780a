package keyed

import (
	"github.com/braid/braid/internal/locktrace"
	"github.com/braid/braid/internal/waitq"
)

// A waiter's value is the number of units that it wants.
type waiter = waitq.Waiter[int64]

// A keyUnits is the state of one key of a [Semaphore]. While the semaphore's mutex
// is free:
//
//   - a key is in the table only if it holds units or has waiters;
//   - it is in Semaphore.turns exactly if its first waiter is within the key's limit;
//   - the first waiter of the first key there needs more units than are free.
type keyUnits struct {
	held       int64
	queue      waitq.Queue[int64]
	prev, next *keyUnits // nil unless in Semaphore.turns
}

// A roundRobin is a ring of the keys that wait for a turn.
type roundRobin struct{ first *keyUnits }

func (r *roundRobin) pushBack(k *keyUnits) {
	if r.first == nil {
		r.first, k.prev, k.next = k, k, k
		return
	}
	k.prev, k.next = r.first.prev, r.first
	k.prev.next, k.next.prev = k, k
}

func (r *roundRobin) remove(k *keyUnits) {
	if k.next == k {
		r.first = nil
	} else if r.first == k {
		r.first = k.next
	}
	k.prev.next, k.next.prev = k.next, k.prev
	k.prev, k.next = nil, nil
}

// lockKey takes the mutex and returns the entry of a key, which may be new.
func (s *Semaphore[K]) lockKey(key K) *entry[K, keyUnits] {
	hash := hashOf(key)
	s.mu.Lock()
	if e := s.keys.find(key, hash); e != nil {
		return e
	}
	return s.keys.add(key, hash, &s.pool)
}

// The methods below need the mutex.

// admit gives a newcomer n units if it need not queue for them.
func (s *Semaphore[K]) admit(k *keyUnits, n int64, trace *locktrace.Entry) bool {
	if k.queue.Len() > 0 || s.turns.first != nil || n > min(s.free, s.perKey-k.held) {
		return false
	}
	s.free, k.held = s.free-n, k.held+n
	trace.Hold()
	return true
}

// finish ends w's wait. If w is still queued, it leaves. If it was granted, its
// units go back unless keep is set.
func (s *Semaphore[K]) finish(e *entry[K, keyUnits], w *waiter, keep bool) {
	k, units, granted := &e.state, w.Value, w.Granted()
	if !granted {
		// A turn that ends in a cancellation is used up. Otherwise a key whose large
		// requests keep timing out would hold up the others for ever.
		if s.turns.first == k && k.queue.Front() == w {
			s.turns.remove(k)
		}
		k.queue.Remove(w)
	} else if !keep {
		w.Trace().End()
	}
	k.queue.Recycle(&s.mu, w) // while e is still this key's
	if !granted {
		s.update(e)
	} else if !keep {
		s.giveBack(e, units, 0)
	}
}

// giveBack returns n units of e, which may be nil. fromCaller is as for
// [locktrace.Release].
func (s *Semaphore[K]) giveBack(e *entry[K, keyUnits], n, fromCaller int64) {
	if e == nil || n > e.state.held {
		panic("keyed: released more than the key holds")
	}
	s.free, e.state.held = s.free+n, e.state.held-n
	locktrace.Release(e, fromCaller, e.state.held)
	s.update(e)
}

// update restores the invariants of [keyUnits] after a change to e.
func (s *Semaphore[K]) update(e *entry[K, keyUnits]) {
	s.place(&e.state)
	s.removeIfIdle(e)
	for k := s.turns.first; k != nil; k = s.turns.first {
		w := k.queue.Front()
		if w.Value > s.free {
			w.Trace().MakeStrictInParent()
			return
		}
		s.free, k.held = s.free-w.Value, k.held+w.Value
		k.queue.Grant(w)
		s.turns.remove(k)
		s.place(k)
	}
}

// place puts k at the back of the turns, or takes it out, unless it is
// where it belongs.
func (s *Semaphore[K]) place(k *keyUnits) {
	w := k.queue.Front()
	switch belongs, present := w != nil && w.Value <= s.perKey-k.held, k.next != nil; {
	case belongs && !present:
		s.turns.pushBack(k)
	case present && !belongs:
		s.turns.remove(k)
	}
}

func (s *Semaphore[K]) removeIfIdle(e *entry[K, keyUnits]) {
	if e.state.held == 0 && e.state.queue.Len() == 0 {
		s.retired = s.retired.Plus(e.state.queue.TakeStats())
		s.keys.remove(e, &s.pool)
	}
}
