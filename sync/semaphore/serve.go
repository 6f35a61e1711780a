package semaphore

import "github.com/braid/braid/internal/locktrace"

// The methods in this file decide who gets units, and need the mutex.

func (s *Semaphore) inUse() int64 { return s.size.Load() - s.free }

// admit gives a newcomer n units if it need not queue for them.
func (s *Semaphore) admit(n int64, trace *locktrace.Entry) bool {
	if n == 0 {
		return true
	}
	if n > min(s.free, s.maxRequest) || !s.waiters.tryOvertake() {
		return false
	}
	s.free -= n
	trace.Hold()
	if head := s.waiters.head; head != nil && !s.waiters.mayOvertake(head) {
		s.serve(nil) // grant the head now, or everyone would wait for it to wake up
	}
	return true
}

// arrive gives a newcomer n units or refuses it, or else reports that it must
// queue.
func (s *Semaphore) arrive(n int64, trace *locktrace.Entry) (mustQueue bool, err error) {
	switch size := s.size.Load(); {
	case s.admit(n, trace):
		return false, nil
	case n > s.maxRequest, n > size && size > 0: // size 0 is a pause, not a limit
		trace.End()
		return false, ErrTooLarge
	}
	return true, nil
}

func (s *Semaphore) enqueue(w *waiter, n int64) {
	s.waiters.enter(w, n)
	s.serve(w)
}

// leave gives up w's place in the queue, or its units if it was granted.
func (s *Semaphore) leave(w *waiter) {
	if w.Granted() {
		s.releaseEntry(w.Value.units, w.Trace())
		return
	}
	s.waiters.remove(w)
	s.serve(nil)
}

// releaseEntry gives back the n units of one particular request.
func (s *Semaphore) releaseEntry(n int64, trace *locktrace.Entry) {
	s.giveBack(n)
	trace.End()
	locktrace.Release(s, 0, s.inUse())
	s.serve(nil)
}

func (s *Semaphore) giveBack(n int64) {
	if n > s.inUse() {
		panic("semaphore: released more than held")
	}
	s.free += n
}

// serve hands free units to waiters. self, if not nil, is the caller's own waiter.
//
// Granting units to a parked goroutine leaves them idle until it runs, and makes
// everyone else park behind it. So a head that may still be overtaken is only
// woken, and serves the queue itself when it runs.
func (s *Semaphore) serve(self *waiter) {
	for w := s.waiters.head; w != nil; w = s.waiters.head {
		if w.Value.units > s.free {
			if w = s.waiters.smallest(); w == nil || w.Value.units > s.free || !s.waiters.tryOvertake() {
				return
			}
		} else if w != self && w.IsBlocking() && s.waiters.mayOvertake(w) {
			if s.waking == nil {
				s.waking = w
				w.Wake()
			}
			return
		}
		if w != self && w.IsBlocking() {
			s.waking = w
		}
		s.free -= w.Value.units
		s.waiters.grant(w)
	}
}
